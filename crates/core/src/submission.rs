//! A request for a review, as intake stores it. It holds no detected secret.

use serde::{Deserialize, Serialize};

use crate::background::Background;
use crate::change::{Change, Document, SettingsFile};
use crate::finding::Finding;
use crate::pull_request::PullRequest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submission {
    pub source: Source,
    pub choices: Choices,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The caller sent the change.
    Sent(Box<Masked>),
    /// Planning fetches it.
    Remote(Box<RemoteChange>),
    /// Planning fetches the commits that the pull request had when it was read.
    PullRequest { pull_request: Box<PullRequest>, settings: Option<SettingsFile> },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Masked {
    pub change: Change,
    /// The secrets that masking found on added lines. They cannot be found again.
    pub secrets: Vec<Finding>,
    /// What the caller found around the change, in a repository that the gateway cannot read.
    pub background: Option<Background>,
    /// What intake could not use.
    pub warnings: Vec<String>,
    pub home: Home,
}

/// Where a change belongs. Whoever took it in says so, and never the change itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Home {
    /// `owner/repo`, or a checkout's folder. Empty where nothing says.
    pub repository: String,
    pub site: Site,
    pub pull_request: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Site {
    /// It came as a patch, under a repository that the caller's token covers.
    #[default]
    Sent,
    /// The path of the terminal's own.
    Checkout(String),
    /// It was fetched from there.
    Host(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteChange {
    pub url: String,
    pub revisions: Revisions,
    /// Where empty, the commits' own is used. The same goes for `description`.
    pub title: String,
    pub description: String,
    /// In place of the repository's own.
    pub settings: Option<SettingsFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Revisions {
    /// With no base, from the default branch.
    Range {
        base: Option<String>,
        head: String,
    },
    PullRequest {
        number: u64,
    },
}

/// What a caller asked for, over the repository's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub profile: Option<String>,
    /// Empty leaves it to the settings.
    pub passes: Vec<String>,
    pub no_verify: bool,
    /// Linters' results, not yet matched with the change.
    pub lints: Vec<Finding>,
    /// The files of a profile that the caller brings, by their names in its folder.
    pub profile_files: Vec<Document>,
    pub tier: Option<String>,
    pub spec: Option<Document>,
    pub plan: Option<Document>,
    /// Whether the change's verification passed.
    pub verified: Option<bool>,
    /// Within a repository, submissions with one key are versions of one change.
    pub change_key: Option<String>,
    pub afresh: Afresh,
}

/// The work that is to be done again, although an earlier review has completed it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Afresh {
    #[default]
    Nothing,
    Passes(Vec<String>),
    Everything,
}

impl Afresh {
    pub(crate) fn includes(&self, pass: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Passes(passes) => passes.iter().any(|it| it.eq_ignore_ascii_case(pass)),
            Self::Everything => true,
        }
    }

    /// The work of both.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, one) | (one, Self::Nothing) => one,
            (Self::Passes(mut passes), Self::Passes(more)) => {
                passes.extend(more);
                passes.sort();
                passes.dedup();
                Self::Passes(passes)
            }
            _ => Self::Everything,
        }
    }
}

impl Source {
    pub fn title(&self) -> &str {
        match self {
            Self::Sent(masked) => &masked.change.about.title,
            Self::Remote(remote) => &remote.title,
            Self::PullRequest { pull_request, .. } => &pull_request.title,
        }
    }
}

impl RemoteChange {
    /// Lays the caller's title and description, where given, over the change's own.
    pub fn retitle(&self, title: &mut String, description: &mut String) {
        for (own, given) in [(title, &self.title), (description, &self.description)] {
            if !given.is_empty() {
                own.clone_from(given);
            }
        }
    }

    pub fn describe(&self, mut pull_request: PullRequest) -> PullRequest {
        self.retitle(&mut pull_request.title, &mut pull_request.description);
        pull_request
    }
}
