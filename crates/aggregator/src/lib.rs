//! Collects results, concludes reviews and renders their reports.

mod checks;
mod collect;
mod late;
pub mod messages;
mod outbox;
mod pauses;
mod posting;
pub mod render;
mod replies;
mod sweep;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use conclave_core::attempt::AttemptPolicy;
use conclave_core::budget::Budgets;
use conclave_core::job::ReviewId;
use conclave_core::policy::Policy;
use conclave_core::posting::Mode;
use conclave_forge::Forges;
use conclave_queue::{Notice, Queue};
use conclave_store::{Advanced, ErrandKind, Store};
use futures::{FutureExt, StreamExt};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

/// Questions, and results, that one aggregator works on at once.
const AT_ONCE: usize = 16;
/// A terminal's job lease never ends, but the next terminal must be able to post what it left.
const LONGEST_ERRAND_LEASE: Duration = Duration::from_secs(30);

pub struct Aggregator {
    store: Store,
    queue: Arc<dyn Queue>,
    config: AggregatorConfig,
    /// Wakes the outbox when there may be jobs to offer, or room for them.
    outbox: Notify,
    /// Those answered since the outbox last ran.
    claims: AtomicU32,
    /// Wake the errands at the forge.
    checks: Notify,
    posts: Notify,
    merge_groups: Notify,
    replies: Notify,
}

#[derive(Clone)]
pub struct AggregatorConfig {
    pub attempts: AttemptPolicy,
    /// How many unclaimed jobs may be in the queue.
    pub window: u32,
    /// How long an ended review is kept.
    pub retention: Duration,
    pub forges: Forges,
    /// Where the policy names none. A review carries its own.
    pub mode: Mode,
    pub policy: Policy,
    pub budgets: Budgets,
}

impl Aggregator {
    pub fn new(store: Store, queue: Arc<dyn Queue>, config: AggregatorConfig) -> Self {
        Self {
            store: store.with_budgets(config.budgets.clone()),
            queue,
            config,
            outbox: Notify::new(),
            claims: AtomicU32::new(0),
            checks: Notify::new(),
            posts: Notify::new(),
            merge_groups: Notify::new(),
            replies: Notify::new(),
        }
    }

    /// Returns once `stop` is cancelled and the results in hand are stored.
    pub async fn run(self, stop: CancellationToken) {
        let notices = self.queue.notices();
        let questions = self.queue.questions().take_until(stop.cancelled());
        let results = self.queue.results().take_until(stop.cancelled());
        let serve = futures::future::join4(
            self.write_to_forges(&stop).boxed(),
            questions.for_each_concurrent(AT_ONCE, |asked| self.answer(asked)).boxed(),
            results.for_each_concurrent(AT_ONCE, |result| self.collect(result)).boxed(),
            self.offer_jobs(&stop),
        );
        tokio::select! {
            _ = serve => {}
            () = self.follow_notices(notices) => {}
            () = self.sweep_for_ever() => {}
        }
    }

    /// Each kind has its own slots, so reviews that wait for their turn never hold a verdict back.
    async fn write_to_forges(&self, stop: &CancellationToken) {
        if self.config.forges.is_empty() {
            return stop.cancelled().await;
        }
        let (store, lease) = (&self.store, self.errand_lease());
        tokio::join!(
            store.run_errands(ErrandKind::Check, lease, &self.checks, stop, |errand| self
                .update_check(errand)
                .boxed()),
            store.run_errands(ErrandKind::Post, lease, &self.posts, stop, |errand| self
                .post_reviews(errand)
                .boxed()),
            store.run_errands(ErrandKind::Reply, lease, &self.replies, stop, |errand| {
                self.send_replies(errand).boxed()
            }),
            store.run_errands(ErrandKind::MergeGroup, lease, &self.merge_groups, stop, |errand| {
                self.check_merge_group(errand).boxed()
            }),
        );
    }

    fn is_in_shadow(&self, repository: &str) -> bool {
        self.config.policy.mode(repository, self.config.mode) == Mode::Shadow
    }

    fn errand_lease(&self) -> Duration {
        self.config.attempts.lease.min(LONGEST_ERRAND_LEASE)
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
