use super::*;
use crate::finding::Severity;
use crate::job::{JobKey, Outcome, Retry};
use crate::plan::PlannedBundle;
use crate::profile::Profile;
use crate::report::{Action, Excluded, FileSummary, PassStatus};
use crate::settings::{PathRule, Suppression};
use crate::stage::{self, Stage};

const PASSES: [&str; 4] = ["architecture", "correctness", "security", "conventions"];

fn plan(paths: &[&str]) -> Plan {
    let bundle = |path: &&str| PlannedBundle {
        paths: vec![(*path).into()],
        passes: PASSES.map(Into::into).into(),
    };
    let mut plan = Plan {
        profile: Profile::built_in("four-pass").unwrap().clone(),
        readable: true,
        ..Plan::default()
    };
    plan.bundles = paths.iter().map(bundle).collect();
    plan.change.files = paths
        .iter()
        .map(|path| FileSummary { path: (*path).into(), ..Default::default() })
        .collect();
    plan
}

/// From `pass label confidence line title`.
fn finding(spec: &str) -> Finding {
    let [pass, label, confidence, line, title] = spec.splitn(5, ' ').collect::<Vec<_>>()[..] else {
        panic!("{spec}")
    };
    Finding {
        pass: pass.into(),
        label: label.into(),
        severity: Profile::built_in("four-pass").unwrap().labels.find(label).unwrap().severity,
        file: Some("src/a.rs".into()),
        line_start: line.parse().ok(),
        line_end: line.parse().ok(),
        title: title.into(),
        confidence: confidence.parse().unwrap(),
        ..Finding::default()
    }
}

/// Drives the stage function to the end, ending the open job that `pick` chooses each time.
fn drive(
    plan: &Plan,
    answer: impl Fn(&JobKey) -> Outcome,
    mut pick: impl FnMut(usize) -> usize,
) -> Report {
    let mut jobs = Jobs::new();
    loop {
        match stage::next(plan, &jobs) {
            Stage::Run(ready) => jobs.extend(ready.into_iter().map(|(key, _)| (key, None))),
            Stage::Wait => {
                let mut open: Vec<_> =
                    jobs.iter_mut().filter(|(_, outcome)| outcome.is_none()).collect();
                let (key, outcome) = open.swap_remove(pick(open.len()));
                *outcome = Some(answer(key));
            }
            Stage::Conclude => {
                return conclude(&ReviewId::default(), plan, &jobs, Ending::Finished);
            }
        }
    }
}

fn review_findings(edit: impl FnOnce(&mut Plan), findings: Vec<Finding>) -> Report {
    let mut plan = plan(&["src/a.rs"]);
    edit(&mut plan);
    let of = |key: &JobKey| {
        findings.iter().filter(|finding| finding.pass == key.pass).cloned().collect()
    };
    drive(&plan, |key| Outcome { findings: of(key), ..Outcome::default() }, |_| 0)
}

fn review(edit: impl FnOnce(&mut Plan), specs: &[&str]) -> Report {
    review_findings(edit, specs.iter().map(|spec| finding(spec)).collect())
}

fn kept(report: &Report) -> Vec<String> {
    report.open_findings().map(|finding| format!("{} {}", finding.id, finding.label)).collect()
}

pub(super) fn dropped(report: &Report) -> Vec<String> {
    report
        .dropped
        .iter()
        .map(|dropped| format!("{} {}", dropped.finding.id, dropped.reason))
        .collect()
}

fn rule(pattern: &str) -> PathRule {
    PathRule { pattern: pattern.into(), ..PathRule::default() }
}

#[test]
fn conventions_are_capped_at_minor_and_a_missing_test_at_major() {
    let untested = Finding {
        category: Some("missing-test".into()),
        ..finding("correctness blocker 1 1 Test it")
    };
    let report =
        review_findings(|_| (), vec![untested, finding("conventions blocker 1 2 Rename it")]);
    assert_eq!(kept(&report), ["logic-001 major", "conv-001 minor"]);
    assert_eq!((report.action, report.exit_code()), (Action::CommentOnly, 0));
}

#[test]
fn security_findings_are_elevated_once_however_many_rules_match() {
    let sensitive = |pattern| PathRule { elevate_security: true, ..rule(pattern) };
    let report = review(
        |plan| plan.settings.path_rules = vec![sensitive("src/**"), sensitive("*.rs")],
        &[
            "security minor 1 1 A",
            "security major 1 2 B",
            "security nitpick 1 3 C",
            "correctness minor 1 4 D",
        ],
    );
    assert_eq!(
        kept(&report),
        ["sec-002 critical", "sec-001 major", "logic-001 minor", "sec-003 nitpick"]
    );
}

#[test]
fn the_graver_a_finding_the_less_sure_it_has_to_be() {
    for (spec, stays) in [
        ("correctness minor 0.7", true),
        ("correctness minor 0.69", false),
        ("correctness major 0.5", true),
        ("correctness major 0.49", false),
        ("correctness critical 0.3", true),
        ("correctness blocker 0.29", false),
        ("security thought 0.4", true),
        ("security major 0.39", false),
        ("security critical 0.3", true),
    ] {
        let report = review(|_| (), &[&format!("{spec} 1 Title")]);
        assert_eq!(
            (report.findings.len(), report.dropped.len()),
            (stays.into(), (!stays).into()),
            "{spec}"
        );
    }
}

#[test]
fn a_suppressed_finding_stays_in_the_report_and_counts_for_nothing() {
    let report = review(
        |plan| plan.settings.severity_threshold = Severity::BLOCKER,
        &["correctness critical 1 1 Check the bound", "architecture praise 1 2 Good"],
    );
    assert_eq!(kept(&report), ["arch-001 praise"]);
    assert_eq!(report.findings[0].suppressed_by.as_deref(), Some("severity_threshold"));
    assert_eq!(
        (&report.totals["critical"], report.action, report.exit_code()),
        (&0.into(), Action::Approve, 0)
    );
}

#[test]
fn suppress_below_holds_on_its_paths_alone() {
    for (pattern, open) in [("src/**", 1), ("vendor/**", 2)] {
        let floor = PathRule { suppress_below: Some(Severity::MAJOR), ..rule(pattern) };
        let specs = ["correctness major 1 1 A", "correctness minor 1 2 B"];
        assert_eq!(
            kept(&review(|plan| plan.settings.path_rules = vec![floor], &specs)).len(),
            open
        );
    }
}

#[test]
fn a_suppression_needs_all_of_its_conditions() {
    let spec = "conventions minor 1 1 Add the Missing Doc comment";
    let fingerprint = review(|_| (), &[spec]).findings[0].fingerprint.clone();
    for (id, paths, message, suppressed) in [
        (Some("conv-"), Some("src/**"), None, true),
        (Some("conv-001"), Some("src/**"), None, true),
        (Some("conv-00"), Some("src/**"), None, false),
        (Some("conv-"), Some("legacy/**"), None, false),
        (Some("conv-001"), None, None, false),
        (Some(fingerprint.as_str()), None, None, true),
        (None, None, Some("missing doc"), true),
        (None, Some("legacy/**"), Some("missing doc"), false),
        (None, None, Some("unused"), false),
    ] {
        let suppression = Suppression {
            id: id.map(Into::into),
            paths: paths.into_iter().map(Into::into).collect(),
            message_pattern: message.map(Into::into),
            reason: None,
        };
        let report = review(|plan| plan.settings.suppressions = vec![suppression], &[spec]);
        assert_eq!(report.findings[0].suppressed, suppressed, "{id:?} {paths:?} {message:?}");
    }
}

#[test]
fn a_runaway_suppression_warns_and_hides_nothing() {
    let runaway =
        Suppression { message_pattern: Some(r"(a+)+(?=b)\1c".into()), ..Suppression::default() };
    let spec = format!("correctness major 1 1 {}", "a".repeat(60));
    let report = review(|plan| plan.settings.suppressions = vec![runaway], &[&spec]);
    assert_eq!(kept(&report), ["logic-001 major"]);
    assert!(report.warnings[0].contains("backtracks"));
}

#[test]
fn findings_about_one_defect_become_the_most_severe_of_them() {
    let report = review(
        |_| (),
        &[
            "correctness major 1 5 Parameterise the SQL query",
            "security critical 0.8 5 Use a parameterised query to stop SQL injection",
            "conventions minor 1 5 Parameterise SQL queries like the neighbours",
            "correctness major 1 5 Close the cursor after reading",
            "architecture major 1 9 Parameterise the SQL query",
        ],
    );
    assert_eq!(kept(&report), ["sec-001 critical", "logic-002 major", "arch-001 major"]);
    assert_eq!(
        (report.findings[0].confidence, &report.findings[0].related_to[..]),
        (0.8, &["logic-001".into()][..])
    );
    assert_eq!(
        dropped(&report),
        ["logic-001 merged into sec-001", "conv-001 duplicate of sec-001"]
    );
}

#[test]
fn naming_the_same_code_does_not_make_two_defects_one() {
    let on_line =
        |spec| Finding { quote: Some("total = order.price / count".into()), ..finding(spec) };
    let findings = [
        "correctness major 1 5 Guard order.price / count against zero",
        "security major 1 5 Log order.price / count",
    ];
    assert_eq!(kept(&review_findings(|_| (), findings.map(on_line).into())).len(), 2);
}

#[test]
fn praise_never_absorbs_a_defect() {
    let report = review(
        |_| (),
        &["architecture praise 1 5 Cache naming", "conventions minor 1 5 Cache naming"],
    );
    assert_eq!(kept(&report), ["conv-001 minor", "arch-001 praise"]);
}

#[test]
fn the_least_confident_nits_go_and_minor_custom_rules_count_among_them() {
    let custom = |severity| Finding {
        category: Some("custom-rule".into()),
        rule: Some("no-todo".into()),
        severity,
        ..finding("checks note 1 9 Link a ticket")
    };
    let report = review(
        |plan| {
            plan.settings.max_nits = 2;
            plan.checks = vec![custom(Severity::MINOR), custom(Severity::MAJOR)];
        },
        &["conventions minor 0.7 1 A", "conventions nitpick 0.9 2 B", "conventions praise 0.7 3 C"],
    );
    assert_eq!(
        kept(&report),
        ["chk-001 major", "conv-001 minor", "conv-003 nitpick", "conv-004 praise"]
    );
    assert_eq!(dropped(&report), ["conv-002 nit_budget_exceeded"]);
}

#[test]
fn the_verdict_follows_its_four_steps() {
    use Action::*;
    type Edit = fn(&mut Plan);
    let cases: [(&str, Edit, Action, u8); 9] = [
        ("minor 1", |_| (), Approve, 0),
        ("major 1", |_| (), CommentOnly, 0),
        ("critical 0.7", |_| (), RequestChanges, 2),
        ("blocker 0.69", |_| (), CommentOnly, 0),
        ("blocker 0.5", |plan| plan.settings.confidence_floor = 0.5, RequestChanges, 2),
        ("blocker 1", |plan| plan.settings.action_override = Some(Approve), Approve, 2),
        ("minor 1", |plan| plan.settings.action_override = Some(RequestChanges), RequestChanges, 0),
        ("blocker 1", |plan| plan.draft = true, CommentOnly, 2),
        ("minor 1", |plan| plan.chosen = Some(PASSES.map(Into::into).into()), CommentOnly, 0),
    ];
    for (spec, edit, action, exit) in cases {
        let report = review(edit, &[&format!("correctness {spec} 1 Title")]);
        assert_eq!(
            (report.action, report.exit_code()),
            (action, exit),
            "{spec}: {}",
            report.reason
        );
    }
}

#[test]
fn a_review_that_missed_a_file_names_it_and_never_approves() {
    let mut plan = plan(&["a", "b"]);
    plan.settings.action_override = Some(Action::Approve);
    let fails = |key: &JobKey| {
        if key.bundle == 1 { Outcome::failed("500", Retry::Never) } else { Outcome::default() }
    };
    let report = drive(&plan, fails, |_| 0);
    assert_eq!(
        (report.coverage, report.action, report.exit_code()),
        (Coverage::Partial, Action::CommentOnly, 3)
    );
    assert_eq!(report.unreviewed.iter().map(|gap| &gap.path).collect::<Vec<_>>(), ["b"; 4]);
    assert!(report.passes[1..].iter().all(|pass| pass.status == PassStatus::Error));
}

#[test]
fn a_review_in_which_every_job_failed_has_failed() {
    let report = drive(&plan(&["a"]), |_| Outcome::failed("500", Retry::Never), |_| 0);
    assert_eq!(
        (report.state, report.coverage, report.exit_code()),
        (State::Failed, Coverage::Failed, 1)
    );
}

#[test]
fn no_model_is_partial_and_no_error_unless_only_some_workers_lack_one() {
    let none = Outcome { no_model: true, ..Outcome::default() };
    let unplanned = review(|plan| plan.bundles.clear(), &[]);
    assert_eq!((unplanned.coverage, unplanned.exit_code()), (Coverage::Partial, 0));
    assert_eq!(drive(&plan(&["src/a.rs"]), |_| none.clone(), |_| 0), unplanned);

    let some = drive(
        &plan(&["a"]),
        |key| Outcome { no_model: key.pass == "security", ..Outcome::default() },
        |_| 0,
    );
    assert_eq!((some.unreviewed.len(), some.exit_code()), (1, 3));
}

#[test]
fn nothing_to_read_is_skipped_and_no_error() {
    let edits: [fn(&mut Plan); 3] = [
        |plan| plan.change.files.clear(),
        |plan| plan.settings.passes = PASSES.map(|pass| (pass.into(), false)).into(),
        |plan| plan.excluded = vec![Excluded { path: "src/a.rs".into(), reason: "binary".into() }],
    ];
    for edit in edits {
        let unread = |plan: &mut Plan| {
            (plan.readable, plan.bundles) = (false, Vec::new());
            edit(plan);
        };
        let report = review(unread, &[]);
        assert_eq!((report.state, report.coverage), (State::Skipped, Coverage::Skipped));
        assert_eq!((report.action, report.exit_code()), (Action::CommentOnly, 0));
    }
}

#[test]
fn conventions_wait_for_every_bundle_of_the_other_passes_and_see_their_own_bundle() {
    let plan = plan(&["a", "b"]);
    let Stage::Run(first) = stage::next(&plan, &Jobs::new()) else { panic!("nothing ran") };
    assert_eq!(first.len(), 6);
    let found = |key: &JobKey| Outcome {
        findings: vec![finding(&format!("x major 1 1 {key}"))],
        ..Outcome::default()
    };
    let mut jobs: Jobs = first.iter().map(|(key, _)| (key.clone(), Some(found(key)))).collect();

    let last = first[5].0.clone();
    jobs.insert(last.clone(), None);
    assert_eq!(stage::next(&plan, &jobs), Stage::Wait);

    jobs.insert(last, Some(Outcome::failed("500", Retry::Never)));
    let Stage::Run(second) = stage::next(&plan, &jobs) else { panic!("conventions did not start") };
    let seen: Vec<_> = second[1].1.earlier.iter().map(|finding| &finding.title).collect();
    assert_eq!(seen, ["architecture/1/0", "correctness/1/0"]);
}

#[test]
fn the_review_is_the_same_in_whatever_order_results_arrive_and_accounts_for_every_finding() {
    let labels = ["blocker", "critical", "major", "minor", "nitpick", "note", "thought", "praise"];
    let titles = [
        "Check the bound",
        "Check the upper bound",
        "Close the file",
        "Escape the query",
        "Rename it",
    ];
    let plan = plan(&["a", "b", "c"]);
    for seed in 0..60 {
        let answer = |key: &JobKey| {
            let mut rng = fastrand::Rng::with_seed(
                seed << 16 | u64::from(key.bundle) << 8 | key.pass.len() as u64,
            );
            let failed = rng.u8(..8) == 0;
            let mut random = || {
                let (label, title) = (rng.choice(labels).unwrap(), rng.choice(titles).unwrap());
                finding(&format!(
                    "{} {label} 0.{} {} {title}",
                    key.pass,
                    rng.u8(2..10),
                    rng.u8(1..4)
                ))
            };
            Outcome {
                findings: vec![random(), random(), random()],
                summary: Some(key.to_string()),
                ..if failed {
                    Outcome::failed(key.to_string(), Retry::Never)
                } else {
                    Outcome::default()
                }
            }
        };
        let expected = drive(&plan, answer, |_| 0);
        assert_eq!(expected.findings.len() + expected.dropped.len(), 36, "seed {seed}");
        let mut order = fastrand::Rng::with_seed(seed);
        for _ in 0..4 {
            assert_eq!(drive(&plan, answer, |open| order.usize(..open)), expected, "seed {seed}");
        }
    }
}

#[test]
fn edits_at_the_gate_change_the_verdict_and_lapse_with_the_pass_that_is_rerun() {
    use crate::gate::{Decided, Decision, Edit};
    let by_lead = |decision| Decided { who: "lead".into(), at: Default::default(), decision };
    let (label, title) = ("nitpick".to_owned(), "Softer".to_owned());
    let edits = by_lead(Decision::Edit {
        edits: vec![
            Edit::Remove { id: "sec-001".into() },
            Edit::Reword {
                id: "logic-001".into(),
                label: label.clone(),
                title: title.clone(),
                body: String::new(),
                suggestion: None,
            },
            Edit::Add { label, title, body: String::new(), file: None, line: None },
        ],
    });
    let specs = ["security blocker 1 1 A", "correctness critical 1 2 B"];
    let report = review(|plan| plan.decisions = vec![edits.clone()], &specs);
    assert_eq!(
        (kept(&report), report.action),
        (vec!["gate-001 nitpick".into(), "logic-001 nitpick".into()], Action::Approve)
    );
    assert_eq!(dropped(&report), ["sec-001 removed at the gate by lead"]);
    assert_eq!(report.overrides, ["lead removed sec-001", "lead lowered logic-001 to nitpick"]);

    let rerun =
        by_lead(Decision::Rerun { passes: vec!["security".into()], instruction: String::new() });
    let report = review(|plan| plan.decisions = vec![edits, rerun], &specs);
    assert_eq!(kept(&report), ["sec-001 blocker", "gate-001 nitpick", "logic-001 nitpick"]);
}
