//! Accounts for every file and pass: what was read, and what was not and why.

use super::Ending;
use crate::finding::CHECKS_PASS;
use crate::job::Outcome;
use crate::plan::Plan;
use crate::report::{Coverage, PassReport, PassStatus, Unreviewed};
use crate::stage::Jobs;

/// A pass over hundreds of bundles has as many summaries, and nobody would read them.
const MAX_SUMMARIES: usize = 4;

pub(super) struct Account<'a> {
    /// The outcomes that stand, in the order of the plan.
    pub outcomes: Vec<&'a Outcome>,
    /// The bundle of each.
    pub bundles: Vec<u32>,
    pub passes: Vec<PassReport>,
    pub unreviewed: Vec<Unreviewed>,
    pub coverage: Coverage,
    /// Why the coverage is not complete.
    pub shortfall: String,
}

pub(super) fn account<'a>(plan: &'a Plan, jobs: &'a Jobs, ending: Ending) -> Account<'a> {
    let ended = || jobs.values().flatten();
    let no_model = if plan.bundles.is_empty() {
        plan.unreviewed.is_empty()
    } else {
        ending == Ending::Finished && ended().all(|outcome| outcome.no_model)
    };
    let mut unreviewed = if no_model { Vec::new() } else { plan.unreviewed.clone() };
    let (mut outcomes, mut bundles) = (Vec::new(), Vec::new());
    let mut read_any = false;
    let mut passes = vec![PassReport {
        name: CHECKS_PASS.into(),
        status: PassStatus::Completed,
        ..Default::default()
    }];

    for pass in &plan.profile.passes {
        let first = outcomes.len();
        for (number, bundle) in plan.bundles_of(&pass.name).filter(|_| !no_model) {
            let outcome = jobs.get(&plan.job(&pass.name, number)).and_then(Option::as_ref);
            outcomes.extend(outcome);
            bundles.extend(outcome.map(|_| number));
            let (paths, reason) = match outcome {
                None => (bundle.paths.as_slice(), ending.reason()),
                Some(Outcome { no_model: true, .. }) => (
                    bundle.paths.as_slice(),
                    "the worker that took the job has no model: set CONCLAVE_MODEL on it",
                ),
                Some(Outcome { failure: Some(failure), .. }) => {
                    let named = failure.paths.as_deref().filter(|paths| !paths.is_empty());
                    (named.unwrap_or(&bundle.paths), failure.reason.as_str())
                }
                Some(_) => (&[][..], ""),
            };
            read_any |= paths.len() < bundle.paths.len();
            let gap = |path: &String| Unreviewed {
                path: path.clone(),
                pass: pass.name.clone(),
                reason: reason.into(),
            };
            unreviewed.extend(paths.iter().map(gap));
        }
        let error =
            unreviewed.iter().find(|gap| gap.pass == pass.name).map(|gap| gap.reason.clone());
        passes.push(pass_report(plan, &pass.name, &outcomes[first..], error, no_model));
    }
    unreviewed.sort();
    unreviewed.dedup_by(|a, b| (&a.path, &a.pass) == (&b.path, &b.pass));

    let failed: Vec<&PassReport> =
        passes.iter().filter(|pass| pass.status == PassStatus::Error).collect();
    let (coverage, shortfall) = if ending.state().is_some() {
        (Coverage::Partial, ending.reason().to_owned())
    } else if let Some(first) = failed.first().filter(|_| !read_any) {
        (
            Coverage::Failed,
            format!("no model pass completed: {}", first.error.as_deref().unwrap_or_default()),
        )
    } else if !failed.is_empty() {
        let names: Vec<&str> = failed.iter().map(|pass| pass.name.as_str()).collect();
        (Coverage::Partial, format!("{} did not read every file", names.join(", ")))
    } else if plan.change.files.is_empty() {
        (Coverage::Skipped, "the change is empty".into())
    } else if plan.chosen.is_none()
        && !plan.profile.passes.iter().any(|pass| plan.is_on(&pass.name))
    {
        (Coverage::Skipped, "every pass is turned off".into())
    } else if !plan.readable && plan.excluded.len() == plan.change.files.len() {
        (Coverage::Skipped, "no file is left for a model to read".into())
    } else if let Some(chosen) = &plan.chosen {
        (Coverage::Partial, format!("only the chosen passes ran ({})", chosen.join(", ")))
    } else if no_model {
        (Coverage::Partial, "no model is named, so only the deterministic checks ran".into())
    } else {
        (Coverage::Complete, String::new())
    };
    Account { outcomes, bundles, passes, unreviewed, coverage, shortfall }
}

fn pass_report(
    plan: &Plan,
    name: &str,
    outcomes: &[&Outcome],
    error: Option<String>,
    no_model: bool,
) -> PassReport {
    if error.is_none() && outcomes.is_empty() {
        let why = match &plan.chosen {
            Some(_) if !plan.is_on(name) => "Not chosen.",
            None if !plan.is_on(name) => "Turned off in the settings.",
            _ if no_model && plan.readable => "No model is named.",
            _ => "No file for it to read.",
        };
        return PassReport { name: name.into(), summary: Some(why.into()), ..Default::default() };
    }
    // The bundles with the gravest findings speak first.
    let mut outcomes = outcomes.to_vec();
    outcomes.sort_by_key(|outcome| {
        std::cmp::Reverse(outcome.findings.iter().map(|finding| finding.severity).max())
    });
    let mut summaries: Vec<&str> = Vec::new();
    for summary in outcomes.iter().filter_map(|outcome| outcome.summary.as_deref()) {
        if summaries.len() < MAX_SUMMARIES && !summaries.contains(&summary) {
            summaries.push(summary);
        }
    }
    PassReport {
        name: name.into(),
        status: if error.is_some() { PassStatus::Error } else { PassStatus::Completed },
        summary: (!summaries.is_empty()).then(|| summaries.join(" ")),
        key_concern: outcomes.iter().find_map(|outcome| outcome.key_concern.clone()),
        error,
    }
}
