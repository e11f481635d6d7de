//! Small values that all workers share, each changed only by compare-and-set.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;

use crate::QueueError;

/// Like the queue, it may lose what it holds. No operation waits for long.
#[async_trait]
pub trait Board: Send + Sync {
    async fn read(&self, key: &str) -> Result<Option<Entry>, QueueError>;

    /// False if the key is no longer at `revision`, where `None` means that it has no value.
    /// After an error, the value may or may not have been written.
    async fn write(
        &self,
        key: &str,
        revision: Option<u64>,
        value: Vec<u8>,
    ) -> Result<bool, QueueError>;

    /// The board's own clock, which is the same for all whatever theirs say.
    async fn now(&self) -> Result<Duration, QueueError>;

    /// Tells every listener, at most once, that the key is worth reading.
    async fn announce(&self, key: &str);

    /// The keys that are announced from now on.
    async fn announcements(&self) -> BoxStream<'static, String>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub revision: u64,
    pub value: Vec<u8>,
}

/// The board of a single process.
pub struct InProcessBoard {
    entries: Mutex<HashMap<String, Entry>>,
    started: Instant,
    announced: broadcast::Sender<String>,
}

impl Default for InProcessBoard {
    fn default() -> Self {
        let announced = broadcast::Sender::new(64);
        Self { entries: Mutex::default(), started: Instant::now(), announced }
    }
}

impl InProcessBoard {
    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Board for InProcessBoard {
    async fn read(&self, key: &str) -> Result<Option<Entry>, QueueError> {
        Ok(self.entries().get(key).cloned())
    }

    async fn write(
        &self,
        key: &str,
        revision: Option<u64>,
        value: Vec<u8>,
    ) -> Result<bool, QueueError> {
        let mut entries = self.entries();
        let is_current = entries.get(key).map(|entry| entry.revision) == revision;
        if is_current {
            entries.insert(key.into(), Entry { revision: revision.unwrap_or(0) + 1, value });
        }
        Ok(is_current)
    }

    async fn now(&self) -> Result<Duration, QueueError> {
        Ok(self.started.elapsed())
    }

    async fn announce(&self, key: &str) {
        // It fails only when nobody listens.
        let _ = self.announced.send(key.into());
    }

    async fn announcements(&self) -> BoxStream<'static, String> {
        stream::unfold(self.announced.subscribe(), |mut keys| async {
            loop {
                match keys.recv().await {
                    Ok(key) => return Some((key, keys)),
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return None,
                }
            }
        })
        .boxed()
    }
}
