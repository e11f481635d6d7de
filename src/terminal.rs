//! The process's edges: standard output for the report, standard error for all else, and signals.

use std::io::{ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use conclave_aggregator::render::{printable, render, shortfall};
use conclave_core::profile::Layout;
use conclave_core::report::Report;
use tokio::signal::unix::{SignalKind, signal};

use crate::cli::{Format, OutputArgs};
use crate::{artifacts, telemetry};

/// Prose is hard to read in longer lines.
const MAX_WIDTH: usize = 100;

/// Returns the report's exit code.
pub(crate) fn print_report(report: &Report, output: &OutputArgs) -> anyhow::Result<u8> {
    let columns = console::Term::stdout().size_checked().map_or(0, |(_, columns)| columns.into());
    let printed = print(&render(report, output.format.into(), columns.min(MAX_WIDTH)));
    // An array of findings has no place to say that the review fell short.
    let is_array = report.layout == Layout::Table && output.format == Format::Native;
    if let Some(shortfall) = shortfall(report).filter(|_| is_array) {
        warn(&shortfall);
    }
    if let Some(folder) = &output.out {
        match artifacts::write(report, folder) {
            Ok(paths) => paths.iter().for_each(|path| status("Wrote", &path.display().to_string())),
            // A blocking finding decides the exit code before anything else does.
            Err(error) if !report.blocking.is_empty() => warn(&format!("{error:#}")),
            Err(error) => return Err(error),
        }
    }
    printed?;
    Ok(report.exit_code())
}

/// Colour is stripped where there is no terminal. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    let mut out = anstream::stdout().lock();
    let ending = if text.ends_with('\n') { "" } else { "\n" };
    match write!(out, "{text}{ending}").and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("standard output cannot be written"),
    }
}

pub(crate) fn error(error: &anyhow::Error) {
    if telemetry::says_all_in_json() {
        return tracing::error!("{error:#}");
    }
    say(AnsiColor::Red.on_default(), "error:", &format!("{error:#}"));
}

pub(crate) fn warn(message: &str) {
    if telemetry::says_all_in_json() {
        return tracing::warn!("{message}");
    }
    say(AnsiColor::Yellow.on_default(), "warning:", message);
}

/// A step, as in `Reviewing main..HEAD`.
pub(crate) fn status(verb: &str, message: &str) {
    say(AnsiColor::Green.on_default(), verb, message);
}

fn say(style: Style, word: &str, message: &str) {
    let style = style.bold();
    // A message may quote what the user typed, or a line of their settings.
    let message = conclave_checks::mask_text(message);
    let lines: Vec<_> = message.lines().map(printable).collect();
    let indent = format!("\n{:1$}", "", word.len() + 1);
    let _ = writeln!(anstream::stderr(), "{style}{word}{style:#} {}", lines.join(&indent));
}

/// Listens from this call on. The future gives the exit code that shells use for the signal.
pub(crate) fn interruption() -> anyhow::Result<impl Future<Output = u8>> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}
