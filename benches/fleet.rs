//! How many four-pass reviews a whole fleet finishes in a second, and at what cost, against an instant stand-in.

#[path = "support/fleet.rs"]
mod fleet;
#[path = "support/role.rs"]
mod role;

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Context;
use conclave_standins::{ModelStandin, default_script};

use self::fleet::Fleet;

const WARM_UP: usize = 50;
const LONE: usize = 100;
const UNDER_LOAD: usize = 1_500;
/// Callers, each of whom submits again when its review has ended.
const CALLERS: usize = 32;
/// The unit of the times in /proc.
const TICK_MS: f64 = 10.0;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let under_load = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(UNDER_LOAD);
    let model = ModelStandin::builder().unrecorded().start(default_script);
    let fleet = Fleet::start(&model, 2).await?;
    let caller = fleet.caller("acme/shop");

    caller.review_all(0, WARM_UP, CALLERS).await?;
    let (started, before) = (Instant::now(), cpu_ms()?);
    caller.review_all(WARM_UP, under_load, CALLERS).await?;
    let (elapsed, after) = (started.elapsed(), cpu_ms()?);
    let rate = under_load as f64 / elapsed.as_secs_f64();
    println!("{rate:.1} reviews a second ({under_load} reviews, {CALLERS} at once)");

    let mut lone = caller.review_all(WARM_UP + under_load, LONE, 1).await?;
    lone.sort();
    let percentile = |nth: usize| lone[LONE * nth / 100 - 1].as_secs_f64() * 1e3;
    println!("a lone review: p50 {:.0} ms, p95 {:.0} ms", percentile(50), percentile(95));

    println!("CPU ms a review, under load:");
    for (name, total) in after {
        let each = (total - before.get(&name).unwrap_or(&0.0)) / under_load as f64;
        println!("{each:>7.2}  {name}");
    }
    Ok(())
}

/// The CPU time so far of this process and of each kind of child. PostgreSQL's includes its own children's.
fn cpu_ms() -> anyhow::Result<BTreeMap<String, f64>> {
    let mut processes = BTreeMap::new();
    for entry in std::fs::read_dir("/proc").context("CPU time is read from Linux's /proc")? {
        let Ok(stat) = std::fs::read_to_string(entry?.path().join("stat")) else { continue };
        let Some((head, tail)) = stat.rsplit_once(") ") else { continue };
        let (pid, name) = head.split_once(" (").context("no name")?;
        let fields: Vec<u64> = tail.split(' ').map(|field| field.parse().unwrap_or(0)).collect();
        // Its user and system time, and those of its children that have ended.
        let ticks: u64 = fields[11..15].iter().sum();
        processes.insert(pid.parse::<u64>()?, (name.to_owned(), fields[1], ticks));
    }
    let (own, mut totals) = (u64::from(std::process::id()), BTreeMap::new());
    for (pid, (name, parent, ticks)) in &processes {
        let is_ours = *parent == own || processes.get(parent).is_some_and(|it| it.1 == own);
        let name = match name.as_str() {
            _ if *pid == own => "the callers and the model's stand-in".into(),
            "postgres" | "nats-server" if is_ours => name.clone(),
            "conclave" if is_ours => {
                let arguments = std::fs::read_to_string(format!("/proc/{pid}/cmdline"))?;
                arguments.split('\0').nth(1).context("no role")?.into()
            }
            _ => continue,
        };
        *totals.entry(name).or_default() += *ticks as f64 * TICK_MS;
    }
    Ok(totals)
}
