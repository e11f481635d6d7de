use super::text::{digest, gist};
use super::*;
use crate::background::Background;
use crate::conclusion::{Ending, conclude, record, remember};
use crate::diff::{FileDiff, FileStatus, Hunk, Line, LineKind, parse};
use crate::finding::{Status, Verification};
use crate::gate::{Decided, Decision, Edit};
use crate::job::{Brief, Outcome, Verdict};
use crate::plan::{Plan, PlannedBundle};
use crate::profile::Profile;
use crate::report::{Action, Coverage, FileSummary, Report};
use crate::stage::{self, Jobs, Stage};
use crate::submission::Afresh;
use crate::time::Time;

const CODE: &str = "socket = connect()\nsocket.send(data)\nrate = 3";
const MORE: &str = "socket = connect()\nsocket.send(data)\nrate = 3\nlimit = 4";
const LEAK: &str = "correctness blocker logic 1 Close the socket";

/// The reviews of a change that adds one file.
#[derive(Default)]
struct Lineage {
    memory: Memory,
    afresh: Afresh,
    code: &'static str,
    plan: Plan,
    jobs: Jobs,
    /// The passes that the last step ran.
    ran: Vec<String>,
}

impl Lineage {
    fn after(specs: &[&str]) -> Self {
        let mut lineage = Self::default();
        lineage.push(CODE, specs);
        lineage
    }

    fn plan(&mut self, code: &'static str) {
        let lines = code.lines().map(|line| Line(LineKind::Added, line.into())).collect();
        let hunks = vec![Hunk { new_start: 1, lines, ..Hunk::default() }];
        let diff = FileDiff {
            path: "a.py".into(),
            status: FileStatus::Added,
            hunks,
            ..FileDiff::default()
        };
        let profile = Profile::built_in("four-pass").unwrap().clone();
        let mut source = Source::new(&diff, None, None);
        source.passes = profile.passes.iter().map(|pass| pass.name.clone()).collect();
        let mut passes = source.passes.clone();
        let mut plan = Plan { profile, readable: true, ..Plan::default() };
        plan.settings.max_nits = 2;
        plan.change.files.push(FileSummary { path: diff.path.clone(), ..FileSummary::default() });
        plan.hunks.insert(diff.path.clone(), diff.hunks.iter().map(Into::into).collect());
        let occasion = Occasion {
            memory: self.memory.clone(),
            keeps: Keeps::FindingsAndWork,
            afresh: &self.afresh,
            is_loose: false,
            is_branch: true,
            has_model: true,
            is_private: &|_| false,
        };
        plan.recall = Study::new(vec![source], &Background::default()).recall(&plan, occasion);
        plan.recall.earlier.iter_mut().for_each(|it| it.bundle = Some(0));
        passes.retain(|pass| !plan.recall.files["a.py"].reused.contains(pass));
        plan.bundles.push(PlannedBundle { paths: vec![diff.path.clone()], passes });
        plan.guard_reuse();
        (self.code, self.plan, self.jobs) = (code, plan, Jobs::new());
    }

    /// A spec is `pass label category line title`. A judge refutes what is disputed, and confirms the rest.
    fn answer(&self, brief: &Brief, specs: &[&str]) -> Outcome {
        let finding = |spec: &&str| {
            let parts: Vec<&str> = spec.splitn(5, ' ').collect();
            let line: u32 = parts[3].parse().unwrap();
            Finding {
                pass: parts[0].into(),
                label: parts[1].into(),
                severity: self.plan.profile.labels.find(parts[1]).unwrap().severity,
                category: Some(parts[2].into()),
                file: Some("a.py".into()),
                line_start: Some(line),
                line_end: Some(line),
                quote: self.code.lines().nth(line as usize - 1).map(Into::into),
                title: parts[4].into(),
                confidence: 0.9,
                ..Finding::default()
            }
        };
        let verdict = match brief.objection {
            Some(_) => Verification::Refuted,
            None => Verification::Confirmed,
        };
        let judge = |it: &Finding| Verdict { id: it.id.clone(), verdict, reason: String::new() };
        Outcome {
            findings: specs.iter().map(finding).filter(|it| it.pass == brief.pass).collect(),
            verdicts: brief.claims.iter().map(judge).collect(),
            ..Outcome::default()
        }
    }

    fn run(&mut self, specs: &[&str], ending: Ending) -> Report {
        self.ran.clear();
        while let Stage::Run(ready) = stage::next(&self.plan, &self.jobs) {
            for (key, brief) in ready {
                self.ran.push(key.pass.clone());
                self.jobs.insert(key, Some(self.answer(&brief, specs)));
            }
        }
        let report = conclude(&ReviewId::default(), &self.plan, &self.jobs, ending);
        self.memory = remember(&self.plan, &self.jobs, &report);
        report
    }

    fn push(&mut self, code: &'static str, specs: &[&str]) -> Report {
        self.plan(code);
        self.run(specs, Ending::Finished)
    }

    fn decide(&mut self, decision: Decision, specs: &[&str]) -> Report {
        let report = conclude(&ReviewId::default(), &self.plan, &self.jobs, Ending::Finished);
        decision.check(&self.plan, &report).unwrap();
        record(&mut self.plan, &self.jobs, Decided { who: "ann".into(), at: Time(0), decision });
        self.run(specs, Ending::Finished)
    }

    fn edit(&mut self, edit: Edit) -> Report {
        self.decide(Decision::Edit { edits: vec![edit] }, &[])
    }
}

fn listed(report: &Report) -> Vec<String> {
    let line = |it: &Finding| format!("{} {} {}", it.status.as_str(), it.label, it.title);
    report.findings.iter().map(line).collect()
}

#[test]
fn a_digest_has_one_line_of_context_and_no_line_numbers() {
    let of = |start: u32, far: &str, near: &str| {
        let patch =
            format!("--- a/a\n+++ b/a\n@@ -{start},2 +{start},3 @@\n {far}\n {near}\n+new\n");
        digest(&parse(patch.as_bytes(), &Default::default()).unwrap()[0])
    };
    assert_eq!(of(1, "a", "b"), of(40, "z", "b"));
    assert_ne!(of(1, "a", "b"), of(1, "a", "z"));
}

#[test]
fn a_gist_ignores_layout_but_not_nesting_or_strings() {
    let of = |path, code: &str| gist(path, code.lines());
    let code = "for a in b:\n    f(a, 'x y')\n    return é";
    assert_eq!(of("a.py", code), of("a.py", "for a in b:\n\n  f(\n a,'x y'\n  )\n  return é"));
    assert_ne!(of("a.py", code), of("a.py", &code.replace("    return", "return")));
    assert_eq!(of("a.c", code), of("a.c", &code.replace("    return", "return")));
    assert_ne!(of("a.py", code), of("a.py", &code.replace("x y", "xy")));
}

#[test]
fn a_finding_is_known_again_under_other_words_labels_categories_and_passes() {
    for again in [
        "correctness blocker logic 1 A handle leaks",
        "correctness minor logic 1 A handle leaks",
        "correctness critical resource 1 The socket is never closed",
        "security blocker misconfiguration 1 The socket is never closed",
    ] {
        let report = Lineage::after(&[LEAK]).push(MORE, &[again]);
        let [finding] = &report.findings[..] else { panic!("{again}: {:?}", listed(&report)) };
        assert_eq!((finding.status, report.action), (Status::Open, Action::RequestChanges));
    }
    let report = Lineage::after(&[LEAK])
        .push(MORE, &["security blocker injection 1 Check the peer's certificate"]);
    assert_eq!(report.findings.iter().filter(|it| it.status == Status::New).count(), 1);
}

#[test]
fn what_was_removed_or_refuted_does_not_come_back() {
    let id = || "logic-001".to_owned();
    for decision in [
        Decision::Edit { edits: vec![Edit::Remove { id: id() }] },
        Decision::Dispute { finding: id(), objection: "It is pooled.".into() },
    ] {
        let mut lineage = Lineage::after(&[LEAK]);
        lineage.push(CODE, &[]);
        assert_eq!(listed(&lineage.decide(decision, &[])), [""; 0]);
        assert_eq!(listed(&lineage.push(CODE, &[])), [""; 0]);
        let report = lineage.push(MORE, &["correctness blocker logic 1 A handle leaks"]);
        assert_eq!((listed(&report).len(), report.action), (0, Action::Approve));
        assert!(report.dropped[0].reason.starts_with("in an earlier review, re"));
    }
}

#[test]
fn a_persons_words_and_findings_outlast_the_push() {
    let mut lineage = Lineage::after(&[LEAK]);
    let (label, title, body) = (String::from("minor"), String::from("Mine"), String::new());
    lineage.edit(Edit::Reword { id: "logic-001".into(), label, title, body, suggestion: None });
    let add = |title: &str| Edit::Add {
        label: "major".into(),
        title: title.into(),
        body: String::new(),
        file: Some("a.py".into()),
        line: Some(3),
    };
    lineage.edit(add("Why 3?"));
    assert_eq!(lineage.push(CODE, &[]).findings[0].line_start, Some(3));
    assert_eq!(listed(&lineage.push(MORE, &[LEAK])), ["open major Why 3?", "open minor Mine"]);
    let ids: Vec<String> =
        lineage.edit(add("And this?")).findings.into_iter().map(|it| it.id).collect();
    assert_eq!(ids, ["gate-001", "gate-002", "logic-001"]);
}

#[test]
fn a_rerun_and_a_request_do_the_work_that_would_be_reused() {
    let mut lineage = Lineage::after(&[]);
    lineage.push(CODE, &[LEAK]);
    assert_eq!(lineage.ran, [""; 0]);
    let rerun = Decision::Rerun { passes: vec!["correctness".into()], instruction: String::new() };
    let report = lineage.decide(rerun, &[LEAK]);
    assert_eq!(lineage.ran, ["correctness", "verify"]);
    assert_eq!(listed(&report), ["new blocker Close the socket"]);
    assert_eq!(report.reused.unwrap().files["a.py"], ["architecture", "security", "conventions"]);

    for (afresh, count) in [(Afresh::Passes(vec!["security".into()]), 1), (Afresh::Everything, 4)] {
        lineage.afresh = afresh;
        assert_eq!(listed(&lineage.push(CODE, &[])), ["open blocker Close the socket"]);
        assert_eq!(lineage.ran.len(), count);
    }
}

#[test]
fn a_superseded_reviews_work_is_kept_and_its_finding_is_still_new() {
    let mut lineage = Lineage::default();
    lineage.plan(CODE);
    lineage.run(&[LEAK], Ending::Superseded);
    assert_eq!(listed(&lineage.push(CODE, &[])), ["new blocker Close the socket"]);
    assert_eq!(lineage.ran, [""; 0]);
    assert_eq!(listed(&lineage.push(CODE, &[])), ["open blocker Close the socket"]);
}

#[test]
fn a_review_that_was_stopped_before_its_passes_ended_leaves_no_work() {
    let mut lineage = Lineage::default();
    lineage.plan(CODE);
    let report = conclude(&ReviewId::default(), &lineage.plan, &Jobs::new(), Ending::Superseded);
    lineage.memory = remember(&lineage.plan, &Jobs::new(), &report);
    lineage.push(CODE, &[]);
    assert_eq!(lineage.ran.len(), 4);
}

#[test]
fn nits_over_the_ration_do_not_trickle_out() {
    let nits =
        ["naming 1 Rename it", "docs 2 Explain why", "style 3 Use capitals", "dead-code 4 Unused"];
    let nits = nits.map(|nit| format!("conventions nitpick {nit}"));
    let nits = nits.each_ref().map(String::as_str);
    let report = Lineage::after(&nits[..3]).push(MORE, &nits[2..]);
    assert_eq!(listed(&report), ["open nitpick Rename it", "open nitpick Explain why"]);
    assert_eq!(report.dropped.len(), 2);
}

#[test]
fn a_release_that_knows_no_reuse_does_not_approve_on_the_rest() {
    let mut lineage = Lineage::after(&[LEAK]);
    lineage.afresh = Afresh::Passes(vec!["security".into()]);
    assert_eq!(lineage.push(CODE, &[]).coverage, Coverage::Complete);
    lineage.plan.recall = Recall::default();
    let report = lineage.run(&[], Ending::Finished);
    assert_eq!((report.coverage, report.action), (Coverage::Partial, Action::CommentOnly));
}

#[test]
fn a_carried_finding_is_not_mandatory_once_the_policy_is_lifted() {
    let mut lineage = Lineage::after(&[LEAK]);
    lineage.memory.findings[0].finding.mandatory = true;
    let carried = &lineage.push(CODE, &[]).findings[0];
    assert_eq!((carried.status, carried.mandatory), (Status::Open, false));
}
