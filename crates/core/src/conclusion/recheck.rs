//! Asks `verify` whether an earlier finding still holds, once what it rests on has changed.

use std::collections::{BTreeMap, HashMap};

use super::identity::Ids;
use super::verification::{self, MAX_CLAIMS};
use crate::finding::{Finding, VERIFY_PASS, Verification};
use crate::job::{Brief, JobKey, Verdict};
use crate::memory::Fate;
use crate::plan::Plan;
use crate::report::{PassReport, PassStatus};
use crate::stage::Jobs;
use crate::stage::fan_out::hashed_round;

const QUESTION: &str = "These claims were made about an earlier version of the change, and the author may have \
    acted on them since. Judge each by the code as it is now: refuted if the defect has been fixed, confirmed if it \
    is still there, in whatever form. A claim with a quote and no lines quotes code that has since been rewritten \
    or removed: look at what took its place, since other code can have the same defect.";

/// What came of the rechecks, by the index of each earlier finding.
#[derive(Default)]
pub(super) struct Rechecks<'a> {
    /// `None` for one that was due a verdict and got none.
    pub verdicts: HashMap<usize, Option<&'a Verdict>>,
    error: Option<&'a str>,
}

/// They depend on the plan alone.
pub(crate) fn wanted(plan: &Plan) -> Vec<(JobKey, Brief)> {
    let instructions = plan.profile.verify_prompt().unwrap_or_default().trim_end();
    let job = |(key, claims): (JobKey, Vec<(usize, Finding)>)| {
        let brief = Brief {
            pass: VERIFY_PASS.into(),
            instructions: format!("{instructions}\n\n{QUESTION}"),
            claims: claims.into_iter().map(|(_, claim)| claim).collect(),
            ..Brief::default()
        };
        (key, brief)
    };
    claims(plan).into_iter().map(job).collect()
}

fn claims(plan: &Plan) -> Vec<(JobKey, Vec<(usize, Finding)>)> {
    let earlier = &plan.recall.earlier;
    if !plan.settings.verify || earlier.iter().all(|it| it.fate != Fate::Doubted) {
        return Vec::new();
    }
    let (.., ids) = Ids::opening(plan);
    let mut by_bundle: BTreeMap<u32, Vec<(usize, Finding)>> = BTreeMap::new();
    for (index, (it, id)) in earlier.iter().zip(ids).enumerate() {
        // A person has had their say on a dismissed one.
        if let Some(bundle) = it.bundle.filter(|_| it.fate == Fate::Doubted && !it.was.is_dismissed)
        {
            let quote = it.finding.quote.clone().or_else(|| it.was.finding.quote.clone());
            let claim = verification::claim(&Finding { id, quote, ..it.finding.clone() });
            by_bundle.entry(bundle).or_default().push((index, claim));
        }
    }
    let mut jobs = Vec::new();
    for (bundle, claims) in &by_bundle {
        for claims in claims.chunks(MAX_CLAIMS) {
            let key =
                JobKey { pass: VERIFY_PASS.into(), bundle: *bundle, round: hashed_round(&claims) };
            jobs.push((key, claims.to_vec()));
        }
    }
    jobs
}

impl<'a> Rechecks<'a> {
    pub(super) fn of(plan: &Plan, jobs: &'a Jobs) -> Self {
        let mut rechecks = Self::default();
        for (key, claims) in claims(plan) {
            let outcome = jobs.get(&key).and_then(Option::as_ref);
            rechecks.error = rechecks.error.or(verification::trouble(outcome));
            for (index, claim) in claims {
                let mut given = outcome.into_iter().flat_map(|outcome| &outcome.verdicts);
                rechecks.verdicts.insert(index, given.find(|verdict| verdict.id == claim.id));
            }
        }
        rechecks
    }

    /// Why it is held to be fixed, if it is.
    pub(super) fn refutation(&self, index: usize) -> Option<&'a str> {
        let verdict = (*self.verdicts.get(&index)?)?;
        (verdict.verdict == Verification::Refuted).then_some(&verdict.reason)
    }

    /// Adds to what the pass has to say of the new findings.
    pub(super) fn report(&self, report: &mut Option<PassReport>) {
        if self.verdicts.is_empty() {
            return;
        }
        let name = VERIFY_PASS.into();
        let report = report.get_or_insert(PassReport {
            name,
            status: PassStatus::Completed,
            ..PassReport::default()
        });
        let fixed = self.verdicts.keys().filter(|index| self.refutation(**index).is_some()).count();
        let line = format!(
            "Earlier findings looked at again: {}, with {fixed} found fixed.",
            self.verdicts.len()
        );
        report.summary =
            Some(report.summary.take().map_or(line.clone(), |new| format!("{new} {line}")));
        if let Some(error) = self.error {
            report.status = PassStatus::Error;
            report.error.get_or_insert(error.into());
        }
    }
}
