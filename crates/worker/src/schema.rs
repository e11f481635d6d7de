//! The JSON schema of a reply, which is the same for every pass over a bundle.

use conclave_core::finding::Vocabulary;
use conclave_core::job::Dossier;
use conclave_core::profile::{Field, Part};
use serde_json::{Value, json};

/// Strict modes want every property required, no others allowed, and no bounds. Categories differ
/// between passes, so listing them here would spoil the cache.
pub(crate) fn schema(dossier: &Dossier) -> Value {
    let mut finding = json!({
        "label": {"type": "string", "enum": label_names(&dossier.vocabulary)},
        "category": {"type": "string"},
        "file": optional("string"),
        "side": {"type": "string", "enum": ["new", "old"]},
        "line_start": optional("integer"),
        "line_end": optional("integer"),
        "quote": optional("string"),
        "title": {"type": "string"},
        "body": {"type": "string"},
        "suggestion": optional("string"),
        "confidence": {"type": "number"},
    });
    for field in &dossier.shape.fields {
        finding[&field.name] = field_schema(field);
    }
    if !dossier.patterns.is_empty() {
        finding["bug_pattern"] = optional("string");
    }
    let mut reply = json!({
        "summary": {"type": "string"},
        "key_concern": optional("string"),
    });
    // The parts come first, so that a model maps the change before it judges it.
    for part in &dossier.shape.parts {
        reply[part_name(*part)] = or_null(part_schema(*part));
    }
    reply["findings"] = list_of(finding);
    closed_object(reply)
}

fn field_schema(field: &Field) -> Value {
    let choice = || json!({"type": "string", "enum": field.choices});
    match (field.choices.is_empty(), field.optional) {
        (true, true) => optional("string"),
        (true, false) => json!({"type": "string"}),
        (false, true) => or_null(choice()),
        (false, false) => choice(),
    }
}

fn part_schema(part: Part) -> Value {
    let text = json!({"type": "string"});
    match part {
        Part::Slices => {
            list_of(json!({"name": text, "about": text, "skipped": optional("string")}))
        }
        Part::Diagram => closed_object(json!({
            "boxes": list_of(json!({"name": text, "file": optional("string"), "line": optional("integer")})),
            "arrows": list_of(json!({"from": text, "to": text, "label": text})),
        })),
    }
}

pub(crate) fn part_name(part: Part) -> &'static str {
    match part {
        Part::Slices => "slices",
        Part::Diagram => "diagram",
    }
}

fn optional(kind: &str) -> Value {
    json!({"type": [kind, "null"]})
}

fn or_null(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

fn list_of(properties: Value) -> Value {
    json!({"type": "array", "items": closed_object(properties)})
}

pub(crate) fn closed_object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|p| p.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

pub(crate) fn label_names(vocabulary: &Vocabulary) -> Vec<&str> {
    vocabulary.0.iter().map(|label| label.name.as_str()).collect()
}
