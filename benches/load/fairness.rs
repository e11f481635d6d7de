//! How long one repository's review takes while another has 2,000 queued, beside its time alone.

use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use conclave_standins::{ModelStandin, default_script};
use futures::{StreamExt, TryStreamExt, stream};

use crate::caller::{Caller, small};
use crate::fleet::Fleet;
use crate::program::Program;

const QUEUED: usize = 2_000;
/// Enough more that so many are still queued when the last is measured.
const FLOOD: usize = QUEUED + 400;
const MEASURED: usize = 5;

pub(crate) async fn run(binary: &Path) -> anyhow::Result<()> {
    let answer_time = || Duration::from_millis(fastrand::u64(750..1_250));
    let model = ModelStandin::start(move |call| default_script(call).after(answer_time()));
    let fleet = Fleet::start(Program::new(binary, &model)?, 1).await?;
    let alone = mean(&fleet.caller.of("acme/blog"), 0).await?;
    println!("alone: {alone:.2} s");

    let flooder = fleet.caller.of("acme/shop");
    let flood =
        stream::iter(0..FLOOD).map(|nth| flooder.submit(nth, small(nth))).buffer_unordered(8);
    flood.try_collect::<Vec<_>>().await?;
    for (first, repository) in [(MEASURED, "acme/blog"), (0, "other/blog")] {
        let time = mean(&fleet.caller.of(repository), first).await?;
        println!(
            "{repository} beside acme/shop's flood: {time:.2} s, {:.2} times (goal: 2)",
            time / alone
        );
    }
    ensure!(model.calls().len() / 4 < FLOOD - QUEUED, "fewer than {QUEUED} were left queued");
    Ok(())
}

async fn mean(caller: &Caller, first: usize) -> anyhow::Result<f64> {
    let times = caller.review_all(first, MEASURED, 1).await?;
    Ok(times.iter().sum::<Duration>().as_secs_f64() / MEASURED as f64)
}
