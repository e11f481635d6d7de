//! What a person's search finds.

use conclave_core::posting::Destination;
use conclave_core::pull_request::{PullRequestId, Repo};
use conclave_core::report::Action;
use sqlx::migrate::Migrator;
use sqlx::{AnyConnection, Connection};

use crate::support::*;

contract![
    words_are_plain_text_in_any_letter_case,
    a_number_finds_its_pull_request,
    filters_and_pages_narrow_a_search_and_never_widen_it,
    a_review_is_found_by_its_planned_title_and_with_its_totals,
];

const LONG_ID: &str = "01920000-aaaa-7bbb-8ccc-0123456789ab";

fn search(words: &str, globs: &str) -> Search {
    let visible = globs.parse().unwrap();
    let filter = Filter { visible, repository: None, state: None, before: None, limit: 100 };
    Search { filter, words: words.into(), action: None, since: None }
}

/// With spaces between.
async fn ids(store: &Store, search: Search) -> String {
    let found = store.search(&search).await.unwrap();
    Vec::from_iter(found.into_iter().map(|found| found.review.id.0)).join(" ")
}

async fn words_are_plain_text_in_any_letter_case(db: &Db) {
    for (review, title) in [
        ("r1", "Take 100% of a_b"),
        ("r2", "Take 1000 of AxB"),
        ("r3", "Don't \"quote\" C:\\temp!"),
        ("r4", "Écrire ΟΔΟΣ в Корзину İÇİN"),
        ("r5", "a b c d e f g h i j k l m n"),
        (LONG_ID, ""),
    ] {
        db.queue(NewReview { title: title.into(), ..new_review(review) }).await;
    }
    for (words, found) in [
        ("tAKE", "r2 r1"),
        ("  axb \t take ", "r2"),
        ("take quote", ""),
        ("%", "r1"),
        ("A_B", "r1"),
        ("'", "r3"),
        ("\"quote\" \\ !", "r3"),
        ("' OR 1=1 --", ""),
        ("\0", ""),
        ("ta\0ke", ""),
        ("éCRIRE οδος КОРЗ için", "r4"),
        ("ACME/SH 100%", "r1"),
        ("a b c d e f g h i j k l m n", "r5"),
        (&"word ".repeat(5_000), ""),
        (LONG_ID, LONG_ID),
        ("456789AB", LONG_ID),
        ("bbb", ""),
    ] {
        assert_eq!(ids(db, search(words, "*")).await, found, "{words:?}");
    }
}

async fn a_number_finds_its_pull_request(db: &Db) {
    for (review, name, number) in
        [("r1", "acme/shop", 12), ("r2", "acme/shop", 123), ("r3", "acme/blog", 12)]
    {
        let id = PullRequestId { repo: Repo { name: name.into(), ..Repo::default() }, number };
        let before = db.tracked(&id).await.unwrap();
        let observed = Observed::Changed {
            generation: "a".into(),
            destination: Destination { id, ..Destination::default() },
            review: NewReview { repository: name.into(), ..new_review(review) },
            plan_at: START,
            skip: None,
        };
        db.observe(&before, observed, START).await.unwrap().unwrap();
    }
    db.queue(NewReview { title: "Revert #12".into(), ..new_review("r4") }).await;
    for (words, globs, found) in [
        ("12", "*", "r4 r3 r1"),
        ("#123", "*", "r2"),
        ("Acme/Blog#12", "*", "r3"),
        ("blog 12", "*", "r3"),
        ("#12", "acme/blog", "r3"),
        ("99999999999999999999999", "*", ""),
    ] {
        assert_eq!(ids(db, search(words, globs)).await, found, "{words}");
    }
    let all = db.search(&search("", "*")).await.unwrap();
    let numbers = Vec::from_iter(all.iter().map(|found| found.pull_request));
    assert_eq!(numbers, [None, Some(12), Some(123), Some(12)]);
}

async fn filters_and_pages_narrow_a_search_and_never_widen_it(db: &Db) {
    for (review, repository, seconds) in [("r1", "a/x", 1), ("r2", "b/y", 2), ("r3", "a/z", 3)] {
        let review = NewReview { repository: repository.into(), ..new_review(review) };
        db.accept(review, u32::MAX, at(seconds)).await.unwrap();
    }
    db.cancel("r1", at(4)).await;
    let narrowed = async |globs, narrow: fn(&mut Search)| {
        let mut search = search("submitted", globs);
        narrow(&mut search);
        ids(db, search).await
    };
    assert_eq!(narrowed("a/*", |_| ()).await, "r3 r1");
    assert_eq!(narrowed("b/y,a/x,c/*", |_| ()).await, "r2 r1");
    assert_eq!(narrowed("a/*", |it| it.words = "b/y".into()).await, "");
    assert_eq!(narrowed("a/*", |it| it.filter.repository = Some("b/y".into())).await, "");
    assert_eq!(narrowed("*", |it| it.filter.repository = Some("b/y".into())).await, "r2");
    assert_eq!(narrowed("*", |it| it.filter.state = Some(State::Queued)).await, "r3 r2");
    assert_eq!(narrowed("*", |it| it.action = Some(Action::CommentOnly)).await, "r1");
    assert_eq!(narrowed("*", |it| it.since = Some(at(2))).await, "r3 r2");
    assert_eq!(narrowed("*", |it| it.filter.limit = 1).await, "r3");
    assert_eq!(narrowed("*", |it| it.filter.before = Some(id("r3"))).await, "r2 r1");
    assert_eq!(narrowed("*", |it| it.filter.before = Some(id("\0"))).await, "");
}

async fn a_review_is_found_by_its_planned_title_and_with_its_totals(db: &Db) {
    db.planned("r1", 1).await;
    assert_eq!(ids(db, search("submitted", "*")).await, "");
    let totals = async || {
        let [found] = db.search(&search("PLANNED shop", "*")).await.unwrap().try_into().unwrap();
        (found.findings, found.nano_usd)
    };
    assert_eq!(totals().await, (None, None));
    let mut paid = good();
    paid.usage.nano_usd = 1_234_567;
    db.reported(&db.take_one("ann", START).await, paid, START).await;
    db.finish(START).await;
    assert_eq!(totals().await, (Some(0), Some(1_234_567)));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_an_earlier_release_writes_is_found_and_has_no_times() {
    let (folder, server) =
        (tempfile::tempdir().unwrap(), conclave_standins::PostgresServer::start());
    let file = folder.path().join("conclave.db");
    let url = format!("sqlite:{}?mode=rwc", file.display());
    upgrade(&url, sqlx::migrate!("../../migrations/sqlite"), Db::sqlite(&file)).await;
    let url = server.url();
    upgrade(&url, sqlx::migrate!("../../migrations/postgres"), Db::postgres(&url)).await;
}

async fn upgrade(url: &str, migrator: Migrator, open: impl Future<Output = Db>) {
    let insert = |review: &'static str| {
        let sql = "INSERT INTO reviews (id, runner, repository, title, state, plan_due_at, created_at, deadline_at, ended_at)
                   VALUES ($1, '', 'acme/shop', 'Écrire the CART', 'done', 0, 0, 0, 0)";
        sqlx::query(sql).bind(review)
    };
    sqlx::any::install_default_drivers();
    let mut earlier = AnyConnection::connect(url).await.unwrap();
    migrator.run_direct(Some(5), &mut earlier, false).await.unwrap();
    insert("r1").execute(&mut earlier).await.unwrap();
    let job =
        "INSERT INTO jobs (review_id, pass, bundle, round, runner, state, due_at, attempts, brief)
               VALUES ('r1', 'first', 0, 0, '', 'stopped', 0, 1, '')";
    sqlx::query(job).execute(&mut earlier).await.unwrap();

    let db = open.await;
    insert("r2").execute(&mut earlier).await.unwrap();
    assert_eq!(ids(&db, search("Écrire cart shop", "*")).await, "r2 r1");
    let [span] = db.timeline(&id("r1")).await.unwrap().try_into().unwrap();
    assert_eq!([span.created, span.started, span.ended], [None; 3]);
    assert_eq!(db.diff(&id("r1")).await.unwrap(), None);
}
