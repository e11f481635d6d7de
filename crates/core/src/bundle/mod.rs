//! Bundles: sets of files that go through the same passes and fit the model.

use serde::{Deserialize, Serialize};

use crate::diff::FileDiff;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundle {
    pub files: Vec<BundleFile>,
}

/// A changed file, or a part of one, as a pass sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct BundleFile {
    /// With only this part's hunks.
    pub diff: FileDiff,
    /// The file after the change: all of it, or the stretches around the hunks.
    pub excerpts: Vec<Excerpt>,
    /// The length of the file after the change, where it is known.
    pub line_count: Option<u32>,
    /// Whether other hunks of this file are in other bundles.
    pub partial: bool,
    /// From the path rules that match the file.
    pub instructions: Vec<String>,
}

/// Consecutive lines of a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    pub first_line: u32,
    pub text: String,
}
