//! `cancel` and `retry`, on a server and on the local store.

use std::sync::atomic::{AtomicBool, Ordering};

use conclave_standins::{Call, Gate};
use nix::sys::signal::Signal;

use super::server::*;

/// The pass `security` is refused once, in a way that no later attempt would be made for.
pub(crate) fn failing_once() -> World {
    let failed = AtomicBool::new(false);
    World::with_cart(move |call| {
        let fails = call.pass == "security" && !failed.swap(true, Ordering::Relaxed);
        if fails { Reply::status(401, "bad key") } else { Reply::clean() }
    })
}

fn all_hung_up(calls: &[Call]) -> bool {
    calls.iter().all(|call| call.hung_up)
}

fn only_review(world: &World) -> String {
    let [id] = column(&world.run(&["list", "--format=json"]).report(0), "id").try_into().unwrap();
    id
}

#[test]
fn cancel_stops_the_calls_and_retry_takes_the_review_up_again() {
    let gate = Gate::new();
    let world = held_by(&gate);
    let server = Server::start(&world);
    let id = server.submit(&[]);
    world.model.wait_for(|calls| calls.len() == 3);
    server.run(&["retry", &id]).refused(&["still running"]);
    server.run(&["cancel", &id]).exited(0);
    server.run(&["cancel", &id]).exited(0);
    world.model.wait_for(all_hung_up);
    assert_eq!(server.json(&["show", &id, "--wait"], 3)["state"], "cancelled");

    gate.open();
    assert_eq!(server.json(&["retry", &id, "--wait"], 0)["action"], "APPROVE");
    server.run(&["cancel", &id]).refused(&["already ended"]);
    server.run(&["retry", &id]).refused(&["no job"]);
}

#[test]
fn a_dead_job_is_listed_and_a_retry_pays_for_it_alone() {
    let world = failing_once();
    let server = Server::start(&world);
    let id = server.submit(&[]);
    server.json(&["show", &id, "--wait"], 3);
    let dead = server.json(&["list", "--dead"], 0);
    assert_eq!([&dead[0]["review"], &dead[0]["pass"]], [&*id, "security"]);
    assert_eq!(server.json(&["retry", &id, "--wait"], 0)["coverage"], "complete");
    assert_eq!(world.model.calls().len(), 5);
    assert_eq!(column(&server.json(&["list", "--dead"], 0), "pass"), [""; 0]);
}

#[test]
fn a_server_obeys_a_cancel_and_a_retry_in_its_local_store() {
    let gate = Gate::new();
    let world = held_by(&gate);
    let server = Server::with(&world, &[("CONCLAVE_JOB_LEASE", "2s")]);
    let id = server.submit(&[]);
    world.model.wait_for(|calls| calls.len() >= 3);
    world.run(&["cancel", &id]).exited(0);
    world.model.wait_for(all_hung_up);
    gate.open();
    assert_eq!(world.run(&["retry", &id, "--wait", "--format=json"]).report(0)["state"], "done");
}

#[test]
fn a_terminal_retries_its_own_failed_review_and_a_server_does_not() {
    let world = failing_once();
    world.review(&[], 3);
    let id = only_review(&world);
    Server::start(&world).run(&["retry", &id]).refused(&["terminal"]);
    world.command_without_model(&["retry", &id]).run().refused(&["CONCLAVE_MODEL"]);
    assert_eq!(world.run(&["retry", &id, "--format=json"]).report(0)["coverage"], "complete");
    assert_eq!(world.model.calls().len(), 5);
    world.run(&["retry", &id]).refused(&["no job"]);
}

#[test]
fn a_terminals_review_can_be_retried_however_it_was_cut_short() {
    for cut in [Some(Signal::SIGINT), Some(Signal::SIGKILL), None] {
        let gate = Gate::new();
        let world = held_by(&gate);
        let mut review = world.command(&["review"]).spawn().unwrap();
        world.model.wait_for(|calls| calls.len() == 3);
        let id = only_review(&world);
        match cut {
            Some(cut) => signal(&review, cut),
            None => drop(world.run(&["cancel", &id]).exited(0)),
        }
        review.wait().unwrap();
        if cut == Some(Signal::SIGKILL) {
            world.run(&["retry", &id]).refused(&["conclave cancel"]);
            world.run(&["cancel", &id]).exited(0);
        }
        gate.open();
        assert_eq!(world.run(&["retry", &id, "--format=json"]).report(0)["action"], "APPROVE");
    }
}
