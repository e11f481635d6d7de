//! Everything that a review reads: the diff, the files around it and the repository's rules.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::codebase::Origin;
use crate::diff::FileDiff;
use crate::paths;
use crate::policy::Charter;
use crate::pull_request::{Ci, Issue};

/// Stands in for a secret. It never spans lines, so line numbers survive masking.
pub const MASK: &str = "[masked secret]";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    pub about: About,
    /// One entry for each path.
    pub files: Vec<FileDiff>,
    /// Changed text files as they are after the change, where the source has them.
    pub head: BTreeMap<String, String>,
    /// Changed manifests and lockfiles as they were, by their old path, where the source has them.
    pub base: BTreeMap<String, String>,
    /// The lockfiles that exist after the change, beside or above a changed manifest.
    pub lockfiles: BTreeSet<String>,
    pub rules: Rules,
    /// Where the rest of the code can be read.
    pub origin: Option<Origin>,
    /// Unchanged files that a caller sent along, for want of an origin.
    pub unchanged: BTreeMap<String, String>,
}

impl Change {
    /// Each file's, and its old one too if it has moved.
    pub fn paths(&self) -> Vec<&str> {
        let both = self.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path]));
        both.map(String::as_str).collect()
    }

    /// The folder, with its closing `/`, that a guideline is confined to. Empty for the whole repository.
    pub fn folder_of(&self, guideline: &Document) -> String {
        let folder = paths::folder_prefix(&guideline.path);
        let is_nested = !folder.starts_with('.')
            && !paths::GUIDELINE_FILES.iter().any(|it| it.eq_ignore_ascii_case(&guideline.path))
            && self.paths().iter().any(|path| path.starts_with(&folder));
        if is_nested { folder } else { String::new() }
    }
}

/// What people say of a change, and where it sits in history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub title: String,
    pub description: String,
    pub author: Option<String>,
    /// Commit ids. Uncommitted work has no head, and a patch has neither.
    pub base: Option<String>,
    pub head: Option<String>,
    pub base_branch: Option<String>,
    pub head_branch: Option<String>,
    pub draft: bool,
    /// For a pull request: the issues that it closes, and what CI says of its head.
    pub issues: Vec<Issue>,
    pub ci: Ci,
    pub labels: Vec<String>,
}

/// The files that steer a review. They never come from the change under review.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// The planner adds it, as it is at that moment. It never comes from a caller.
    #[serde(skip)]
    pub charter: Charter,
    pub settings: Option<SettingsFile>,
    /// Those of every subfolder, since a tool may read one that the change does not touch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nested: Vec<SettingsFile>,
    /// The paths of those above a changed file that give way to another in their folder.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// AGENTS.md and its kin, at the root and above each changed file, outermost first.
    pub guidelines: Vec<Document>,
    /// Each `.gitattributes` at or above a changed file, outermost first.
    pub attributes: Vec<Document>,
    /// A team's profiles and bug patterns, under `.conclave/`, and any papers that came with the change.
    pub documents: Vec<Document>,
    /// CODEOWNERS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owners: Option<Document>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SettingsFile {
    pub path: String,
    /// The text, or why the file could not be read as text.
    pub text: Result<String, String>,
    pub origin: SettingsOrigin,
}

/// Decides what a mistake in the settings costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SettingsOrigin {
    /// The author cannot mend it in this change, so a bad key only warns.
    BaseCommit,
    /// The working directory's file, which the caller can mend at once: any mistake is refused.
    WorkingDirectory,
    /// Named by the caller, and as strict as the working directory's.
    Chosen,
}

/// How large a change may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub diff_bytes: usize,
    pub files: usize,
    /// For a settings file.
    pub settings_bytes: usize,
    /// A larger file is reviewed from its hunks alone.
    pub content_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            diff_bytes: 64 << 20,
            files: 10_000,
            settings_bytes: 1 << 20,
            content_bytes: 1 << 20,
        }
    }
}
