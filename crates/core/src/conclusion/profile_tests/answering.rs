//! The release gate, its marks, and disputes.

use super::*;
use crate::finding::Verification;
use crate::job::{Retry, Verdict};
use crate::release::{Phase, Readiness};
use crate::report::{Action, Coverage};

fn mark(id: &str, ticket: Option<&str>) -> Decision {
    Decision::Mark { finding: id.into(), ticket: ticket.map(Into::into) }
}

fn dispute(id: &str) -> Decision {
    Decision::Dispute { finding: id.into(), objection: "It is locked.".into() }
}

fn answer(report: &Report) -> (Readiness, Option<Phase>, usize, u8) {
    let release = report.release.as_ref().unwrap();
    (release.verdict, release.go_back_to, release.refusals.len(), report.exit_code())
}

fn marked(report: &Report) -> Vec<&str> {
    report.release.iter().flat_map(|it| &it.marked).map(|it| it.finding.id.as_str()).collect()
}

#[test]
fn the_gate_answers_by_its_open_issues() {
    use {Phase::*, Readiness::*};
    for (specs, expected) in [
        (&["open 3 edge-case 1 A"][..], (ReadyToShip, None, 0, 0)),
        (&["open 5 bug 1 A"], (NeedsChanges, Some(Implementation), 1, 2)),
        (&["open 5 bug 1 A", "open 5 spec-gap 2 B"], (NeedsChanges, Some(Design), 2, 2)),
        (&["structured 1 security 1 A"], (NeedsChanges, Some(Implementation), 1, 2)),
        (
            &["structured 3 bug 1 Escape the query", "open 5 security 1 Escape the query"],
            (NeedsChanges, Some(Implementation), 1, 2),
        ),
    ] {
        assert_eq!(answer(&Review::of("ship").finds(specs)), expected, "{specs:?}");
    }
    let partial = Review::of("ship").run(|brief, _| match brief.pass.as_str() {
        "open" => Outcome::failed("500", Retry::Never),
        _ => Outcome::default(),
    });
    assert_eq!(answer(&partial), (Blocked, None, 1, 3));
}

#[test]
fn a_gap_blocks_and_a_verification_that_no_longer_passes_refuses() {
    let mut review = Review::of("ship");
    review.plan.bundles.clear();
    review.plan.settings.action_override = Some(Action::Approve);
    review.plan.papers.gaps = vec!["The verification failed.".into()];
    review.plan.papers.verified = Some(false);
    let report = review.finds(&[]);
    assert_eq!(answer(&report), (Readiness::Blocked, None, 1, 3));
    assert_eq!((report.coverage, report.action), (Coverage::Partial, Action::CommentOnly));
    assert!(report.reason.contains("The verification failed"));
    assert_eq!(review.clone().finds(&["checks 5 secret 1 A"]).exit_code(), 2);

    review.plan.carried.was_verified = true;
    assert_eq!(answer(&review.report()), (Readiness::Blocked, Some(Phase::Implementation), 2, 2));
    assert!(review.decide(mark("ship-001", None)).unwrap_err().contains("cannot be marked"));
}

#[test]
fn marks_lift_the_refusals_but_a_must_fix_cannot_be_deferred() {
    let mut review = Review::of("ship");
    review.finds(&["open 5 bug 1 A", "structured 3 security 2 B"]);
    for (decision, words) in [
        (mark("ship-001", Some("T-1")), "cannot be deferred"),
        (mark("ship-002", Some(" ")), "needs a ticket"),
        (mark("ship-003", None), "no open finding"),
    ] {
        assert!(review.decide(decision).unwrap_err().contains(words));
    }
    assert_eq!(review.decide(mark("ship-001", None)).unwrap().blocking, ["ship-002"]);
    let report = review.decide(mark("ship-002", Some("T-1"))).unwrap();
    assert_eq!(answer(&report), (Readiness::ReadyToShip, None, 0, 0));
    assert_eq!(report.overrides, ["ann marked ship-001 addressed", "ann deferred ship-002 to T-1"]);

    let mut other = Review::of("defects");
    other.finds(&["defects 1 x 1 A"]);
    assert!(other.decide(mark("CR-001", None)).unwrap_err().contains("no release gate"));
}

#[test]
fn marks_carry_over_to_the_next_run_and_over_a_rerun() {
    let mut first = Review::of("ship");
    first.finds(&[
        "open 5 bug 1 Round the refund amount",
        "open 5 bug 2 Close the socket",
        "open 3 edge-case 3 Reject an empty coupon code",
        "open 3 edge-case 4 Cap the page size",
    ]);
    for (id, ticket) in [(1, None), (2, None), (3, Some("T-1")), (4, Some("T-2"))] {
        first.decide(mark(&format!("ship-00{id}"), ticket)).unwrap();
    }
    let again = [
        "open 5 data-loss 11 The refund amount is not rounded",
        "open 5 bug 12 Cap the page size",
        "open 3 missing-test 13 An empty coupon code is not rejected",
        "open 3 edge-case 14 Expire idle sessions",
    ];
    let mut next = Review::of("ship");
    next.plan.carried.marked = first.report().release.unwrap().marked;
    let report = next.finds(&again);
    let open: Vec<_> = report.findings.iter().map(|it| it.id.as_str()).collect();
    assert_eq!(open, ["ship-001", "ship-002", "ship-004"]);
    assert_eq!(marked(&report), ["ship-005", "ship-003"]);
    assert_eq!(report.release.unwrap().reopened, ["ship-001"]);

    first.decide(rerun("open")).unwrap();
    let report = first.finds(&again);
    assert_eq!((report.findings.len(), marked(&report).len(), report.exit_code()), (3, 2, 2));
}

#[test]
fn a_dispute_goes_to_one_fresh_job_and_only_a_refutation_drops_the_finding() {
    for (profile, spec) in
        [("trace", "static 5 x 1 A"), ("ship", "open 5 bug 1 A"), ("four-pass", "security 5 x 1 A")]
    {
        let mut review = Review::of(profile);
        let before = review.finds(&[spec]).findings.remove(0);
        let mut judge = |verdict| {
            review.decide(dispute(&before.id)).unwrap();
            review.run(|brief, _| {
                assert_eq!((brief.pass.as_str(), brief.claims.len()), ("dispute", 1));
                assert!(brief.objection.is_some() && !brief.instructions.is_empty());
                let (id, reason) = (brief.claims[0].id.clone(), "Seen.".into());
                Outcome { verdicts: vec![Verdict { id, verdict, reason }], ..Outcome::default() }
            })
        };
        let notes = vec!["Disputed by ann, and upheld by a fresh reviewer: Seen.".into()];
        assert_eq!(judge(Verification::Confirmed).findings, [Finding { notes, ..before.clone() }]);
        let report = judge(Verification::Refuted);
        assert_eq!(
            dropped(&report),
            [format!("{} refuted when ann disputed it: Seen.", before.id)]
        );
        assert_eq!(report.exit_code(), 0);
    }
}

#[test]
fn disputes_are_bounded_and_never_touch_what_a_check_found() {
    let mut review = Review::of("trace");
    let mut model = review.found("static 5 x 1 Revoke the token");
    model.body = "The fuller body.".into();
    review.plan.checks = vec![review.found("checks 5 secret 1 Revoke the token")];
    review.finding(&[model, review.found("static 3 x 2 B")]);
    assert!(review.decide(dispute("trace-001")).unwrap_err().contains("deterministic"));
    for _ in 0..3 {
        review.decide(dispute("trace-002")).unwrap();
        let report = review.run(|_, _| Outcome::failed("500", Retry::Never));
        assert!(report.findings[1].notes.last().unwrap().ends_with("not judged: 500"));
        assert_eq!(report.coverage, Coverage::Complete);
    }
    assert!(review.decide(dispute("trace-002")).unwrap_err().contains("3 times"));
}
