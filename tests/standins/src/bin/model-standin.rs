//! Serves the default script on a loopback port, and prints its URL, until it is stopped.

use std::num::NonZeroU32;
use std::time::Duration;

use clap::Parser;
use conclave_standins::{ModelStandin, default_script};

/// A stand-in for a model. Its URL is the base URL for anthropic/NAME; add /v1 for openai/NAME.
#[derive(Parser)]
#[command(name = "model-standin")]
struct Options {
    /// How long each answer takes, such as 250ms or 2s
    #[arg(long, default_value = "0s", value_parser = duration)]
    delay: Duration,
    /// Answers 429 past this many requests a minute
    #[arg(long)]
    rpm: Option<NonZeroU32>,
    /// Answers 429 past this many tokens a minute
    #[arg(long)]
    tpm: Option<NonZeroU32>,
}

fn main() {
    let Options { delay, rpm, tpm } = Options::parse();
    let limited = ModelStandin::builder().limits(rpm.map(u32::from), tpm.map(u32::from));
    let standin = limited.unrecorded().start(move |call| default_script(call).after(delay));
    println!("{}", standin.url());
    loop {
        std::thread::park();
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) = match text.strip_suffix("ms") {
        Some(number) => (Some(number), 1e-3),
        None => (text.strip_suffix('s'), 1.0),
    };
    number
        .and_then(|number| Duration::try_from_secs_f64(number.parse::<f64>().ok()? * unit).ok())
        .ok_or("give a time such as 250ms or 2s")
}
