//! A table of defects: the time left, a heading, a row for each, and whether blockers stand.

use conclave_core::finding::{Finding, Severity};
use conclave_core::job::ReviewId;
use conclave_core::report::{Coverage, Report};
use conclave_core::text::counted;
use jiff::Timestamp;

use super::{Tone, place, some_of};
use crate::render::digest;

pub(in crate::render) const COLUMNS: [&str; 5] = ["ID", "Severity", "Category", "Place", "Issue"];

/// The time left when the review began, so that a report reads the same whenever it is shown.
pub(in crate::render) fn deadline(report: &Report) -> Option<(Tone, String)> {
    let contract = report.papers.contract.as_ref()?;
    let (id, due) = (&contract.id, contract.deadline?.0);
    let date = Timestamp::from_millisecond(due).ok()?.strftime("%F %R UTC");
    Some(match began(&report.id).map(|now| due - now) {
        None => (Tone::Unsure, format!("{id} is due {date}")),
        Some(left @ 0..) => (Tone::Unsure, format!("{} left: {id} is due {date}", span(left))),
        Some(left) => (Tone::Bad, format!("{} overdue: {id} was due {date}", span(-left))),
    })
}

/// A version 7 UUID opens with its time, in milliseconds.
fn began(ReviewId(id): &ReviewId) -> Option<i64> {
    let digits = id.replace('-', "");
    let time =
        digits.get(..12).filter(|_| digits.len() == 32 && digits.get(12..13) == Some("7"))?;
    i64::from_str_radix(time, 16).ok()
}

fn span(millis: i64) -> String {
    let minutes = millis / 60_000;
    match (minutes / (24 * 60), minutes / 60 % 24, minutes % 60) {
        (0, 0, 0) => "Under a minute".into(),
        (0, 0, minutes) => format!("{minutes}m"),
        (0, hours, minutes) => format!("{hours}h {minutes}m"),
        (days, hours, _) => format!("{days}d {hours}h"),
    }
}

/// Such as `Review of acme/shop (Python, Django): 1 blocker, 2 warning`.
pub(in crate::render) fn heading(report: &Report) -> String {
    let mut heading = String::from("Review");
    if !report.papers.repository.is_empty() {
        heading += &format!(" of {}", report.papers.repository);
    }
    if !report.papers.stack.is_empty() {
        heading += &format!(" ({})", report.papers.stack.join(", "));
    }
    match digest::totals(report) {
        Some(totals) => format!("{heading}: {totals}"),
        None => heading,
    }
}

pub(in crate::render) fn row(finding: &Finding) -> [String; 5] {
    let category = finding.category.clone().unwrap_or_default();
    [finding.id.clone(), finding.label.clone(), category, place(finding), finding.title.clone()]
}

/// Whether blockers stand. Only a complete review may say that none does.
pub(in crate::render) fn standing(report: &Report) -> (Tone, String) {
    let ids: Vec<_> = report.blocking.iter().map(String::as_str).collect();
    let is_incomplete = digest::is_incomplete(report);
    let (tone, text) = match ids.len() {
        0 if is_incomplete => {
            (Tone::Unsure, "The review is incomplete, so blockers may stand.".into())
        }
        0 if report.coverage == Coverage::Skipped => {
            (Tone::Unsure, "The review was skipped.".into())
        }
        0 => (Tone::Good, "No blockers stand.".into()),
        count => {
            let verb = if count == 1 { "stands" } else { "stand" };
            let more = if is_incomplete { " The review is incomplete, so more may." } else { "" };
            (Tone::Bad, format!("{} {verb}: {}.{more}", counted(count, "blocker"), some_of(&ids)))
        }
    };
    let grave = report.open_findings().filter(|it| it.severity >= Severity::CRITICAL);
    let doubted: Vec<_> = grave.map(|it| it.id.as_str()).filter(|id| !ids.contains(id)).collect();
    if doubted.is_empty() {
        return (tone, text);
    }
    let tone = if tone == Tone::Good { Tone::Unsure } else { tone };
    (tone, format!("{text} Too unsure to block: {}.", some_of(&doubted)))
}
