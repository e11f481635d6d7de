//! Collects results, concludes reviews and renders their reports.

mod collect;
mod outbox;
pub mod render;
mod sweep;

use std::sync::Arc;
use std::time::Duration;

use conclave_core::attempt::AttemptPolicy;
use conclave_core::job::ReviewId;
use conclave_queue::{Notice, Queue};
use conclave_store::{Advanced, Store};
use futures::{FutureExt, StreamExt};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// Questions, and results, that one aggregator works on at once.
const AT_ONCE: usize = 16;

pub struct Aggregator {
    store: Store,
    queue: Arc<dyn Queue>,
    config: AggregatorConfig,
    /// Wakes the outbox when there may be jobs to offer, or room for them.
    outbox: Notify,
}

#[derive(Clone, Copy, Debug)]
pub struct AggregatorConfig {
    pub attempts: AttemptPolicy,
    /// How many unclaimed jobs may be in the queue.
    pub window: u32,
    /// How long an ended review is kept.
    pub retention: Duration,
}

impl Aggregator {
    pub fn new(store: Store, queue: Arc<dyn Queue>, config: AggregatorConfig) -> Self {
        Self { store, queue, config, outbox: Notify::new() }
    }

    /// Returns once `stop` is cancelled and the results in hand are stored.
    pub async fn run(self, stop: CancellationToken) {
        let notices = self.queue.notices();
        let questions = self.queue.questions().take_until(stop.cancelled());
        let results = self.queue.results().take_until(stop.cancelled());
        let serve = futures::future::join3(
            questions.for_each_concurrent(AT_ONCE, |asked| self.answer(asked)).boxed(),
            results.for_each_concurrent(AT_ONCE, |result| self.collect(result)).boxed(),
            self.offer_jobs(&stop),
        );
        tokio::select! {
            _ = serve => {}
            () = self.follow_plans(notices) => {}
            () = self.sweep_for_ever() => {}
        }
    }

    async fn announce(&self, review: &ReviewId, advanced: Advanced) {
        let notice = match advanced {
            Advanced::Not => return,
            Advanced::Stored => Notice::Progressed,
            Advanced::Ready => {
                self.outbox.notify_one();
                Notice::Progressed
            }
            Advanced::Ended => Notice::Ended,
        };
        self.queue.notify(notice(review.clone())).await;
    }
}
