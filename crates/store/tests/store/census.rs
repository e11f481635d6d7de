//! What a scrape reads.

use std::time::Duration;

use conclave_core::pull_request::ForgeKind;
use conclave_telemetry::metrics::census::Backlog;

use crate::support::*;

contract![
    open_work_is_counted_by_state_and_lane_with_its_age,
    a_dead_job_is_counted_until_its_retry_which_starts_its_age_afresh,
    failing_errands_and_limited_credentials_are_counted,
];

/// Those that are not empty, as in `waiting bulk: 2, 60s`.
fn told(backlogs: &[Backlog]) -> Vec<String> {
    let tell = |Backlog { state, lane, count, oldest }: &Backlog| {
        format!("{state} {}: {count}, {oldest:?}", lane.as_str())
    };
    backlogs.iter().filter(|it| it.count > 0 || !it.oldest.is_zero()).map(tell).collect()
}

async fn open_work_is_counted_by_state_and_lane_with_its_age(db: &Db) {
    db.of_runner("a terminal").planned("not-ours", 1).await;
    let empty = db.census(at(60)).await.unwrap();
    assert_eq!((empty.jobs.len(), empty.reviews.len(), empty.budgets.len()), (9, 15, 4));
    assert_eq!(told(&[empty.jobs, empty.reviews].concat()), [""; 0]);

    db.running("r1").await;
    db.queue(NewReview { priority: Priority::Bulk, ..new_review("r2") }).await;
    db.save(&db.planner(START).await.unwrap(), 3).await;
    db.offer(1, LEASE, START).await.unwrap();
    let late = NewReview { priority: Priority::Interactive, ..new_review("r3") };
    db.accept(late, u32::MAX, at(45)).await.unwrap();

    let census = db.census(at(60)).await.unwrap();
    let jobs = ["waiting bulk: 2, 60s", "offered bulk: 1, 60s", "leased normal: 1, 60s"];
    assert_eq!(told(&census.jobs), jobs);
    let reviews = ["queued interactive: 1, 15s", "running normal: 1, 60s", "running bulk: 1, 60s"];
    assert_eq!(told(&census.reviews), reviews);
    assert_eq!(told(&db.census(at(40)).await.unwrap().reviews)[0], "queued interactive: 1, 0ns");
}

async fn a_dead_job_is_counted_until_its_retry_which_starts_its_age_afresh(db: &Db) {
    db.reported(&db.running("r1").await, failure(Retry::Never), at(5)).await;
    db.finish(at(6)).await;
    let census = db.census(at(60)).await.unwrap();
    assert_eq!((census.dead_jobs, census.last_death), (1, at(5)));

    let retried_at = Time::now();
    assert_eq!(db.retry(&id("r1"), DEADLINE).await.unwrap(), Retried::Reopened(State::Running));
    let census = db.census(retried_at).await.unwrap();
    assert_eq!((census.dead_jobs, census.last_death), (0, Time(0)));
    let open = ["waiting normal: 1, 0ns", "running normal: 1, 0ns"];
    assert_eq!(told(&[census.jobs, census.reviews].concat()), open);
}

async fn failing_errands_and_limited_credentials_are_counted(db: &Db) {
    for subject in ["fails", "is only due"] {
        db.ask(ErrandKind::Post, subject, START).await.unwrap();
    }
    let errand = db.claim_errand(ErrandKind::Post, Duration::ZERO, START).await.unwrap().unwrap();
    db.end_errand(&errand, &Next::Failed("no".into()), START).await.unwrap();
    for (lane, until) in [("github/installation/1", 90), ("github/installation/2", 30)] {
        db.close_lane(lane, at(until)).await.unwrap();
    }
    let mut census = db.census(at(60)).await.unwrap();
    census.failing_errands.retain(|(_, count)| *count > 0);
    assert_eq!(census.failing_errands, [("post", 1)]);
    assert_eq!(census.limited, [(ForgeKind::Github, 1), (ForgeKind::Gitea, 0)]);
}
