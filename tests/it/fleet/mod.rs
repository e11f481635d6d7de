//! The roles as processes of their own, on real NATS and PostgreSQL.

mod attempts;
mod budgets;
mod caching;
mod crashes;
mod lanes;
mod limits;
mod lookups;
mod messages;
mod metrics;
mod pauses;
mod purging;
mod reports;
mod running;
mod tap;
mod traces;

use std::process::Command;

use conclave_standins::{Gate, Reply, free_port};

use crate::support::World;
use crate::support::process::Process;

/// A world in which the calls of these passes wait for the gate, and nothing is found.
fn holding(passes: &'static [&str]) -> (World, Gate) {
    let gate = Gate::new();
    let held = gate.clone();
    let world = World::with_cart(move |call| match passes.contains(&call.pass.as_str()) {
        true => Reply::clean().held_by(&held),
        false => Reply::clean(),
    });
    (world, gate)
}

/// The pass of each call that a review has made, sorted.
fn paid_for(world: &World, id: &str) -> Vec<String> {
    let calls = world.model.calls().into_iter().filter(|call| call.review == id);
    let mut passes: Vec<_> = calls.map(|call| call.pass).collect();
    passes.sort();
    passes
}

const EACH_ONCE: [&str; 4] = ["architecture", "conventions", "correctness", "security"];

/// A ready `conclave serve`, and a maker of its clients.
fn serve<'a>(
    world: &'a World,
    settings: &[(&str, &str)],
) -> (Process, impl Fn() -> Command + use<'a>) {
    let token = world.run(&["token", "create", "test", "--scope=admin"]).exited(0).stdout;
    let grpc = format!("127.0.0.1:{}", free_port());
    let mut command = world.command(&["serve"]);
    command.env("CONCLAVE_GRPC", &grpc).envs(settings.iter().copied());
    let mut process = Process::start(command);
    process.ready();
    let client = move || {
        let mut client = world.command_without_model(&[]);
        client.env("CONCLAVE_SERVER", &grpc).env("CONCLAVE_TOKEN", token.trim());
        client
    };
    (process, client)
}
