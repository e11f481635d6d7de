//! What a pass or a check says about the code, and the one scale it is weighed on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// The pass that the deterministic checks report under.
pub const CHECKS_PASS: &str = "checks";

/// The pass, and the prefix of the ids, of a linter's results.
pub const LINT_PASS: &str = "lint";

pub const VERIFY_PASS: &str = "verify";

pub const DISPUTE_PASS: &str = "dispute";

/// The category of what a repository's `custom_rules` find.
pub const CUSTOM_RULE_CATEGORY: &str = "custom-rule";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    /// Empty until the review is concluded, as is `fingerprint`.
    pub id: String,
    pub pass: String,
    /// The profile's word for the severity. The checks leave it to the profile.
    pub label: String,
    pub severity: Severity,
    pub category: Option<String>,
    /// `None` for a finding about the whole change.
    pub file: Option<String>,
    pub side: Side,
    /// Both are set, or neither: a finding can be about a whole file.
    pub line_start: Option<u32>,
    pub line_end: Option<u32>,
    /// The real code at those lines, one line for each, with secrets masked.
    pub quote: Option<String>,
    pub title: String,
    pub body: String,
    /// A replacement for the quoted lines.
    pub suggestion: Option<String>,
    pub confidence: f64,
    /// The built-in check or custom rule that found it.
    pub rule: Option<String>,
    /// A rule or a pass that the policy makes mandatory found it, so a repository's settings cannot hide it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub mandatory: bool,
    /// The ids of the findings that were merged into this one.
    pub related_to: Vec<String>,
    pub suppressed: bool,
    /// The setting that suppressed it.
    pub suppressed_by: Option<String>,
    pub fingerprint: String,
    /// Its lines lie within one hunk, so a forge can show it as a comment on the diff.
    pub inline: bool,
    /// `None` where it was not due to be verified.
    pub verification: Option<Verification>,
    /// The bug pattern that it cites.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bug_pattern: Option<String>,
    /// The profile's own fields.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
    /// Lines that code adds beside the author's words: who else found it, and what came of a dispute.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Where it stands among the reviews of one change.
    pub status: Status,
    /// Set if, and only if, its status is `Dismissed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dismissal: Option<Dismissal>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// No earlier review of the change reported it.
    #[default]
    New,
    Open,
    /// It is among the report's dropped findings, in the one review that found it fixed.
    Fixed,
    /// It is among the report's findings, and suppressed.
    Dismissed,
}

/// A person's word that a finding is not to be mended. It holds for every later review of the change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dismissal {
    pub who: String,
    pub at: Time,
    /// Empty where none was given.
    pub reason: String,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::New, Self::Open, Self::Fixed, Self::Dismissed];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Open => "open",
            Self::Fixed => "fixed",
            Self::Dismissed => "dismissed",
        }
    }
}

/// A finding that is not part of the review, kept so that nothing vanishes in silence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    #[serde(flatten)]
    pub finding: Finding,
    pub reason: String,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    #[default]
    New,
    /// Code that the change deletes.
    Old,
}

/// What came of the attempt to refute a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verification {
    Confirmed,
    Unsure,
    Refuted,
    /// The attempt failed, or passed it over.
    Unverified,
}

impl Verification {
    pub const ALL: [Self; 4] = [Self::Confirmed, Self::Unsure, Self::Refuted, Self::Unverified];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Unsure => "unsure",
            Self::Refuted => "refuted",
            Self::Unverified => "unverified",
        }
    }
}

/// From 0 to 5 in every profile, whatever the profile calls the steps.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Severity(u8);

impl Severity {
    /// Praise, a thought or a note: nothing to mend.
    pub const REMARK: Self = Self(0);
    pub const NITPICK: Self = Self(1);
    pub const MINOR: Self = Self(2);
    pub const MAJOR: Self = Self(3);
    pub const CRITICAL: Self = Self(4);
    pub const BLOCKER: Self = Self(5);

    pub fn level(self) -> u8 {
        self.0
    }

    /// One of the three steps that move a verdict. A model wavers between the labels of one step.
    pub(crate) fn gravity(self) -> Self {
        self.clamp(Self::MINOR, Self::CRITICAL)
    }
}

/// A profile's labels, most severe first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Vocabulary(pub Vec<Label>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Label {
    pub name: String,
    pub severity: Severity,
    /// Words that models use for it although they were not offered.
    #[serde(default)]
    pub aliases: Vec<String>,
}

impl Vocabulary {
    /// The label with this name or alias, in any letter case.
    pub fn find(&self, word: &str) -> Option<&Label> {
        let is = |name: &String| name.eq_ignore_ascii_case(word.trim());
        self.0.iter().find(|label| is(&label.name) || label.aliases.iter().any(is))
    }

    /// The name of the most severe label that does not exceed `severity`.
    pub fn name_for(&self, severity: Severity) -> &str {
        let label = self.0.iter().find(|label| label.severity <= severity).or(self.0.last());
        label.map_or("", |label| &label.name)
    }
}

impl Finding {
    /// A check, a custom rule or a linter found it.
    pub(crate) fn is_deterministic(&self) -> bool {
        self.rule.is_some() || [CHECKS_PASS, LINT_PASS].contains(&self.pass.as_str())
    }

    pub fn dropped(self, reason: impl Into<String>) -> Dropped {
        Dropped { finding: self, reason: reason.into() }
    }
}
