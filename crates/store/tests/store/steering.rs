//! Stopping a review, retrying it, and deleting it.

use crate::support::*;

contract![
    a_review_can_be_cancelled_before_it_has_a_plan,
    a_retry_of_a_cancelled_review_keeps_the_results_that_it_had,
    a_retry_runs_only_the_dead_jobs_with_fresh_attempts,
    an_overdue_review_is_stopped_and_a_retry_moves_its_deadline,
    retention_deletes_only_what_ended_before_the_cutoff,
];

async fn a_review_can_be_cancelled_before_it_has_a_plan(db: &Db) {
    db.queue(new_review("r1")).await;
    let lease = db.planner(START).await.unwrap();
    db.queue(new_review("r2")).await;
    for review in ["r1", "r2", "r2"] {
        assert_eq!(db.cancel(review, at(1)).await, Some(State::Cancelled));
        assert_eq!(db.report_of(review).await.exit_code(), 3);
    }
    assert_eq!(db.cancel("r3", at(1)).await, None);
    assert!(!db.hold_planning(&lease, at(99)).await.unwrap());
    assert_eq!(db.save(&lease, 1).await, Advanced::Not);
    assert!(db.planner(at(99)).await.is_none());
}

async fn a_retry_of_a_cancelled_review_keeps_the_results_that_it_had(db: &Db) {
    let retry = async |review| db.retry(&id(review), DEADLINE).await.unwrap();
    db.planned("r1", 2).await;
    let leases = db.take("ann", START).await;
    db.reported(&leases[0], good(), START).await;
    assert_eq!(retry("r1").await, Retried::NothingToRetry(State::Running));
    db.cancel("r1", at(1)).await;
    assert_eq!(db.report_of("r1").await.usage.calls, 1);
    assert_eq!(db.dead_jobs(&id("r1")).await.unwrap(), []);

    let retried = db.race(async |store, _| store.retry(&id("r1"), DEADLINE).await.unwrap()).await;
    assert_eq!(count(&retried, Retried::Reopened(State::Running)), 1);
    assert_eq!(db.report(&id("r1")).await.unwrap(), None);
    assert!(!db.renew(&leases[1], at(99)).await.unwrap());
    assert_eq!(db.finish(at(2)).await, 3);
    assert_eq!(db.cancel("r1", at(3)).await, Some(State::Done));
    assert_eq!(retry("r1").await, Retried::NothingToRetry(State::Done));
    assert_eq!(retry("r2").await, Retried::Unknown);
}

async fn a_retry_runs_only_the_dead_jobs_with_fresh_attempts(db: &Db) {
    db.reported(&db.running("r1").await, failure(Retry::Never), START).await;
    db.finish(START).await;
    let error = "the model is down".into();
    let dead = DeadJob { pass: "first".into(), bundle: 0, attempts: 1, error };
    assert_eq!(db.dead_jobs(&id("r1")).await.unwrap(), [dead]);
    assert_eq!(db.report_of("r1").await.exit_code(), 3);

    db.retry(&id("r1"), DEADLINE).await.unwrap();
    for (holder, now) in [("bob", at(100)), ("cat", at(200))] {
        db.reported(&db.take_one(holder, now).await, failure(Retry::Later), now).await;
    }
    assert_eq!(db.finish(at(300)).await, 1);
    let report = db.report_of("r1").await;
    assert_eq!((report.exit_code(), report.usage.calls), (0, 5));
}

async fn an_overdue_review_is_stopped_and_a_retry_moves_its_deadline(db: &Db) {
    db.running("r1").await;
    assert_eq!(db.overdue(at(3_599)).await.unwrap(), []);
    assert_eq!(db.overdue(DEADLINE).await.unwrap(), [id("r1")]);
    assert_eq!(db.stop(&id("r1"), Ending::Overdue, DEADLINE).await.unwrap(), Some(State::Failed));
    assert!(db.report_of("r1").await.unreviewed[0].reason.contains("deadline"));
    assert_eq!(db.overdue(DEADLINE).await.unwrap(), []);
    assert_eq!(db.expired_leases(DEADLINE).await.unwrap(), []);

    db.retry(&id("r1"), at(9_000)).await.unwrap();
    assert_eq!(db.overdue(at(8_999)).await.unwrap(), []);
    assert_eq!(db.finish(at(4_000)).await, 2);
}

async fn retention_deletes_only_what_ended_before_the_cutoff(db: &Db) {
    db.running("r1").await;
    db.running("r2").await;
    db.running("r3").await;
    db.queue(new_review("r0")).await;
    let unplanned = db.planner(START).await.unwrap();
    for (review, ended) in [("r0", 9), ("r1", 9), ("r2", 10)] {
        db.cancel(review, at(ended)).await;
    }
    assert_eq!(db.delete_ended_before(at(10)).await.unwrap(), 2);
    assert_eq!(db.state("r1").await, None);
    assert_eq!(db.state("r2").await, Some(State::Cancelled));
    assert_eq!(db.state("r3").await, Some(State::Running));

    assert_eq!(db.submission(&unplanned).await.unwrap(), None);
    assert_eq!(db.report(&id("r1")).await.unwrap(), None);
    assert_eq!(db.progress(&id("r1")).await.unwrap(), []);
}
