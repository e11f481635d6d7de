//! Reviews on the real store and core, with roles, a network and a clock that one seed decides.
//!
//! `roles` and `workers` make the calls that the real ones make, and `ledger` judges every answer.

mod ledger;
mod network;
mod roles;
mod script;
mod workers;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use conclave_core::report::Report;

use self::ledger::Ledger;
use self::network::{Event, Network, Weather};
use self::script::Script;
use crate::support::*;

/// `SIMULATION_SEEDS=100..900` runs others.
const SEEDS: Range<u64> = 0..27;

struct World {
    store: Store,
    script: Script,
    net: Network,
    ledger: Ledger,
    /// The pull request's head at the forge.
    head: u32,
    aggregators: [roles::Aggregator; 2],
    /// By holder.
    attempts: BTreeMap<String, workers::Attempt>,
    /// For reviews, holders and pending reviews, whose real ids are not repeatable.
    last_id: u64,
}

#[tokio::test]
async fn reviews_end_as_if_undisturbed_or_name_their_gaps() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(SEEDS, |range| {
        let (from, to) = range.split_once("..").expect("a range such as 0..100");
        from.parse().unwrap()..to.parse().unwrap()
    });
    let mut undisturbed = Vec::new();
    for script in Script::ALL {
        undisturbed.push(World::undisturbed(script).await);
    }
    let mut seen = BTreeMap::<&str, u64>::new();
    for seed in seeds.clone() {
        let script = seed as usize % Script::ALL.len();
        let mut world = World::run(Script::ALL[script], Network::new(seed)).await;
        world.ledger.close(&world.store, &undisturbed[script]).await;
        world.ledger.seen.iter().for_each(|(what, count)| *seen.entry(what).or_default() += count);
        *seen.entry("events").or_default() += world.net.trace.len() as u64;
    }
    println!("seeds {seeds:?}: {seen:#?}");
    // The invariants say little about what never happened.
    let missed: Vec<_> = ledger::TELLING.iter().filter(|it| !seen.contains_key(*it)).collect();
    assert!(seeds != SEEDS || missed.is_empty(), "no seed led to {missed:?}");
}

#[tokio::test]
async fn a_seed_decides_the_whole_trace() {
    let mut traces = BTreeSet::new();
    for seed in [1, 2, 1, 2] {
        traces.insert(World::run(Script::Verified, Network::new(seed)).await.net.trace.clone());
    }
    assert_eq!(traces.len(), 2);
}

impl World {
    /// A caller's review and a pull request's, until nothing more can happen.
    async fn run(script: Script, net: Network) -> Self {
        let mut world = Self {
            store: Store::in_memory().await.unwrap(),
            script,
            net,
            ledger: Ledger::default(),
            head: 0,
            aggregators: Default::default(),
            attempts: BTreeMap::new(),
            last_id: 0,
        };
        world.begin().await;
        while let Some(event) = world.net.next() {
            world.handle(event).await;
        }
        world
    }

    async fn undisturbed(script: Script) -> Report {
        let world = Self::run(script, Network::with(0, Weather::default())).await;
        let report = world.store.report(&id(roles::SUBMITTED)).await.unwrap().unwrap();
        script.assert_is_played_out(&report);
        report
    }

    async fn handle(&mut self, event: Event) {
        match event {
            Event::Push(head) => self.push(head),
            Event::Webhook => self.read_pull_request().await,
            Event::Reading(before, head) => self.observe(&before, head).await,
            Event::Plan(lease) => self.save_plan(&lease).await,
            Event::Stop(review, ending) => self.stop(&review, ending).await,
            Event::Planned => self.offer().await,
            Event::Ended(review) => self.hear_of_the_end(&review).await,
            Event::Ticket(ticket) => self.take(ticket),
            Event::Question(question, lease) => self.answer(question, lease).await,
            Event::Answer(holder, task) => self.hear(&holder, task),
            Event::Result(lease, outcome) => self.collect(&lease, *outcome).await,
            Event::Heartbeat(holder) => self.beat(holder),
            Event::Sweep(aggregator) => self.sweep(aggregator).await,
            Event::Expire(lease, as_of) => self.expire(&lease, as_of).await,
            Event::Post(errand, post) => self.post(errand, *post).await,
            Event::WorkerDies(worker) => self.kill_worker(worker),
            Event::WorkerFreezes(worker) => self.freeze_worker(worker),
            Event::AggregatorDies(aggregator) => self.kill_aggregator(aggregator),
        }
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }
}
