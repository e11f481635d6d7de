//! Chooses the jobs to offer next. The backlog waits here, and only a window of it is in the queue.

use std::time::Duration;

use conclave_core::attempt::Ticket;
use conclave_core::job::{JobKey, ReviewId};
use conclave_core::time::Time;
use conclave_core::turns::{Priority, Window};

use crate::{Result, Store, locking, small};

/// A job whose worker went silent keeps its holder. Once can be a crash that had nothing to do with it.
const SUSPECT_AFTER: i64 = 2;

type TicketRow = (String, String, i64, i64, i64, i64, i64);

impl Store {
    /// Fills the window with the jobs whose turn it is. If the caller dies before it has published the tickets,
    /// `unclaimed` returns them after `patience`.
    pub async fn offer(
        &self,
        window: impl Into<Window>,
        patience: Duration,
        now: Time,
    ) -> Result<Vec<Ticket>> {
        let (window, lines) = (window.into(), self.lines(now).await?);
        let offered_in_all = lines.first().map_or(0, |(.., in_all)| small(*in_all));
        let mut tickets = Vec::new();
        for lane in lines.chunk_by(|a, b| Priority::of_line(&a.0) == Priority::of_line(&b.0)) {
            let offered: Vec<u32> = lane.iter().map(|(_, offered, _)| small(*offered)).collect();
            let shares =
                window.share(offered_in_all + tickets.len() as u32, &offered, now.0 as usize);
            let mut is_waiting = false;
            for ((line, ..), share) in lane.iter().zip(shares) {
                let taken = match self.offer_from(line, share, patience, now).await {
                    Ok(taken) => taken,
                    // Those that are marked as offered must still be published.
                    Err(_) if !tickets.is_empty() => return Ok(tickets),
                    Err(error) => return Err(error),
                };
                is_waiting |= taken.len() == share as usize;
                tickets.extend(taken);
            }
            if is_waiting {
                break;
            }
        }
        Ok(tickets)
    }

    /// Each line that has a job due, in the order of the lanes, with its jobs on offer and everybody's.
    async fn lines(&self, now: Time) -> Result<Vec<(String, i64, i64)>> {
        // It leaps from one line to the next in the index, however long they are.
        let query = sqlx::query_as(
            "WITH RECURSIVE lines (name) AS (
                 SELECT (SELECT line FROM jobs WHERE runner = $1 AND state = 'waiting' AND due_at <= $2
                         ORDER BY line LIMIT 1)
                 UNION ALL
                 SELECT (SELECT line FROM jobs WHERE runner = $1 AND state = 'waiting' AND due_at <= $2 AND line > name
                         ORDER BY line LIMIT 1)
                 FROM lines WHERE name IS NOT NULL)
             SELECT name, (SELECT COUNT(*) FROM jobs WHERE runner = $1 AND state = 'offered' AND line = name),
                          (SELECT COUNT(*) FROM jobs WHERE runner = $1 AND state = 'offered')
             FROM lines WHERE name IS NOT NULL ORDER BY name",
        );
        Ok(query.bind(&self.runner).bind(now.0).fetch_all(&self.pool).await?)
    }

    async fn offer_from(
        &self,
        line: &str,
        count: u32,
        patience: Duration,
        now: Time,
    ) -> Result<Vec<Ticket>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let rows = sqlx::query_as(locking(
            self.postgres,
            "UPDATE jobs SET state = 'offered', offers = offers + 1, due_at = $3
             WHERE (review_id, pass, bundle, round) IN (
                 SELECT review_id, pass, bundle, round FROM jobs
                 WHERE runner = $1 AND state = 'waiting' AND line = $5 AND due_at <= $2
                 ORDER BY turn, review_id LIMIT $4 FOR UPDATE SKIP LOCKED)
             RETURNING review_id, pass, bundle, round, offers, CASE WHEN holder <> '' THEN attempts ELSE 0 END, turn",
        ))
        .bind(&self.runner)
        .bind(now.0)
        .bind((now + patience).0)
        .bind(i64::from(count))
        .bind(line)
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
             RETURNING review_id, pass, bundle, round, offers, CASE WHEN holder <> '' THEN attempts ELSE 0 END, turn",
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
    rows.sort_by(|a, b| (a.6, &a.0, &a.1).cmp(&(b.6, &b.0, &b.1)));
    let ticket = |(review, pass, bundle, round, offer, lost, _)| Ticket {
        review: ReviewId(review),
        key: JobKey { pass, bundle: small(bundle), round: small(round) },
        offer: small(offer),
        alone: lost >= SUSPECT_AFTER,
    };
    rows.into_iter().map(ticket).collect()
}
