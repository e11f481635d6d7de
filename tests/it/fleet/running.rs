//! Starting, stopping and steering the roles.

use conclave_standins::{Call, Reply};
use nix::sys::signal::Signal;

use super::{EACH_ONCE, holding, paid_for};
use crate::support::fleet::{Fleet, Roles};
use crate::support::process::eventually;
use crate::support::{Run, World};

#[test]
fn cancelling_hangs_up_the_calls_in_flight() {
    let (world, _shut) = holding(&EACH_ONCE);
    let fleet = Fleet::new(world, &[]);
    let _roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    fleet.world.model.wait_for(|calls| calls.len() == 3);
    fleet.client(&["cancel", &id]).run().exited(0);
    fleet.world.model.wait_for(|calls| calls.iter().all(|call| call.hung_up));
    assert_eq!(fleet.report(&id, 3)["state"], "cancelled");
    assert_eq!(fleet.world.model.calls().len(), 3);
}

#[test]
fn a_worker_takes_no_more_than_its_slots_and_leaves_the_rest_to_others() {
    let (world, gate) = holding(&EACH_ONCE);
    let fleet = Fleet::new(world, &[]);
    let _others = ["gateway", "aggregator"].map(|name| fleet.start(name, &[]));
    let _small =
        fleet.start("worker", &[("CONCLAVE_CONCURRENCY", "2"), ("CONCLAVE_API_KEY", "small")]);
    let ids = [fleet.submit(&[]), fleet.submit(&[])];
    fleet.world.model.wait_for(|calls| calls.len() >= 2);
    eventually("both reviews are planned", || fleet.count_jobs("state <> 'waiting'") == 6);

    let _large = fleet.start("worker", &[]);
    let calls = fleet.world.model.wait_for(|calls| calls.len() == 6);
    let is_small = |call: &&Call| call.header("authorization") == Some("Bearer small");
    assert_eq!(calls.iter().filter(is_small).count(), 2);
    gate.open();
    ids.iter().for_each(|id| fleet.completes(id));
}

#[test]
fn a_stopped_worker_finishes_its_jobs_and_takes_no_more() {
    let (world, gate) = holding(&EACH_ONCE);
    let fleet = Fleet::new(world, &[("CONCLAVE_DRAIN_TIMEOUT", "10m")]);
    let mut roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    fleet.world.model.wait_for(|calls| calls.len() == 3);
    roles.worker.signal(Signal::SIGTERM);
    readiness_becomes(&mut roles, [200, 503, 200]);
    gate.open();
    assert_eq!(roles.worker.wait(), Some(0));
    assert_eq!(fleet.world.model.calls().len(), 3);

    roles.worker.restart();
    fleet.completes(&id);
    assert_eq!(paid_for(&fleet.world, &id), EACH_ONCE);
}

#[test]
fn jobs_that_outlast_the_drain_are_handed_back_and_lose_no_attempt() {
    let (world, gate) = holding(&EACH_ONCE);
    let settings = [("CONCLAVE_DRAIN_TIMEOUT", "100ms"), ("CONCLAVE_MAX_ATTEMPTS", "1")];
    let fleet = Fleet::new(world, &settings);
    let mut roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    fleet.world.model.wait_for(|calls| calls.len() == 3);
    roles.each().iter().for_each(|role| role.signal(Signal::SIGTERM));
    assert_eq!(roles.each().map(|role| role.wait()), [Some(0); 3]);
    fleet.world.model.wait_for(|calls| calls.iter().all(|call| call.hung_up));

    gate.open();
    roles.each().into_iter().for_each(|role| _ = role.restart());
    fleet.completes(&id);
}

#[test]
fn the_roles_wait_for_their_servers_and_say_truly_whether_they_are_ready() {
    let mut fleet = Fleet::new(World::with_cart(|_| Reply::clean()), &[]);
    fleet.nats.kill();
    fleet.postgres.kill();
    let mut roles = fleet.spawn_roles();
    readiness_becomes(&mut roles, [503, 503, 503]);
    fleet.nats.restart();
    readiness_becomes(&mut roles, [503, 200, 503]);
    fleet.postgres.restart();
    readiness_becomes(&mut roles, [200, 200, 200]);

    fleet.postgres.kill();
    readiness_becomes(&mut roles, [503, 200, 503]);
    assert!(roles.gateway.get("/readyz").unwrap().1.contains("database"));
    fleet.postgres.restart();
    readiness_becomes(&mut roles, [200, 200, 200]);

    fleet.nats.kill();
    readiness_becomes(&mut roles, [503, 503, 503]);
    assert!(roles.worker.get("/readyz").unwrap().1.contains("NATS"));
    // Intake needs only the store.
    let id = fleet.submit(&[]);
    fleet.nats.restart();
    readiness_becomes(&mut roles, [200, 200, 200]);
    fleet.completes(&id);
}

/// Of the gateway, the worker and the aggregator, all of which stay alive.
#[track_caller]
fn readiness_becomes(roles: &mut Roles, wanted: [u16; 3]) {
    let mut statuses = |path| roles.each().map(|role| role.get(path).map(|(status, _)| status));
    eventually(&format!("/readyz gives {wanted:?}"), || statuses("/readyz") == wanted.map(Some));
    assert_eq!(statuses("/healthz"), [Some(200); 3]);
}
