//! Offers, claims and attempts.

use std::collections::HashSet;

use crate::support::*;

contract![
    the_window_holds_the_oldest_jobs,
    racing_aggregators_offer_no_job_twice,
    an_unclaimed_ticket_is_repeated_and_uses_no_attempt,
    a_claim_gives_the_jobs_own_task_and_may_be_repeated,
    racing_claims_have_one_winner,
    a_renewed_lease_does_not_run_out,
    a_lease_that_ran_out_comes_back_until_another_worker_claims_the_job,
    a_job_that_keeps_losing_its_worker_dies,
    failures_back_off_and_their_usage_adds_up,
    waiting_out_a_limit_uses_no_attempt,
    runners_are_kept_apart,
    only_the_holder_of_an_open_job_may_look_at_code,
];

async fn attempts_of_the_dead(db: &Db) -> Vec<u32> {
    db.dead_jobs(&id("r1")).await.unwrap().iter().map(|job| job.attempts).collect()
}

async fn the_window_holds_the_oldest_jobs(db: &Db) {
    db.planned("r1", 2).await;
    db.planned("r2", 20).await;
    let offer = async |window| db.offer(window, LEASE, START).await.unwrap();
    let tickets = offer(3).await;
    assert_eq!(names(&tickets), ["r1 first/0", "r1 first/1", "r2 first/0"]);
    assert_eq!([offer(3).await, offer(1).await], [[], []]);
    db.claim(&lease(&tickets[0], "ann"), at(30)).await.unwrap().unwrap();
    assert_eq!(names(&offer(3).await), ["r2 first/1"]);
}

async fn racing_aggregators_offer_no_job_twice(db: &Db) {
    db.planned("r1", 40).await;
    let mut tickets =
        db.race(async |store, _| store.offer(10, LEASE, START).await.unwrap()).await.concat();
    tickets.extend(db.offers(START).await);
    assert_eq!([tickets.len(), HashSet::<String>::from_iter(names(&tickets)).len()], [40; 2]);
}

async fn an_unclaimed_ticket_is_repeated_and_uses_no_attempt(db: &Db) {
    db.planned("r1", 1).await;
    let tickets = db.offers(START).await;
    for now in (1..10).map(|leases| 30 * leases) {
        assert_eq!(db.unclaimed(LEASE, at(now - 1)).await.unwrap(), []);
        assert_eq!(db.unclaimed(LEASE, at(now)).await.unwrap(), tickets);
        assert_eq!(db.expired_leases(at(now)).await.unwrap(), []);
    }
    let lease = lease(&tickets[0], "ann");
    db.claim(&lease, at(999)).await.unwrap().unwrap();
    assert_eq!(db.unclaimed(LEASE, at(999)).await.unwrap(), []);
    db.reported(&lease, failure(Retry::Never), at(300)).await;
    assert_eq!(attempts_of_the_dead(db).await, [1]);
}

async fn a_claim_gives_the_jobs_own_task_and_may_be_repeated(db: &Db) {
    db.planned("r1", 2).await;
    let ticket = &db.offers(START).await[1];
    let claim = async |holder| db.claim(&lease(ticket, holder), at(30)).await.unwrap();
    let task = claim("ann").await.unwrap();
    assert_eq!(task.dossier.open().unwrap().context, "bundle 1");
    assert_eq!(task.brief.open().unwrap().pass, "first");
    assert_eq!([claim("ann").await, claim("bob").await], [Some(task), None]);
    db.reported(&lease(ticket, "ann"), failure(Retry::Never), START).await;
    assert_eq!(attempts_of_the_dead(db).await, [1]);
    assert_eq!(claim("ann").await, None);
}

async fn racing_claims_have_one_winner(db: &Db) {
    db.planned("r1", 5).await;
    for ticket in db.offers(START).await {
        let claim = async |store: &Store, n: usize| {
            store.claim(&lease(&ticket, &n.to_string()), at(30)).await.unwrap().is_some()
        };
        assert_eq!(count(&db.race(claim).await, true), 1);
    }
}

async fn a_renewed_lease_does_not_run_out(db: &Db) {
    let ann = db.running("r1").await;
    assert_eq!(db.expired_leases(at(29)).await.unwrap(), []);
    assert_eq!(db.expired_leases(at(30)).await.unwrap(), std::slice::from_ref(&ann));
    assert!(db.renew(&ann, at(60)).await.unwrap());
    assert!(!db.renew(&Lease { holder: "bob".into(), ..ann.clone() }, at(90)).await.unwrap());
    assert_eq!(db.expired(&ann, at(59)).await, Advanced::Not);
    assert_eq!(db.expired(&ann, at(60)).await, Advanced::Ready);
    assert_eq!(db.expired(&ann, at(99)).await, Advanced::Not);
}

async fn a_lease_that_ran_out_comes_back_until_another_worker_claims_the_job(db: &Db) {
    let ann = db.running("r1").await;
    db.expired(&ann, at(30)).await;
    let ticket = &db.offers(at(32)).await[0];
    assert_eq!(ticket.offer, 2);
    assert!(db.renew(&ann, at(70)).await.unwrap());
    assert_eq!(db.claim(&lease(ticket, "bob"), at(70)).await.unwrap(), None);

    db.expired(&ann, at(70)).await;
    db.take_one("bob", at(99)).await;
    assert!(!db.renew(&ann, at(999)).await.unwrap());
    assert_eq!(db.expired(&ann, at(999)).await, Advanced::Not);
}

async fn a_job_that_keeps_losing_its_worker_dies(db: &Db) {
    db.planned("r1", 1).await;
    for (holder, now) in [("ann", 0), ("bob", 100), ("cat", 200)] {
        let lease = db.take_one(holder, at(now)).await;
        db.expired(&lease, at(now + 30)).await;
    }
    assert_eq!(attempts_of_the_dead(db).await, [3]);
    assert_eq!(db.finish(at(300)).await, 1);
    let report = db.report_of("r1").await;
    assert!(report.unreviewed[0].reason.contains("went silent"), "{report:?}");
}

async fn failures_back_off_and_their_usage_adds_up(db: &Db) {
    let mut lease = db.running("r1").await;
    for (holder, failed, due) in [("bob", 10, 12), ("cat", 20, 24)] {
        assert_eq!(db.reported(&lease, failure(Retry::Later), at(failed)).await, Advanced::Ready);
        assert_eq!(db.offers(at(due - 1)).await, []);
        lease = db.take_one(holder, at(due)).await;
    }
    db.reported(&lease, failure(Retry::Later), at(30)).await;
    assert_eq!(attempts_of_the_dead(db).await, [3]);
    db.finish(at(30)).await;
    assert_eq!(db.report_of("r1").await.usage.calls, 4);
}

async fn waiting_out_a_limit_uses_no_attempt(db: &Db) {
    let mut lease = db.running("r1").await;
    for now in (0..6).map(|waits| 100 * waits) {
        db.reported(&lease, failure(Retry::Wait { millis: 100_000 }), at(now)).await;
        assert_eq!(db.offers(at(now + 99)).await, []);
        lease = db.take_one(&now.to_string(), at(now + 100)).await;
    }
    db.reported(&lease, failure(Retry::Never), at(600)).await;
    assert_eq!(attempts_of_the_dead(db).await, [1]);
}

async fn runners_are_kept_apart(db: &Db) {
    let terminal = db.of_runner("terminal");
    terminal.running("r1").await;
    terminal.planned("r2", 2).await;
    assert_eq!(terminal.offer(1, LEASE, START).await.unwrap().len(), 1);
    terminal.queue(new_review("r3")).await;

    assert!(db.planner(at(99)).await.is_none());
    assert_eq!([db.offers(at(99)).await, db.unclaimed(LEASE, at(99)).await.unwrap()], [[], []]);
    assert_eq!(db.expired_leases(at(99)).await.unwrap(), []);
    assert_eq!(db.accept(new_review("r4"), 1, START).await.unwrap(), Accepted::New);
    db.save(&db.planner(START).await.unwrap(), 1).await;
    assert_eq!(names(&db.offer(1, LEASE, START).await.unwrap()), ["r4 first/0"]);
    let review = db.review(&id("r1")).await.unwrap().unwrap();
    assert!(terminal.runs(&review) && !db.runs(&review));
    assert_eq!(db.overdue(DEADLINE).await.unwrap().len(), 4);
}

async fn only_the_holder_of_an_open_job_may_look_at_code(db: &Db) {
    let lease = db.running("r1").await;
    let by =
        |holder: &str| conclave_core::attempt::Lease { holder: holder.into(), ..lease.clone() };
    assert!(db.holds_job(&lease).await.unwrap());
    assert!(!db.holds_job(&by("stranger")).await.unwrap() && !db.holds_job(&by("")).await.unwrap());
    assert!(!db.of_runner("a terminal").holds_job(&lease).await.unwrap());
    db.reported(&lease, good(), START).await;
    assert!(!db.holds_job(&lease).await.unwrap());
}
