//! Spend, outcomes and blocks by team, and what a purge leaves of them.

use conclave_core::budget::{Budgets, Day, Kind, Rule};
use conclave_core::change::Document;
use conclave_core::finding::{CHECKS_PASS, Dismissal, Finding, Severity};
use conclave_core::job::{Dossier, Usage};
use conclave_core::owners::{Owners, UNOWNED};
use conclave_core::plan::Plan;
use conclave_core::posting::{Check, CheckStatus};
use conclave_core::scorecard::Scorecard;
use conclave_core::sealed::Sealed;

use crate::pull_requests::{errand, pull_request, push};
use crate::support::*;

contract![
    the_teams_spend_adds_up_to_the_whole_and_outlives_the_reviews,
    a_block_runs_from_a_failure_to_a_pass_or_a_merge_and_is_split_between_months,
    a_purge_charges_what_runs_and_takes_the_words_that_outlived_their_reviews,
];

const HOUR: i64 = 3_600;

/// Of three files of one line: one of `@a`'s, one that it shares with `@b`, and one of nobody's.
fn owned() -> Plan {
    let text = "file-0.py @a\nfile-1.py @a @b".into();
    let file = Document { path: "CODEOWNERS".into(), text };
    let owners = Owners::read(&file, &["file-0.py", "file-1.py"]).0;
    Plan { owners, repository: "acme/shop".into(), ..plan(3) }
}

fn with_blocker(file: &str) -> Plan {
    let finding = Finding {
        pass: CHECKS_PASS.into(),
        rule: Some("no-todo".into()),
        severity: Severity::BLOCKER,
        confidence: 1.0,
        file: Some(file.into()),
        title: "Drop the note".into(),
        ..Finding::default()
    };
    let lineage = Some("change".into());
    Plan { checks: vec![finding], bundles: Vec::new(), readable: false, lineage, ..owned() }
}

async fn save(db: &Db, plan: &Plan) {
    let dossiers = vec![Sealed::new(&Dossier::default()); plan.bundles.len()];
    db.save_plan(&db.planner(START).await.unwrap(), plan, dossiers, None, START).await.unwrap();
}

async fn card(db: &Db, since: &str, now: Time) -> Scorecard {
    db.scorecard(Day::named(since).unwrap(), |_| true, now).await.unwrap()
}

async fn the_teams_spend_adds_up_to_the_whole_and_outlives_the_reviews(db: &Db) {
    for (review, plan, nano_usd) in [("r1", owned(), 600), ("r2", owned(), 7), ("r3", plan(3), 10)]
    {
        db.queue(new_review(review)).await;
        save(db, &plan).await;
        for lease in db.take("ann", START).await {
            let usage = Usage { calls: 1, input_tokens: 11, nano_usd, ..Usage::default() };
            db.reported(&lease, Outcome { usage, ..Outcome::default() }, START).await;
        }
        db.cancel(review, START).await;
    }
    assert_eq!(db.delete_ended_before(DEADLINE).await.unwrap(), 3);
    let teams = db.spend(Day::of(START), Grouping::Team).await.unwrap();
    let [whole] = db.spend(Day::of(START), Grouping::Repository).await.unwrap().try_into().unwrap();
    let mut sum = Usage::default();
    for (team, (name, exact)) in teams.iter().zip([(UNOWNED, 637), ("@a", 910), ("@b", 303)]) {
        assert!(team.name == name && team.usage.nano_usd.abs_diff(exact) <= 3, "{teams:?}");
        sum += team.usage;
    }
    assert_eq!((sum, sum.nano_usd), (whole.usage, 1_851));
    assert_eq!(card(db, "1970-01", START).await.0["1970-01"].total.cost(), Some(1_851));

    db.queue(new_review("r4")).await;
    save(db, &owned()).await;
    let usage = Usage { calls: 1, unpriced: true, ..Usage::default() };
    let lease = &db.take("ann", START).await[0];
    db.reported(lease, Outcome { usage, ..Outcome::default() }, START).await;
    let teams = db.spend(Day::of(START), Grouping::Team).await.unwrap();
    assert!(teams.iter().all(|team| team.usage.unpriced), "{teams:?}");
}

async fn a_block_runs_from_a_failure_to_a_pass_or_a_merge_and_is_split_between_months(db: &Db) {
    let february = |hours: i64| at((31 * 24 + hours) * HOUR);
    push(db, "r1", "a").await;
    save(db, &with_blocker("file-1.py")).await;
    let errand = errand(db, ErrandKind::Check, START).await.unwrap();
    let shows = async |review: &str, status, hours| {
        let check = Check { status, title: String::new() };
        db.record_check(&errand, &id(review), Some(1), &check, february(hours)).await.unwrap();
    };
    let hours = async |since, now| {
        let mut lines = Vec::new();
        for (month, scores) in card(db, since, february(now)).await.0 {
            for (team, score) in scores.teams.iter().chain([(&"all".to_owned(), &scores.total)]) {
                lines.push(format!("{month} {team} {}", score.blocked_millis / 3_600_000));
            }
        }
        lines
    };
    shows("r1", CheckStatus::Pending, -9).await;
    shows("r1", CheckStatus::Failure, -2).await;
    shows("r1", CheckStatus::Failure, -1).await;
    assert_eq!(hours("1970-01", -1).await, ["1970-01 @a 1", "1970-01 @b 1", "1970-01 all 1"]);

    push(db, "r2", "b").await;
    shows("r2", CheckStatus::Pending, 1).await;
    shows("r1", CheckStatus::Success, 2).await;
    save(db, &with_blocker("file-0.py")).await;
    shows("r2", CheckStatus::Failure, 3).await;
    shows("r2", CheckStatus::Neutral, 5).await;
    // By a clock that is behind.
    shows("r2", CheckStatus::Failure, 4).await;
    let before = db.tracked(&pull_request()).await.unwrap();
    db.observe(&before, Observed::Merged, february(10)).await.unwrap().unwrap();
    shows("r2", CheckStatus::Failure, 11).await;

    db.delete_ended_before(february(99)).await.unwrap();
    db.forget_before(february(9_999)).await.unwrap();
    let later = ["1970-02 @a 10", "1970-02 @b 3", "1970-02 all 10"];
    assert_eq!(hours("1970-02", 99).await, later);
    let earlier = ["1970-01 @a 2", "1970-01 @b 2", "1970-01 all 2"];
    assert_eq!(hours("1970-01", 99).await, [earlier, later].concat());
}

async fn a_purge_charges_what_runs_and_takes_the_words_that_outlived_their_reviews(db: &Db) {
    let rule =
        Rule { kind: Kind::RepositoryDay, glob: None, limit: Some(800), setting: "KEY".into() };
    let db = &db.under(&Budgets::new(vec![rule]));
    db.queue(new_review("r1")).await;
    save(db, &with_blocker("file-0.py")).await;
    let dismissal =
        Dismissal { who: "ann".into(), at: START, reason: "It is a trade secret".into() };
    db.dismiss(&id("r1"), "chk-001", dismissal).await.unwrap().unwrap();
    assert_eq!(db.delete_ended_before(DEADLINE).await.unwrap(), 1);

    db.planned("r2", 1).await;
    let lease = lease(&db.offers(START).await[0], "ann");
    let task = db.claim_at(&lease, START + LEASE, Some(START)).await.unwrap().unwrap();
    db.queue(NewReview { repository: "acme/shop-two".into(), ..new_review("r3") }).await;

    let purged = db.purge("acme/shop", "olga", START).await.unwrap();
    for removed in ["reviews", "reasons for dismissals", "paths of outcomes"] {
        assert!(purged.contains(&(removed, 1)), "{purged:?}");
    }
    assert!(db.scrub().await.unwrap());
    assert_eq!(
        (db.state("r2").await, db.cancel("r3", START).await),
        (None, Some(State::Cancelled))
    );
    assert!(!db.renew(&lease, DEADLINE).await.unwrap());
    assert_eq!(Some(db.budget_uses(START).await.unwrap()[0].spent), task.allowance);
    assert_eq!(card(db, "1970-01", START).await.0["1970-01"].teams["@a"].dismissed, 1);

    db.queue(new_review("r4")).await;
    save(db, &with_blocker("file-0.py")).await;
    let dismissal = db.report_of("r4").await.findings[0].dismissal.clone().unwrap();
    assert_eq!((&*dismissal.who, &*dismissal.reason), ("ann", ""));
}
