//! What every format says about one finding.

use std::cmp::Reverse;

use conclave_core::change::MASK;
use conclave_core::finding::{Finding, Side, Verification};

/// A forge times out on a review with many more.
const MOST_COMMENTS: usize = 100;

/// The open findings that are posted as comments, and those that are not, each worst first.
pub(crate) fn placed<'a>(
    findings: impl Iterator<Item = &'a Finding>,
    demoted: &[String],
) -> (Vec<&'a Finding>, Vec<&'a Finding>) {
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let mut candidates = 0;
    findings.into_iter().partition(|finding| {
        let is_candidate = finding.inline && lines(finding).is_some();
        // A demoted finding keeps its turn, so that a second attempt brings no new comment.
        candidates += usize::from(is_candidate);
        is_candidate && candidates <= MOST_COMMENTS && !demoted.contains(&finding.id)
    })
}

/// The finding's first and last line, on its own side.
pub(crate) fn lines(finding: &Finding) -> Option<(u32, u32)> {
    let start = finding.line_start.filter(|start| *start > 0 && finding.file.is_some())?;
    Some((start, finding.line_end.unwrap_or(start).max(start)))
}

/// The finding's lines, if they exist after the change.
pub(crate) fn new_lines(finding: &Finding) -> Option<(u32, u32)> {
    lines(finding).filter(|_| finding.side == Side::New)
}

/// Such as `src/a.rs:3-5`.
pub(crate) fn place(finding: &Finding) -> Option<String> {
    let file = finding.file.as_ref()?;
    Some(match lines(finding) {
        Some((start, end)) if end > start => format!("{file}:{start}-{end}"),
        Some((start, _)) => format!("{file}:{start}"),
        None => file.clone(),
    })
}

/// What a finding is about, for formats whose locations can only name lines of the new code.
pub(crate) fn subject(finding: &Finding) -> Option<String> {
    match (place(finding), lines(finding), finding.side) {
        (None, ..) => Some("About the whole change.".into()),
        (Some(place), _, Side::Old) => Some(format!("About deleted code, which was at {place}.")),
        (_, None, _) => Some("About the whole file.".into()),
        _ => None,
    }
}

/// A suggestion that a tool can apply, with the lines that it replaces.
pub(crate) fn fix(finding: &Finding) -> Option<(u32, u32, &str)> {
    let (start, end) = new_lines(finding)?;
    let text = finding.suggestion.as_deref().filter(|text| !text.contains(MASK))?;
    Some((start, end, text.trim_end_matches(['\r', '\n'])))
}

/// How many lines a replacement leaves alone at its start and at its end, unless that is all.
pub(crate) fn unchanged_ends<T: PartialEq>(old: &[T], new: &[T]) -> (usize, usize) {
    if old == new {
        return (0, 0);
    }
    let alike = |(old, new): &(&T, &T)| old == new;
    let head = old.iter().zip(new).take_while(alike).count();
    (head, old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(alike).count())
}

/// The same for a kind of finding in every review, whatever the model's words.
pub(crate) fn rule_id(finding: &Finding) -> String {
    match (&finding.rule, &finding.category) {
        (Some(rule), _) => rule.clone(),
        (None, Some(category)) => format!("{}/{category}", finding.pass),
        (None, None) => finding.pass.clone(),
    }
}

/// Where a finding came from, and how far to trust it.
pub(crate) fn provenance(finding: &Finding) -> String {
    let mut text = finding.pass.clone();
    if let Some(kind) = finding.rule.as_ref().or(finding.category.as_ref()) {
        text += &format!(" ({kind})");
    }
    text += &format!(", confidence {:.2}", finding.confidence);
    text += match finding.verification {
        Some(Verification::Confirmed) => ", verified",
        Some(_) => ", unverified",
        None => "",
    };
    if !finding.related_to.is_empty() {
        text += &format!(", merged with {}", finding.related_to.join(", "));
    }
    text
}
