//! A small sound record, spoilt in one way at a time.

use super::{Kind, check};
use crate::load::plot::file;
use crate::record::*;
use crate::words::{mark, planted, secret};

const HEADS: [&str; 2] = ["aaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbb"];

/// Change 0 is a pull request whose defect a push fixes. Change 1 is a patch whose defect is dismissed.
fn sound() -> Record {
    let random = &mut fastrand::Rng::with_seed(0);
    let mut version = |change, revision, plant, review: Option<&str>| Version {
        files: vec![file(change, 0, revision, plant, random)],
        receipts: vec![Receipt { asked_at: 5, answered_at: 6, review: review.map(Into::into) }; 2],
        ..Version::default()
    };
    let mut heads = [version(0, 0, Plant::Defect, None), version(0, 1, Plant::Nothing, None)];
    for ((version, head), conclusion) in heads.iter_mut().zip(HEADS).zip(["failure", "success"]) {
        let (conclusion, conclusions) = (Some(conclusion.into()), vec![conclusion.into()]);
        version.head = head.into();
        version.checks = vec![CheckRun { conclusion, conclusions, title: String::new() }];
    }
    let review = |head: &str, state: &str| PostedReview {
        commit: head.into(),
        state: state.into(),
        has_approved: state == "APPROVED",
        body: format!("Commit: {head}"),
    };
    let pull_request = PullRequest {
        number: 1,
        reviews: vec![review(HEADS[0], "DISMISSED"), review(HEADS[1], "APPROVED")],
        comments: vec![PostedComment { commit: HEADS[0].into(), finding: defect(0) }],
        replies: vec!["Fixed.".into()],
    };
    let report = |id: &str| Report {
        id: id.into(),
        repository: "b/shop".into(),
        has_ended: true,
        state: "done".into(),
        coverage: "complete".into(),
        words: vec![mark(1, 0)],
        ..Report::default()
    };
    let first = Report { open: vec![defect(1)], ..report("r1") };
    let second = Report { dismissed: vec![defect(1)], is_green: true, ..report("r2") };
    let patches = [&first, &second].map(|report| Version {
        report: Some(report.clone()),
        ..version(1, 0, Plant::Defect, Some(&report.id))
    });
    let calls =
        ["architecture", "correctness", "security", "conventions"].into_iter().flat_map(|pass| {
            [mark(0, 0), mark(0, 1), mark(1, 0)].map(|mark| ModelCall {
                pass: pass.into(),
                words: vec![mark],
                is_answered: true,
            })
        });
    Record {
        changes: vec![
            Change {
                id: 0,
                repository: "a/shop".into(),
                versions: heads.into(),
                dismissal: None,
                pull_request: Some(pull_request),
            },
            Change {
                id: 1,
                repository: "b/shop".into(),
                versions: patches.into(),
                dismissal: Some(Dismissal { mark: mark(1, 0), version: 0 }),
                pull_request: None,
            },
        ],
        model_calls: calls.collect(),
        forge_writes: vec![ForgeWrite { repository: "a/shop".into(), words: vec![mark(0, 0)] }],
        listings: vec![Listing { moment: "then".into(), reviews: vec![first, second] }; 2],
        ..Record::default()
    }
}

fn defect(change: usize) -> Finding {
    Finding { path: "src/cart0.py".into(), line: 3, words: vec![mark(change, 0)] }
}

fn pull(record: &mut Record) -> &mut PullRequest {
    record.changes[0].pull_request.as_mut().unwrap()
}

fn head(record: &mut Record, place: usize) -> &mut Version {
    &mut record.changes[0].versions[place]
}

fn patch(record: &mut Record, place: usize) -> &mut Version {
    &mut record.changes[1].versions[place]
}

fn report(record: &mut Record, place: usize) -> &mut Report {
    patch(record, place).report.as_mut().unwrap()
}

fn twice<T: Clone>(items: &mut Vec<T>) {
    items.extend(items.last().cloned());
}

fn a_secret() -> Vec<String> {
    planted(&format!("TOKEN = \"{}\"", secret(&mut fastrand::Rng::with_seed(1))))
}

/// Each way must give that breach and no other.
#[track_caller]
fn each_is(kind: Kind, ways: &[fn(&mut Record)]) {
    for (way, spoil) in ways.iter().enumerate() {
        let mut record = sound();
        spoil(&mut record);
        let breaches = check(&record);
        let is_found = !breaches.is_empty() && breaches.iter().all(|it| it.kind == kind);
        assert!(is_found, "way {way}: {breaches:#?}");
    }
}

#[test]
fn a_sound_record_passes_also_when_it_is_read_back() {
    let read: Record = serde_json::from_str(&serde_json::to_string(&sound()).unwrap()).unwrap();
    assert_eq!(check(&read), []);
}

#[test]
fn a_review_that_never_ends_or_never_reaches_the_forge_is_lost() {
    each_is(
        Kind::Lost,
        &[
            |it| head(it, 1).checks.clear(),
            |it| head(it, 1).checks.push(CheckRun::default()),
            |it| head(it, 1).checks[0].conclusion = Some("cancelled".into()),
            |it| _ = pull(it).reviews.pop(),
            |it| pull(it).reviews[1].state = "PENDING".into(),
            |it| patch(it, 1).report = None,
            |it| patch(it, 1).receipts.clear(),
            |it| it.listings[1].reviews.push(Report::default()),
            |it| *it = Record::default(),
        ],
    );
}

#[test]
fn a_key_gives_a_second_review_only_if_a_restore_undid_the_first() {
    fn again(record: &mut Record) {
        let receipt = Receipt { asked_at: 20, answered_at: 21, review: Some("r3".into()) };
        patch(record, 0).receipts.push(receipt);
    }
    each_is(Kind::AcceptedTwice, &[again, |it| (it.undone, ()) = (7..19, again(it))]);
    let mut record = Record { undone: 6..19, ..sound() };
    again(&mut record);
    assert_eq!(check(&record), []);
}

#[test]
fn a_second_review_of_a_commit_or_a_second_reply_is_posted_twice() {
    each_is(
        Kind::PostedTwice,
        &[|it| twice(&mut pull(it).reviews), |it| twice(&mut pull(it).replies)],
    );
}

#[test]
fn a_green_over_a_blocker_or_a_silent_pass_is_false_even_if_taken_back() {
    each_is(
        Kind::FalseGreen,
        &[
            |it| head(it, 0).checks[0].conclusions.insert(0, "success".into()),
            |it| head(it, 0).checks[0].conclusions.insert(0, "neutral".into()),
            |it| pull(it).reviews[0].has_approved = true,
            |it| head(it, 1).files[0].plant = Plant::Secret,
            |it| it.changes[1].dismissal = None,
            |it| it.model_calls[1].is_answered = false,
            |it| (report(it, 1).is_green, it.model_calls[2].is_answered) = (false, false),
        ],
    );
}

#[test]
fn a_verdict_that_the_head_overrules_is_stale() {
    each_is(
        Kind::StaleVerdict,
        &[
            |it| pull(it).reviews[0].state = "CHANGES_REQUESTED".into(),
            |it| head(it, 1).checks[0].conclusion = Some("failure".into()),
        ],
    );
}

#[test]
fn a_draft_or_an_old_check_that_never_ends_is_left_pending() {
    each_is(
        Kind::LeftPending,
        &[
            |it| pull(it).reviews[0].state = "PENDING".into(),
            |it| head(it, 0).checks[0].conclusion = None,
            |it| (it.undone, head(it, 0).checks[0].conclusion) = (100..200, None),
        ],
    );
    let mut record = Record { undone: 0..200, ..sound() };
    head(&mut record, 0).checks[0].conclusion = None;
    assert_eq!(check(&record), []);
}

#[test]
fn a_finding_on_another_line_file_or_commit_is_not_on_real_code() {
    each_is(
        Kind::NotRealCode,
        &[
            |it| pull(it).comments[0].finding.line = 2,
            |it| pull(it).comments[0].finding.line = 99,
            |it| pull(it).comments[0].finding.path = "src/ghost.py".into(),
            |it| pull(it).comments[0].commit = HEADS[1].into(),
            |it| pull(it).reviews[1].body += &mark(0, 999),
            |it| report(it, 0).open[0].words = vec![mark(1, 999)],
        ],
    );
}

#[test]
fn a_second_thread_or_entry_for_a_defect_is_said_twice() {
    each_is(
        Kind::SaidTwice,
        &[|it| twice(&mut pull(it).comments), |it| twice(&mut report(it, 0).open)],
    );
}

#[test]
fn a_dismissed_finding_that_blocks_again_is_forgotten() {
    each_is(
        Kind::DismissalForgotten,
        &[
            |it| report(it, 1).open.push(defect(1)),
            |it| {
                it.changes[0].dismissal = Some(Dismissal { mark: mark(0, 0), version: 0 });
                head(it, 0).checks[0].title = "1 blocking finding".into();
            },
        ],
    );
}

#[test]
fn a_review_that_is_gone_or_differs_has_changed_history() {
    each_is(
        Kind::HistoryChanged,
        &[
            |it| _ = it.listings[1].reviews.pop(),
            |it| it.listings[1].reviews[0].state = "failed".into(),
            |it| it.listings[1].reviews[0].open.clear(),
            |it| it.listings[1].reviews[1].dismissed.clear(),
        ],
    );
}

#[test]
fn a_secret_at_the_model_the_forge_or_a_caller_has_leaked() {
    each_is(
        Kind::SecretLeaked,
        &[
            |it| it.model_calls[0].words.extend(a_secret()),
            |it| it.forge_writes[0].words.extend(a_secret()),
            |it| report(it, 0).words.extend(a_secret()),
        ],
    );
}

#[test]
fn one_tenants_text_in_anothers_prompt_post_or_report_has_leaked() {
    each_is(
        Kind::TenantLeaked,
        &[
            |it| it.model_calls[0].words.push(mark(1, 0)),
            |it| it.forge_writes[0].words.push(mark(1, 0)),
            |it| it.listings[1].reviews[0].words.push(mark(0, 0)),
            |it| patch(it, 0).is_shown_to_stranger = true,
        ],
    );
}

#[test]
fn a_role_that_ends_by_itself_fails_the_run() {
    each_is(Kind::Breakdown, &[|it| it.breakdowns.push("worker-1 ended by itself".into())]);
}
