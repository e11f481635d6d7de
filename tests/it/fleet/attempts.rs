//! What uses up a job's attempts, and what does not.

use conclave_queue::names;
use conclave_standins::{Gate, Reply};
use nix::sys::signal::Signal;
use serde_json::json;

use super::tap::Tap;
use super::{EACH_ONCE, holding, paid_for};
use crate::support::fleet::{Fleet, SHORT_LEASE};
use crate::support::process::eventually;
use crate::support::{Run, World, column};

const ONE_ATTEMPT: (&str, &str) = ("CONCLAVE_MAX_ATTEMPTS", "1");

#[test]
fn a_job_that_waits_for_many_leases_loses_no_attempt() {
    let fleet = Fleet::new(World::with_cart(|_| Reply::clean()), &[ONE_ATTEMPT]);
    let _gateway = fleet.start("gateway", &[]);
    let mut hasty = fleet.start("aggregator", &[("CONCLAVE_JOB_LEASE", "100ms")]);
    let tap = Tap::connect(&fleet.nats.url()).record(names::TICKETS);
    let id = fleet.submit(&[]);
    // Each of the three tickets is sent again after every lease's time.
    eventually("ten leases have passed", || tap.count(names::TICKETS) > 3 * 10);
    assert_eq!(fleet.count_jobs("state = 'offered' AND attempts = 0"), 3);

    // No job could be sure to finish under so short a lease.
    hasty.kill();
    let _others = ["aggregator", "worker"].map(|name| fleet.start(name, &[]));
    fleet.completes(&id);
    assert_eq!(paid_for(&fleet.world, &id), EACH_ONCE);
}

#[test]
fn a_job_that_runs_for_many_leases_runs_once() {
    let (world, gate) = holding(&["conventions"]);
    let fleet = Fleet::new(world, &[("CONCLAVE_JOB_LEASE", "3s")]);
    let _roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    fleet.world.model.wait_for(|calls| calls.len() == 4);
    let tap = Tap::connect(&fleet.nats.url()).record(names::QUESTIONS);
    // It is renewed three times in a lease, and the three jobs before it ask once more each.
    eventually("three leases have passed", || tap.count(names::QUESTIONS) > 3 * 3 + 3);
    gate.open();
    fleet.completes(&id);
    assert_eq!(paid_for(&fleet.world, &id), EACH_ONCE);
}

#[test]
fn a_job_that_keeps_killing_its_worker_ends_as_an_error_and_is_retried_alone() {
    let (world, gate) = holding(&["security"]);
    let settings = [SHORT_LEASE, ("CONCLAVE_MAX_ATTEMPTS", "3"), ("CONCLAVE_CONCURRENCY", "1")];
    let fleet = Fleet::new(world, &settings);
    let mut roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    for nth in 0..3 {
        let model = &fleet.world.model;
        model.wait_for(|calls| calls.iter().any(|call| call.pass == "security" && call.nth == nth));
        roles.worker.restart();
    }
    let report = fleet.report(&id, 3);
    assert_eq!([&report["coverage"], &report["action"]], ["partial", "COMMENT_ONLY"]);
    assert_eq!(column(&report["unreviewed"], "pass"), ["security"]);
    let dead = || fleet.client(&["list", "--dead", "--format=json"]).run().report(0);
    let [job] = dead().as_array().unwrap().clone().try_into().unwrap();
    assert_eq!(json!([job["review"], job["pass"], job["attempts"]]), json!([id, "security", 3]));
    assert!(job["error"].as_str().unwrap().contains("may have crashed"), "{job}");

    let before = fleet.world.model.calls().len();
    gate.open();
    fleet.client(&["retry", &id]).run().exited(0);
    fleet.completes(&id);
    assert!(fleet.world.model.calls()[before..].iter().all(|call| call.pass == "security"));
    assert_eq!(dead(), json!([]));
}

#[test]
fn a_job_that_keeps_killing_its_worker_takes_no_other_job_with_it() {
    let world = World::with_cart(|call| match (call.pass.as_str(), call.nth) {
        ("conventions", _) => Reply::clean(),
        ("security", _) | (_, ..2) => Reply::silence(),
        // Long enough to be in flight at the last crash, if it ran beside the culprit.
        _ => Reply::clean().after(std::time::Duration::from_millis(500)),
    });
    let fleet = Fleet::new(world, &[SHORT_LEASE, ("CONCLAVE_MAX_ATTEMPTS", "3")]);
    let mut roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    for calls in [3, 6] {
        fleet.world.model.wait_for(|all| all.len() == calls);
        roles.worker.restart();
    }
    fleet
        .world
        .model
        .wait_for(|calls| calls.iter().any(|call| call.pass == "security" && call.nth == 2));
    roles.worker.restart();
    assert_eq!(column(&fleet.report(&id, 3)["unreviewed"], "pass"), ["security"]);
}

#[test]
fn waiting_for_a_rate_limit_uses_no_attempt() {
    // More than one attempt waits out by itself.
    let world = World::with_cart(|call| match (call.pass.as_str(), call.nth) {
        ("conventions", ..15) => Reply::status(429, "slow down").header("retry-after-ms", 1),
        _ => Reply::clean(),
    });
    let fleet = Fleet::new(world, &[ONE_ATTEMPT]);
    let _roles = fleet.start_roles();
    fleet.completes(&fleet.submit(&[]));
    assert_eq!(fleet.count_jobs("pass = 'conventions' AND offers > 1 AND attempts = 1"), 1);
}

#[test]
fn a_worker_that_was_frozen_gives_up_the_job_that_another_has_taken() {
    let (first, second) = (Gate::new(), Gate::new());
    let gates = [first, second.clone()];
    let world = World::with_cart(move |call| match call.pass.as_str() {
        "conventions" => Reply::clean().held_by(&gates[call.nth.min(1)]),
        _ => Reply::clean(),
    });
    let fleet = Fleet::new(world, &[SHORT_LEASE]);
    let roles = fleet.start_roles();
    let (id, model) = (fleet.submit(&[]), &fleet.world.model);
    model.wait_for(|calls| calls.iter().any(|call| call.pass == "conventions"));
    roles.worker.signal(Signal::SIGSTOP);
    let _other = fleet.start("worker", &[]);
    model.wait_for(|calls| calls.iter().any(|call| call.pass == "conventions" && call.nth == 1));
    roles.worker.signal(Signal::SIGCONT);
    model.wait_for(|calls| calls.iter().any(|call| call.pass == "conventions" && call.hung_up));
    second.open();
    fleet.completes(&id);
}

#[test]
fn a_review_ends_at_its_deadline_and_its_calls_with_it() {
    let (world, _shut) = holding(&EACH_ONCE);
    let fleet = Fleet::new(world, &[("CONCLAVE_REVIEW_DEADLINE", "2s")]);
    let _roles = fleet.start_roles();
    let report = fleet.report(&fleet.submit(&[]), 1);
    assert_eq!([&report["state"], &report["action"]], ["failed", "COMMENT_ONLY"]);
    assert!(report.to_string().contains("deadline"), "{report:#}");
    fleet.world.model.wait_for(|calls| calls.iter().all(|call| call.hung_up));
}
