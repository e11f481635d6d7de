//! The gate: what a person can decide about a review before it is posted, and the record of it.

use serde::{Deserialize, Serialize};

use crate::report::Action;
use crate::time::Time;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decided {
    /// A token's name, the terminal's user, or `conclave`.
    pub who: String,
    pub at: Time,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Post,
    /// Nobody was asked.
    AutoPost,
    LocalOnly,
    Edit {
        edits: Vec<Edit>,
    },
    /// With no passes named, all of them.
    Rerun {
        passes: Vec<String>,
        instruction: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "edit", rename_all = "snake_case")]
pub enum Edit {
    Remove {
        id: String,
    },
    Reword {
        id: String,
        label: String,
        title: String,
        body: String,
        suggestion: Option<String>,
    },
    /// `line` is in the new file.
    Add {
        label: String,
        title: String,
        body: String,
        file: Option<String>,
        line: Option<u32>,
    },
    ChangeAction {
        action: Action,
    },
}
