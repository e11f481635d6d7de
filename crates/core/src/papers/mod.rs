//! The papers that a profile can read beside the change: a contract, the stack, a spec and its plan.

mod contract;
mod naming;
mod stack;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::contract::{CONTRACTS, Mentions};
pub use self::naming::{labelled, plain_path};
pub use self::stack::{declared_stack, inferred_stack, is_repos_file};
use crate::time::Time;

/// What a review keeps of them. Their text is in the dossiers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Papers {
    /// `owner/repo`, or a checkout's folder. Empty where nothing says.
    pub repository: String,
    /// The change's own, where it is on one.
    pub branch: Option<String>,
    pub contract: Option<Contract>,
    /// Such as `Python` and `Django`.
    pub stack: Vec<String>,
    /// Paths.
    pub spec: Option<String>,
    pub plan: Option<String>,
    /// Whether the change's verification passed. `None` where nothing says, or it is still running.
    pub verified: Option<bool>,
    /// What the profile needs and lacks, each with its cure. With any, no model is called.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contract {
    pub id: String,
    pub deadline: Option<Time>,
    pub slack_channel: Option<String>,
    pub slack_thread: Option<String>,
}

impl Papers {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
