//! The command line of the fault run, the upgrade and their checker.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::{Args, Parser};
use conclave_faults::{KINDS_OF_FAULT, Options, Record, check, run, tally, upgrade};

const RECORD: &str = "record.json";
const MOST_SECONDS_BEHIND: usize = 30;

/// Runs a fleet under faults, and checks its promises from outside. Exits with 2 on a breach.
#[derive(Parser)]
enum Command {
    /// Run a fleet under load and a seeded schedule of faults.
    Run {
        #[command(flatten)]
        common: Common,
        /// The least number of reviews to ask for.
        #[arg(long, default_value_t = 200)]
        reviews: usize,
        /// How many faults to spread over them.
        #[arg(long, default_value_t = KINDS_OF_FAULT)]
        faults: usize,
    },
    /// Upgrade a fleet under load, then lose its database and restore a backup.
    Upgrade {
        #[command(flatten)]
        common: Common,
        /// The `conclave` that the fleet starts on.
        #[arg(long)]
        previous: PathBuf,
        /// How many reviews to ask for between one step and the next.
        #[arg(long, default_value_t = 20)]
        dwell: usize,
    },
    /// Check the record of an earlier run.
    Check { record: PathBuf },
}

#[derive(Args)]
struct Common {
    /// The `conclave` to try.
    #[arg(long, env = "FAULTS_BINARY")]
    binary: PathBuf,
    /// Decides the changes and the faults.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Reviews a second.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=1000))]
    rate: u32,
    /// Seconds in which nothing has ended, after which what is left counts as lost.
    #[arg(long, default_value_t = 180, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    patience: u64,
    /// A new folder for the record and the logs. Without it, they are kept only after a breach.
    #[arg(long)]
    out: Option<PathBuf>,
}

fn main() -> anyhow::Result<ExitCode> {
    let is_sound = match Command::parse() {
        Command::Run { common, reviews, faults } => {
            common.carry_out(|options| run(options, reviews, faults))?
        }
        Command::Upgrade { common, previous, dwell } => {
            let previous = program(&previous)?;
            common.carry_out(|options| upgrade(options, &previous, dwell))?
        }
        Command::Check { record } => judge(&record)?,
    };
    Ok(ExitCode::from(if is_sound { 0 } else { 2 }))
}

impl Common {
    fn carry_out(self, trial: impl FnOnce(&Options) -> Record) -> anyhow::Result<bool> {
        let binary = program(&self.binary)?;
        let folder = match &self.out {
            Some(out) => {
                let cure = || format!("{} cannot be created: give --out a new name", out.display());
                std::fs::create_dir(out).and_then(|()| out.canonicalize()).with_context(cure)?
            }
            None => tempfile::TempDir::with_prefix("conclave-faults-")?.keep(),
        };
        eprintln!("The logs and the record go to {}.", folder.display());
        let (seed, rate, patience) = (self.seed, self.rate, Duration::from_secs(self.patience));
        let (most_open, logs) = (MOST_SECONDS_BEHIND * rate as usize, folder.clone());
        let record = trial(&Options { binary, seed, rate, most_open, patience, logs });
        std::fs::write(folder.join(RECORD), serde_json::to_vec(&record)?)?;
        let is_sound = judge(&folder.join(RECORD))?;
        if is_sound && self.out.is_none() {
            std::fs::remove_dir_all(folder)?;
        }
        Ok(is_sound)
    }
}

fn program(path: &Path) -> anyhow::Result<PathBuf> {
    ensure!(path.is_file(), "{} is no program: build it with `cargo build`", path.display());
    Ok(path.canonicalize()?)
}

fn judge(path: &Path) -> anyhow::Result<bool> {
    let cure = || format!("{} is no record: name the {RECORD} of a run", path.display());
    let record: Record =
        serde_json::from_slice(&std::fs::read(path).with_context(cure)?).with_context(cure)?;
    let breaches = check(&record);
    print!("{}", tally(&record, &breaches));
    Ok(breaches.is_empty())
}
