//! The profile's own fields of an entry, and the title and the body that are made from them.

use std::collections::BTreeMap;

use conclave_core::finding::Finding;
use conclave_core::format::fill;
use conclave_core::profile::{Field, Shape};
use conclave_core::text::one_line;
use serde_json::Value;

use super::claim::{BODY, TITLE, is_blank, words_of};
use super::json::key;
use super::wrap::wrap;
use crate::text::prose;

const FIELD_BYTES: usize = 4_000;
const TITLE_BYTES: usize = 1_000;

/// A value outside its field's choices is kept as it came, for the format gate to count.
pub(super) fn read(entry: &Value, shape: &Shape, finding: &mut Finding) {
    let given = |field: &Field| Some((field.name.clone(), text(member(entry, &field.name)?)?));
    finding.fields = shape.fields.iter().filter_map(given).collect();
    if shape.title.is_some() {
        // Nothing of a long title moves to the body.
        finding.body =
            BODY.iter().find_map(|key| entry[key].as_str()).map_or_else(String::new, |body| {
                if is_blank(body) { String::new() } else { prose(body, 2 * FIELD_BYTES) }
            });
    }
    if let Some(template) = &shape.body {
        read_body(template, shape, finding);
    }
    if let Some(name) = &shape.title {
        let line = |text: &str| one_line(&prose(text, TITLE_BYTES));
        let title = TITLE.iter().find_map(|key| text(&entry[key])).map(|title| line(&title));
        let field = finding.fields.get(name).map(|value| line(value));
        if let Some((title, field)) = title.clone().or(field.clone()).zip(field.or(title)) {
            finding.title = title;
            finding.fields.insert(name.clone(), field);
        }
    }
    for field in &shape.fields {
        if let Some(value) = finding.fields.get_mut(&field.name)
            && let Some(choice) = choice(value, &field.choices)
        {
            value.clone_from(choice);
        }
    }
}

/// The listed id that the entry cites, however it is spelt.
pub(super) fn bug_pattern(entry: &Value, listed: &[String]) -> Option<String> {
    let number = |id: &str| {
        let id = id.trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let rest = id.strip_prefix("bp").unwrap_or(&id);
        let rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()
    };
    let cited = number(&text(member(entry, "bug_pattern").or(member(entry, "pattern"))?)?)?;
    listed.iter().find(|id| number(id) == Some(cited)).cloned()
}

fn member<'a>(entry: &'a Value, name: &str) -> Option<&'a Value> {
    let key = key(name);
    let places = [entry, &entry["fields"], &entry["metadata"]];
    places.into_iter().map(|place| &place[&key]).find(|value| !value.is_null())
}

fn text(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        Value::Array(lines) => {
            lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
        }
        _ => return None,
    };
    // "None" can be an answer, or one of the choices.
    Some(prose(&text, FIELD_BYTES)).filter(|text| !["", "null"].contains(&text.as_str()))
}

/// The longest choice that the value's first words spell, as in `Pre existing (since 2.0)`.
fn choice<'a>(value: &str, choices: &'a [String]) -> Option<&'a String> {
    let words: Vec<_> = words_of(value).take(8).collect();
    let spelt = |count: usize| {
        let start = key(&words[..count].concat());
        choices.iter().find(|choice| key(choice) == start)
    };
    choices
        .iter()
        .find(|choice| *choice == value)
        .or_else(|| (1..=words.len()).rev().find_map(spelt))
}

/// The model's own body stays word for word, unless it gave every field that a body is made of.
fn read_body(template: &str, shape: &Shape, finding: &mut Finding) {
    let lacks = |line: &str, field: &Field| {
        line.contains(&format!("{{{}}}", field.name)) && !finding.fields.contains_key(&field.name)
    };
    let is_whole = !shape.fields.iter().any(|field| !field.optional && lacks(template, field));
    if is_whole || finding.body.is_empty() {
        let rows =
            template.lines().filter(|row| !shape.fields.iter().any(|field| lacks(row, field)));
        let template = rows.collect::<Vec<_>>().join("\n");
        let body = fill(&template, |name| finding.fields.get(name).map(String::as_str));
        let width = shape.limits.line_chars.map_or(usize::MAX, |chars| chars as usize);
        let body = body.lines().map(|line| wrap(line, width)).collect::<Vec<_>>().join("\n");
        if !body.trim().is_empty() {
            finding.body = body;
        }
    } else {
        for (name, value) in named_lines(&finding.body, template, shape) {
            if !value.is_empty() {
                finding.fields.entry(name).or_insert_with(|| prose(&value, FIELD_BYTES));
            }
        }
    }
}

/// The fields in a body's `Name: value` lines. A value runs on to the next name.
fn named_lines(body: &str, template: &str, shape: &Shape) -> BTreeMap<String, String> {
    let is_named = |field: &Field, name: &str| {
        let slot = format!("{{{}}}", field.name);
        let mut headings = template.lines().filter_map(|row| Some(row.split_once(&slot)?.0));
        !name.is_empty() && (key(&field.name) == name || headings.any(|it| key(it) == name))
    };
    let mut values = BTreeMap::<String, String>::new();
    let mut current = None;
    for line in body.lines() {
        let opened = line.split_once([':', '：']).and_then(|(name, rest)| {
            let name = key(name);
            Some((shape.fields.iter().find(|field| is_named(field, &name))?, rest))
        });
        current = opened.map(|(field, _)| field).or(current);
        let Some(field) = current else { continue };
        let said = opened.map_or(line, |(_, rest)| rest.strip_prefix("**").unwrap_or(rest)).trim();
        let value = values.entry(field.name.clone()).or_default();
        if !value.is_empty() && !said.is_empty() {
            value.push(' ');
        }
        value.push_str(said);
    }
    values
}
