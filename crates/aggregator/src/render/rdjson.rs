//! The report in reviewdog's diagnostic format.

use conclave_core::finding::{Finding, Severity};
use conclave_core::report::Report;
use serde_json::{Value, json};

use super::digest;
use super::markdown::{self, inert::inline};

/// Messages are inert Markdown, because reviewdog posts them as comments.
pub(super) fn result(report: &Report) -> Value {
    let anchor = digest::anchor(report);
    let mut diagnostics = Vec::new();
    if let Some(shortfall) = digest::shortfall(report) {
        let mut message = inline(&shortfall);
        for group in digest::unreviewed(report) {
            let gap = format!("{} ({})", group.list(str::to_owned), group.heading);
            message += &format!("\n\nNot reviewed: {}", inline(&gap));
        }
        let (severity, code) = match digest::is_incomplete(report) {
            true if digest::lacks_a_model(report) => ("WARNING", "review/incomplete"),
            true => ("ERROR", "review/incomplete"),
            false => ("INFO", "review/skipped"),
        };
        diagnostics.push(diagnostic(message, severity, code, anchor));
    }
    for warning in &report.warnings {
        let message = format!("Warning: {}", inline(warning));
        diagnostics.push(diagnostic(message, "WARNING", "review/warning", anchor));
    }
    diagnostics.extend(report.open_findings().map(|open| finding(open, anchor)));
    json!({"source": {"name": "conclave"}, "diagnostics": diagnostics})
}

fn finding(finding: &Finding, anchor: Option<&str>) -> Value {
    let severity = match finding.severity {
        severity if severity >= Severity::CRITICAL => "ERROR",
        Severity::MAJOR => "WARNING",
        _ => "INFO",
    };
    let (code, path) = (digest::rule_id(finding), finding.file.as_deref().or(anchor));
    let mut diagnostic = diagnostic(markdown::comment(finding), severity, &code, path);
    if let Some((start, end)) = digest::new_lines(finding) {
        diagnostic["location"]["range"] = range(start, end);
    }
    if let Some((start, end, text)) = digest::fix(finding) {
        diagnostic["suggestions"] = json!([{"range": range(start, end), "text": text}]);
    }
    diagnostic
}

fn diagnostic(message: String, severity: &str, code: &str, path: Option<&str>) -> Value {
    let location = json!({"path": path.unwrap_or("")});
    json!({"message": message, "location": location, "severity": severity, "code": {"value": code}})
}

/// Without columns, a range takes whole lines and includes its last.
fn range(start: u32, end: u32) -> Value {
    json!({"start": {"line": start}, "end": {"line": end}})
}
