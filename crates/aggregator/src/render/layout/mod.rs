//! What each layout says of a report, before any escaping.

pub(super) mod release;
pub(super) mod story;
pub(super) mod table;

use conclave_core::finding::{Finding, Side};
use conclave_core::profile::Layout;
use conclave_core::report::Report;

use super::digest;

/// The fields that explain a finding in plain words, in the order in which they are read.
const PLAIN_WORDS: [&str; 4] = ["plainTitle", "whatHappens", "whyItMatters", "theFix"];

/// How an answer is to be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Good,
    Unsure,
    Bad,
}

/// The warnings, what a profile lacked, and what a bounce left unmended.
pub(super) fn cautions(report: &Report) -> Vec<String> {
    let gaps = report.papers.gaps.iter().filter(|gap| {
        report.layout != Layout::Release
            && !report.reason.contains(*gap)
            && !report.warnings.contains(gap)
    });
    let undone = report.undone.iter().map(|text| format!("left unmended: {text}"));
    gaps.chain(&report.warnings).cloned().chain(undone).collect()
}

/// By name: the fields that add to a finding's title and body, its bug pattern, and its notes.
pub(super) fn extras(finding: &Finding) -> Vec<(String, &str)> {
    let body = finding.body.to_lowercase();
    let mut fields: Vec<_> =
        finding.fields.iter().map(|(name, text)| (name, text.trim())).collect();
    fields.retain(|(name, text)| {
        // A merge adds paragraphs to a body that a field may be a copy of.
        let opens_body =
            finding.body.trim().strip_prefix(*text).is_some_and(|it| it.starts_with("\n\n"));
        !["", finding.title.trim(), finding.body.trim()].contains(text)
            && !opens_body
            && !body.contains(&format!("{name}: {text}").to_lowercase())
    });
    let rank = |name: &str| PLAIN_WORDS.iter().position(|it| *it == name).unwrap_or(usize::MAX);
    fields.sort_by_key(|(name, _)| rank(name));
    let fields = fields.into_iter().map(|(name, text)| (caption(name), text));
    let pattern = finding.bug_pattern.as_deref().map(|id| ("Bug pattern".into(), id));
    let notes = finding.notes.iter().map(|note| ("Note".into(), note.as_str()));
    fields.chain(pattern).chain(notes).collect()
}

/// `whatHappens` and `what_happens` are both `What happens`.
fn caption(name: &str) -> String {
    if name == PLAIN_WORDS[0] {
        return "In plain words".into();
    }
    let (mut words, mut follows_lowercase) = (String::new(), false);
    for next in name.chars() {
        match next {
            '_' | '-' => words.push(' '),
            _ if words.is_empty() => words.extend(next.to_uppercase()),
            _ if follows_lowercase && next.is_uppercase() => {
                words.push(' ');
                words.extend(next.to_lowercase());
            }
            _ => words.push(next),
        }
        follows_lowercase = next.is_lowercase();
    }
    if words.trim().is_empty() { "Field".into() } else { words }
}

/// Such as `src/a.rs:3-5`, for any finding.
pub(super) fn place(finding: &Finding) -> String {
    match (digest::place(finding), finding.side) {
        (None, _) => "the whole change".into(),
        (Some(place), Side::New) => place,
        (Some(place), Side::Old) => format!("{place} (deleted)"),
    }
}

/// The first few, and a count of the rest.
pub(super) fn some_of(names: &[&str]) -> String {
    const MOST: usize = 15;
    match names.split_at(names.len().min(MOST)) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), rest.len()),
    }
}
