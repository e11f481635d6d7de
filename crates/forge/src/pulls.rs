//! The calls about pull requests and reviews that both forges answer alike.

use std::collections::HashSet;
use std::convert::identity;

use conclave_core::pull_request::{Issue, PullRequest, PullRequestId, Repo};
use conclave_core::report::Action;
use conclave_core::time::Time;
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::answer::Answer;
use crate::client::Client;
use crate::payloads::{Pull, Review};
use crate::request::{Permission, Request};
use crate::{ForgeError, OwnReview, Result, ReviewState};

impl Client {
    pub(crate) async fn pull_request(&self, id: &PullRequestId) -> Result<PullRequest> {
        let pull: Pull = self.json(&Request::pull(id, "")).await?;
        pull.of(&id.repo)
            .ok_or_else(|| ForgeError::Unclear(format!("the forge shows no head commit for {id}")))
    }

    pub(crate) async fn issue(&self, repo: &Repo, number: u64) -> Result<Option<Issue>> {
        #[derive(Deserialize)]
        struct Shown {
            title: String,
            body: Option<String>,
            pull_request: Option<IgnoredAny>,
        }
        let read = Request::repo(repo, &format!("/issues/{number}"), Permission::READ_ISSUES);
        // A moved issue may be in a private repository, whose words must not reach this one.
        let shown: Option<Shown> =
            if_readable(self.json(&Request { follows: false, ..read }).await)?;
        let shown = shown.filter(|shown| shown.pull_request.is_none());
        Ok(shown.map(|shown| Issue {
            number,
            title: shown.title,
            body: shown.body.unwrap_or_default(),
        }))
    }

    /// Goes on from the first page of a list that starts with the latest update.
    pub(crate) async fn pulls_since(
        &self,
        first: Answer,
        request: &Request<'_>,
        repo: &Repo,
        since: Time,
    ) -> Result<Vec<PullRequest>> {
        let pulls = self.updated_pulls(first, request, since).await?;
        // A renamed repository still answers reads under its old name, but takes no writes there.
        let current = |pull: Pull| {
            let name = pull.repository().unwrap_or_else(|| repo.name.clone());
            pull.of(&Repo { name, ..repo.clone() })
        };
        Ok(pulls.into_iter().filter_map(current).collect())
    }

    pub(crate) async fn updated_pulls(
        &self,
        first: Answer,
        request: &Request<'_>,
        since: Time,
    ) -> Result<Vec<Pull>> {
        let is_older = |pull: &Pull| pull.updated() < whole_second(since);
        // Gitea lists a damaged pull request as null.
        let items = |page: Vec<Option<Pull>>| page.into_iter().flatten().collect();
        let mut pulls = self.list_from(first, request, items, is_older).await?;
        // An update between two pages pushes an item onto the next.
        let mut seen = HashSet::new();
        pulls.retain(|pull| !is_older(pull) && seen.insert(pull.number));
        Ok(pulls)
    }

    pub(crate) async fn reviews_by(
        &self,
        id: &PullRequestId,
        login: &str,
    ) -> Result<Vec<OwnReview>> {
        let all: Vec<Review> = self.list(&Request::pull(id, "/reviews"), identity).await?;
        let own = all.into_iter().filter(|review| review.is_by(login));
        let mut own: Vec<_> = own.filter_map(Review::own).collect();
        // A reply in a thread comes in a review of its own, which says nothing.
        let comment = ReviewState::Submitted(Action::CommentOnly);
        own.retain(|review| review.state != comment || !review.body.is_empty());
        own.sort_by_key(|review| review.id);
        own.dedup_by_key(|review| review.id);
        Ok(own)
    }

    /// Makes a write that submits a review, and believes only the state that comes back.
    pub(crate) async fn submit(&self, request: &Request<'_>) -> Result<OwnReview> {
        let review = self.json::<Review>(request).await?.own();
        review.filter(|review| review.state != ReviewState::Pending).ok_or_else(|| {
            ForgeError::Unclear(format!(
                "the forge accepted {request}, but does not show the review as submitted"
            ))
        })
    }

    pub(crate) async fn dismiss(
        &self,
        id: &PullRequestId,
        review: u64,
        method: Method,
        message: &str,
    ) -> Result<()> {
        let read = Request::pull(id, &format!("/reviews/{review}/dismissals"));
        let request = Request { needs: Permission::DISMISS, ..read };
        self.send(&request.verdict(method, json!({ "message": message }))).await.map(drop)
    }

    pub(crate) async fn delete_review(&self, id: &PullRequestId, review: u64) -> Result<()> {
        match self.send(&Request::review(id, Method::DELETE, &format!("/{review}"), None)).await {
            Ok(_) | Err(ForgeError::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// For what a review can do without.
pub(crate) fn if_readable<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error @ (ForgeError::Denied(_) | ForgeError::NotFound(_))) => {
            tracing::debug!(%error, "going on without it");
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

/// Forges keep no fractions of a second.
pub(crate) fn whole_second(time: Time) -> Time {
    Time(time.0.saturating_sub(time.0.rem_euclid(1000)))
}
