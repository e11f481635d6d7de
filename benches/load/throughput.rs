//! How many four-pass reviews a whole fleet finishes in a second against an instant model, and at what cost.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use conclave_standins::{ModelStandin, default_script};

use crate::fleet::Fleet;
use crate::forge::Forge;
use crate::program::Program;

pub(crate) const REVIEWS: usize = 1_500;
const WARM_UP: usize = 50;
/// Callers, each of whom submits again when its review has ended.
const CALLERS: usize = 32;
const PULL_REQUESTS: usize = 25;

/// Everything that is counted, by its name.
type Counters = BTreeMap<String, f64>;

/// Of the model.
#[derive(Default)]
struct Asked {
    calls: AtomicUsize,
    bytes: AtomicUsize,
}

pub(crate) async fn run(binary: &Path, reviews: usize) -> anyhow::Result<()> {
    let asked = Arc::new(Asked::default());
    let model = ModelStandin::builder().unrecorded().start({
        let asked = asked.clone();
        move |call| {
            asked.calls.fetch_add(1, Ordering::Relaxed);
            asked.bytes.fetch_add(call.prompt.len(), Ordering::Relaxed);
            default_script(call)
        }
    });
    let mut forge = Forge::start();
    let numbers = forge.open(1 + PULL_REQUESTS);
    let fleet = Fleet::start(forge.served_by(Program::new(binary, &model)?), 2).await?;
    let count = async || counters(&fleet, &forge, &asked).await;

    fleet.caller.review_all(0, WARM_UP, CALLERS).await?;
    forge.review(numbers[0], &fleet.address)?;
    let at_first = count().await?;
    let rate = rate(&fleet, WARM_UP, reviews).await?;
    let between = count().await?;
    numbers[1..].iter().try_for_each(|number| forge.review(*number, &fleet.address))?;
    let at_last = count().await?;

    println!("{rate:.1} reviews a second ({reviews} small patches, {CALLERS} at once)");
    println!("{:<28} {:>11} {:>21}", "for one review", "small patch", "12-file pull request");
    for (name, value) in &between {
        let small = (value - at_first[name]) / reviews as f64;
        let large = (at_last[name] - value) / PULL_REQUESTS as f64;
        println!("{name:<28} {small:>11.1} {large:>21.1}");
    }
    for (role, usage) in fleet.usage()? {
        println!("peak memory, {role}: {:.0} MiB", usage.peak_mib);
    }
    Ok(())
}

/// Reviews a second, of the small changes from `first` on.
pub(crate) async fn rate(fleet: &Fleet, first: usize, reviews: usize) -> anyhow::Result<f64> {
    let started = Instant::now();
    fleet.caller.review_all(first, reviews, CALLERS).await?;
    Ok(reviews as f64 / started.elapsed().as_secs_f64())
}

async fn counters(fleet: &Fleet, forge: &Forge, asked: &Asked) -> anyhow::Result<Counters> {
    let cpu = fleet.cpu_ms()?.into_iter().map(|(name, ms)| (format!("CPU ms, {name}"), ms));
    let mut counters = Counters::from_iter(cpu);
    let [reads, writes] = forge.requests();
    let others = [
        ("forge reads", reads),
        ("forge writes", writes),
        ("model calls", asked.calls.load(Ordering::Relaxed) as f64),
        ("model input, tokens", asked.bytes.load(Ordering::Relaxed) as f64 / 4.0),
        ("store statements", fleet.ask("SELECT SUM(calls) FROM pg_stat_statements").await?),
        ("store size, KiB", fleet.ask("pg_database_size(current_database()) / 1024").await?),
    ];
    counters.extend(others.map(|(name, value)| (name.to_owned(), value)));
    Ok(counters)
}
