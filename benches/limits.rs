//! How much of a provider's limit a fleet uses, with 1 worker and with 8, one of them killed midway.

#[path = "support/role.rs"]
mod role;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use conclave_standins::{ModelStandin, NatsServer, PostgresServer, Reply, Traffic, free_port};

use self::role::Role;

/// The time over which use is measured, from the first call. An argument gives other seconds.
const SPAN: u64 = 15;
const RPM: u32 = 300;
/// About as many calls as `RPM`.
const TPM: u32 = 750_000;
const ANSWER_TIME: Duration = Duration::from_millis(300);

fn main() -> anyhow::Result<()> {
    let span = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(SPAN);
    let mut is_met = true;
    for (setting, limit) in [("CONCLAVE_RPM", RPM), ("CONCLAVE_TPM", TPM)] {
        for workers in [1, 8] {
            let Traffic { served, refused } = run(setting, limit, workers, span)?;
            let end = served.first().context("no call came")?.0 + Duration::from_secs(span);
            let weights = served.iter().filter(|(at, _)| *at < end);
            let used: usize = weights.map(|call| if limit == RPM { 1 } else { call.1 }).sum();
            let share = 100.0 * used as f64 / (f64::from(limit) * span as f64 / 60.0);
            println!(
                "{setting}={limit}, {workers} worker(s), {span} s: \
                 {share:.1}% used (goal: 90%), {refused} refused (goal: 0)"
            );
            is_met &= share >= 90.0 && refused == 0;
        }
    }
    ensure!(is_met, "a goal was missed");
    Ok(())
}

fn run(setting: &str, limit: u32, workers: usize, span: u64) -> anyhow::Result<Traffic> {
    let model = ModelStandin::builder()
        .limits((limit == RPM).then_some(RPM), (limit == TPM).then_some(TPM))
        .unrecorded()
        .start(|_| {
            Reply::clean().reasoning("Hm. ".repeat(fastrand::usize(100..500))).after(ANSWER_TIME)
        });
    let (nats, postgres) = (NatsServer::start(), PostgresServer::start());
    let (home, grpc) = (tempfile::tempdir()?, format!("127.0.0.1:{}", free_port()));
    let conclave = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conclave"));
        command.args(args).current_dir(home.path()).stdin(Stdio::null()).env_clear().envs([
            ("RUST_LOG", "warn"),
            ("CONCLAVE_NATS_URL", &nats.url()),
            ("CONCLAVE_DATABASE_URL", &postgres.url()),
            ("CONCLAVE_GRPC", &grpc),
            ("CONCLAVE_MODEL", "openai/limited"),
            ("CONCLAVE_BASE_URL", &model.openai_url()),
            (setting, &limit.to_string()),
        ]);
        command.env("CONCLAVE_HOME", home.path());
        command
    };
    let token = conclave(&["token", "create", "bench", "--scope=submit"]).output()?.stdout;
    let token = String::from_utf8(token)?;
    let _gateway = Role::start(&mut conclave(&["gateway"]))?;
    // Enough to keep the limit busy, with some to spare for the jobs that the dead worker holds.
    for nth in 0..span as usize * 2 + 8 {
        let lines = 5 + nth * 37 % 120;
        let code = format!("+total_{nth} = order.amount * rate\n").repeat(lines);
        let patch = format!("--- /dev/null\n+++ b/shop.py\n@@ -0,0 +1,{lines} @@\n{code}");
        std::fs::write(home.path().join("change.patch"), patch)?;
        let mut submit = conclave(&["submit", "--repo=acme/shop", "--diff=change.patch"]);
        let output =
            submit.env("CONCLAVE_SERVER", &grpc).env("CONCLAVE_TOKEN", token.trim()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let mut roles = Vec::new();
    for role in std::iter::repeat_n("worker", workers).chain(["aggregator"]) {
        roles.push(Role::start(&mut conclave(&[role]))?);
    }

    let started = Instant::now();
    while model.traffic().served.is_empty() {
        ensure!(started.elapsed().as_secs() < 30, "no call came");
        std::thread::sleep(Duration::from_millis(10));
    }
    std::thread::sleep(Duration::from_secs(span) / 2);
    if workers > 1 {
        drop(roles.remove(0));
    }
    std::thread::sleep(Duration::from_secs(span) / 2);
    Ok(model.traffic())
}
