//! The calls about comments that both forges answer alike.

use std::convert::identity;

use conclave_core::pull_request::{CommentId, ForgeKind, PullRequestId, Repo};
use conclave_core::time::Time;
use http::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;

use crate::client::Client;
use crate::payloads::User;
use crate::request::{Permission, Request};
use crate::{Comment, ForgeError, Person, Reactions, Result};

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A comment of either kind.
#[derive(Deserialize)]
pub(crate) struct Written {
    pub(crate) id: u64,
    user: Option<User>,
    body: Option<String>,
    html_url: Option<String>,
    created_at: jiff::Timestamp,
    issue_url: Option<String>,
    pull_request_url: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Reaction {
    user: Option<User>,
    content: String,
}

/// The reviewer, who reads.
pub(crate) struct Reader {
    pub(crate) forge: ForgeKind,
    pub(crate) login: String,
}

impl Written {
    /// An id is unique in a repository, so it may name a comment on another pull request.
    pub(crate) fn is_on(&self, id: &PullRequestId) -> bool {
        let end = format!("/{}", id.number);
        [&self.issue_url, &self.pull_request_url].into_iter().flatten().any(|it| it.ends_with(&end))
    }
}

impl Reader {
    pub(crate) fn comment(&self, written: Written, kind: fn(u64) -> CommentId) -> Comment {
        let author = self.person(written.user);
        Comment {
            id: kind(written.id),
            is_own: author.login.eq_ignore_ascii_case(&self.login),
            author,
            body: written.body.unwrap_or_default(),
            url: written.html_url.unwrap_or_default(),
            written: Time(written.created_at.as_millisecond()),
        }
    }

    pub(crate) fn count(&self, all: Vec<Reaction>) -> Reactions {
        let mut counted = Reactions::default();
        for Reaction { user, content } in all {
            let person = self.person(user);
            if !person.is_bot && !person.login.eq_ignore_ascii_case(&self.login) {
                counted.up += u32::from(content == "+1");
                counted.down += u32::from(content == "-1");
            }
        }
        counted
    }

    fn person(&self, user: Option<User>) -> Person {
        let Some(user) = user else { return Person { login: "ghost".into(), is_bot: false } };
        // Gitea's API does not say which accounts are bots, so the name must.
        let last_word = user.login.rsplit(['-', '_', '.']).next().unwrap_or_default();
        let is_named_bot = self.forge == ForgeKind::Gitea && last_word.eq_ignore_ascii_case("bot");
        Person { is_bot: user.is_bot() || is_named_bot, login: user.login }
    }
}

impl Client {
    pub(crate) async fn comments(
        &self,
        id: &PullRequestId,
        reader: &Reader,
    ) -> Result<Vec<Comment>> {
        let mut all: Vec<Written> = self.list(&beside_diff(id), identity).await?;
        all.sort_by_key(|it| it.id);
        all.dedup_by_key(|it| it.id);
        Ok(all.into_iter().map(|it| reader.comment(it, CommentId::BesideDiff)).collect())
    }

    pub(crate) async fn say(&self, id: &PullRequestId, body: &str) -> Result<()> {
        let request = beside_diff(id).comment(Method::POST, json!({ "body": body }));
        self.send(&request).await.map(drop)
    }

    /// `comment` is the request that would read it.
    pub(crate) async fn thumb_up(&self, comment: Request<'_>) -> Result<()> {
        let request = comment.below("/reactions").comment(Method::POST, json!({ "content": "+1" }));
        unless_gone(self.send(&request).await).map(drop)
    }

    /// Whether the forge gives `login` the role of a writer or better. `None` if there is no such person.
    pub(crate) async fn has_writing_role(&self, repo: &Repo, login: &str) -> Result<Option<bool>> {
        Ok(self.role(repo, login).await?.map(|role| lets_write(&role)))
    }

    pub(crate) async fn role(&self, repo: &Repo, login: &str) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Role {
            permission: String,
        }
        let Some(login) = segment(login) else { return Ok(None) };
        let rest = format!("/collaborators/{login}/permission");
        let request = Request::repo(repo, &rest, Permission::READ_ROLES);
        let answer = self.exchange(&request).await?;
        if answer.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(answer.json::<Role>(&request)?.permission))
    }
}

pub(crate) fn lets_administer(permission: &str) -> bool {
    matches!(permission, "admin" | "owner")
}

pub(crate) fn lets_write(permission: &str) -> bool {
    matches!(permission, "write" | "admin" | "owner")
}

/// A login as one part of a path. `None` for what would name another route.
pub(crate) fn segment(login: &str) -> Option<String> {
    login.contains(|c| c != '.').then(|| utf8_percent_encode(login, IN_SEGMENT).to_string())
}

pub(crate) fn number(comment: CommentId) -> u64 {
    let (CommentId::BesideDiff(number) | CommentId::InThread(number)) = comment;
    number
}

pub(crate) fn issue_comment(repo: &Repo, number: u64) -> Request<'_> {
    Request::repo(repo, &format!("/issues/comments/{number}"), Permission::READ_COMMENTS)
}

/// Anyone may delete a comment at any time.
pub(crate) fn unless_gone<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(ForgeError::NotFound(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn beside_diff(id: &PullRequestId) -> Request<'_> {
    Request::repo(&id.repo, &format!("/issues/{}/comments", id.number), Permission::READ_COMMENTS)
}
