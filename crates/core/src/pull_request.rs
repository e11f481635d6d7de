//! Pull requests, and the ways that people name them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// Each costs a request to the forge.
const MAX_LINKED_ISSUES: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeKind {
    #[default]
    Github,
    /// Forgejo too.
    Gitea,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repo {
    pub forge: ForgeKind,
    /// `owner/repo`, in lower case.
    pub name: String,
    /// The GitHub App's installation, where a webhook has told it.
    pub installation: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequestId {
    pub repo: Repo,
    pub number: u64,
}

/// A pull request as its forge showed it at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequest {
    pub id: PullRequestId,
    /// Its web page.
    pub url: String,
    /// Where the base repository is fetched from. It serves a fork's commits too.
    pub clone_url: String,
    pub title: String,
    pub description: String,
    pub author: String,
    pub author_is_bot: bool,
    /// A commit id.
    pub head: String,
    pub head_branch: String,
    pub base_branch: String,
    /// The base's commit as the forge last saw it. Only a closed pull request is compared with it.
    pub base: String,
    pub draft: bool,
    pub open: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub merged: bool,
    pub labels: Vec<String>,
    pub updated: Time,
}

/// An issue that a pull request says it closes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
}

/// The checks and statuses of a commit by name, Conclave's own left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ci {
    pub passed: Vec<String>,
    pub pending: Vec<String>,
    /// Each with the line that it gave as its reason, if any.
    pub failed: Vec<(String, String)>,
}

/// A commit that a merge queue wants checked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergeGroup {
    pub repo: Repo,
    pub head: String,
    /// Such as `refs/heads/gh-readonly-queue/main/pr-12-…`.
    pub head_ref: String,
    pub base: String,
}

/// What a webhook gives cause to do. Nothing else in its payload is believed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hint {
    /// Read the pull request. `head` is what the payload said it would show.
    Changed {
        pull_request: PullRequestId,
        head: String,
    },
    /// Someone asked for this commit's check to be run again.
    Rerequested {
        repo: Repo,
        head: String,
    },
    MergeGroup(MergeGroup),
    /// Read this new comment, which may be a command or a reply in a thread. It may be the reviewer's own.
    /// Gitea does not say which kind it is, so its id is always `InThread` until it has been read.
    Comment {
        id: PullRequestId,
        comment: CommentId,
    },
    /// Gitea names none of the comments that come with a review, and any may be a reply in a thread.
    /// Read the threads, and take each reply that has not been handled as a `Comment`.
    Replies {
        id: PullRequestId,
    },
}

/// A forge may number the two kinds apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommentId {
    BesideDiff(u64),
    InThread(u64),
}

impl ForgeKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Github => "github",
            Self::Gitea => "gitea",
        }
    }
}

impl PullRequest {
    /// What a review depends on. When it changes, a new generation supersedes the last.
    pub fn revision(&self) -> String {
        format!("{} {}", self.merge(), if self.draft { "draft" } else { "ready" })
    }

    /// The head, and the branch that it would go into.
    pub fn merge(&self) -> String {
        format!("{} {}", self.head, self.base_branch)
    }

    /// The issues of its own repository that it says it fixes, closes or resolves.
    /// Another repository's may be private to it, and so is never read.
    pub fn linked_issues(&self) -> Vec<u64> {
        const KEYWORDS: [&str; 9] = [
            "fix", "fixes", "fixed", "close", "closes", "closed", "resolve", "resolves", "resolved",
        ];
        let text = format!("{}\n{}", self.title, self.description).to_lowercase();
        let words: Vec<&str> = text.split_whitespace().collect();
        let own = |place: &str| {
            let page = place
                .strip_suffix("/issues/")
                .is_some_and(|url| self.url.to_lowercase().starts_with(&format!("{url}/pull")));
            page || place
                .strip_suffix('#')
                .is_some_and(|name| name.is_empty() || name == self.id.repo.name)
        };
        let mut numbers = Vec::new();
        for pair in words
            .windows(2)
            .filter(|pair| KEYWORDS.contains(&pair[0].trim_matches(|c: char| !c.is_alphabetic())))
        {
            let target = pair[1].trim_end_matches(|c: char| c.is_ascii_punctuation());
            let place = target.trim_end_matches(|c: char| c.is_ascii_digit());
            let number = target[place.len()..]
                .parse()
                .ok()
                .filter(|number| own(place) && !numbers.contains(number));
            numbers.extend(number.filter(|_| numbers.len() < MAX_LINKED_ISSUES));
        }
        numbers
    }
}

impl fmt::Display for PullRequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.repo.name, self.number)
    }
}

/// A pull request as a person wrote it: its address, `owner/repo#12`, `#12` or `12`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    /// The repository's web address.
    pub url: Option<String>,
    pub repository: Option<String>,
    pub number: u64,
}

impl Mention {
    pub fn parse(text: &str) -> Option<Self> {
        let number = |digits: &str| {
            let number =
                digits.parse::<u32>().ok().filter(|number| *number > 0 && !digits.starts_with('+'));
            number.map(u64::from)
        };
        let Some((scheme, rest)) = text.split_once("://") else {
            let (repository, digits) = text.rsplit_once('#').unwrap_or(("", text));
            let named =
                repository.contains('/') && crate::access::repository_name(repository).is_ok();
            let repository = if named {
                Some(repository.to_owned())
            } else {
                repository.is_empty().then_some(None)?
            };
            return Some(Self { url: None, repository, number: number(digits)? });
        };
        // An address copied from a browser may go on to a tab, a query or a comment.
        let parts: Vec<&str> = rest.split(['?', '#']).next()?.split('/').collect();
        let is_marker =
            |at: &usize| matches!(parts[*at], "pull" | "pulls") && number(parts[at + 1]).is_some();
        let at =
            (3..parts.len() - 1).find(is_marker).filter(|_| matches!(scheme, "http" | "https"))?;
        let repository = parts[at - 2..at].join("/");
        crate::access::repository_name(&repository).ok()?;
        Some(Self {
            url: Some(format!("{scheme}://{}", parts[..at].join("/"))),
            repository: Some(repository),
            number: number(parts[at + 1])?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read() {
        for (text, url, repository) in [
            ("12", None, None),
            ("#12", None, None),
            ("acme/shop#12", None, Some("acme/shop")),
            (
                "https://github.com/acme/pull/pull/12/files?w=1#r3",
                Some("https://github.com/acme/pull"),
                Some("acme/pull"),
            ),
            (
                "http://git.test:3000/forge/acme/shop/pulls/12/",
                Some("http://git.test:3000/forge/acme/shop"),
                Some("acme/shop"),
            ),
        ] {
            let (url, repository) = (url.map(Into::into), repository.map(Into::into));
            assert_eq!(
                Mention::parse(text),
                Some(Mention { url, repository, number: 12 }),
                "{text}"
            );
        }
    }

    #[test]
    fn only_the_repositorys_own_issues_are_linked() {
        let description = "Fixes #1, **closes:** Acme/Shop#2. (resolved https://git.test/acme/shop/issues/3)\nfixes #1 \
            fixes other/shop#4 fixes https://git.test/acme/vault/issues/5 see #6 prefixes #7 fixes 8";
        let url = "https://git.test/acme/shop/pull/9".into();
        let mut pull_request =
            PullRequest { url, description: description.into(), ..PullRequest::default() };
        pull_request.id.repo.name = "acme/shop".into();
        assert_eq!(pull_request.linked_issues(), [1, 2, 3]);
    }

    #[test]
    fn other_targets_are_not_pull_requests() {
        for text in [
            "",
            "0",
            "+1",
            "main",
            "fix#12",
            "a..b",
            "https://",
            "https://github.com/a/b",
            "ssh://h/a/b/pull/1",
            "https://h/a/../pull/1",
            "https://h///pull/1",
            "https://h/a/b c/pull/1",
        ] {
            assert_eq!(Mention::parse(text), None, "{text}");
        }
    }
}
