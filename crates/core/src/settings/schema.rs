//! The settings file's JSON Schema, for editors.

use serde_json::{Map, Value, json};

use super::values::{ACTIONS, SEVERITIES, STRATEGIES};
use super::{Known, Settings};

/// Describes the usual spelling of each key and value. The reader takes a few more.
pub fn schema(known: &Known) -> Value {
    let default = Settings::default();
    let passes = known.model_passes();
    let switches: Map<_, _> = passes
        .iter()
        .map(|pass| ((*pass).to_owned(), switch(&format!("Run the {pass} pass."), true)))
        .collect();
    let mut actions = words(ACTIONS);
    actions.push(Value::Null);
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Conclave's repository settings",
        "type": ["object", "null"],
        "additionalProperties": false,
        "properties": {
            "profile": {
                "description": "Which passes run, and what the report calls the severities.",
                "enum": known.profiles, "default": default.profile,
            },
            "passes": {
                "description": "Turns passes off. A pass that is not named is on.",
                "type": ["object", "null"], "additionalProperties": false,
                "properties": switches, "default": {},
            },
            "severity_threshold": {
                "description": "Findings below it are suppressed, except praise, thoughts and notes.",
                "enum": words(SEVERITIES), "default": "nitpick",
            },
            "max_nits": count("How many conventions findings a review keeps.", default.max_nits),
            "confidence_floor": {
                "description": "A finding less confident than this cannot request changes.",
                "type": "number", "minimum": 0, "maximum": 1, "default": default.confidence_floor,
            },
            "verify": switch("Try to refute each finding of major or above.", default.verify),
            "autonomous": {
                "description": "Post without asking. Null is false in a terminal and true in the service.",
                "type": ["boolean", "null"], "default": null,
            },
            "safety_rail_threshold": count(
                "A review with more inline comments than this waits for a person.",
                default.safety_rail_threshold,
            ),
            "action_override": {
                "description": "Replaces the verdict. An incomplete review still never approves.",
                "enum": actions, "default": null,
            },
            "large_pr_threshold":
                count("A change with more files than this is large.", default.large_pr_threshold),
            "large_pr_strategy": {
                "description": "What to say of a large change. Every file is reviewed either way.",
                "enum": words(STRATEGIES), "default": default.large_pr_strategy,
            },
            "language": {
                "description": "The language that findings are written in.",
                "type": "string", "minLength": 1, "maxLength": 40, "default": default.language,
            },
            "ignore": globs("Files that are never sent to a model."),
            "path_rules": path_rules(&passes, known.profiles),
            "custom_rules": custom_rules(),
            "suppressions": suppressions(),
            "label_profiles": {
                "description": "A pull request's label, and the profile that it chooses.",
                "type": ["object", "null"], "additionalProperties": {"enum": known.profiles},
                "default": {},
            },
            "spec": path("The spec, for a review that is given none."),
            "plan": path("The plan, for a review that is given none."),
        },
    })
}

fn path_rules(passes: &[&str], profiles: &[&str]) -> Value {
    let properties = json!({
        "pattern": text("The paths that the rule is for, as a gitignore pattern."),
        "skip_passes": list("Passes that do not read these files.", json!({"enum": passes})),
        "suppress_below": {
            "description": "Findings here below this severity are suppressed.",
            "enum": words(SEVERITIES),
        },
        "elevate_security": switch("Raise minor and major security findings by one step.", false),
        "instructions": text("What the passes are told about these files."),
        "profile": {
            "description": "The profile for a change that touches these files.", "enum": profiles,
        },
    });
    entries("Different treatment for parts of the tree.", properties, &[&["pattern"]])
}

fn custom_rules() -> Value {
    let properties = json!({
        "id": text("The rule's name, unique in the file."),
        "pattern": text("A regular expression, tried on each added line."),
        "severity": {
            "description": "How severe a match is.", "enum": words(SEVERITIES), "default": "minor",
        },
        "message": text("What the finding says."),
        "include": globs("The files to try. With none, every file."),
        "exclude": globs("The files to leave out."),
    });
    entries("Checks of your own, which need no model.", properties, &[&["id", "pattern"]])
}

fn suppressions() -> Value {
    let properties = json!({
        "id": text("A rule or a fingerprint. With `paths`, also a finding's id or its prefix."),
        "paths": globs("The files whose findings are suppressed."),
        "message_pattern": text("A regular expression, tried on a finding's title and body."),
        "reason": text("Why, for those who read the report."),
    });
    let about = "Suppresses the findings that meet all the conditions of an entry.";
    entries(about, properties, &[&["id"], &["paths"], &["message_pattern"]])
}

/// A list of maps, each of which has all the keys of one of `required`.
fn entries(description: &str, properties: Value, required: &[&[&str]]) -> Value {
    let required: Vec<_> = required.iter().map(|keys| json!({"required": keys})).collect();
    let items = json!({
        "type": "object", "additionalProperties": false, "properties": properties, "anyOf": required,
    });
    list(description, items)
}

fn list(description: &str, items: Value) -> Value {
    json!({"description": description, "type": ["array", "null"], "items": items, "default": []})
}

fn globs(description: &str) -> Value {
    let mut globs = list(description, text("A gitignore pattern."));
    globs["type"] = json!(["array", "string", "null"]);
    globs
}

fn text(description: &str) -> Value {
    json!({"description": description, "type": "string", "minLength": 1})
}

fn path(description: &str) -> Value {
    json!({"description": description, "type": ["string", "null"], "minLength": 1, "default": null})
}

fn switch(description: &str, default: bool) -> Value {
    json!({"description": description, "type": "boolean", "default": default})
}

fn count(description: &str, default: u32) -> Value {
    json!({
        "description": description,
        "type": "integer", "minimum": 0, "maximum": u32::MAX, "default": default,
    })
}

fn words<T>(choices: &[(&str, T)]) -> Vec<Value> {
    choices.iter().map(|(word, _)| json!(word)).collect()
}
