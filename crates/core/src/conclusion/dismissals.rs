//! What may be dismissed, and which findings the plan's dismissals hold for.

use std::collections::HashSet;

use super::verdict::blocks;
use super::{Findings, with_members};
use crate::dismissal::{Dismissed, MAX_REASON_BYTES};
use crate::finding::{Dismissal, Dropped, Finding, Severity, Status};
use crate::plan::Plan;
use crate::release::REGRESSION_RULE;
use crate::report::Report;

/// The record of dismissing one of `report`'s findings. The error says why it may not be, and what to do.
pub fn dismiss(
    plan: &Plan,
    report: &Report,
    finding: &Finding,
    mut dismissal: Dismissal,
) -> Result<Dismissed, String> {
    let Finding { id, label, .. } = finding;
    // An old review may still show a dismissal that has been taken back.
    let suppressed = finding.suppressed && finding.dismissal.is_none();
    let blocked = blocks(plan, &Finding { suppressed, ..finding.clone() });
    let reason = dismissal.reason.trim();
    dismissal.reason = reason[..reason.floor_char_boundary(MAX_REASON_BYTES)].into();
    if plan.profile.release.is_some() && finding.rule.as_deref() == Some(REGRESSION_RULE) {
        return Err("a verification cannot be dismissed: make it pass, and review again".into());
    }
    if is_past_waiving(plan, finding) {
        return Err(format!(
            "{id} is {label}, which a release gate lets nobody dismiss: fix it and mark it addressed, or dispute it"
        ));
    }
    if plan.profile.release.is_some() && blocked && dismissal.reason.is_empty() {
        return Err(format!("{id} awaits triage, so dismissing it needs a reason: give one"));
    }
    let mut own = fingerprints(finding, &report.findings, &report.dropped).into_iter();
    Ok(Dismissed {
        fingerprint: own.next().unwrap_or_default(),
        merged: own.collect(),
        severity: finding.severity,
        blocked,
        dismissal,
    })
}

/// A finding's own, then those of its members, but for any that another finding goes by.
pub fn fingerprints(finding: &Finding, kept: &[Finding], dropped: &[Dropped]) -> Vec<String> {
    let members = with_members(finding, dropped).skip(1).map(|it| &it.fingerprint);
    let members = members.filter(|member| kept.iter().all(|it| it.fingerprint != **member));
    [&finding.fingerprint].into_iter().chain(members).cloned().collect()
}

/// A dismissed finding stays in the report, even if it was among the `surplus`.
pub(super) fn apply(plan: &Plan, found: &mut Findings, surplus: &mut HashSet<String>) {
    if plan.dismissed.is_empty() {
        return;
    }
    let kept: HashSet<String> = found.kept.iter().map(|it| it.fingerprint.clone()).collect();
    for place in 0..found.kept.len() {
        let own = fingerprints(&found.kept[place], &found.kept, &found.dropped);
        let finding = &mut found.kept[place];
        // Beside the dismissed finding itself, one that only looks like a former member is another defect.
        let is_of = |it: &&Dismissed| match kept.contains(&it.fingerprint) {
            true => it.fingerprint == own[0],
            false => own.iter().any(|own| it.names(own)),
        };
        let named = || plan.dismissed.iter().filter(is_of);
        let Some(Dismissed { dismissal, .. }) = named().find(|it| holds(plan, it, finding)) else {
            finding.notes.extend(named().next().map(|it| lapse(plan, it, finding)));
            continue;
        };
        let blocked = blocks(plan, finding);
        finding.status = Status::Dismissed;
        finding.suppressed = true;
        finding.suppressed_by = Some(format!("dismissed by {}", dismissal.who));
        finding.dismissal = Some(dismissal.clone());
        found.overrides.extend(finding.dismissal_line().filter(|_| blocked));
        found.reopened.retain(|id| *id != finding.id);
        surplus.remove(&finding.id);
    }
}

/// A line for each dismissal that bears on the verdict, whose reason must not pass over it.
pub(super) fn weighty(plan: &Plan, findings: &[Finding]) -> Vec<String> {
    let needs_triage =
        |it| plan.profile.release.as_ref().is_some_and(|rules| rules.needs_triage(it));
    let weighty = findings.iter().filter(|it| it.severity >= Severity::MAJOR || needs_triage(it));
    weighty.filter_map(Finding::dismissal_line).collect()
}

fn holds(plan: &Plan, dismissed: &Dismissed, finding: &Finding) -> bool {
    !is_past_waiving(plan, finding)
        && finding.severity.gravity() <= dismissed.severity.gravity()
        && (dismissed.blocked || !blocks(plan, finding))
}

/// What a release gate does not let anyone defer, it does not let them dismiss.
fn is_past_waiving(plan: &Plan, finding: &Finding) -> bool {
    plan.profile.release.is_some() && finding.severity >= Severity::CRITICAL
}

fn lapse(plan: &Plan, dismissed: &Dismissed, finding: &Finding) -> String {
    let who = &dismissed.dismissal.who;
    if is_past_waiving(plan, finding) && dismissed.severity >= Severity::CRITICAL {
        format!("{who} had dismissed it, which a release gate does not accept.")
    } else {
        format!("{who} had dismissed it, when it was thought less grave.")
    }
}
