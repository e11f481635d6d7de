//! Who may list what: filters, pages and tokens.

use conclave_core::access::{Access, Scope};

use crate::support::*;

contract![
    a_list_shows_what_the_globs_include,
    pages_go_from_the_newest_to_the_oldest,
    filters_narrow_what_is_visible_and_never_widen_it,
    a_token_works_until_it_is_revoked_which_frees_its_name,
];

fn visible(globs: &str) -> Filter {
    let visible = globs.parse().unwrap();
    Filter { visible, repository: None, state: None, before: None, limit: 100 }
}

fn ids(reviews: Result<Vec<Listed>, StoreError>) -> Vec<String> {
    reviews.unwrap().into_iter().map(|review| review.id.0).collect()
}

async fn a_list_shows_what_the_globs_include(db: &Db) {
    let repositories = ["b/a_b", "acme/axb", "acme/a_b/c", "acme/a_b", "acme-two/a_b", ""];
    for repository in repositories {
        db.queue(NewReview { repository: repository.into(), ..new_review(repository) }).await;
    }
    for (globs, listed) in [
        ("*", &repositories[..]),
        ("Acme/A_B", &["acme/a_b"]),
        ("acme/a?b", &["acme/axb", "acme/a_b"]),
        ("acme/*", &["acme/axb", "acme/a_b/c", "acme/a_b"]),
        ("b/*,acme/axb", &["b/a_b", "acme/axb"]),
        ("a_b", &[]),
    ] {
        let filter = visible(globs);
        assert_eq!(ids(db.reviews(&filter).await), listed, "{globs}");
        let included = repositories.into_iter().filter(|name| filter.visible.include(name));
        assert_eq!(Vec::from_iter(included), listed, "{globs}");
    }
}

async fn pages_go_from_the_newest_to_the_oldest(db: &Db) {
    for review in ["r2", "r5", "r1", "r4", "r3"] {
        db.queue(new_review(review)).await;
    }
    let page = async |before: Option<&str>| {
        ids(db.reviews(&Filter { before: before.map(id), limit: 2, ..visible("*") }).await)
    };
    assert_eq!(page(None).await, ["r5", "r4"]);
    db.queue(new_review("r6")).await;
    assert_eq!(page(Some("r4")).await, ["r3", "r2"]);
    assert_eq!(page(Some("r2")).await, ["r1"]);
}

async fn filters_narrow_what_is_visible_and_never_widen_it(db: &Db) {
    db.reported(&db.running("r1").await, failure(Retry::Never), START).await;
    db.queue(NewReview { repository: "acme/blog".into(), ..new_review("r2") }).await;
    let shop = |globs| Filter { repository: Some("acme/shop".into()), ..visible(globs) };
    assert_eq!(ids(db.reviews(&shop("*")).await), ["r1"]);
    assert_eq!(ids(db.reviews(&shop("acme/blog,other/*")).await), [""; 0]);
    let queued = Filter { state: Some(State::Queued), ..visible("acme/shop,acme/blog") };
    assert_eq!(ids(db.reviews(&queued).await), ["r2"]);
    assert_eq!(ids(db.reviews_with_dead_jobs(&visible("*")).await), ["r1"]);
    assert_eq!(ids(db.reviews_with_dead_jobs(&visible("acme/blog")).await), [""; 0]);
}

async fn a_token_works_until_it_is_revoked_which_frees_its_name(db: &Db) {
    let repositories = "acme/*,b/c".parse().unwrap();
    let access = Access { name: "ci".into(), scope: Scope::Submit, repositories };
    assert!(db.add_token("old", &access, at(1)).await.unwrap());
    assert!(!db.add_token("new", &access, at(2)).await.unwrap());
    let works = async || [db.access("old").await.unwrap(), db.access("new").await.unwrap()];
    assert_eq!(works().await, [Some(access.clone()), None]);

    assert!(db.revoke_token("ci", at(3)).await.unwrap());
    assert!(!db.revoke_token("ci", at(4)).await.unwrap());
    assert!(db.add_token("new", &access, at(5)).await.unwrap());
    assert_eq!(works().await, [None, Some(access.clone())]);
    let token =
        |created, revoked| Token { access: access.clone(), created, revoked, expires: None };
    assert_eq!(db.tokens().await.unwrap(), [token(at(1), Some(at(3))), token(at(5), None)]);
}
