//! Keeps a window of the store's waiting jobs in the queue.

use std::sync::atomic::Ordering;
use std::time::Instant;

use conclave_core::attempt::Ticket;
use conclave_core::time::Time;
use conclave_core::turns::Pace;
use conclave_queue::Notice;
use conclave_store::within;
use tokio::sync::broadcast;
use tokio::sync::broadcast::error::RecvError;
use tokio_util::sync::CancellationToken;

use crate::Aggregator;

impl Aggregator {
    /// It stops only between offers, as one that is stored and not published waits for a lease's time.
    pub(crate) async fn offer_jobs(&self, stop: &CancellationToken) {
        let lease = self.config.attempts.lease;
        let (mut pace, mut paced_at) = (Pace::default(), Instant::now());
        while !stop.is_cancelled() {
            let elapsed = std::mem::replace(&mut paced_at, Instant::now()).elapsed();
            pace = pace.after(elapsed, self.claims.swap(0, Ordering::Relaxed));
            let window = pace.window(self.config.window);
            // Jobs that stay in the store go out at the first sweep after the queue is back.
            if self.queue.check().is_ok() {
                match within(lease, self.store.offer(window, lease, Time::now())).await {
                    Ok(tickets) => self.publish(tickets).await,
                    Err(error) => {
                        tracing::debug!("no job can be offered until the next sweep: {error}")
                    }
                }
            }
            stop.run_until_cancelled(self.outbox.notified()).await;
        }
    }

    /// Wakes the outbox and the errands when any process has moved a review on.
    pub(crate) async fn follow_notices(&self, mut notices: broadcast::Receiver<Notice>) {
        loop {
            match notices.recv().await {
                Ok(Notice::Progressed(_)) => {}
                Ok(Notice::Planned(_)) | Err(RecvError::Lagged(_)) => {
                    [&self.outbox, &self.checks].iter().for_each(|it| it.notify_one())
                }
                Ok(Notice::Ended(_)) => {
                    [&self.checks, &self.posts, &self.replies].iter().for_each(|it| it.notify_one())
                }
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
    }

    pub(crate) async fn publish(&self, tickets: Vec<Ticket>) {
        if !tickets.is_empty()
            && let Err(error) = self.queue.publish_tickets(tickets).await
        {
            tracing::warn!("jobs will be offered again when a lease's time has passed: {error}");
        }
    }
}
