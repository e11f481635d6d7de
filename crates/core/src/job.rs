//! A job is one pass over one bundle: what a worker is given, and what it reports.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::budget::{Bill, Need};
use crate::bundle::Bundle;
use crate::codebase::Reach;
use crate::command::Question;
use crate::finding::{Dropped, Finding, Verification, Vocabulary};
use crate::parts::{Diagram, Slice};
use crate::profile::{Part, Shape};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ReviewId(pub String);

/// Names a job within its review.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobKey {
    pub pass: String,
    pub bundle: u32,
    /// Tells apart the runs of one pass over one bundle.
    pub round: u32,
}

/// The start of a prompt. It is the same for every pass over a bundle, so a provider can cache it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dossier {
    /// The profile's general instructions.
    pub instructions: String,
    pub vocabulary: Vocabulary,
    /// The shared context, laid out once for all bundles.
    pub context: String,
    pub bundle: Bundle,
    pub reach: Reach,
    /// Whether a gateway holds any file whole, and so can say if a suggestion parses.
    pub has_files: bool,
    pub shape: Shape,
    /// The ids of the bug patterns that the context lists.
    pub patterns: Vec<String>,
    /// The paths of the spec and the plan that the context holds.
    pub papers: Vec<String>,
    /// The policy's globs of the models that may read it. `None` allows any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_models: Option<Vec<String>>,
}

/// The end of a prompt: what one pass is to do with a dossier.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    pub pass: String,
    pub instructions: String,
    /// The pass's concerns, such as `missing-test`.
    pub categories: Vec<String>,
    /// The language to write findings in, such as `en`.
    pub language: String,
    /// Known advisories for the change's dependencies, one line each.
    pub advisories: Vec<String>,
    /// What linters, and the passes that this one sees, found in the bundle, most severe first.
    pub earlier: Vec<Finding>,
    /// Findings to judge. A job that has any reviews nothing itself.
    pub claims: Vec<Finding>,
    /// What a person holds against the one claim.
    pub objection: Option<String>,
    /// What a person asks about the one claim. The answer is the outcome's summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// The parts that it is to return.
    pub returns: Vec<Part>,
    pub lists_only: bool,
    /// The one slice that it is to model.
    pub slice: Option<Slice>,
    /// It is for the operator's model for trivial changes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trivial: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The claim's.
    pub id: String,
    pub verdict: Verification,
    pub reason: String,
}

/// What came of one attempt at a job. A failed attempt may still carry good findings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub summary: Option<String>,
    pub key_concern: Option<String>,
    /// Each stands on real code.
    pub findings: Vec<Finding>,
    pub dropped: Vec<Dropped>,
    pub verdicts: Vec<Verdict>,
    pub slices: Vec<Slice>,
    pub diagram: Option<Diagram>,
    pub warnings: Vec<String>,
    /// The rules of the profile's format that the reply still broke when its bounces ran out.
    pub undone: Vec<String>,
    pub failure: Option<Failure>,
    /// The model that was asked.
    pub model: Option<String>,
    /// The model that should have been, where `model` is its fallback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback_for: Option<String>,
    /// The worker had no model named, so it read nothing.
    pub no_model: bool,
    pub usage: Usage,
    /// What the attempt is to be charged. The store takes it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bill: Option<Bill>,
    /// The job is to wait until it can have this allowance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs: Option<Need>,
    /// The failure is that a budget is spent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub out_of_budget: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Names the cause and, where there is one, the cure.
    pub reason: String,
    /// The files left unreviewed. `None` means the whole bundle.
    pub paths: Option<Vec<String>>,
    pub retry: Retry,
}

/// Whether another attempt could go better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Retry {
    Never,
    Later,
    /// The job itself is not at fault, so waiting uses up no attempt.
    Wait {
        millis: u64,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Requests that the model answered.
    pub calls: u64,
    /// All input, cached or not.
    pub input_tokens: u64,
    /// The part of the input that was read from the provider's cache.
    pub cached_tokens: u64,
    pub output_tokens: u64,
    /// In billionths of a dollar, so that a sum does not depend on its order.
    pub nano_usd: u64,
    /// Some call had no known price.
    pub unpriced: bool,
}

impl Outcome {
    pub fn failed(reason: impl Into<String>, retry: Retry) -> Self {
        Self {
            failure: Some(Failure { reason: reason.into(), paths: None, retry }),
            ..Self::default()
        }
    }
}

impl Usage {
    pub fn cost_usd(&self) -> Option<f64> {
        (!self.unpriced).then_some(self.nano_usd as f64 / 1e9)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.nano_usd = self.nano_usd.saturating_add(other.nano_usd);
        self.unpriced = self.unpriced || other.unpriced;
    }
}

impl fmt::Display for ReviewId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.pass, self.bundle, self.round)
    }
}
