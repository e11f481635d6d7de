//! What the checks found, for a person or for a program.

use anstyle::{AnsiColor, Style};
use conclave_aggregator::render::printable;
use conclave_core::text::counted;
use serde_json::json;

use crate::cli::ListFormat;
use crate::terminal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Ok,
    Warning,
    Broken,
    Skipped,
}

pub(super) struct Finding {
    pub check: &'static str,
    /// Which model or forge, since there may be several.
    pub subject: Option<String>,
    pub status: Status,
    pub message: String,
}

impl Status {
    pub(super) fn of(self, check: &'static str, message: impl AsRef<str>) -> Finding {
        // It may quote a setting, or a server.
        let message = conclave_checks::mask_text(message.as_ref()).into_owned();
        Finding { check, subject: None, status: self, message }
    }

    fn look(self) -> (&'static str, Style) {
        match self {
            Self::Ok => ("ok", AnsiColor::Green.on_default()),
            Self::Warning => ("warning", AnsiColor::Yellow.on_default().bold()),
            Self::Broken => ("broken", AnsiColor::Red.on_default().bold()),
            Self::Skipped => ("skipped", Style::new().dimmed()),
        }
    }
}

impl Finding {
    pub(super) fn broken(check: &'static str, error: &anyhow::Error) -> Self {
        Status::Broken.of(check, format!("{error:#}"))
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(conclave_checks::mask_text(subject).into_owned()), ..self }
    }

    fn line(&self) -> String {
        let (word, style) = self.status.look();
        let subject = self.subject.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
        let text = format!("{subject}{}", self.message);
        // A policy's mistakes come a line each, and are set under the first.
        let lines: Vec<_> = text.lines().map(printable).collect();
        let text = lines.join(&format!("\n{:7}  {:8}  ", "", ""));
        format!("{style}{word:7}{style:#}  {:8}  {text}\n", self.check)
    }
}

/// Returns the exit code.
pub(super) fn print(findings: &[Finding], format: ListFormat) -> anyhow::Result<u8> {
    let broken = findings.iter().filter(|it| it.status == Status::Broken).count();
    terminal::print(&match format {
        ListFormat::Json => {
            let rows = findings.iter().map(|Finding { check, subject, status, message }| {
                json!({ "check": check, "subject": subject, "status": status.look().0, "message": message })
            });
            format!("{:#}", json!({ "ok": broken == 0, "checks": Vec::from_iter(rows) }))
        }
        ListFormat::Text => {
            let lines: String = findings.iter().map(Finding::line).collect();
            match broken {
                0 => format!("{lines}\nNothing is broken."),
                _ => format!("{lines}\n{} to mend.", counted(broken, "thing")),
            }
        }
    })?;
    Ok(u8::from(broken > 0))
}
