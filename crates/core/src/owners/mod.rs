//! Which teams a change belongs to, by the repository's CODEOWNERS.

mod file;
mod shares;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::shares::Shares;
use crate::plan::Plan;
use crate::report::Report;

/// The first that exists holds.
pub const PLACES: [&str; 5] = [
    ".github/CODEOWNERS",
    "CODEOWNERS",
    "docs/CODEOWNERS",
    ".gitea/CODEOWNERS",
    ".forgejo/CODEOWNERS",
];

/// GitHub reads no larger file.
pub const LARGEST_BYTES: usize = 3 << 20;

/// The team of whatever has no owner. No owner's name is like it.
pub const UNOWNED: &str = "(unowned)";

/// The owners of each changed file that has any. Their names are in lower case, and hold no space.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Owners(BTreeMap<String, BTreeSet<String>>);

impl Owners {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In order, and never none.
    pub fn of(&self, path: &str) -> Vec<&str> {
        self.0.get(path).map_or(vec![UNOWNED], |teams| teams.iter().map(String::as_str).collect())
    }
}

/// The teams that a failing check waits for: those of the blocking findings, or else of the whole change.
pub fn blocked<'a>(plan: &'a Plan, report: &Report) -> BTreeSet<&'a str> {
    let blocking = report.findings.iter().filter(|it| report.blocking.contains(&it.id));
    let mut paths: Vec<&str> = blocking.map(|it| it.file.as_deref().unwrap_or_default()).collect();
    if paths.is_empty() {
        paths.extend(plan.change.files.iter().map(|file| file.path.as_str()));
    }
    paths.into_iter().flat_map(|path| plan.owners.of(path)).collect()
}
