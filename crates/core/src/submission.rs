//! A request for a review, as intake stores it.

use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::finding::Finding;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Submission {
    /// With its secrets masked.
    pub change: Change,
    /// The secrets that masking found on added lines. They cannot be found again.
    pub secrets: Vec<Finding>,
    pub choices: Choices,
}

/// What a caller asked for, over the repository's settings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub profile: Option<String>,
    /// Empty leaves it to the settings.
    pub passes: Vec<String>,
    pub no_verify: bool,
}
