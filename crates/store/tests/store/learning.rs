//! What became of findings, and the proposals that dismissals lead to.

use conclave_core::access::Repositories;
use conclave_core::finding::{CHECKS_PASS, Dismissal, Finding, Severity};
use conclave_core::learning::{Proposal, Resolution, Ruled, Ruling, Standing, Tally};
use conclave_core::plan::Plan;
use conclave_core::posting::{Destination, Mode, Terms};

use crate::pull_requests::pull_request;
use crate::support::*;

contract![
    a_finding_has_one_row_that_follows_its_dismissal_and_outlives_its_reviews,
    what_is_open_at_the_end_of_a_pull_request_shares_its_fate,
    reactions_are_due_at_the_end_and_seldom_before,
    what_a_shadow_review_found_is_not_counted,
    dismissals_at_once_give_one_proposal_which_goes_if_they_are_undone,
    of_many_rulings_at_once_one_is_made,
    a_rejected_proposal_needs_new_evidence_to_come_back,
    words_go_with_the_retention_period_and_a_lesson_stays,
];

fn todo(number: usize) -> Finding {
    Finding {
        pass: CHECKS_PASS.into(),
        rule: Some("no-todo".into()),
        severity: Severity::MAJOR,
        confidence: 1.0,
        file: Some(format!("legacy/{number}\0.py")),
        title: format!("Drop note {number}"),
        ..Finding::default()
    }
}

/// Plans and so concludes the review that is queued.
async fn conclude(db: &Db, change: &str, findings: usize) {
    let plan = Plan {
        repository: "Acme/Shop".into(),
        lineage: Some(change.into()),
        checks: (0..findings).map(todo).collect(),
        ..Plan::default()
    };
    let lease = db.planner(START).await.unwrap();
    assert_eq!(
        db.save_plan(&lease, &plan, Vec::new(), None, START).await.unwrap(),
        Advanced::Ended
    );
}

async fn reviewed(db: &Db, review: &str, change: &str, findings: usize) {
    db.queue(new_review(review)).await;
    conclude(db, change, findings).await;
}

async fn dismiss(store: &Store, review: &str) {
    let dismissal = Dismissal { who: "ann".into(), at: at(1), reason: "Old\0 code".into() };
    store.dismiss(&id(review), "chk-001", dismissal).await.unwrap().unwrap();
}

async fn undo(db: &Db, review: &str) {
    db.undo_dismissal(&id(review), "chk-001", at(2)).await.unwrap().unwrap();
}

/// Each on a change of its own.
async fn dismissed(db: &Db, reviews: &[&str]) -> Vec<Proposal> {
    for review in reviews {
        reviewed(db, review, review, 1).await;
        dismiss(db, review).await;
    }
    pending(db).await
}

async fn pending(db: &Db) -> Vec<Proposal> {
    db.proposals(&Repositories::all(), Some(Standing::Pending)).await.unwrap()
}

async fn rule(store: &Store, id: &str, ruling: Ruling) -> Result<Proposal, Undecided> {
    store.rule_on(id, &ruling, Ruled { who: "bob".into(), at: at(3) }).await.unwrap()
}

async fn tally(db: &Db) -> Tally {
    let mut tallies = db.resolutions(START, |_| true).await.unwrap();
    let tally = tallies.by_repository.remove("acme/shop").unwrap_or_default();
    assert_eq!(tallies.by_pass.remove(CHECKS_PASS).unwrap_or_default(), tally);
    tally
}

async fn counts(db: &Db) -> String {
    let tally = tally(db).await;
    let some = Resolution::ALL.into_iter().filter(|it| tally[*it] > 0);
    some.map(|it| format!("{} {}", tally[it], it.as_str())).collect::<Vec<_>>().join(", ")
}

async fn observe(db: &Db, observed: Observed<'_>, now: Time) {
    let before = db.tracked(&pull_request()).await.unwrap();
    db.observe(&before, observed, now).await.unwrap().unwrap();
}

async fn push(db: &Db, review: &str, mode: Mode, now: Time) {
    let destination = Destination {
        id: pull_request(),
        revision: review.into(),
        terms: Terms { mode, ..Terms::default() },
        ..Destination::default()
    };
    let (generation, review) = (review.into(), new_review(review));
    let changed = Observed::Changed { generation, destination, review, plan_at: START, skip: None };
    observe(db, changed, now).await;
    conclude(db, "change", 2).await;
}

async fn a_finding_has_one_row_that_follows_its_dismissal_and_outlives_its_reviews(db: &Db) {
    reviewed(db, "r1", "change", 600).await;
    assert_eq!(counts(db).await, "600 open");
    reviewed(db, "r2", "change", 2).await;
    assert_eq!(counts(db).await, "598 withdrawn, 2 open");
    // This concludes the older review afresh too, whose findings must not come back.
    dismiss(db, "r1").await;
    assert_eq!(counts(db).await, "1 dismissed, 598 withdrawn, 1 open");
    undo(db, "r2").await;
    assert_eq!(db.delete_ended_before(DEADLINE).await.unwrap(), 2);
    db.forget_before(DEADLINE).await.unwrap();
    assert_eq!(counts(db).await, "598 withdrawn, 2 open");
    assert_eq!(db.resolutions(at(1), |_| true).await.unwrap(), Tallies::default());
    assert_eq!(db.resolutions(START, |it| it != "acme/shop").await.unwrap(), Tallies::default());
}

async fn what_is_open_at_the_end_of_a_pull_request_shares_its_fate(db: &Db) {
    push(db, "r1", Mode::Advisory, START).await;
    dismiss(db, "r1").await;
    observe(db, Observed::Closed, at(2)).await;
    assert_eq!(counts(db).await, "1 dismissed, 1 closed");
    observe(db, Observed::Unchanged, at(3)).await;
    assert_eq!(counts(db).await, "1 dismissed, 1 open");
    for _ in 0..2 {
        observe(db, Observed::Merged, at(4)).await;
        assert_eq!(counts(db).await, "1 dismissed, 1 merged_over");
    }
}

async fn reactions_are_due_at_the_end_and_seldom_before(db: &Db) {
    let read = async |thumbs, now| {
        let errand = db.claim_errand(ErrandKind::Reactions, LEASE, now).await.unwrap()?;
        let mut unread = db.unread_reactions(&errand.subject, now).await.unwrap();
        *unread.values_mut().next().unwrap() = thumbs;
        db.record_reactions(&errand.subject, &unread, now).await.unwrap();
        db.end_errand(&errand, &Next::Done, now).await.unwrap();
        let tally = tally(db).await;
        Some((unread.len(), tally.thumbs_up, tally.thumbs_down))
    };
    push(db, "r1", Mode::Advisory, START).await;
    assert_eq!(read(None, START).await, None);
    push(db, "r2", Mode::Advisory, at(1)).await;
    assert_eq!(read(Some((2, 1)), at(1)).await, Some((2, 2, 1)));
    push(db, "r3", Mode::Advisory, at(2)).await;
    assert_eq!(read(None, at(2)).await, None);
    push(db, "r4", Mode::Advisory, at(4_000)).await;
    assert_eq!(read(None, at(4_000)).await, Some((2, 2, 1)));
    observe(db, Observed::Merged, at(4_001)).await;
    assert_eq!(read(Some((3, 0)), at(4_001)).await, Some((2, 3, 0)));
    observe(db, Observed::Merged, at(4_002)).await;
    assert_eq!(read(None, at(4_002)).await, None);
}

async fn what_a_shadow_review_found_is_not_counted(db: &Db) {
    push(db, "r1", Mode::Shadow, START).await;
    observe(db, Observed::Merged, at(1)).await;
    assert_eq!((db.report_of("r1").await.findings.len(), counts(db).await), (2, String::new()));
}

async fn dismissals_at_once_give_one_proposal_which_goes_if_they_are_undone(db: &Db) {
    let review = |number: usize| format!("r{number}");
    for number in 0..RACERS {
        reviewed(db, &review(number), &review(number), 1).await;
    }
    db.race(async |store, number| dismiss(store, &review(number)).await).await;
    let [proposal] = pending(db).await.try_into().unwrap();
    assert_eq!(proposal.lesson.summary(), "Suppress the rule no-todo in legacy/");
    assert_eq!(
        (proposal.evidence.len(), &*proposal.evidence[0].dismissal.reason),
        (RACERS, "Old code")
    );
    assert_eq!(db.proposals(&"acme/other".parse().unwrap(), None).await.unwrap(), []);
    assert_eq!(db.lessons("acme/shop").await.unwrap(), []);

    for number in 2..RACERS {
        assert_eq!(pending(db).await[0].id, proposal.id);
        undo(db, &review(number)).await;
    }
    assert_eq!(pending(db).await, []);
    dismiss(db, "r2").await;
    assert_eq!(pending(db).await[0].evidence.len(), 3);
}

async fn of_many_rulings_at_once_one_is_made(db: &Db) {
    let id = dismissed(db, &["r1", "r2", "r3"]).await.remove(0).id;
    assert!(matches!(rule(db, "p-\0", Ruling::Reject).await, Err(Undecided::NotWaiting(_))));
    let edit = Ruling::Accept(Some("text".into()));
    assert!(matches!(rule(db, &id, edit).await, Err(Undecided::Invalid(_))));
    let ruling = |number: usize| [Ruling::Accept(None), Ruling::Reject][number % 2].clone();
    let rulings = db.race(async |store, number| rule(store, &id, ruling(number)).await).await;
    let stored = db.proposal(&id).await.unwrap().unwrap();
    assert_eq!(stored.decided, Some(Ruled { who: "bob".into(), at: at(3) }));
    let [made] = rulings.iter().flatten().collect::<Vec<_>>().try_into().unwrap();
    assert_eq!(made.standing, stored.standing);
    let refusal = format!("bob has already {}", stored.standing.as_str());
    let is_refused =
        |it: &&_| matches!(it, Err(Undecided::Overtaken(why)) if why.contains(&refusal));
    assert_eq!(rulings.iter().filter(is_refused).count(), RACERS - 1);
}

async fn a_rejected_proposal_needs_new_evidence_to_come_back(db: &Db) {
    let id = dismissed(db, &["r1", "r2", "r3"]).await.remove(0).id;
    rule(db, &id, Ruling::Reject).await.unwrap();
    let evidence = db.proposal(&id).await.unwrap().unwrap().evidence;
    assert!(evidence.iter().all(|it| it.title.is_empty() && it.dismissal.reason.is_empty()));
    undo(db, "r1").await;
    dismiss(db, "r1").await;
    reviewed(db, "r4", "r2", 1).await;
    assert_eq!(dismissed(db, &["r5", "r6"]).await, []);
    assert_eq!(dismissed(db, &["r7"]).await[0].evidence.len(), 3);
    assert_eq!(db.lessons("acme/shop").await.unwrap(), []);
}

async fn words_go_with_the_retention_period_and_a_lesson_stays(db: &Db) {
    assert_eq!(dismissed(db, &["r1", "r2", "r3"]).await.len(), 1);
    db.forget_before(at(2)).await.unwrap();
    assert_eq!(dismissed(db, &["r4", "r5"]).await, []);

    let id = dismissed(db, &["r6"]).await.remove(0).id;
    rule(db, &id, Ruling::Accept(None)).await.unwrap();
    assert_eq!(dismissed(db, &["r7", "r8", "r9"]).await, []);
    db.forget_before(DEADLINE).await.unwrap();
    assert_eq!(db.proposal(&id).await.unwrap().unwrap().evidence, []);
    let [learned] = db.lessons("Acme/Shop").await.unwrap().try_into().unwrap();
    assert_eq!((&learned.proposal, &*learned.accepted_by), (&id, "bob"));
    assert_eq!(db.lessons("acme/other").await.unwrap(), []);

    assert_eq!(rule(db, &id, Ruling::Revoke).await.unwrap().rulings().count(), 2);
    assert_eq!(db.lessons("acme/shop").await.unwrap(), []);
}
