//! Accounts for every file and pass: what was read, and what was not and why.

use super::Ending;
use crate::finding::CHECKS_PASS;
use crate::job::Outcome;
use crate::memory::Said;
use crate::plan::Plan;
use crate::profile::Pass;
use crate::report::{Coverage, PassReport, PassStatus, SliceReport, Unreviewed};
use crate::stage::Jobs;
use crate::stage::fan_out::{Share, shares};

/// A pass over hundreds of bundles has as many summaries, and nobody would read them.
const MAX_SUMMARIES: usize = 4;

pub(super) struct Account<'a> {
    /// The outcomes that stand, in the order of the plan.
    pub outcomes: Vec<&'a Outcome>,
    /// The job of each.
    pub shares: Vec<Share<'a>>,
    /// What came of each slice that was to have a job of its own.
    pub slices: Vec<SliceReport>,
    /// The parts that the reused work had returned.
    pub said: Said,
    pub warnings: Vec<String>,
    pub passes: Vec<PassReport>,
    pub unreviewed: Vec<Unreviewed>,
    pub coverage: Coverage,
    /// Why the coverage is not complete.
    pub shortfall: String,
}

pub(super) fn account<'a>(plan: &Plan, jobs: &'a Jobs, ending: Ending) -> Account<'a> {
    let ended = || jobs.values().flatten();
    let reuses = plan.profile.passes.iter().any(|pass| plan.reused(&pass.name).next().is_some());
    let no_model = if reuses {
        false
    } else if plan.bundles.is_empty() {
        plan.unreviewed.is_empty()
    } else {
        // The chosen passes may have had no job to try.
        let was_tried = plan.chosen.is_none() || !jobs.is_empty();
        ending == Ending::Finished && was_tried && ended().all(|outcome| outcome.no_model)
    };
    let mut unreviewed = if no_model { Vec::new() } else { plan.gaps().cloned().collect() };
    let (mut outcomes, mut read) = (Vec::new(), Vec::new());
    let (mut slices, mut warnings) = (Vec::new(), Vec::new());
    let mut read_any = reuses;
    let mut passes = vec![PassReport {
        name: CHECKS_PASS.into(),
        status: PassStatus::Completed,
        ..Default::default()
    }];

    for pass in plan.profile.passes.iter().filter(|pass| plan.is_in_tier(&pass.name)) {
        let first = outcomes.len();
        let shares = if no_model { Vec::new() } else { shares(plan, pass, jobs) };
        for share in &shares {
            let Some(bundle) = plan.bundles.get(share.key.bundle as usize) else { continue };
            let outcome = jobs.get(&share.key).and_then(Option::as_ref).filter(|_| !share.is_over);
            outcomes.extend(outcome);
            read.extend(outcome.map(|_| share.clone()));
            let (paths, mut reason) = missed(pass, share, &bundle.paths, outcome, ending);
            read_any |= !pass.lists_only && paths.len() < bundle.paths.len();
            if let Some(slice) = share.slice {
                let skipped = (!paths.is_empty()).then(|| reason.clone());
                reason = format!("the slice \"{}\" was not modelled: {reason}", slice.name);
                slices.push(SliceReport { name: slice.name.clone(), findings: vec![], skipped });
            }
            let gap = |path: &String| Unreviewed {
                path: path.clone(),
                pass: pass.name.clone(),
                reason: reason.clone(),
            };
            unreviewed.extend(paths.iter().map(gap));
        }
        let error = |pass: &str| unreviewed.iter().find(|gap| gap.pass == pass);
        let own_error = error(&pass.name).map(|gap| gap.reason.clone());
        let mut report = pass_report(plan, &pass.name, &outcomes[first..], own_error, no_model);
        recall(plan, &mut report);
        let is_due = !no_model && plan.bundles_of(&pass.name).next().is_some();
        if let Some(each) = pass.each.as_ref().filter(|_| is_due && shares.is_empty()) {
            let why = format!("{} listed no slices", each.of);
            warnings.extend(error(&each.of).is_none().then(|| {
                format!(
                    "{why}, so {} had nothing to model and the other passes stand alone",
                    pass.name
                )
            }));
            report.summary = Some(format!("Not run: {why}."));
        }
        passes.push(report);
    }
    unreviewed.sort();
    unreviewed.dedup_by(|a, b| (&a.path, &a.pass) == (&b.path, &b.pass));

    let failed: Vec<&PassReport> =
        passes.iter().filter(|pass| pass.status == PassStatus::Error).collect();
    let (coverage, shortfall) = if ending.state().is_some() {
        (Coverage::Partial, ending.reason().to_owned())
    } else if !plan.papers.gaps.is_empty() {
        let gaps: Vec<&str> = plan.papers.gaps.iter().map(|it| it.trim_end_matches('.')).collect();
        (Coverage::Partial, format!("the review is blocked: {}", gaps.join("; ")))
    } else if let Some(spent) =
        outcomes.iter().filter(|it| it.out_of_budget).find_map(|it| it.failure.as_ref())
    {
        (Coverage::Partial, format!("not every file was read, since {}", spent.reason))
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
    let said = Some(&plan.recall.said).filter(|_| reuses).cloned().unwrap_or_default();
    Account {
        outcomes,
        shares: read,
        slices,
        said,
        warnings,
        passes,
        unreviewed,
        coverage,
        shortfall,
    }
}

/// Makes a pass's report speak for the files that it did not read again.
fn recall(plan: &Plan, report: &mut PassReport) {
    let count = plan.reused(&report.name).count();
    if count == 0 {
        return;
    }
    let files = if count == 1 { "file" } else { "files" };
    let line = format!("Its earlier reading of {count} {files} stands.");
    if report.status != PassStatus::Skipped {
        report.summary =
            Some(report.summary.take().map_or(line.clone(), |own| format!("{own} {line}")));
    } else if let Some(said) = plan.recall.said.passes.iter().find(|it| it.name == report.name) {
        *report = said.clone();
    } else {
        (report.status, report.summary) = (PassStatus::Completed, Some(line));
    }
}

/// Which of its bundle's `paths` a job did not read, and why.
fn missed<'a>(
    pass: &Pass,
    share: &Share,
    paths: &'a [String],
    outcome: Option<&'a Outcome>,
    ending: Ending,
) -> (&'a [String], String) {
    match outcome {
        None => match pass.each.as_ref().filter(|_| share.is_over) {
            Some(each) => {
                (paths, format!("past the limit of {} slices for a review", each.at_most))
            }
            None => (paths, ending.reason().into()),
        },
        Some(Outcome { no_model: true, .. }) => {
            (paths, "the worker that took the job has no model: set CONCLAVE_MODEL on it".into())
        }
        Some(Outcome { failure: Some(failure), .. }) => {
            let named = failure.paths.as_deref().filter(|paths| !paths.is_empty());
            (named.unwrap_or(paths), failure.reason.clone())
        }
        Some(_) => (&[], String::new()),
    }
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
            _ if !plan.papers.gaps.is_empty() => "The review is blocked.",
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
