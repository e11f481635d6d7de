//! Ids, fields, severities and statuses, however they are dressed.

use super::Status;
use crate::finding::{Label, Severity};
use crate::profile::Profile;

const DASHES: [char; 6] = ['-', '‐', '‑', '–', '—', '−'];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Severity,
    Status,
    FoundBy,
}

const FIELDS: [(&str, Field); 7] = [
    ("severity cap", Field::Severity),
    ("severity", Field::Severity),
    ("max severity", Field::Severity),
    ("default severity", Field::Severity),
    ("status", Field::Status),
    ("found by", Field::FoundBy),
    ("found-by", Field::FoundBy),
];

pub(super) fn id(number: u32) -> String {
    format!("BP-{number:03}")
}

/// The number and the title in a heading. `Err` if it has something meant for an id, and `None` if not.
pub(super) fn heading(text: &str) -> Option<Result<(u32, &str), ()>> {
    let start = text.trim_start_matches(|c: char| !c.is_alphabetic());
    let at_end = || {
        let (title, last) = text.trim().strip_suffix([')', ']'])?.rsplit_once(['(', '['])?;
        let (number, rest) = leading_id(last)?.ok()?;
        rest.is_empty().then(|| Ok((number, title.trim())))
    };
    leading_id(start).or_else(at_end)
}

fn leading_id(text: &str) -> Option<Result<(u32, &str), ()>> {
    let (prefix, rest) = text.split_at(text.find(|c: char| !c.is_alphabetic())?);
    let digits = rest.trim_start_matches(|c| DASHES.contains(&c) || "\\_ \u{a0}".contains(c));
    let after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    if !prefix.eq_ignore_ascii_case("BP") {
        let is_id = prefix.chars().all(char::is_uppercase) && rest.starts_with('-');
        return (is_id && after.len() < digits.len() && after.starts_with(':')).then_some(Err(()));
    }
    let number = digits[..digits.len() - after.len()].parse().ok();
    let runs_on = after.trim_start_matches('.').starts_with(char::is_alphanumeric);
    let title = after.trim_start_matches(|c: char| {
        c.is_whitespace() || DASHES.contains(&c) || ":：.)]*_|·".contains(c)
    });
    let title = title.strip_prefix("`:").or(title.strip_prefix("` ")).unwrap_or(title);
    let title = title.trim_end_matches('*').trim();
    Some(number.filter(|_| !runs_on).map(|number| (number, title)).ok_or(()))
}

/// The fields on a line that starts with one, with their values in lower case.
pub(super) fn fields(line: &str) -> Vec<(Field, String)> {
    let plain = line.replace(['*', '_', '`'], "").replace('\u{a0}', " ").to_lowercase();
    let is_row = plain.trim_start().starts_with('|');
    let mut rest = plain.trim_start_matches(|c: char| !c.is_alphabetic());
    let mut fields = Vec::new();
    while let Some((field, value)) = named(rest, is_row).filter(|_| fields.len() < FIELDS.len()) {
        let starts = value.match_indices([' ', '|', ',', ';', '(']).map(|(index, _)| index + 1);
        let mut starts = starts
            .filter(|start| field != Field::FoundBy && named(&value[*start..], false).is_some());
        let end = starts.next().unwrap_or(value.len());
        fields.push((field, value[..end].trim().into()));
        rest = &value[end..];
    }
    fields
}

fn named(text: &str, is_row: bool) -> Option<(Field, &str)> {
    FIELDS.iter().find_map(|(name, field)| {
        let rest = text.strip_prefix(name)?.trim_start();
        let is_separator = |c| ":：=".contains(c) || (is_row && c == '|');
        let dashed = || rest.strip_prefix(DASHES)?.strip_prefix(' ');
        let value = rest.strip_prefix(is_separator).or_else(dashed);
        Some((*field, value.or(rest.is_empty().then_some(""))?))
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    words.map(|word| word.trim_matches('-')).filter(|word| !word.is_empty())
}

fn labels() -> impl Iterator<Item = &'static Label> {
    Profile::all_built_in().flat_map(|profile| &profile.labels.0)
}

/// The label of a built-in profile that `text` opens with.
pub(super) fn label(text: &str) -> Option<Severity> {
    let text = text.trim_start_matches(|c: char| c.is_ascii() && !c.is_alphanumeric());
    let text = text.chars().take(20).collect::<String>().to_lowercase().replace(' ', "-");
    let opens = |label: &&Label| {
        text.strip_prefix(&label.name).is_some_and(|it| !it.starts_with(char::is_alphanumeric))
    };
    labels().find(opens).map(|label| label.severity)
}

/// Of "warning, or blocker where users see it", the higher.
pub(super) fn severity(value: &str) -> Option<Severity> {
    let first = words(value).next().unwrap_or_default();
    let aliased = labels().filter(|label| label.aliases.iter().any(|alias| alias == first));
    let by_alias = aliased.map(|label| label.severity).max();
    let opening = label(value).or_else(|| label(first)).or(by_alias)?;
    let clauses = value.split([',', ';', '(', '/', '→']).flat_map(|clause| clause.split(" or "));
    clauses.flat_map(|clause| clause.split(" to ")).filter_map(label).chain([opening]).max()
}

/// Whether a severity says more than its label, which a reviewer should then read.
pub(super) fn is_qualified(value: &str) -> bool {
    words(value).count() > 3
}

pub(super) fn status(value: &str) -> Option<Status> {
    Some(match words(value).next()? {
        "active" | "accepted" | "approved" | "confirmed" | "enabled" | "on" => Status::Active,
        "proposed" | "draft" | "candidate" => Status::Proposed,
        "off" | "disabled" | "inactive" | "retired" | "deprecated" | "rejected" => Status::Off,
        _ => return None,
    })
}
