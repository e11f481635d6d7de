//! Which findings a fresh call tries to refute, and what its verdicts do to them.

use std::collections::{BTreeMap, HashMap};

use super::coverage::{self, Account};
use super::{Ending, drop_where, identity, sift};
use crate::finding::{Dropped, Finding, VERIFY_PASS, Verification};
use crate::job::{JobKey, Outcome, Verdict};
use crate::plan::Plan;
use crate::report::{PassReport, PassStatus};
use crate::stage::Jobs;
use crate::stage::fan_out::hashed_round;

/// For one bundle, gravest first. The rest stay unverified. It keeps a brief far below the queue's limit.
pub(super) const MAX_CLAIMS: usize = 60;
const MAX_CLAIM_CHARS: usize = 2_000;

/// The verifying jobs that the passes' results call for, each with its claims.
pub(crate) fn wanted(plan: &Plan, jobs: &Jobs) -> Vec<(JobKey, Vec<Finding>)> {
    let read = coverage::account(plan, jobs, Ending::Finished);
    let (mut findings, ..) = identity::gather(plan, &read);
    sift::cap_and_elevate(plan, &mut findings);
    claims(plan, &read, &findings)
}

/// Drops the refuted findings and marks the others. Returns the pass's report, if it had anything to do.
pub(super) fn apply(
    plan: &Plan,
    jobs: &Jobs,
    read: &Account,
    findings: &mut Vec<Finding>,
    dropped: &mut Vec<Dropped>,
) -> Option<PassReport> {
    let mut verdicts: HashMap<String, &Verdict> = HashMap::new();
    let mut error = None;
    let wanted = claims(plan, read, findings);
    for (key, claims) in &wanted {
        let outcome = jobs.get(key).and_then(Option::as_ref);
        error = error.or(trouble(outcome));
        // A job has no say over a finding that it was not asked about.
        let given = outcome.into_iter().flat_map(|outcome| &outcome.verdicts);
        let asked = given.filter(|verdict| claims.iter().any(|claim| claim.id == verdict.id));
        verdicts.extend(asked.map(|verdict| (verdict.id.clone(), verdict)));
    }
    wanted.first()?;

    for finding in
        findings.iter_mut().skip(plan.checks.len()).filter(|finding| is_due(plan, finding))
    {
        finding.verification =
            Some(verdicts.get(&finding.id).map_or(Verification::Unverified, |it| it.verdict));
    }
    let count =
        |wanted| findings.iter().filter(|finding| finding.verification == Some(wanted)).count();
    let counts = Verification::ALL.map(|kind| (count(kind), kind.as_str()));
    let counts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, name)| format!("{count} {name}"))
        .collect();
    drop_where(findings, dropped, |_, finding| {
        let refuted = verdicts.get(&finding.id).filter(|it| it.verdict == Verification::Refuted);
        refuted.map(|verdict| format!("refuted: {}", verdict.reason))
    });
    Some(PassReport {
        name: VERIFY_PASS.into(),
        status: if error.is_some() { PassStatus::Error } else { PassStatus::Completed },
        summary: Some(format!("{}.", counts.join(", "))),
        key_concern: None,
        error: error.map(Into::into),
    })
}

/// Why a verifying job has not done its work.
pub(super) fn trouble(outcome: Option<&Outcome>) -> Option<&str> {
    match outcome {
        None => Some("the review ended before it had run"),
        Some(Outcome { no_model: true, .. }) => Some("the worker that took the job has no model"),
        Some(outcome) => outcome.failure.as_ref().map(|failure| failure.reason.as_str()),
    }
}

fn is_due(plan: &Plan, finding: &Finding) -> bool {
    plan.settings.verify
        && plan.profile.verify.as_ref().is_some_and(|verify| finding.severity >= verify.from)
}

/// `findings` are as `identity::gather` gave them: the checks' first, then each outcome's.
fn claims(plan: &Plan, read: &Account, findings: &[Finding]) -> Vec<(JobKey, Vec<Finding>)> {
    let bundles = read
        .outcomes
        .iter()
        .zip(&read.shares)
        .flat_map(|(outcome, share)| outcome.findings.iter().map(|_| share.key.bundle));
    let mut by_bundle: BTreeMap<u32, Vec<&Finding>> = BTreeMap::new();
    for (finding, bundle) in findings.iter().skip(plan.checks.len()).zip(bundles) {
        if is_due(plan, finding) {
            by_bundle.entry(bundle).or_default().push(finding);
        }
    }
    let job = |(bundle, mut findings): (u32, Vec<&Finding>)| {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        let claims: Vec<Finding> = findings.into_iter().take(MAX_CLAIMS).map(claim).collect();
        // The round is a hash of the claims, so that a retry or a rerun verifies again only if they have changed.
        let round = hashed_round(&claims);
        (JobKey { pass: VERIFY_PASS.into(), bundle, round }, claims)
    };
    by_bundle.into_iter().map(job).collect()
}

/// Without its label or its confidence, which would sway the judge.
pub(crate) fn claim(finding: &Finding) -> Finding {
    let clipped = |text: &String| text.chars().take(MAX_CLAIM_CHARS).collect();
    Finding {
        id: finding.id.clone(),
        file: finding.file.clone(),
        side: finding.side,
        line_start: finding.line_start,
        line_end: finding.line_end,
        quote: finding.quote.as_ref().map(clipped),
        title: finding.title.clone(),
        body: clipped(&finding.body),
        ..Finding::default()
    }
}
