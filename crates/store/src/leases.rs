//! A job from its claim to its result.

use conclave_core::attempt::{AttemptPolicy, Fate, Lease, Task};
use conclave_core::budget::Bill;
use conclave_core::command::QUESTION_PASS;
use conclave_core::job::{Outcome, Retry};
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_core::trace::Trace;
use conclave_telemetry::metrics::pipeline::{self, Attempt};
use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, Executor, Row};

use crate::advance::{self, Advanced};
use crate::{Result, Store, Tx, documents, locking, small};

const LOST: &str = "the worker went silent, so it may have crashed: see the workers' logs";

/// How an attempt ended.
enum Ended {
    Reported(Box<Outcome>),
    LeaseRanOut,
}

impl Ended {
    fn counts_as(&self) -> Attempt {
        let Self::Reported(outcome) = self else { return Attempt::Lost };
        match outcome.failure.as_ref().map(|failure| failure.retry) {
            None => Attempt::Done,
            Some(retry) if outcome.needs.is_some() || matches!(retry, Retry::Wait { .. }) => {
                Attempt::HandedBack
            }
            Some(_) => Attempt::Failed,
        }
    }
}

impl Store {
    /// Starts an attempt and its lease. `None` for a job that has ended or that another worker holds.
    pub async fn claim(&self, lease: &Lease, until: Time) -> Result<Option<Task>> {
        self.claim_at(lease, until, None).await
    }

    /// The same, and notes `now` in the review's timeline.
    pub async fn claim_at(
        &self,
        lease: &Lease,
        until: Time,
        now: Option<Time>,
    ) -> Result<Option<Task>> {
        match self.budgets.is_empty() {
            true => lease_job(&self.pool, lease, until, now).await,
            false => self.claim_within_budgets(lease, until, now).await,
        }
    }

    /// Returns whether the worker should go on. A lease that ran out comes back if nobody has claimed the job since.
    pub async fn renew(&self, lease: &Lease, until: Time) -> Result<bool> {
        let sql = "UPDATE jobs SET state = 'leased', due_at = $6
                   WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4
                       AND holder = $5 AND state IN ('waiting', 'offered', 'leased')";
        Ok(on_job(sql, lease)
            .bind(&lease.holder)
            .bind(until.0)
            .execute(&self.pool)
            .await?
            .rows_affected()
            > 0)
    }

    /// Whether the lease is, or by a renewal would be, good for a job that this process's runner works on.
    pub async fn holds_job(&self, lease: &Lease) -> Result<bool> {
        let sql = "SELECT attempts FROM jobs WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4
                       AND holder = $5 AND runner = $6 AND state IN ('waiting', 'offered', 'leased')";
        let query = on_job(sql, lease).bind(&lease.holder).bind(&self.runner);
        Ok(!lease.holder.is_empty() && query.fetch_optional(&self.pool).await?.is_some())
    }

    /// In one transaction: stores the result, advances the review and writes the jobs that have become ready.
    pub async fn record(
        &self,
        lease: &Lease,
        outcome: Outcome,
        policy: &AttemptPolicy,
        now: Time,
    ) -> Result<Advanced> {
        self.end_attempt(lease, Ended::Reported(Box::new(outcome)), policy, now).await
    }

    /// Ends the attempt of a worker that has gone silent, unless it has been heard from since.
    pub async fn expire(
        &self,
        lease: &Lease,
        policy: &AttemptPolicy,
        now: Time,
    ) -> Result<Advanced> {
        self.end_attempt(lease, Ended::LeaseRanOut, policy, now).await
    }

    async fn end_attempt(
        &self,
        lease: &Lease,
        mut ended: Ended,
        policy: &AttemptPolicy,
        now: Time,
    ) -> Result<Advanced> {
        let attempt = ended.counts_as();
        let reported = match &mut ended {
            Ended::Reported(outcome) => Some(Bill::take(outcome)),
            Ended::LeaseRanOut => None,
        };
        let mut tx = self.begin().await?;
        let advanced = self.end_job(&mut tx, lease, ended, policy, now).await?;
        // A result that comes too late for its job has been paid for all the same.
        if let Some(bill) = reported.or((advanced != Advanced::Not).then_some(Bill::LOST)) {
            self.charge(&mut tx, lease, bill, now).await?;
        }
        // A dropped transaction keeps its locks a while, and the outbox skips a locked job.
        tx.commit().await?;
        if advanced != Advanced::Not {
            pipeline::attempt_ended(attempt);
        }
        Ok(advanced)
    }

    async fn end_job(
        &self,
        tx: &mut Tx,
        lease: &Lease,
        ended: Ended,
        policy: &AttemptPolicy,
        now: Time,
    ) -> Result<Advanced> {
        let review = advance::lock(tx, &lease.review).await?;
        let Some(review) = review.filter(|review| review.awaits(&lease.key)) else {
            return Ok(Advanced::Not);
        };
        let sql = "SELECT holder, attempts, state, due_at, outcome,
                       (SELECT COUNT(*) FROM (SELECT 1 FROM jobs WHERE review_id = $1 AND pass = $2
                                                  AND state IN ('waiting', 'offered', 'leased') LIMIT 2) AS open_jobs)
                   FROM jobs WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4
                       AND state IN ('waiting', 'offered', 'leased') FOR UPDATE";
        let sql = locking(self.postgres, sql);
        let Some(job) = on_job(sql, lease).fetch_optional(&mut **tx).await? else {
            return Ok(Advanced::Not);
        };
        let (holder, attempts, state): (String, i64, String) =
            (job.try_get(0)?, job.try_get(1)?, job.try_get(2)?);
        let (due_at, earlier, open_in_pass): (i64, Option<Vec<u8>>, i64) =
            (job.try_get(3)?, job.try_get(4)?, job.try_get(5)?);

        let holds = holder == lease.holder;
        let (mut outcome, holder) = match ended {
            // A good result is worth having even from a worker that lost its lease: it has been paid for.
            Ended::Reported(outcome) if holds || outcome.failure.is_none() => (*outcome, ""),
            // The holder is remembered, in case it was only cut off for a while.
            Ended::LeaseRanOut if holds && state == "leased" && due_at <= now.0 => {
                (Outcome::failed(LOST, Retry::Later), holder.as_str())
            }
            _ => return Ok(Advanced::Not),
        };
        if let Some(earlier) = earlier {
            outcome.usage += Sealed::<Outcome>::from_bytes(earlier).open()?.usage;
        }

        let fate = policy.fate(&outcome, small(attempts));
        let (state, due, attempts) = match fate {
            Fate::Done => ("done", now, attempts),
            // A retry would revive it, and post the review once more.
            Fate::Dead if lease.key.pass == QUESTION_PASS => ("replaced", now, attempts),
            Fate::Dead => ("dead", now, attempts),
            Fate::Again { after, uses_attempt } => {
                ("waiting", now + after, attempts - i64::from(!uses_attempt))
            }
        };
        let sql =
            "UPDATE jobs SET state = $5, due_at = $6, attempts = $7, holder = $8, ended_at = $9, outcome = $10
                   WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4";
        let query = on_job(sql, lease).bind(state).bind(due.0).bind(attempts).bind(holder);
        let query = query.bind((state != "waiting").then_some(now.0));
        query.bind(Sealed::new(&outcome).into_bytes()).execute(&mut **tx).await?;
        if let Some(need) = outcome.needs {
            self.note_need(tx, lease, need).await?;
        }

        Ok(match fate {
            Fate::Again { .. } => Advanced::Ready,
            _ if open_in_pass > 1 || review.state != State::Running => Advanced::Stored,
            _ => advance::after_pass(tx, &review, now).await?,
        })
    }
}

pub(crate) async fn lease_job(
    executor: impl Executor<'_, Database = Any>,
    lease: &Lease,
    until: Time,
    now: Option<Time>,
) -> Result<Option<Task>> {
    let sql = concat!(
        "UPDATE jobs SET state = 'leased', holder = $5, due_at = $6,
                       started_at = CASE WHEN attempts = 0 THEN $8 ELSE started_at END,
                       attempts = attempts + CASE WHEN holder = $5 THEN 0 ELSE 1 END
                   WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4
                       AND (state = 'offered' OR (state = 'leased' AND holder = $5))
                       AND NOT EXISTS (SELECT 1 FROM reviews WHERE id = $1 AND ",
        crate::pauses::is_paused!(),
        ")
                   RETURNING brief, (SELECT body FROM documents WHERE review_id = $1 AND name = $7),
                       (SELECT trace FROM reviews WHERE id = $1) AS trace"
    );
    let query = on_job(sql, lease)
        .bind(&lease.holder)
        .bind(until.0)
        .bind(documents::dossier(lease.key.bundle))
        .bind(now.map(|now| now.0));
    let Some(row) = query.fetch_optional(executor).await? else { return Ok(None) };
    Ok(Some(Task {
        brief: Sealed::from_bytes(row.try_get(0)?),
        dossier: Sealed::from_bytes(row.try_get(1)?),
        trace: Trace::read(row.try_get("trace")?),
        allowance: None,
    }))
}

/// Binds the job's key as `$1` to `$4`.
pub(crate) fn on_job<'q>(
    sql: impl sqlx::SqlSafeStr,
    lease: &'q Lease,
) -> Query<'q, sqlx::Any, AnyArguments> {
    let key = &lease.key;
    sqlx::query(sql)
        .bind(&lease.review.0)
        .bind(&key.pass)
        .bind(i64::from(key.bundle))
        .bind(i64::from(key.round))
}
