//! What the reviews of one change leave to the next, and what a plan makes of it.
//!
//! Nothing here names a commit or depends on one, so a force-push loses nothing.

mod earlier;
mod placing;
mod recalling;
mod source;
mod study;
#[cfg(test)]
mod tests;
pub(crate) mod text;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

pub use self::recalling::Occasion;
pub use self::source::{Definition, Outliner, Source};
pub use self::study::Study;
pub use self::text::hash;
use crate::finding::{Finding, Side};
use crate::job::ReviewId;
use crate::parts::{Diagram, Slice};
use crate::report::PassReport;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The one that wrote it.
    pub review: Option<ReviewId>,
    /// Only ever compared with another.
    pub base: Option<String>,
    /// Of the whole change.
    pub digest: String,
    pub files: BTreeMap<String, FileMemory>,
    pub findings: Vec<Remembered>,
    pub said: Said,
}

/// What the passes said of the change as a whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Said {
    pub passes: Vec<PassReport>,
    pub slices: Vec<Slice>,
    pub diagram: Option<Diagram>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileMemory {
    /// The path that its findings' fingerprints are made from, whatever it is renamed to.
    pub origin: String,
    pub base_path: String,
    /// Of its change.
    pub digest: String,
    /// Of its code, however that is laid out.
    pub gist: u64,
    /// Of where its hunks are.
    pub layout: String,
    /// For each pass that completed it, a hash of all that the work rested on.
    pub work: BTreeMap<String, String>,
    /// A hash of each added line.
    pub lines: Vec<u32>,
    /// The passes that have read those lines.
    pub read_by: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remembered {
    /// With the code that it was last seen on.
    pub finding: Finding,
    pub standing: Standing,
    /// As it was when the finding was last known to hold.
    pub basis: Basis,
    /// The name of the definition around it. Empty if there is none.
    pub definition: String,
    /// How many lines it is below the start of that, or else of its hunk.
    pub offset: u32,
    /// The kinds of concern of all that were merged into it, and its own.
    pub kinds: Vec<String>,
    /// Its file was not one of the changed ones.
    pub is_outside: bool,
    /// Both a check and a model found it.
    pub is_joint: bool,
    /// Some report has shown it to people.
    pub is_told: bool,
    pub is_dismissed: bool,
    /// Its words and its label are a person's.
    pub is_reworded: bool,
    /// The call that was to verify it failed, or never ran.
    pub awaits_verifying: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Open,
    Fixed,
    /// A release gate's mark has it in hand.
    Marked,
    /// It was removed at the gate, or lost a dispute. Holds the reason.
    Waived(String),
}

/// All that a finding rests on, hashed in two ways. If either is as it was, so is the finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Basis {
    /// What the change does there, which a rebase leaves alone.
    pub change: String,
    /// The code that results, which a reformat leaves alone.
    pub code: String,
}

/// A plan's copy of the memory, brought to bear on the change as it is now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recall {
    /// The review that it was left by.
    pub review: Option<ReviewId>,
    pub keeps: Keeps,
    pub digest: String,
    /// For a finding that no one file accounts for.
    pub basis: Basis,
    pub files: BTreeMap<String, FileRecall>,
    pub earlier: Vec<Earlier>,
    /// Empty unless the change is as it was.
    pub said: Said,
}

/// What a review leaves to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keeps {
    #[default]
    Nothing,
    Findings,
    FindingsAndWork,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileRecall {
    /// With the work that it is due, and nobody in `read_by`.
    pub now: FileMemory,
    /// Without its lines if they are those of `now`.
    pub before: Option<FileMemory>,
    /// The passes whose earlier work on it stands.
    pub reused: Vec<String>,
    pub basis: Basis,
    /// The definitions that its hunks reach into, an outer one before those inside it.
    pub regions: Vec<Region>,
    /// The added lines that `before` did not have.
    pub unread: Vec<RangeInclusive<u32>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Region {
    /// With its owner, as in `Cart.total`.
    pub name: String,
    pub first_line: u32,
    pub last_line: u32,
    /// For a [`Basis`].
    pub code: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Earlier {
    pub was: Remembered,
    /// Where it is now. It has no lines if its code is not to be found.
    pub finding: Finding,
    pub fate: Fate,
    /// No line reads as its quote does.
    pub is_gone: bool,
    /// The one that shows its code best.
    pub bundle: Option<u32>,
}

/// What becomes of an earlier finding unless it is reported again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Stands,
    /// What it rests on has changed, so it stays open only if it is not found to be fixed.
    Doubted,
    /// Holds the reason, as does the next.
    Fixed(String),
    /// It is no part of this review, but may be of a later one.
    Aside(String),
    /// The same, and the report need not say so.
    #[default]
    Dormant,
}

impl Basis {
    pub(crate) fn matches(&self, other: &Self) -> bool {
        !self.change.is_empty() && (self.change == other.change || self.code == other.code)
    }
}

impl Fate {
    pub(crate) fn is_carried(&self) -> bool {
        matches!(self, Self::Stands | Self::Doubted)
    }
}

impl Remembered {
    /// Only a check can say whether it still holds.
    pub(crate) fn is_checked(&self) -> bool {
        self.finding.is_deterministic() && !self.is_joint
    }
}

impl Recall {
    pub(crate) fn file_of(&self, finding: &Finding) -> Option<&FileRecall> {
        self.files.get(finding.file.as_ref()?)
    }

    /// The innermost.
    pub(crate) fn region_of(&self, finding: &Finding) -> Option<&Region> {
        let line = finding.line_start.filter(|_| finding.side == Side::New)?;
        let regions = &self.file_of(finding)?.regions;
        regions.iter().rfind(|region| (region.first_line..=region.last_line).contains(&line))
    }

    pub(crate) fn definition_of(&self, finding: &Finding) -> &str {
        self.region_of(finding).map_or("", |region| &region.name)
    }

    pub(crate) fn basis_of(&self, finding: &Finding) -> Basis {
        let Some(FileRecall { basis, .. }) = self.file_of(finding) else {
            return self.basis.clone();
        };
        let code = self.region_of(finding).map_or(&basis.code, |region| &region.code);
        Basis { change: basis.change.clone(), code: code.clone() }
    }

    /// Whether its pass has read all of its lines in an earlier review.
    pub(crate) fn was_read(&self, finding: &Finding) -> bool {
        let has_read = |file: &FileRecall| {
            file.before.as_ref().is_some_and(|before| before.read_by.contains(&finding.pass))
        };
        let Some(file) = self.file_of(finding) else { return self.files.values().any(has_read) };
        let lines = finding.line_start.zip(finding.line_end).filter(|_| finding.side == Side::New);
        let is_new = lines.is_some_and(|(first, last)| {
            file.unread.iter().any(|unread| *unread.start() <= last && first <= *unread.end())
        });
        has_read(file) && !is_new
    }
}
