//! Left-overs and custom rules.

use conclave_checks::run;
use conclave_core::settings::CustomRule;

use crate::{brief, patch};

fn rule(pattern: &str) -> CustomRule {
    CustomRule {
        id: "mine".into(),
        pattern: pattern.into(),
        exclude: vec!["*.md".into()],
        ..CustomRule::default()
    }
}

#[test]
fn left_overs_are_told_from_prose() {
    let cases = [
        ("a.c", "+<<<<<<< HEAD\n a\n+=======\n+b\n+>>>>>>> topic", "conflict-marker:1"),
        ("a.c", " a\n+>>>>>>> topic", "conflict-marker:2"),
        ("a.rst", "+Heading\n+=======", ""),
        ("a.c", "+/* \u{202E} */", "bidi-control:1"),
        ("locales/ar.json", "+\u{202B}", ""),
    ];
    for (path, text, expected) in cases {
        assert_eq!(brief(&run(&patch(1, &[(path, text)]), &[]).findings), expected, "{text}");
    }
}

#[test]
fn a_custom_rule_reads_the_added_lines_of_its_files() {
    let change = patch(1, &[("a.js", " log(1)\n-log(2)\n+log(3)"), ("a.md", "+log(4)")]);
    assert_eq!(brief(&run(&change, &[rule(r"log\(")]).findings), "mine:2");
}

#[test]
fn matches_past_the_limit_are_counted_in_one_finding() {
    let findings = run(&patch(1, &[("a", &"+x\n".repeat(80))]), &[rule("x")]).findings;
    assert_eq!(findings.len(), 51);
    assert!(findings[50].body.contains("80 times"));
}

#[test]
fn a_runaway_pattern_costs_one_warning() {
    let text = format!("+{}\n", "a".repeat(40)).repeat(1000);
    let warnings = run(&patch(1, &[("a", &text)]), &[rule(r"^(a|aa)+\1(?=b)")]).warnings;
    assert!(matches!(&warnings[..], [warning] if warning.contains("`mine`")), "{warnings:?}");
}
