//! Whatever dies, an accepted review ends complete, and a stored result is not paid for again.

use std::net::TcpListener;

use conclave_queue::names;
use conclave_standins::{Gate, NatsCluster, Relay, Reply};

use super::tap::Tap;
use super::{EACH_ONCE, holding, paid_for, serve};
use crate::support::World;
use crate::support::fleet::{self, Fleet, Roles, SHORT_LEASE};
use crate::support::process::eventually;

const ONE_SLOT: (&str, &str) = ("CONCLAVE_CONCURRENCY", "1");

/// One review has three results stored and its last call in flight. Another waits for the only slot.
struct MidReview {
    ids: [String; 2],
    paid: Vec<String>,
}

impl MidReview {
    fn reach(world: &World, submit: impl Fn() -> String) -> Self {
        let first = submit();
        world.model.wait_for(|calls| calls.iter().any(|call| call.pass == "conventions"));
        Self { paid: stored_passes(world, &first), ids: [first, submit()] }
    }

    fn ends_well(self, world: &World, report: impl Fn(&str) -> serde_json::Value) {
        self.ids.iter().for_each(|id| fleet::assert_complete(&report(id)));
        assert_eq!(stored_passes(world, &self.ids[0]), self.paid);
    }
}

fn stored_passes(world: &World, id: &str) -> Vec<String> {
    paid_for(world, id).into_iter().filter(|pass| pass != "conventions").collect()
}

fn survives(fault: impl FnOnce(&mut Fleet, &mut Roles)) {
    let (world, gate) = holding(&["conventions"]);
    survives_on(Fleet::new(world, &[SHORT_LEASE, ONE_SLOT]), &gate, fault);
}

fn survives_on<Nats>(
    mut fleet: Fleet<Nats>,
    gate: &Gate,
    fault: impl FnOnce(&mut Fleet<Nats>, &mut Roles),
) {
    let mut roles = fleet.start_roles();
    let reviews = MidReview::reach(&fleet.world, || fleet.submit(&[]));
    eventually("jobs wait in the queue", || fleet.count_jobs("state = 'offered'") >= 3);
    fault(&mut fleet, &mut roles);
    gate.open();
    reviews.ends_well(&fleet.world, |id| fleet.report(id, 0));
    roles.ready();
}

#[test]
fn reviews_survive_a_killed_gateway() {
    survives(|_, roles| _ = roles.gateway.restart().ready());
}

#[test]
fn reviews_survive_a_killed_worker() {
    survives(|_, roles| _ = roles.worker.restart());
}

#[test]
fn reviews_survive_a_killed_aggregator() {
    survives(|_, roles| _ = roles.aggregator.restart());
}

#[test]
fn reviews_survive_the_loss_of_all_nats_data() {
    survives(|fleet, _| {
        fleet.nats.delete_data();
        fleet.nats.restart();
    });
}

#[test]
fn reviews_survive_a_restart_of_postgres() {
    survives(|fleet, _| fleet.postgres.restart());
}

#[test]
fn reviews_survive_the_death_of_everything_at_once() {
    survives(|fleet, roles| {
        roles.each().into_iter().for_each(|role| role.kill());
        fleet.nats.delete_data();
        fleet.postgres.restart();
        fleet.nats.restart();
        roles.each().into_iter().for_each(|role| _ = role.restart());
        roles.gateway.ready();
    });
}

#[test]
fn reviews_survive_the_loss_of_a_clusters_leading_node() {
    let ((world, gate), cluster) = (holding(&["conventions"]), NatsCluster::start());
    let fleet = Fleet::on(cluster.urls(), cluster, world, &[SHORT_LEASE, ONE_SLOT]);
    survives_on(fleet, &gate, |fleet, _| {
        let urls: Vec<String> = fleet.nats.urls().split(',').map(Into::into).collect();
        let (tap, mut leader) = (Tap::connect(&urls[0]), None);
        eventually("the tickets have a leader", || {
            let stream = tap.stream(names::TICKETS_STREAM);
            let name = stream["cluster"]["leader"].as_str().unwrap_or("none");
            leader = urls.iter().position(|url| url.ends_with(&name.replace("node-", ":")));
            leader.is_some()
        });
        fleet.nats.kill(leader.unwrap());
    });
}

#[test]
fn reviews_survive_a_killed_serve() {
    let (world, gate) = holding(&["conventions"]);
    let (mut server, client) = serve(&world, &[SHORT_LEASE, ONE_SLOT]);
    let reviews = MidReview::reach(&world, || fleet::submit(client(), &[]));
    server.restart().ready();
    gate.open();
    reviews.ends_well(&world, |id| fleet::report(client(), id, 0));
}

#[test]
fn another_gateway_plans_what_a_killed_one_was_planning() {
    let fleet = Fleet::new(World::with_cart(|_| Reply::clean()), &[SHORT_LEASE]);
    fleet.world.repo.write("requirements.txt", "requests==2.19.0\n");
    // Planning stops at the look-up, as this never answers.
    let advisories = TcpListener::bind("127.0.0.1:0").unwrap();
    advisories.set_nonblocking(true).unwrap();
    let url = format!("http://{}", advisories.local_addr().unwrap());
    let mut gateway = fleet.start("gateway", &[("CONCLAVE_OSV_URL", &url)]);
    let _others = ["worker", "aggregator"].map(|name| fleet.start(name, &[]));
    let (id, mut lookup) = (fleet.submit(&[]), None);
    eventually("the look-up has begun", || {
        lookup = advisories.accept().ok();
        lookup.is_some()
    });
    gateway.kill();
    let _gateway = fleet.start("gateway", &[]);
    fleet.completes(&id);
}

#[test]
fn a_result_that_nats_has_lost_is_sent_again_and_not_paid_for_again() {
    let (world, gate) = holding(&["conventions"]);
    let mut fleet = Fleet::new(world, &[("CONCLAVE_JOB_LEASE", "6s")]);
    let mut roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    fleet.world.model.wait_for(|calls| calls.len() == 4);
    roles.aggregator.kill();
    let tap = Tap::connect(&fleet.nats.url()).record(names::RESULTS);
    gate.open();
    eventually("the result is sent", || tap.count(names::RESULTS) > 0);
    fleet.nats.delete_data();
    fleet.nats.restart();
    roles.aggregator.restart();
    fleet.completes(&id);
    assert_eq!(paid_for(&fleet.world, &id), EACH_ONCE);
}

#[test]
fn results_wait_for_postgres_to_come_back() {
    let (world, gate) = holding(&EACH_ONCE);
    let mut fleet = Fleet::new(world, &[]);
    let roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    fleet.world.model.wait_for(|calls| calls.len() == 3);
    fleet.postgres.kill();
    gate.open();
    eventually("a result has met the outage", || {
        roles.aggregator.log().contains("a result is waiting")
    });
    fleet.postgres.restart();
    fleet.completes(&id);
    assert_eq!(paid_for(&fleet.world, &id), EACH_ONCE);
}

#[test]
fn an_aggregator_leaves_a_database_connection_that_has_gone_silent() {
    let fleet = Fleet::new(World::with_cart(|_| Reply::clean()), &[SHORT_LEASE]);
    let relay = Relay::to(&fleet.postgres.url());
    // With only one, the connection that is cut is one in constant use.
    let settings = [("CONCLAVE_DATABASE_URL", relay.url()), ("CONCLAVE_DATABASE_CONNECTIONS", "1")];
    let _aggregator = fleet.start("aggregator", &settings);
    let _others = ["gateway", "worker"].map(|name| fleet.start(name, &[]));
    relay.cut();
    fleet.completes(&fleet.submit(&[]));
}
