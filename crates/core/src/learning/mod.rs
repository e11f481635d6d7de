//! What became of findings, and what their dismissals may teach once a maintainer agrees.

mod lesson;
mod proposal;
mod proposing;
mod resolution;
#[cfg(test)]
mod tests;

pub(crate) use lesson::suppress;
pub use lesson::{Form, Learned, Lesson};
pub use proposal::{Evidence, MAX_GUIDELINE_CHARS, Proposal, Ruled, Ruling, Standing};
pub use proposing::{ENOUGH_CHANGES, is_enough, propose};
pub use resolution::{Resolution, Resolved, Tally, resolve};

use crate::finding::{Finding, Severity};

/// What sort of finding one is and where, with neither its code nor its words.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subject {
    /// Empty for a finding about the whole change.
    pub path: String,
    pub pass: String,
    /// Empty where it has none, as is `rule`.
    pub category: String,
    pub rule: String,
    pub severity: Severity,
}

impl From<&Finding> for Subject {
    fn from(finding: &Finding) -> Self {
        Self {
            path: finding.file.clone().unwrap_or_default(),
            pass: finding.pass.clone(),
            category: finding.category.clone().unwrap_or_default(),
            rule: finding.rule.clone().unwrap_or_default(),
            severity: finding.severity,
        }
    }
}
