//! From a plan and its results to a report. Code, not a model, decides everything here.

mod carrying;
mod coverage;
pub mod dismissals;
pub(crate) mod disputes;
mod edits;
mod findings;
mod identity;
mod marks;
mod merge;
#[cfg(test)]
mod profile_tests;
pub(crate) mod recheck;
mod release;
mod remembering;
mod series;
mod sift;
mod slices;
mod suppress;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod verification;

use self::findings::Findings;
pub(crate) use self::merge::is_telling;
pub use self::remembering::remember;
use crate::finding::{Dropped, Finding};
use crate::gate::{Decided, Decision};
use crate::job::{ReviewId, Usage};
use crate::plan::Plan;
use crate::report::{Coverage, Report, Reused, SCHEMA};
use crate::stage::Jobs;
use crate::state::State;

/// Why a review is being concluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every job has ended.
    Finished,
    Overdue,
    Cancelled,
    Superseded,
    /// Its pull request was.
    Closed,
}

impl Ending {
    /// Why a job that had not ended never will.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Finished => "the pass never reported",
            Self::Overdue => "the review ran past its deadline (CONCLAVE_REVIEW_DEADLINE)",
            Self::Cancelled => "the review was cancelled",
            Self::Superseded => "the pull request has moved on",
            Self::Closed => "the pull request was closed",
        }
    }

    /// The review's state, where that does not depend on its results.
    pub fn state(self) -> Option<State> {
        match self {
            Self::Finished | Self::Overdue => None,
            Self::Cancelled | Self::Closed => Some(State::Cancelled),
            Self::Superseded => Some(State::Superseded),
        }
    }
}

pub fn conclude(id: &ReviewId, plan: &Plan, jobs: &Jobs, ending: Ending) -> Report {
    let read = coverage::account(plan, jobs, ending);
    let found = Findings::of(plan, jobs, &read);
    let verdict = verdict::decide(plan, &found.kept, found.asked, read.coverage, &read.shortfall);
    let release = release::answer(plan, &read, &found, &verdict.blocking);
    let Findings { kept: findings, dropped, overrides, verified, .. } = found;
    let warned = read.outcomes.iter().flat_map(|outcome| &outcome.warnings).chain(&read.warnings);
    let warnings = with_new(plan.warnings.clone(), warned.chain(&found.warnings));
    let undone = with_new(Vec::new(), read.outcomes.iter().flat_map(|outcome| &outcome.undone));
    let (slices, diagram) = (slices::report(&read, &findings, &dropped), slices::diagram(&read));

    let open = || findings.iter().filter(|finding| !finding.suppressed);
    let count = |label: &str| open().filter(|finding| finding.label == label).count();
    let mut usage = Usage::default();
    jobs.values().flatten().for_each(|outcome| usage += outcome.usage);

    Report {
        schema: SCHEMA,
        id: id.clone(),
        profile: plan.profile.name.clone(),
        state: ending.state().unwrap_or(match read.coverage {
            Coverage::Failed => State::Failed,
            Coverage::Skipped if open().next().is_none() && plan.decisions.is_empty() => {
                State::Skipped
            }
            _ => State::Done,
        }),
        versions: plan.versions.clone(),
        model: read
            .outcomes
            .iter()
            .find_map(|outcome| outcome.model.clone())
            .or_else(|| plan.model.clone()),
        models: crate::routing::answerers(jobs),
        change: plan.change.clone(),
        coverage: read.coverage,
        excluded: plan.excluded.clone(),
        unreviewed: read.unreviewed,
        action: verdict.action,
        reason: verdict.reason,
        blocking: verdict.blocking,
        overrides,
        passes: read.passes.into_iter().chain(verified).collect(),
        totals: plan
            .profile
            .labels
            .0
            .iter()
            .map(|label| (label.name.clone(), count(&label.name).into()))
            .collect(),
        findings,
        dropped,
        usage: usage.into(),
        warnings,
        pull_request: None,
        decisions: plan.decisions.clone(),
        layout: plan.profile.report,
        papers: plan.papers.clone(),
        tier: plan.tier.clone(),
        slices,
        diagram,
        release,
        undone,
        reused: Reused::by(plan),
    }
}

/// Adds a decision to the plan, and with it what must outlast the retries and reruns to come.
pub fn record(plan: &mut Plan, jobs: &Jobs, decided: Decided) {
    let read = coverage::account(plan, jobs, Ending::Finished);
    let Findings { series, marked, .. } = Findings::of(plan, jobs, &read);
    plan.numbered = series.into_numbered();
    if let Decision::Rerun { .. } = decided.decision {
        plan.carried.marked = marked;
    }
    plan.decisions.push(decided);
}

fn with_new<'a>(mut lines: Vec<String>, more: impl Iterator<Item = &'a String>) -> Vec<String> {
    for line in more {
        if !lines.contains(line) {
            lines.push(line.clone());
        }
    }
    lines
}

/// A finding, and those that were merged into it.
pub(crate) fn with_members<'a>(
    finding: &'a Finding,
    dropped: &'a [Dropped],
) -> impl Iterator<Item = &'a Finding> {
    let member = |id: &String| dropped.iter().map(|it| &it.finding).find(|it| it.id == *id);
    [finding].into_iter().chain(finding.related_to.iter().filter_map(member))
}

/// Moves to `dropped` each finding for which `reason`, given its index, has one.
fn drop_where(
    findings: &mut Vec<Finding>,
    dropped: &mut Vec<Dropped>,
    mut reason: impl FnMut(usize, &Finding) -> Option<String>,
) {
    for (index, finding) in std::mem::take(findings).into_iter().enumerate() {
        match reason(index, &finding) {
            Some(reason) => dropped.push(finding.dropped(reason)),
            None => findings.push(finding),
        }
    }
}
