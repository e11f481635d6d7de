//! Why a change could not be loaded.

use std::io;
use std::path::PathBuf;

use conclave_core::diff::DiffError;

use crate::FetchFailure;

/// Each message names the cause and the cure.
#[derive(Debug, thiserror::Error)]
pub enum RepoError {
    #[error(transparent)]
    Diff(#[from] DiffError),
    #[error("git could not be started ({0}); install git, or give a patch with --diff")]
    NoGit(io::Error),
    #[error("{} is not in a git repository; run this inside one, or give a patch with --diff", .0.display())]
    NotARepository(PathBuf),
    #[error("this repository has no work tree here; name a range or a commit")]
    NoWorkTree,
    #[error(
        "{0:?} is no commit, branch or tag of this repository; check the spelling, or fetch it first"
    )]
    UnknownRevision(String),
    #[error(
        "{0:?} names a pull request, which is not supported yet: check the branch out and name its range, such as main..HEAD"
    )]
    PullRequest(String),
    #[error("there is no default branch to compare {0} with; name a range, such as BASE..{0}")]
    NoDefaultBranch(String),
    #[error(
        "{0} has no merge base, as the two histories are unrelated; name a range within one history"
    )]
    Unrelated(String),
    #[error(
        "this shallow clone lacks the commit that {0} starts from; run `git fetch --unshallow` (in GitHub Actions, check out with `fetch-depth: 0`)"
    )]
    Shallow(String),
    #[error("the index has merge conflicts; resolve them and `git add` the files")]
    Unmerged,
    #[error(
        "the repository lacks an object that the change needs ({0}); in a partial clone, fetch it by running `git diff` on the same target, and otherwise run `git fsck`"
    )]
    MissingObject(String),
    #[error("{0}")]
    BadRevision(String),
    #[error("could not fetch from {url}: {failure} (git: {message})")]
    Fetch { url: String, failure: FetchFailure, message: String },
    #[error("git {command} failed: {message}")]
    Git { command: String, message: String },
    #[error("could not {action}: {cause}")]
    Io { action: &'static str, cause: io::Error },
}

impl RepoError {
    /// Whether a limit was passed, as opposed to the input being wrong.
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::Diff(error) if error.is_too_large())
    }

    /// Whether the network or the server is at fault, so that a later try may succeed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Fetch { failure: FetchFailure::Unavailable, .. })
    }

    pub(crate) fn io(action: &'static str) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { action, cause }
    }
}
