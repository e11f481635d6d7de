//! A repository's settings: `.conclave.yml`.

pub(crate) mod budget;
mod explain;
pub(crate) mod keys;
#[cfg(test)]
mod layer_tests;
mod layers;
mod patterns;
pub(crate) mod problem;
pub(crate) mod read;
mod restraint;
mod schema;
pub(crate) mod section;
#[cfg(test)]
mod tests;
pub(crate) mod values;
pub(crate) mod yaml;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Severity};
use crate::glob::Globs;
use crate::paths::SETTINGS_FILES;
use crate::report::Action;

pub use explain::Explained;
pub use layers::{Layer, Layers};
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
    /// The rest are no keys of a file: they come of laying files over each other. The outermost folder is first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<FolderSettings>,
    #[serde(skip_serializing_if = "IgnoreLayers::is_empty")]
    pub ignore_layers: IgnoreLayers,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mandate: Option<Box<Mandate>>,
}

/// What holds for the files below a folder, where a change also has files outside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FolderSettings {
    /// With a closing `/`.
    pub folder: String,
    pub passes: BTreeMap<String, bool>,
    pub severity_threshold: Severity,
    pub confidence_floor: f64,
}

/// What is ignored beside the root's `ignore`. The lists are kept apart, so that one's `!` takes back nothing of another's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct IgnoreLayers {
    /// By the folder, with its closing `/`, that the patterns start from.
    pub folders: BTreeMap<String, Vec<String>>,
    pub policy: Vec<String>,
    /// The paths that only the policy can ignore.
    pub protected: Vec<String>,
}

/// What the operator's policy does not let a repository do without.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mandate {
    pub passes: Vec<String>,
    /// The policy's own. A repository can weigh a mandatory finding more than these do, and never less.
    pub settings: Settings,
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
    /// It is the policy's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mandatory: bool,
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
            folders: Vec::new(),
            ignore_layers: IgnoreLayers::default(),
            mandate: None,
        }
    }
}

impl Settings {
    /// `path` is `None` for the change as a whole, here and below.
    pub fn is_on(&self, pass: &str, path: Option<&str>) -> bool {
        let passes = self.nearest(path).map_or(&self.passes, |it| &it.passes);
        passes.get(pass).copied().unwrap_or(true)
    }

    pub(crate) fn is_on_anywhere(&self, pass: &str) -> bool {
        self.is_on(pass, None) || self.folders.iter().any(|it| self.is_on(pass, Some(&it.folder)))
    }

    pub(crate) fn threshold(&self, path: Option<&str>) -> Severity {
        self.nearest(path).map_or(self.severity_threshold, |it| it.severity_threshold)
    }

    /// The least confidence at which `finding` can block.
    pub(crate) fn floor(&self, finding: &Finding) -> f64 {
        let nearest = self.nearest(finding.file.as_deref());
        let own = nearest.map_or(self.confidence_floor, |it| it.confidence_floor);
        self.mandating(finding).map_or(own, |policy| own.min(policy.confidence_floor))
    }

    /// The policy's settings, if they make `finding` mandatory.
    pub(crate) fn mandating(&self, finding: &Finding) -> Option<&Self> {
        self.mandate.as_ref().filter(|_| finding.mandatory).map(|mandate| &mandate.settings)
    }

    /// The profile for a change to `paths`: a label's, then a path rule's, then the settings' own.
    pub fn profile_for(&self, labels: &[String], paths: &[&str]) -> &str {
        let has = |label: &str| labels.iter().any(|it| it.to_lowercase() == label.to_lowercase());
        let by_label = self.label_profiles.iter().find(|(label, _)| has(label));
        let by_path = || self.profile_rule(paths)?.profile.as_ref();
        by_label.map(|(_, name)| name).or_else(by_path).unwrap_or(&self.profile)
    }

    fn profile_rule(&self, paths: &[&str]) -> Option<&PathRule> {
        self.path_rules.iter().filter(|rule| rule.profile.is_some()).find(|rule| {
            let globs = Globs::checked(&[&rule.pattern]);
            paths.iter().any(|path| globs.matches(path))
        })
    }

    pub fn mandatory_passes(&self) -> &[String] {
        self.mandate.as_ref().map_or(&[], |mandate| &mandate.passes)
    }

    fn nearest(&self, path: Option<&str>) -> Option<&FolderSettings> {
        let path = path?;
        self.folders.iter().rfind(|it| path.starts_with(&it.folder))
    }
}

impl IgnoreLayers {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// For a `.conclave.yaml` that has a `.conclave.yml` beside it.
pub fn unread_warning(path: &str) -> String {
    format!("{path} is not read, since its folder also has a {}: merge the two", SETTINGS_FILES[0])
}

/// Compiles a user's regular expression, with a budget for backtracking.
pub fn user_pattern(pattern: &str) -> Result<fancy_regex::Regex, String> {
    fancy_regex::RegexBuilder::new(pattern)
        .backtrack_limit(100_000)
        .build()
        .map_err(|error| error.to_string())
}
