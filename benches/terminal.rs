//! What `conclave review` costs beside the model: CPU and memory, git included, against an instant stand-in.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use conclave_standins::{GitRepo, ModelStandin, default_script};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

const RUNS: usize = 15;

fn main() -> anyhow::Result<()> {
    if std::env::args().any(|arg| arg == "--measure") {
        return measure();
    }
    let model = ModelStandin::builder().unrecorded().start(default_script);
    println!("files  changed lines  CPU ms  peak MiB  (medians of {RUNS} runs)");
    let mut costs = Vec::new();
    for files in [12, 120, 1_200] {
        let dir = tempfile::tempdir()?;
        let lines = write_change(&GitRepo::create(&dir.path().join("repo")), files);
        let runs =
            (0..RUNS).map(|_| run(dir.path(), &model)).collect::<anyhow::Result<Vec<_>>>()?;
        let (cpu, memory) =
            (median(runs.iter().map(|run| run.0)), median(runs.iter().map(|run| run.1)));
        println!("{files:>5}  {lines:>13}  {cpu:>6.1}  {memory:>8.1}");
        costs.push((cpu, memory));
    }
    for pair in costs.windows(2) {
        println!(
            "ten times the change: {:.1} times the CPU, {:.1} the memory",
            pair[1].0 / pair[0].0,
            pair[1].1 / pair[0].1
        );
    }
    Ok(())
}

/// Files of 300 lines, with 17 lines replaced in each. Returns the lines added and deleted.
fn write_change(repo: &GitRepo, files: usize) -> usize {
    for edited in [false, true] {
        for file in 0..files {
            let function = |n: usize| {
                let rate = if edited && n.is_multiple_of(3) {
                    "discounted_rate(order)"
                } else {
                    "order.rate"
                };
                format!(
                    "def price_{file}_{n}(order, customer):\n    \"\"\"The price of item {n} for this customer.\"\"\"\n    \
                     amount = order.items[{n}].amount * {rate}\n    return round(amount + customer.fee({file}), 2)\n\n\n"
                )
            };
            repo.write(
                &format!("shop/area_{}/prices_{file}.py", file / 12),
                (0..50).map(function).collect::<String>(),
            );
        }
        repo.commit("Price the items");
    }
    files * 17 * 2
}

/// CPU in milliseconds and peak memory in MiB. A process of its own measures each run, as the peak cannot be reset.
fn run(dir: &Path, model: &ModelStandin) -> anyhow::Result<(f64, f64)> {
    let output = Command::new(std::env::current_exe()?)
        .arg("--measure")
        .current_dir(dir.join("repo"))
        .env_clear()
        .env("PATH", std::env::var_os("PATH").context("no PATH")?)
        .env("CONCLAVE_HOME", dir.join("home"))
        .env("CONCLAVE_MODEL", "openai/instant")
        .env("CONCLAVE_BASE_URL", model.openai_url())
        .output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn measure() -> anyhow::Result<()> {
    let mut review = Command::new(env!("CARGO_BIN_EXE_conclave"));
    let status =
        review.args(["review", "HEAD~..HEAD", "--no-cache"]).stdout(Stdio::null()).status()?;
    ensure!(status.success(), "the review ended with {status}");
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let cpu = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e3;
    let bytes = usage.max_rss() as f64 * if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    println!("[{cpu}, {}]", bytes / f64::from(1 << 20));
    Ok(())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
