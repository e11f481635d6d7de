//! The quiet that a provider's 429 asks for, passed on to every worker at no cost to a call.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use conclave_model::Denial;
use conclave_queue::{Board, QueueError};
use futures::StreamExt;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};

use super::{held, lock};

/// In case an announcement was lost.
const LOOK_AGAIN: Duration = Duration::from_secs(15);
const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Quiet {
    board: Arc<dyn Board>,
    /// Its value is the end of the quiet, on the board's clock.
    key: String,
    until: Mutex<Instant>,
    /// The first call looks for a quiet that began before this worker did.
    caught_up: OnceCell<()>,
}

impl Quiet {
    pub(super) fn new(board: Arc<dyn Board>, model: &str) -> Self {
        let key = format!("quiet/{model}");
        Self { board, key, until: Instant::now().into(), caught_up: OnceCell::new() }
    }

    /// Fails at once where the quiet would outlast `patience`.
    pub(super) async fn pass(&self, patience: Duration) -> Result<(), Denial> {
        self.caught_up.get_or_init(|| self.catch_up()).await;
        loop {
            let left = lock(&self.until).saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Ok(());
            }
            if left > patience {
                let what = format!("is rate limited for another {}s", left.as_secs());
                return Err(held(left, what));
            }
            // So that the fleet's calls do not all leave in one moment.
            sleep(left + left.mul_f64(fastrand::f64() / 10.0)).await;
        }
    }

    pub(super) fn begin(self: &Arc<Self>, wait: Duration) {
        let (quiet, until) = (self.clone(), self.extend(wait));
        tokio::spawn(async move {
            if let Err(error) = quiet.share(until).await {
                tracing::warn!("the other workers cannot be told of a 429: {error}");
            }
        });
    }

    fn extend(&self, wait: Duration) -> Instant {
        let mut until = lock(&self.until);
        *until = (*until).max(Instant::now() + wait.min(LONGEST));
        *until
    }

    async fn share(&self, until: Instant) -> Result<(), QueueError> {
        loop {
            let (revision, shared) = self.read().await?.unzip();
            let end = self.board.now().await? + until.saturating_duration_since(Instant::now());
            if shared.is_some_and(|shared| shared >= end) {
                return Ok(());
            }
            if self.board.write(&self.key, revision, end.as_millis().to_string().into()).await? {
                self.board.announce(&self.key).await;
                return Ok(());
            }
        }
    }

    /// Without the board, a worker still obeys the 429s that it gets itself.
    async fn catch_up(&self) {
        if let Ok(Some((_, end))) = self.read().await
            && let Ok(now) = self.board.now().await
        {
            self.extend(end.saturating_sub(now));
        }
    }

    async fn read(&self) -> Result<Option<(u64, Duration)>, QueueError> {
        let entry = self.board.read(&self.key).await?;
        let end = |value: &[u8]| Duration::from_millis(serde_json::from_slice(value).unwrap_or(0));
        Ok(entry.map(|entry| (entry.revision, end(&entry.value))))
    }
}

pub(super) async fn listen(board: Arc<dyn Board>, quiets: Vec<Arc<Quiet>>) {
    let mut keys = board.announcements().await.chain(futures::stream::pending());
    loop {
        let key = timeout(LOOK_AGAIN, keys.next()).await.ok().flatten();
        for quiet in &quiets {
            if key.as_ref().is_none_or(|key| *key == quiet.key) {
                quiet.catch_up().await;
            }
        }
    }
}
