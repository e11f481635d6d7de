//! The passes over a bundle read its prefix from the provider's cache. benches/caching.rs measures real changes.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use conclave_standins::{Call, Gate, Reply};
use serde_json::Value;

use crate::support::fleet::Fleet;
use crate::support::{Run, World};

/// So that the cost is in units of uncached input.
const PRICE: (&str, &str) = ("CONCLAVE_PRICE", "1,0,0.1,1.25");

fn with_large_change(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> World {
    let world = World::new(script);
    let function = |n| format!("def price_{n}(cart):\n    return cart.total * {n} + cart.tax\n\n");
    world.repo.write("src/prices.py", (0..700).map(function).collect::<String>());
    world
}

/// Slow enough that calls which do not wait all miss.
fn slow(_: &Call) -> Reply {
    Reply::clean().after(Duration::from_millis(500))
}

fn review(world: &World, wait: &str) -> std::process::Command {
    let mut command = world.command(&["review", "--format", "json"]);
    command.env("CONCLAVE_MODEL", "anthropic/test").env("CONCLAVE_BASE_URL", world.model.url());
    command.env(PRICE.0, PRICE.1).env("CONCLAVE_CACHE_WAIT", wait);
    command
}

/// What the input of all four passes cost, over that of one with no cache.
fn ratio(report: &Value) -> f64 {
    let usage = |name: &str| report["usage"][name].as_f64().unwrap();
    assert!(usage("calls") == 4.0 && usage("input_tokens") > 40_000.0, "{}", report["usage"]);
    usage("cost_usd") * 1e6 / (usage("input_tokens") / 4.0)
}

#[test]
fn four_passes_cost_little_more_than_one() {
    let ratio = ratio(&review(&with_large_change(slow), "60s").run().report(0));
    assert!(ratio <= 1.8, "{ratio}");
}

#[test]
fn passes_on_different_workers_wait_for_each_other() {
    let world = with_large_change(slow);
    let url = world.model.url();
    let fleet =
        Fleet::new(world, &[PRICE, ("CONCLAVE_CONCURRENCY", "1"), ("CONCLAVE_CACHE_WAIT", "60s")]);
    let model = [("CONCLAVE_MODEL", "anthropic/test"), ("CONCLAVE_BASE_URL", url.as_str())];
    let _roles = ["gateway", "aggregator", "worker", "worker", "worker"]
        .map(|name| fleet.start(name, &model));
    let ratio = ratio(&fleet.report(&fleet.submit(&[]), 0));
    assert!(ratio <= 1.8, "{ratio}");
}

#[test]
fn when_the_first_call_fails_another_writes_the_prefix() {
    let calls = AtomicUsize::new(0);
    let world = with_large_change(move |call| match calls.fetch_add(1, Ordering::SeqCst) {
        0 => Reply::status(500, "{}"),
        _ => slow(call),
    });
    // A wait that only its bound ended would outlast the test.
    let ratio = ratio(&review(&world, "1h").run().report(0));
    assert!(ratio <= 1.8, "{ratio}");
}

#[test]
fn a_first_call_that_stays_silent_holds_the_others_only_up_to_the_bound() {
    for wait in ["200ms", "off"] {
        let gate = Gate::new();
        let reply = Reply::clean().held_by(&gate);
        let world = with_large_change(move |_| reply.clone());
        let running = review(&world, wait).spawn().unwrap();
        world.model.wait_for(|calls| calls.len() == 3);
        gate.open();
        let report = crate::support::Ran::from(running.wait_with_output().unwrap()).report(0);
        assert!(ratio(&report) > 3.0, "{wait}");
    }
}
