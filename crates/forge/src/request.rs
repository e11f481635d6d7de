//! A call to a forge, before it has credentials.

use std::fmt;

use conclave_core::pull_request::{PullRequestId, Repo};
use http::{HeaderValue, Method};
use serde_json::Value;

use crate::Call;

/// The one path that may not be below the API's root.
pub(crate) const GRAPHQL: &str = "/graphql";

#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub(crate) scope: Scope<'a>,
    pub(crate) method: Method,
    /// Below the API's root, with its query.
    pub(crate) path: String,
    pub(crate) body: Option<Value>,
    pub(crate) call: Call,
    pub(crate) needs: Permission,
    pub(crate) etag: Option<HeaderValue>,
    /// Whether a redirect within the API is followed.
    pub(crate) follows: bool,
}

/// Decides which of an App's tokens is used.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    Account,
    Installation(u64),
    Repo(&'a Repo),
}

/// What to tell someone who was denied a call.
#[derive(Clone, Copy)]
pub(crate) struct Permission {
    pub(crate) github: &'static str,
    pub(crate) gitea: &'static str,
}

impl Permission {
    pub(crate) const ACCOUNT: Self = Self { github: "Metadata: read", gitea: "read:user" };
    pub(crate) const READ_CHECKS: Self = Self::to_read("Checks: read");
    pub(crate) const READ_COMMENTS: Self =
        Self { github: "Pull requests: read", gitea: "read:issue" };
    pub(crate) const READ_CONTENTS: Self = Self::to_read("Contents: read");
    pub(crate) const READ_ISSUES: Self = Self { github: "Issues: read", gitea: "read:issue" };
    pub(crate) const READ_PULLS: Self = Self::to_read("Pull requests: read");
    pub(crate) const READ_ROLES: Self = Self {
        github: "Metadata: read",
        gitea: "read:repository, and a user who is an administrator of the repository",
    };
    pub(crate) const READ_TEAMS: Self = Self {
        github: "Members: read",
        gitea: "read:organization, and a user who is in the teams that may write",
    };
    pub(crate) const READ_STATUSES: Self = Self::to_read("Commit statuses: read");
    pub(crate) const WRITE_CHECKS: Self = Self::to_write("Checks: write");
    pub(crate) const WRITE_CONTENTS: Self = Self::to_write("Contents: write");
    pub(crate) const WRITE_ISSUES: Self = Self { github: "Issues: write", gitea: "write:issue" };
    pub(crate) const WRITE_STATUSES: Self = Self::to_write("Commit statuses: write");
    const COMMENT: Self = Self { github: "Pull requests: write", gitea: "write:issue" };
    pub(crate) const REVIEW: Self =
        Self { github: "Pull requests: write", gitea: "write:repository" };
    pub(crate) const DISMISS: Self = Self {
        github: "Pull requests: write, and a place among those whom the branch's protection lets dismiss reviews",
        gitea: "write:repository, and a user who is an administrator of the repository",
    };

    const fn to_read(github: &'static str) -> Self {
        Self { github, gitea: "read:repository" }
    }

    const fn to_write(github: &'static str) -> Self {
        Self { github, gitea: "write:repository, and a user with write access to the repository" }
    }
}

impl<'a> Request<'a> {
    pub(crate) fn new(scope: Scope<'a>, path: impl Into<String>, needs: Permission) -> Self {
        let (method, path, call) = (Method::GET, path.into(), Call::Read);
        Self { scope, method, path, body: None, call, needs, etag: None, follows: true }
    }

    pub(crate) fn account(path: impl Into<String>) -> Self {
        Self::new(Scope::Account, path, Permission::ACCOUNT)
    }

    pub(crate) fn repo(repo: &'a Repo, rest: &str, needs: Permission) -> Self {
        Self::new(Scope::Repo(repo), format!("/repos/{}{rest}", repo.name), needs)
    }

    pub(crate) fn pull(id: &'a PullRequestId, rest: &str) -> Self {
        Self::repo(&id.repo, &format!("/pulls/{}{rest}", id.number), Permission::READ_PULLS)
    }

    /// A write below the pull request's reviews.
    pub(crate) fn review(
        id: &'a PullRequestId,
        method: Method,
        rest: &str,
        body: Option<Value>,
    ) -> Self {
        let read = Self::pull(id, &format!("/reviews{rest}"));
        Self { method, body, call: Call::Review, needs: Permission::REVIEW, follows: false, ..read }
    }

    /// Turns it into a write that goes before the reviews.
    pub(crate) fn verdict(self, method: Method, body: Value) -> Self {
        Self { method, body: Some(body), call: Call::Verdict, follows: false, ..self }
    }

    /// Turns it into a write about a comment, which waits its turn among the reviews.
    pub(crate) fn comment(self, method: Method, body: Value) -> Self {
        Self { call: Call::Review, needs: Permission::COMMENT, ..self.verdict(method, body) }
    }

    pub(crate) fn below(mut self, rest: &str) -> Self {
        self.path.push_str(rest);
        self
    }

    pub(crate) fn with_query(&self, query: &str) -> Self {
        let joint = if self.path.contains('?') { '&' } else { '?' };
        Self { path: format!("{}{joint}{query}", self.path), ..self.clone() }
    }
}

impl fmt::Display for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path.split('?').next().unwrap_or_default())
    }
}
