//! Lanes, and turns among organisations and repositories.

use crate::support::*;

contract![
    repositories_are_planned_in_turn_and_lanes_in_order,
    a_newcomer_gets_the_next_place_in_its_organisations_line,
    an_organisation_with_many_repositories_gets_no_more_places,
    a_lane_waits_while_a_higher_one_has_jobs,
    a_large_review_lets_later_ones_through,
    a_full_backlog_still_lets_a_quiet_repository_in,
    a_repository_that_is_always_busy_does_not_wait_for_a_flood,
    a_retry_takes_a_newcomers_turn,
];

const WINDOW: Window = Window { in_all: 100, in_a_line: 2 };

fn review_of(repository: &str, review: &str, priority: Priority) -> NewReview {
    NewReview { repository: repository.into(), priority, ..new_review(review) }
}

async fn planned(db: &Db, repository: &str, review: &str, priority: Priority, bundles: usize) {
    db.queue(review_of(repository, review, priority)).await;
    db.save(&db.planner(START).await.unwrap(), bundles).await;
}

/// Offers what fits, and claims the first of them.
async fn offered(db: &Db, claimed: usize) -> Vec<String> {
    let tickets = db.offer(WINDOW, LEASE, START).await.unwrap();
    for ticket in &tickets[..claimed] {
        db.claim(&lease(ticket, "ann"), at(30)).await.unwrap().unwrap();
    }
    tickets.into_iter().map(|ticket| ticket.review.0).collect()
}

async fn repositories_are_planned_in_turn_and_lanes_in_order(db: &Db) {
    db.queue(review_of("acme/old", "0-bulk", Priority::Bulk)).await;
    for (repository, review) in
        [("a/a", "a1"), ("a/a", "a2"), ("a/a", "a3"), ("a/b", "b1"), ("a/b", "b2")]
    {
        db.queue(review_of(repository, review, Priority::Normal)).await;
    }
    db.queue(review_of("a/a", "z-person", Priority::Interactive)).await;
    let mut order = Vec::new();
    while let Some(lease) = db.planner(START).await {
        order.push(lease.review().0.clone());
    }
    assert_eq!(order, ["z-person", "a1", "b1", "a2", "b2", "a3", "0-bulk"]);
}

async fn a_newcomer_gets_the_next_place_in_its_organisations_line(db: &Db) {
    for number in 0..9 {
        planned(db, "acme/shop", &format!("flood{number}"), Priority::Normal, 1).await;
    }
    assert_eq!(offered(db, 1).await, ["flood0", "flood1"]);
    planned(db, "acme/blog", "newcomer", Priority::Normal, 1).await;
    assert_eq!(offered(db, 0).await, ["newcomer"]);
}

async fn an_organisation_with_many_repositories_gets_no_more_places(db: &Db) {
    for number in 0..9 {
        planned(db, &format!("acme/r{number}"), &format!("a{number}"), Priority::Normal, 1).await;
    }
    planned(db, "small/shop", "s", Priority::Normal, 5).await;
    assert_eq!(offered(db, 4).await, ["a0", "a1", "s", "s"]);
    assert_eq!(offered(db, 0).await, ["a2", "a3", "s", "s"]);
}

async fn a_lane_waits_while_a_higher_one_has_jobs(db: &Db) {
    planned(db, "a/a", "bulk", Priority::Bulk, 1).await;
    planned(db, "b/b", "hook", Priority::Normal, 3).await;
    planned(db, "c/c", "person", Priority::Interactive, 3).await;
    assert_eq!(offered(db, 2).await, ["person", "person"]);
    assert_eq!(offered(db, 3).await, ["person", "hook", "hook"]);
    assert_eq!(offered(db, 0).await, ["hook", "bulk"]);
}

async fn a_large_review_lets_later_ones_through(db: &Db) {
    planned(db, "acme/shop", "large", Priority::Normal, 50).await;
    assert_eq!(offered(db, 2).await, ["large", "large"]);
    planned(db, "acme/shop", "small", Priority::Normal, 1).await;
    assert_eq!(offered(db, 0).await, ["small", "large"]);
}

async fn a_full_backlog_still_lets_a_quiet_repository_in(db: &Db) {
    let accept = async |repository, review: &str| {
        db.accept(review_of(repository, review, Priority::Normal), 100, START).await.unwrap()
    };
    for number in 0..100 {
        assert_eq!(accept("acme/shop", &format!("r{number}")).await, Accepted::New);
    }
    assert_eq!(accept("acme/shop", "more").await, Accepted::Backlogged);
    assert_eq!(accept("acme/blog", "first").await, Accepted::New);
    assert_eq!(accept("acme/blog", "second").await, Accepted::Backlogged);
}

async fn flood(db: &Db) {
    for number in 0..4 {
        planned(db, "acme/flood", &format!("flood{number}"), Priority::Normal, 1).await;
    }
}

async fn a_repository_that_is_always_busy_does_not_wait_for_a_flood(db: &Db) {
    for number in 0..5 {
        planned(db, "acme/busy", &format!("earlier{number}"), Priority::Normal, 1).await;
        db.take_one("ann", START).await;
    }
    flood(db).await;
    planned(db, "acme/busy", "next", Priority::Normal, 1).await;
    assert_eq!(offered(db, 0).await, ["flood0", "next"]);
}

async fn a_retry_takes_a_newcomers_turn(db: &Db) {
    let reviews = ["old0", "old1", "old2", "old3"];
    for review in reviews {
        planned(db, "acme/shop", review, Priority::Normal, 1).await;
    }
    for review in reviews {
        db.cancel(review, START).await;
    }
    flood(db).await;
    for review in ["old3", "old0"] {
        db.retry(&id(review), DEADLINE).await.unwrap();
    }
    assert_eq!(offered(db, 2).await, ["flood0", "old3"]);
    assert_eq!(offered(db, 0).await, ["flood1", "old0"]);
}
