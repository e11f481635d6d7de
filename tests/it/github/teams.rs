//! The report by team, and a purge, in the life of a pull request.

use std::collections::BTreeMap;

use conclave_core::time::Time;
use conclave_store::Store;
use serde_json::Value;

use super::site::*;

fn report(site: &Site) -> Value {
    site.settle();
    site.world.run(&["report", "--format=json", "--repo=ACME/*"]).report(0)
}

/// Runs `work` on the service's own store.
fn on_store<T>(site: &Site, work: impl AsyncFnOnce(Store) -> T) -> T {
    let path = site.world.path("home/conclave.db");
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async { work(Store::open_sqlite(&path).await.unwrap()).await })
}

impl Site {
    /// By team, as the report would have them so many `hours` from now.
    pub(super) fn hours_blocked(&self, hours: u64) -> BTreeMap<String, u64> {
        let later = Time::now() + std::time::Duration::from_hours(hours);
        let since = conclave_core::budget::Day::of(Time(0));
        let card = on_store(self, async |store| store.scorecard(since, |_| true, later).await);
        let mut millis = BTreeMap::<String, u64>::new();
        for (team, score) in card.unwrap().0.into_values().flat_map(|month| month.teams) {
            *millis.entry(team).or_default() += score.blocked_millis;
        }
        millis.into_iter().map(|(team, millis)| (team, millis / 3_600_000)).collect()
    }
}

#[test]
fn the_report_goes_by_the_owners_at_the_base_and_outlives_the_reviews() {
    let site = Site::start(&[ENFORCE, ("CONCLAVE_PRICE", "1,2")]);
    site.git.write(".github/CODEOWNERS", "* @acme/all\n/src/ @acme/Cart\n").commit("Own it");
    let number = site.open(|git| buggy(git.write(".github/CODEOWNERS", "* @acme/thief\n")));
    site.settle();
    let blocked = || site.hours_blocked(10).get("@acme/cart").copied().unwrap_or_default();
    assert_eq!(blocked(), 10);
    site.push(number, |git| std::fs::remove_file(git.path().join("src/cart.py")).unwrap());
    let before = report(&site);
    assert_eq!(blocked(), 0);
    assert_eq!(column(&before["teams"], "team"), ["@acme/all", "@acme/cart"], "{before:#}");
    assert_eq!(column(&before["teams"], "fixed_major"), ["0", "1"]);
    let [all, cart] = [0, 1].map(|place| &before["teams"][place]);
    assert!(cart["cost_usd"].as_f64() > Some(0.0) && all["usd_per_fixed_major"].is_null());
    assert_eq!(cart["usd_per_fixed_major"], cart["cost_usd"]);
    let usage = site.world.run(&["usage", "--by=team", "--format=json"]).report(0);
    assert_eq!(column(&usage["spend"], "cost_usd"), column(&before["teams"], "cost_usd"));
    assert_eq!(usage["total"]["cost_usd"], before["totals"][0]["cost_usd"]);

    let deleted = on_store(&site, async |store| {
        store.forget_before(Time(i64::MAX)).await.unwrap();
        store.delete_ended_before(Time(i64::MAX)).await.unwrap()
    });
    assert_eq!((deleted, report(&site)), (2, before));
    let csv = site.world.run(&["report", "--format=csv"]).exited(0).stdout;
    assert!(csv.starts_with("month,team,fixed,") && csv.contains(",'@acme/cart,1,1,0,"), "{csv}");
    let other = site.world.run(&["report", "--format=json", "--repo=acme/other"]).report(0);
    assert_eq!(other["teams"], serde_json::json!([]));
}

#[test]
fn a_purge_leaves_no_word_in_the_sqlite_files_and_no_comment_is_repeated() {
    let planted = "zanzibar";
    let site = Site::start(&[ENFORCE]);
    site.github.grant_write(REPO, "dana");
    let number = site.github.open_pull_request(REPO, |git| buggy(git.write(planted, planted)));
    site.github.edit(REPO, number, |pull| pull.title = format!("Sail to {planted}"));
    site.tell("opened", number);
    site.settle();
    let (_, command) = site.github.comment(REPO, number, "dana", "/conclave help");
    assert_eq!(send(&command, &site.serve), 202);
    site.settle();
    let said =
        || (site.github.threads(REPO, number).len(), site.github.comments(REPO, number).len());
    assert_eq!(said(), (1, 2));
    // Another process reads them, as closing a file here would drop SQLite's locks on it.
    let is_in_files = || {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rq", planted]).arg(site.world.path("home")).status().unwrap().success()
    };
    assert!(is_in_files());

    site.world.run(&["purge", REPO]).refused(&["has 1 review", "--yes"]);
    let told = site.world.run(&["purge", "Acme/Shop", "--yes"]).exited(0).stdout;
    assert!(told.contains("reviews: 1") && told.contains("Kept: spend"), "{told}");
    assert!(!is_in_files());
    let stored = stored_text(&site.world.path("home/conclave.db"));
    assert!(!stored.contains(planted) && !stored.contains("items") && stored.contains("purge"));

    assert_eq!(send(&command, &site.serve), 200);
    let head = site.push(number, |git| {
        git.write("notes.py", "note = 1\n");
    });
    site.settle();
    assert_eq!((said(), site.github.check(&head)), ((1, 2), "failure".into()));
}

#[test]
fn a_purge_ends_the_check_of_a_review_in_flight() {
    let site = Site::held_by(&Gate::new(), &[ENFORCE]);
    let number = site.open(buggy);
    site.world.model.wait_for(|calls| !calls.is_empty());
    let told = site.world.run(&["purge", REPO, "--yes"]).exited(0).stdout;
    assert!(told.contains("Stopped 1 review"), "{told}");
    assert_eq!(site.reviews(number).len(), 0);
    assert_eq!(site.github.check(&site.head(number)), "failure");
}
