//! What a pass can return beside its findings.

use serde::{Deserialize, Serialize};

/// A piece of a change's behaviour over time that can be modelled alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Slice {
    pub name: String,
    /// Its state, who touches it, and where.
    pub about: String,
    /// Why it was not modelled, if so.
    pub skipped: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagram {
    pub boxes: Vec<Node>,
    pub arrows: Vec<Arrow>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    /// Unique in its diagram.
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Arrow {
    /// The names of two boxes.
    pub from: String,
    pub to: String,
    pub label: String,
}
