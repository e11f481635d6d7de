//! A release gate's answer, and the marks that people put on its issues.

use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::plan::Plan;
use crate::profile::{Paper, ReleaseRules};

/// The rule of the finding that a verification no longer passes.
pub(crate) const REGRESSION_RULE: &str = "verification";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Release {
    pub verdict: Readiness,
    /// Why it will not ship, one sentence each. For a blocked review, the gaps.
    pub refusals: Vec<String>,
    pub go_back_to: Option<Phase>,
    /// Issues marked in this run or an earlier one, and not reopened. They are not among the report's findings.
    pub marked: Vec<Marked>,
    /// The ids of the findings that had been marked addressed, and were found again.
    pub reopened: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Readiness {
    #[default]
    Blocked,
    NeedsChanges,
    ReadyToShip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Implementation,
    Design,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marked {
    pub finding: Finding,
    pub mark: Mark,
    pub who: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Addressed,
    Deferred { ticket: String },
}

/// What earlier runs of the gate, on the same piece of work, leave to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Carried {
    pub marked: Vec<Marked>,
    /// The verification passed in one of them.
    pub was_verified: bool,
}

impl Marked {
    /// Tells its issue from the others of its piece of work.
    pub fn issue(&self) -> String {
        let title = blake3::hash(self.finding.title.as_bytes()).to_hex();
        format!("{}{}", self.finding.fingerprint, &title[..16])
    }
}

impl Plan {
    /// All that it lacks is a verification, which has neither passed nor failed yet.
    pub fn awaits_verification(&self) -> bool {
        self.profile.needs.contains(&Paper::Verification)
            && self.papers.verified.is_none()
            && self.papers.gaps.len() == 1
    }
}

impl ReleaseRules {
    pub(crate) fn needs_triage(&self, finding: &Finding) -> bool {
        let is_listed = |category: &str| self.triage.iter().any(|it| it == category);
        let category = finding.category.as_deref();
        category.is_some_and(|it| is_listed(it) || (it == "secret" && is_listed("security")))
    }
}
