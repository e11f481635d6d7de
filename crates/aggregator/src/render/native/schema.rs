//! Holds a findings file to its schema.

use std::collections::HashSet;

use conclave_core::text::first_chars;
use serde_json::{Map, Value};

use super::list::is_id;

const SEVERITIES: [&str; 3] = ["blocker", "warning", "info"];
/// The texts that must say something.
const SAID: [&str; 9] = [
    "id",
    "category",
    "severity",
    "message",
    "status",
    "plainTitle",
    "whatHappens",
    "whyItMatters",
    "theFix",
];
const MAY_BE_EMPTY: [&str; 2] = ["suggestion", "file"];

/// What a valid file holds.
#[derive(Debug, PartialEq, Eq)]
pub struct Tally {
    pub findings: usize,
    /// Their ids.
    pub open_blockers: Vec<String>,
}

/// The error has a line for each fault, which names the element and the cause.
pub fn validate(file: &Value) -> Result<Tally, Vec<String>> {
    let Some(elements) = file.as_array() else {
        return Err(vec![format!("it must be an array of findings, not {}", shown(file))]);
    };
    let (mut faults, mut ids, mut open_blockers) = (Vec::new(), HashSet::new(), Vec::new());
    for (element, number) in elements.iter().zip(1_usize..) {
        let Some(fields) = element.as_object() else {
            faults.push(format!("element {number}: it must be an object, not {}", shown(element)));
            continue;
        };
        let text = |name: &str| fields.get(name).and_then(Value::as_str).unwrap_or("");
        let (id, mut causes) = (text("id"), causes(fields));
        if is_id(id) && !ids.insert(id) {
            causes.push("an earlier element has the same `id`".into());
        }
        let name = if is_id(id) { format!(" ({id})") } else { String::new() };
        faults.extend(causes.iter().map(|cause| format!("element {number}{name}: {cause}")));
        if text("severity") == "blocker" && text("status").trim().eq_ignore_ascii_case("open") {
            open_blockers.push(id.to_owned());
        }
    }
    if faults.is_empty() {
        Ok(Tally { findings: elements.len(), open_blockers })
    } else {
        Err(faults)
    }
}

fn causes(fields: &Map<String, Value>) -> Vec<String> {
    let wrong = |name: &str, due: &str, value: &Value| {
        format!("`{name}` must be {due}, not {}", shown(value))
    };
    let mut causes = Vec::new();
    for name in SAID.into_iter().chain(MAY_BE_EMPTY) {
        let Some(value) = fields.get(name) else {
            causes.push(format!("`{name}` is missing"));
            continue;
        };
        causes.push(match (name, value.as_str()) {
            ("id", id) if !id.is_some_and(is_id) => wrong(name, "like \"CR-001\"", value),
            ("severity", word) if !word.is_some_and(|word| SEVERITIES.contains(&word)) => {
                wrong(name, "\"blocker\", \"warning\" or \"info\"", value)
            }
            (_, None) => wrong(name, "a string", value),
            (_, Some(text)) if text.trim().is_empty() && SAID.contains(&name) => {
                format!("`{name}` is empty")
            }
            _ => continue,
        });
    }
    // JSON has one kind of number, and some writers give 12 as 12.0.
    let is_line = |line: f64| line >= 1.0 && line.fract() == 0.0;
    match fields.get("line") {
        None => causes.push("`line` is missing: write null where there is none".into()),
        Some(line) if line.is_null() || line.as_f64().is_some_and(is_line) => {}
        Some(line) => causes.push(wrong("line", "a whole number from 1, or null", line)),
    }
    let metadata = fields.get("metadata").filter(|it| !it.is_null());
    causes
        .extend(metadata.filter(|it| !it.is_object()).map(|it| wrong("metadata", "an object", it)));
    let pattern = metadata.and_then(|it| it.get("bugPattern"));
    for (name, value) in
        [("codeSnippet", fields.get("codeSnippet")), ("metadata.bugPattern", pattern)]
    {
        let value = value.filter(|it| !it.is_null() && !it.is_string());
        causes.extend(value.map(|it| wrong(name, "a string", it)));
    }
    causes
}

fn shown(value: &Value) -> String {
    match value {
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        _ => first_chars(&value.to_string(), 60),
    }
}
