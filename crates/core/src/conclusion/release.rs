//! A release gate's answer: whether to ship, why not, and where the work goes back to.

use super::coverage::Account;
use super::identity::{Origin, conform, fingerprint};
use super::{Findings, sift, with_members};
use crate::finding::{CHECKS_PASS, Finding, Severity};
use crate::plan::Plan;
use crate::release::{Phase, REGRESSION_RULE, Readiness, Release};
use crate::report::Coverage;

/// A verification that no longer passes blocks as a finding of the checks does, and nothing suppresses it.
pub(super) fn add_regression(plan: &Plan, found: &mut Findings) {
    let regressed = plan.papers.verified == Some(false) && plan.carried.was_verified;
    if plan.profile.release.is_none() || !regressed {
        return;
    }
    let mut finding = Finding {
        id: REGRESSION_RULE.into(),
        pass: CHECKS_PASS.into(),
        rule: Some(REGRESSION_RULE.into()),
        title: "Make the verification pass again".into(),
        body: "It passed in an earlier run on this work, and now it fails.".into(),
        confidence: 1.0,
        ..Finding::default()
    };
    finding.fingerprint = fingerprint(&finding);
    sift::rate(&plan.profile.labels, &mut finding, Severity::BLOCKER);
    conform(&plan.profile, &mut finding);
    found.origins.insert(finding.id.clone(), Origin { identity: finding.id.clone(), bundle: None });
    found.kept.push(finding);
}

/// `blocking` has the ids of the findings that block.
pub(super) fn answer(
    plan: &Plan,
    read: &Account,
    found: &Findings,
    blocking: &[String],
) -> Option<Release> {
    let rules = plan.profile.release.as_ref()?;
    let blockers: Vec<&Finding> =
        found.kept.iter().filter(|it| blocking.contains(&it.id)).collect();
    let refusal = |it: &&Finding| match it.rule.as_deref() {
        Some(REGRESSION_RULE) => "The verification no longer passes.".to_owned(),
        _ if it.severity >= Severity::CRITICAL => {
            format!("{} is {}, and has not been addressed.", it.id, it.label)
        }
        _ => {
            let category = it.category.as_deref().unwrap_or_default();
            format!("{} is a {category} issue that nobody has triaged.", it.id)
        }
    };
    let mut refusals = plan.papers.gaps.clone();
    let is_complete = read.coverage == Coverage::Complete;
    if refusals.is_empty() && !is_complete {
        let why = read.shortfall.trim_end_matches('.');
        refusals.push(format!("The review is not complete: {why}."));
    }
    refusals.extend(blockers.iter().map(refusal));

    // An issue that awaits triage counts too: `ready-to-ship` never stands beside a refusal.
    let verdict = match (!blockers.is_empty(), is_complete) {
        _ if !plan.papers.gaps.is_empty() => Readiness::Blocked,
        (true, _) => Readiness::NeedsChanges,
        (false, true) => Readiness::ReadyToShip,
        (false, false) => Readiness::Blocked,
    };
    let mut causes = blockers.iter().flat_map(|it| with_members(it, &found.dropped));
    let is_design =
        causes.any(|it| it.category.as_ref().is_some_and(|it| rules.design.contains(it)));
    let phase = if is_design { Phase::Design } else { Phase::Implementation };
    let is_open = |id: &&String| found.kept.iter().any(|finding| finding.id == **id);
    Some(Release {
        verdict,
        refusals,
        go_back_to: (!blockers.is_empty()).then_some(phase),
        marked: found.marked.clone(),
        reopened: found.reopened.iter().filter(is_open).cloned().collect(),
    })
}
