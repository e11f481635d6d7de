//! Sees a late write's repair through. An aggregator that has lost its lease has no next run to leave that to.

use std::time::{Duration, Instant};

use conclave_forge::ForgeError;
use conclave_telemetry::logs::unquoted;
use tokio::time::sleep;

use crate::posting::Trouble;

const PATIENCE: Duration = Duration::from_mins(5);
const SOONEST_RETRY: Duration = Duration::from_millis(250);
const LATEST_RETRY: Duration = Duration::from_secs(5);

/// Repeats `repair` while the store or the forge is away. `at_stake` is for the log.
pub(crate) async fn insist<E: Into<Trouble>, F: Future<Output = Result<(), E>>>(
    at_stake: &str,
    repair: impl Fn() -> F,
) -> Result<(), Trouble> {
    let began = Instant::now();
    loop {
        match repair().await.map_err(Into::into) {
            Err(trouble) if may_pass(&trouble) && began.elapsed() < PATIENCE => {
                tracing::warn!("{at_stake}: {}", unquoted(&trouble));
            }
            outcome => return outcome,
        }
        sleep(began.elapsed().clamp(SOONEST_RETRY, LATEST_RETRY)).await;
    }
}

pub(crate) fn may_pass(trouble: &Trouble) -> bool {
    match trouble {
        Trouble::Store(error) => error.is_transient(),
        Trouble::Forge(error) => {
            matches!(error, ForgeError::Unclear(_) | ForgeError::Limited { .. })
        }
        Trouble::Overtaken => false,
    }
}
