//! The stage function: which jobs a review needs next.

pub(crate) mod fan_out;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use self::fan_out::{Share, shares};
use crate::conclusion::{disputes, recheck, verification};
use crate::finding::{Finding, LINT_PASS};
use crate::gate::Decision;
use crate::job::{Brief, JobKey, Outcome};
use crate::memory::Fate;
use crate::plan::Plan;
use crate::profile::Pass;

/// Keeps a brief far below the queue's message limit. A prompt has room for fewer still.
const MAX_EARLIER: usize = 200;
const MAX_EARLIER_BODY: usize = 400;

/// Every job written so far, with its outcome once it has ended.
pub type Jobs = BTreeMap<JobKey, Option<Outcome>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// These jobs have become ready.
    Run(Vec<(JobKey, Brief)>),
    /// Nothing is ready until an open job ends.
    Wait,
    Conclude,
}

/// A pure function of the plan and the stored jobs, so the order in which results arrive changes nothing.
///
/// The answer changes only when the last open job of a pass ends, so a caller need not ask in between.
pub fn next(plan: &Plan, jobs: &Jobs) -> Stage {
    let mut ready = Vec::new();
    let mut ended: Vec<&str> = Vec::new();
    for pass in &plan.profile.passes {
        if !pass.after.iter().all(|name| ended.contains(&name.as_str())) {
            continue;
        }
        let mut open = false;
        let due = shares(plan, pass, jobs).into_iter().filter(|share| !share.is_over);
        for Share { key, slice, .. } in due {
            match jobs.get(&key) {
                Some(outcome) => open |= outcome.is_none(),
                None => {
                    open = true;
                    let brief = brief(plan, pass, key.bundle, jobs);
                    ready.push((key, Brief { slice: slice.cloned(), ..brief }));
                }
            }
        }
        if !open {
            ended.push(&pass.name);
        }
    }
    if let Some(verify) =
        plan.profile.verify.as_ref().filter(|_| ended.len() == plan.profile.passes.len())
    {
        let unwritten =
            verification::wanted(plan, jobs).into_iter().filter(|(key, _)| !jobs.contains_key(key));
        ready.extend(unwritten.map(|(key, claims)| {
            let brief = Brief {
                pass: key.pass.clone(),
                instructions: verify.prompt.clone(),
                claims,
                ..Brief::default()
            };
            (key, brief)
        }));
    }
    if ended.len() == plan.profile.passes.len() {
        ready.extend(recheck::wanted(plan).into_iter().filter(|(key, _)| !jobs.contains_key(key)));
    }
    ready.extend(disputes::wanted(plan, jobs));
    if !ready.is_empty() {
        Stage::Run(ready)
    } else if jobs.values().all(Option::is_some) {
        Stage::Conclude
    } else {
        Stage::Wait
    }
}

/// How many jobs will ask whether earlier findings are fixed.
pub fn rechecks(plan: &Plan) -> usize {
    recheck::wanted(plan).len()
}

/// What `pass` is told about `bundle`, given the jobs so far.
pub fn brief(plan: &Plan, pass: &Pass, bundle: u32, jobs: &Jobs) -> Brief {
    let seen = pass.sees.iter().filter_map(|name| plan.profile.pass(name));
    let seen = seen.flat_map(|seen| shares(plan, seen, jobs)).filter(|it| it.key.bundle == bundle);
    let seen = seen.filter_map(|share| jobs.get(&share.key)?.as_ref());
    let mut earlier: Vec<&Finding> = seen.flat_map(|outcome| &outcome.findings).collect();
    let paths = plan.bundles.get(bundle as usize).map_or(&[][..], |bundle| &bundle.paths);
    let is_here = |finding: &&Finding| finding.file.as_ref().is_some_and(|it| paths.contains(it));
    let carried = plan.recall.earlier.iter().filter(|it| it.fate == Fate::Stands);
    let carried = carried.map(|it| &it.finding).filter(|it| pass.sees.contains(&it.pass));
    let lints = plan.checks.iter().filter(|finding| finding.pass == LINT_PASS);
    earlier.extend(lints.chain(carried).filter(is_here));
    earlier.sort_by_key(|finding| Reverse(finding.severity));
    let outline = |finding: &Finding| Finding {
        body: finding.body.chars().take(MAX_EARLIER_BODY).collect(),
        label: plan.profile.labels.name_for(finding.severity).into(),
        quote: None,
        suggestion: None,
        ..finding.clone()
    };
    let mut instructions = pass.prompt.clone();
    let rerun = plan
        .decisions
        .iter()
        .map(|decided| &decided.decision)
        .rfind(|decision| decision.reruns(&pass.name));
    if let Some(Decision::Rerun { instruction, .. }) = rerun
        && !instruction.is_empty()
    {
        instructions += &format!("\n\nThe person who asked for this review adds: {instruction}");
    }
    Brief {
        pass: pass.name.clone(),
        instructions,
        categories: match pass.categories.is_empty() {
            true => plan.profile.categories.iter().map(|category| category.name.clone()).collect(),
            false => pass.categories.clone(),
        },
        language: plan.settings.language.clone(),
        advisories: if pass.advisories { plan.advisories.clone() } else { Vec::new() },
        earlier: earlier.into_iter().take(MAX_EARLIER).map(outline).collect(),
        returns: pass.returns.clone(),
        lists_only: pass.lists_only,
        trivial: plan.trivial,
        ..Brief::default()
    }
}
