//! The report as Markdown.

pub(super) mod inert;
mod release;
pub(super) mod sheet;
mod story;
mod table;

use conclave_core::finding::{Finding, Side};
use conclave_core::paths;
use conclave_core::profile::Layout;
use conclave_core::report::{PassReport, Report};
use conclave_core::text::first_chars;

use super::digest::{self, Group};
use super::{fate, layout, standing};
use inert::{body, code, fenced, inline};
use sheet::{Need, Sheet};

const MOST_QUOTED: usize = 20;
const LONGEST_QUOTED: usize = 300;

pub(super) fn render(report: &Report) -> String {
    let Some(mut sheet) = laid_out(report, false) else { return findings(report) };
    for (heading, findings) in standing::lists(report) {
        sheet.list(Need::Extra, &format!("**{heading}**"), findings.into_iter().map(standing_item));
    }
    sheet.list(Need::Extra, "**Decisions**", decisions(report));
    sheet.add(Need::Extra, closing(report).join("\n\n"));
    sheet.finish() + "\n"
}

/// `None` for the plain list of findings, which a forge is sent in a form of its own.
pub(super) fn laid_out(report: &Report, is_posted: bool) -> Option<Sheet> {
    let write = match report.layout {
        Layout::Findings => return None,
        Layout::Table => table::write,
        Layout::Story => story::write,
        Layout::Release => release::write,
    };
    let mut sheet = Sheet { blocks: Vec::new(), is_posted };
    write(&mut sheet, report);
    Some(sheet)
}

fn findings(report: &Report) -> String {
    let mut parts = vec![match inline(&report.change.title) {
        title if title.is_empty() => "# Review".into(),
        title => format!("# Review: {title}"),
    }];
    parts.extend(
        layout::cautions(report).iter().map(|text| format!("> **Warning:** {}", inline(text))),
    );
    parts.push(verdict(report));
    for (heading, findings) in standing::lists(report) {
        section(&mut parts, heading, "\n", findings.into_iter().map(standing_item));
    }
    section(&mut parts, "Findings", "\n\n", report.open_findings().map(finding));
    let passes = report.passes.iter().map(|pass| pass_item(report, pass));
    section(&mut parts, "Passes", "\n", passes);
    section(&mut parts, "Not reviewed", "\n", digest::unreviewed(report).iter().map(group));
    section(&mut parts, "Excluded", "\n", digest::excluded(report).iter().map(group));
    section(&mut parts, "Decisions", "\n", decisions(report));
    parts.extend(closing(report));
    parts.join("\n\n") + "\n"
}

fn standing_item(finding: &Finding) -> String {
    let mut parts = vec!["-".to_owned()];
    parts.extend(standing::id(finding).map(code));
    parts.push(inline(&finding.title));
    parts.extend(digest::place(finding).map(|place| format!("({})", code(&place))));
    parts.extend(standing::dismissal(finding).map(|it| format!("· {}", inline(&it))));
    parts.join(" ")
}

fn decisions(report: &Report) -> impl Iterator<Item = String> {
    report.decisions.iter().map(|it| format!("- {}", inline(&fate::decision(it))))
}

fn closing(report: &Report) -> Vec<String> {
    let mut parts = Vec::new();
    parts.extend(digest::cost(report).map(|cost| format!("Cost: {}", inline(&cost))));
    if digest::lacks_a_model(report) {
        parts.push(format!("Help: {}.", digest::ADD_A_MODEL));
    }
    parts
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
    lines.extend(fate_item(report));
    lines.join("\n")
}

fn fate_item(report: &Report) -> Option<String> {
    let (label, text) = fate::posting(report)?;
    Some(format!("- **{label}:** {}", address(&text).unwrap_or_else(|| inline(&text))))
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
    let (label, id, title) = (inline(&finding.label), code(&finding.id), inline(&finding.title));
    format!("### {label} {id}: {title}\n\n{}", particulars(finding))
}

/// All of a finding but its heading.
fn particulars(finding: &Finding) -> String {
    let place = digest::place(finding).map_or("The whole change".into(), |place| code(&place));
    let side = if finding.side == Side::Old { " (deleted code, old line numbers)" } else { "" };
    let mut parts = vec![format!("{place}{side} · {}", inline(&digest::provenance(finding)))];
    parts.extend(finding.quote.as_ref().map(|quote| fenced(&excerpt(quote), language(finding))));
    parts.extend(Some(body(&finding.body)).filter(|body| !body.is_empty()));
    parts.extend(captioned(&layout::extras(finding)));
    parts.extend(suggestion(finding));
    parts.join("\n\n")
}

fn language(finding: &Finding) -> &str {
    finding.file.as_deref().and_then(paths::language).unwrap_or("")
}

/// A paragraph for each text, which opens with its name.
pub(super) fn captioned(texts: &[(String, &str)]) -> Vec<String> {
    let paragraph = |(name, text): &(String, &str)| match text.trim().contains('\n') {
        true => format!("**{}:**\n\n{}", inline(name), body(text)),
        false => format!("**{}:** {}", inline(name), inline(text)),
    };
    texts.iter().map(paragraph).collect()
}

fn suggestion(finding: &Finding) -> Option<String> {
    Some(match finding.suggestion.as_deref()? {
        "" => "Suggestion: remove these lines.".into(),
        text => format!("Suggestion:\n\n{}", fenced(text, language(finding))),
    })
}

fn excerpt(quote: &str) -> String {
    let mut lines = quote.lines();
    let shown =
        lines.by_ref().take(MOST_QUOTED).map(|line| first_chars(line, LONGEST_QUOTED) + "\n");
    let shown: String = shown.collect();
    match lines.count() {
        0 => shown,
        more => format!("{shown}… and {more} more"),
    }
}

/// A finding as the text of a comment that another tool places.
pub(super) fn comment(finding: &Finding) -> String {
    let mut parts = vec![format!("**{}**: {}", inline(&finding.label), inline(&finding.title))];
    parts.extend(digest::subject(finding).as_deref().map(inline));
    parts.extend(Some(body(&finding.body)).filter(|body| !body.is_empty()));
    parts.join("\n\n")
}
