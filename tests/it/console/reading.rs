//! A review's page and the dead jobs, for each scope and each tenant.

use conclave_standins::{Gate, Reply};
use nix::sys::signal::Signal;

use super::Visitor;
use crate::service::server::{Server, held_by};
use crate::service::steering::failing_once;
use crate::support::*;

#[test]
fn a_finding_is_under_its_line_and_a_large_diff_is_bounded() {
    let world = World::with_cart(only("correctness", Reply::findings(vec![off_by_one("blocker")])));
    let filler: String = (0..900).map(|line| format!("n{line} = 0\n")).collect();
    world.repo.write("src/cart.py", format!("{CART}{filler}"));
    world.repo.write("src/settings.py", format!("TOKEN = \"{}\"\n", github_token()));
    let server = Server::with(&world, &[]);
    let review =
        format!("/reviews/{}", server.json(&["submit", "--wait"], 2)["id"].as_str().unwrap());
    let mut admin = Visitor::signed_in(&server, &server.admin);

    let page = admin.get(&review).is(200);
    let between = page.between("range(1, len(items)):</ins>", "amount += items");
    assert!(between.contains("Start the loop") && between.contains("<code>items[0]</code>"));
    page.has(&["Request changes", "TOKEN = ", "Input tokens", "Not shown: 899 lines"]).lacks(&[
        &github_token(),
        "n899",
        "Post review",
        "Retry",
        "data-live",
    ]);
    admin.get(&format!("{review}?file=src%2Fcart.py")).is(200).has(&["n899", "Start the loop"]);
}

#[test]
fn a_running_review_shows_its_jobs_and_is_cancelled_and_retried() {
    let gate = Gate::new();
    let world = held_by(&gate);
    let mut server = Server::with(&world, &[]);
    let id = server.submit(&[]);
    let (review, mut admin) =
        (format!("/reviews/{id}"), Visitor::signed_in(&server, &server.admin));
    world.model.wait_for(|calls| calls.len() == 3);
    admin.get(&review).has(&["data-live=\"follow\"", "0 of 3 done", "def total"]);
    admin.get(&format!("{review}/live")).has(&["under-way", "Running", "correctness"]);
    admin.post(&format!("{review}/retry"), &[]).is(409).has(&["still running"]);

    admin.post(&format!("{review}/cancel"), &[]).is(303);
    admin.get(&review).has(&["<h2>Cancelled", "Retry what failed"]).lacks(&["verdict good"]);
    gate.open();
    admin.post(&format!("{review}/retry"), &[]).is(303);
    server.json(&["show", &id, "--wait"], 0);
    admin.get(&review).has(&["verdict good", "4 of 4 done"]);

    // A browser keeps its connection open between two looks.
    let _idle = std::net::TcpStream::connect(admin.base.trim_start_matches("http://")).unwrap();
    server.process.signal(Signal::SIGTERM);
    assert_eq!(server.process.wait(), Some(0));
    assert!(!server.process.log().contains("with work in hand, which"));
}

#[test]
fn a_dead_job_is_seen_by_its_tenant_and_retried_with_the_scope_for_it() {
    let world = failing_once();
    let server = Server::with(&world, &[]);
    let id = server.submit(&["--repo", "acme/shop"]);
    server.json(&["show", &id, "--wait"], 3);
    let (review, retry) = (format!("/reviews/{id}"), format!("/reviews/{id}/retry"));
    let visitor = |name, scope, repositories| {
        Visitor::signed_in(&server, &server.token(name, scope, repositories))
    };

    let mut stranger = visitor("stranger", "admin", "other/*");
    stranger.get("/dead-jobs").has(&["No dead jobs"]).lacks(&[&id]);
    let missing = stranger.get("/reviews/none").is(404).html;
    for path in [&review, &format!("{review}/live"), &format!("{review}/add"), &retry] {
        assert_eq!(stranger.get(path).is(404).html, missing);
    }
    assert_eq!(stranger.post(&retry, &[]).is(404).html, missing);
    Visitor::of(&server.process).get(&format!("{review}/live")).is(303);

    let mut reader = visitor("reader", "read", "acme/*");
    reader.get("/dead-jobs").has(&[&id, "security", "401"]).lacks(&[&retry]);
    reader.get(&review).has(&["Not reviewed", "Partial"]).lacks(&[&retry, "verdict good"]);
    reader.post(&retry, &[]).is(403).has(&["scope submit"]);

    let mut submitter = visitor("submitter", "submit", "acme/shop");
    submitter.get("/dead-jobs").has(&[&retry]);
    assert_eq!(submitter.post(&retry, &[]).is(303).header("location"), review);
    assert_eq!(server.json(&["show", &id, "--wait"], 0)["coverage"], "complete");
    submitter.get("/dead-jobs").has(&["No dead jobs"]);
}
