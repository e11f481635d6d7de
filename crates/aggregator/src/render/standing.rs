//! What is new, still open, fixed and dismissed, before any escaping.

use conclave_core::finding::{Finding, Status};
use conclave_core::report::Report;

/// Without those that a setting suppresses.
pub(super) fn of(report: &Report, status: Status) -> impl Iterator<Item = &Finding> {
    let shown =
        report.findings.iter().filter(|it| !it.suppressed || it.status == Status::Dismissed);
    let fixed = report.dropped.iter().map(|it| &it.finding).filter(|it| it.status == Status::Fixed);
    shown.chain(fixed).filter(move |it| it.status == status)
}

pub(super) fn has_history(report: &Report) -> bool {
    report.findings.iter().any(|it| it.status != Status::New)
        || of(report, Status::Fixed).next().is_some()
}

/// Each under its heading. None is empty, and a first review has none.
pub(super) fn lists(report: &Report) -> Vec<(&'static str, Vec<&Finding>)> {
    if !has_history(report) {
        return Vec::new();
    }
    let heading = |status| match status {
        Status::New => "New",
        Status::Open => "Still open",
        Status::Fixed => "Fixed",
        Status::Dismissed => "Dismissed",
    };
    let lists = Status::ALL.map(|status| (heading(status), of(report, status).collect::<Vec<_>>()));
    lists.into_iter().filter(|(_, findings)| !findings.is_empty()).collect()
}

/// A fixed finding has none that a command would take.
pub(super) fn id(finding: &Finding) -> Option<&str> {
    (finding.status != Status::Fixed).then_some(&finding.id)
}

/// Such as `dismissed by ann: The caller checks it.`
pub(super) fn dismissal(finding: &Finding) -> Option<String> {
    let dismissal = finding.dismissal.as_ref()?;
    let colon = if dismissal.reason.is_empty() { "" } else { ": " };
    Some(format!("dismissed by {}{colon}{}", dismissal.who, dismissal.reason))
}
