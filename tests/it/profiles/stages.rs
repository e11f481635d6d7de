//! Fan-out, marks and disputes, from the terminal.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use conclave_standins::{Call, Reply, default_script};
use serde_json::{Value, json};

use crate::support::{CART, Run, World, column, id, off_by_one};

fn json_of(world: &World, args: &[&str], code: i32) -> Value {
    world.run(&[args, &["--format", "json"]].concat()).report(code)
}

#[test]
fn slices_fan_out_unseen_by_each_other_and_a_retry_runs_the_one_that_failed() {
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let world = World::with_cart(move |call: &Call| match call.pass.as_str() {
        "triage" => Reply::json(json!({"summary": "Listed.", "findings": [], "slices": [
            {"name": "running amount", "about": "The sum."}, {"name": "price cache", "about": "Prices."},
        ]})),
        "slice" if call.prompt.contains("price cache") && down.load(Ordering::SeqCst) => {
            Reply::status(400, "refused")
        }
        _ => default_script(call),
    });
    let report = world.review(&["--profile", "trace", "--tier", "hard"], 3);
    assert_eq!(column(&report["slices"], "name"), ["running amount", "price cache"]);
    assert!(report["slices"][0]["skipped"].is_null() && report["slices"][1]["skipped"].is_string());

    is_down.store(false, Ordering::SeqCst);
    let before = world.model.calls().len();
    let report = json_of(&world, &["retry", id(&report)], 0);
    assert_eq!((&report["coverage"], world.model.calls().len()), (&json!("complete"), before + 1));
    assert!(!world.sent().contains("Look at this line again"));
}

#[test]
fn a_dispute_waits_for_a_fresh_reviewer_and_prints_what_came_of_it() {
    let world = World::with_cart(|call| match call.pass.as_str() {
        "correctness" => Reply::findings(vec![off_by_one("blocker")]),
        "dispute" => {
            let verdict = if call.prompt.contains("is a header") { "refuted" } else { "confirmed" };
            Reply::json(
                json!({"verdicts": [{"id": "logic-001", "verdict": verdict, "reason": "Seen."}]}),
            )
        }
        "verify" => default_script(call),
        _ => Reply::clean(),
    });
    let first = world.review(&[], 2);
    let dispute = |objection| ["dispute", id(&first), "logic-001", objection];
    world.command_without_model(&dispute("No.")).run().refused(&["CONCLAVE_MODEL"]);
    world.run(&dispute(" ")).refused(&["needs an objection"]);

    let upheld = json_of(&world, &dispute("I doubt it."), 2);
    assert!(upheld["findings"][0]["notes"][0].as_str().unwrap().contains("upheld"));
    let refuted = json_of(&world, &dispute("The first item is a header."), 0);
    assert_eq!(column(&refuted["dropped"], "id"), ["logic-001"]);
    assert_eq!(column(&refuted["decisions"], "decision"), ["dispute"; 2]);
}

#[test]
fn marks_lift_a_refusal_and_carry_over_to_the_next_run() {
    let world = World::new(|call| {
        let mut bug = off_by_one("must-fix");
        (bug["category"], bug["fix"]) = (json!("bug"), json!("Start at 0."));
        let edge = json!({
            "label": "should-fix", "category": "edge-case", "file": "src/cart.py", "line_start": 5,
            "title": "Round the amount", "body": "Cents drift.", "fix": "Round it.", "confidence": 0.9,
        });
        if call.pass == "open" { Reply::findings(vec![bug, edge]) } else { Reply::clean() }
    });
    world.repo.write("spec.md", "Sum the cart.\n").write("plan.md", "Loop.\n").commit("Plan it");
    world.repo.write("src/cart.py", CART).commit("Sum the cart");
    let ship = |status, code| {
        let papers = ["--spec", "spec.md", "--plan", "plan.md", "--verify-status", status];
        world.review(&[&["HEAD~1..HEAD", "--profile", "ship"], &papers[..]].concat(), code)
    };
    assert_eq!(ship("fail", 3)["release"]["verdict"], "blocked");
    assert_eq!(world.model.calls().len(), 0);

    let first = ship("pass", 2);
    let review = id(&first);
    world.run(&["mark", review, "ship-001", "--deferred", "T-1"]).refused(&["cannot be deferred"]);
    json_of(&world, &["mark", review, "ship-002", "--deferred", "T-1"], 2);
    let marked = json_of(&world, &["mark", review, "ship-001", "--addressed"], 0);
    assert_eq!(marked["release"]["verdict"], "ready-to-ship");

    let next = ship("pass", 2);
    assert_eq!(next["release"]["reopened"], json!(["ship-001"]));
    assert_eq!(column(&next["release"]["marked"], "mark"), [r#"{"deferred":{"ticket":"T-1"}}"#]);
    assert!(ship("fail", 2)["release"]["refusals"].to_string().contains("no longer passes"));
}
