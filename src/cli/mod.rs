//! The command line.

mod args;

use std::path::PathBuf;

use clap::{Parser, Subcommand};

pub(crate) use self::args::{
    ChangeArgs, Format, Lane, ListFormat, ModelArgs, OutputArgs, ReviewArgs, ShowArgs, SubmitArgs,
    VerifyStatus,
};
use crate::commands::{
    answer, audit, backfill, config, decide, dismiss, doctor, eval, list, patterns, pause, profile,
    proposals, purge, report, retry, token, usage, validate,
};

const EXIT_CODES: &str = "\
Exit codes:
  0  nothing blocks
  1  no review: bad usage, bad input, or every model pass failed
  2  a blocking finding is open
  3  something that should have been reviewed was not, or not yet";

const DOCTOR_EXIT_CODES: &str = "\
It changes nothing, and makes one tiny call to each model.

Exit codes:
  0  nothing is broken, though there may be warnings
  1  something is broken";

const SERVE_SETTINGS: &str = "\
Settings, from the environment or conclave.toml:
  CONCLAVE_MODEL  the model; with none, only the deterministic checks run
  CONCLAVE_GRPC   where the API listens [default: 127.0.0.1:50051]
  CONCLAVE_HTTP   where the console, webhooks, /healthz and /metrics listen [default: 127.0.0.1:8080]
  CONCLAVE_HOME   where the reviews and the tokens are kept
The rest are in docs/operator.md.";

const FLEET_SETTINGS: &str = "\
Settings, from the environment or conclave.toml:
  CONCLAVE_NATS_URL      for every role
  CONCLAVE_DATABASE_URL  for a gateway and an aggregator
  CONCLAVE_MODEL         for a worker, with its key; for a gateway, to size the prompts
The rest are in docs/operator.md.";

/// Reviews code changes in several passes, and checks what the model claims.
#[derive(Debug, Parser)]
#[command(name = "conclave", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// The operator's settings [default: conclave.toml in CONCLAVE_HOME]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub settings: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Review a change in this process
    #[command(after_help = EXIT_CODES)]
    Review(Box<ReviewArgs>),
    /// Run the whole service in one process, with nothing else to install
    #[command(after_help = SERVE_SETTINGS)]
    Serve,
    /// Run a fleet's gateway, which takes changes in and plans them
    #[command(after_help = FLEET_SETTINGS)]
    Gateway,
    /// Run a fleet's worker, which calls the model
    #[command(after_help = FLEET_SETTINGS)]
    Worker,
    /// Run a fleet's aggregator, which hands jobs out and concludes reviews
    #[command(after_help = FLEET_SETTINGS)]
    Aggregator,
    /// Send a change to a server, and print the review's id
    #[command(after_help = EXIT_CODES)]
    Submit(Box<SubmitArgs>),
    /// Print a review's report
    #[command(after_help = EXIT_CODES)]
    Show(ShowArgs),
    /// List reviews, newest first
    List(list::Args),
    /// Stop a review, and the model calls that it has in flight
    Cancel {
        /// As `submit` or `list` prints it
        id: String,
    },
    /// Run again what failed or was cancelled in a review, or in all recent ones
    Retry(retry::Args),
    /// Stop the model calls and the posts for some repositories, at once
    Pause(pause::Args),
    /// End a pause, and review what came meanwhile
    Resume {
        /// Every pause within these repositories ends
        glob: String,
    },
    /// Review merged pull requests, with no write to the forge, after showing the cost
    Backfill(backfill::Args),
    /// Look at a held or saved review of a pull request, and decide what is posted
    #[command(after_help = EXIT_CODES)]
    Gate(decide::Args),
    /// Send a finding to a fresh reviewer, with your objection
    #[command(after_help = EXIT_CODES)]
    Dispute(answer::DisputeArgs),
    /// Mark an issue of a release gate as addressed, or as deferred
    #[command(after_help = EXIT_CODES)]
    Mark(answer::MarkArgs),
    /// Dismiss a finding, in this review and in every later one of the change
    #[command(after_help = EXIT_CODES)]
    Dismiss(dismiss::Args),
    /// Check a findings file
    Validate(validate::Args),
    /// List the ways to review, or print one as a starting point
    Profile(profile::Args),
    /// Keep the catalog of bug patterns
    Patterns(patterns::Args),
    /// Accept or reject what repeated dismissals suggest, on the machine that has the store
    Proposals(proposals::Args),
    /// Make, list and revoke API tokens, on the machine that has the store
    #[command(subcommand)]
    Token(token::Command),
    /// Print the audit log, on the machine that has the store
    Audit(audit::Args),
    /// Report what the models have cost, on the machine that has the store
    Usage(usage::Args),
    /// Report fixes, dismissals, cost and blocked hours by team and month, on the machine that has the store
    Report(report::Args),
    /// Remove a repository's mirrors, bundles and reports everywhere, on the machine that has the store
    Purge(purge::Args),
    /// Check the settings, git, the models, the forges, NATS and the database
    #[command(after_help = DOCTOR_EXIT_CODES)]
    Doctor(doctor::Args),
    /// Bring the store's schema up to date, as the roles do when they start
    Migrate,
    /// Write a commented .conclave.yml for this repository
    Init {
        /// Replace the file if there is one
        #[arg(long)]
        force: bool,
    },
    /// Check or explain a repository's settings, or print their schema
    #[command(subcommand)]
    Config(config::Command),
    /// Measure the quality of reviews
    #[command(subcommand)]
    Eval(eval::Command),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages
    Man {
        /// Such as ~/.local/share/man/man1
        folder: PathBuf,
    },
}

impl Command {
    pub(crate) fn is_service(&self) -> bool {
        matches!(self, Self::Serve | Self::Gateway | Self::Worker | Self::Aggregator)
    }
}
