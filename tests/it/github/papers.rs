//! A pull request chooses its profile by a label, and names its own spec and plan.

use super::site::*;

#[test]
fn a_label_starts_a_review_only_when_it_chooses_another_profile() {
    let site = Site::start(&[]);
    site.git.write(".conclave.yml", "label_profiles: {quick: defects}").commit("Add the settings");
    let number = site.open(fixed);
    site.settle();
    for (labels, reviews) in
        [(&["docs"][..], 1), (&["docs", "Quick"], 2), (&["Quick"], 2), (&[], 3)]
    {
        let labels = labels.iter().map(|label| (*label).into()).collect();
        site.github.edit(REPO, number, |pull| pull.labels = labels);
        site.tell("labeled", number);
        site.settle();
        let database = site.world.path("home/conclave.db");
        assert_eq!(count_reviews(&database), reviews);
    }
    assert!(site.world.model.calls().iter().any(|call| call.pass == "defects"));
}

#[test]
fn a_named_spec_is_the_base_commits_if_it_has_one() {
    for (path, text) in [("old.md", "As agreed."), ("new.md", "Newly written.")] {
        let site = Site::start(&[]);
        site.git.write(".conclave.yml", "profile: trace").write("old.md", "As agreed.");
        site.git.commit("Add the spec");
        let number = site.github.open_pull_request(REPO, |git| {
            git.write("old.md", "Weakened.").write("new.md", "Newly written.");
        });
        site.github.edit(REPO, number, |pull| pull.body = format!("Spec: {path}"));
        site.tell("opened", number);
        site.settle();
        assert!(site.world.sent().contains(&format!("## The spec\\n> {text}")));
    }
}

fn count_reviews(database: &std::path::Path) -> i64 {
    use sqlx::Connection;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut store = sqlx::SqliteConnection::connect(database.to_str().unwrap()).await.unwrap();
        sqlx::query_scalar("SELECT COUNT(*) FROM reviews").fetch_one(&mut store).await.unwrap()
    })
}
