//! The bug-pattern catalog: shapes of defect that a team wants every review to look for.

use serde::{Deserialize, Serialize};

use crate::finding::Severity;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pattern {
    /// `BP-` and a number.
    pub id: String,
    pub title: String,
    /// What to look for.
    pub shape: String,
    /// The most that a finding which cites it can weigh.
    pub cap: Option<Severity>,
}
