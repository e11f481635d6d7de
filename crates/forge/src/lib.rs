//! GitHub and Gitea behind one interface.
//!
//! No write is ever repeated here: after an unclear answer, only the caller can look before it writes again.

mod answer;
mod app;
mod client;
mod comments;
mod conversation;
mod forges;
mod gitea;
mod github;
mod limits;
mod merged;
mod payloads;
mod pulls;
mod request;
mod standing;
mod statuses;
mod transport;
pub mod webhook;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use async_trait::async_trait;
use conclave_core::finding::Side;
use conclave_core::posting::{Check, Draft};
use conclave_core::pull_request::{
    Ci, ForgeKind, Issue, MergeGroup, PullRequest, PullRequestId, Repo,
};
use conclave_core::report::Action;
use conclave_core::time::Time;
use secrecy::SecretString;

pub use self::conversation::{Comment, Conversation, Person, Place, Reactions, Thread};
pub use self::forges::Forges;
pub use self::gitea::Gitea;
pub use self::github::{Github, GithubAuth, GithubSettings};
pub use self::standing::{Purpose, Standing};

/// A dispatch's payload must be under this, as JSON, and have at most ten properties.
pub const DISPATCH_BYTES: usize = 64_000;

#[async_trait]
pub trait Forge: Conversation + Send + Sync {
    fn kind(&self) -> ForgeKind;

    /// Where its web pages and repositories are, such as `https://github.com`, with no slash at the end.
    fn web_url(&self) -> &str;

    /// The login that reviews are posted under.
    async fn login(&self, repo: &Repo) -> Result<String>;

    /// Whose the credentials are, and what they lack. It only reads.
    async fn standing(&self, purpose: Purpose<'_>) -> Result<Standing>;

    /// A user name and a password for fetching `repo` from `web_url`, where there are credentials.
    async fn git_credentials(&self, repo: &Repo) -> Result<Option<(String, SecretString)>>;

    /// Drops a password that git was refused with. Returns whether [`Self::git_credentials`] will give another.
    async fn discard_git_password(&self, _repo: &Repo, _refused: &SecretString) -> Result<bool> {
        Ok(false)
    }

    async fn pull_request(&self, id: &PullRequestId) -> Result<PullRequest>;

    /// `None` if there is no such issue, or it may not be read.
    async fn issue(&self, repo: &Repo, number: u64) -> Result<Option<Issue>>;

    async fn ci(&self, repo: &Repo, head: &str) -> Result<Ci>;

    /// The repositories that an App is installed on. A plain token has none.
    async fn installed(&self) -> Result<Vec<Repo>>;

    /// The pull requests, open or closed, that were updated at or after `since`.
    async fn updated_since(&self, repo: &Repo, since: Time) -> Result<Vec<PullRequest>>;

    /// The pull requests that were merged at or after `since`, each with that time, newest first.
    async fn merged_since(&self, repo: &Repo, since: Time) -> Result<Vec<(Time, PullRequest)>>;

    /// The numbers of the pull requests whose commits a merge group holds. Never empty.
    async fn members(&self, group: &MergeGroup) -> Result<Vec<u64>>;

    /// The lines that the forge's own diff shows, by path and side, one range for each hunk.
    async fn hunks(&self, id: &PullRequestId) -> Result<Hunks>;

    /// Those of `login` alone, oldest first, so that nobody else's marker is believed.
    /// Each has its body as last edited. The empty reviews that carry replies are left out.
    async fn own_reviews(&self, id: &PullRequestId) -> Result<Vec<OwnReview>>;

    /// Creates a review that nobody else can see yet, and returns its id.
    async fn create_pending(&self, id: &PullRequestId, head: &str, draft: &Draft) -> Result<u64>;

    async fn count_comments(&self, id: &PullRequestId, review: u64) -> Result<usize>;

    /// `Refused` or `NotFound` if it is no longer pending.
    async fn submit(
        &self,
        id: &PullRequestId,
        review: u64,
        action: Action,
        body: &str,
    ) -> Result<OwnReview>;

    /// Creates and submits a review in one call.
    async fn post(
        &self,
        id: &PullRequestId,
        head: &str,
        action: Action,
        draft: &Draft,
    ) -> Result<OwnReview>;

    /// A review that is already gone is no error. One that has been submitted is `Refused`.
    async fn delete_pending(&self, id: &PullRequestId, review: u64) -> Result<()>;

    async fn dismiss(&self, id: &PullRequestId, review: u64, message: &str) -> Result<()>;

    /// Sets a check run, or a commit status where there are none. Returns the check run's id.
    async fn set_check(&self, update: CheckUpdate<'_>) -> Result<Option<u64>>;

    /// Starts the workflows that listen for `event`.
    async fn dispatch(&self, repo: &Repo, event: &str, payload: serde_json::Value) -> Result<()>;
}

pub type Hunks = HashMap<(String, Side), Vec<RangeInclusive<u32>>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnReview {
    pub id: u64,
    pub state: ReviewState,
    pub body: String,
    pub url: String,
    /// The commit that it is of. `None` once the forge holds it to be stale.
    pub commit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewState {
    Pending,
    Submitted(Action),
    Dismissed,
}

#[derive(Clone, Copy, Debug)]
pub struct CheckUpdate<'a> {
    pub repo: &'a Repo,
    pub head: &'a str,
    /// Tells this review's check run from others on the commit.
    pub key: &'a str,
    pub run: CheckRun,
    pub check: &'a Check,
    /// Markdown.
    pub summary: &'a str,
}

/// What is known of the check run for a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckRun {
    None,
    /// One may have been created, so the forge is asked first.
    Unknown,
    Known(u64),
}

/// Each message names the cause and, where there is one, the cure. None holds a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ForgeError {
    #[error("the forge's rate limit has been reached")]
    Limited { until: Time },
    /// A time-out, a broken connection or a 5xx. A write may have taken effect.
    #[error("{0}")]
    Unclear(String),
    /// The forge will not take this request as it is, such as a 422.
    #[error("{0}")]
    Refused(String),
    /// The credentials are wrong, or lack a permission.
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    NotFound(String),
}

pub type Result<T> = std::result::Result<T, ForgeError>;

/// Shares a rate limit between processes. A lane is one installation, or one token.
#[async_trait]
pub trait Pacer: Send + Sync {
    /// Waits for this call's turn, with `gap` between one write and the next. If the lane is closed for long,
    /// it returns when that ends instead.
    async fn turn(
        &self,
        lane: &str,
        call: Call,
        gap: std::time::Duration,
    ) -> std::result::Result<(), Time>;

    /// The forge has said to make no call before `until`.
    async fn close(&self, lane: &str, until: Time);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Read,
    /// A check, or the withdrawal of a verdict. It goes before the reviews that are waiting.
    Verdict,
    Review,
}
