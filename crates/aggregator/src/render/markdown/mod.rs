//! The report as Markdown. It has lists and no tables, so there is no table to break.

pub(super) mod inert;

use conclave_core::finding::{Finding, Side};
use conclave_core::paths;
use conclave_core::report::{PassReport, Report};

use super::digest::{self, Group};
use super::fate;
use inert::{body, code, fenced, inline};

const MOST_QUOTED: usize = 20;
const LONGEST_QUOTED: usize = 300;

pub(super) fn render(report: &Report) -> String {
    let mut parts = vec![match inline(&report.change.title) {
        title if title.is_empty() => "# Review".into(),
        title => format!("# Review: {title}"),
    }];
    parts.extend(report.warnings.iter().map(|text| format!("> **Warning:** {}", inline(text))));
    parts.push(verdict(report));
    section(&mut parts, "Findings", "\n\n", report.open_findings().map(finding));
    let passes = report.passes.iter().map(|pass| pass_item(report, pass));
    section(&mut parts, "Passes", "\n", passes);
    section(&mut parts, "Not reviewed", "\n", digest::unreviewed(report).iter().map(group));
    section(&mut parts, "Excluded", "\n", digest::excluded(report).iter().map(group));
    let decisions = report.decisions.iter().map(|it| format!("- {}", inline(&fate::decision(it))));
    section(&mut parts, "Decisions", "\n", decisions);
    parts.extend(digest::cost(report).map(|cost| format!("Cost: {}", inline(&cost))));
    if digest::lacks_a_model(report) {
        parts.push(format!("Help: {}.", digest::ADD_A_MODEL));
    }
    parts.join("\n\n") + "\n"
}

fn verdict(report: &Report) -> String {
    let mut lines = Vec::new();
    lines.extend(digest::state_notice(report).map(|notice| format!("- **State:** {notice}")));
    if digest::is_concluded(report) {
        let reason = inline(&report.reason);
        let reason = if reason.is_empty() { reason } else { format!(" ({reason})") };
        lines.push(format!("- **Action:** {}{reason}", report.action.as_str()));
        lines.push(format!("- **Coverage:** {}", digest::coverage(report)));
    }
    lines.extend(
        digest::totals(report).map(|totals| format!("- **Findings:** {}", inline(&totals))),
    );
    if let Some((label, text)) = fate::posting(report) {
        lines.push(format!("- **{label}:** {}", address(&text).unwrap_or_else(|| inline(&text))));
    }
    lines.join("\n")
}

/// `text` as a link, if it is a web address and no more.
fn address(text: &str) -> Option<String> {
    let is_plain = text.chars().all(|next| next.is_ascii_graphic() && !"<>".contains(next));
    (is_plain && text.starts_with("http")).then(|| format!("<{text}>"))
}

pub(super) fn pass_item(report: &Report, pass: &PassReport) -> String {
    let remarks = inline(&digest::remarks(report, pass));
    let colon = if remarks.is_empty() { "" } else { ": " };
    format!("- **{}** ({}){colon}{remarks}", inline(&pass.name), digest::status(pass))
}

fn section(parts: &mut Vec<String>, name: &str, joint: &str, items: impl Iterator<Item = String>) {
    let items: Vec<_> = items.collect();
    if !items.is_empty() {
        parts.push(format!("## {name}\n\n{}", items.join(joint)));
    }
}

fn group(group: &Group) -> String {
    format!("- {} ({})", group.list(code), inline(&group.heading))
}

fn finding(finding: &Finding) -> String {
    let place = digest::place(finding).map_or("The whole change".into(), |place| code(&place));
    let side = if finding.side == Side::Old { " (deleted code, old line numbers)" } else { "" };
    let language = finding.file.as_deref().and_then(paths::language).unwrap_or("");
    let mut parts = vec![
        format!("### {} {}: {}", inline(&finding.label), code(&finding.id), inline(&finding.title)),
        format!("{place}{side} · {}", inline(&digest::provenance(finding))),
    ];
    parts.extend(finding.quote.as_ref().map(|quote| fenced(&excerpt(quote), language)));
    parts.extend(Some(body(&finding.body)).filter(|body| !body.is_empty()));
    match finding.suggestion.as_deref() {
        Some("") => parts.push("Suggestion: remove these lines.".into()),
        Some(text) => parts.push(format!("Suggestion:\n\n{}", fenced(text, language))),
        None => {}
    }
    parts.join("\n\n")
}

fn excerpt(quote: &str) -> String {
    let mut lines = quote.lines();
    let shown = lines.by_ref().take(MOST_QUOTED).map(|line| clip(line, LONGEST_QUOTED) + "\n");
    let shown: String = shown.collect();
    match lines.count() {
        0 => shown,
        more => format!("{shown}… and {more} more"),
    }
}

/// The first `most` characters, and an ellipsis for any others.
pub(super) fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// A finding as the text of a comment that another tool places.
pub(super) fn comment(finding: &Finding) -> String {
    let mut parts = vec![format!("**{}**: {}", inline(&finding.label), inline(&finding.title))];
    parts.extend(digest::subject(finding).as_deref().map(inline));
    parts.extend(Some(body(&finding.body)).filter(|body| !body.is_empty()));
    parts.join("\n\n")
}
