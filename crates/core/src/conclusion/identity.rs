//! Gives each finding its id, for this review, and its fingerprint, for all reviews.

use std::collections::HashMap;

use crate::finding::{CUSTOM_RULE_CATEGORY, Dropped, Finding, LINT_PASS, Severity};
use crate::job::Outcome;
use crate::plan::Plan;

/// All that the checks and the passes reported. Ids follow the order of the plan, never that of arrival.
pub(super) fn gather(plan: &Plan, outcomes: &[&Outcome]) -> (Vec<Finding>, Vec<Dropped>) {
    let checks = plan.checks.iter().cloned().map(|mut finding| {
        let minor_rule = finding.category.as_deref() == Some(CUSTOM_RULE_CATEGORY)
            && finding.severity <= Severity::MINOR;
        if let Some(nits) = plan.profile.nits.as_ref().filter(|_| minor_rule) {
            finding.pass.clone_from(&nits.pass);
        }
        finding.label = plan.profile.labels.name_for(finding.severity).into();
        finding
    });
    let mut findings: Vec<Finding> = checks
        .chain(outcomes.iter().flat_map(|outcome| outcome.findings.iter().cloned()))
        .collect();
    let mut dropped: Vec<Dropped> =
        outcomes.iter().flat_map(|outcome| outcome.dropped.iter().cloned()).collect();

    let mut counts: HashMap<&str, u32> = HashMap::new();
    for finding in findings.iter_mut().chain(dropped.iter_mut().map(|dropped| &mut dropped.finding))
    {
        let modelless = if finding.pass == LINT_PASS { LINT_PASS } else { "chk" };
        let prefix = plan.profile.pass(&finding.pass).map_or(modelless, |pass| &pass.id_prefix);
        let count = counts.entry(prefix).or_default();
        *count += 1;
        finding.id = format!("{prefix}-{count:03}");
        finding.fingerprint = fingerprint(finding);
    }
    (findings, dropped)
}

/// A hash of the file, the kind of concern and the code, so that it outlasts moved lines and other wording.
pub(super) fn fingerprint(finding: &Finding) -> String {
    let kind = finding.rule.as_ref().or(finding.category.as_ref()).unwrap_or(&finding.pass);
    let mut hasher = blake3::Hasher::new();
    for part in [finding.file.as_deref().unwrap_or_default(), kind] {
        hasher.update(part.as_bytes()).update(b"\0");
    }
    // Only the title tells apart two findings that quote no code.
    for word in finding.quote.as_ref().unwrap_or(&finding.title).split_whitespace() {
        hasher.update(word.as_bytes());
    }
    hasher.finalize().to_hex()[..16].to_owned()
}
