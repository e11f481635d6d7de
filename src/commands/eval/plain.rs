//! The baseline: one plain prompt over the title and the hunks, with no context, tools, verifying, filter or merge.

use std::cmp::Reverse;
use std::collections::HashSet;

use conclave_core::bundle::{self, Candidate};
use conclave_core::finding::{Finding, Severity, Vocabulary};
use conclave_core::job::{Brief, Dossier, ReviewId, Usage};
use conclave_core::plan::Plan;
use conclave_core::report::{Action, Coverage, PassReport, PassStatus, Report, Unreviewed};
use conclave_core::state::State;
use conclave_core::submission::{Choices, Masked};
use conclave_gateway::Survey;
use conclave_model::Model;
use conclave_worker::Asker;
use tokio::task::spawn_blocking;

const PASS: &str = "plain";
const TASK: &str = "Review this change, and report the problems that you find.";
const LISTING: &str = "\
Each file opens with `=== \"path\"`. `+12|` is added line 12, `-9|` is deleted line 9 of the old file, \
` 13|` is unchanged, and `...` skips lines.";
/// By severity.
const MEANINGS: [&str; 6] = [
    "a remark that needs no action",
    "polish",
    "worth mending, can wait",
    "a real defect of limited reach",
    "breaks real use; fix before merging",
    "must not merge; a breach, lost data or an outage",
];

pub(super) async fn review(
    id: &ReviewId,
    masked: Masked,
    choices: &Choices,
    model: &Model,
) -> anyhow::Result<Report> {
    let (files, choices) = (masked.change.files.clone(), choices.clone());
    // Both kinds of review get the same files, and neither gets a private one.
    let planned = spawn_blocking(move || Survey::new(masked, &choices).map(|it| it.plan(None)));
    let plan = planned.await??.plan;
    let excluded = plan.excluded.iter().map(|file| &file.path);
    let withheld: HashSet<_> = excluded.chain(plan.unreviewed.iter().map(|it| &it.path)).collect();
    let shown = files.iter().filter(|file| plan.readable && !withheld.contains(&file.path));
    let candidates = shown.map(|diff| Candidate { diff, content: None, instructions: Vec::new() });

    let mut dossier = Dossier {
        instructions: instructions(&plan.profile.labels),
        vocabulary: plan.profile.labels.clone(),
        context: format!("Title: {:?}", plan.change.title),
        ..Dossier::default()
    };
    let brief = Brief { pass: PASS.into(), instructions: TASK.into(), ..Brief::default() };
    let budget =
        bundle::bundle_budget(model.info().context_tokens, dossier.instructions.len() + TASK.len());
    let packed = bundle::pack(candidates.collect(), &Default::default(), budget);

    let mut report = Report::bare(id.clone(), String::new(), State::Done, String::new());
    let mut gaps = packed.left_out;
    gaps.extend(plan.unreviewed.iter().map(|gap| (gap.path.clone(), gap.reason.clone())));
    let (mut usage, mut read_any, mut summary) = (Usage::default(), false, None);
    for bundle in packed.bundles {
        dossier.bundle = bundle;
        let outcome =
            conclave_worker::run_pass(Asker { model, review: id, lookups: None }, &dossier, &brief)
                .await;
        read_any |= outcome.failure.as_ref().is_none_or(|failure| failure.paths.is_some());
        if let Some(failure) = outcome.failure {
            let all = || dossier.bundle.files.iter().map(|file| file.diff.path.clone()).collect();
            let paths = failure.paths.unwrap_or_else(all);
            gaps.extend(paths.into_iter().map(|path| (path, failure.reason.clone())));
        }
        usage += outcome.usage;
        summary = summary.or(outcome.summary);
        report.findings.extend(outcome.findings);
        report.dropped.extend(outcome.dropped);
        report.warnings.extend(outcome.warnings);
    }

    let error = gaps.first().map(|(_, reason)| reason.clone());
    (report.state, report.coverage, report.reason) = match (error.clone(), read_any) {
        (None, true) => {
            (State::Done, Coverage::Complete, "one plain prompt read every file".into())
        }
        (None, false) => (State::Skipped, Coverage::Skipped, "no file is left to read".into()),
        (Some(error), true) => (State::Done, Coverage::Partial, error),
        (Some(error), false) => (State::Failed, Coverage::Failed, error),
    };
    let status = match report.coverage {
        Coverage::Complete => PassStatus::Completed,
        Coverage::Skipped => PassStatus::Skipped,
        Coverage::Partial | Coverage::Failed => PassStatus::Error,
    };
    report.passes.push(PassReport { name: PASS.into(), status, summary, key_concern: None, error });
    let gap = |(path, reason)| Unreviewed { path, pass: PASS.into(), reason };
    report.unreviewed = gaps.into_iter().map(gap).collect();
    (report.model, report.usage) = (Some(model.info().name.clone()), usage.into());
    Ok(conclude(report, plan))
}

fn instructions(labels: &Vocabulary) -> String {
    let mut text = String::from("You are reviewing a code change.\n\nThe labels mean:\n");
    for label in &labels.0 {
        let meaning = MEANINGS.get(usize::from(label.severity.level())).unwrap_or(&"");
        text += &format!("- {}: {meaning}\n", label.name);
    }
    format!("{text}\nConfidence is from 0 to 1.\n\n{LISTING}")
}

/// Numbers the findings, and says which would block by the rule of a full review.
fn conclude(mut report: Report, plan: Plan) -> Report {
    report.findings.sort_by_key(|finding| Reverse(finding.severity));
    for (finding, number) in report.findings.iter_mut().zip(1..) {
        finding.id = format!("{PASS}-{number:03}");
    }
    let blocks = |finding: &&Finding| {
        finding.severity >= Severity::CRITICAL
            && finding.confidence >= plan.settings.confidence_floor
    };
    let blocking: Vec<_> = report.findings.iter().filter(blocks).map(|it| it.id.clone()).collect();
    let count = |label: &str| report.findings.iter().filter(|it| it.label == label).count();
    let labels = plan.profile.labels.0.iter();
    Report {
        totals: labels.map(|label| (label.name.clone(), count(&label.name).into())).collect(),
        action: if blocking.is_empty() { Action::CommentOnly } else { Action::RequestChanges },
        blocking,
        profile: plan.profile.name,
        change: plan.change,
        excluded: plan.excluded,
        versions: conclave_core::report::Versions { prompts: PASS.into(), ..plan.versions },
        ..report
    }
}
