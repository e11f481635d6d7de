//! Ids, ratings, limits and merges.

use super::*;
use crate::catalog::Pattern;
use crate::finding::Verification;
use crate::gate::Edit;
use crate::job::Verdict;
use crate::settings::{PathRule, Suppression};

fn remove(id: &str) -> Decision {
    Decision::Edit { edits: vec![Edit::Remove { id: id.into() }] }
}

#[test]
fn the_checks_findings_take_the_profiles_ids_labels_categories_and_fields() {
    let report = Review::of("defects").finds(&[
        "defects 3 style 1 A",
        "checks 2 custom-rule 2 B",
        "checks 4 left-over 3 C",
        "checks 5 secret 4 D",
    ]);
    let ids = ["CR-001 blocker C", "CR-002 blocker D", "CR-003 warning A", "CR-004 info B"];
    assert_eq!((kept(&report), report.blocking.len()), (ids.map(String::from).into(), 2));
    let categories = report.findings.iter().map(|it| it.category.as_deref().unwrap());
    assert_eq!(Vec::from_iter(categories), ["correctness", "security", "style", "maintainability"]);
    assert_eq!(report.findings[0].fields["plainTitle"], "C");
}

#[test]
fn a_refuted_finding_is_numbered_after_the_kept() {
    let mut review = Review::of("defects");
    let findings =
        ["defects 5 style 1 Wrong", "defects 3 style 2 Right"].map(|it| review.found(it));
    let report = review.run(|brief, _| match brief.claims.first() {
        None => Outcome { findings: findings.to_vec(), ..Outcome::default() },
        Some(claim) => {
            let (id, verdict) = (claim.id.clone(), Verification::Refuted);
            let verdicts = vec![Verdict { id, verdict, reason: "no".into() }];
            Outcome { verdicts, ..Outcome::default() }
        }
    });
    assert_eq!(kept(&report), ["CR-001 warning Right"]);
    assert_eq!(dropped(&report), ["CR-002 refuted: no"]);
}

#[test]
fn an_id_keeps_its_finding_through_edits_and_the_rerun_of_another_pass() {
    let mut review = Review::of("trace");
    review.finds(&["static 5 x 1 A", "dynamic 3 x 2 B", "dynamic 1 x 3 C"]);
    review.decide(remove("trace-002")).unwrap();
    let (label, title, body) = ("red".into(), "D".into(), String::new());
    let add = Edit::Add { label, title, body, file: None, line: None };
    review.decide(Decision::Edit { edits: vec![add] }).unwrap();
    review.decide(rerun("static")).unwrap();
    let report = review.finds(&["static 3 x 5 E", "static 3 x 6 F"]);
    assert_eq!(
        kept(&report),
        ["trace-004 🔴 D", "trace-005 🟡 E", "trace-006 🟡 F", "trace-003 ⚪ C"]
    );
    assert_eq!(dropped(&report), ["trace-002 removed at the gate by ann"]);
}

#[test]
fn a_pattern_caps_against_elevation_and_can_be_suppressed() {
    let mut review = Review::of("defects");
    let sensitive = PathRule { pattern: "a".into(), elevate_security: true, ..PathRule::default() };
    review.plan.settings.path_rules = vec![sensitive];
    review.plan.settings.suppressions =
        vec![Suppression { id: Some("BP-002".into()), ..Suppression::default() }];
    review.plan.patterns =
        vec![Pattern { id: "BP-001".into(), cap: Some(Severity::MAJOR), ..Pattern::default() }];
    let citing =
        |(spec, id): (&str, &str)| Finding { bug_pattern: Some(id.into()), ..review.found(spec) };
    let findings = [
        ("defects 5 x 1 A", "BP-001"),
        ("defects 3 x 2 B", "BP-001"),
        ("defects 3 x 3 C", "BP-003"),
        ("defects 1 x 4 D", "BP-002"),
    ];
    let findings = findings.map(citing);
    let report = review.finding(&findings);
    assert_eq!(kept(&report), ["CR-001 blocker C", "CR-002 warning A", "CR-003 warning B"]);
}

#[test]
fn the_weakest_are_dropped_and_a_hidden_blocker_comes_back_when_the_others_are_lifted() {
    let mut review = Review::of("defects");
    review.plan.profile.max_findings = Some(2);
    let mut findings = ["5 x 1 A", "5 x 2 B", "5 x 3 C", "1 x 4 D"]
        .map(|spec| review.found(&format!("defects {spec}")));
    findings[0].confidence = 0.8;
    let report = review.finding(&findings);
    assert_eq!(kept(&report), ["CR-001 blocker B", "CR-002 blocker C"]);
    assert_eq!(dropped(&report)[0], "CR-003 weaker than the 2 findings that the profile keeps");
    review.decide(remove("CR-001")).unwrap();
    assert_eq!(kept(&review.decide(remove("CR-002")).unwrap()), ["CR-003 blocker A"]);
    assert_eq!(review.decide(remove("CR-003")).unwrap().exit_code(), 0);
}

fn traced(review: &Review, spec: &str, origin: &str, [broken, effect]: [&str; 2]) -> Finding {
    Finding {
        body: format!("Break: {broken}\nEffect: {effect}\nWhy: {broken}\nFix: {effect}"),
        fields: [("origin".into(), origin.into())].into(),
        confidence: 0.2,
        ..review.found(spec)
    }
}

#[test]
fn one_root_cause_merges_word_for_word_and_the_format_makes_no_two_alike() {
    let mut review = Review::of("trace");
    let findings = [
        (
            "static 5 x 1 When two orders race, the stock decrement does not happen.",
            "activated",
            ["stock is read stale", "oversold"],
        ),
        (
            "dynamic 3 x 1 When orders race, one stock decrement does not happen.",
            "pre-existing",
            ["both orders read the stock stale", "oversold goods"],
        ),
        (
            "static 5 x 7 When mail bounces, the alert does not happen.",
            "pre-existing",
            ["swallowed", "silence"],
        ),
        (
            "dynamic 5 x 7 When disks fill, the backup does not happen.",
            "introduced",
            ["truncated", "loss"],
        ),
    ]
    .map(|(spec, origin, words)| traced(&review, spec, origin, words));
    let report = review.finding(&findings);
    let [first, merged, last] = &report.findings[..] else { panic!("{:?}", kept(&report)) };
    assert_eq!((&first.body, &last.body), (&findings[3].body, &findings[2].body));
    assert_eq!((&merged.title, &merged.body), (&findings[1].title, &findings[1].body));
    assert_eq!([&merged.label, &merged.fields["origin"]], ["🔴", "activated"]);
    assert_eq!(merged.notes[0], "Also found by static, who rated it 🔴, activated.");
    assert_eq!(merged.related_to, ["trace-004"]);
    assert_eq!(dropped(&report), ["trace-004 merged into trace-002"]);
    assert_eq!(report.blocking.len(), 3, "no floor holds");
}

#[test]
fn one_root_cause_merges_across_files_but_only_between_reviewers() {
    let race = "When two orders race, the stock decrement does not happen.";
    let second = "When orders race, one stock decrement does not happen.";
    let other = "When mail about orders bounces, the alert does not happen.";
    for (pass, title, words, left) in [
        ("dynamic", second, ["the stock is read stale", "oversold"], 1),
        ("static", second, ["the stock is read stale", "oversold"], 2),
        ("dynamic", other, ["the error is swallowed", "nobody restocks"], 2),
    ] {
        let mut review = Review::of("trace");
        let fuller = ["both buyers read the stock stale", "goods are oversold"];
        let cause = traced(&review, &format!("static 5 x 1 {race}"), "introduced", fuller);
        let effect = traced(&review, &format!("{pass} 3 x 40 {title}"), "introduced", words);
        let report = review.finding(&[cause, Finding { file: Some("b".into()), ..effect }]);
        assert_eq!(report.findings.len(), left, "{pass} {title}");
        let note = format!("Also found by dynamic, who rated it 🟡, introduced, at b:40: {second}");
        assert_eq!(report.findings[0].notes.contains(&note), left == 1);
    }
}

#[test]
fn two_reviewers_who_would_make_one_edit_have_found_one_cause() {
    for (cure, left) in [("if uses >= most:\n    stop()", 1), ("if locked(uses) > most:", 2)] {
        let mut review = Review::of("trace");
        let edit = |spec, quote: &str, cure: &str| Finding {
            quote: Some(quote.into()),
            suggestion: Some(cure.into()),
            ..review.found(spec)
        };
        let findings = [
            edit("static 5 x 1 A spent coupon passes", "if uses > most:", "if uses >= most:"),
            edit("dynamic 5 x 1 The limit is exceeded", "if uses > most:\n    stop()", cure),
        ];
        assert_eq!(review.finding(&findings).findings.len(), left);
    }
}

#[test]
fn findings_in_chinese_or_japanese_merge_by_what_they_say() {
    for [first, same, other] in [
        [
            "两个订单并发时，库存不会扣减。",
            "当订单并发提交时，库存扣减丢失。",
            "邮件退回时，告警不会发出。",
        ],
        [
            "注文が競合すると、在庫が減らない。",
            "二つの注文の競合で在庫を失う。",
            "メールが戻ると、警告が出ない。",
        ],
    ] {
        for (second, left) in [(same, 1), (other, 2)] {
            let specs = [format!("static 5 x 1 {first}"), format!("dynamic 3 x 1 {second}")];
            let report = Review::of("trace").finds(&[&specs[0], &specs[1]]);
            assert_eq!(report.findings.len(), left, "{second}");
        }
    }
}

#[test]
fn an_observation_takes_the_structured_severity_or_else_its_categorys() {
    let report = Review::of("ship").finds(&[
        "structured 3 bug 1 Round the refund amount",
        "open 5 bug 1 Round the refund amount down",
        "open 1 data-loss 2 A",
        "open 5 missing-test 3 B",
        "open 5 out-of-scope 4 C",
        "structured 1 untested-requirement 5 D",
        "structured 5 performance 6 E",
        "checks 5 secret 7 Revoke the leaked token",
        "structured 1 bug 7 Revoke the leaked token",
    ]);
    let labels: Vec<_> =
        report.findings.iter().map(|it| (it.line_start.unwrap(), &*it.label)).collect();
    let (must, should) = ("must-fix", "should-fix");
    assert_eq!(
        labels,
        [
            (2, must),
            (5, must),
            (7, must),
            (1, should),
            (3, should),
            (6, should),
            (4, "nice-to-have")
        ]
    );
}
