//! Chooses the jobs to offer next. The backlog waits here, and only a window of it is in the queue.

use std::time::Duration;

use conclave_core::attempt::Ticket;
use conclave_core::job::{JobKey, ReviewId};
use conclave_core::time::Time;

use crate::{Result, Store, locking, small};

/// A job whose worker went silent keeps its holder. Once can be a crash that had nothing to do with it.
const SUSPECT_AFTER: i64 = 2;

type TicketRow = (String, String, i64, i64, i64, i64);

impl Store {
    /// Fills the window with the oldest reviews' jobs. If the caller dies before it has published the tickets,
    /// `unclaimed` returns them after `patience`.
    pub async fn offer(&self, window: u32, patience: Duration, now: Time) -> Result<Vec<Ticket>> {
        let rows = sqlx::query_as(locking(
            self.postgres,
            "UPDATE jobs SET state = 'offered', offers = offers + 1, due_at = $3
             WHERE (review_id, pass, bundle, round) IN (
                 SELECT review_id, pass, bundle, round FROM jobs
                 WHERE runner = $1 AND state = 'waiting' AND due_at <= $2 ORDER BY review_id, bundle
                 LIMIT (SELECT CASE WHEN COUNT(*) < $4 THEN $4 - COUNT(*) ELSE 0 END FROM jobs
                        WHERE runner = $1 AND state = 'offered')
                 FOR UPDATE SKIP LOCKED)
             RETURNING review_id, pass, bundle, round, offers, CASE WHEN holder <> '' THEN attempts ELSE 0 END",
        ))
        .bind(&self.runner)
        .bind(now.0)
        .bind((now + patience).0)
        .bind(i64::from(window))
        .fetch_all(&self.pool)
        .await?;
        Ok(tickets(rows))
    }

    /// The tickets that nobody has claimed in time, which the queue may have lost. They cost no attempt.
    pub async fn unclaimed(&self, patience: Duration, now: Time) -> Result<Vec<Ticket>> {
        let rows = sqlx::query_as(locking(
            self.postgres,
            "UPDATE jobs SET due_at = $3
             WHERE (review_id, pass, bundle, round) IN (
                 SELECT review_id, pass, bundle, round FROM jobs
                 WHERE runner = $1 AND state = 'offered' AND due_at <= $2 FOR UPDATE SKIP LOCKED)
             RETURNING review_id, pass, bundle, round, offers, CASE WHEN holder <> '' THEN attempts ELSE 0 END",
        ))
        .bind(&self.runner)
        .bind(now.0)
        .bind((now + patience).0)
        .fetch_all(&self.pool)
        .await?;
        Ok(tickets(rows))
    }
}

/// In the order in which they are best run. `RETURNING` promises none.
fn tickets(mut rows: Vec<TicketRow>) -> Vec<Ticket> {
    rows.sort_by(|a, b| (&a.0, a.2, &a.1).cmp(&(&b.0, b.2, &b.1)));
    let ticket = |(review, pass, bundle, round, offer, lost)| Ticket {
        review: ReviewId(review),
        key: JobKey { pass, bundle: small(bundle), round: small(round) },
        offer: small(offer),
        alone: lost >= SUSPECT_AFTER,
    };
    rows.into_iter().map(ticket).collect()
}
