//! The merge in small reviews, where word counts say little, and in floods.

use super::*;
use crate::finding::Severity;

/// From `Title. Body`: a major finding on line 5.
fn finding(pass: &str, text: &str) -> Finding {
    let (title, body) = text.split_once(". ").unwrap_or((text, ""));
    Finding {
        id: pass.into(),
        pass: pass.into(),
        severity: Severity::MAJOR,
        file: Some("a.py".into()),
        title: title.into(),
        body: body.into(),
        confidence: 0.6,
        ..on_lines(5, 5, Finding::default())
    }
}

fn on_lines(first: u32, last: u32, finding: Finding) -> Finding {
    Finding { line_start: Some(first), line_end: Some(last), ..finding }
}

fn merge(findings: impl Into<Vec<Finding>>) -> Vec<Finding> {
    let mut findings = findings.into();
    duplicates(Profile::built_in("four-pass").unwrap(), &mut findings, &mut Vec::new());
    findings
}

/// How many are left of what two passes say about the quoted code.
fn left_of([quote, a, b]: [&str; 3]) -> usize {
    let quoting = |pass, text| Finding { quote: Some(quote.into()), ..finding(pass, text) };
    merge([quoting("correctness", a), quoting("security", b)]).len()
}

#[test]
fn one_defect_in_different_words_merges() {
    for case in [
        [
            "db.execute('SELECT * FROM users WHERE name = ' + name)",
            "Parameterise the SQL query. The name is pasted into the statement.",
            "Prevent SQL injection. An attacker controls `name`.",
        ],
        [
            "for index in range(1, len(items)):",
            "Start the loop at the first item. The total is 0, because the loop skips `items[0]`.",
            "Fix the off-by-one. The first item is never charged.",
        ],
        [
            "total = order.price / count",
            "Guard against division by zero. An empty order has a count of 0.",
            "Handle empty orders. This divides by zero.",
        ],
        [
            "email = find(id).email",
            "Handle a missing user. `find` returns None for an unknown id, and this crashes.",
            "Avoid the null dereference. `user` can be null.",
        ],
        [
            "f = open(path)",
            "Close the file. The handle leaks on error.",
            "Fix the resource leak. The descriptor is never closed.",
        ],
        [
            "lock.release()",
            "Release the lock. An error skips it.",
            "Release the lock. Others hang.",
        ],
        [
            "self.app.session = request_session(shared)",
            "Use a request session instead of mutating the shared app. When two calls overlap, the later \
             one saves the earlier one's wrapper and restores it afterwards, so it stays installed \
             permanently. Every following write carries a wrong owner, and the chain grows under load.",
            "Put the session on the request, not on the shared app. Swapping works only if calls never \
             overlap. Otherwise the later one restores the earlier one's saved wrapper permanently, \
             following writes carry the wrong owner, and under load the installed chain grows.",
        ],
        ["", "Überlauf im Zähler vermeiden", "Der Zähler hat einen Überlauf"],
    ] {
        assert_eq!(left_of(case), 1, "{case:?}");
    }
}

#[test]
fn different_defects_on_one_line_stay_apart() {
    for case in [
        ["", "Check the bound", "Check the permission"],
        ["", "user_id may be null in load_profile", "load_profile does not authorise user_id"],
        [
            "data = open(path).read()",
            "Close the file. `open(path)` leaks a handle when `read` fails.",
            "Reject path traversal. `open(path)` lets a caller read any file.",
        ],
        [
            "",
            "Add a timeout to the request. `requests.get(url)` can hang for ever.",
            "Validate the URL before the request. `requests.get(url)` reaches internal hosts.",
        ],
        [
            "",
            "Close the cursor. Mend the cursor and the query before release, or production suffers.",
            "Escape the query. Mend the cursor and the query before release, or production suffers.",
        ],
        [
            "",
            "Round the total. Customers in production will notice this, so mend it soon.",
            "Escape the label. Mend it soon, as customers in production will notice.",
        ],
        [
            "",
            "Round the total. So:\n```\nshow(round(total), label, width, colour)\n```",
            "Escape the label. So:\n```\nshow(total, escape(label), width, colour)\n```",
        ],
    ] {
        assert_eq!(left_of(case), 2, "{case:?}");
    }
}

#[test]
fn one_pass_must_nearly_repeat_itself_to_merge() {
    let first = "Close the cursor. It leaks when the query times out.";
    let second = "Reset the cursor. Its position is stale on a retry of the query.";
    for (pass, text, left) in [("b", second, 1), ("a", second, 2), ("a", first, 1)] {
        assert_eq!(merge([finding("a", first), finding(pass, text)]).len(), left, "{pass} {text}");
    }
}

#[test]
fn no_third_finding_bridges_two_places_or_two_checks() {
    let at = |pass, first, last| on_lines(first, last, finding(pass, "Rotate the token"));
    assert_eq!(merge([at("a", 1, 2), at("b", 1, 9), at("c", 8, 9)]).len(), 2);
    let check = |rule: &str| Finding { rule: Some(rule.into()), ..at("checks", 1, 1) };
    assert_eq!(merge([check("x"), at("a", 1, 1), check("y")]).len(), 2);
}

#[test]
fn a_merged_finding_says_each_point_once() {
    let merged = merge([
        finding("correctness", "Close the cursor. The cursor leaks on an error."),
        finding(
            "security",
            "Close the cursor. On errors the cursor leaks. That drains the pool, e.g. under load.",
        ),
        finding(
            "architecture",
            "Close cursors. Load drains the pool. Try:\n```\nwith cursor:\n```",
        ),
    ]);
    assert_eq!(
        merged[0].body,
        "The cursor leaks on an error.\n\nAlso from security: That drains the pool, e.g. under load.\n\n\
         Also from architecture: Try:\n\n```\nwith cursor:\n```"
    );
    assert_eq!(merged[0].related_to, ["security", "architecture"]);
}

#[test]
fn a_suggestion_is_taken_only_for_the_same_lines_and_in_want_of_one() {
    for (own, last, expected) in [(None, 5, Some("b")), (None, 6, None), (Some("a"), 5, Some("a"))]
    {
        let leader = Finding { suggestion: own.map(Into::into), ..finding("a", "Close it") };
        let member = Finding { suggestion: Some("b".into()), ..finding("b", "Close it") };
        assert_eq!(merge([leader, on_lines(5, last, member)])[0].suggestion.as_deref(), expected);
    }
}

#[test]
fn only_independent_passes_that_think_it_as_grave_raise_confidence() {
    let mut profile = Profile::built_in("four-pass").unwrap().clone();
    profile.nits = None;
    let (critical, major) = (Severity::CRITICAL, Severity::MAJOR);
    for (members, expected) in [
        (&[("security", critical, 0.6)][..], 0.66),
        (&[("security", critical, 0.6), ("security", critical, 0.6)], 0.66),
        (&[("security", critical, 1.0), ("architecture", critical, 1.0)], 0.7),
        (&[("security", major, 1.0)], 0.6),
        (&[("correctness", critical, 1.0)], 0.6),
        (&[("conventions", critical, 1.0)], 0.6),
    ] {
        let all = [("correctness", Severity::BLOCKER, 0.6)].iter().chain(members);
        let rated = |&(pass, severity, confidence)| Finding {
            severity,
            confidence,
            ..finding(pass, "Close it")
        };
        let mut findings: Vec<Finding> = all.map(rated).collect();
        duplicates(&profile, &mut findings, &mut Vec::new());
        assert_eq!((findings.len(), findings[0].confidence), (1, expected), "{members:?}");
    }
}

#[test]
fn the_groups_do_not_depend_on_the_order_of_the_findings() {
    let words = ["cursor", "leak", "query", "é", "`", "```\n", "lockName", "bound", ". ", "_"];
    for seed in 0..50 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut findings: Vec<Finding> = (0..12)
            .map(|pass| {
                let text = [(); 5].map(|()| rng.choice(words).unwrap()).join(" ");
                on_lines(rng.u32(1..4), rng.u32(3..6), finding(&pass.to_string(), &text))
            })
            .collect();
        let groups = |findings: &[Finding]| {
            let mut groups: Vec<Vec<String>> = Finding::group_by_defect(findings)
                .iter()
                .map(|group| group.iter().map(|index| findings[*index].id.clone()).collect())
                .collect();
            groups.iter_mut().for_each(|group| group.sort());
            groups.sort();
            groups
        };
        let expected = groups(&findings);
        rng.shuffle(&mut findings);
        assert_eq!(groups(&findings), expected, "seed {seed}");
    }
}

#[test]
fn ten_thousand_findings_merge_line_by_line() {
    let at = |line, pass| on_lines(line, line, finding(pass, "Close the cursor"));
    let findings: Vec<_> = (1..=5_000).flat_map(|line| [at(line, "a"), at(line, "b")]).collect();
    assert_eq!(merge(findings).len(), 5_000);
}

#[test]
fn a_flood_on_one_line_shrinks_and_loses_nothing() {
    let merged = merge(vec![finding("a", "Close the cursor"); 1_000]);
    let members: usize = merged.iter().map(|finding| 1 + finding.related_to.len()).sum();
    assert_eq!((merged.len(), members), (10, 1_000));
}
