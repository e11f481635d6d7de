//! Clears this gateway's disk of the repositories that have been purged, also while it was down.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conclave_core::time::Time;
use conclave_store::within;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::Gateway;

const LOOK_EVERY: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
enum Progress {
    /// A planner that has not yet learnt of the purge may fetch again, so it is repeated a lease later.
    Cleared(Instant),
    Done,
}

impl Gateway {
    /// Returns once `stop` is cancelled.
    pub async fn follow_purges(self: Arc<Self>, stop: CancellationToken) {
        let mut known: BTreeMap<(String, Time), Progress> = BTreeMap::new();
        loop {
            // The other loops tell of a store that is away.
            for purge in within(self.config.lease, self.store.purges()).await.unwrap_or_default() {
                let is_last = match known.get(&purge) {
                    None => false,
                    Some(Progress::Cleared(at)) if at.elapsed() >= self.config.lease => true,
                    Some(_) => continue,
                };
                let (gateway, (repository, at)) = (self.clone(), purge.clone());
                let cleared = spawn_blocking(move || gateway.clear(&repository, at, is_last));
                match cleared.await.map_err(std::io::Error::other).flatten() {
                    Ok(progress) => known.extend(progress.map(|it| (purge, it))),
                    Err(error) => {
                        tracing::error!("{} could not be purged from this disk: {error}", purge.0);
                        known.insert(purge, Progress::Cleared(Instant::now()));
                    }
                }
            }
            if stop.run_until_cancelled(tokio::time::sleep(LOOK_EVERY)).await.is_none() {
                return;
            }
        }
    }

    /// `None` while a mirror is in use.
    fn clear(
        &self,
        repository: &str,
        at: Time,
        is_last: bool,
    ) -> std::io::Result<Option<Progress>> {
        let (mirrors, cache) = (&self.config.mirrors, &self.config.cache);
        if mirrors.has_noted_purge(repository, at) {
            return Ok(Some(Progress::Done));
        }
        let (_, in_use) = mirrors.purge(repository)?;
        if in_use > 0 {
            self.purged.notify_one();
            return Ok(None);
        }
        cache.purge(repository)?;
        if is_last {
            return mirrors.note_purge(repository, at).map(|()| Some(Progress::Done));
        }
        tracing::info!("{repository} is purged from this gateway's disk");
        Ok(Some(Progress::Cleared(Instant::now())))
    }
}
