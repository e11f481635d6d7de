//! `conclave pause`, `resume` and `retry --failed`, on the store of a running `serve`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::site::*;

fn says_paused(site: &Site, number: u64) {
    eventually("the check says that it is paused", || {
        site.github.checks(&site.head(number)).pop().is_some_and(|run| {
            run.title == "Paused by the operator: a bad release" && run.conclusion.is_none()
        })
    });
}

#[test]
fn a_pause_parks_calls_and_posts_and_its_end_reviews_what_came_meanwhile() {
    let gate = Gate::new();
    let policy = ("CONCLAVE_POLICY", r#"[{"repositories": "*", "override": {"who": ["dana"]}}]"#);
    let site = Site::held_by(&gate, &[ENFORCE, policy, ("CONCLAVE_MAX_ATTEMPTS", "1")]);
    let conclave = |args: &[&str]| site.world.run(args);
    let in_flight = site.open(buggy);
    site.world.model.wait_for(|calls| !calls.is_empty());
    conclave(&["pause", "ACME/s*", "--reason", "a bad release"]).exited(0);
    says_paused(&site, in_flight);
    let newcomer = site.open(buggy);
    says_paused(&site, newcomer);
    site.push(newcomer, fixed);
    says_paused(&site, newcomer);

    site.world.model.wait_for(|calls| calls.iter().all(|call| call.hung_up));
    let dropped = site.world.model.calls().len();

    // An override needs no model, and is not held up by a command that waits for a review.
    site.github.grant_write(REPO, "dana");
    let hotfix = site.open(buggy);
    says_paused(&site, hotfix);
    let head = site.head(hotfix);
    for command in ["dismiss logic-001".into(), format!("override {head} The till is down.")] {
        let (_, webhook) =
            site.github.comment(REPO, hotfix, "dana", &format!("/conclave {command}"));
        assert_eq!(send(&webhook, &site.serve), 202);
    }
    eventually("the override holds", || site.github.check(&head) == "success");

    // Another repository goes on.
    gate.open();
    site.github.repository("acme/till", 7);
    let other = site.github.open_pull_request("acme/till", fixed);
    site.github.tell(&site.serve, "opened", "acme/till", other);
    let head = site.github.pull_request("acme/till", other).head;
    eventually("the other passes", || site.github.check(&head) == "success");
    assert_eq!(site.world.model.calls().len(), dropped + 4);
    assert!(site.github.posted(REPO, in_flight).is_empty());

    let listed = conclave(&["pause", "--list", "--format=json"]).report(0);
    assert_eq!(column(&listed, "repositories"), ["acme/s*"]);
    conclave(&["resume", REPO]).refused(&["`conclave resume 'acme/s*'`"]);
    conclave(&["pause", "acme/[a]"]).refused(&["no glob of repositories"]);
    conclave(&["pause", "*", "--reason", "two\nlines"]).refused(&["one line"]);
    conclave(&["resume", "acme/*"]).exited(0);
    for (number, check) in [(in_flight, "failure"), (newcomer, "success")] {
        site.only_review(number);
        assert_eq!(site.github.check(&site.head(number)), check);
    }
    assert_eq!(conclave(&["pause", "--list", "--format=json"]).report(0), json!([]));
}

#[test]
fn a_concluded_review_is_not_posted_during_a_pause() {
    let site = Site::start(&[ENFORCE]);
    site.github.inject(Fault::on("GET", "/reviews").always().answer(502));
    let number = site.open(buggy);
    site.github.wait_for(|| site.github.count("GET", "/reviews") > 0);
    site.world.run(&["pause", "*"]).exited(0);
    let is_idle = |name: &str| {
        let metrics = site.serve.get("/metrics").unwrap().1;
        let lines = metrics.lines().filter(|it| it.starts_with("conclave_") && it.contains(name));
        let lines = Vec::from_iter(lines);
        !lines.is_empty() && lines.iter().all(|line| line.ends_with(" 0"))
    };
    // The errand has met the pause, and what is parked raises no alert.
    eventually("the post waits", || is_idle("{kind=\"post\"}") && is_idle("state=\"posting\""));
    site.github.clear_faults();
    assert!(site.github.posted(REPO, number).is_empty());
    site.world.run(&["resume", "*"]).exited(0);
    assert_eq!(site.states(number), ["CHANGES_REQUESTED"]);
    assert_eq!(site.paid_reviews(), 1);
}

#[test]
fn retry_failed_takes_up_what_is_still_current_and_says_why_not_the_rest() {
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let script = move |call: &Call| {
        let fails = call.pass == "security" || call.prompt.contains("range(1, len(items))");
        match down.load(Ordering::SeqCst) && fails {
            true => Reply::status(400, "down"),
            false => Reply::clean(),
        }
    };
    let site = Site::with_model(script, &[ENFORCE]);
    let [failed, pushed, closed] = [(); 3].map(|()| site.open(buggy));
    site.settle();
    site.push(pushed, fixed);
    site.github.edit(REPO, closed, |it| it.open = false);
    site.tell("closed", closed);
    site.settle();
    is_down.store(false, Ordering::SeqCst);
    let retry = |args: &[&str]| {
        site.world.run(&[&["retry", "--failed", "--since"], args].concat()).exited(0).stdout
    };

    assert_eq!(retry(&["2h", "--repo", "other/*"]), "Retrying 0 reviews.\n");
    site.world.run(&["pause", REPO]).exited(0);
    assert!(retry(&["2h"]).contains("Passed over 2: its repository is paused."));
    site.world.run(&["resume", REPO]).exited(0);
    let passed_over = "Passed over 1: a newer review has replaced it.\nPassed over 1: its pull request is closed.\n";
    let calls = site.world.model.calls().len();
    assert_eq!(retry(&["2h"]), format!("Retrying 2 reviews.\n{passed_over}"));
    assert_eq!(retry(&["2h"]), format!("Retrying 0 reviews.\n{passed_over}"));
    site.settle();
    // The partial review runs only its one failed pass.
    assert_eq!(site.world.model.calls().len(), calls + 5);
    for number in [failed, pushed] {
        assert_eq!(site.github.check(&site.head(number)), "success");
    }
    site.world.run(&["retry", "--failed"]).refused(&["--since"]);
    site.world.run(&["retry", "12", "--since", "2h"]).refused(&["--since"]);
    site.world.run(&["retry", "--failed", "--since", "soon"]).refused(&["such as"]);
}
