//! The fleet against a model that takes its time.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::ensure;
use conclave_standins::{Gate, ModelStandin, default_script};
use futures::future::try_join_all;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::sync::watch;

use crate::caller::percentile;
use crate::fleet::Fleet;
use crate::program::Program;

const PASSES: usize = 4;
/// The conventions pass starts when the others have ended.
const PASSES_AT_ONCE: usize = PASSES - 1;
const ANSWERS_IN_A_ROW: u16 = 2;

fn answering_after(time: Duration) -> ModelStandin {
    ModelStandin::builder().unrecorded().start(move |call| default_script(call).after(time))
}

pub(crate) async fn latency(binary: &Path) -> anyhow::Result<()> {
    const ANSWER_MS: u16 = 300;
    let model = answering_after(Duration::from_millis(ANSWER_MS.into()));
    let program = Program::new(binary, &model)?.with("CONCLAVE_CONCURRENCY", 32);
    let fleet = Fleet::start(program, 2).await?;
    fleet.caller.review_all(0, 16, 8).await?;
    for (first, reviews, callers) in [(100, 60, 1), (200, 400, 8)] {
        let times = fleet.caller.review_all(first, reviews, callers).await?;
        let [median, high] =
            [50, 95].map(|nth| percentile(&times, nth) - f64::from(ANSWERS_IN_A_ROW * ANSWER_MS));
        println!(
            "beyond the model, {callers} at once: p50 {median:.0} ms, p95 {high:.0} ms (goal: 150)"
        );
    }
    Ok(())
}

/// Every review has its first calls open, and a caller who watches it.
pub(crate) async fn in_flight(binary: &Path) -> anyhow::Result<()> {
    const REVIEWS: usize = 1_000;
    const WORKERS: usize = 4;
    const CONNECTIONS: usize = 10;
    /// Longer than a lease, so that every one must be renewed.
    const HELD: Duration = Duration::from_secs(40);

    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let (gate, (count, mut calls)) = (Gate::new(), watch::channel(0));
    let model = ModelStandin::builder().unrecorded().start({
        let gate = gate.clone();
        move |call| {
            count.send_modify(|count| *count += 1);
            default_script(call).held_by(&gate)
        }
    });
    let slots = REVIEWS * PASSES_AT_ONCE / WORKERS;
    let program = Program::new(binary, &model)?.with("CONCLAVE_CONCURRENCY", slots);
    let fleet = Fleet::start(program, WORKERS).await?;
    let each = REVIEWS / CONNECTIONS;
    let reviews =
        try_join_all((0..CONNECTIONS).map(async |nth| {
            fleet.caller.another().await?.review_all(nth * each, each, each).await
        }));
    let hold = async {
        calls.wait_for(|count| *count >= REVIEWS * PASSES_AT_ONCE).await?;
        let before: f64 = fleet.cpu_ms()?.values().sum();
        tokio::time::sleep(HELD).await;
        let cpu = fleet.cpu_ms()?.values().sum::<f64>() - before;
        gate.open();
        anyhow::Ok(cpu / HELD.as_secs_f64() / 1e3)
    };
    let (_, cores) = tokio::try_join!(reviews, hold)?;
    ensure!(*calls.borrow() == REVIEWS * PASSES, "some calls were made twice");
    let usage = fleet.usage()?;
    for (role, usage) in &usage {
        println!("{REVIEWS} in flight, {role}: {:.0} MiB at its peak", usage.peak_mib);
    }
    let total: f64 = usage.values().map(|it| it.peak_mib).sum();
    println!(
        "all roles: {total:.0} MiB (goal: 1,024). Waiting takes {cores:.2} cores, servers included"
    );
    Ok(())
}

/// With the usual 8 slots, each worker has twelve answers' time of work.
pub(crate) async fn workers(binary: &Path) -> anyhow::Result<()> {
    const REVIEWS_EACH: usize = 24;
    let model = answering_after(Duration::from_secs(2));
    let mut rate_of_one = None;
    for workers in [1, 2, 4, 8] {
        let fleet = Fleet::start(Program::new(binary, &model)?, workers).await?;
        let (reviews, started) = (REVIEWS_EACH * workers, Instant::now());
        fleet.caller.review_all(0, reviews, 8 * workers).await?;
        let rate = reviews as f64 / started.elapsed().as_secs_f64();
        let share = 100.0 * rate / (*rate_of_one.get_or_insert(rate) * workers as f64);
        println!(
            "{workers} workers: {rate:.2} reviews a second, {share:.1}% of linear (goal: 90%)"
        );
    }
    Ok(())
}
