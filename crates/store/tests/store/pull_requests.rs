//! Generations, errands, the fence on posting, and decisions at the gate.

use conclave_core::gate::{Decided, Decision};
use conclave_core::posting::{Check, CheckStatus, Closing, Destination, Ledger, Mode, Said, Terms};
use conclave_core::pull_request::{Hint, PullRequestId, Repo};

use crate::support::*;

contract![
    a_delivery_is_taken_once_however_many_gateways_get_it,
    an_errand_has_one_holder_and_runs_again_if_it_was_asked_for_meanwhile,
    of_two_readings_only_the_first_is_stored,
    a_new_generation_supersedes_the_review_in_flight,
    only_the_holder_of_the_lease_records_a_pending_review_and_only_once,
    a_review_that_is_superseded_while_it_is_posted_stays_unsettled,
    what_was_said_only_grows_and_one_poster_answers_a_thread,
    a_summary_that_a_late_edit_may_have_covered_is_written_again,
    a_check_that_may_have_covered_a_newer_one_has_it_written_again,
    of_two_people_deciding_one_posts,
    a_rerun_also_takes_up_what_the_deadline_stopped,
    a_review_with_a_successor_is_neither_retried_nor_posted,
    a_lane_gives_each_write_its_own_turn,
];

pub(crate) fn pull_request() -> PullRequestId {
    PullRequestId { repo: Repo { name: "acme/shop".into(), ..Repo::default() }, number: 1 }
}

pub(crate) fn generation(review: &str, head: &str) -> Observed<'static> {
    let destination = Destination {
        id: pull_request(),
        head: head.into(),
        revision: head.into(),
        terms: Terms { mode: Mode::Enforce, ..Terms::default() },
        ..Destination::default()
    };
    Observed::Changed {
        generation: head.into(),
        destination,
        review: new_review(review),
        plan_at: START,
        skip: None,
    }
}

pub(crate) async fn push(db: &Db, review: &str, head: &str) -> Vec<ReviewId> {
    let before = db.tracked(&pull_request()).await.unwrap();
    db.observe(&before, generation(review, head), START).await.unwrap().unwrap()
}

/// Leaves `r1` being posted, and returns its errand and its post.
pub(crate) async fn posting(db: &Db) -> (Errand, Post) {
    push(db, "r1", "a").await;
    db.save(&db.planner(START).await.unwrap(), 1).await;
    db.finish(START).await;
    assert_eq!(db.state("r1").await, Some(State::Posting));
    let errand = errand(db, ErrandKind::Post, START).await.unwrap();
    let post = db.unsettled_post(&errand).await.unwrap().unwrap();
    (errand, post)
}

pub(crate) async fn errand(store: &Store, kind: ErrandKind, now: Time) -> Option<Errand> {
    store.claim_errand(kind, LEASE, now).await.unwrap()
}

async fn a_delivery_is_taken_once_however_many_gateways_get_it(db: &Db) {
    let hint = Hint::Changed { pull_request: pull_request(), head: "a".into() };
    let taken = db.race(async |store, _| store.deliver("d1", &hint, START).await.unwrap()).await;
    assert_eq!(count(&taken, true), 1);
    let read = errand(db, ErrandKind::Read, START).await.unwrap();
    assert_eq!(db.tracked_as(&read.subject).await.unwrap().unwrap().hinted_head, "a");
}

async fn an_errand_has_one_holder_and_runs_again_if_it_was_asked_for_meanwhile(db: &Db) {
    let kind = ErrandKind::Read;
    db.ask(kind, "x", START).await.unwrap();
    let claims = db.race(async |store, _| errand(store, kind, START).await).await;
    let [first]: [Errand; 1] = claims.into_iter().flatten().collect::<Vec<_>>().try_into().unwrap();
    db.ask(kind, "x", START).await.unwrap();
    db.end_errand(&first, &Next::Done, START).await.unwrap();

    let silent = errand(db, kind, START).await.unwrap();
    let second = errand(db, kind, START + LEASE).await.unwrap();
    db.end_errand(&silent, &Next::Done, at(31)).await.unwrap();
    db.end_errand(&second, &Next::Failed("down".into()), at(31)).await.unwrap();
    assert!(errand(db, kind, at(31)).await.is_none());
    let third = errand(db, kind, at(32)).await.unwrap();
    assert_eq!(third.failures, 1);
    db.end_errand(&third, &Next::Done, at(32)).await.unwrap();
    assert!(errand(db, kind, DEADLINE).await.is_none());
}

async fn of_two_readings_only_the_first_is_stored(db: &Db) {
    let before = db.tracked(&pull_request()).await.unwrap();
    let observe = async |store: &Store, n| {
        store.observe(&before, generation(&format!("r{n}"), "a"), START).await.unwrap().is_some()
    };
    assert_eq!(count(&db.race(observe).await, true), 1);

    // A slow reader saw `b`. The head has gone back to `a` since, which a quick one found unchanged.
    let before = db.tracked(&pull_request()).await.unwrap();
    assert!(db.observe(&before, Observed::Unchanged, START).await.unwrap().is_some());
    assert!(db.observe(&before, generation("late", "b"), START).await.unwrap().is_none());
    assert_eq!(db.tracked(&pull_request()).await.unwrap().generation, "a");
}

async fn a_new_generation_supersedes_the_review_in_flight(db: &Db) {
    push(db, "r1", "a").await;
    db.save(&db.planner(START).await.unwrap(), 1).await;
    let lease = db.take_one("ann", START).await;
    assert_eq!(push(db, "r2", "b").await, [id("r1")]);
    assert_eq!(db.state("r1").await, Some(State::Superseded));
    assert_eq!(db.reported(&lease, good(), START).await, Advanced::Not);
    assert!(errand(db, ErrandKind::Post, START).await.is_none());

    let before = db.tracked(&pull_request()).await.unwrap();
    assert_eq!(db.observe(&before, Observed::Closed, START).await.unwrap().unwrap(), [id("r2")]);
    assert_eq!(db.tracked(&pull_request()).await.unwrap().generation, "");
}

async fn only_the_holder_of_the_lease_records_a_pending_review_and_only_once(db: &Db) {
    let (paused, post) = posting(db).await;
    let holder = errand(db, ErrandKind::Post, START + LEASE).await.unwrap();
    let pending = |id| Pending { id, demoted: vec!["sec-001".into()] };
    assert!(!db.may_write(&paused, &post).await.unwrap());
    assert!(!db.set_pending(&paused, &post, Some(&pending(1))).await.unwrap());
    let set = db
        .race(async |store, _| store.set_pending(&holder, &post, Some(&pending(2))).await.unwrap())
        .await;
    assert_eq!(count(&set, true), 1);

    let post = db.unsettled_post(&holder).await.unwrap().unwrap();
    assert_eq!(post.pending, Some(pending(2)));
    let settled = db
        .race(async |store, _| {
            store.settle(&post, Settled::Posted("url".into()), START).await.unwrap()
        })
        .await;
    assert_eq!((count(&settled, true), db.state("r1").await), (1, Some(State::Done)));
    assert_eq!(db.report_of("r1").await.pull_request.unwrap().posted.as_deref(), Some("url"));
    assert_eq!(db.unsettled_post(&holder).await.unwrap(), None);
}

async fn a_review_that_is_superseded_while_it_is_posted_stays_unsettled(db: &Db) {
    let (errand, post) = posting(db).await;
    push(db, "r2", "b").await;
    assert!(!db.may_write(&errand, &post).await.unwrap());
    assert!(!db.settle(&post, Settled::Posted("url".into()), START).await.unwrap());
    assert_eq!(db.unsettled_post(&errand).await.unwrap().unwrap().state, State::Superseded);
}

async fn what_was_said_only_grows_and_one_poster_answers_a_thread(db: &Db) {
    let pull = &pull_request();
    let ledger = |turn, closed| Ledger([("f1".into(), Said { turn, closed })].into());
    db.race(async |store, n| {
        store.record_said(pull, &ledger(1 + n as u32 % 2, 0), START).await.unwrap()
    })
    .await;
    assert_eq!(db.said(pull).await.unwrap(), ledger(2, 0));

    let closing = &Closing { thread: 0, fingerprint: "f1".into(), turn: 2, is_fixed: true };
    let claim = async |store: &Store, _| store.claim_answer(pull, closing, START).await.unwrap();
    assert_eq!(count(&db.race(claim).await, true), 1);
    db.release_answer(pull, closing).await.unwrap();
    assert_eq!(count(&db.race(claim).await, true), 1);
    db.record_said(pull, &ledger(2, 2), START).await.unwrap();
    assert!(!db.claim_answer(pull, closing, at(100_000)).await.unwrap());
    db.forget_before(at(100_000)).await.unwrap();
    assert_eq!(db.said(pull).await.unwrap(), Ledger::default());
}

async fn a_summary_that_a_late_edit_may_have_covered_is_written_again(db: &Db) {
    let (paused, post) = posting(db).await;
    let holder = errand(db, ErrandKind::Post, START + LEASE).await.unwrap();
    db.uncover_summaries(&paused, &post, START).await.unwrap();
    db.settle(&post, Settled::Posted("url".into()), START).await.unwrap();
    let again = db.unsettled_post(&holder).await.unwrap().unwrap();
    db.uncover_summaries(&holder, &again, START).await.unwrap();
    db.settle(&again, Settled::NotPosted, START).await.unwrap();
    assert_eq!(db.unsettled_post(&holder).await.unwrap(), None);

    push(db, "r2", "b").await;
    let earlier = db.earlier_reports(&db.post(&id("r2")).await.unwrap().unwrap()).await.unwrap();
    assert_eq!(Vec::from_iter(earlier.into_iter().map(|report| report.id)), [id("r1")]);
}

async fn a_check_that_may_have_covered_a_newer_one_has_it_written_again(db: &Db) {
    let check = Check { status: CheckStatus::Success, title: "Fine".into() };
    push(db, "r1", "a").await;
    let old = errand(db, ErrandKind::Check, START).await.unwrap();
    push(db, "r2", "a").await;
    let new = errand(db, ErrandKind::Check, START).await.unwrap();
    db.record_check(&new, &id("r2"), Some(2), &check, START).await.unwrap();
    db.end_errand(&new, &Next::Done, START).await.unwrap();
    assert_eq!(db.post(&id("r2")).await.unwrap().unwrap().check_shown, Some(check.clone()));

    db.record_check(&old, &id("r1"), Some(1), &check, START).await.unwrap();
    assert_eq!(db.post(&id("r2")).await.unwrap().unwrap().check_shown, None);
    assert_eq!(errand(db, ErrandKind::Check, START).await.unwrap().subject, "r2");
}

async fn of_two_people_deciding_one_posts(db: &Db) {
    let (_, post) = posting(db).await;
    db.settle(&post, Settled::Failed("no permission".into()), START).await.unwrap();
    assert_eq!(db.state("r1").await, Some(State::Failed));
    let decide = async |store: &Store, n: usize| {
        let decided = Decided { who: format!("person {n}"), at: START, decision: Decision::Post };
        store.decide(&id("r1"), decided, None, DEADLINE).await.unwrap().is_ok()
    };
    assert_eq!(
        (count(&db.race(decide).await, true), db.state("r1").await),
        (1, Some(State::Posting))
    );
    let decisions = db.report_of("r1").await.decisions.into_iter().map(|decided| decided.decision);
    assert_eq!(decisions.collect::<Vec<_>>(), [Decision::AutoPost, Decision::Post]);
}

async fn a_rerun_also_takes_up_what_the_deadline_stopped(db: &Db) {
    push(db, "r1", "a").await;
    db.save(&db.planner(START).await.unwrap(), 1).await;
    db.stop(&id("r1"), Ending::Overdue, START).await.unwrap();
    let post = db.post(&id("r1")).await.unwrap().unwrap();
    db.settle(&post, Settled::Failed("no permission".into()), START).await.unwrap();

    let decision = Decision::Rerun { passes: vec!["second".into()], instruction: String::new() };
    let decided = Decided { who: "lead".into(), at: START, decision };
    db.decide(&id("r1"), decided, None, DEADLINE).await.unwrap().unwrap();
    assert_eq!((db.finish(START).await, db.state("r1").await), (2, Some(State::Held)));
}

async fn a_review_with_a_successor_is_neither_retried_nor_posted(db: &Db) {
    let (_, post) = posting(db).await;
    db.settle(&post, Settled::Failed("no permission".into()), START).await.unwrap();
    push(db, "r2", "a").await;
    assert_eq!(db.retry(&id("r1"), DEADLINE).await.unwrap(), Retried::Outdated);
    let decided = Decided { who: "lead".into(), at: START, decision: Decision::Post };
    let refusal = db.decide(&id("r1"), decided, None, DEADLINE).await.unwrap();
    assert!(matches!(refusal, Err(Undecided::NotWaiting(why)) if why.contains("newer review")));
}

async fn a_lane_gives_each_write_its_own_turn(db: &Db) {
    let gap = std::time::Duration::from_secs(1);
    let turns =
        db.race(async |store, _| store.book_write("app", gap, at(12), at(10)).await.unwrap()).await;
    let mut turns: Vec<Time> = turns.into_iter().flatten().collect();
    turns.sort();
    assert_eq!(turns, [at(10), at(11), at(12)]);
}
