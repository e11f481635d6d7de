//! What was sent, and what the forge, the model and the callers saw. Nothing here comes from the store.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Times are milliseconds since the run began.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub(crate) seed: u64,
    pub(crate) lasted: u64,
    pub(crate) faults: Vec<Blow>,
    /// Each names a role that ended by itself, or would not stop or become ready.
    pub(crate) breakdowns: Vec<String>,
    pub(crate) changes: Vec<Change>,
    pub(crate) model_calls: Vec<ModelCall>,
    /// Those that hold planted words, also if they were refused or deleted later.
    pub(crate) forge_writes: Vec<ForgeWrite>,
    /// Oldest first. The last is from the end of the run.
    pub(crate) listings: Vec<Listing>,
    /// From the start of the backup to its restoring. What was accepted then may be gone.
    pub(crate) undone: Range<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Blow {
    pub kind: String,
    pub during: Range<u64>,
    /// A fault of the model or the forge misses if no request comes.
    pub has_hit: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Change {
    pub id: usize,
    pub repository: String,
    pub versions: Vec<Version>,
    pub dismissal: Option<Dismissal>,
    /// `None` for a patch over gRPC.
    pub pull_request: Option<PullRequest>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Version {
    pub files: Vec<File>,
    /// Each answer that said that it was accepted.
    pub receipts: Vec<Receipt>,
    /// Of a pull request: its commit, and the check runs there, oldest first.
    pub head: String,
    pub checks: Vec<CheckRun>,
    /// Of a patch: how its watch ended.
    pub report: Option<Report>,
    pub is_shown_to_stranger: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct File {
    pub path: String,
    pub text: String,
    pub mark: String,
    pub plant: Plant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Plant {
    Nothing,
    /// The model reports a blocker.
    Defect,
    Secret,
    /// One pass never answers.
    Silence,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub asked_at: u64,
    pub answered_at: u64,
    /// A webhook's answer names none.
    pub review: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dismissal {
    pub mark: String,
    /// The place of the version whose review it was made in.
    pub version: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PullRequest {
    pub number: u64,
    /// These three are the reviewer's own, oldest first.
    pub reviews: Vec<PostedReview>,
    pub comments: Vec<PostedComment>,
    pub replies: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PostedReview {
    pub commit: String,
    /// At the end, in GitHub's words.
    pub state: String,
    /// Also if it has been dismissed since.
    pub has_approved: bool,
    pub body: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PostedComment {
    pub commit: String,
    pub finding: Finding,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CheckRun {
    pub conclusion: Option<String>,
    pub title: String,
    /// All that it was ever given.
    pub conclusions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub path: String,
    pub line: usize,
    /// The planted words in its text.
    pub words: Vec<String>,
}

/// A review as the API shows it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub id: String,
    pub repository: String,
    pub has_ended: bool,
    /// These two in the API's words, such as `done` and `partial`.
    pub state: String,
    pub coverage: String,
    /// It approves, or its exit code is 0.
    pub is_green: bool,
    pub open: Vec<Finding>,
    pub dismissed: Vec<Finding>,
    /// The planted words in all of it.
    pub words: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ModelCall {
    pub pass: String,
    /// The planted words in its request.
    pub words: Vec<String>,
    /// It was given a whole answer.
    pub is_answered: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ForgeWrite {
    pub repository: String,
    pub words: Vec<String>,
}

/// Every review that the API had at one moment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Listing {
    pub moment: String,
    pub reviews: Vec<Report>,
}

pub(crate) fn names_a_blocker(check_title: &str) -> bool {
    check_title.contains("blocking finding")
}

impl PostedReview {
    pub(crate) fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }

    /// Others can see it, and it is the summary of that commit.
    pub(crate) fn sums_up(&self, head: &str) -> bool {
        // A later review may have been written into an earlier one's place.
        let names_it = self.commit == head || self.body.contains(head.get(..12).unwrap_or(head));
        !self.is_pending() && names_it && !self.body.contains("<!-- conclave:replaced -->")
    }
}
