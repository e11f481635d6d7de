use super::*;
use crate::change::SettingsFile;
use crate::conclusion::{Ending, conclude};
use crate::finding::{Dismissal, Status};
use crate::gate::{Decided, Decision, Edit};
use crate::glob::Globs;
use crate::job::{Outcome, ReviewId};
use crate::plan::{Plan, PlannedBundle};
use crate::profile::Profile;
use crate::report::Report;
use crate::settings::{self, Known, user_pattern};
use crate::time::Time;

fn profile(name: &str) -> Profile {
    Profile::built_in(name).unwrap().clone()
}

/// From `pass/category/rule label path title`.
fn finding(spec: &str) -> Finding {
    let [kind, label, path, title] = spec.splitn(4, ' ').collect::<Vec<_>>()[..] else {
        panic!("{spec}")
    };
    let mut kind = kind.split('/').map(|part| (!part.is_empty()).then(|| part.to_owned()));
    Finding {
        pass: kind.next().flatten().unwrap(),
        category: kind.next().flatten(),
        rule: kind.next().flatten(),
        label: label.into(),
        severity: profile("four-pass").labels.find(label).unwrap().severity,
        file: Some(path.into()),
        line_start: Some(1),
        line_end: Some(1),
        title: title.into(),
        confidence: 0.9,
        ..Finding::default()
    }
}

/// Each from a change's name and a finding.
fn proposed(specs: &[&str]) -> Vec<Proposal> {
    let evidence = |(index, spec): (usize, &&str)| {
        let (change, finding) = spec.split_once(' ').map(|(a, b)| (a, finding(b))).unwrap();
        Evidence {
            change: change.into(),
            fingerprint: index.to_string(),
            subject: (&finding).into(),
            guidable: finding.pass != "security",
            title: finding.title,
            dismissal: Dismissal { reason: "on\n# \"purpose\"".into(), ..Dismissal::default() },
            ..Evidence::default()
        }
    };
    let mut evidence: Vec<_> = specs.iter().enumerate().map(evidence).collect();
    let proposals = propose("acme/shop", &evidence, Time(0));
    evidence.reverse();
    assert_eq!(proposals, propose("acme/shop", &evidence, Time(0)));
    for Proposal { lesson, evidence, .. } in &proposals {
        assert!(evidence.iter().all(|it| lesson.covers(&it.subject, &it.title)), "{lesson:?}");
    }
    proposals
}

const TODOS: [&str; 3] = [
    "a checks/custom-rule/no-todo minor old/[id]/a/x.py Drop it",
    "b checks/custom-rule/no-todo minor old/[id]/ab/y.py Drop it",
    "c lint//no-todo major old/[id]/z.py Other words",
];
const MAGIC: [&str; 3] = [
    "a conventions/style minor src/a.py Magic number in the retry loop",
    "b conventions/style minor src/b.py Name these magic numbers",
    "c conventions/style nitpick src/c.py The number 86400 is magic",
];
const UNLIKE: [&str; 3] = [
    "a correctness/edge-case major src/a.py The cart may be empty",
    "b correctness/edge-case major src/b.py A price of zero in the cart",
    "c correctness/edge-case major lib/c.py Edge case: a leap day in the cart",
];

#[test]
fn dismissals_of_one_kind_on_three_changes_give_a_proposal() {
    let docs = [
        "a conventions/docs minor a.py Missing docstring",
        "b conventions/docs minor b.py Add docstrings",
        "c conventions/docs minor c.py No docstring for `total`",
    ];
    let security = UNLIKE.map(|spec| spec.replace("correctness", "security"));
    let magic = "Suppress the conventions pass's style findings about “magic” + “number” in src/";
    let cases: [(&[&str], &[&str]); 9] = [
        (&TODOS, &["Suppress the rule no-todo in old/[id]/"]),
        (&MAGIC, &[magic]),
        (
            &docs,
            &[
                "Suppress the conventions pass's docs findings about “docstring” in the whole repository",
            ],
        ),
        (
            &UNLIKE,
            &[
                "Give a guideline for the correctness pass's edge-case findings in the whole repository",
            ],
        ),
        (&[MAGIC[0], MAGIC[1], MAGIC[2], "d conventions/style minor lib/d.py Long line"], &[magic]),
        (&MAGIC[..2], &[]),
        (&[TODOS[0], TODOS[0], TODOS[1]], &[]),
        (&[MAGIC[0], MAGIC[1], "c conventions/naming minor src/c.py Magic number"], &[]),
        (&[&security[0], &security[1], &security[2]], &[]),
    ];
    for (specs, expected) in cases {
        let summaries: Vec<_> = proposed(specs).iter().map(|it| it.lesson.summary()).collect();
        assert_eq!(summaries, expected);
    }
}

#[test]
fn a_guideline_quotes_each_dismissal_on_one_line_and_is_short_enough_to_accept() {
    let text = &proposed(&UNLIKE)[0].lesson.wording;
    assert_eq!(text.lines().nth(1), Some(r#"- "The cart may be empty", because "on # 'purpose'""#));
    let long = |n: usize| format!("{n} correctness/logic major a.py {}", n.to_string().repeat(900));
    let specs: Vec<_> = (0..40).map(long).collect();
    let [proposal] = &proposed(&specs.iter().map(String::as_str).collect::<Vec<_>>())[..] else {
        panic!()
    };
    assert!(proposal.lesson.wording.chars().count() <= MAX_GUIDELINE_CHARS);
}

#[test]
fn the_settings_of_a_proposal_load_and_match_its_evidence() {
    for specs in [TODOS, MAGIC, UNLIKE] {
        let proposal = proposed(&specs).remove(0);
        let file = SettingsFile {
            path: ".conclave.yml".into(),
            text: Ok(proposal.settings().unwrap()),
            origin: crate::change::SettingsOrigin::Chosen,
        };
        let read = settings::read(&file, &Known { profiles: &[], passes: &[], is_partial: true });
        assert_eq!(read.problems, [], "{file:?}");
        let (paths, pattern) =
            match (&read.settings.suppressions[..], &read.settings.path_rules[..]) {
                ([it], []) => (it.paths.clone(), it.message_pattern.clone()),
                ([], [it]) => {
                    assert_eq!(it.instructions.as_ref(), Some(&proposal.lesson.wording));
                    (vec![it.pattern.clone()], None)
                }
                _ => panic!("{file:?}"),
            };
        let pattern = user_pattern(&format!("(?i){}", pattern.unwrap_or_default())).unwrap();
        for Evidence { subject, title, .. } in &proposal.evidence {
            assert!(Globs::checked(&paths).matches(&subject.path), "{file:?}");
            assert!(pattern.is_match(title).unwrap(), "{file:?}");
        }
        assert_eq!(Globs::checked(&paths).matches("x/src/a.py"), proposal.lesson.folder.is_empty());
    }
}

fn review(mut plan: Plan, findings: &[Finding]) -> (Plan, Report) {
    let passes: Vec<String> = plan.profile.passes.iter().map(|it| it.name.clone()).collect();
    plan.readable = true;
    plan.bundles = vec![PlannedBundle { paths: vec!["src/a.py".into()], passes: passes.clone() }];
    let of = |pass: &str| findings.iter().filter(|it| it.pass == pass).cloned().collect();
    plan.checks = of("checks");
    let job = |pass: &String| {
        (plan.job(pass, 0), Some(Outcome { findings: of(pass), ..Outcome::default() }))
    };
    let jobs = passes.iter().map(job).collect();
    let report = conclude(&ReviewId::default(), &plan, &jobs, Ending::Finished);
    (plan, report)
}

fn knowing(name: &str, lesson: Lesson) -> Plan {
    let learned = Learned { proposal: "p-1".into(), accepted_by: "ann".into(), lesson };
    Plan { profile: profile(name), lessons: vec![learned], ..Plan::default() }
}

#[test]
fn a_suppression_applies_to_its_kind_words_folder_and_gravity_alone() {
    let lesson = Lesson { up_to: Severity::NITPICK, ..proposed(&MAGIC).remove(0).lesson };
    for (spec, suppressed) in [
        ("conventions/style nitpick src/deep/a.py MAGIC NUMBERS again", true),
        ("conventions/style minor src/a.py Magic number", false),
        ("conventions/style nitpick srcs/a.py Magic number", false),
        ("conventions/style nitpick src/a.py Magic string", false),
        ("conventions/naming nitpick src/a.py Magic number", false),
        ("correctness/style nitpick src/a.py Magic number", false),
    ] {
        let (_, report) = review(knowing("four-pass", lesson.clone()), &[finding(spec)]);
        let reason = suppressed.then_some("proposal p-1, accepted by ann");
        assert_eq!(report.findings[0].suppressed_by.as_deref(), reason, "{spec}");
        assert_eq!(report.findings[0].suppressed, suppressed);
    }
}

#[test]
fn a_security_blocker_is_neither_suppressed_nor_learned_from() {
    let merged = "blocker src/a.py The name goes into the `shell_command` unescaped";
    let cases: [(&str, &[&str], bool); 11] = [
        ("four-pass", &["correctness/logic blocker src/a.py Off by one"], false),
        ("four-pass", &["security/audit-logging major src/a.py Log it"], false),
        ("four-pass", &["security/misconfiguration critical src/a.py Debug is on"], true),
        ("four-pass", &["correctness/sql-injection blocker src/a.py Bind it"], true),
        ("four-pass", &["correctness/logic blocker src/a.py XSS in the greeting"], true),
        (
            "four-pass",
            &[&format!("correctness/logic {merged}"), &format!("security/other {merged}")],
            true,
        ),
        ("four-pass", &["checks/secret/aws-key blocker src/a.py Remove it"], true),
        ("defects", &["checks/left-over/bidi-control blocker src/a.py Remove it"], true),
        ("defects", &["defects/injection blocker src/a.py Bind it"], true),
        ("defects", &["defects/logic blocker src/a.py Off by one"], false),
        ("ship", &["structured/security minor src/a.py Held for triage"], true),
    ];
    for (name, specs, is_protected) in cases {
        let findings: Vec<_> = specs.iter().map(|spec| finding(spec)).collect();
        let (plan, report) = review(Plan { profile: profile(name), ..Plan::default() }, &findings);
        let [resolved] = &resolve(&plan, &report).into_values().collect::<Vec<_>>()[..] else {
            panic!("{specs:?}")
        };
        assert_eq!(resolved.teaches, !is_protected, "{specs:?}");

        let Subject { pass, category, rule, .. } = resolved.subject.clone();
        let lesson = Lesson { pass, category, rule, up_to: Severity::BLOCKER, ..Lesson::default() };
        let (_, report) = review(knowing(name, lesson), &findings);
        assert_eq!(report.findings[0].suppressed, !is_protected, "{specs:?}");
        assert_eq!(report.blocking.len(), usize::from(is_protected), "{specs:?}");
    }
}

#[test]
fn only_a_pass_that_leaves_security_to_another_is_guided() {
    let passes = ["four-pass", "defects", "ship", "trace"].map(|name| profile(name).passes);
    let is_guided = |pass: &&crate::profile::Pass| {
        Lesson { form: Form::Guideline, pass: pass.name.clone(), ..Lesson::default() }.guides(pass)
    };
    let guided: Vec<_> = passes.iter().flatten().filter(is_guided).map(|it| &it.name).collect();
    assert_eq!(guided, ["architecture", "correctness", "conventions"]);
}

#[test]
fn a_report_says_what_became_of_each_finding() {
    let named = |title: &str| Finding {
        fingerprint: title.into(),
        ..finding(&format!("correctness/logic major a.py {title}"))
    };
    let dismissal = Some(Dismissal { who: "ann".into(), ..Dismissal::default() });
    let removal = Decision::Edit { edits: vec![Edit::Remove { id: "logic-001".into() }] };
    let report = Report {
        findings: vec![
            named("a"),
            Finding { suppressed: true, status: Status::Dismissed, dismissal, ..named("b") },
            Finding { suppressed: true, ..named("c") },
            Finding { severity: Severity::REMARK, ..named("d") },
        ],
        dropped: vec![
            Finding { status: Status::Fixed, ..named("e") }.dropped("fixed"),
            named("f").dropped("removed at the gate by bob"),
            named("g").dropped("low confidence"),
        ],
        decisions: vec![Decided { who: "bob".into(), at: Time(1), decision: removal }],
        ..Report::default()
    };
    let line = |(name, it): (String, Resolved)| {
        format!("{name} {} {}", it.resolution.as_str(), it.dismissal.unwrap_or_default().who)
    };
    assert_eq!(
        resolve(&Plan::default(), &report).into_iter().map(line).collect::<Vec<_>>(),
        [
            "a open ",
            "b dismissed ann",
            "c withdrawn ",
            "d withdrawn ",
            "e fixed ",
            "f dismissed bob"
        ]
    );
}

#[test]
fn a_proposal_is_decided_once_and_revoked_once() {
    let rulings = [Ruling::Accept(None), Ruling::Reject, Ruling::Revoke];
    let allowed = Standing::ALL.map(|standing| {
        let proposal = Proposal { standing, ..Proposal::default() };
        rulings.each_ref().map(|ruling| proposal.refusal(ruling).is_none())
    });
    assert_eq!(allowed, [[true, true, false], [false, false, true], [false; 3], [false; 3]]);
}

#[test]
fn only_a_guideline_is_edited_and_only_to_a_text_that_fits() {
    let long = "é".repeat(MAX_GUIDELINE_CHARS + 1);
    for (specs, text, expected) in [
        (UNLIKE, " Carts are\r\nnever\0 empty. ", Ok("Carts are\nnever empty.")),
        (UNLIKE, " \n", Err("needs a text")),
        (UNLIKE, &long, Err("shorten it")),
        (MAGIC, "magic", Err("no text to edit")),
    ] {
        let mut proposal = proposed(&specs).remove(0);
        match (proposal.rule(&Ruling::Accept(Some(text.into())), Ruled::default()), expected) {
            (Ok(()), Ok(wording)) => assert_eq!(proposal.lesson.wording, wording),
            (Err(why), Err(part)) => {
                assert!(why.contains(part) && proposal.standing == Standing::Pending, "{why}")
            }
            other => panic!("{other:?}"),
        }
    }
}
