//! What a profile adds to a reply, and the limits that code holds it to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// It is the same for all the passes of a profile, since the reply's schema is part of the cached prefix.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    /// More fields for each finding.
    pub fields: Vec<Field>,
    /// What some pass returns beside its findings.
    pub parts: Vec<Part>,
    /// The field that a finding's title must equal. Such a title is a sentence, and may pass 80 characters.
    pub title: Option<String>,
    /// Makes a finding's body, from `{field}`s, where the model writes none of its own.
    pub body: Option<String>,
    pub limits: Limits,
    /// How often a reply that breaks the shape goes back to its author.
    pub bounces: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    pub name: String,
    /// What the model is told of it.
    pub about: String,
    /// The values that it may have. Empty allows any text.
    pub choices: Vec<String>,
    pub optional: bool,
    /// Its value where no model gave one, as for a deterministic check. `{title}` and `{body}` are the finding's.
    pub otherwise: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Slices,
    Diagram,
}

/// They only count. None judges what a finding says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// By label, for a finding's prose.
    pub words: BTreeMap<String, u32>,
    /// The labels whose findings must keep to one line.
    pub one_line: Vec<String>,
    pub body_lines: Option<u32>,
    pub line_chars: Option<u32>,
    /// No bullet may stand under another.
    pub flat: bool,
    pub slice_words: Option<u32>,
}
