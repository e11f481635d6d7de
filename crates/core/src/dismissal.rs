//! What is kept of a dismissal, so that it holds in every later review of the change.

use serde::{Deserialize, Serialize};

use crate::finding::{Dismissal, Finding, Severity};
use crate::report::Report;

pub const MAX_REASON_BYTES: usize = 2_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dismissed {
    pub fingerprint: String,
    /// The fingerprints of the findings that had been merged into it. A later review may find only one of them.
    pub merged: Vec<String>,
    /// As the person saw it, as is `blocked`.
    pub severity: Severity,
    pub blocked: bool,
    pub dismissal: Dismissal,
}

impl Dismissed {
    pub fn names(&self, fingerprint: &str) -> bool {
        self.fingerprint == fingerprint || self.merged.iter().any(|it| it == fingerprint)
    }
}

impl Finding {
    /// What a report's `overrides` say of it, if it would block but for its dismissal.
    pub(crate) fn dismissal_line(&self) -> Option<String> {
        Some(format!("{} dismissed {}", self.dismissal.as_ref()?.who, self.id))
    }
}

impl Report {
    pub fn dismissed_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.dismissal.is_some())
    }

    /// Whether dismissals are all that lifted a block.
    pub(crate) fn is_overridden_only_by_dismissals(&self) -> bool {
        let lines: Vec<String> = self.findings.iter().filter_map(Finding::dismissal_line).collect();
        !self.overrides.is_empty() && self.overrides.iter().all(|line| lines.contains(line))
    }
}
