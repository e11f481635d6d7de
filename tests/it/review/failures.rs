//! A model that fails or rambles, and a user who gives up.

use std::time::Duration;

use conclave_standins::{ModelStandin, Reply};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn a_review_whose_calls_all_fail_has_failed_and_still_prints_its_report() {
    let unreadable = [
        Reply::text("Looks good to me!"),
        Reply::text("{}"),
        Reply::text(r#"{"findings": ["#).cut_off(),
    ];
    let unanswered = [
        Reply::status(500, "down"),
        Reply::only_reasoning(r#"{"findings": []}"#),
        Reply::clean().broken(),
    ];
    for reply in unreadable.into_iter().chain(unanswered).chain([Reply::clean().declined()]) {
        let world = World::with_cart(move |_| reply.clone());
        let report = world.review(&[], 1);
        assert_eq!(
            [&report["state"], &report["coverage"], &report["action"]],
            ["failed", "failed", "COMMENT_ONLY"]
        );
        assert_eq!(column(&report["passes"], "status")[1..], ["error"; 4]);
        assert!(world.model.calls().len() <= 12);
    }
}

#[test]
fn one_failed_pass_is_named_and_the_others_still_report() {
    let others = only("correctness", Reply::findings(vec![off_by_one("minor")]));
    let world = World::with_cart(move |call| {
        if call.pass == "security" { Reply::status(500, "down") } else { others(call) }
    });
    let report = world.review(&[], 3);
    assert_eq!([&report["coverage"], &report["action"]], ["partial", "COMMENT_ONLY"]);
    assert_eq!(column(&report["findings"], "id"), ["logic-001"]);
    assert_eq!(column(&report["unreviewed"], "pass"), ["security"]);
    assert!(column(&report["unreviewed"], "reason")[0].contains("500"));
}

#[test]
fn a_wrong_key_is_not_tried_twice() {
    let world = World::with_model(ModelStandin::builder().key("right").start(|_| Reply::clean()));
    world.repo.write("src/cart.py", CART);
    let ran = world.command(&["review"]).env("CONCLAVE_API_KEY", "not-the-key").run().exited(1);
    assert!(
        ran.stdout.contains("CONCLAVE_API_KEY") && !ran.stdout.contains("not-the-key"),
        "{}",
        ran.stdout
    );
    assert_eq!(world.model.calls().len(), 4);
}

#[test]
fn a_silent_model_times_out() {
    let world = World::with_cart(|_| Reply::silence());
    let report = world
        .command(&["review", "--format=json"])
        .env("CONCLAVE_MODEL_TIMEOUT", "50ms")
        .run()
        .report(1);
    assert!(report["reason"].as_str().unwrap().contains("CONCLAVE_MODEL_TIMEOUT"), "{report}");
}

#[test]
fn a_rate_limit_is_waited_out_unless_it_is_too_long() {
    let limited = |seconds| Reply::status(429, "slow down").header("retry-after", seconds);
    let world =
        World::with_cart(move |call| if call.nth == 0 { limited(1) } else { Reply::clean() });
    world.review(&["--pass", "security"], 0);
    let calls = world.model.calls();
    assert!(calls[1].started_at - calls[0].started_at >= Duration::from_secs(1));

    let world = World::with_cart(move |_| limited(3_600));
    assert_eq!(world.review(&[], 1)["state"], "failed");
}

#[test]
fn a_usable_answer_is_used_however_it_is_dressed_and_the_rest_is_recorded() {
    let findings = json!([
        off_by_one("major"),
        {"label": "major", "line_start": 2, "title": "No place", "body": "…", "confidence": 0.9},
        {"label": "minor", "file": "src/cart.py", "line_start": "5", "title": "Round \u{1b}[2Jit", "body": "…", "confidence": "0.8"},
        {"label": "critical", "file": "src/example/widget.rs", "line_start": 1, "title": "Invented", "body": "…", "confidence": 1},
    ]);
    let reply = json!({"summary": "Fine.", "findings": findings});
    let text = format!(
        "<think>first guess {{\"findings\": []}}</think>Hello!\n```json\n{reply}\n```\nGoodbye."
    );
    let world = World::with_cart(only("correctness", Reply::text(text)));
    let report = world.review(&[], 0);
    assert_eq!(column(&report["findings"], "line_start"), ["3", "5"]);
    assert_eq!(column(&report["dropped"], "title"), ["No place", "Invented"]);
    let shown = world.run(&["review"]).stdout;
    assert!(
        !["first guess", "Hello", "Goodbye", "\x1b"].iter().any(|text| shown.contains(text)),
        "{shown}"
    );
}

#[test]
fn an_interrupt_ends_the_calls_and_the_review() {
    let world = World::with_cart(|_| Reply::silence());
    let review = world.command(&["review"]).spawn().unwrap();
    world.model.wait_for(|calls| calls.len() == 3);
    signal(&review, Signal::SIGINT);
    assert_eq!(Ran::from(review.wait_with_output().unwrap()).exited(130).stdout, "");
    world.model.wait_for(|calls| calls.iter().all(|call| call.hung_up));
    assert!(stored_text(&world.path("home/conclave.db")).contains(r#""state":"cancelled""#));
}

#[test]
fn a_home_that_cannot_be_used_costs_only_the_record() {
    let world = World::with_cart(|_| Reply::clean());
    std::fs::write(world.path("home"), "a file, where a folder should be").unwrap();
    let ran = world.run(&["review", "--format=json"]);
    assert!(ran.stderr.contains("CONCLAVE_HOME"), "{}", ran.stderr);
    assert_eq!(ran.report(0)["action"], "APPROVE");
}
