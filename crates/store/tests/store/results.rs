//! Results, in whatever order and however often they come.

use conclave_core::report::{Action, Coverage};

use crate::support::*;

contract![
    results_lead_through_the_stages_to_a_report,
    a_repeated_result_changes_nothing,
    from_a_lost_lease_only_the_first_good_result_counts,
    a_result_for_an_unknown_or_ended_review_changes_nothing,
    racing_results_start_the_next_stage_once_and_end_the_review_once,
    racing_repeats_of_a_result_count_once,
    a_result_that_races_a_cancel_leaves_one_ending,
];

async fn results_lead_through_the_stages_to_a_report(db: &Db) {
    db.planned("r1", 2).await;
    let first = db.take("ann", START).await;
    assert_eq!(db.reported(&first[1], good(), at(1)).await, Advanced::Stored);
    let progress = PassProgress { pass: "first".into(), jobs: 2, running: 1, done: 1, dead: 0 };
    assert_eq!(db.progress(&id("r1")).await.unwrap(), [progress]);
    assert_eq!(db.offers(at(1)).await, []);
    assert_eq!(db.reported(&first[0], good(), at(2)).await, Advanced::Ready);
    assert_eq!(db.finish(at(3)).await, 2);

    let review = db.review(&id("r1")).await.unwrap().unwrap();
    assert_eq!((review.state, review.ended), (State::Done, Some(at(3))));
    assert_eq!((review.action, review.coverage), (Some(Action::Approve), Some(Coverage::Complete)));
    assert_eq!(db.report_of("r1").await.usage.calls, 4);
}

async fn a_repeated_result_changes_nothing(db: &Db) {
    let mut lease = db.running("r1").await;
    for outcome in [failure(Retry::Later), good()] {
        assert_eq!(db.reported(&lease, outcome.clone(), START).await, Advanced::Ready);
        assert_eq!(db.reported(&lease, outcome.clone(), START).await, Advanced::Not);
        let next = db.take_one("bob", at(10)).await;
        assert_eq!(db.reported(&lease, outcome, at(10)).await, Advanced::Not);
        lease = next;
    }
    assert_eq!(db.reported(&lease, good(), at(10)).await, Advanced::Ended);
    assert_eq!(db.report_of("r1").await.usage.calls, 3);
}

async fn from_a_lost_lease_only_the_first_good_result_counts(db: &Db) {
    let ann = db.running("r1").await;
    db.expired(&ann, at(30)).await;
    let bob = db.take_one("bob", at(40)).await;
    assert_eq!(db.reported(&ann, failure(Retry::Never), at(41)).await, Advanced::Not);
    let said = |summary: &str| Outcome { summary: Some(summary.into()), ..good() };
    assert_eq!(db.reported(&ann, said("By Ann."), at(42)).await, Advanced::Ready);
    assert!(!db.renew(&bob, at(99)).await.unwrap());
    assert_eq!(db.reported(&bob, said("By Bob."), at(43)).await, Advanced::Not);
    db.finish(at(50)).await;
    let report = db.report_of("r1").await;
    let summaries: Vec<_> = report.passes.iter().filter(|pass| pass.name == "first").collect();
    assert_eq!(summaries[0].summary.as_deref(), Some("By Ann."));
}

async fn a_result_for_an_unknown_or_ended_review_changes_nothing(db: &Db) {
    let finished = db.running("r1").await;
    db.reported(&finished, good(), START).await;
    db.finish(START).await;
    let cancelled = db.running("r2").await;
    db.cancel("r2", START).await;
    let mut no_such_job = db.running("r3").await;
    no_such_job.key.bundle = u32::MAX;
    let no_such_review = Lease { review: id("r4"), ..finished.clone() };

    let reports = async || [db.report_of("r1").await, db.report_of("r2").await];
    let before = reports().await;
    for lease in [finished, cancelled, no_such_job, no_such_review] {
        assert_eq!(db.reported(&lease, good(), at(1)).await, Advanced::Not);
        assert_eq!(db.reported(&lease, failure(Retry::Later), at(1)).await, Advanced::Not);
        assert_eq!(db.expired(&lease, at(99)).await, Advanced::Not);
        assert!(!db.renew(&lease, at(99)).await.unwrap());
        assert_eq!(db.claim(&lease, at(99)).await.unwrap(), None);
    }
    assert_eq!((reports().await, db.offers(at(999)).await), (before, vec![]));
}

async fn racing_results_start_the_next_stage_once_and_end_the_review_once(db: &Db) {
    db.planned("r1", RACERS).await;
    for last in [Advanced::Ready, Advanced::Ended] {
        let leases = db.take("ann", START).await;
        assert_eq!(leases.len(), RACERS);
        let advanced = db
            .race(async |store, n| store.record(&leases[n], good(), &POLICY, START).await.unwrap())
            .await;
        assert_eq!([count(&advanced, last), count(&advanced, Advanced::Stored)], [1, RACERS - 1]);
    }
    assert_eq!(db.report_of("r1").await.usage.calls, 2 * RACERS as u64);
}

async fn racing_repeats_of_a_result_count_once(db: &Db) {
    let lease = db.running("r1").await;
    let advanced =
        db.race(async |store, _| store.record(&lease, good(), &POLICY, START).await.unwrap()).await;
    assert_eq!(count(&advanced, Advanced::Not), RACERS - 1);
    assert_eq!(db.finish(START).await, 1);
}

async fn a_result_that_races_a_cancel_leaves_one_ending(db: &Db) {
    db.reported(&db.running("r1").await, good(), START).await;
    let last = db.take_one("ann", START).await;
    let racer = async |store: &Store, n: usize| match n % 2 {
        0 => store.stop(&last.review, Ending::Cancelled, START).await.unwrap(),
        _ => (store.record(&last, good(), &POLICY, START).await.unwrap() == Advanced::Ended)
            .then_some(State::Done),
    };
    let seen = db.race(racer).await;
    let ending = db.report_of("r1").await.state;
    assert_eq!(db.state("r1").await, Some(ending));
    assert!(seen.iter().flatten().all(|state| *state == ending), "{seen:?}");
}
