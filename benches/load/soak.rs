//! A steady load of patches and pull requests, with a line of readings for each minute.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use conclave_queue::names::{RESULTS_STREAM, TICKETS_STREAM};
use conclave_standins::{ModelStandin, default_script};
use futures::future::try_join_all;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::caller::small;
use crate::fleet::Fleet;
use crate::forge::Forge;
use crate::program::Program;

const PATCHES_A_MINUTE: u32 = 300;
const PULL_REQUESTS_A_MINUTE: u32 = 4;
const MINUTE: Duration = Duration::from_mins(1);

pub(crate) async fn run(binary: &Path, minutes: usize) -> anyhow::Result<()> {
    let answer_time = || Duration::from_millis(fastrand::u64(100..900));
    let script = move |call: &_| default_script(call).after(answer_time());
    let (model, mut forge) = (ModelStandin::builder().unrecorded().start(script), Forge::start());
    // So that reviews are also deleted all the while.
    let program = forge.served_by(Program::new(binary, &model)?).with("CONCLAVE_RETENTION", "3m");
    let fleet = Fleet::start(program, 2).await?;
    let nats = async_nats::connect(fleet.nats.url()).await?;

    println!("minute  MiB and handles: aggregator, gateway, workers  stream bytes  stored reviews");
    for minute in 1..=minutes {
        let (start, address) = (Instant::now(), fleet.address.clone());
        let pull_requests = tokio::task::spawn_blocking(move || {
            for number in forge.open(PULL_REQUESTS_A_MINUTE as usize) {
                forge.review(number, &address)?;
                std::thread::sleep(MINUTE / (2 * PULL_REQUESTS_A_MINUTE));
            }
            anyhow::Ok(forge)
        });
        let patches = (0..PATCHES_A_MINUTE).map(async |nth| {
            sleep_until(start + MINUTE * nth / PATCHES_A_MINUTE).await;
            let nth = minute * PATCHES_A_MINUTE as usize + nth as usize;
            fleet.caller.review(nth, small(nth)).await
        });
        try_join_all(patches).await?;
        forge = pull_requests.await??;

        let mut bytes = 0;
        for stream in [TICKETS_STREAM, RESULTS_STREAM] {
            let info = nats.request(format!("$JS.API.STREAM.INFO.{stream}"), "".into()).await?;
            let info: Value = serde_json::from_slice(&info.payload)?;
            bytes += info["state"]["bytes"].as_u64().context("the stream has no size")?;
        }
        let roles =
            fleet.usage()?.into_values().map(|it| format!("{:>10.1} {:>4}", it.mib, it.handles));
        let stored = fleet.ask("SELECT COUNT(*) FROM reviews").await?;
        println!("{minute:>6}  {}  {bytes:>12}  {stored:>14}", roles.collect::<String>());
    }
    Ok(())
}
