//! What the input of four passes costs beside that of one uncached pass, under Anthropic's caching rules.
//!
//! `cargo bench --bench caching -- CLONE RANGE [CLONE RANGE…]`

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use conclave_standins::{ModelStandin, Reply};
use serde_json::Value;

const GOAL: f64 = 1.8;
const LEAST_PROMPT_TOKENS: f64 = 10_000.0;

fn main() -> anyhow::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if args.is_empty() {
        println!("skipped: give pairs of a clone and a range of its commits");
        return Ok(());
    }
    ensure!(args.len().is_multiple_of(2), "give pairs of a clone and a range of its commits");
    println!("clone | tokens a call | waiting | not waiting (goal: {GOAL}, waiting)");
    for pair in args.chunks(2) {
        let (tokens, waiting) = measure(&pair[0], &pair[1], "10s")?;
        let (_, not_waiting) = measure(&pair[0], &pair[1], "off")?;
        let remark = match tokens > LEAST_PROMPT_TOKENS {
            false => " (too small for the goal)",
            true if waiting > GOAL => " (missed)",
            true => "",
        };
        println!("{} | {tokens:.0} | {waiting:.2} | {not_waiting:.2}{remark}", pair[0]);
    }
    Ok(())
}

/// The input tokens of a mean call, and the ratio.
fn measure(clone: &str, range: &str, wait: &str) -> anyhow::Result<(f64, f64)> {
    let model = ModelStandin::start(|_| Reply::clean().after(Duration::from_millis(500)));
    let home = tempfile::tempdir()?;
    let mut review = Command::new(env!("CARGO_BIN_EXE_conclave"));
    review
        .args(["review", range, "--format", "json", "--no-verify"])
        .current_dir(clone)
        .env_clear();
    review
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .env("CONCLAVE_HOME", home.path());
    review.env("CONCLAVE_MODEL", "anthropic/test").env("CONCLAVE_BASE_URL", model.url());
    // A cache read costs a tenth of plain input, and a write a quarter more.
    review.env("CONCLAVE_PRICE", "1,0,0.1,1.25").env("CONCLAVE_CACHE_WAIT", wait);
    let output = review.stderr(Stdio::inherit()).output()?;
    let report: Value =
        serde_json::from_slice(&output.stdout).context("the review gave no report")?;
    ensure!(report["coverage"] == "complete", "the review of {clone} is not complete");
    let usage = |name: &str| report["usage"][name].as_f64().unwrap_or(f64::NAN);
    let input = usage("input_tokens");
    Ok((input / usage("calls"), usage("cost_usd") * 1e6 / (input / 4.0)))
}
