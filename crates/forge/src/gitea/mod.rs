//! Gitea and Forgejo.

mod access;
mod conversation;
mod standing;
mod threads;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use conclave_core::change::Limits;
use conclave_core::diff;
use conclave_core::finding::Side;
use conclave_core::posting::{CheckStatus, Draft};
use conclave_core::pull_request::{
    Ci, ForgeKind, Issue, MergeGroup, PullRequest, PullRequestId, Repo,
};
use conclave_core::report::Action;
use conclave_core::time::Time;
use http::Method;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OnceCell, RwLock};

use crate::client::{Client, Credentials};
use crate::payloads::{Review, User, timeline_entry};
use crate::pulls::if_readable;
use crate::request::{Permission, Request};
use crate::transport::{Transport, parse_url, without_slash};
use crate::{
    Call, CheckUpdate, Forge, ForgeError, Hunks, OwnReview, Pacer, Purpose, Result, ReviewState,
    Standing,
};

pub struct Gitea {
    client: Client,
    web_url: String,
    login: OnceCell<String>,
    neutral: OnceCell<&'static str>,
    /// Shared while a pending review is created, and held alone by a reply, which would publish that.
    drafting: RwLock<()>,
}

impl Gitea {
    /// Makes no call. `url` is that of the web pages.
    pub fn new(
        url: &str,
        token: Option<SecretString>,
        pacer: Arc<dyn Pacer>,
    ) -> std::result::Result<Self, String> {
        let parse = |text: &str| parse_url(text, "CONCLAVE_GITEA_URL", "https://gitea.example.com");
        let web_url = without_slash(&parse(url)?).trim_end_matches("/api/v1").to_owned();
        let root = parse(&format!("{web_url}/api/v1"))?;
        let client = Client {
            transport: Transport::new(ForgeKind::Gitea, root, pacer, Duration::ZERO),
            credentials: Credentials::fixed(ForgeKind::Gitea, token)?,
        };
        Ok(Self {
            client,
            web_url,
            login: OnceCell::new(),
            neutral: OnceCell::new(),
            drafting: RwLock::default(),
        })
    }

    async fn review(&self, id: &PullRequestId, review: u64) -> Result<Review> {
        self.client.json(&Request::pull(id, &format!("/reviews/{review}"))).await
    }

    async fn pending(&self, id: &PullRequestId) -> Result<Option<u64>> {
        let reviews = self.client.reviews_by(id, &self.login(&id.repo).await?).await?;
        Ok(reviews
            .iter()
            .find(|review| review.state == ReviewState::Pending)
            .map(|review| review.id))
    }

    /// Gitea puts a pending review on the timeline for all to see, and puts it there again when it is submitted.
    async fn take_off_timeline(&self, id: &PullRequestId, review: &Review) -> Result<()> {
        let Some(entry) = review.html_url.as_deref().and_then(timeline_entry) else {
            return Ok(());
        };
        let read =
            Request::repo(&id.repo, &format!("/issues/comments/{entry}"), Permission::WRITE_ISSUES);
        let request =
            Request { method: Method::DELETE, call: Call::Review, follows: false, ..read };
        match self.client.send(&request).await {
            Err(ForgeError::Denied(error)) => {
                tracing::warn!(%error, pull_request = %id, "the page will show the review twice");
                Ok(())
            }
            outcome => if_readable(outcome).map(drop),
        }
    }

    /// Creates and submits a review, and no pending one with it.
    async fn post_alone(&self, id: &PullRequestId, creation: &Request<'_>) -> Result<OwnReview> {
        if self.pending(id).await?.is_some() {
            return Err(ForgeError::Refused(format!(
                "you have a pending review on {id}, which Gitea would publish with this one: submit or delete it first"
            )));
        }
        let outcome = self.client.submit(creation).await;
        // Gitea adds the comments one by one to a pending review, which stays if one of them fails.
        if outcome.is_err()
            && let Err(error) = self.delete_leftover(id).await
        {
            tracing::warn!(%error, pull_request = %id, "a pending review may be left behind");
        }
        outcome
    }

    async fn delete_leftover(&self, id: &PullRequestId) -> Result<()> {
        match self.pending(id).await? {
            Some(review) => self.client.delete_review(id, review).await,
            None => Ok(()),
        }
    }

    /// A server stores a state that it does not know, and blocks the merge for it, so its version is asked.
    async fn neutral(&self) -> Result<&'static str> {
        #[derive(Deserialize)]
        struct Server {
            version: String,
        }
        let asking = || async {
            let server: Option<Server> =
                if_readable(self.client.json(&Request::account("/version")).await)?;
            Ok(if server.is_some_and(|server| has_skipped(&server.version)) {
                "skipped"
            } else {
                "success"
            })
        };
        self.neutral.get_or_try_init(asking).await.copied()
    }
}

#[async_trait]
impl Forge for Gitea {
    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitea
    }

    fn web_url(&self) -> &str {
        &self.web_url
    }

    async fn login(&self, _: &Repo) -> Result<String> {
        self.client.require_credentials()?;
        let asking =
            || async { Ok(self.client.json::<User>(&Request::account("/user")).await?.login) };
        self.login.get_or_try_init(asking).await.cloned()
    }

    async fn standing(&self, purpose: Purpose<'_>) -> Result<Standing> {
        standing::standing(&self.client, purpose.repo).await
    }

    async fn git_credentials(&self, repo: &Repo) -> Result<Option<(String, SecretString)>> {
        self.client.git_credentials(repo).await
    }

    async fn pull_request(&self, id: &PullRequestId) -> Result<PullRequest> {
        self.client.pull_request(id).await
    }

    async fn issue(&self, repo: &Repo, number: u64) -> Result<Option<Issue>> {
        self.client.issue(repo, number).await
    }

    async fn ci(&self, repo: &Repo, head: &str) -> Result<Ci> {
        self.client.statuses(repo, head).await
    }

    async fn installed(&self) -> Result<Vec<Repo>> {
        Ok(Vec::new())
    }

    async fn updated_since(&self, repo: &Repo, since: Time) -> Result<Vec<PullRequest>> {
        let request =
            Request::repo(repo, "/pulls?state=all&sort=recentupdate", Permission::READ_PULLS);
        let first = self.client.exchange(&self.client.page(&request, 1)).await?;
        self.client.pulls_since(first, &request, repo, since).await
    }

    async fn merged_since(&self, repo: &Repo, since: Time) -> Result<Vec<(Time, PullRequest)>> {
        self.client.merged_since(repo, "sort=recentupdate", since).await
    }

    async fn members(&self, _: &MergeGroup) -> Result<Vec<u64>> {
        Err(ForgeError::Refused("Gitea has no merge queue".into()))
    }

    async fn hunks(&self, id: &PullRequestId) -> Result<Hunks> {
        let answer = self.client.send(&Request::pull(id, ".diff")).await?;
        let files = diff::parse(&answer.body, &Limits::default()).map_err(|error| {
            ForgeError::Refused(format!("Gitea's diff of {id} cannot be read: {error}"))
        })?;
        let mut hunks = Hunks::new();
        for file in &files {
            for (hunk, side) in
                file.hunks.iter().flat_map(|hunk| [(hunk, Side::Old), (hunk, Side::New)])
            {
                let mut lines = hunk
                    .numbered()
                    .filter_map(|line| if side == Side::Old { line.old } else { line.new });
                if let Some(first) = lines.next() {
                    hunks
                        .entry((file.path.clone(), side))
                        .or_default()
                        .push(first..=lines.last().unwrap_or(first));
                }
            }
        }
        Ok(hunks)
    }

    async fn own_reviews(&self, id: &PullRequestId) -> Result<Vec<OwnReview>> {
        let mut reviews = self.client.reviews_by(id, &self.login(&id.repo).await?).await?;
        self.show_edits(id, &mut reviews).await?;
        Ok(reviews)
    }

    async fn create_pending(&self, id: &PullRequestId, head: &str, draft: &Draft) -> Result<u64> {
        let _drafting = self.drafting.read().await;
        let review: Review = self.client.json(&creation(id, head, "PENDING", draft)).await?;
        self.take_off_timeline(id, &review).await?;
        Ok(review.id)
    }

    async fn count_comments(&self, id: &PullRequestId, review: u64) -> Result<usize> {
        Ok(self.review(id, review).await?.comments_count.unwrap_or(0))
    }

    async fn submit(
        &self,
        id: &PullRequestId,
        review: u64,
        action: Action,
        body: &str,
    ) -> Result<OwnReview> {
        let body = json!({ "event": event(action), "body": body });
        self.client
            .submit(&Request::review(id, Method::POST, &format!("/{review}"), Some(body)))
            .await
    }

    async fn post(
        &self,
        id: &PullRequestId,
        head: &str,
        action: Action,
        draft: &Draft,
    ) -> Result<OwnReview> {
        self.post_alone(id, &creation(id, head, event(action), draft)).await
    }

    async fn delete_pending(&self, id: &PullRequestId, review: u64) -> Result<()> {
        // Gitea would delete a submitted review just as well.
        match self.review(id, review).await.map(|review| review.state()) {
            Ok(Some(ReviewState::Pending)) => self.client.delete_review(id, review).await,
            Ok(_) => {
                Err(ForgeError::Refused(format!("review {review} of {id} is no longer pending")))
            }
            Err(ForgeError::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn dismiss(&self, id: &PullRequestId, review: u64, message: &str) -> Result<()> {
        self.client.dismiss(id, review, Method::POST, message).await
    }

    async fn dispatch(&self, _: &Repo, _: &str, _: serde_json::Value) -> Result<()> {
        Err(ForgeError::Refused("Gitea has no repository dispatch: use a webhook".into()))
    }

    async fn set_check(&self, update: CheckUpdate<'_>) -> Result<Option<u64>> {
        let neutral = match update.check.status {
            CheckStatus::Neutral => self.neutral().await?,
            _ => "success",
        };
        self.client.set_status(update, neutral).await.map(|()| None)
    }
}

/// Gitea takes any other word, GitHub's `APPROVE` too, for "pending".
fn event(action: Action) -> &'static str {
    match action {
        Action::Approve => "APPROVED",
        Action::RequestChanges => "REQUEST_CHANGES",
        Action::CommentOnly => "COMMENT",
    }
}

fn creation<'a>(id: &'a PullRequestId, head: &str, event: &str, draft: &Draft) -> Request<'a> {
    // A comment has one line. On the last of a range, it is shown below the others.
    let comments =
        draft.comments.iter().map(|it| anchored(&it.path, it.side, it.line_end, &it.body));
    let comments: Vec<_> = comments.collect();
    let body =
        json!({ "commit_id": head, "event": event, "body": draft.body, "comments": comments });
    Request::review(id, Method::POST, "", Some(body))
}

fn anchored(path: &str, side: Side, line: u32, body: &str) -> Value {
    let position = if side == Side::Old { "old_position" } else { "new_position" };
    json!({ "path": path, "body": body, position: line })
}

/// Whether the state `skipped` is known. Forgejo ends its version with the Gitea that it matches.
fn has_skipped(version: &str) -> bool {
    let version = version.rsplit_once("gitea-").map_or(version, |(_, gitea)| gitea);
    let mut numbers =
        version.trim_start_matches('v').split('.').map(|part| part.parse::<u32>().ok());
    (numbers.next().flatten(), numbers.next().flatten()) >= (Some(1), Some(25))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_that_knows_skipped_is_sent_it() {
        for version in ["1.25.0", "v1.26.1+dev-12-gabc", "2.0.0"] {
            assert!(has_skipped(version), "{version}");
        }
        for version in ["1.24.7", "1.9.0", "13.0.1+gitea-1.22.0", "development", ""] {
            assert!(!has_skipped(version), "{version}");
        }
    }
}
