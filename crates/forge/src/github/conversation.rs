//! GitHub's review comments, where a reply names the comment that opened its thread.

use std::collections::HashMap;
use std::convert::identity;

use async_trait::async_trait;
use conclave_core::finding::Side;
use conclave_core::pull_request::{CommentId, ForgeKind, PullRequestId, Repo};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::Github;
use crate::comments::{Reader, Written, issue_comment, lets_administer, segment, unless_gone};
use crate::request::{Permission, Request, Scope};
use crate::{Comment, Conversation, Forge, Place, Reactions, Result, Thread};

#[derive(Deserialize)]
struct Inline {
    #[serde(flatten)]
    written: Written,
    in_reply_to_id: Option<u64>,
    original_commit_id: Option<String>,
    path: String,
    side: Option<String>,
    /// A comment on a whole file has none.
    original_line: Option<u32>,
}

impl Github {
    async fn reader(&self, repo: &Repo) -> Result<Reader> {
        Ok(Reader { forge: ForgeKind::Github, login: self.login(repo).await? })
    }
}

#[async_trait]
impl Conversation for Github {
    async fn threads(&self, id: &PullRequestId) -> Result<Vec<Thread>> {
        let reader = self.reader(&id.repo).await?;
        Ok(grouped(self.client.list(&Request::pull(id, "/comments"), identity).await?, &reader))
    }

    async fn comments(&self, id: &PullRequestId) -> Result<Vec<Comment>> {
        self.client.comments(id, &self.reader(&id.repo).await?).await
    }

    async fn comment(&self, id: &PullRequestId, comment: CommentId) -> Result<Option<Comment>> {
        let reader = self.reader(&id.repo).await?;
        let found = unless_gone(self.client.json::<Written>(&reading(id, comment)).await)?;
        let kind = match comment {
            CommentId::BesideDiff(_) => CommentId::BesideDiff,
            CommentId::InThread(_) => CommentId::InThread,
        };
        Ok(found.filter(|it| it.is_on(id)).map(|it| reader.comment(it, kind)))
    }

    async fn say(&self, id: &PullRequestId, body: &str) -> Result<()> {
        self.client.say(id, body).await
    }

    /// GitHub itself refuses it while a review is pending.
    async fn reply(&self, id: &PullRequestId, thread: &Thread, body: &str) -> Result<()> {
        let request = Request::pull(id, &format!("/comments/{}/replies", thread.opener()?));
        self.client.send(&request.comment(Method::POST, json!({ "body": body }))).await.map(drop)
    }

    async fn resolve(&self, id: &PullRequestId, thread: &Thread) -> Result<bool> {
        self.resolver.resolve(&self.client, id, thread.opener()?).await
    }

    async fn edit_review(&self, id: &PullRequestId, review: u64, body: &str) -> Result<()> {
        let body = Some(json!({ "body": body }));
        let request = Request::review(id, Method::PUT, &format!("/{review}"), body);
        self.client.send(&request).await.map(drop)
    }

    async fn reactions(&self, id: &PullRequestId, thread: &Thread) -> Result<Reactions> {
        let reader = self.reader(&id.repo).await?;
        let request = reading(id, CommentId::InThread(thread.opener()?)).below("/reactions");
        let all = unless_gone(self.client.list(&request, identity).await)?;
        Ok(reader.count(all.unwrap_or_default()))
    }

    async fn acknowledge(&self, id: &PullRequestId, comment: CommentId) -> Result<()> {
        self.client.thumb_up(reading(id, comment)).await
    }

    async fn may_write(&self, repo: &Repo, login: &str) -> Result<bool> {
        Ok(self.client.has_writing_role(repo, login).await? == Some(true))
    }

    async fn administers(&self, repo: &Repo, login: &str) -> Result<bool> {
        Ok(self.client.role(repo, login).await?.is_some_and(|role| lets_administer(&role)))
    }

    async fn is_in_team(&self, repo: &Repo, team: (&str, &str), login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Membership {
            state: String,
        }
        let [Some(owner), Some(team), Some(login)] = [team.0, team.1, login].map(segment) else {
            return Ok(false);
        };
        let path = format!("/orgs/{owner}/teams/{team}/memberships/{login}");
        let request = Request::new(Scope::Repo(repo), path, Permission::READ_TEAMS);
        let membership = unless_gone(self.client.json::<Membership>(&request).await)?;
        // Someone who is only invited is `pending`.
        Ok(membership.is_some_and(|it| it.state == "active"))
    }

    async fn has_moved_since(&self, _: &PullRequestId, _: CommentId) -> Result<bool> {
        Ok(false)
    }
}

fn reading(id: &PullRequestId, comment: CommentId) -> Request<'_> {
    match comment {
        CommentId::BesideDiff(number) => issue_comment(&id.repo, number),
        CommentId::InThread(number) => {
            Request::repo(&id.repo, &format!("/pulls/comments/{number}"), Permission::READ_PULLS)
        }
    }
}

fn grouped(mut all: Vec<Inline>, reader: &Reader) -> Vec<Thread> {
    all.sort_by_key(|it| it.written.id);
    all.dedup_by_key(|it| it.written.id);
    let mut threads = Vec::new();
    let mut thread_of = HashMap::new();
    for inline in all {
        // Replies to a deleted comment stay together.
        let parent = inline.in_reply_to_id.unwrap_or(inline.written.id);
        let at = *thread_of.entry(parent).or_insert_with(|| {
            let place = Place {
                commit: inline.original_commit_id.unwrap_or_default(),
                path: inline.path,
                side: if inline.side.as_deref() == Some("LEFT") { Side::Old } else { Side::New },
                line: inline.original_line.unwrap_or(0),
            };
            threads.push(Thread { place, comments: Vec::new(), resolved: None });
            threads.len() - 1
        });
        thread_of.insert(inline.written.id, at);
        threads[at].comments.push(reader.comment(inline.written, CommentId::InThread));
    }
    threads
}
