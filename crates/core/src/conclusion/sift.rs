//! The profile's rules on how grave a finding may be, how sure it must be, and how many nits are worth reading.

use std::collections::HashSet;

use super::drop_where;
use crate::finding::{Dropped, Finding, Severity};
use crate::glob::Globs;
use crate::plan::Plan;

pub(super) fn cap_and_elevate(plan: &Plan, findings: &mut [Finding]) {
    let rules = plan.settings.path_rules.iter().filter(|rule| rule.elevate_security);
    let sensitive: Vec<Globs> = rules.map(|rule| Globs::checked(&[&rule.pattern])).collect();
    for finding in findings {
        let Some(pass) = plan.profile.pass(&finding.pass) else { continue };
        let category_cap = finding.category.as_ref().and_then(|category| {
            // A pass may stray into another's concern, and the concern's cap still holds.
            plan.profile.passes.iter().find_map(|pass| pass.category_caps.get(category).copied())
        });
        let mut severity =
            [pass.cap, category_cap].into_iter().flatten().fold(finding.severity, Severity::min);
        let is_sensitive = |path: &String| sensitive.iter().any(|globs| globs.matches(path));
        if pass.elevated && finding.file.as_ref().is_some_and(is_sensitive) {
            severity = match severity {
                Severity::MINOR => Severity::MAJOR,
                Severity::MAJOR => Severity::CRITICAL,
                other => other,
            };
        }
        if severity != finding.severity {
            finding.severity = severity;
            finding.label = plan.profile.labels.name_for(severity).into();
        }
    }
}

pub(super) fn by_confidence(plan: &Plan, findings: &mut Vec<Finding>, dropped: &mut Vec<Dropped>) {
    drop_where(findings, dropped, |_, finding| {
        let own = plan.profile.pass(&finding.pass).into_iter().flat_map(|pass| &pass.keep);
        let rows =
            plan.profile.keep.iter().chain(own).filter(|row| finding.severity >= row.severity);
        let needed = rows.map(|row| row.confidence).reduce(f64::min)?;
        (finding.confidence < needed).then(|| {
            format!(
                "low confidence: {} is below the {needed} that a {} needs",
                finding.confidence, finding.label
            )
        })
    });
}

pub(super) fn ration_nits(plan: &Plan, findings: &mut Vec<Finding>, dropped: &mut Vec<Dropped>) {
    let Some(nits) = &plan.profile.nits else { return };
    let counts = |finding: &Finding| {
        finding.pass == nits.pass && !finding.suppressed && !nits.uncounted.contains(&finding.label)
    };
    let mut ranked: Vec<(usize, &Finding)> =
        findings.iter().enumerate().filter(|(_, f)| counts(f)).collect();
    ranked.sort_by(|(_, a), (_, b)| {
        b.confidence.total_cmp(&a.confidence).then(b.severity.cmp(&a.severity))
    });
    let over: HashSet<usize> =
        ranked.iter().skip(plan.settings.max_nits as usize).map(|(index, _)| *index).collect();
    drop_where(findings, dropped, |index, _| {
        over.contains(&index).then(|| "nit_budget_exceeded".into())
    });
}
