//! Marks and disputes, and what a release gate's runs leave to each other.

use conclave_core::finding::{Finding, Severity};
use conclave_core::gate::{Decided, Decision};
use conclave_core::job::Dossier;
use conclave_core::plan::{Plan, PlannedBundle};
use conclave_core::posting::{CheckStatus, Destination, Mode, Terms};
use conclave_core::profile::Profile;
use conclave_core::report::FileSummary;
use conclave_core::sealed::Sealed;

use crate::support::*;

contract![
    marks_outlive_their_review_until_they_reopen_or_expire,
    a_dispute_that_is_stopped_leaves_the_review_as_it_was,
    a_dispute_goes_before_webhooks,
    an_answer_on_a_posted_review_moves_its_check_and_posts_nothing,
];

/// Plans the review that is queued as a run of `ship`, in which a must-fix has each title.
async fn run(db: &Db, titles: &[&str], verified: bool) {
    let passes = vec!["open".into()];
    let mut plan = Plan {
        profile: Profile::built_in("ship").unwrap().clone(),
        readable: true,
        bundles: vec![PlannedBundle { paths: vec!["a".into()], passes }],
        thread: Some("work".into()),
        carried: db.carried("work").await.unwrap(),
        ..Plan::default()
    };
    plan.papers.verified = verified.then_some(true);
    plan.change.files.push(FileSummary::default());
    let (lease, dossiers) =
        (db.planner(START).await.unwrap(), vec![Sealed::new(&Dossier::default())]);
    db.save_plan(&lease, &plan, dossiers, None, START).await.unwrap();
    let finding = |title: &&str| Finding {
        pass: "open".into(),
        severity: Severity::BLOCKER,
        title: (*title).into(),
        ..Finding::default()
    };
    let outcome = Outcome { findings: titles.iter().map(finding).collect(), ..good() };
    db.reported(&db.take_one("ann", START).await, outcome, START).await;
}

async fn decide(db: &Db, review: &str, decision: Decision) -> Advanced {
    let decided = Decided { who: "ann".into(), at: START, decision };
    db.decide(&id(review), decided, None, DEADLINE).await.unwrap().unwrap()
}

fn addressed(finding: &str) -> Decision {
    Decision::Mark { finding: finding.into(), ticket: None }
}

fn dispute() -> Decision {
    Decision::Dispute { finding: "ship-001".into(), objection: "It is closed.".into() }
}

async fn carried(db: &Db) -> Vec<String> {
    let marked = db.carried("work").await.unwrap().marked;
    let mut titles: Vec<_> = marked.into_iter().map(|it| it.finding.title).collect();
    titles.sort();
    titles
}

async fn marks_outlive_their_review_until_they_reopen_or_expire(db: &Db) {
    db.queue(new_review("r1")).await;
    run(db, &["Close the socket", "Round it", "Sort them"], true).await;
    decide(db, "r1", addressed("ship-001")).await;
    decide(db, "r1", addressed("ship-002")).await;
    db.queue(new_review("r2")).await;
    run(db, &["Close the socket"], false).await;
    assert_eq!(carried(db).await, ["Round it"]);

    decide(db, "r1", addressed("ship-003")).await;
    assert_eq!(db.delete_ended_before(DEADLINE).await.unwrap(), 2);
    db.forget_before(DEADLINE).await.unwrap();
    assert_eq!(carried(db).await, ["Round it", "Sort them"]);
    assert!(db.carried("work").await.unwrap().was_verified);
    assert_eq!(db.carried("other").await.unwrap(), Default::default());

    db.forget_before(at(91 * 86_400)).await.unwrap();
    assert_eq!(db.carried("work").await.unwrap(), Default::default());
}

async fn a_dispute_that_is_stopped_leaves_the_review_as_it_was(db: &Db) {
    db.queue(new_review("r1")).await;
    run(db, &["Close the socket"], true).await;
    let before = db.report_of("r1").await;
    assert_eq!(decide(db, "r1", dispute()).await, Advanced::Ready);
    assert_eq!(db.cancel("r1", START).await, Some(State::Done));
    assert_eq!(db.retry(&id("r1"), DEADLINE).await.unwrap(), Retried::NothingToRetry(State::Done));

    decide(db, "r1", dispute()).await;
    assert_eq!(db.finish(START).await, 1);
    let after = db.report_of("r1").await;
    assert_eq!(after.findings[0].notes.len(), 2);
    assert_eq!(
        (after.state, after.coverage, after.blocking),
        (before.state, before.coverage, before.blocking)
    );
}

async fn an_answer_on_a_posted_review_moves_its_check_and_posts_nothing(db: &Db) {
    let terms = Terms { mode: Mode::Enforce, ..Terms::default() };
    let destination = Destination { terms, ..Destination::default() };
    let before = db.tracked(&destination.id).await.unwrap();
    let observed = Observed::Changed {
        generation: "a".into(),
        destination: destination.clone(),
        review: new_review("r1"),
        plan_at: START,
        skip: None,
    };
    db.observe(&before, observed, START).await.unwrap().unwrap();
    run(db, &["Close the socket"], true).await;
    let post = db.post(&id("r1")).await.unwrap().unwrap();
    assert!(db.settle(&post, Settled::Posted("there".into()), START).await.unwrap());

    for (decision, status) in
        [(dispute(), CheckStatus::Failure), (addressed("ship-001"), CheckStatus::Neutral)]
    {
        decide(db, "r1", decision).await;
        db.finish(START).await;
        let report = db.report_of("r1").await;
        assert_eq!(db.state("r1").await, Some(State::Done));
        assert_eq!(destination.check(State::Done, Some(&report)).unwrap().status, status);
        assert_eq!(report.pull_request.unwrap().posted.as_deref(), Some("there"));
    }
}

async fn a_dispute_goes_before_webhooks(db: &Db) {
    db.queue(NewReview { priority: Priority::Bulk, ..new_review("r1") }).await;
    run(db, &["Close the socket"], true).await;
    db.planned("hook", 1).await;
    decide(db, "r1", dispute()).await;
    assert_eq!(db.offer(1, LEASE, START).await.unwrap()[0].review, id("r1"));
}
