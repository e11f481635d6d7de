//! A repository's settings: `.conclave.yml`.

pub(crate) mod budget;
pub(crate) mod keys;
mod patterns;
pub(crate) mod problem;
mod read;
mod schema;
pub(crate) mod section;
#[cfg(test)]
mod tests;
pub(crate) mod values;
pub(crate) mod yaml;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::finding::Severity;
use crate::report::Action;

pub use problem::Problem;
pub use read::{Known, Reading, read};
pub use schema::schema;

/// What `conclave init` writes: every key with its default.
pub const TEMPLATE: &str = include_str!("template.yml");

/// Settings that have been checked: every glob and pattern in them compiles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub profile: String,
    /// A pass that is not named is on.
    pub passes: BTreeMap<String, bool>,
    pub severity_threshold: Severity,
    pub max_nits: u32,
    pub confidence_floor: f64,
    pub verify: bool,
    /// `None` leaves it to where the review runs.
    pub autonomous: Option<bool>,
    pub safety_rail_threshold: u32,
    pub action_override: Option<Action>,
    pub large_pr_threshold: u32,
    pub large_pr_strategy: LargeChangeStrategy,
    pub language: String,
    pub ignore: Vec<String>,
    pub path_rules: Vec<PathRule>,
    pub custom_rules: Vec<CustomRule>,
    pub suppressions: Vec<Suppression>,
    /// A pull request's label, and the profile that it chooses.
    pub label_profiles: Vec<(String, String)>,
    /// Paths in the repository, for a review that is given none.
    pub spec: Option<String>,
    pub plan: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LargeChangeStrategy {
    Warn,
    SplitSuggestion,
    Proceed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PathRule {
    pub pattern: String,
    pub skip_passes: Vec<String>,
    pub suppress_below: Option<Severity>,
    pub elevate_security: bool,
    pub instructions: Option<String>,
    /// Chosen for the whole change if any of its files matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct CustomRule {
    pub id: String,
    pub pattern: String,
    pub severity: Severity,
    pub message: String,
    /// Empty means every file.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
}

/// Suppresses the findings that meet all of its conditions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suppression {
    /// A rule or a fingerprint. With `paths`, also a finding's id or the start of one.
    pub id: Option<String>,
    pub paths: Vec<String>,
    /// A regular expression, tried on the title and the body in any letter case.
    pub message_pattern: Option<String>,
    pub reason: Option<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            profile: crate::profile::DEFAULT.into(),
            passes: BTreeMap::new(),
            severity_threshold: Severity::NITPICK,
            max_nits: 3,
            confidence_floor: 0.7,
            verify: true,
            autonomous: None,
            safety_rail_threshold: 30,
            action_override: None,
            large_pr_threshold: 20,
            large_pr_strategy: LargeChangeStrategy::Warn,
            language: "en".into(),
            ignore: Vec::new(),
            path_rules: Vec::new(),
            custom_rules: Vec::new(),
            suppressions: Vec::new(),
            label_profiles: Vec::new(),
            spec: None,
            plan: None,
        }
    }
}

/// Compiles a user's regular expression, with a budget for backtracking.
pub fn user_pattern(pattern: &str) -> Result<fancy_regex::Regex, String> {
    fancy_regex::RegexBuilder::new(pattern)
        .backtrack_limit(100_000)
        .build()
        .map_err(|error| error.to_string())
}
