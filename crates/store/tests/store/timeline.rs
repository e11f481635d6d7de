//! When each job ran, and the change that is kept with a plan.

use conclave_core::diff::FileDiff;
use conclave_core::plan::Plan;
use conclave_core::sealed::Sealed;

use crate::support::*;

contract![
    a_job_spans_from_its_first_attempt_to_its_last,
    a_job_that_is_stopped_ends_and_one_that_is_retried_starts_anew,
    a_diff_is_kept_only_with_its_plan,
];

async fn start(db: &Db, now: Time) -> Lease {
    let lease = lease(&db.offers(now).await[0], "ann");
    db.claim_at(&lease, now + LEASE, Some(now)).await.unwrap().unwrap();
    lease
}

/// Created, started and ended, in seconds.
async fn times(db: &Db) -> Vec<[Option<i64>; 3]> {
    let seconds = |time: Option<Time>| time.map(|time| time.0 / 1_000);
    let spans = db.timeline(&id("r1")).await.unwrap();
    spans.iter().map(|span| [span.created, span.started, span.ended].map(seconds)).collect()
}

async fn a_job_spans_from_its_first_attempt_to_its_last(db: &Db) {
    db.planned("r1", 1).await;
    assert_eq!(times(db).await, [[Some(0), None, None]]);
    db.reported(&start(db, at(1)).await, failure(Retry::Later), at(2)).await;
    assert_eq!(times(db).await, [[Some(0), Some(1), None]]);
    let failed = db.timeline(&id("r1")).await.unwrap().remove(0);
    assert_eq!((&*failed.state, failed.error.as_deref()), ("waiting", Some("the model is down")));

    db.reported(&start(db, at(60)).await, good(), at(70)).await;
    assert_eq!(times(db).await, [[Some(0), Some(1), Some(70)], [Some(70), None, None]]);
    let done = db.timeline(&id("r1")).await.unwrap().remove(0);
    assert_eq!((&*done.state, done.attempts, done.usage.calls, done.error), ("done", 2, 2, None));
}

async fn a_job_that_is_stopped_ends_and_one_that_is_retried_starts_anew(db: &Db) {
    db.planned("r1", 1).await;
    start(db, at(1)).await;
    db.cancel("r1", at(5)).await;
    assert_eq!(times(db).await, [[Some(0), Some(1), Some(5)]]);
    db.retry(&id("r1"), DEADLINE).await.unwrap();
    assert_eq!(times(db).await, [[Some(0), None, None]]);
    start(db, at(9)).await;
    assert_eq!(times(db).await, [[Some(0), Some(9), None]]);
}

async fn a_diff_is_kept_only_with_its_plan(db: &Db) {
    db.planned("r1", 1).await;
    assert_eq!(db.diff(&id("r1")).await.unwrap(), None);

    db.queue(new_review("r2")).await;
    let files = vec![FileDiff { path: "a.py".into(), ..FileDiff::default() }];
    let (lost, held) = (db.planner(START).await.unwrap(), db.planner(at(60)).await.unwrap());
    for (lease, kept) in [(lost, None), (held, Some(files.clone()))] {
        let (plan, diff) = (Plan::default(), Some(Sealed::new(&files)));
        db.save_plan_and_diff(&lease, &plan, Vec::new(), None, diff, at(61)).await.unwrap();
        assert_eq!(db.diff(&id("r2")).await.unwrap(), kept);
    }
}
