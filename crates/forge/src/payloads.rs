//! The few fields that are read of what both forges send.

use conclave_core::access;
use conclave_core::pull_request::{PullRequest, PullRequestId, Repo};
use conclave_core::report::Action;
use conclave_core::time::Time;
use serde::Deserialize;

use crate::{OwnReview, ReviewState};

/// The user that Gitea's own workflows act as.
const GITEA_ACTIONS: i64 = -2;

#[derive(Deserialize)]
pub(crate) struct Id {
    pub(crate) id: u64,
}

#[derive(Deserialize)]
pub(crate) struct User {
    pub(crate) login: String,
    id: Option<i64>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl User {
    pub(crate) fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot") || self.id == Some(GITEA_ACTIONS)
    }
}

#[derive(Deserialize)]
pub(crate) struct Pull {
    pub(crate) number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    user: Option<User>,
    head: Branch,
    base: Branch,
    merge_base: Option<String>,
    draft: Option<bool>,
    state: String,
    /// GitHub's lists have no `merged`.
    merged_at: Option<String>,
    merged: Option<bool>,
    labels: Option<Vec<Label>>,
    updated_at: jiff::Timestamp,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
    sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: Option<String>,
    clone_url: Option<String>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Pull {
    pub(crate) fn updated(&self) -> Time {
        Time(self.updated_at.as_millisecond())
    }

    pub(crate) fn merged_at(&self) -> Option<Time> {
        Some(Time(self.merged_at.as_ref()?.parse::<jiff::Timestamp>().ok()?.as_millisecond()))
    }

    pub(crate) fn repository(&self) -> Option<String> {
        repository_name(self.base.repo.as_ref()?.full_name.as_deref()?)
    }

    /// `None` if it has no head commit.
    pub(crate) fn of(self, repo: &Repo) -> Option<PullRequest> {
        let open = self.state == "open";
        // Gitea gives the tip of the base branch, which holds the head once that is merged.
        let fork_point = self.merge_base.as_deref().filter(|_| !open).and_then(commit_id);
        Some(PullRequest {
            id: PullRequestId { repo: repo.clone(), number: self.number },
            updated: self.updated(),
            url: self.html_url,
            clone_url: self.base.repo.and_then(|repo| repo.clone_url).unwrap_or_default(),
            title: self.title,
            description: self.body.unwrap_or_default(),
            author_is_bot: self.user.as_ref().is_some_and(User::is_bot),
            author: self.user.map_or_else(|| "ghost".into(), |user| user.login),
            head: commit_id(&self.head.sha)?,
            head_branch: self.head.name,
            base_branch: self.base.name,
            base: fork_point.or_else(|| commit_id(&self.base.sha)).unwrap_or_default(),
            draft: self.draft.unwrap_or(false),
            open,
            merged: self.merged.unwrap_or(self.merged_at.is_some()),
            labels: self.labels.into_iter().flatten().map(|label| label.name).collect(),
        })
    }
}

#[derive(Deserialize)]
pub(crate) struct Review {
    pub(crate) id: u64,
    user: Option<User>,
    state: String,
    dismissed: Option<bool>,
    stale: Option<bool>,
    body: Option<String>,
    pub(crate) html_url: Option<String>,
    pub(crate) commit_id: Option<String>,
    pub(crate) comments_count: Option<usize>,
}

impl Review {
    pub(crate) fn is_by(&self, login: &str) -> bool {
        self.user.as_ref().is_some_and(|user| user.login.eq_ignore_ascii_case(login))
    }

    /// `None` for what is no review: Gitea lists the requests for one too.
    pub(crate) fn state(&self) -> Option<ReviewState> {
        let state = match self.state.as_str() {
            "PENDING" => ReviewState::Pending,
            "APPROVED" => ReviewState::Submitted(Action::Approve),
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => {
                ReviewState::Submitted(Action::RequestChanges)
            }
            "COMMENTED" | "COMMENT" => ReviewState::Submitted(Action::CommentOnly),
            "DISMISSED" => ReviewState::Dismissed,
            _ => return None,
        };
        let is_dismissed = self.dismissed == Some(true) && state != ReviewState::Pending;
        Some(if is_dismissed { ReviewState::Dismissed } else { state })
    }

    pub(crate) fn own(self) -> Option<OwnReview> {
        Some(OwnReview {
            id: self.id,
            state: self.state()?,
            commit: self.commit_id.filter(|_| self.stale != Some(true)),
            body: self.body.unwrap_or_default(),
            url: self.html_url.unwrap_or_default(),
        })
    }
}

/// The comment that shows a review on Gitea's page, from the review's address.
pub(crate) fn timeline_entry(url: &str) -> Option<u64> {
    url.rsplit_once("#issuecomment-")?.1.parse().ok()
}

/// A whole SHA-1 or SHA-256, in lower case.
pub(crate) fn commit_id(text: &str) -> Option<String> {
    let is_id = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| text.to_ascii_lowercase())
}

/// `owner/repo`, in lower case.
pub(crate) fn repository_name(text: &str) -> Option<String> {
    access::repository_name(text).ok().filter(|name| name.matches('/').count() == 1)
}
