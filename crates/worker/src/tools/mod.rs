//! The read-only tools that a model may call, and the gateway behind them.

mod calls;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use conclave_core::attempt::Lease;
use conclave_core::codebase::{Found, Lookup};
use conclave_queue::{Inquiry, Queue};
use conclave_telemetry::traces::Span;
use tokio::time::Instant;

pub(crate) use self::calls::{TOOLS, lookup_of, shown};

/// For a whole job, however many conversations it takes.
const MAX_ROUNDS: usize = 12;
const RETRY: Duration = Duration::from_millis(200);
/// A gateway that first has to fetch the commits goes on with that between tries.
const SILENT_TRIES: u32 = 4;

/// One job's line to the gateways.
pub struct Lookups {
    queue: Arc<dyn Queue>,
    lease: Lease,
    patience: Duration,
    rounds: AtomicUsize,
    /// No gateway answered, so the job goes on without waiting for one again.
    given_up: AtomicBool,
}

impl Lookups {
    pub(crate) fn new(queue: Arc<dyn Queue>, lease: Lease, patience: Duration) -> Self {
        Self {
            queue,
            lease,
            patience,
            rounds: AtomicUsize::new(0),
            given_up: AtomicBool::new(false),
        }
    }

    pub(crate) fn may_go_on(&self) -> bool {
        self.rounds.load(Ordering::Relaxed) < MAX_ROUNDS && !self.has_given_up()
    }

    pub(crate) fn count_round(&self) {
        self.rounds.fetch_add(1, Ordering::Relaxed);
    }

    /// Another model takes the job from the top.
    pub(crate) fn restart(&self) {
        self.rounds.store(0, Ordering::Relaxed);
    }

    pub(crate) fn has_given_up(&self) -> bool {
        self.given_up.load(Ordering::Relaxed)
    }

    /// `None` if no gateway answers.
    pub(crate) async fn find(&self, lookup: Lookup) -> Option<Found> {
        let inquiry = Inquiry { lease: self.lease.clone(), lookup, trace: Span::current().trace() };
        let (mut since, mut silences) = (Instant::now(), 0);
        while !self.has_given_up() {
            match tokio::time::timeout(self.patience, self.queue.look_up(inquiry.clone())).await {
                Ok(Ok(found)) => return Some(found),
                Ok(Err(_)) if since.elapsed() < self.patience => tokio::time::sleep(RETRY).await,
                Err(_) if silences + 1 < SILENT_TRIES => {
                    (since, silences) = (Instant::now(), silences + 1)
                }
                _ => self.given_up.store(true, Ordering::Relaxed),
            }
        }
        None
    }
}
