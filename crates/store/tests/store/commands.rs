//! Commands in comments, and the jobs of questions.

use conclave_core::command::{QUESTION_PASS, Question};
use conclave_core::finding::Finding;
use conclave_core::job::Dossier;
use conclave_core::pull_request::{CommentId, Hint};
use conclave_core::submission::Afresh;

use crate::pull_requests::{errand, generation, posting, pull_request, push};
use crate::support::*;

contract![
    a_command_takes_effect_once_whoever_carries_it_out,
    an_order_takes_over_what_the_one_it_supersedes_had_yet_to_do,
    a_reading_from_before_a_pause_or_its_end_is_made_again,
    a_question_runs_beside_its_review_and_never_moves_it,
    a_question_goes_before_its_organisations_backlog,
    a_reply_and_a_post_never_run_at_once,
];

/// A new comment, as its gateway finds it.
async fn noted(db: &Db, number: u64) -> Noted {
    let comment = CommentId::BesideDiff(number);
    db.note_comments(&pull_request(), &[comment], START).await.unwrap();
    let errand = errand(db, ErrandKind::Command, START).await.unwrap();
    db.end_errand(&errand, &Next::Done, START).await.unwrap();
    db.commands(&errand).await.unwrap().into_iter().find(|it| it.comment == comment).unwrap()
}

async fn carry_out(db: &Db, number: u64, effect: Effect) {
    let next = noted(db, number).await.owing("Done.");
    assert!(db.move_command(Stage::New, &next, effect, START).await.unwrap());
}

fn question() -> Effect {
    let dossier = Dossier { context: "the code".into(), ..Dossier::default() };
    Effect::Ask(
        id("r1"),
        (dossier, Question::default().brief(&Finding::default(), "en".into())).into(),
    )
}

async fn a_command_takes_effect_once_whoever_carries_it_out(db: &Db) {
    posting(db).await;
    let next = Noted { name: "question".into(), ..noted(db, 1).await.at(Stage::Underway) };
    let moved = db.race(async |store, _| {
        store.move_command(Stage::New, &next, question(), START).await.unwrap()
    });
    assert_eq!((count(&moved.await, true), db.offers(START).await.len()), (1, 1));

    let hint = Hint::Comment { id: pull_request(), comment: next.comment };
    assert!(db.deliver("under another id", &hint, START).await.unwrap());
    assert!(errand(db, ErrandKind::Command, START).await.is_none());
    let reply = errand(db, ErrandKind::Reply, START).await.unwrap();
    let stored = Noted { job: Some((id("r1"), 0)), ..next };
    assert_eq!(db.commands(&reply).await.unwrap(), std::slice::from_ref(&stored));

    // The limits on a pull request hold for as long as it is open.
    db.move_command(Stage::Underway, &stored.at(Stage::Done), Effect::None, START).await.unwrap();
    db.forget_before(DEADLINE).await.unwrap();
    assert_eq!(db.commands(&reply).await.unwrap().len(), 1);
    db.observe(&db.tracked(&pull_request()).await.unwrap(), Observed::Closed, START).await.unwrap();
    db.forget_before(DEADLINE).await.unwrap();
    assert_eq!(db.commands(&reply).await.unwrap(), []);
}

async fn an_order_takes_over_what_the_one_it_supersedes_had_yet_to_do(db: &Db) {
    let passes = |names: &[&str]| Afresh::Passes(names.iter().map(|it| (*it).into()).collect());
    let order = async || db.tracked(&pull_request()).await.unwrap().order().cloned();
    carry_out(db, 1, Effect::Review(passes(&["first"]))).await;
    push(db, "r1", "a").await;
    assert_eq!(order().await, None);
    carry_out(db, 2, Effect::Review(passes(&["second"]))).await;
    carry_out(db, 3, Effect::Review(Afresh::Nothing)).await;
    assert_eq!(order().await, Some(passes(&["first", "second"])));
    push(db, "r2", "a").await;
    db.cancel("r2", START).await;
    carry_out(db, 4, Effect::Review(Afresh::Nothing)).await;
    assert_eq!(order().await, Some(Afresh::Nothing));
}

async fn a_reading_from_before_a_pause_or_its_end_is_made_again(db: &Db) {
    for (number, effect, review, state) in
        [(1, Effect::Pause, "r1", State::Cancelled), (2, Effect::Resume, "r2", State::Queued)]
    {
        let before = db.tracked(&pull_request()).await.unwrap();
        carry_out(db, number, effect).await;
        assert_eq!(db.observe(&before, generation(review, "a"), START).await.unwrap(), None);
        assert_eq!(db.tracked(&pull_request()).await.unwrap().generation, "");
        push(db, review, "a").await;
        assert_eq!(db.state(review).await, Some(state));
    }
}

async fn a_question_runs_beside_its_review_and_never_moves_it(db: &Db) {
    let (_, post) = posting(db).await;
    assert!(db.is_in_flux(&pull_request()).await.unwrap());
    db.settle(&post, Settled::Posted("https://forge.test/1".into()), START).await.unwrap();
    assert!(!db.is_in_flux(&pull_request()).await.unwrap());
    assert_eq!(db.last_reviewed(&pull_request(), false).await.unwrap(), Some(id("r1")));
    let report = db.report_of("r1").await;
    let sought = async |round| db.sought(&id("r1"), QUESTION_PASS, round).await.unwrap();

    carry_out(db, 1, question()).await;
    let lost = db.take_one("ann", START).await;
    assert_eq!(db.expired(&lost, START + LEASE).await, Advanced::Ready);
    assert_eq!(sought(0).await, Sought::Open);
    let lease = db.take_one("bob", at(60)).await;
    let task = db.claim(&lease, at(90)).await.unwrap().unwrap();
    assert_eq!(task.dossier.open().unwrap().context, "the code");
    assert_eq!(db.reported(&lease, good(), at(60)).await, Advanced::Stored);
    assert_eq!(sought(0).await, Sought::Ended(Some(good().into())));

    carry_out(db, 2, question()).await;
    db.reported(&db.take_one("ann", at(60)).await, failure(Retry::Never), at(60)).await;
    assert_eq!(sought(1).await, Sought::Ended(Some(failure(Retry::Never).into())));
    assert_eq!(db.retry(&id("r1"), DEADLINE).await.unwrap(), Retried::NothingToRetry(State::Done));
    assert_eq!(db.report_of("r1").await, report);

    carry_out(db, 3, question()).await;
    db.drop_question(&id("r1"), 2).await.unwrap();
    assert_eq!((sought(2).await, db.offers(DEADLINE).await), (Sought::Ended(None), vec![]));
}

async fn a_question_goes_before_its_organisations_backlog(db: &Db) {
    posting(db).await;
    db.planned("hook", 3).await;
    db.queue(NewReview { priority: Priority::Interactive, ..new_review("waited") }).await;
    db.save(&db.planner(START).await.unwrap(), 3).await;
    carry_out(db, 1, question()).await;
    assert_eq!(db.offer(1, LEASE, START).await.unwrap()[0].key, Question::job(0));
}

async fn a_reply_and_a_post_never_run_at_once(db: &Db) {
    carry_out(db, 1, Effect::None).await;
    let reply = errand(db, ErrandKind::Reply, START).await.unwrap();
    let post = async || errand(db, ErrandKind::Post, Time::now()).await;
    assert_eq!(db.between_posts(&reply, LEASE, async { 1 }).await.unwrap(), Some(1));
    assert!(post().await.is_none());
    let meanwhile = async {
        db.ask(ErrandKind::Post, &reply.subject, START).await.unwrap();
        post().await.is_none()
    };
    assert_eq!(db.between_posts(&reply, LEASE, meanwhile).await.unwrap(), Some(true));
    assert_eq!(db.between_posts(&reply, LEASE, async { 1 }).await.unwrap(), None);
    assert!(post().await.is_some());
}
