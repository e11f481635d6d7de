//! Dismissals reach every review of a lineage, whatever it is doing.

use conclave_core::finding::{Dismissal, Finding, Severity, Status};
use conclave_core::job::Dossier;
use conclave_core::plan::{Plan, PlannedBundle};
use conclave_core::posting::{CheckStatus, Destination, Mode, Terms};
use conclave_core::profile::{Pass, Profile};
use conclave_core::report::{Action, FileSummary};
use conclave_core::sealed::Sealed;

use crate::support::*;

contract![
    a_dismissal_reaches_later_reviews_in_every_state_and_can_be_taken_back,
    a_dismissal_outlives_its_review_until_the_lineage_expires,
    neither_planning_nor_a_result_loses_a_race_with_a_dismissal,
    of_many_who_dismiss_one_finding_the_first_counts,
    a_posted_review_turns_green_and_is_not_posted_again,
    a_dismissal_during_a_post_gets_a_run_of_its_own,
    a_held_review_stays_held_and_a_queued_one_takes_a_fingerprint,
];

fn plan(lineage: Option<&str>) -> Plan {
    let passes = vec![Pass { name: "only".into(), ..Pass::default() }];
    let mut plan = Plan {
        profile: Profile { passes, ..Profile::default() },
        readable: true,
        bundles: vec![PlannedBundle { paths: vec!["a".into()], passes: vec!["only".into()] }],
        lineage: lineage.map(Into::into),
        ..Plan::default()
    };
    plan.change.files.push(FileSummary::default());
    plan
}

async fn save(store: &Store, lease: &PlanLease, plan: &Plan) {
    let dossiers = vec![Sealed::new(&Dossier::default())];
    store.save_plan(lease, plan, dossiers, None, START).await.unwrap();
}

/// Plans the review that is queued, and claims its job.
async fn start(db: &Db, plan: &Plan) -> Lease {
    save(db, &db.planner(START).await.unwrap(), plan).await;
    db.take_one("ann", START).await
}

fn blocker() -> Outcome {
    let finding = Finding {
        pass: "only".into(),
        severity: Severity::BLOCKER,
        confidence: 1.0,
        title: "Close the socket".into(),
        ..Finding::default()
    };
    Outcome { findings: vec![finding], ..good() }
}

async fn run(db: &Db, review: &str, lineage: Option<&str>) {
    db.queue(new_review(review)).await;
    db.reported(&start(db, &plan(lineage)).await, blocker(), START).await;
}

fn by(who: &str) -> Dismissal {
    Dismissal { who: who.into(), at: START, reason: "It is pooled.".into() }
}

async fn dismiss(store: &Store, review: &str) -> Vec<ReviewId> {
    store.dismiss(&id(review), "only-001", by("ann")).await.unwrap().unwrap()
}

async fn is_dismissed(db: &Db, review: &str) -> bool {
    let report = db.report_of(review).await;
    let dismissed = report.findings[0].status == Status::Dismissed;
    assert_eq!((report.blocking.is_empty(), report.findings[0].suppressed), (dismissed, dismissed));
    dismissed
}

/// Queues a review of the pull request.
async fn push(db: &Db, review: &str) -> Destination {
    let terms = Terms { mode: Mode::Enforce, ..Terms::default() };
    let destination = Destination { terms, revision: review.into(), ..Destination::default() };
    let observed = Observed::Changed {
        generation: review.into(),
        destination: destination.clone(),
        review: new_review(review),
        plan_at: START,
        skip: None,
    };
    db.observe(&db.tracked(&destination.id).await.unwrap(), observed, START).await.unwrap();
    destination
}

/// Leaves `r1` being posted.
async fn posting(db: &Db) -> (Errand, Post) {
    push(db, "r1").await;
    db.reported(&start(db, &plan(Some("work"))).await, blocker(), START).await;
    let errand = db.claim_errand(ErrandKind::Post, LEASE, START).await.unwrap().unwrap();
    let post = db.unsettled_post(&errand).await.unwrap().unwrap();
    (errand, post)
}

async fn a_dismissal_reaches_later_reviews_in_every_state_and_can_be_taken_back(db: &Db) {
    for (review, lineage) in [("r0", "work"), ("r1", "work"), ("r2", "work"), ("r3", "other")] {
        run(db, review, Some(lineage)).await;
    }
    db.queue(new_review("r4")).await;
    let running = start(db, &plan(Some("work"))).await;
    db.queue(new_review("r5")).await;
    let planning = db.planner(START).await.unwrap();
    db.queue(new_review("r6")).await;
    let early = db.dismiss(&id("r4"), "only-001", by("ann")).await.unwrap();
    assert!(matches!(early, Err(Undecided::NotWaiting(_))), "{early:?}");
    let unknown = db.dismiss(&id("r1"), "only-002", by("ann")).await.unwrap();
    assert!(matches!(unknown, Err(Undecided::Invalid(_))), "{unknown:?}");

    assert_eq!(dismiss(db, "r1").await, [id("r1"), id("r2")]);
    db.reported(&running, blocker(), START).await;
    save(db, &planning, &plan(Some("work"))).await;
    db.reported(&db.take_one("ann", START).await, blocker(), START).await;
    db.reported(&start(db, &plan(Some("work"))).await, blocker(), START).await;
    for review in ["r0", "r1", "r2", "r3", "r4", "r5", "r6"] {
        assert_eq!(is_dismissed(db, review).await, !["r0", "r3"].contains(&review), "{review}");
    }
    let report = db.report_of("r6").await;
    assert_eq!((report.exit_code(), report.overrides), (0, vec!["ann dismissed only-001".into()]));
    assert_eq!(db.review(&id("r1")).await.unwrap().unwrap().action, Some(Action::Approve));

    let undone = db.undo_dismissal(&id("r5"), "only-001", START).await.unwrap();
    assert_eq!(undone, Ok(vec![id("r5"), id("r6")]));
    run(db, "r7", Some("work")).await;
    assert!(!is_dismissed(db, "r6").await && !is_dismissed(db, "r7").await);
    // The first review still shows the dismissal that was taken back, and takes a new one.
    dismiss(db, "r1").await;
    assert!(is_dismissed(db, "r7").await);
}

async fn a_dismissal_outlives_its_review_until_the_lineage_expires(db: &Db) {
    run(db, "r1", None).await;
    assert_eq!(dismiss(db, "r1").await, [id("r1")]);
    run(db, "r2", None).await;
    assert!(is_dismissed(db, "r1").await && !is_dismissed(db, "r2").await);

    run(db, "r3", Some("work")).await;
    dismiss(db, "r3").await;
    assert_eq!(db.delete_ended_before(DEADLINE).await.unwrap(), 3);
    db.forget_before(at(89 * 86_400)).await.unwrap();
    run(db, "r4", Some("work")).await;
    db.forget_before(at(91 * 86_400)).await.unwrap();
    run(db, "r5", Some("work")).await;
    assert!(is_dismissed(db, "r4").await && !is_dismissed(db, "r5").await);
}

async fn neither_planning_nor_a_result_loses_a_race_with_a_dismissal(db: &Db) {
    for round in 0..4 {
        let lineage = format!("work-{round}");
        let (plan, name) = (plan(Some(&lineage)), |n: usize| format!("r{round}{n}"));
        run(db, &name(0), Some(&lineage)).await;
        db.queue(new_review(&name(1))).await;
        let running = start(db, &plan).await;
        let mut planners = Vec::new();
        for n in 2..RACERS {
            db.queue(new_review(&name(n))).await;
            planners.push(db.planner(START).await.unwrap());
        }
        db.race(async |store, n| match (n + 2 * round) % RACERS {
            0 => drop(dismiss(store, &name(0)).await),
            1 => assert!(store.record(&running, blocker(), &POLICY, START).await.is_ok()),
            n => save(store, &planners[n - 2], &plan).await,
        })
        .await;
        for lease in db.take("ann", START).await {
            db.reported(&lease, blocker(), START).await;
        }
        for n in 0..RACERS {
            assert!(is_dismissed(db, &name(n)).await, "{}", name(n));
        }
    }
}

async fn of_many_who_dismiss_one_finding_the_first_counts(db: &Db) {
    run(db, "r1", Some("work")).await;
    let racer = async |store: &Store, n: usize| {
        store.dismiss(&id("r1"), "only-001", by(&n.to_string())).await.unwrap().unwrap()
    };
    let concluded = db.race(racer).await;
    assert_eq!(count(&concluded, Vec::new()), RACERS - 1);
    let first = concluded.iter().position(|it| !it.is_empty()).unwrap();
    assert_eq!(db.report_of("r1").await.findings[0].dismissal, Some(by(&first.to_string())));
}

async fn a_posted_review_turns_green_and_is_not_posted_again(db: &Db) {
    let (errand, post) = posting(db).await;
    assert!(db.settle(&post, Settled::Posted("there".into()), START).await.unwrap());
    db.end_errand(&errand, &Next::Done, START).await.unwrap();

    dismiss(db, "r1").await;
    let report = db.report_of("r1").await;
    let check = post.destination.check(State::Done, Some(&report)).unwrap();
    assert_eq!(check.status, CheckStatus::Success);
    assert_eq!(check.title, "Nothing blocks: ann dismissed only-001");
    assert_eq!(report.pull_request.unwrap().posted.as_deref(), Some("there"));
    let errand = db.claim_errand(ErrandKind::Post, LEASE, START).await.unwrap().unwrap();
    let post = db.unsettled_post(&errand).await.unwrap().unwrap();
    assert_eq!(post.state, State::Done);
    assert!(db.settle(&post, Settled::NotPosted, START).await.unwrap());
    assert_eq!(db.unsettled_post(&errand).await.unwrap(), None);
}

async fn a_dismissal_during_a_post_gets_a_run_of_its_own(db: &Db) {
    let (errand, post) = posting(db).await;
    dismiss(db, "r1").await;
    assert_eq!(db.state("r1").await, Some(State::Posting));
    assert!(db.settle(&post, Settled::Posted("there".into()), START).await.unwrap());
    let again = db.unsettled_post(&errand).await.unwrap().unwrap();
    assert_eq!(again.state, State::Done);
    assert!(is_dismissed(db, "r1").await);
    assert!(db.settle(&again, Settled::NotPosted, START).await.unwrap());
    assert_eq!(db.unsettled_post(&errand).await.unwrap(), None);
}

async fn a_held_review_stays_held_and_a_queued_one_takes_a_fingerprint(db: &Db) {
    let mut held = plan(Some("work"));
    held.settings.autonomous = Some(false);
    let destination = push(db, "r1").await;
    db.reported(&start(db, &held).await, blocker(), START).await;
    dismiss(db, "r1").await;
    assert_eq!(db.state("r1").await, Some(State::Held));
    assert!(db.report_of("r1").await.pull_request.unwrap().held.is_some());
    assert!(db.claim_errand(ErrandKind::Post, LEASE, START).await.unwrap().is_none());
    db.undo_dismissal(&id("r1"), "only-001", START).await.unwrap().unwrap();

    push(db, "r2").await;
    let current = db.current_review(&destination.id).await.unwrap().unwrap();
    assert_eq!(current, id("r2"));
    let fingerprint = db.report_of("r1").await.findings.remove(0).fingerprint;
    assert_eq!(db.dismiss(&current, &fingerprint, by("ann")).await.unwrap(), Ok(vec![id("r1")]));
    assert_eq!(db.report_of("r1").await.state, State::Superseded);
    db.reported(&start(db, &held).await, blocker(), START).await;
    assert!(is_dismissed(db, "r2").await);
}
