//! The talk on a pull request: threads on the diff, comments beside it, and who wrote them.

use async_trait::async_trait;
use conclave_core::finding::Side;
use conclave_core::pull_request::{CommentId, PullRequestId, Repo};
use conclave_core::time::Time;

use crate::comments::number;
use crate::{ForgeError, Result};

#[async_trait]
pub trait Conversation: Send + Sync {
    /// Every thread on the diff, oldest first, without the comments of pending reviews.
    /// Each of the reviewer's comments that is no reply opens one, even on a line that has another.
    async fn threads(&self, id: &PullRequestId) -> Result<Vec<Thread>>;

    /// The comments beside the diff, oldest first.
    async fn comments(&self, id: &PullRequestId) -> Result<Vec<Comment>>;

    /// `None` if it has been deleted, or is not on this pull request.
    /// Gitea finds it under either kind of id, and the answer has the true one.
    async fn comment(&self, id: &PullRequestId, comment: CommentId) -> Result<Option<Comment>>;

    /// Adds a comment beside the diff.
    async fn say(&self, id: &PullRequestId, body: &str) -> Result<()>;

    /// Adds a comment to a thread. It never submits another review that is pending: that is `Refused`.
    /// Gitea has no lock for that, so another process must not be creating one at the same moment.
    async fn reply(&self, id: &PullRequestId, thread: &Thread, body: &str) -> Result<()>;

    /// Whether it is resolved now: `false` where the forge cannot, the permission is missing, or it is gone.
    async fn resolve(&self, id: &PullRequestId, thread: &Thread) -> Result<bool>;

    /// Replaces the body of one of the reviewer's own reviews, which notifies nobody. `NotFound` if it is gone.
    async fn edit_review(&self, id: &PullRequestId, review: u64, body: &str) -> Result<()>;

    /// Those of people on the first comment of a thread. None if it is gone.
    async fn reactions(&self, id: &PullRequestId, thread: &Thread) -> Result<Reactions>;

    /// Puts a thumbs-up on a comment. Twice is the same as once, and one that is gone is no error.
    async fn acknowledge(&self, id: &PullRequestId, comment: CommentId) -> Result<()>;

    /// `Denied` where the forge will not tell, with what would make it.
    async fn may_write(&self, repo: &Repo, login: &str) -> Result<bool>;

    /// Whether `login` is an administrator of the repository. `Denied` as above.
    async fn administers(&self, repo: &Repo, login: &str) -> Result<bool>;

    /// `team` is an organisation, and the name of one of its teams. `Denied` as above.
    async fn is_in_team(&self, repo: &Repo, team: (&str, &str), login: &str) -> Result<bool>;

    /// Whether the forge lists a push, or a change of base, after the comment. GitHub keeps no such order.
    async fn has_moved_since(&self, id: &PullRequestId, comment: CommentId) -> Result<bool>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub place: Place,
    /// Oldest first, and never empty.
    pub comments: Vec<Comment>,
    /// `None` where the forge says so only when asked to resolve it.
    pub resolved: Option<bool>,
}

impl Thread {
    /// The number of its first comment.
    pub(crate) fn opener(&self) -> Result<u64> {
        let first = self.comments.first().map(|comment| number(comment.id));
        first.ok_or_else(|| ForgeError::NotFound("the thread has no comments".into()))
    }
}

/// Where a thread was opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub commit: String,
    pub path: String,
    pub side: Side,
    /// 0 for a comment on a whole file.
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
    /// Gitea does not say, so there it is its Actions user and any name whose last word is `bot`.
    pub is_bot: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reactions {
    pub up: u32,
    pub down: u32,
}
