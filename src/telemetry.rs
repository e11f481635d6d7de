//! Starts the log and the export of traces, and ends them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use conclave_core::trace::Trace;
use conclave_telemetry::logs;
use conclave_telemetry::traces::{Exporter, Settings, Span};

use crate::cli::Command;
use crate::terminal;

/// The longest that a collector can hold up an exit.
const ROLE_FLUSH: Duration = Duration::from_secs(2);
const TERMINAL_FLUSH: Duration = Duration::from_secs(1);

static IS_ROLE: AtomicBool = AtomicBool::new(false);

/// Sends the last spans when it is dropped.
pub(crate) struct Telemetry(Option<Exporter>);

impl Telemetry {
    pub(crate) fn start(command: &Command) -> anyhow::Result<Self> {
        let is_role = command.is_service();
        IS_ROLE.store(is_role, Ordering::Relaxed);
        let usual = match command {
            _ if is_role => "warn,conclave=info",
            // Its report has every fault.
            Command::Doctor(_) => "off",
            _ => "warn,sqlx=error,conclave_gateway=error",
        };
        logs::start(usual, anstream::stderr, conclave_checks::mask_text);
        // The settings may themselves give cause for a line.
        let format = variable("CONCLAVE_LOG_FORMAT");
        logs::use_json(format.is_some_and(|format| is_json(format.trim()) == Ok(true)));
        if is_role {
            // A panic's own message may quote the text that it tripped over.
            std::panic::set_hook(Box::new(|panic| {
                let place = panic.location().map(ToString::to_string).unwrap_or_default();
                tracing::error!("a bug in Conclave, at {place}: please report it");
            }));
        }

        let service = match command {
            Command::Gateway => "conclave-gateway",
            Command::Worker => "conclave-worker",
            Command::Aggregator => "conclave-aggregator",
            Command::Serve => "conclave",
            _ => "conclave-terminal",
        };
        let settings = match Settings::read(service, &variable) {
            // It reports them itself.
            _ if matches!(command, Command::Doctor(_)) => None,
            // A shell's variables may be meant for another program.
            Err(wrong) if !is_role => {
                terminal::warn(&format!("no trace is exported: {wrong}"));
                None
            }
            settings => settings?,
        };
        let exporter = settings.map(Exporter::start).transpose()?;
        exporter.iter().filter(|_| is_role).try_for_each(Exporter::check)?;
        Ok(Self(exporter))
    }

    /// A command that a traced CI job runs goes on with that job's trace.
    pub(crate) fn caller(&self) -> Span {
        let parent = variable("TRACEPARENT").filter(|_| !is_role());
        Span::resume(parent.as_deref().and_then(Trace::read))
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(exporter) = self.0.take() {
            exporter.flush(if is_role() { ROLE_FLUSH } else { TERMINAL_FLUSH });
        }
    }
}

/// Whether the `OTEL_*` variables would let a role start.
pub(crate) fn check_settings() -> anyhow::Result<()> {
    let Some(settings) = Settings::read("conclave", &variable)? else { return Ok(()) };
    let exporter = Exporter::start(settings)?;
    let checked = exporter.check();
    exporter.flush(TERMINAL_FLUSH);
    Ok(checked?)
}

pub(crate) fn is_json(format: &str) -> Result<bool, &'static str> {
    match format.to_ascii_lowercase().as_str() {
        "json" => Ok(true),
        "text" => Ok(false),
        _ => Err("expected text or json"),
    }
}

/// Whether a program reads standard error, so that warnings and errors must be lines of the log too.
pub(crate) fn says_all_in_json() -> bool {
    is_role() && logs::is_json()
}

fn is_role() -> bool {
    IS_ROLE.load(Ordering::Relaxed)
}

fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}
