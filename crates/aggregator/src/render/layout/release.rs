//! A release gate's answer: whether to ship, why not, and what became of each issue.

use std::cmp::Reverse;

use conclave_core::finding::Finding;
use conclave_core::release::{Mark, Marked, Phase, Readiness};
use conclave_core::report::{Coverage, FileSummary, Report};
use conclave_core::text::counted;

use super::Tone;
use crate::render::digest;

fn readiness(report: &Report) -> Readiness {
    match &report.release {
        Some(release) => release.verdict,
        None if !report.blocking.is_empty() => Readiness::NeedsChanges,
        None if digest::is_incomplete(report) || !report.papers.gaps.is_empty() => {
            Readiness::Blocked
        }
        None => Readiness::ReadyToShip,
    }
}

pub(in crate::render) fn verdict(report: &Report) -> &'static str {
    match readiness(report) {
        Readiness::Blocked => "blocked",
        Readiness::NeedsChanges => "needs-changes",
        Readiness::ReadyToShip => "ready-to-ship",
    }
}

pub(in crate::render) fn is_ready(report: &Report) -> bool {
    readiness(report) == Readiness::ReadyToShip
        && refusals(report).is_empty()
        && !digest::is_incomplete(report)
}

/// The verdict, with whatever keeps `ready-to-ship` from meaning it.
pub(in crate::render) fn headline(report: &Report) -> (Tone, String) {
    let (tone, but) = match readiness(report) {
        _ if !digest::is_concluded(report) => return (Tone::Unsure, "none yet".into()),
        Readiness::Blocked => (Tone::Bad, ""),
        Readiness::NeedsChanges if digest::is_incomplete(report) => {
            (Tone::Bad, ", and the review is incomplete")
        }
        Readiness::NeedsChanges => (Tone::Bad, ""),
        _ if !refusals(report).is_empty() => (Tone::Bad, ", but refused for now"),
        _ if digest::is_incomplete(report) => (Tone::Unsure, ", but the review is incomplete"),
        _ if report.coverage == Coverage::Skipped => (Tone::Unsure, ", but the review was skipped"),
        Readiness::ReadyToShip => (Tone::Good, ""),
    };
    (tone, format!("{}{but}", verdict(report)))
}

/// Why it will not ship, with the gaps of a blocked review.
pub(in crate::render) fn refusals(report: &Report) -> Vec<&str> {
    let given = report.release.as_ref().map_or(&[][..], |release| &release.refusals);
    let gaps = report.papers.gaps.iter().filter(|gap| !given.iter().any(|it| it.contains(*gap)));
    gaps.chain(given).map(String::as_str).collect()
}

pub(in crate::render) fn way_back(report: &Report) -> Option<&'static str> {
    Some(match report.release.as_ref()?.go_back_to? {
        Phase::Implementation => "Go back to the implementation.",
        Phase::Design => "Go back to the design: the spec has a gap.",
    })
}

/// The open issues, worst first.
pub(in crate::render) fn issues(report: &Report) -> Vec<&Finding> {
    let mut issues: Vec<_> = report.open_findings().collect();
    issues.sort_by_key(|issue| Reverse(issue.severity));
    issues
}

pub(in crate::render) fn marked(report: &Report) -> &[Marked] {
    report.release.as_ref().map_or(&[], |release| &release.marked)
}

/// The reopened, addressed and deferred issues under their headings, each with what became of it.
pub(in crate::render) fn history(report: &Report) -> [(&'static str, Vec<(&Finding, String)>); 3] {
    let ids = report.release.as_ref().map_or(&[][..], |release| &release.reopened);
    let reopened = report.open_findings().filter(|issue| ids.contains(&issue.id));
    let reopened = reopened.map(|issue| (issue, "marked addressed, and found again".into()));
    let (mut addressed, mut deferred) = (Vec::new(), Vec::new());
    for Marked { finding, mark, who } in marked(report) {
        match mark {
            Mark::Addressed => addressed.push((finding, format!("by {who}"))),
            Mark::Deferred { ticket } => deferred.push((finding, format!("to {ticket}, by {who}"))),
        }
    }
    [("Reopened", reopened.collect()), ("Addressed", addressed), ("Deferred", deferred)]
}

/// Added and deleted.
pub(in crate::render) fn lines_changed(report: &Report) -> usize {
    report.change.files.iter().flat_map(|file| [file.added, file.deleted]).flatten().sum()
}

/// Such as `2 files, 14 lines changed`.
pub(in crate::render) fn size(report: &Report) -> String {
    let files = counted(report.change.files.len(), "file");
    format!("{files}, {} changed", counted(lines_changed(report), "line"))
}

pub(in crate::render) fn file_size(file: &FileSummary) -> String {
    match file.added.zip(file.deleted) {
        Some((added, deleted)) => format!("+{added} -{deleted}"),
        None => "binary".into(),
    }
}
