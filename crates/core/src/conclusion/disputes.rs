//! The fresh job that a dispute calls for, and what its verdict does to the finding.

use super::{Ending, Findings, coverage, drop_where, verification};
use crate::finding::{DISPUTE_PASS, Dropped, Finding, Verification};
use crate::gate::{Decision, REMOVED_BY};
use crate::job::{Brief, JobKey, Outcome};
use crate::plan::Plan;
use crate::stage::Jobs;
use crate::text::one_line;

/// Stored reports are read back by these words, so they must stay.
const REFUTED_WHEN: &str = "refuted when ";
const UPHELD: &str = "upheld by a fresh reviewer";

impl Dropped {
    /// A person removed it at the gate, or won a dispute over it.
    pub(crate) fn is_waived(&self) -> bool {
        [REMOVED_BY, REFUTED_WHEN].iter().any(|words| self.reason.starts_with(words))
    }
}

impl Finding {
    /// A person disputed it, and lost.
    pub(crate) fn is_upheld(&self) -> bool {
        self.notes.iter().any(|note| {
            let (before_reason, _) = note.split_once(": ").unwrap_or((note, ""));
            before_reason.strip_suffix(UPHELD).is_some_and(|rest| rest.ends_with(", and "))
        })
    }
}

/// The jobs that have yet to be written. Each one's round is its decision's place in the plan.
pub(crate) fn wanted(plan: &Plan, jobs: &Jobs) -> Vec<(JobKey, Brief)> {
    let mut wanted = Vec::new();
    for (index, decided) in plan.decisions.iter().enumerate() {
        let Decision::Dispute { finding: id, objection } = &decided.decision else { continue };
        if job(jobs, index).is_some() {
            continue;
        }
        let read = coverage::account(plan, jobs, Ending::Finished);
        let found = Findings::of(plan, jobs, &read);
        let finding = found.kept.iter().find(|it| it.id == *id && stands(plan, index, &it.pass));
        let bundle = found.origins.get(id).and_then(|origin| origin.bundle);
        let Some((finding, bundle)) = finding.zip(bundle) else { continue };
        let instructions = plan.profile.dispute.as_deref().or_else(|| plan.profile.verify_prompt());
        let brief = Brief {
            pass: DISPUTE_PASS.into(),
            instructions: instructions.unwrap_or_default().into(),
            language: plan.settings.language.clone(),
            claims: vec![verification::claim(finding)],
            objection: Some(objection.clone()),
            ..Brief::default()
        };
        wanted.push((JobKey { pass: DISPUTE_PASS.into(), bundle, round: index as u32 }, brief));
    }
    wanted
}

fn job(jobs: &Jobs, decision: usize) -> Option<Option<&Outcome>> {
    let is_it = |key: &JobKey| key.pass == DISPUTE_PASS && key.round as usize == decision;
    jobs.iter().find(|(key, _)| is_it(key)).map(|(_, outcome)| outcome.as_ref())
}

/// Whether the decision at `index` still names a finding of `pass`. One that runs again gives its ids to others.
pub(super) fn stands(plan: &Plan, index: usize, pass: &str) -> bool {
    let Some(pass) = plan.profile.pass(pass) else { return true };
    let source = pass.each.as_ref().filter(|_| plan.profile.id_prefix.is_none());
    !plan.decisions[index..].iter().any(|later| {
        later.decision.reruns(&pass.name) || source.is_some_and(|it| later.decision.reruns(&it.of))
    })
}

pub(super) fn apply(plan: &Plan, jobs: &Jobs, index: usize, id: &str, found: &mut Findings) {
    let who = &plan.decisions[index].who;
    let Some(place) = found.kept.iter().position(|it| it.id == id && stands(plan, index, &it.pass))
    else {
        return;
    };
    let outcome = job(jobs, index).flatten();
    let verdict = outcome.and_then(|it| it.verdicts.iter().find(|verdict| verdict.id == id));
    let came = match verdict.map(|it| (it.verdict, it.reason.trim())) {
        Some((Verification::Refuted, why)) => {
            let reason = format!("{REFUTED_WHEN}{who} disputed it: {why}");
            return drop_where(&mut found.kept, &mut found.dropped, |index, _| {
                (index == place).then(|| reason.clone())
            });
        }
        Some((Verification::Confirmed, why)) => format!("{UPHELD}: {why}"),
        Some((_, why)) => format!("a fresh reviewer could not refute it: {why}"),
        None => {
            let why = match outcome {
                None => "it was stopped",
                Some(Outcome { no_model: true, .. }) => "the worker has no model",
                Some(Outcome { failure: Some(failure), .. }) => &failure.reason,
                Some(_) => "the reviewer gave no verdict",
            };
            format!("not judged: {why}")
        }
    };
    let line = format!("Disputed by {who}, and {}", came.trim_end_matches([':', ' ']));
    found.kept[place].notes.push(one_line(&line));
}
