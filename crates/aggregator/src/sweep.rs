//! Puts right what a crash or a lost message has left undone.

use std::time::Duration;

use conclave_core::conclusion::Ending;
use conclave_core::time::Time;
use conclave_queue::Notice;
use conclave_store::{StoreError, within};
use conclave_telemetry::traces::{Kind, Span};

use crate::Aggregator;

/// A forge can be asked to send a webhook again for this long.
const REDELIVERY: Duration = Duration::from_hours(7 * 24);
const TIDY_EVERY: u64 = 600;

impl Aggregator {
    pub(crate) async fn sweep_for_ever(&self) {
        let lease = self.config.attempts.lease;
        let pause = (lease / 8).min(Duration::from_secs(1));
        // A worker is silent only if it could have been heard. After a start, an outage or a pause
        // of this process, each gets a lease's time to renew or to have its result read.
        let mut listening_since = Time::now();
        let mut failing = false;
        for sweeps in 0u64.. {
            let started = Time::now();
            let deaf = self.queue.check().is_err();
            let swept = self
                .sweep(
                    !deaf && listening_since + lease <= started,
                    sweeps.is_multiple_of(TIDY_EVERY),
                )
                .await;
            if let (Err(error), false) = (&swept, failing) {
                tracing::warn!("sweeping is on hold: {error}");
            }
            failing = swept.is_err();
            self.outbox.notify_one();
            tokio::time::sleep(pause).await;
            if deaf || failing || started + lease < Time::now() {
                listening_since = Time::now();
            }
        }
    }

    async fn sweep(&self, judge_silence: bool, tidy: bool) -> Result<(), StoreError> {
        // Read once: if the store stalls this sweep, it stalls the renewals too.
        let (policy, now) = (&self.config.attempts, Time::now());
        let (store, span) = (&self.store, policy.lease);
        self.follow_pauses().await?;
        if self.queue.check().is_ok() {
            self.publish(within(span, store.unclaimed(span, now)).await?).await;
        }
        if judge_silence {
            for lease in within(span, store.expired_leases(now)).await? {
                let parent = within(span, store.span_of(&lease.review)).await?.trace();
                let expiry = Span::start("expire", Kind::Internal, parent).about_job(&lease);
                expiry.ends_in(Some("worker_lost"));
                expiry.enter(|| tracing::warn!(review.id = %lease.review, job = %lease.key, "a worker has gone silent"));
                match expiry.clone().around(within(span, store.expire(&lease, policy, now))).await {
                    // Its deadline will end that review. The others must not wait for it.
                    Err(error @ StoreError::Damaged(_)) => {
                        expiry.enter(|| tracing::error!(review.id = %lease.review, "{error}"))
                    }
                    advanced => self.announce(&lease.review, advanced?).await,
                }
            }
        }
        for review in within(span, store.overdue(now)).await? {
            let accepted = within(span, store.span_of(&review)).await?;
            accepted.enter(
                || tracing::info!(review.id = %review, "a review has run past its deadline"),
            );
            within(span, store.stop(&review, Ending::Overdue, Time::now())).await?;
            self.queue.notify(Notice::Ended(review)).await;
        }
        within(span, store.charge_abandoned(now)).await?;
        within(span, store.delete_ended_before(now - self.config.retention)).await?;
        if tidy {
            within(span, store.forget_before(now - self.config.retention.max(REDELIVERY))).await?;
        }
        Ok(())
    }
}
