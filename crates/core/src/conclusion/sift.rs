//! The profile's rules on how grave a finding may be, how sure it must be, and how many nits are worth reading.

use std::collections::HashSet;

use super::drop_where;
use super::verdict::blocks;
use crate::finding::{Dropped, Finding, Severity, Status, Vocabulary};
use crate::glob::Globs;
use crate::plan::Plan;
use crate::profile::{DEFAULT, Profile};

const SURPLUS: &str = "weaker than the";

pub(super) fn cap_and_elevate(plan: &Plan, findings: &mut [Finding]) {
    let rules = plan.settings.path_rules.iter().filter(|rule| rule.elevate_security);
    let sensitive: Vec<Globs> = rules.map(|rule| Globs::checked(&[&rule.pattern])).collect();
    for finding in findings {
        let Some(pass) = plan.profile.pass(&finding.pass) else { continue };
        // A repository's own passes and bug patterns cap nothing that is mandatory.
        let usual = Profile::built_in(DEFAULT).filter(|_| finding.mandatory);
        let passes = &usual.unwrap_or(&plan.profile).passes;
        let category_cap = finding.category.as_ref().and_then(|category| {
            // A pass may stray into another's concern, and the concern's cap still holds.
            passes.iter().find_map(|pass| pass.category_caps.get(category).copied())
        });
        let fixed = finding.category.as_ref().and_then(|it| pass.category_severities.get(it));
        let rated = fixed.copied().unwrap_or(finding.severity);
        let mut severity =
            [pass.cap, category_cap].into_iter().flatten().fold(rated, Severity::min);
        let is_sensitive = |path: &String| sensitive.iter().any(|globs| globs.matches(path));
        if pass.elevated && finding.file.as_ref().is_some_and(is_sensitive) {
            severity = match severity {
                Severity::MINOR => Severity::MAJOR,
                Severity::MAJOR => Severity::CRITICAL,
                other => other,
            };
        }
        let cited = plan.patterns.iter().find(|it| Some(&it.id) == finding.bug_pattern.as_ref());
        let cap = cited.and_then(|pattern| pattern.cap).filter(|_| !finding.mandatory);
        severity = cap.map_or(severity, |cap| severity.min(cap));
        if severity != finding.severity {
            rate(&plan.profile.labels, finding, severity);
        }
    }
}

/// A severity between two labels takes the lower, unless it would then no longer block.
pub(super) fn rate(labels: &Vocabulary, finding: &mut Finding, severity: Severity) {
    let lower = labels.0.iter().find(|label| label.severity <= severity);
    let blocking = labels.0.iter().rfind(|label| label.severity >= Severity::CRITICAL);
    let label = match lower {
        Some(label) if label.severity >= Severity::CRITICAL => lower,
        _ if severity >= Severity::CRITICAL => blocking,
        _ => lower,
    };
    finding.severity = label.map_or(severity, |label| label.severity);
    finding.label = labels.name_for(finding.severity).into();
}

/// The place of its value among the choices of the profile's `rank_by`.
pub(super) fn rank(profile: &Profile, finding: &Finding) -> usize {
    let field = profile.reply.fields.iter().find(|it| Some(&it.name) == profile.rank_by.as_ref());
    let place = field.and_then(|field| {
        field.choices.iter().position(|it| Some(it) == finding.fields.get(&field.name))
    });
    place.unwrap_or(usize::MAX)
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
        let is_exempt = nits.uncounted.contains(&finding.label)
            || (finding.mandatory && finding.is_deterministic());
        finding.pass == nits.pass && !finding.suppressed && !is_exempt
    };
    let mut ranked: Vec<(usize, &Finding)> =
        findings.iter().enumerate().filter(|(_, f)| counts(f)).collect();
    // Those that people have seen come first, so that a new one cannot push one out.
    let is_new = |finding: &Finding| finding.status == Status::New;
    ranked.sort_by(|(_, a), (_, b)| {
        let by_age = is_new(a).cmp(&is_new(b));
        by_age.then(b.confidence.total_cmp(&a.confidence)).then(b.severity.cmp(&a.severity))
    });
    let ration = |finding| {
        let of_policy = plan.settings.mandating(finding).map_or(0, |policy| policy.max_nits);
        plan.settings.max_nits.max(of_policy) as usize
    };
    let over = ranked.iter().enumerate().filter(|(rank, (_, finding))| *rank >= ration(finding));
    let over: HashSet<usize> = over.map(|(_, (index, _))| *index).collect();
    drop_where(findings, dropped, |index, _| {
        over.contains(&index).then(|| "nit_budget_exceeded".into())
    });
}

/// The ids of the weakest open findings, past `max_findings`.
pub(super) fn surplus(plan: &Plan, findings: &[Finding]) -> HashSet<String> {
    let Some(most) = plan.profile.max_findings else { return HashSet::new() };
    let weight = |finding: &Finding| {
        (blocks(plan, finding), finding.severity, finding.status == Status::Open)
    };
    let mut ranked: Vec<&Finding> = findings.iter().filter(|it| !it.suppressed).collect();
    ranked.sort_by(|a, b| weight(b).cmp(&weight(a)).then(b.confidence.total_cmp(&a.confidence)));
    let over = ranked.iter().skip(most as usize).filter(|finding| !finding.mandatory);
    over.map(|finding| finding.id.clone()).collect()
}

/// One that blocks takes the place of a blocker that a decision has lifted, so that none is hidden behind a pass.
pub(super) fn drop_surplus(
    plan: &Plan,
    surplus: HashSet<String>,
    findings: &mut Vec<Finding>,
    dropped: &mut Vec<Dropped>,
) {
    let Some(most) = plan.profile.max_findings else { return };
    let shown = findings.iter().filter(|it| blocks(plan, it) && !surplus.contains(&it.id)).count();
    let mut room = (most as usize).max(1).saturating_sub(shown);
    let mut weakest = Vec::new();
    drop_where(findings, &mut weakest, |_, finding| {
        if !surplus.contains(&finding.id) {
            return None;
        }
        if room > 0 && blocks(plan, finding) {
            room -= 1;
            return None;
        }
        Some(format!("{SURPLUS} {most} findings that the profile keeps"))
    });
    dropped.splice(..0, weakest);
}

pub(super) fn is_surplus(dropped: &Dropped) -> bool {
    dropped.reason.starts_with(SURPLUS)
}

/// How sure the checks and the mandatory passes are of a block among `findings`. Whatever takes them in is at least as sure,
/// or a graver claim in doubt would lift the block.
pub(super) fn firm_confidence<'a>(findings: impl Iterator<Item = &'a Finding>) -> f64 {
    let firm = findings.filter(|it| !it.suppressed && (it.mandatory || it.is_deterministic()));
    firm.filter(|it| it.severity >= Severity::CRITICAL).map(|it| it.confidence).fold(0.0, f64::max)
}
