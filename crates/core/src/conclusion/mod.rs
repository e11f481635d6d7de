//! From a plan and its results to a report. Code, not a model, decides everything here.

mod coverage;
mod edits;
mod identity;
mod merge;
mod sift;
mod suppress;
#[cfg(test)]
mod tests;
mod verdict;
pub(crate) mod verification;

use std::cmp::Reverse;

use crate::finding::{Dropped, Finding};
use crate::job::{ReviewId, Usage};
use crate::plan::Plan;
use crate::report::{Coverage, Report, SCHEMA};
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
    let mut warnings = plan.warnings.clone();
    for warning in read.outcomes.iter().flat_map(|outcome| &outcome.warnings) {
        if !warnings.contains(warning) {
            warnings.push(warning.clone());
        }
    }

    let (mut findings, mut dropped) = identity::gather(plan, &read.outcomes);
    sift::cap_and_elevate(plan, &mut findings);
    let verified = verification::apply(plan, jobs, &read, &mut findings, &mut dropped);
    sift::by_confidence(plan, &mut findings, &mut dropped);
    suppress::mark(&plan.settings, &mut findings, &mut warnings);
    merge::duplicates(&plan.profile, &mut findings, &mut dropped);
    sift::ration_nits(plan, &mut findings, &mut dropped);
    let mut overrides = Vec::new();
    let asked = edits::apply(plan, &mut findings, &mut dropped, &mut overrides);
    for finding in &mut findings {
        let place = finding.file.as_ref().zip(finding.line_start.zip(finding.line_end));
        finding.inline =
            place.is_some_and(|(path, (first, last))| plan.shows(path, finding.side, first, last));
    }
    findings.sort_by(|a, b| {
        (Reverse(a.severity), &a.file, a.line_start).cmp(&(
            Reverse(b.severity),
            &b.file,
            b.line_start,
        ))
    });

    let verdict = verdict::decide(plan, &findings, asked, read.coverage, &read.shortfall);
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
            Coverage::Skipped if open().next().is_none() => State::Skipped,
            _ => State::Done,
        }),
        versions: plan.versions.clone(),
        model: read
            .outcomes
            .iter()
            .find_map(|outcome| outcome.model.clone())
            .or_else(|| plan.model.clone()),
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
        slices: Vec::new(),
        diagram: None,
        release: None,
    }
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
