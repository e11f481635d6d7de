//! What a later review says, closes and updates.

use super::*;
use crate::finding::{Dropped, Finding, Status};
use crate::job::ReviewId;
use crate::plan::Plan;
use crate::report::Action::{self, Approve, CommentOnly, RequestChanges};
use crate::report::{Coverage, Excluded, PassReport, PassStatus, Report};

const COMMENT: &str = "🔴 **blocker**: Start at zero\n\nWhy.\n\n<sub>corr-001 · correctness (off-by-one), confidence 0.90</sub>";

fn finding(fingerprint: &str) -> Finding {
    Finding {
        id: "corr-001".into(),
        fingerprint: fingerprint.into(),
        pass: "correctness".into(),
        category: Some("off-by-one".into()),
        file: Some("cart.py".into()),
        line_end: Some(3),
        quote: Some("range(1, n)".into()),
        title: "Other words".into(),
        inline: true,
        ..Finding::default()
    }
}

fn report(findings: impl IntoIterator<Item = Finding>) -> Report {
    let (name, status) = ("correctness".into(), PassStatus::Completed);
    let mut report = Report {
        findings: findings.into_iter().collect(),
        coverage: Coverage::Complete,
        passes: vec![PassReport { name, status, ..PassReport::default() }],
        ..Report::default()
    };
    report.change.head = Some("second".into());
    report
}

fn dropping(fingerprint: &str, status: Status) -> Report {
    let finding = Finding { status, ..finding(fingerprint) };
    Report { dropped: vec![Dropped { finding, reason: String::new() }], ..report([]) }
}

fn unmarked() -> OwnThread {
    let (body, commit, path) = (COMMENT.into(), "first".into(), "cart.py".into());
    OwnThread { body, commit, path, line: 3, ..OwnThread::default() }
}

fn thread(fingerprint: &str) -> OwnThread {
    OwnThread { body: format!("{COMMENT}\n\n{}", finding_marker(fingerprint)), ..unmarked() }
}

fn ledger(words: &str) -> Ledger {
    Ledger::from_words(words.split(' '))
}

fn history(
    stored: &str,
    mut threads: Vec<OwnThread>,
    report: &Report,
    earlier: &[Report],
) -> History {
    OwnThread::identify(&mut threads, report, earlier);
    History { ledger: ledger(stored).recall([], &threads), threads, earlier: earlier.into() }
}

fn unsaid(history: &History, report: &Report) -> Vec<String> {
    history.unsaid(report).map(|finding| finding.fingerprint.clone()).collect()
}

/// For each thread to close, whether its finding is called fixed.
fn closed(history: &History, report: &Report, voice: Voice) -> Vec<bool> {
    let after = history.after(report, voice, true);
    history.closings(report, &after).iter().map(|closing| closing.is_fixed).collect()
}

#[test]
fn a_finding_is_unsaid_until_the_store_or_the_forge_shows_it_whatever_its_status() {
    let open = |it| Finding { status: Status::Open, ..finding(it) };
    let report = report([finding("stored"), finding("marked"), finding("listed"), open("held")]);
    let mut history = history("stored:1", vec![thread("marked")], &report, &[]);
    history.ledger = history.ledger.recall([&ledger("listed:1")], &[]);
    assert_eq!(unsaid(&history, &report), ["held"]);
    let after = history.after(&report, Voice::Official, true);
    assert_eq!(after.beyond(&history.ledger), ledger("held:1"));
    assert_eq!(history.after(&report, Voice::Official, false), history.ledger);
}

#[test]
fn a_finding_that_comes_back_after_it_was_called_fixed_is_said_again_once() {
    let report = report([finding("a")]);
    let answered = OwnThread { is_answered: true, ..thread("a") };
    for (stored, threads, again) in [
        ("a:2.", vec![thread("a")], true),
        ("", vec![answered.clone()], true),
        ("a:2.", vec![thread("a"), thread("a")], false),
        ("a:3", vec![answered.clone()], false),
        ("", vec![answered, thread("a")], false),
    ] {
        let history = history(stored, threads, &report, &[]);
        assert_eq!(history.unsaid(&report).count(), usize::from(again), "{history:?}");
    }
}

#[test]
fn the_last_review_that_mentions_a_finding_says_whether_it_is_fixed() {
    let suppressed = Finding { suppressed: true, ..finding("a") };
    let dismissed = Finding { status: Status::Dismissed, ..suppressed.clone() };
    let (fixed, open) = (dropping("a", Status::Fixed), report([finding("a")]));
    for (now, earlier, expected) in [
        (fixed.clone(), vec![], &[true][..]),
        (report([]), vec![fixed.clone(), open.clone()], &[true]),
        (open.clone(), vec![fixed.clone()], &[]),
        (report([]), vec![open, fixed.clone()], &[]),
        (report([suppressed.clone()]), vec![], &[]),
        (report([]), vec![report([suppressed])], &[]),
        (dropping("a", Status::Open), vec![], &[]),
        (report([dismissed.clone()]), vec![], &[false]),
        (report([]), vec![report([dismissed])], &[]),
    ] {
        let history = history("", vec![thread("a")], &now, &earlier);
        assert_eq!(closed(&history, &now, Voice::Official), expected, "{now:?} {earlier:?}");
    }
    let history = history("", vec![thread("a")], &fixed, &[]);
    assert_eq!(closed(&history, &fixed, Voice::Alone), [true]);
    assert!(closed(&history, &fixed, Voice::Aside).is_empty());
}

#[test]
fn a_finding_that_the_store_has_lost_is_fixed_only_if_its_pass_has_read_newer_code() {
    let is_fixed = |voice, edit: fn(&mut Report)| {
        let mut report = report([]);
        edit(&mut report);
        closed(&history("", vec![thread("a")], &report, &[]), &report, voice) == [true]
    };
    assert!(is_fixed(Voice::Official, |_| ()));
    assert!(!is_fixed(Voice::Alone, |_| ()));
    let edits: [fn(&mut Report); 4] = [
        |it| it.coverage = Coverage::Partial,
        |it| it.passes[0].status = PassStatus::Skipped,
        |it| it.change.head = Some("first".into()),
        |it| it.excluded.push(Excluded { path: "cart.py".into(), reason: "ignored".into() }),
    ];
    assert_eq!(edits.map(|edit| is_fixed(Voice::Official, edit)), [false; 4]);
}

#[test]
fn a_thread_is_closed_once_and_a_summary_that_ran_ahead_of_it_does_not_count() {
    let now = dropping("a", Status::Fixed);
    let mut history = history("", vec![thread("a")], &now, &[]);
    for (stored, shown, closings) in [("a:2.", "a:1", 0), ("a:1", "a:2.", 1), ("", "a:2.", 0)] {
        history.ledger = ledger(stored).recall([&ledger(shown)], &history.threads);
        assert_eq!(closed(&history, &now, Voice::Official).len(), closings, "{stored} {shown}");
    }
}

#[test]
fn a_comment_without_a_marker_is_recognised_by_its_code_its_title_or_its_line() {
    let mut first = report([finding("of-the-old-kind")]);
    first.change.head = Some("first".into());
    let moved = Finding { line_end: Some(9), ..finding("a") };
    for (finding, is_remembered, is_said) in [
        (finding("a"), false, true),
        (moved.clone(), false, false),
        (moved.clone(), true, true),
        (Finding { title: "Start at zero".into(), ..moved }, false, true),
        (Finding { quote: Some("other code".into()), ..finding("a") }, true, false),
        (Finding { category: Some("race".into()), ..finding("a") }, false, false),
        (Finding { file: Some("pay.py".into()), ..finding("a") }, false, false),
    ] {
        let (now, earlier) =
            (report([finding]), Vec::from_iter(is_remembered.then(|| first.clone())));
        let history = history("", vec![unmarked()], &now, &earlier);
        assert_eq!(unsaid(&history, &now).is_empty(), is_said, "{:?}", now.findings);
    }
    let twins = report([finding("a"), finding("b")]);
    assert_eq!(unsaid(&history("", vec![unmarked()], &twins, &[]), &twins), ["b"]);
}

fn stamp(verdict: Action) -> Stamp {
    let (series, review) = ("official".into(), ReviewId("r1".into()));
    Stamp { series, review, verdict, ledger: ledger("a:1 b:2.") }
}

#[test]
fn a_stamp_is_read_back_and_a_damaged_one_does_no_harm() {
    let body = format!("Words.\n\n{}\n<!-- conclave:review r1/0 -->", stamp(Approve).marker());
    assert_eq!(Stamp::read(&body), Some(stamp(Approve)));
    assert_eq!(ledger("a:0 b:-1 c:99999999999 :1 d e>:1 f:3"), ledger("f:3"));
    for end in (0..body.len()).filter(|end| !body[..*end].contains(" -->")) {
        assert_eq!(Stamp::read(&body[..end]), None);
    }
}

#[test]
fn a_summary_is_updated_in_place_only_where_the_verdict_needs_no_change() {
    // Each review is what it shows, its state on the forge, and its commit.
    let replaces = |wanted, reviews: &[(Action, Option<Action>, &str)]| {
        let body = |shown| format!("{}\n<!-- conclave:review r1/0 -->", stamp(shown).marker());
        let bodies = Vec::from_iter(reviews.iter().map(|review| body(review.0)));
        let reviews = reviews.iter().zip(&bodies);
        let reviews =
            reviews.map(|(it, body)| OwnSummary { body, action: it.1, commit: Some(it.2) });
        stamp(wanted).replaces(&Vec::from_iter(reviews), "head")
    };
    let as_posted = |action, commit| (action, Some(action), commit);
    let (comment, block) = (as_posted(CommentOnly, "old"), as_posted(RequestChanges, "old"));
    assert_eq!(replaces(CommentOnly, &[]), None);
    assert_eq!(replaces(CommentOnly, &[block, comment]), Some(1));
    assert_eq!(replaces(CommentOnly, &[block]), None);
    assert_eq!(replaces(CommentOnly, &[(RequestChanges, None, "old")]), None);
    assert_eq!(replaces(CommentOnly, &[(CommentOnly, None, "old")]), Some(0));
    assert_eq!(replaces(RequestChanges, &[block]), Some(0));
    assert_eq!(replaces(RequestChanges, &[comment]), None);
    assert_eq!(replaces(RequestChanges, &[(RequestChanges, None, "old")]), None);
    assert_eq!(replaces(Approve, &[as_posted(Approve, "old")]), None);
    assert_eq!(replaces(Approve, &[as_posted(Approve, "head")]), Some(0));
    assert_eq!(replaces(Approve, &[(Approve, None, "head")]), None);
}

#[test]
fn only_the_current_summaries_of_its_own_series_give_way_to_a_review() {
    let chosen = Destination { chosen: true, ..Destination::default() };
    let aside = Stamp::new(&chosen, &report([]), Ledger::default());
    let unstamped = "<!-- conclave:review r0/0 -->";
    let bodies = [
        format!("{unstamped}\n{REPLACED_MARKER}"),
        unstamped.into(),
        format!("{}\n{unstamped}", aside.marker()),
        "A person's own words, under the same login.".into(),
    ];
    let reviews = bodies.each_ref().map(|body| OwnSummary { body, action: None, commit: None });
    assert_eq!([stamp(CommentOnly).current(&reviews), aside.current(&reviews)], [[1], [2]]);
}

#[test]
fn the_safety_rail_counts_only_what_would_get_a_comment() {
    let mut plan = Plan::default();
    plan.settings.safety_rail_threshold = 1;
    let routes = ["", "a:1", "a:2."].map(|said| {
        let mut report = report([finding("a"), finding("b")]);
        Destination::default().route_after(&ledger(said), &mut report, Some(&plan), None)
    });
    assert_eq!(routes, [Route::Hold, Route::AutoPost, Route::Hold]);
}
