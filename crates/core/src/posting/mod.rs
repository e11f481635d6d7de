//! What is written to a forge: a review, and a check.

mod check;
#[cfg(test)]
mod converging_tests;
mod destination;
mod ledger;
mod progress;
mod summary;
#[cfg(test)]
mod tests;
mod thread;

use serde::{Deserialize, Serialize};

pub use self::check::Override;
pub use self::destination::{Destination, Mode, Route, Terminal, Terms};
pub use self::ledger::{Ledger, Said};
pub use self::progress::{Closing, Fixed, History, Voice};
pub use self::summary::{OwnSummary, REPLACED_MARKER, Stamp};
pub use self::thread::{FIXED_MARKER, OwnThread};
use crate::finding::Side;

/// The name that branch protection knows the check, or the commit status, by.
pub const CHECK_NAME: &str = "conclave";

const FINDING_MARKER: &str = "<!-- conclave:finding ";

/// Ends an inline comment, and says which finding it is of.
pub fn finding_marker(fingerprint: &str) -> String {
    format!("{FINDING_MARKER}{fingerprint} -->")
}

/// The fingerprint in a comment's marker. Believe it only on the reviewer's own comments.
pub fn marked_finding(body: &str) -> Option<&str> {
    body.trim_end().strip_suffix(" -->")?.rsplit_once(FINDING_MARKER).map(|(_, marked)| marked)
}

/// A review, ready to be sent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Draft {
    pub body: String,
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    /// The id of its finding.
    pub finding: String,
    pub path: String,
    pub side: Side,
    pub line_start: u32,
    pub line_end: u32,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub status: CheckStatus,
    /// One line of plain text that says why.
    pub title: String,
}

/// From the best for a merge to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Success,
    /// Lets a merge through, without saying that all is well.
    Neutral,
    Pending,
    /// The commit is no longer the head. It must not let a merge through, in case the head comes back.
    Superseded,
    Failure,
}
