use super::*;
use crate::finding::Finding;
use crate::gate::{Decided, Decision};
use crate::plan::Plan;
use crate::report::{Action, Coverage, Report};
use crate::state::State;

fn destination(mode: Mode) -> Destination {
    Destination { terms: Terms { mode, ..Terms::default() }, ..Destination::default() }
}

#[test]
fn the_check_follows_its_table() {
    use CheckStatus::*;
    for (state, coverage, blocking, enforce, allowing, advisory) in [
        (State::Running, Coverage::Partial, 0, Pending, Pending, Some(Pending)),
        (State::Held, Coverage::Complete, 0, Pending, Pending, Some(Neutral)),
        (State::Done, Coverage::Complete, 1, Failure, Failure, Some(Neutral)),
        (State::Failed, Coverage::Failed, 2, Failure, Failure, Some(Neutral)),
        (State::Done, Coverage::Skipped, 1, Failure, Failure, Some(Neutral)),
        (State::Done, Coverage::Partial, 0, Failure, Neutral, Some(Neutral)),
        (State::Failed, Coverage::Failed, 0, Failure, Neutral, Some(Neutral)),
        (State::Posting, Coverage::Complete, 0, Success, Success, Some(Success)),
        (State::Skipped, Coverage::Skipped, 0, Neutral, Neutral, None),
        (State::Superseded, Coverage::Complete, 0, Superseded, Superseded, Some(Superseded)),
    ] {
        let report =
            Report { coverage, blocking: vec![String::new(); blocking], ..Report::default() };
        let status = |destination: Destination| {
            destination.check(state, Some(&report)).map(|check| check.status)
        };
        let mut lenient = destination(Mode::Enforce);
        lenient.terms.allow_incomplete = true;
        let statuses =
            [destination(Mode::Enforce), lenient, destination(Mode::Advisory)].map(status);
        assert_eq!(statuses, [Some(enforce), Some(allowing), advisory], "{state:?} {coverage:?}");
        assert_eq!(status(destination(Mode::Shadow)), None);
        assert_eq!(status(Destination { chosen: true, ..destination(Mode::Enforce) }), None);
    }
}

#[test]
fn a_block_that_a_person_lifted_leaves_the_check_neutral_and_names_them() {
    let overrides = vec!["lead removed sec-001".into()];
    let report = Report { coverage: Coverage::Complete, overrides, ..Report::default() };
    let title = "Overridden at the gate: lead removed sec-001".into();
    assert_eq!(
        destination(Mode::Enforce).check(State::Done, Some(&report)),
        Some(Check { status: CheckStatus::Neutral, title })
    );
}

#[test]
fn the_forge_gets_no_more_than_the_operator_allows() {
    use Action::*;
    type Edit = fn(&mut Destination);
    let cases: [(Action, Edit, Action); 7] = [
        (RequestChanges, |_| (), RequestChanges),
        (RequestChanges, |it| it.terms.mode = Mode::Advisory, CommentOnly),
        (RequestChanges, |it| it.own = true, CommentOnly),
        (RequestChanges, |it| it.closed = true, CommentOnly),
        (Approve, |_| (), CommentOnly),
        (Approve, |it| it.terms.allow_approvals = true, Approve),
        (Approve, |it| (it.terms.allow_approvals, it.chosen) = (true, true), CommentOnly),
    ];
    for (action, edit, expected) in cases {
        let (mut destination, mut report) =
            (destination(Mode::Enforce), Report { action, ..Report::default() });
        edit(&mut destination);
        destination.route(&mut report, None, None);
        assert_eq!(report.pull_request.unwrap().posts_as, expected, "{destination:?}");
    }
}

#[test]
fn a_person_is_asked_unless_the_review_is_autonomous_and_within_the_safety_rail() {
    let terminal = |post, attended| Some(Terminal { post, attended });
    for (terminal, autonomous, comments, expected) in [
        (None, None, 30, Route::AutoPost),
        (None, None, 31, Route::Hold),
        (None, Some(false), 0, Route::Hold),
        (terminal(false, true), None, 0, Route::Hold),
        (terminal(false, false), None, 0, Route::Keep),
        (terminal(false, false), Some(true), 0, Route::AutoPost),
        (terminal(true, false), Some(false), 0, Route::AutoPost),
        (terminal(true, true), None, 31, Route::Hold),
        (terminal(true, false), None, 31, Route::Keep),
    ] {
        let (mut destination, mut plan) = (destination(Mode::Enforce), Plan::default());
        (destination.terms.terminal, plan.settings.autonomous) = (terminal, autonomous);
        let findings = vec![Finding { inline: true, ..Finding::default() }; comments];
        let route =
            destination.route(&mut Report { findings, ..Report::default() }, Some(&plan), None);
        assert_eq!(route, expected, "{terminal:?} {autonomous:?} {comments}");
    }
}

#[test]
fn an_earlier_decision_to_post_does_not_cover_a_new_result() {
    let decisions =
        vec![Decided { who: "lead".into(), at: Default::default(), decision: Decision::Post }];
    let route = destination(Mode::Enforce).route(
        &mut Report { decisions, ..Report::default() },
        None,
        None,
    );
    assert_eq!(route, Route::Hold);
}
