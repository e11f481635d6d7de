//! The talk on a pull request: threads on the diff, comments beside it, and who wrote them.

use async_trait::async_trait;
use conclave_core::finding::Side;
use conclave_core::pull_request::{CommentId, PullRequestId, Repo};
use conclave_core::time::Time;

use crate::{ForgeError, Gitea, Github, Result};

#[async_trait]
pub trait Conversation: Send + Sync {
    /// Every thread on the diff, oldest first, without the comments of pending reviews.
    async fn threads(&self, _id: &PullRequestId) -> Result<Vec<Thread>> {
        missing()
    }

    /// The comments beside the diff, oldest first.
    async fn comments(&self, _id: &PullRequestId) -> Result<Vec<Comment>> {
        missing()
    }

    /// `None` if it has been deleted, or is not on this pull request.
    async fn comment(&self, _id: &PullRequestId, _comment: CommentId) -> Result<Option<Comment>> {
        missing()
    }

    /// Adds a comment beside the diff.
    async fn say(&self, _id: &PullRequestId, _body: &str) -> Result<()> {
        missing()
    }

    /// Adds a comment to a thread. It never submits another review that is pending: that is `Refused`.
    async fn reply(&self, _id: &PullRequestId, _thread: &Thread, _body: &str) -> Result<()> {
        missing()
    }

    /// `false` where the forge cannot, or the permission is missing.
    async fn resolve(&self, _id: &PullRequestId, _thread: &Thread) -> Result<bool> {
        missing()
    }

    /// Replaces the body of one of the reviewer's own reviews, which notifies nobody. `NotFound` if it is gone.
    async fn edit_review(&self, _id: &PullRequestId, _review: u64, _body: &str) -> Result<()> {
        missing()
    }

    /// Those on the first comment of a thread.
    async fn reactions(&self, _id: &PullRequestId, _thread: &Thread) -> Result<Reactions> {
        missing()
    }

    /// Puts a thumbs-up on a comment. Twice is the same as once.
    async fn acknowledge(&self, _id: &PullRequestId, _comment: CommentId) -> Result<()> {
        missing()
    }

    async fn may_write(&self, _repo: &Repo, _login: &str) -> Result<bool> {
        missing()
    }
}

fn missing<T>() -> Result<T> {
    Err(ForgeError::Denied("this forge has no conversations".into()))
}

impl Conversation for Github {}
impl Conversation for Gitea {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub place: Place,
    /// Oldest first, and never empty.
    pub comments: Vec<Comment>,
    /// `None` where the forge says so only when asked to resolve it.
    pub resolved: Option<bool>,
}

/// Where a thread was opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub commit: String,
    pub path: String,
    pub side: Side,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: CommentId,
    pub author: Person,
    /// The reviewer wrote it, so a marker in it is believed.
    pub is_own: bool,
    pub body: String,
    pub url: String,
    /// When it was created, by the forge's clock.
    pub written: Time,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Person {
    pub login: String,
    pub is_bot: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reactions {
    pub up: u32,
    pub down: u32,
}
