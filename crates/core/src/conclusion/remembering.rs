//! What a concluded review leaves to the next of its lineage.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::coverage::{self, Account};
use super::identity::kinds;
use super::{Ending, Findings, sift, slices, with_members};
use crate::finding::{Finding, Status, Verification};
use crate::gate::{Decision, Edit};
use crate::memory::{FileMemory, FileRecall, Keeps, Memory, Remembered, Said, Standing};
use crate::parts::Slice;
use crate::plan::Plan;
use crate::release::REGRESSION_RULE;
use crate::report::{PassStatus, Report};
use crate::stage::Jobs;
use crate::state::State;

const MAX_FINDINGS: usize = 1_000;
/// Of those that are fixed. They are kept only to be known again.
const MAX_FIXED: usize = 200;

/// `report` is what was concluded from the other two.
pub fn remember(plan: &Plan, jobs: &Jobs, report: &Report) -> Memory {
    let read = coverage::account(plan, jobs, Ending::Finished);
    let found = Findings::of(plan, jobs, &read);
    let is_shown = !matches!(report.state, State::Cancelled | State::Superseded)
        || plan.decisions.iter().any(|it| it.decision.is_answer());
    let mut findings = findings(plan, &found, is_shown);

    findings.sort_by_key(|it| it.standing == Standing::Fixed);
    let live = findings.iter().filter(|it| it.standing != Standing::Fixed).count();
    findings.truncate(MAX_FINDINGS.min(live + MAX_FIXED));
    // Work whose findings are not all kept must be done again.
    let keeps_work = plan.recall.keeps == Keeps::FindingsAndWork && live <= MAX_FINDINGS;
    Memory {
        review: Some(report.id.clone()),
        base: plan.change.base.clone(),
        digest: plan.recall.digest.clone(),
        files: files(plan, jobs, &read, keeps_work),
        findings,
        said: said(plan, &read, report),
    }
}

fn files(
    plan: &Plan,
    jobs: &Jobs,
    read: &Account,
    keeps_work: bool,
) -> BTreeMap<String, FileMemory> {
    let gaps: HashSet<(&String, &String)> =
        read.unreviewed.iter().map(|it| (&it.path, &it.pass)).collect();
    let has_run = |name: &String| {
        read.passes.iter().any(|pass| pass.name == *name && pass.status != PassStatus::Skipped)
    };
    // Work is keyed by the model that was meant to do it, so a fallback's is not kept.
    let by_fallback: HashSet<(&String, &String)> = jobs
        .iter()
        .filter(|(_, outcome)| outcome.as_ref().is_some_and(|it| it.fallback_for.is_some()))
        .filter_map(|(key, _)| Some((plan.bundles.get(key.bundle as usize)?, &key.pass)))
        .flat_map(|(bundle, pass)| bundle.paths.iter().map(move |path| (path, pass)))
        .collect();
    let file = |(path, FileRecall { now, before, .. }): (&String, &FileRecall)| {
        let before = before.clone().unwrap_or_default();
        // A pass that fans out has done its work if it was given none.
        let is_done = |pass: &String| {
            let source = plan.profile.pass(pass).and_then(|it| it.each.as_ref()).map(|it| &it.of);
            let fed = source.is_some_and(|of| has_run(of) && !gaps.contains(&(path, of)));
            (has_run(pass) || fed) && !gaps.contains(&(path, pass))
        };
        let done: Vec<String> = now.work.keys().filter(|pass| is_done(pass)).cloned().collect();
        // What a pass did before stands if it was not due now, or if its new attempt only failed.
        let mut work = before.work.clone();
        work.retain(|pass, key| now.work.get(pass).is_none_or(|due| due == key));
        work.extend(done.iter().map(|pass| (pass.clone(), now.work[pass].clone())));
        work.retain(|pass, _| keeps_work && !by_fallback.contains(&(path, pass)));

        let mut file = FileMemory { work, read_by: done, ..now.clone() };
        if before.digest == now.digest {
            file.read_by.extend(before.read_by);
            file.read_by.sort();
            file.read_by.dedup();
        } else if file.read_by.is_empty() && !before.read_by.is_empty() {
            let FileMemory { digest, gist, lines, read_by, .. } = before;
            file = FileMemory { digest, gist, lines, read_by, ..file };
        }
        (path.clone(), file)
    };
    plan.recall.files.iter().map(file).collect()
}

fn findings(plan: &Plan, found: &Findings, is_shown: bool) -> Vec<Remembered> {
    let earlier = &plan.recall.earlier;
    let mut left: HashMap<&String, usize> =
        earlier.iter().map(|it| &it.finding.fingerprint).zip(0..).collect();
    let marked = found.marked.iter().map(|it| (&it.finding, Standing::Marked, false));
    let dropped = found.dropped.iter().filter_map(|it| match () {
        () if it.is_waived() => Some((&it.finding, Standing::Waived(it.reason.clone()), false)),
        // It takes its turn once the weightier ones are fixed.
        () if sift::is_surplus(it) && !plan.profile.is_nit(&it.finding) => {
            Some((&it.finding, Standing::Open, false))
        }
        () => None,
    });
    let kept = found.kept.iter().map(|it| {
        (it, Standing::Open, is_shown && (!it.suppressed || it.status == Status::Dismissed))
    });

    let (mut findings, mut seen) = (Vec::new(), HashSet::new());
    for (finding, standing, is_told) in kept.chain(marked).chain(dropped) {
        // The release gate keeps its own record of a verification.
        let is_regression =
            plan.profile.release.is_some() && finding.rule.as_deref() == Some(REGRESSION_RULE);
        if !is_regression && seen.insert(&finding.fingerprint) {
            let entry = entry(plan, found, finding, left.remove(&finding.fingerprint));
            findings.push(Remembered { standing, is_told: is_told || entry.is_told, ..entry });
        }
    }
    for (index, it) in earlier.iter().enumerate() {
        if !left.contains_key(&it.finding.fingerprint) {
            continue;
        }
        let mut was = it.was.clone();
        // Until people are told that it is fixed, the next review must find that out again.
        if found.fates.fixed.contains(&index) && (is_shown || !was.is_told) {
            was.standing = Standing::Fixed;
        }
        findings.push(was);
    }
    findings
}

/// `index` is that of the earlier finding that it is.
fn entry(plan: &Plan, found: &Findings, finding: &Finding, index: Option<usize>) -> Remembered {
    let recall = &plan.recall;
    let was = index.map(|index| &recall.earlier[index].was);
    let live = was.filter(|was| was.standing != Standing::Fixed);
    let members = || with_members(finding, &found.dropped);
    let has_failed = found.verified.as_ref().is_some_and(|it| it.status == PassStatus::Error);
    let mut entry = Remembered {
        finding: Finding {
            related_to: Vec::new(),
            suppressed: false,
            suppressed_by: None,
            inline: false,
            status: Status::New,
            dismissal: None,
            ..finding.clone()
        },
        standing: Standing::Open,
        basis: recall.basis_of(finding),
        definition: recall.definition_of(finding).into(),
        offset: finding.line_start.unwrap_or_default().saturating_sub(plan.anchor(recall, finding)),
        kinds: kinds(finding, &found.dropped),
        is_outside: finding.file.is_some() && recall.file_of(finding).is_none(),
        is_joint: live.is_some_and(|was| was.is_joint)
            || members().any(|it| !it.is_deterministic() && it.severity >= finding.severity),
        is_told: live.is_some_and(|was| was.is_told),
        is_dismissed: finding.status == Status::Dismissed,
        is_reworded: live.is_some_and(|was| was.is_reworded) || is_reworded(plan, finding),
        awaits_verifying: has_failed
            && finding.verification == Some(Verification::Unverified)
            && live.is_none_or(|was| was.awaits_verifying),
    };
    entry.is_joint &= finding.is_deterministic();
    let Some((index, was)) = index.zip(was) else { return entry };
    entry.kinds.extend(was.kinds.iter().cloned());
    entry.kinds.sort();
    entry.kinds.dedup();
    if !found.fates.upheld.contains(&index) {
        entry.basis = was.basis.clone();
    }
    // Its code may come back.
    if finding.line_start.is_none() && was.finding.line_start.is_some() {
        let Finding { line_start, line_end, quote, .. } = was.finding.clone();
        entry.finding = Finding { line_start, line_end, quote, ..entry.finding };
        (entry.definition, entry.offset) = (was.definition.clone(), was.offset);
    }
    entry
}

fn is_reworded(plan: &Plan, finding: &Finding) -> bool {
    let rewords = |edit: &Edit| matches!(edit, Edit::Reword { id, title, .. } if *id == finding.id && *title == finding.title);
    plan.decisions
        .iter()
        .any(|it| matches!(&it.decision, Decision::Edit { edits } if edits.iter().any(rewords)))
}

fn said(plan: &Plan, read: &Account, report: &Report) -> Said {
    let mut passes = read.passes.clone();
    passes.retain(|pass| pass.status == PassStatus::Completed);
    let is_silent = |name: &String| passes.iter().all(|pass| pass.name != *name);
    let others: Vec<_> =
        plan.recall.said.passes.iter().filter(|it| is_silent(&it.name)).cloned().collect();
    let slices = report.slices.iter().map(|it| Slice {
        name: it.name.clone(),
        skipped: it.skipped.clone(),
        ..Slice::default()
    });
    Said {
        passes: [passes, others].concat(),
        slices: slices.collect(),
        diagram: slices::diagram(read),
    }
}
