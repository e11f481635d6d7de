//! The list of reviews.

use conclave_core::job::ReviewId;
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;
use conclave_standins::Reply;
use conclave_store::{NewReview, Store};

use super::Visitor;
use crate::service::server::Server;
use crate::support::World;

/// Queued under another runner, so that they stay as they are. Each is a repository, a title and an age in days.
fn seed(world: &World, reviews: impl IntoIterator<Item = (&'static str, String, i64)>) {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = Store::open_sqlite(&world.path("home/conclave.db")).await.unwrap();
        for (number, (repository, title, days)) in reviews.into_iter().enumerate() {
            let review = NewReview {
                id: ReviewId(format!("r{number:03}")),
                repository: repository.into(),
                title,
                key: None,
                submission: Sealed::from_bytes(Vec::new()),
                deadline: Time(i64::MAX),
                priority: Default::default(),
            };
            let created = Time(Time::now().0 - days * 86_400_000);
            store.for_runner("another").accept(review, u32::MAX, created).await.unwrap();
        }
    });
}

#[test]
fn the_list_is_searched_and_filtered_within_what_the_viewer_may_see() {
    let world = World::new(|_| Reply::clean());
    let server = Server::with(&world, &[]);
    Visitor::of(&server.process).get("/").is(303);
    let mut admin = Visitor::signed_in(&server, &server.admin);
    admin.get("/").is(200).has(&["No reviews yet"]);
    admin.get("/?state=held").is(200).has(&["Nothing is held"]);

    let reviews = [
        ("acme/shop", "Old rounding", 10),
        ("acme/shop", "Take 100% of <b>\"it\"</b>", 0),
        ("other/vault", "Rotate keys", 0),
        ("acme/blog", "", 0),
    ];
    seed(&world, reviews.map(|(repository, title, days)| (repository, title.into(), days)));
    admin.get("/").has(&["Rotate keys", "Untitled change", "100% of &lt;b&gt;"]).lacks(&["<b>"]);
    let mut reader = Visitor::signed_in(&server, &server.token("reader", "read", "acme/*"));
    for (query, listed) in [
        ("", &["r003", "r001", "r000"][..]),
        ("q=ROUND", &["r000"]),
        ("q=%25", &["r001"]),
        ("q=%3Cb%3E%22it", &["r001"]),
        ("q=%00", &[]),
        ("q=rotate", &[]),
        ("repository=other/vault", &[]),
        ("repository=ACME/Shop&period=week&state=queued", &["r001"]),
        ("state=done", &[]),
        ("verdict=approve", &[]),
    ] {
        let page = reader.get(&format!("/?{query}")).is(200).lacks(&["Rotate keys", "<b>"]);
        let ids = page.html.split("href=\"/reviews/").skip(1).map(|rest| &rest[..4]);
        assert_eq!(Vec::from_iter(ids), listed, "{query}");
        assert_eq!(page.html.contains("No review matches"), listed.is_empty(), "{query}");
    }
    reader.get("/").lacks(&["vault"]);
    reader.get("/?period=year").is(400).has(&["day, week, month"]);
}

#[test]
fn the_next_page_keeps_the_search_and_neither_skips_nor_repeats() {
    let world = World::new(|_| Reply::clean());
    let server = Server::with(&world, &[]);
    let title = |number: usize| format!("{} {number}.", ["A&B", "Other"][number % 2]);
    seed(&world, (0..200).map(|number| ("acme/shop", title(number), 0)));
    let mut admin = Visitor::signed_in(&server, &server.admin);
    let first = admin.get("/?q=a%26b").has(&["B 198.", "B 100."]).lacks(&["B 98.", "Newest"]);
    let older = first.between("rel=\"next\" href=\"", "\"").replace("&amp;", "&");
    admin.get(&older).has(&["B 98.", "B 0.", "Newest"]).lacks(&["B 100.", "Other", "Older"]);
    admin.get("/?before=r000").is(200).has(&["No older reviews"]);
}

#[test]
fn a_listed_review_whose_work_was_reused_still_has_its_diff() {
    let world = World::with_cart(|_| Reply::clean());
    let server = Server::with(&world, &[]);
    let submit = || server.json(&["submit", "--wait", "--change", "cart"], 0);
    let calls = [submit(), submit()].map(|report| report["usage"]["calls"].as_u64().unwrap());
    assert!(calls[0] > 0 && calls[1] == 0, "{calls:?}");
    let mut admin = Visitor::signed_in(&server, &server.admin);
    let newest = format!("/reviews/{}", admin.get("/").between("href=\"/reviews/", "\""));
    admin.get(&newest).is(200).has(&["No job ran", "def total(items):"]);
}
