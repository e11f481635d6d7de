//! A provider's limits, held by all the workers together. benches/limits.rs measures their use.

use conclave_queue::names;
use conclave_standins::{ModelStandin, NatsServer, Reply};

use super::tap::Tap;
use crate::support::fleet::Fleet;
use crate::support::process::{Process, eventually};
use crate::support::{CART, Run, World};

const RPM: (&str, &str) = ("CONCLAVE_RPM", "480");
/// A call to the stand-in takes `TOKENS`, so this is as many calls as `RPM`.
const TPM: (&str, &str) = ("CONCLAVE_TPM", "960000");
const TOKENS: (usize, usize) = (1_800, 200);
const LEASE: (&str, &str) = ("CONCLAVE_JOB_LEASE", "3s");

fn enforcing((name, limit): (&str, &str)) -> World {
    let limit = |wanted| limit.parse().ok().filter(|_| name == wanted);
    let standin = ModelStandin::builder().limits(limit(RPM.0), limit(TPM.0));
    let world = World::with_model(standin.start(|_| Reply::clean().usage(TOKENS.0, TOKENS.1)));
    world.repo.write("src/cart.py", CART);
    world
}

/// Ten reviews wait for the workers. Of several, one is killed after a third of the calls.
fn refused(world: World, settings: &[(&'static str, &'static str)], workers: usize) -> usize {
    let fleet = Fleet::new(world, settings);
    let _roles = ["gateway", "aggregator"].map(|name| fleet.start(name, &[]));
    let ids = Vec::from_iter((0..10).map(|_| fleet.submit(&[])));
    let mut workers = Vec::from_iter((0..workers).map(|_| Process::start(fleet.role("worker"))));
    fleet.world.model.wait_for(|calls| calls.len() >= 13);
    if workers.len() > 1 {
        workers[0].kill();
    }
    ids.iter().for_each(|id| fleet.completes(id));
    let traffic = fleet.world.model.traffic();
    assert!(traffic.served.len() >= 40);
    traffic.refused
}

#[test]
fn workers_that_are_not_told_of_a_limit_pass_it() {
    assert!(refused(enforcing(RPM), &[], 1) > 0);
}

#[test]
fn one_worker_never_passes_the_request_limit() {
    assert_eq!(refused(enforcing(RPM), &[RPM], 1), 0);
}

#[test]
fn one_worker_never_passes_the_token_limit() {
    assert_eq!(refused(enforcing(TPM), &[TPM], 1), 0);
}

#[test]
fn eight_workers_never_pass_the_request_limit_though_one_is_killed() {
    assert_eq!(refused(enforcing(RPM), &[RPM, LEASE], 8), 0);
}

#[test]
fn eight_workers_never_pass_the_token_limit_though_one_is_killed() {
    assert_eq!(refused(enforcing(TPM), &[TPM, LEASE], 8), 0);
}

#[test]
fn the_limit_holds_while_nats_loses_its_data() {
    let mut fleet = Fleet::new(enforcing(RPM), &[RPM, LEASE]);
    let _roles = ["gateway", "aggregator", "worker", "worker"].map(|name| fleet.start(name, &[]));
    let ids = Vec::from_iter((0..6).map(|_| fleet.submit(&[])));
    fleet.world.model.wait_for(|calls| calls.len() >= 6);
    fleet.nats.delete_data();
    fleet.nats.restart();
    ids.iter().for_each(|id| fleet.completes(id));
    assert_eq!(fleet.world.model.traffic().refused, 0);
}

#[test]
fn a_429_holds_back_a_worker_that_starts_later_and_uses_no_attempt() {
    let world = World::with_cart(|_| Reply::status(429, "{}").header("retry-after", 3600));
    let fleet = Fleet::new(world, &[("CONCLAVE_CONCURRENCY", "1"), ("CONCLAVE_MAX_ATTEMPTS", "1")]);
    let tap = Tap::connect(&fleet.nats.url()).record(names::LIMITS);
    let mut roles = fleet.start_roles();
    let handed_back = || fleet.count_jobs("state = 'waiting' AND outcome IS NOT NULL");
    fleet.submit(&[]);
    eventually("the 429 is shared", || tap.count(names::LIMITS) > 0 && handed_back() == 3);
    roles.worker.restart();
    fleet.submit(&[]);
    eventually("the next review's jobs are handed back", || handed_back() == 6);
    assert_eq!((fleet.world.model.calls().len(), fleet.count_jobs("attempts > 0")), (1, 0));
}

#[test]
fn a_worker_that_is_denied_the_limits_works_while_none_is_set() {
    let nats = NatsServer::start_with(
        r#"authorization { users: [{ user: fleet, password: a, permissions: {
            publish: { deny: ["conclave.limits", "conclave.limits.*", "$JS.API.STREAM.*.CONCLAVE_LIMITS", "$JS.API.STREAM.MSG.GET.*"] }
            subscribe: { deny: "conclave.limits" }
        } }] }"#,
    );
    let world = World::with_cart(|call| match (call.pass.as_str(), call.nth) {
        ("security", 0) => Reply::status(429, "{}"),
        _ => Reply::clean(),
    });
    let fleet = Fleet::on(nats.url().replace("//", "//fleet:a@"), nats, world, &[]);
    let roles = fleet.start_roles();
    fleet.completes(&fleet.submit(&[]));
    eventually("it says what to allow", || roles.worker.log().contains(names::LIMITS_STREAM));
    assert!(!roles.worker.log().contains("NATS denies"));
}

#[test]
fn a_terminal_keeps_to_the_limit_too() {
    let world = enforcing((RPM.0, "120"));
    world.command(&["review"]).env(RPM.0, "120").run().exited(0);
    let traffic = world.model.traffic();
    assert_eq!((traffic.served.len(), traffic.refused), (4, 0));
}

#[test]
fn a_review_that_cannot_fit_the_token_limit_fails_at_once_with_the_cure() {
    let world = World::with_cart(|_| Reply::clean());
    let report = world.command(&["review", "--format=json"]).env(TPM.0, "500").run().report(1);
    assert!(report.to_string().contains("500 tokens a minute: raise CONCLAVE_TPM"), "{report:#}");
    assert_eq!(world.model.calls().len(), 0);
}

#[test]
fn a_wrong_limit_stops_the_role_at_start() {
    let world = World::with_cart(|_| Reply::clean());
    for (name, value) in [(RPM.0, "0"), (RPM.0, "fast"), (TPM.0, "-1"), (TPM.0, "99999999999")] {
        let ran = world.command(&["serve"]).env(name, value).run().exited(1);
        assert!(ran.stderr.contains(name) && ran.stderr.contains("whole number"), "{ran:?}");
    }
}
