//! The report of a review. Its JSON form is `--format json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::diff::FileStatus;
use crate::finding::{Dropped, Finding};
use crate::gate::Decided;
use crate::job::{ReviewId, Usage};
use crate::papers::Papers;
use crate::parts::Diagram;
use crate::plan::Plan;
use crate::profile::Layout;
use crate::release::{Readiness, Release};
use crate::routing::PassModel;
use crate::state::State;

pub const SCHEMA: u32 = 1;

/// The reason of a review that was never made. Stored reports are known by it, so it must stay.
pub const PAUSED: &str = "reviews are paused. Comment `/conclave review` or `/conclave resume`";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub schema: u32,
    pub id: ReviewId,
    pub profile: String,
    pub state: State,
    pub versions: Versions,
    /// `None` when only the deterministic checks ran.
    pub model: Option<String>,
    /// The models that answered, by pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<PassModel>,
    pub change: ChangeSummary,
    pub coverage: Coverage,
    pub excluded: Vec<Excluded>,
    pub unreviewed: Vec<Unreviewed>,
    pub action: Action,
    /// Why that action, as one sentence.
    pub reason: String,
    /// The ids of the findings that block.
    pub blocking: Vec<String>,
    /// Who dismissed, marked, removed or lowered a blocking finding, and which.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<String>,
    pub passes: Vec<PassReport>,
    /// Most severe first.
    pub findings: Vec<Finding>,
    pub dropped: Vec<Dropped>,
    /// A count for each of the profile's labels, most severe first, without the suppressed.
    pub totals: Map<String, Value>,
    pub usage: UsageReport,
    pub warnings: Vec<String>,
    pub pull_request: Option<PullRequestReport>,
    /// What was decided at the gate, oldest first.
    pub decisions: Vec<Decided>,
    pub layout: Layout,
    #[serde(skip_serializing_if = "Papers::is_empty")]
    pub papers: Papers,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub slices: Vec<SliceReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diagram: Option<Diagram>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
    /// The rules of the profile's format that replies still broke when their bounces ran out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undone: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused: Option<Reused>,
}

/// The work of earlier reviews that this one did not do again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reused {
    /// The last review of the change.
    pub review: ReviewId,
    /// For each file, the passes.
    pub files: BTreeMap<String, Vec<String>>,
}

impl Reused {
    pub fn by(plan: &Plan) -> Option<Self> {
        let mut files = BTreeMap::<String, Vec<String>>::new();
        for pass in &plan.profile.passes {
            for path in plan.reused(&pass.name) {
                files.entry(path.clone()).or_default().push(pass.name.clone());
            }
        }
        (!files.is_empty())
            .then(|| Self { review: plan.recall.review.clone().unwrap_or_default(), files })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SliceReport {
    pub name: String,
    /// The ids of the open findings in it.
    pub findings: Vec<String>,
    /// Why it was not modelled, if so.
    pub skipped: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequestReport {
    pub url: String,
    pub repository: String,
    pub number: u64,
    /// The action as the forge gets it. It is `COMMENT_ONLY` where the operator allows no more.
    pub posts_as: Action,
    /// Why the review is waiting for a person, while it is.
    pub held: Option<String>,
    /// The review's own web address, once it has been posted.
    pub posted: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Versions {
    pub program: String,
    pub prompts: String,
    pub settings: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangeSummary {
    pub title: String,
    pub base: Option<String>,
    pub head: Option<String>,
    pub files: Vec<FileSummary>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSummary {
    pub path: String,
    pub old_path: Option<String>,
    pub status: FileStatus,
    /// `None` for a binary file, as is `deleted`.
    pub added: Option<usize>,
    pub deleted: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    Complete,
    #[default]
    Partial,
    Skipped,
    Failed,
}

/// A file left out of model passes on purpose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excluded {
    pub path: String,
    pub reason: String,
}

/// A file that a pass should have read and did not, because of an error or a budget.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unreviewed {
    pub path: String,
    pub pass: String,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Action {
    Approve,
    RequestChanges,
    #[default]
    CommentOnly,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassReport {
    pub name: String,
    pub status: PassStatus,
    /// For a skipped pass, why it was skipped.
    pub summary: Option<String>,
    pub key_concern: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PassStatus {
    Completed,
    #[default]
    Skipped,
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageReport {
    pub calls: u64,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// `None` where the price is unknown.
    pub cost_usd: Option<f64>,
}

impl Report {
    /// Its commit was pushed while the pull request was paused, so nothing has read it.
    pub fn is_paused(&self) -> bool {
        self.state == State::Cancelled && self.reason == PAUSED
    }

    /// The report of a review that has no results: one under way, or one that ended before it was planned.
    pub fn bare(id: ReviewId, title: String, state: State, reason: String) -> Self {
        Self {
            schema: SCHEMA,
            id,
            state,
            change: ChangeSummary { title, ..ChangeSummary::default() },
            coverage: match state {
                State::Failed => Coverage::Failed,
                State::Skipped => Coverage::Skipped,
                _ => Coverage::Partial,
            },
            reason,
            usage: Usage::default().into(),
            ..Self::default()
        }
    }

    /// The findings that count: all but the suppressed.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.suppressed)
    }

    /// The exit code that scripts rely on.
    pub fn exit_code(&self) -> u8 {
        if !self.blocking.is_empty() {
            2
        } else if self.coverage == Coverage::Failed || self.state == State::Failed {
            1
        } else if !self.unreviewed.is_empty()
            || !self.papers.gaps.is_empty()
            || self.release.as_ref().is_some_and(|it| it.verdict == Readiness::Blocked)
            || matches!(self.state, State::Cancelled | State::Superseded)
        {
            3
        } else {
            0
        }
    }
}

impl From<Usage> for UsageReport {
    fn from(usage: Usage) -> Self {
        let Usage { calls, input_tokens, cached_tokens, output_tokens, .. } = usage;
        Self { calls, input_tokens, cached_tokens, output_tokens, cost_usd: usage.cost_usd() }
    }
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Approve => "APPROVE",
            Self::RequestChanges => "REQUEST_CHANGES",
            Self::CommentOnly => "COMMENT_ONLY",
        }
    }
}

impl Coverage {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Partial => "partial",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
        }
    }
}
