//! A profile is a way to review, as data: its passes, their order, its labels and its filters.

mod check;
mod draft;
mod library;
mod load;
mod mandatory;
mod passes;
mod read;
mod shape;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub(crate) use self::draft::name as read_name;
pub use self::library::{Folder, Library, PROFILES_FOLDER, profile_file};
pub use self::shape::{Field, Limits, Part, Shape};
use crate::finding::{Finding, Severity, Vocabulary};

pub const DEFAULT: &str = "four-pass";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub name: String,
    /// One sentence.
    pub about: String,
    /// What every pass is told first. In a profile's file, the name of the Markdown file that holds it.
    pub instructions: String,
    pub labels: Vocabulary,
    /// The confidence filter. With no rows, everything is kept.
    pub keep: Vec<Keep>,
    pub nits: Option<Nits>,
    pub verify: Option<Verify>,
    /// Each comes after the passes that it waits for.
    pub passes: Vec<Pass>,
    /// Numbers all the findings in one series, the checks' too, in the report's order.
    pub id_prefix: Option<String>,
    /// Where there are any, every finding has one of them. The first is for a finding that fits none.
    pub categories: Vec<Category>,
    pub reply: Shape,
    pub merge: Merge,
    /// The weakest are dropped.
    pub max_findings: Option<u32>,
    /// Whether a finding blocks however low its confidence.
    pub ignores_floor: bool,
    /// A field whose choices, in their order, rank findings of one severity. A merged finding takes the first.
    pub rank_by: Option<String>,
    pub tiers: Vec<Tier>,
    /// What its passes are shown, where there is one.
    pub reads: Vec<Paper>,
    /// The same, but without one the review is blocked.
    pub needs: Vec<Paper>,
    /// The instructions for the fresh reviewer of a disputed finding. Without them, `verify`'s are used.
    pub dispute: Option<String>,
    /// Makes the review a release gate, whose issues can be marked.
    pub release: Option<ReleaseRules>,
    pub report: Layout,
    /// Who is told of a review, where the operator has set that up.
    pub messages: Vec<Channel>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Category {
    pub name: String,
    pub aliases: Vec<String>,
}

/// What becomes of several findings about one defect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Merge {
    /// The gravest takes in what the others add.
    #[default]
    Absorb,
    /// The highest rating, with the fullest member's words unchanged.
    Verbatim,
    /// This pass's finding keeps its severity and takes in the others.
    LedBy(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tier {
    pub name: String,
    /// Added and deleted, in the files that a model reads. `None` fits any change.
    pub max_lines: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Paper {
    Contract,
    Stack,
    Spec,
    Plan,
    /// A base and a head commit.
    Range,
    Verification,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleaseRules {
    /// The categories whose findings stop a release until someone has marked them.
    pub triage: Vec<String>,
    /// The categories that send the work back to its design.
    pub design: Vec<String>,
}

/// How a report is written, and what its native artifact is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    #[default]
    Findings,
    Table,
    Story,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    FixLoop,
    Slack,
}

/// Runs a pass once for each slice that another lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FanOut {
    /// A pass that it comes after.
    pub of: String,
    /// For a whole review.
    pub at_most: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pass {
    pub name: String,
    pub id_prefix: String,
    /// The pass's own instructions. In a profile's file, the name of the Markdown file that holds them.
    pub prompt: String,
    pub categories: Vec<String>,
    /// The passes that must have ended, in success or error, before this one starts.
    pub after: Vec<String>,
    /// Those of them whose findings it is shown.
    pub sees: Vec<String>,
    pub cap: Option<Severity>,
    pub category_caps: BTreeMap<String, Severity>,
    /// More rows for the profile's confidence filter.
    pub keep: Vec<Keep>,
    /// Whether `elevate_security` raises its findings.
    pub elevated: bool,
    /// Whether it is told of known advisories.
    pub advisories: bool,
    /// A finding of such a category has this severity, whatever its label.
    pub category_severities: BTreeMap<String, Severity>,
    /// The tiers that it runs in. Empty means all.
    pub tiers: Vec<String>,
    pub returns: Vec<Part>,
    /// It only lists slices for another pass, and is not asked for findings.
    pub lists_only: bool,
    pub each: Option<FanOut>,
}

/// Keeps a finding that reaches both.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keep {
    pub confidence: f64,
    pub severity: Severity,
}

/// The pass whose findings are rationed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Nits {
    pub pass: String,
    /// Labels that do not count against the ration.
    pub uncounted: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verify {
    /// In a profile's file, the name of the Markdown file that holds it.
    pub prompt: String,
    /// The least severity that is worth a second call.
    pub from: Severity,
}

macro_rules! folder {
    ($profile:literal: $($file:literal),+) => {
        ($profile, &[$(($file, include_str!(concat!("../../../../profiles/", $profile, "/", $file)))),+])
    };
}

type Files = &'static [(&'static str, &'static str)];

const FOLDERS: [(&str, Files); 4] = [
    folder!("four-pass": "profile.yml", "general.md", "architecture.md", "correctness.md", "security.md", "conventions.md", "verify.md"),
    folder!("defects": "profile.yml", "general.md", "defects.md", "verify.md"),
    folder!("trace": "profile.yml", "general.md", "single.md", "triage.md", "static.md", "dynamic.md", "slice.md", "dispute.md"),
    folder!("ship": "profile.yml", "general.md", "structured.md", "open.md"),
];

impl Profile {
    /// Each is loaded when it is first asked for.
    pub fn built_in(name: &str) -> Option<&'static Self> {
        static LOADED: [OnceLock<Profile>; FOLDERS.len()] = [const { OnceLock::new() }; _];
        let folder = library::built_in_folder(name)?;
        let index = FOLDERS.iter().position(|(name, _)| *name == folder.name)?;
        Some(LOADED[index].get_or_init(|| {
            let loaded = Library::default().read(&folder, &mut Vec::new());
            loaded.expect("a test loads each built-in profile")
        }))
    }

    pub(crate) fn all_built_in() -> impl Iterator<Item = &'static Self> {
        FOLDERS.iter().filter_map(|(name, _)| Self::built_in(name))
    }

    pub fn pass(&self, name: &str) -> Option<&Pass> {
        self.passes.iter().find(|pass| pass.name == name)
    }

    /// What its passes return beside findings cannot be taken apart by file, or by pass.
    pub(crate) fn has_parts(&self) -> bool {
        self.passes.iter().any(|pass| !pass.returns.is_empty() || pass.each.is_some())
    }

    /// Whether what it says of one file rests on all the others, as when they are held to a spec.
    pub(crate) fn reads_whole(&self) -> bool {
        self.has_parts() || self.release.is_some() || !self.needs.is_empty()
    }

    /// A profile with no words of its own for a judge borrows the default profile's.
    pub(crate) fn verify_prompt(&self) -> Option<&str> {
        let usual = || Self::built_in(DEFAULT)?.verify.as_ref();
        Some(&self.verify.as_ref().or_else(usual)?.prompt)
    }

    /// A model's nitpick or remark, or anything from the pass that is rationed.
    pub(crate) fn is_nit(&self, finding: &Finding) -> bool {
        let is_slight = finding.severity <= Severity::NITPICK
            || (finding.severity < Severity::MAJOR && self.is_nit_pass(&finding.pass));
        let needs_triage = self.release.as_ref().is_some_and(|it| it.needs_triage(finding));
        is_slight && !finding.is_deterministic() && !needs_triage
    }

    pub(crate) fn is_nit_pass(&self, name: &str) -> bool {
        self.nits.as_ref().is_some_and(|nits| nits.pass == name)
    }
}
