//! Finds the answer in a reply, among prose, fences, thinking and echoes of the prompt.
//!
//! Where a reply holds several answers, their findings are joined: choosing one could let an empty
//! list hide a real finding.

use serde_json::Value;

use super::claim::{BODY, FILE, LABEL, TITLE};
use super::json::{Parsed, parse};
use crate::prompt::PLACEHOLDER;

pub(super) const THINKING_TAGS: [(&str, &str); 5] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
];

#[derive(Default)]
pub(super) struct Extract {
    pub(super) summary: Option<String>,
    pub(super) key_concern: Option<String>,
    pub(super) entries: Vec<Value>,
    pub(super) slices: Option<Value>,
    pub(super) diagram: Option<Value>,
    /// It has slices, but no list of findings.
    pub(super) listless: bool,
    /// The JSON breaks off, so there may have been more.
    pub(super) broken: bool,
}

pub(super) fn extract(reply: &str) -> Option<Extract> {
    // Some servers encode the whole reply a second time.
    let decoded = serde_json::from_str::<String>(reply);
    let reply = decoded.as_deref().unwrap_or(reply);
    let mut found: Vec<Extract> = Vec::new();
    // While a think block is open: how many answers came before it.
    let mut thinking = None;
    // The text around the values: after the last think block, and after the last answer.
    let (mut spoken, mut tail) = (reply, reply);
    // A brace in prose can swallow the start of the answer, so a failed parse starts again one
    // character on. The allowance keeps that linear.
    let mut allowance = reply.len() + (64 << 10);
    let mut rest = reply;
    while let Some(start) = rest.find(['{', '[', '<']) {
        rest = &rest[start..];
        if let Some(after) = THINKING_TAGS.iter().find_map(|(open, _)| strip_tag(rest, open)) {
            thinking.get_or_insert(found.len());
            rest = after;
        } else if let Some(after) = after_thinking(rest) {
            // Some chat templates open the block themselves, so only its end is in the reply.
            found.truncate(thinking.take().unwrap_or(0));
            (rest, spoken) = (after, after);
        } else if rest.starts_with('<') {
            rest = &rest[1..];
        } else {
            let Parsed { value, whole, length } = parse(rest);
            if !whole
                && let Some(end) = end_of_draft(rest, length, thinking.is_some(), &mut allowance)
            {
                rest = &rest[end..];
            } else if let Some(answer) = answer(value, whole, 0) {
                found.push(answer);
                rest = &rest[length..];
                tail = rest;
            } else if !whole && let Some(left) = allowance.checked_sub(length) {
                allowance = left;
                rest = &rest[1..];
            } else {
                rest = &rest[length..];
            }
        }
    }

    if let Some(before) = thinking {
        // The block never closed. Only a full answer at the very end is more than a draft.
        let last = found.drain(before..).next_back();
        let full = |last: &Extract| last.summary.is_some() || !last.entries.is_empty();
        found.extend(last.filter(|last| full(last) && bare(tail).is_empty()));
    }
    // Empty brackets are common in prose, so they count only when nothing else is said.
    found.into_iter().reduce(join).or_else(|| (bare(spoken) == "[]").then(Extract::default))
}

fn strip_tag<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    text.split_at_checked(tag.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(tag))
        .map(|s| s.1)
}

fn after_thinking(text: &str) -> Option<&str> {
    THINKING_TAGS.iter().find_map(|(_, close)| strip_tag(text, close))
}

/// Where thinking ends, if an unfinished draft in it ran over the closing tag.
fn end_of_draft(text: &str, length: usize, thinking: bool, allowance: &mut usize) -> Option<usize> {
    let answer_follows = |after: &str| after.trim_start().starts_with(['{', '`']);
    let end = text[..length].match_indices(['<', '[']).map(|(at, _)| at).find(|at| {
        after_thinking(&text[*at..]).is_some_and(|after| thinking || answer_follows(after))
    })?;
    *allowance = allowance.checked_sub(length)?;
    Some(end)
}

/// Without spaces and the marks of a fence.
fn bare(text: &str) -> String {
    text.replace("```json", "").replace(|c: char| c == '`' || c.is_whitespace(), "")
}

/// What a value says, if it is an answer, a list of findings or a lone finding.
fn answer(value: Value, whole: bool, depth: usize) -> Option<Extract> {
    let broken = !whole;
    let listed = |entries| Extract { entries, broken, ..Extract::default() };
    if is_finding(&value) && value.get("findings").is_none() {
        return (!is_echo(&value)).then(|| listed(if whole { vec![value] } else { Vec::new() }));
    }
    match value {
        Value::Array(items) if items.iter().any(|item| item.get("findings").is_some()) => {
            items.into_iter().filter_map(|item| answer(item, whole, depth + 1)).reduce(join)
        }
        Value::Array(items) if items.iter().any(is_finding) => without_echoes(items).map(listed),
        Value::Object(mut members) => {
            let text = |key| {
                members.get(key)?.as_str().filter(|text| !is_placeholder(text)).map(Into::into)
            };
            let (summary, key_concern) = (text("summary"), text("keyconcern"));
            let error = members
                .remove("error")
                .is_some_and(|error| !error.is_null() && error != false && error != "");
            let slices = members.remove("slices").map(decoded).filter(Value::is_array);
            let diagram = members.remove("diagram").map(decoded).filter(Value::is_object);
            let entries = match members.remove("findings") {
                Some(Value::Array(items)) => Some(without_echoes(items)?),
                // Some servers encode a tool's nested arguments a second time.
                Some(Value::String(list)) => serde_json::from_str::<Vec<Value>>(&list)
                    .ok()
                    .and_then(|_| parse(&list).value.as_array().cloned()),
                Some(one) if is_finding(&one) => Some(vec![one]),
                Some(Value::Null) if broken => Some(Vec::new()),
                _ => None,
            };
            let mut inner = entries.map(listed);
            if inner.as_ref().is_none_or(|inner| inner.entries.is_empty()) && depth < 2 {
                // The answer may be wrapped, or its list may have another name.
                let nested = members.into_values().filter_map(|v| answer(v, whole, depth + 1));
                inner = inner.into_iter().chain(nested).reduce(join);
            }
            let inner = inner
                .or_else(|| (broken && summary.is_some()).then(|| listed(Vec::new())))
                .or_else(|| {
                    slices.as_ref().map(|_| Extract { listless: true, ..listed(Vec::new()) })
                })?;
            (!error || !inner.entries.is_empty()).then(|| Extract {
                summary: summary.or(inner.summary),
                key_concern: key_concern.or(inner.key_concern),
                slices: slices.or(inner.slices),
                diagram: diagram.or(inner.diagram),
                ..inner
            })
        }
        _ => None,
    }
}

fn decoded(value: Value) -> Value {
    value.as_str().map(|text| parse(text).value).unwrap_or(value)
}

fn join(mut earlier: Extract, later: Extract) -> Extract {
    // Only a fresh, full answer makes up for one that broke off.
    let broken = later.broken || (earlier.broken && later.summary.is_none());
    let (main, other) =
        ((later.summary, later.key_concern), (earlier.summary, earlier.key_concern));
    let idle = later.entries.is_empty() && !earlier.entries.is_empty();
    let (main, other) = if idle { (other, main) } else { (main, other) };
    earlier.entries.extend(later.entries);
    Extract {
        summary: main.0.or(other.0),
        key_concern: main.1.or(other.1),
        entries: earlier.entries,
        slices: later.slices.or(earlier.slices),
        diagram: later.diagram.or(earlier.diagram),
        listless: earlier.listless && later.listless,
        broken,
    }
}

fn is_finding(value: &Value) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| value.get(key).is_some_and(Value::is_string));
    // A level and a message alone could be a server's log line.
    has(&LABEL) && (has(&TITLE) || (has(&BODY) && has(&FILE)))
}

/// `None` if the list held nothing but echoes.
fn without_echoes(mut items: Vec<Value>) -> Option<Vec<Value>> {
    let was_empty = items.is_empty();
    items.retain(|item| !is_echo(item));
    (was_empty || !items.is_empty()).then_some(items)
}

fn is_echo(item: &Value) -> bool {
    let placeholder = |value: &Value| value.as_str().is_some_and(is_placeholder);
    placeholder(item) || (placeholder(&item["title"]) && placeholder(&item["body"]))
}

pub(super) fn is_placeholder(text: &str) -> bool {
    [PLACEHOLDER, "...", "string"].contains(&text.trim())
}
