//! What the repository's context costs: `conclave review --dry-run` on a real repository, with its cache and without.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use serde_json::Value;

const RUNS: usize = 7;

fn main() -> anyhow::Result<()> {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let [repository, targets @ ..] = &args[..] else {
        println!(
            "give a repository and changes in it: cargo bench --bench context -- FOLDER RANGE…"
        );
        return Ok(());
    };
    println!("files  related  cold ms  warm ms  (medians of {RUNS} runs)");
    for target in targets {
        let (mut cold, mut warm, mut plan) = (Vec::new(), Vec::new(), Value::Null);
        for _ in 0..RUNS {
            let home = tempfile::tempdir()?;
            let (first, second) =
                (run(repository, target, home.path())?, run(repository, target, home.path())?);
            ensure!(first.1 == second.1, "the cache changed the prompts");
            cold.push(first.0);
            warm.push(second.0);
            plan = first.1;
        }
        let files = plan["change"]["files"].as_array().map_or(0, Vec::len);
        let prompt = plan["calls"][0]["shared"].as_str().unwrap_or_default();
        let related =
            prompt.split_once("\n# Related code").map_or(0, |(_, it)| it.matches("\n=== ").count());
        println!(
            "{files:>5}  {related:>7}  {:>7.0}  {:>7.0}  {target}",
            median(cold),
            median(warm)
        );
    }
    Ok(())
}

/// Milliseconds from the start of a new process to its end, and the plan that it printed.
fn run(repository: &str, target: &str, home: &Path) -> anyhow::Result<(f64, Value)> {
    let mut review = Command::new(env!("CARGO_BIN_EXE_conclave"));
    review
        .args(["review", "--dry-run", "--format=json", target])
        .current_dir(repository)
        .env_clear();
    review.env("PATH", std::env::var_os("PATH").context("no PATH")?).env("CONCLAVE_HOME", home);
    let started = Instant::now();
    let output = review.output()?;
    let millis = started.elapsed().as_secs_f64() * 1e3;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok((millis, serde_json::from_slice(&output.stdout)?))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
