//! From a request to a plan.

use conclave_core::report::Coverage;

use crate::support::*;

contract![
    an_accepted_review_is_queued,
    a_key_gives_one_review_within_its_repository,
    racing_requests_with_one_key_give_one_review,
    a_full_backlog_refuses_all_but_a_repeat,
    planners_take_reviews_as_they_came_and_no_two_the_same,
    a_replaced_planner_can_write_nothing,
    a_plan_with_no_jobs_ends_the_review,
    a_review_that_cannot_be_planned_fails_and_can_be_planned_again,
];

fn keyed(review: &str, hash: &str) -> NewReview {
    NewReview {
        key: Some(RequestKey { key: "key".into(), hash: hash.into() }),
        ..new_review(review)
    }
}

async fn an_accepted_review_is_queued(db: &Db) {
    let title = format!("a\0'b{}", "é".repeat(1_000));
    db.accept(NewReview { title, ..new_review("r1") }, 1, at(5)).await.unwrap();
    let review = db.review(&id("r1")).await.unwrap().unwrap();
    assert_eq!((review.state, review.created, review.ended), (State::Queued, at(5), None));
    assert_eq!(review.title, format!("a'b{}", "é".repeat(297)));
    assert_eq!(db.report(&id("r1")).await.unwrap(), None);
    assert_eq!([db.state("r2").await, db.state("r1\0").await], [None; 2]);
}

async fn a_key_gives_one_review_within_its_repository(db: &Db) {
    let accept = async |review| db.accept(review, 10, START).await.unwrap();
    assert_eq!(accept(keyed("r1", "same")).await, Accepted::New);
    assert_eq!(accept(keyed("r2", "same")).await, Accepted::Repeat(id("r1")));
    assert_eq!(accept(keyed("r2", "other")).await, Accepted::KeyTaken);
    assert_eq!(db.state("r2").await, None);
    let elsewhere = NewReview { repository: "acme/blog".into(), ..keyed("r3", "other") };
    assert_eq!(accept(elsewhere).await, Accepted::New);
    db.cancel("r1", START).await;
    assert_eq!(accept(keyed("r4", "same")).await, Accepted::Repeat(id("r1")));
}

async fn racing_requests_with_one_key_give_one_review(db: &Db) {
    let answers = db
        .race(async |store, n| {
            store.accept(keyed(&n.to_string(), "same"), 10, START).await.unwrap()
        })
        .await;
    let winner = answers.iter().position(|answer| *answer == Accepted::New).unwrap();
    assert_eq!(count(&answers, Accepted::Repeat(id(&winner.to_string()))), RACERS - 1);
}

async fn a_full_backlog_refuses_all_but_a_repeat(db: &Db) {
    let accept = async |review| db.accept(review, 1, START).await.unwrap();
    assert_eq!(accept(keyed("r1", "same")).await, Accepted::New);
    assert_eq!(accept(new_review("r2")).await, Accepted::Backlogged);
    let elsewhere = NewReview { repository: "acme/blog".into(), ..keyed("r2", "same") };
    assert_eq!(accept(elsewhere).await, Accepted::Backlogged);
    assert_eq!(accept(keyed("r2", "same")).await, Accepted::Repeat(id("r1")));
    db.cancel("r1", START).await;
    assert_eq!(accept(new_review("r2")).await, Accepted::New);
}

async fn planners_take_reviews_as_they_came_and_no_two_the_same(db: &Db) {
    for review in ["r3", "r1", "r2"] {
        db.queue(new_review(review)).await;
    }
    assert_eq!(db.planner(START).await.unwrap().review(), &id("r3"));
    let leases = db.race(async |store, _| store.claim_planning(LEASE, START).await.unwrap()).await;
    let mut taken: Vec<_> = leases.iter().flatten().map(PlanLease::review).collect();
    taken.sort();
    assert_eq!(taken, [&id("r1"), &id("r2")]);
}

async fn a_replaced_planner_can_write_nothing(db: &Db) {
    db.queue(new_review("r1")).await;
    let old = db.planner(START).await.unwrap();
    assert!(db.hold_planning(&old, at(50)).await.unwrap());
    assert!(db.planner(at(49)).await.is_none());
    let new = db.planner(at(50)).await.unwrap();
    assert_eq!([old.attempt(), new.attempt()], [1, 2]);

    assert!(!db.hold_planning(&old, at(99)).await.unwrap());
    assert_eq!(db.save(&old, 2).await, Advanced::Not);
    assert_eq!(db.fail_planning(&old, "no", at(50)).await.unwrap(), Advanced::Not);
    assert_eq!(db.submission(&new).await.unwrap(), Some(new_review("r1").submission));
    assert_eq!([db.save(&new, 1).await, db.save(&new, 1).await], [Advanced::Ready, Advanced::Not]);

    assert_eq!(db.submission(&new).await.unwrap(), None);
    assert!(db.planner(at(999)).await.is_none());
    assert_eq!(db.review(&id("r1")).await.unwrap().unwrap().title, "As planned");
    assert_eq!(names(&db.offers(START).await), ["r1 first/0"]);
}

async fn a_plan_with_no_jobs_ends_the_review(db: &Db) {
    db.queue(new_review("r1")).await;
    assert_eq!(db.save(&db.planner(START).await.unwrap(), 0).await, Advanced::Ended);
    assert_eq!(db.report_of("r1").await.state, State::Skipped);
}

async fn a_review_that_cannot_be_planned_fails_and_can_be_planned_again(db: &Db) {
    db.queue(new_review("r1")).await;
    let lease = db.planner(START).await.unwrap();
    assert_eq!(db.fail_planning(&lease, "no such branch", START).await.unwrap(), Advanced::Ended);
    let report = db.report_of("r1").await;
    assert_eq!((report.coverage, report.reason.as_str()), (Coverage::Failed, "no such branch"));

    assert_eq!(db.retry(&id("r1"), DEADLINE).await.unwrap(), Retried::Reopened(State::Queued));
    let lease = db.planner(START).await.unwrap();
    assert_eq!(lease.attempt(), 1);
    assert!(db.submission(&lease).await.unwrap().is_some());
}
