//! What Conclave costs beside the model, under load and beside its nearest peer. It needs Linux's /proc.

mod beside;
mod caller;
mod changes;
mod fairness;
mod fleet;
mod forge;
mod growth;
mod peer;
mod program;
#[path = "../support/role.rs"]
mod role;
mod slow_model;
mod soak;
mod throughput;
mod usage;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

#[derive(Parser)]
struct Cli {
    /// The build to measure.
    #[arg(long, global = true, default_value = env!("CARGO_BIN_EXE_conclave"))]
    binary: PathBuf,
    /// Cargo passes it.
    #[arg(long, global = true, hide = true)]
    bench: bool,
    /// Without one, all but `peer` and `soak` run.
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(Subcommand)]
enum Part {
    /// Reviews a second, and what each asks of the processes, the store and the forge.
    Throughput {
        #[arg(default_value_t = throughput::REVIEWS)]
        reviews: usize,
    },
    /// The time that a review takes beyond the model's own.
    Latency,
    /// Memory with 1,000 reviews waiting for the model.
    InFlight,
    /// The rate of 1, 2, 4 and 8 workers.
    Workers,
    /// One repository's review while another has 2,000 queued.
    Fairness,
    /// Ten times the files, the findings and the stored reviews.
    Growth,
    /// Memory, file handles and stream sizes under a steady load.
    Soak {
        #[arg(default_value_t = 20)]
        minutes: usize,
    },
    /// Beside PR-Agent.
    Peer {
        /// A virtual environment that has it installed.
        environment: PathBuf,
    },
    /// Runs a command and prints what it used.
    #[command(hide = true)]
    Measure { command: Vec<String> },
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Cli { binary, part, .. } = Cli::parse();
    let binary = &std::path::absolute(binary)?;
    let usual = [
        Part::Throughput { reviews: throughput::REVIEWS },
        Part::Latency,
        Part::InFlight,
        Part::Workers,
        Part::Fairness,
        Part::Growth,
    ];
    for part in part.map_or(usual.into(), |part| vec![part]) {
        match part {
            Part::Throughput { reviews } => throughput::run(binary, reviews).await,
            Part::Latency => slow_model::latency(binary).await,
            Part::InFlight => slow_model::in_flight(binary).await,
            Part::Workers => slow_model::workers(binary).await,
            Part::Fairness => fairness::run(binary).await,
            Part::Growth => growth::run(binary).await,
            Part::Soak { minutes } => soak::run(binary, minutes).await,
            Part::Peer { environment } => beside::run(binary, &environment).await,
            Part::Measure { command } => usage::measure(&command),
        }?;
    }
    Ok(())
}
