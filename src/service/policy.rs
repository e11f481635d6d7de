//! Keeps the policy in force the same as the one in `conclave.toml`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use conclave_core::policy::{Charter, Policy};
use tokio_util::sync::CancellationToken;

use crate::operator::Operator;

/// The file is read, and not watched, since Kubernetes changes it by swapping a link above it.
const PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Reloader {
    policy: Policy,
    /// Once there has been a file, its loss is a mistake, and not a wish for no policy.
    file: Option<PathBuf>,
    pub(super) is_valid: Arc<AtomicBool>,
}

impl Reloader {
    pub(super) fn new(operator: &Operator) -> anyhow::Result<Self> {
        let (policy, file) = (operator.policy()?, operator.file().map(Into::into));
        Ok(Self { policy, file, is_valid: Arc::new(true.into()) })
    }

    pub(super) async fn run(self, stop: CancellationToken) {
        let mut applied = Ok(self.policy.blocks());
        let mut seen = applied.clone();
        while stop.run_until_cancelled(tokio::time::sleep(PAUSE)).await.is_some() {
            let before = std::mem::replace(&mut seen, self.read().await);
            // A file that is half written may be valid, and lack the mandatory rules.
            if seen != before || seen == applied {
                continue;
            }
            applied.clone_from(&seen);
            self.is_valid.store(seen.is_ok(), Ordering::Relaxed);
            match &seen {
                Ok(blocks) => {
                    self.policy.replace(blocks.clone());
                    tracing::info!("the policy has been reloaded");
                }
                Err(why) => tracing::error!("the last good policy stays in force: {why}"),
            }
        }
    }

    async fn read(&self) -> Result<Charter, String> {
        let file = self.file.clone();
        match tokio::task::spawn_blocking(move || Operator::reread_policy(file.as_deref())).await {
            Ok(read) => read.map_err(|why| format!("{why:#}")),
            Err(_) => Err("reading it hit a bug in Conclave: please report it".into()),
        }
    }
}
