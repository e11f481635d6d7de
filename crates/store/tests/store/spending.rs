//! Allowances, charges and the record of what was spent.

use conclave_core::budget::{Budgets, Day, Kind, Need, Plea, Reply, Rule};
use conclave_core::job::Usage;

use crate::support::*;

contract!(
    racers_never_reserve_more_than_the_budget,
    a_repeated_claim_and_a_late_plea_change_nothing,
    a_job_waits_for_reserved_room_at_no_cost,
    a_lost_attempt_is_charged_in_full_and_once,
    a_cancelled_attempt_is_charged_in_full_and_once,
    spend_is_recorded_with_no_budget_and_counts_against_a_later_one,
    an_alert_fires_once_in_a_period,
    a_worker_that_ignores_allowances_gets_no_budgeted_job,
);

const TOMORROW: Time = at(86_400);

fn budgets(kinds: &[Kind], limit: u64) -> Budgets {
    let rule =
        |kind: &Kind| Rule { kind: *kind, glob: None, limit: Some(limit), setting: "KEY".into() };
    Budgets::new(kinds.iter().map(rule).collect())
}

fn daily(db: &Db) -> Db {
    db.under(&budgets(&[Kind::RepositoryDay], 800))
}

fn costing(nano_usd: u64) -> Outcome {
    let usage = Usage { calls: 1, input_tokens: 10, nano_usd, ..Usage::default() };
    Outcome { usage, model: Some("openai/test".into()), ..Outcome::default() }
}

async fn claim(store: &Store, lease: &Lease, now: Time) -> Option<u64> {
    store.claim_at(lease, now + LEASE, Some(now)).await.unwrap().map(|task| task.allowance.unwrap())
}

/// Claims the review's jobs, each for a holder of its own.
async fn start(db: &Db, review: &str, jobs: usize, now: Time) -> Vec<Lease> {
    db.planned(review, jobs).await;
    let mut leases = Vec::new();
    for ticket in db.offers(now).await.iter().filter(|ticket| ticket.review.0 == review) {
        let lease = lease(ticket, &format!("holder {}", leases.len()));
        claim(db, &lease, now).await.unwrap();
        leases.push(lease);
    }
    leases
}

async fn plead(store: &Store, lease: &Lease, turn: u32, amount: u64) -> Reply {
    let plea = Plea { turn, spent: 0, need: Need { least: amount, wanted: amount } };
    store.plead(lease, plea, START).await.unwrap()
}

/// The cost, the part of it that is presumed, and the lost attempts.
async fn charged(db: &Db) -> (u64, u64, u64) {
    let rows = db.spend(Day::of(START), Grouping::Organisation).await.unwrap();
    let [Spend { name, usage, presumed, lost_attempts }] = rows.try_into().unwrap();
    assert_eq!(name, "acme");
    (usage.nano_usd, presumed, lost_attempts)
}

async fn racers_never_reserve_more_than_the_budget(db: &Db) {
    let db = db.under(&budgets(&Kind::ALL, 1_000));
    for review in 0..RACERS {
        db.planned(&format!("r{review}"), 1).await;
    }
    let tickets = db.offers(START).await;
    let granted = db.race(async |store, number| {
        let lease = lease(&tickets[number], "ann");
        claim(store, &lease, START).await.unwrap();
        for turn in 1.. {
            match plead(store, &lease, turn, 300).await {
                Reply::Granted(300) => break,
                Reply::Wait => {}
                Reply::Spent(_) => return false,
                other => panic!("{other:?}"),
            }
        }
        store.record(&lease, costing(300), &POLICY, START).await.unwrap();
        true
    });
    assert_eq!(count(&granted.await, true), 3);
    let uses = db.budget_uses(START).await.unwrap();
    assert_eq!(Vec::from_iter(uses.iter().map(|it| it.spent)), [900; 4]);
}

async fn a_repeated_claim_and_a_late_plea_change_nothing(db: &Db) {
    let db = daily(db);
    db.planned("r1", 2).await;
    let [ann, bob] = db
        .offers(START)
        .await
        .try_into()
        .map(|all: [Ticket; 2]| all.map(|it| lease(&it, "ann")))
        .unwrap();
    assert_eq!(
        db.race(async |store, _| claim(store, &ann, START).await).await,
        [Some(100); RACERS]
    );
    assert_eq!(claim(&db, &bob, START).await, Some(700 / 8));

    assert_eq!(plead(&db, &ann, 2, 700).await, Reply::Granted(700));
    assert_eq!(plead(&db, &ann, 1, 1).await, Reply::Wait);
    assert_eq!(plead(&db, &bob, 1, 101).await, Reply::Wait);
    assert_eq!(plead(&db, &bob, 2, 100).await, Reply::Granted(100));
}

async fn a_job_waits_for_reserved_room_at_no_cost(db: &Db) {
    let db = daily(db);
    let [ann, bob] = start(&db, "r1", 2, START).await.try_into().unwrap();
    assert_eq!(plead(&db, &ann, 1, 700).await, Reply::Granted(700));
    let needs = Outcome { needs: Some(Need { least: 200, wanted: 500 }), ..failure(Retry::Never) };
    assert_eq!(db.reported(&bob, needs, START).await, Advanced::Ready);

    let bob = Lease { holder: "bob".into(), ..bob };
    for round in 0..5 {
        assert_eq!(names(&db.offers(at(5 * round)).await), ["r1 first/1"]);
        assert_eq!(claim(&db, &bob, at(5 * round)).await, None);
    }
    assert!(db.offers(at(20)).await.is_empty());
    db.reported(&ann, costing(400), at(20)).await;
    assert_eq!(names(&db.offers(at(20)).await), ["r1 first/1"]);
    assert_eq!(claim(&db, &bob, at(20)).await, Some(400));
    // It still has attempts left.
    assert_eq!(db.reported(&bob, failure(Retry::Later), at(20)).await, Advanced::Ready);
}

async fn a_lost_attempt_is_charged_in_full_and_once(db: &Db) {
    let db = daily(db);
    let [ann] = start(&db, "r1", 1, START).await.try_into().unwrap();
    plead(&db, &ann, 1, 600).await;
    db.race(async |store, _| store.expire(&ann, &POLICY, at(30)).await.unwrap()).await;
    assert_eq!(charged(&db).await, (600, 600, 1));

    assert!(db.renew(&ann, at(60)).await.unwrap());
    assert_eq!(plead(&db, &ann, 2, 700).await, Reply::Closed);
    assert_eq!(db.reported(&ann, costing(50), at(40)).await, Advanced::Ready);
    db.charge_abandoned(at(40)).await.unwrap();
    assert_eq!(charged(&db).await, (600, 600, 1));
}

async fn a_cancelled_attempt_is_charged_in_full_and_once(db: &Db) {
    let db = daily(db);
    let [ann, bob] = start(&db, "r1", 2, START).await.try_into().unwrap();
    plead(&db, &ann, 1, 600).await;
    db.charge_abandoned(START).await.unwrap();
    db.cancel("r1", START).await;
    assert_eq!(db.reported(&bob, costing(5), START).await, Advanced::Not);
    db.race(async |store, _| store.charge_abandoned(START).await.unwrap()).await;
    db.reported(&ann, costing(50), START).await;
    assert_eq!(charged(&db).await, (605, 600, 1));
}

async fn spend_is_recorded_with_no_budget_and_counts_against_a_later_one(db: &Db) {
    let ann = db.running("r1").await;
    db.race(async |store, _| store.record(&ann, costing(720), &POLICY, START).await.unwrap()).await;
    let mut unpriced = Outcome { model: Some("openai/other".into()), ..good() };
    unpriced.usage.unpriced = true;
    db.reported(&db.take_one("bob", START).await, unpriced, TOMORROW).await;
    assert_eq!(db.delete_ended_before(at(100_000)).await.unwrap(), 1);

    for (by, expected) in [
        (Grouping::Repository, &[("acme/shop", None)][..]),
        (Grouping::Month, &[("1970-01", None)]),
        (Grouping::Day, &[("1970-01-01", Some(720e-9)), ("1970-01-02", None)]),
        (Grouping::Model, &[("openai/other", None), ("openai/test", Some(720e-9))]),
        (Grouping::Pass, &[("first", Some(720e-9)), ("second", None)]),
    ] {
        let rows = db.spend(Day::of(START), by).await.unwrap();
        assert_eq!(
            Vec::from_iter(rows.iter().map(|it| (it.name.as_str(), it.usage.cost_usd()))),
            expected
        );
    }
    assert_eq!(db.spend(Day::of(TOMORROW), Grouping::Day).await.unwrap().len(), 1);
    assert_eq!(db.budget_uses(START).await.unwrap(), []);

    let db = db.under(&budgets(&[Kind::OrganisationMonth], 800));
    let [cat] = start(&db, "r2", 1, TOMORROW).await.try_into().unwrap();
    assert!(
        matches!(plead(&db, &cat, 1, 81).await, Reply::Spent(why) if why.contains("1970-02-01"))
    );
    assert_eq!(plead(&db, &cat, 2, 80).await, Reply::Granted(80));
}

async fn an_alert_fires_once_in_a_period(db: &Db) {
    let db = daily(db);
    for (review, now) in [("r1", START), ("r2", TOMORROW)] {
        let leases = start(&db, review, 3, now).await;
        for (lease, (cost, alerts)) in leases.iter().zip([(639, 0), (1, 1), (80, 0)]) {
            db.reported(lease, costing(cost), now).await;
            assert_eq!(db.take_budget_alerts().await.unwrap().len(), alerts);
        }
        let pressure = db.budget_pressure(now).await.unwrap();
        let read = Vec::from_iter(pressure.iter().map(|it| (it.highest_share, it.nearly_spent)));
        assert_eq!(read, [(0.9, 1), (0.0, 0), (0.0, 0), (0.0, 0)]);
    }
}

async fn a_worker_that_ignores_allowances_gets_no_budgeted_job(db: &Db) {
    db.planned("r1", 1).await;
    let old = lease(&db.offers(START).await[0], "old");
    let elsewhere = Rule {
        kind: Kind::Review,
        glob: Some("other/*".into()),
        limit: Some(1),
        setting: "KEY".into(),
    };
    assert!(!db.under(&Budgets::new(vec![elsewhere])).withhold(&old, START).await.unwrap());
    assert!(daily(db).withhold(&old, START).await.unwrap());
    assert_eq!(db.claim(&old, at(30)).await.unwrap(), None);
    assert_eq!(names(&db.offers(at(5)).await), ["r1 first/0"]);
}
