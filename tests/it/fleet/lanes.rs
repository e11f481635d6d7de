//! Lanes, from the command line to the order of a worker's calls. benches/fairness.rs measures the times.

use conclave_standins::{Gate, Reply};

use crate::support::fleet::Fleet;
use crate::support::process::eventually;
use crate::support::{Run, World};

#[test]
fn a_later_review_in_a_higher_lane_or_of_another_repository_passes_a_backlog() {
    let gate = Gate::new();
    let reply = Reply::clean().held_by(&gate);
    let fleet =
        Fleet::new(World::with_cart(move |_| reply.clone()), &[("CONCLAVE_CONCURRENCY", "1")]);
    let _roles = fleet.start_roles();
    let submit = |repository, lane| {
        let mut submit = fleet.client(&["submit", "--repo", repository, "--lane", lane]);
        submit.run().exited(0).stdout.trim().to_owned()
    };
    let backlog = [(); 8].map(|()| submit("acme/shop", "normal"));
    let (bulk, other) = (submit("acme/old", "bulk"), submit("acme/blog", "normal"));
    let person = submit("acme/shop", "interactive");
    eventually("all are planned", || fleet.count_jobs("TRUE") == 11 * 3);
    gate.open();
    fleet.completes(&bulk);

    let calls = fleet.world.model.calls();
    let first = |id: &String| calls.iter().position(|call| call.review == *id).unwrap();
    let last = |id: &String| calls.iter().rposition(|call| call.review == *id).unwrap();
    assert!(first(&person) < first(&other));
    assert!(last(&person).max(last(&other)) < last(&backlog[4]));
    assert!(first(&backlog[7]) < first(&bulk));
}

#[test]
fn a_key_gives_the_same_review_in_any_lane() {
    let fleet = Fleet::new(World::with_cart(|_| Reply::clean()), &[]);
    let _gateway = fleet.start("gateway", &[]);
    let submit = |lane| fleet.submit(&["--key", "once", "--lane", lane]);
    assert_eq!(submit("bulk"), submit("interactive"));
}
