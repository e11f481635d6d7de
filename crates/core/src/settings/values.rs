//! Single values. Each error completes a sentence that starts with the key.

use super::LargeChangeStrategy;
use super::keys;
use super::problem::{pasted, quoted};
use super::yaml::{Node, Value};
use crate::finding::Severity;
use crate::report::Action;

pub(crate) type Parsed<T> = Result<T, String>;

/// Every profile's words, four-pass's first.
pub(crate) const SEVERITIES: &[(&str, Severity)] = &[
    ("blocker", Severity::BLOCKER),
    ("critical", Severity::CRITICAL),
    ("major", Severity::MAJOR),
    ("minor", Severity::MINOR),
    ("nitpick", Severity::NITPICK),
    ("note", Severity::REMARK),
    ("thought", Severity::REMARK),
    ("praise", Severity::REMARK),
    ("warning", Severity::MAJOR),
    ("info", Severity::NITPICK),
    ("must-fix", Severity::BLOCKER),
    ("should-fix", Severity::MAJOR),
    ("nice-to-have", Severity::NITPICK),
    ("🔴", Severity::BLOCKER),
    ("🟡", Severity::MAJOR),
    ("⚪", Severity::NITPICK),
];
pub(super) const ACTIONS: &[(&str, Action)] = &[
    ("APPROVE", Action::Approve),
    ("REQUEST_CHANGES", Action::RequestChanges),
    ("COMMENT_ONLY", Action::CommentOnly),
];
pub(super) const STRATEGIES: &[(&str, LargeChangeStrategy)] = &[
    ("warn", LargeChangeStrategy::Warn),
    ("split-suggestion", LargeChangeStrategy::SplitSuggestion),
    ("proceed", LargeChangeStrategy::Proceed),
];
const SWITCHES: &[(&str, bool)] =
    &[("true", true), ("false", false), ("yes", true), ("no", false), ("on", true), ("off", false)];

pub(crate) fn switch(node: &Node) -> Parsed<bool> {
    scalar(node, "true or false", |text| look_up(text, SWITCHES))
}

pub(crate) fn count(node: &Node) -> Parsed<u32> {
    scalar(node, "a whole number from 0 to 4294967295", |text| text.parse().ok())
}

pub(crate) fn fraction(node: &Node) -> Parsed<f64> {
    scalar(node, "a number from 0 to 1, such as 0.7", |text| {
        text.parse().ok().filter(|number| (0.0..=1.0).contains(number))
    })
}

pub(crate) fn severity(node: &Node) -> Parsed<Severity> {
    let wanted = "blocker, critical, major, minor, nitpick or note";
    scalar(node, wanted, |text| look_up(text, SEVERITIES))
}

pub(crate) fn choice<T: Copy>(node: &Node, choices: &[(&str, T)]) -> Parsed<T> {
    let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
    scalar(node, &format!("one of {}", words.join(", ")), |text| look_up(text, choices))
}

/// One of `names`, in its own spelling.
pub(crate) fn name(node: &Node, names: &[&str]) -> Parsed<String> {
    let choices: Vec<_> = names.iter().map(|name| (*name, *name)).collect();
    choice(node, &choices).map(str::to_owned)
}

pub(super) fn language(node: &Node) -> Parsed<String> {
    scalar(node, "a language's code or name, such as en or pt-BR", |text| {
        let fits =
            |next: char| !next.is_ascii() || next.is_alphanumeric() || " -_()".contains(next);
        let is_name = text.starts_with(char::is_alphabetic) && text.chars().all(fits);
        (is_name && text.chars().count() <= 40 && pasted(text).is_none()).then(|| text.to_owned())
    })
}

pub(crate) fn id(node: &Node) -> Parsed<String> {
    scalar(node, "a short name, such as no-bare-todo", |text| {
        let is_name = (1..=128).contains(&text.len()) && !text.contains(char::is_control);
        (is_name && pasted(text).is_none()).then(|| text.to_owned())
    })
}

pub(crate) fn prose(node: &Node) -> Parsed<String> {
    scalar(node, "text", |text| Some(text.to_owned()))
}

pub(super) fn repository_path(node: &Node) -> Parsed<String> {
    scalar(node, "a file's path from the repository's root, such as docs/spec.md", inner_path)
}

/// A relative path with `/` between its parts, unless it leaves the folder that it starts from.
pub(crate) fn inner_path(text: &str) -> Option<String> {
    let parts: Vec<_> = text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    let is_absolute = text.starts_with(['/', '\\', '~']) || parts.first()?.ends_with(':');
    let is_plain = text.len() <= 4096 && !text.contains(char::is_control);
    (is_plain && !is_absolute && !parts.contains(&"..")).then(|| parts.join("/"))
}

fn scalar<T>(node: &Node, wanted: &str, parse: impl Fn(&str) -> Option<T>) -> Parsed<T> {
    let parsed = node.text().and_then(|text| parse(text.trim_ascii()));
    parsed.ok_or_else(|| mismatch(node, wanted))
}

fn look_up<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(word, _)| keys::same(text, word)).map(|(_, value)| *value)
}

pub(crate) fn mismatch(node: &Node, wanted: &str) -> String {
    let found = match &node.value {
        Value::Null => "nothing (an unquoted `#` starts a comment)".into(),
        Value::Text(text, _) => match pasted(text) {
            Some(cause) => format!("{}, which {cause}", quoted(text)),
            None => quoted(text),
        },
        Value::List(_) => "a list".into(),
        Value::Map(_) => "keys and values (text with `: ` or `{` needs quotes)".into(),
        Value::Tagged => "a YAML tag (text that starts with `!` needs quotes)".into(),
    };
    format!("must be {wanted}, not {found}")
}
