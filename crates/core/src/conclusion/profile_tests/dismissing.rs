use super::*;
use crate::conclusion::dismissals::dismiss;
use crate::finding::{Dismissal, Status};
use crate::posting::{CheckStatus, Destination, Mode, Terms};
use crate::release::Readiness;
use crate::report::{Action, Unreviewed};
use crate::state::State;

impl Review {
    fn dismiss(&mut self, id: &str, reason: &str) -> Result<Report, String> {
        let report = self.report();
        let finding = report.findings.iter().find(|it| it.id == id).unwrap();
        let dismissal =
            Dismissal { who: "ann".into(), reason: reason.into(), ..Default::default() };
        self.plan.dismissed.push(dismiss(&self.plan, &report, finding, dismissal)?);
        Ok(self.report())
    }

    /// The next review of the change, whose model finds these.
    fn then(&self, specs: &[&str]) -> Report {
        let mut next = Self::of(&self.plan.profile.name);
        next.plan.dismissed.clone_from(&self.plan.dismissed);
        next.finds(specs)
    }
}

fn check(report: &Report) -> CheckStatus {
    let terms = Terms { mode: Mode::Enforce, ..Terms::default() };
    Destination { terms, ..Destination::default() }.check(State::Done, Some(report)).unwrap().status
}

#[test]
fn dismissing_the_last_blocker_is_green_only_where_the_review_is_complete() {
    let mut review = Review::of("four-pass");
    review.finds(&["correctness 5 logic 1 Close the socket", "security 4 auth 9 Check the owner"]);
    let report = review.dismiss("logic-001", "").unwrap();
    assert_eq!((check(&report), report.exit_code()), (CheckStatus::Failure, 2));
    let report = review.dismiss("sec-001", "It is public.").unwrap();
    assert_eq!((check(&report), report.exit_code()), (CheckStatus::Success, 0));
    assert_eq!(report.overrides, ["ann dismissed logic-001", "ann dismissed sec-001"]);
    assert!(
        report
            .reason
            .ends_with("else of major or above; ann dismissed logic-001; ann dismissed sec-001")
    );

    let gap = Unreviewed { path: "a".into(), pass: "security".into(), reason: "too large".into() };
    review.plan.unreviewed.push(gap);
    let report = review.report();
    assert_eq!((check(&report), report.exit_code()), (CheckStatus::Failure, 3));
    assert_eq!(report.action, Action::CommentOnly);
}

#[test]
fn a_dismissal_holds_at_the_gravity_that_the_finding_had() {
    for (was, is, holds) in
        [(1, 2, true), (1, 5, false), (2, 3, false), (3, 4, false), (4, 5, true), (5, 2, true)]
    {
        let spec = |level| format!("correctness {level} logic 1 Close the socket");
        let mut review = Review::of("four-pass");
        review.finds(&[&spec(was)]);
        review.dismiss("logic-001", "").unwrap();
        let finding = review.then(&[&spec(is)]).findings.remove(0);
        assert_eq!(finding.status == Status::Dismissed, holds, "{was} then {is}");
        assert_eq!((finding.suppressed, finding.notes.is_empty()), (holds, holds));
    }
}

#[test]
fn a_dismissal_follows_a_finding_into_a_merge_and_out_of_it() {
    let leader = "security 5 injection 1 Escape the name in the query";
    let member = "correctness 4 logic 1 Escape the name in the query";
    let mut review = Review::of("four-pass");
    review.finds(&[member]);
    review.dismiss("logic-001", "").unwrap();
    let report = review.then(&[leader, member]);
    assert_eq!(dropped(&report), ["logic-001 merged into sec-001"]);
    assert_eq!(report.findings[0].status, Status::Dismissed);

    let mut review = Review::of("four-pass");
    review.finds(&[leader, member]);
    review.dismiss("sec-001", "").unwrap();
    let report = review.then(&[member, "correctness 4 logic 20 Close the socket"]);
    assert_eq!(kept(&report), ["logic-002 critical Close the socket"]);
    let report = review.then(&[leader, "correctness 4 logic 20 Close the socket"]);
    review.plan.dismissed[0].merged = vec![report.findings[1].fingerprint.clone()];
    let report = review.then(&[leader, "correctness 4 logic 20 Close the socket"]);
    assert_eq!(report.blocking, ["logic-001"]);
}

#[test]
fn a_release_gate_lets_no_grave_issue_be_dismissed_and_no_triage_go_without_a_reason() {
    let specs = ["open 5 bug 1 Close the socket", "structured 3 security 9 Check the owner"];
    let mut review = Review::of("ship");
    review.finds(&specs);
    assert!(review.dismiss("ship-001", "Later.").unwrap_err().contains("mark it addressed"));
    assert!(review.dismiss("ship-002", " ").unwrap_err().contains("needs a reason"));
    review.dismiss("ship-002", "It is public.").unwrap();
    let report =
        review.decide(Decision::Mark { finding: "ship-001".into(), ticket: None }).unwrap();
    assert_eq!(report.overrides, ["ann marked ship-001 addressed", "ann dismissed ship-002"]);
    assert_eq!(check(&report), CheckStatus::Neutral);
    assert_eq!(report.release.unwrap().verdict, Readiness::ReadyToShip);

    // As one that was made under another profile would be.
    review.plan.dismissed[0].severity = Severity::BLOCKER;
    let report = review.then(&["structured 5 security 9 Check the owner"]);
    assert_eq!(report.blocking, ["ship-001"]);
    assert!(report.findings[0].notes.last().unwrap().contains("release gate"));
}
