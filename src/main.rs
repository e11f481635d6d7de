//! The `conclave` program: its commands, and the wiring of the roles.

mod artifacts;
mod cli;
mod client;
mod commands;
mod dry_run;
mod gate;
mod local;
mod operator;
mod pacer;
mod progress;
mod service;
mod telemetry;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;
use crate::telemetry::Telemetry;

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            // clap would exit with 2, which here means a blocking finding.
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    ExitCode::from(run(cli).unwrap_or_else(|error| {
        terminal::error(&error);
        1
    }))
}

fn run(cli: Cli) -> anyhow::Result<u8> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let telemetry = Telemetry::start(&cli.command)?;
    // One review mostly waits, and a second thread costs it more in wake-ups than it saves.
    if !cli.command.is_service() {
        runtime.worker_threads(1);
    }
    let runtime = runtime.enable_all().build()?;
    let code = runtime.block_on(telemetry.caller().around(commands::run(cli)));
    // A read of standard input cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    code
}
