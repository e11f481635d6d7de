//! Gitea's comments. Every kind shares one numbering, and a review's summary is shown from a comment of its own.

use std::convert::identity;

use async_trait::async_trait;
use conclave_core::pull_request::{CommentId, ForgeKind, PullRequestId, Repo};
use conclave_core::report::Action;
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::{Gitea, access, anchored, event, threads};
use crate::comments::{Reaction, Reader, Written, issue_comment, number, unless_gone};
use crate::payloads::{Review, commit_id, timeline_entry};
use crate::pulls::if_readable;
use crate::request::{Permission, Request};
use crate::{
    Comment, Conversation, Forge, ForgeError, OwnReview, Place, Reactions, Result, ReviewState,
    Thread,
};

/// Of a pull request's timeline.
#[derive(Deserialize)]
struct Entry {
    id: u64,
    #[serde(rename = "type", default)]
    kind: String,
    body: Option<String>,
}

impl Gitea {
    async fn timeline(&self, id: &PullRequestId) -> Result<Vec<Entry>> {
        // Its pages may be short or empty before the end, so the whole is asked for.
        let rest = format!("/issues/{}/timeline", id.number);
        let request = Request::repo(&id.repo, &rest, Permission::READ_COMMENTS);
        let entries = if_readable(self.client.json::<Option<Vec<Entry>>>(&request).await)?;
        Ok(entries.flatten().unwrap_or_default())
    }

    async fn reader(&self, repo: &Repo) -> Result<Reader> {
        Ok(Reader { forge: ForgeKind::Gitea, login: self.login(repo).await? })
    }

    /// A review keeps the body that it was submitted with. An edit shows on the timeline alone.
    pub(super) async fn show_edits(
        &self,
        id: &PullRequestId,
        reviews: &mut [OwnReview],
    ) -> Result<()> {
        let entry_of = |review: &OwnReview| {
            timeline_entry(&review.url).filter(|_| review.state != ReviewState::Pending)
        };
        if reviews.iter().all(|review| entry_of(review).is_none()) {
            return Ok(());
        }
        for entry in self.timeline(id).await? {
            let review = reviews.iter_mut().find(|review| entry_of(review) == Some(entry.id));
            if let Some((review, body)) = review.zip(entry.body) {
                review.body = body;
            }
        }
        Ok(())
    }

    /// Gitea fails on a commit that it has pruned since a force-push.
    async fn surviving(&self, repo: &Repo, commit: &str) -> Result<Option<String>> {
        let Some(commit) = commit_id(commit) else { return Ok(None) };
        let rest = format!("/git/commits/{commit}?stat=false&files=false&verification=false");
        let request = Request::repo(repo, &rest, Permission::READ_CONTENTS);
        Ok(unless_gone(self.client.send(&request).await)?.map(|_| commit))
    }
}

#[async_trait]
impl Conversation for Gitea {
    async fn threads(&self, id: &PullRequestId) -> Result<Vec<Thread>> {
        let reader = self.reader(&id.repo).await?;
        let mut reviews: Vec<Review> =
            self.client.list(&Request::pull(id, "/reviews"), identity).await?;
        reviews.retain(|review| {
            review.comments_count != Some(0) && review.state() != Some(ReviewState::Pending)
        });
        let mut all = Vec::new();
        for review in &reviews {
            let request = Request::pull(id, &format!("/reviews/{}/comments", review.id));
            let comments = self.client.json::<Option<Vec<threads::Inline>>>(&request).await;
            let comments = unless_gone(comments)?.flatten().unwrap_or_default();
            all.extend(comments.into_iter().map(|inline| (review, inline)));
        }
        Ok(threads::grouped(all, &reader))
    }

    async fn comments(&self, id: &PullRequestId) -> Result<Vec<Comment>> {
        self.client.comments(id, &self.reader(&id.repo).await?).await
    }

    async fn comment(&self, id: &PullRequestId, comment: CommentId) -> Result<Option<Comment>> {
        let request = issue_comment(&id.repo, number(comment));
        let Some(answer) = unless_gone(self.client.send(&request).await)? else { return Ok(None) };
        // Its answer for a comment of any other kind.
        if answer.status == StatusCode::NO_CONTENT {
            let mut all = self.threads(id).await?.into_iter().flat_map(|thread| thread.comments);
            return Ok(all.find(|it| number(it.id) == number(comment)));
        }
        let (written, reader) = (answer.parse::<Written>(&request)?, self.reader(&id.repo).await?);
        Ok(written.is_on(id).then(|| reader.comment(written, CommentId::BesideDiff)))
    }

    async fn say(&self, id: &PullRequestId, body: &str) -> Result<()> {
        self.client.say(id, body).await
    }

    /// The API has no replies, so this is a review with one comment at the thread's place.
    async fn reply(&self, id: &PullRequestId, thread: &Thread, body: &str) -> Result<()> {
        let Place { commit, path, side, line } = &thread.place;
        let comment = anchored(path, *side, *line, &threads::as_reply(body, thread.opener()?));
        let mut review = json!({ "event": event(Action::CommentOnly), "comments": [comment] });
        if let Some(commit) = self.surviving(&id.repo, commit).await? {
            review["commit_id"] = commit.into();
        }
        let _alone = self.drafting.write().await;
        self.post_alone(id, &Request::review(id, Method::POST, "", Some(review))).await.map(drop)
    }

    /// Only its web pages can.
    async fn resolve(&self, _: &PullRequestId, thread: &Thread) -> Result<bool> {
        Ok(thread.resolved == Some(true))
    }

    async fn edit_review(&self, id: &PullRequestId, review: u64, body: &str) -> Result<()> {
        let (shown, login) = (self.review(id, review).await?, self.login(&id.repo).await?);
        let entry = shown.html_url.as_deref().and_then(timeline_entry);
        let Some(entry) = entry.filter(|_| shown.is_by(&login)) else {
            return Err(ForgeError::NotFound(format!(
                "{id} shows no summary of review {review} by {login}"
            )));
        };
        let body = json!({ "body": body });
        let request = issue_comment(&id.repo, entry).comment(Method::PATCH, body);
        if self.client.send(&request).await?.status == StatusCode::NO_CONTENT {
            return Err(ForgeError::Refused("this Gitea cannot edit a review: upgrade it".into()));
        }
        Ok(())
    }

    async fn reactions(&self, id: &PullRequestId, thread: &Thread) -> Result<Reactions> {
        // The list has no pages, and is null when it is empty.
        let request = issue_comment(&id.repo, thread.opener()?).below("/reactions");
        let all = unless_gone(self.client.json::<Option<Vec<Reaction>>>(&request).await)?;
        Ok(self.reader(&id.repo).await?.count(all.flatten().unwrap_or_default()))
    }

    async fn acknowledge(&self, id: &PullRequestId, comment: CommentId) -> Result<()> {
        self.client.thumb_up(issue_comment(&id.repo, number(comment))).await
    }

    async fn may_write(&self, repo: &Repo, login: &str) -> Result<bool> {
        access::may_write(&self.client, repo, login).await
    }

    async fn administers(&self, repo: &Repo, login: &str) -> Result<bool> {
        access::administers(&self.client, repo, login).await
    }

    async fn is_in_team(&self, repo: &Repo, team: (&str, &str), login: &str) -> Result<bool> {
        access::is_in_team(&self.client, repo, team, login).await
    }

    async fn has_moved_since(&self, id: &PullRequestId, comment: CommentId) -> Result<bool> {
        let moves = |it: &Entry| ["pull_push", "change_target_branch"].contains(&it.kind.as_str());
        Ok(self.timeline(id).await?.iter().any(|it| it.id > number(comment) && moves(it)))
    }
}
