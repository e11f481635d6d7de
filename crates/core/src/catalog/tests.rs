//! Catalogs as people write them, proposals, and counts.

use super::*;
use crate::finding::Finding;
use crate::gate::{Decided, Decision};
use crate::release::{Carried, Mark, Marked, Release};
use crate::report::Report;
use crate::time::Time;

fn file(text: &str) -> Document {
    Document { path: "c.md".into(), text: text.into() }
}

fn read(text: &str) -> Catalog {
    Catalog::read(None, Some(&file(text)))
}

fn own(catalog: &Catalog) -> Vec<Pattern> {
    catalog.in_use().into_iter().filter(|it| it.source == Source::Repository).collect()
}

fn caps(catalog: &Catalog) -> String {
    let cap = |it: &Pattern| format!("{} {}", &it.id[3..], it.cap.map_or("-", cap_name));
    catalog.in_use().iter().map(cap).collect::<Vec<_>>().join(", ")
}

#[test]
fn five_patterns_are_built_in() {
    let catalog = Catalog::read(None, None);
    assert_eq!(catalog.problems, []);
    assert_eq!(caps(&catalog), "001 blocker, 002 warning, 003 blocker, 004 warning, 005 warning");
    assert!(catalog.in_use()[2].shape.contains("a warning, unless users see"));
}

#[test]
fn every_dressing_gives_the_same_entry() {
    let expected = [Pattern {
        id: "BP-006".into(),
        title: "Float money".into(),
        shape: "Cents in a float.".into(),
        cap: Some(Severity::MAJOR),
        source: Source::Repository,
    }];
    let headings = [
        "## BP-006: Float money",
        "\u{feff}# bp-6 – Float money #",
        "###BP006. Float money",
        "## 1. [BP-006] Float money",
        "## **BP‑006:** Float money <!-- new -->",
        "## `BP-006`: Float money",
        "## Float money (BP-006)",
        "BP-006: Float money\n---",
        "**BP-006: Float money**",
    ];
    let fields = [
        "Severity: warning",
        "- **Severity:** `Major`.",
        "> __severity__ : should fix",
        "| Severity | 🟡 |",
        "Severity - medium",
        "#### Severity\n\n**Warning**",
        "Severity: ⚠️ warning",
        "**Severity**: blocker · **Status**: Proposed",
        "* Status: proposed\n* Found by: Ann",
    ];
    for (heading, field) in headings.iter().flat_map(|it| fields.map(|field| (it, field))) {
        for end in ["\n", "\r\n", "\r"] {
            let text = format!("{heading}\n{field}\n\nCents in a float.  \n\n---\n# Notes\nNone.");
            let catalog = read(&text.replace('\n', end));
            assert_eq!((own(&catalog), catalog.problems), (expected.to_vec(), vec![]), "{text}");
        }
    }
}

#[test]
fn a_severity_with_a_condition_caps_at_its_highest_and_is_shown() {
    let cap = |value| own(&read(&format!("## BP-6\nX.\nSeverity: {value}"))).remove(0);
    let pattern = cap("warning, or blocker where users see it");
    assert_eq!(pattern.cap, Some(Severity::BLOCKER));
    assert_eq!(pattern.shape, "X.\nRate it: warning, or blocker where users see it");
    assert_eq!(cap("warning, never a blocker").cap, Some(Severity::MAJOR));
    let levels = ["🔴", "critical", "minor", "info", "nice-to-have"].map(|it| cap(it).cap);
    assert_eq!(levels.map(|cap| cap.unwrap().level()), [5, 4, 2, 1, 1]);
}

#[test]
fn code_and_comments_hold_no_entries() {
    let code = "````md\n```\n## BP-007: No\nSeverity: info\n````";
    let catalog = read(&format!("## BP-006: A\n### Bad\n{code}\n<!--\n## BP-008: No\nX\n-->"));
    assert_eq!(catalog.problems, []);
    let [pattern] = own(&catalog).try_into().unwrap();
    assert_eq!((pattern.shape, pattern.cap), (format!("Bad\n{code}"), None));
}

#[test]
fn a_mistake_is_reported_at_its_line_and_costs_only_its_entry() {
    let mistakes = [
        ("## BP-007: Bare", "3: BP-007 is left out, as it has no shape"),
        ("## BP-7x: Odd\nX.", "3: this entry is left out for its id"),
        ("## BUG-7: Odd\nX.", "3: this entry is left out for its id"),
        ("## BP-99999999999: Odd\nX.", "3: this entry is left out for its id"),
        ("## BP-6: Again\nX.", "3: BP-006 is left out, as line 1 has the same id"),
        ("## BP-007\nSeverity: dire\nX.", "4: BP-007 is left out, as its severity \"dire\""),
        ("## BP-007\nStatus: maybe\nX.", "4: BP-007 is left out, as its status"),
        ("## BP-007\nSeverity: info\nSeverity: blocker\nX.", "5: BP-007 is left out, as it has a"),
        ("## No id\nSeverity: info", "4: this is in no entry"),
    ];
    for (entry, expected) in mistakes {
        let catalog = read(&format!("## BP-006: A\nOne.\n{entry}\n## BP-009: B\nTwo."));
        let shapes: Vec<_> = own(&catalog).into_iter().map(|it| it.shape).collect();
        assert_eq!(shapes, ["One.", "Two."], "{entry}");
        let [problem] = catalog.problems.try_into().unwrap();
        assert!(problem.to_string().starts_with(&format!("c.md:{expected}")), "{problem}");
    }
    assert_eq!(read("## BP-006\nX\n```\n## BP-007\nY").problems[0].line, 3);
    assert_eq!(read("# Ours\n| BP-006 | Float money |").problems[0].line, 2);
    assert_eq!(read(&"## BP-x\n".repeat(500)).problems.len(), MAX_PROBLEMS + 1);
}

#[test]
fn the_nearest_catalog_has_the_last_word() {
    let operators = file("## BP-004\nStatus: off\n## BP-900\nX.\nSeverity: blocker\nStatus: draft");
    let catalog = Catalog::read(Some(&operators), None);
    assert_eq!(caps(&catalog), "001 blocker, 002 warning, 003 blocker, 005 warning, 900 warning");
    let ours = "## BP-001\nStatus: off\n## BP-002\nSeverity: blocker\n## BP-003: Ours\nY.\n\
                ## BP-900\nStatus: active";
    let catalog = Catalog::read(Some(&operators), Some(&file(ours)));
    assert_eq!(caps(&catalog), "002 blocker, 003 -, 005 warning, 900 blocker");
    assert_eq!(catalog.in_use()[0].shape, Catalog::read(None, None).in_use()[1].shape);
}

#[test]
fn a_proposal_takes_the_next_free_id_and_the_files_line_ends() {
    let proposal = Proposal { title: "T".into(), shape: "A\nB".into(), ..Proposal::default() };
    let operators = file("## BP-011\nX.\n## BP-900\nX.");
    let add = |text| proposal.addition(&Catalog::read(Some(&operators), Some(&file(text))), text);
    assert_eq!(add("").unwrap().0, "BP-006");
    let addition = "\r\n\r\n## BP-012: T\r\n\r\n- Status: proposed\r\n\r\nA\r\nB\r\n";
    assert_eq!(add("## BP-010\r\nSeverity: dire").unwrap(), ("BP-012".into(), addition.into()));
    assert!(add("## BP-006\n```\n").unwrap_err().contains("close it"));
}

#[test]
fn no_text_in_a_proposal_forges_an_entry_or_lifts_its_cap() {
    let pieces = [
        "\n",
        "\r",
        "\n",
        "## BP-001: x",
        "Status: off",
        "Severity: blocker",
        "```",
        "~~~",
        "<!--",
        "-->",
        "# End",
        "BP-9\n===",
        "**BP-2**",
        "é",
        " ",
        "\u{2028}",
        "(blocker)",
        "|",
        "status",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    let mut text = || (0..6).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
    for _ in 0..500 {
        let (title, shape) = (format!("T{}", text()), format!("{}.", text()));
        read(&shape);
        let proposal = Proposal { title, shape, found_by: Some(text()), example: Some(text()) };
        let (_, addition) = proposal.addition(&read(""), "").unwrap();
        let catalog = read(&format!("{addition}\n## BP-007\nNext."));
        assert_eq!(catalog.problems, [], "{addition}");
        assert_eq!(own(&catalog).len(), 2, "{addition}");
        assert!(caps(&catalog).ends_with("005 warning, 006 warning, 007 -"), "{addition}");
    }
}

#[test]
fn a_finding_is_counted_by_what_became_of_it() {
    let citing = || Finding { bug_pattern: Some("BP-001".into()), ..Finding::default() };
    let mut report = Report {
        findings: vec![citing(), Finding { suppressed: true, ..citing() }, Finding::default()],
        dropped: vec![citing().dropped("removed at the gate by ann"), citing().dropped("refuted")],
        ..Report::default()
    };
    assert_eq!(
        tally(&report, &Carried::default()),
        [("BP-001", Tally { hits: 3, accepted: 0, dismissed: 2 })].into()
    );
    report.decisions.push(Decided { who: "ann".into(), at: Time(0), decision: Decision::Post });
    assert_eq!(
        tally(&report, &Carried::default())["BP-001"],
        Tally { hits: 3, accepted: 1, dismissed: 2 }
    );
}

#[test]
fn a_dispute_or_a_new_mark_is_counted_and_a_carried_mark_is_not() {
    let citing = |note: &str| Finding {
        bug_pattern: Some("BP-001".into()),
        notes: vec![note.into()],
        ..Finding::default()
    };
    let marked = |note| Marked { finding: citing(note), mark: Mark::Addressed, who: "ann".into() };
    let report = Report {
        findings: vec![
            citing("Disputed by ann, and upheld by a fresh reviewer: it is so"),
            citing("Disputed by ann, and not judged: upheld"),
        ],
        dropped: vec![citing("").dropped("refuted when ann disputed it: it is not so")],
        release: Some(Release { marked: vec![marked("old"), marked("new")], ..Release::default() }),
        ..Report::default()
    };
    let carried = Carried { marked: vec![marked("old")], ..Carried::default() };
    assert_eq!(tally(&report, &carried)["BP-001"], Tally { hits: 4, accepted: 2, dismissed: 1 });
}

#[test]
fn silence_is_stale_only_after_enough_reviews() {
    let standing = |hit: Option<i64>, reviews, recent_reviews| {
        Record { last_hit: hit.map(Time), reviews, recent_reviews, ..Record::default() }
            .standing(Time(10))
    };
    assert_eq!(standing(Some(10), 99, 99), Standing::Firing);
    assert_eq!([standing(None, 20, 0), standing(Some(9), 99, 20)], [Standing::Stale; 2]);
    assert_eq!([standing(None, 19, 19), standing(Some(9), 99, 19)], [Standing::Untried; 2]);
}
