//! The fresh job that a dispute calls for, and what its verdict does to the finding.

use super::{Ending, Findings, coverage, drop_where, verification};
use crate::finding::{DISPUTE_PASS, Verification};
use crate::gate::Decision;
use crate::job::{Brief, JobKey, Outcome};
use crate::plan::Plan;
use crate::stage::Jobs;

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
            let reason = format!("refuted when {who} disputed it: {why}");
            return drop_where(&mut found.kept, &mut found.dropped, |index, _| {
                (index == place).then(|| reason.clone())
            });
        }
        Some((Verification::Confirmed, why)) => format!("upheld by a fresh reviewer: {why}"),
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
    found.kept[place].notes.push(line.split_whitespace().collect::<Vec<_>>().join(" "));
}
