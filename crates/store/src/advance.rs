//! Moves a review on, inside the transaction that gave it cause. Core decides where to.

use conclave_core::conclusion::{Ending, conclude};
use conclave_core::job::{JobKey, Outcome, ReviewId};
use conclave_core::plan::Plan;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::stage::{self, Jobs, Stage};
use conclave_core::state::State;
use conclave_core::time::Time;

use crate::{Result, StoreError, Tx, documents, locking, small};

/// What a write did to its review.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advanced {
    /// The write was late or a repeat, and changed nothing.
    Not,
    /// It was stored, and other jobs are still open.
    Stored,
    /// There are jobs to offer.
    Ready,
    Ended,
}

/// A review whose row this transaction holds.
pub(crate) struct Locked {
    pub id: ReviewId,
    pub state: State,
    pub title: String,
    pub runner: String,
    pub plan_attempts: i64,
}

pub(crate) async fn lock(tx: &mut Tx, review: &ReviewId) -> Result<Option<Locked>> {
    let sql = "SELECT state, title, runner, plan_attempts FROM reviews WHERE id = $1 FOR UPDATE";
    let query = sqlx::query_as(locking(tx.backend_name() == "PostgreSQL", sql));
    let row: Option<(String, String, String, i64)> =
        query.bind(&review.0).fetch_optional(&mut **tx).await?;
    let Some((state, title, runner, plan_attempts)) = row else { return Ok(None) };
    Ok(Some(Locked {
        id: review.clone(),
        state: state_named(&state)?,
        title,
        runner,
        plan_attempts,
    }))
}

pub(crate) fn state_named(name: &str) -> Result<State> {
    State::named(name)
        .ok_or_else(|| sqlx::Error::Decode(format!("unknown review state {name}").into()).into())
}

/// Called when the last open job of a pass has ended.
pub(crate) async fn after_pass(tx: &mut Tx, review: &Locked, now: Time) -> Result<Advanced> {
    let plan = plan(tx, review).await?.ok_or(sqlx::Error::RowNotFound)?;
    let jobs = jobs(tx, review).await?;
    next_stage(tx, review, &plan, &jobs, now).await
}

pub(crate) async fn next_stage(
    tx: &mut Tx,
    review: &Locked,
    plan: &Plan,
    jobs: &Jobs,
    now: Time,
) -> Result<Advanced> {
    match stage::next(plan, jobs) {
        Stage::Wait => Ok(Advanced::Stored),
        Stage::Conclude => {
            end(tx, review, &conclude(&review.id, plan, jobs, Ending::Finished), now).await?;
            Ok(Advanced::Ended)
        }
        Stage::Run(ready) => {
            for (key, brief) in ready {
                sqlx::query(
                    "INSERT INTO jobs (review_id, pass, bundle, round, runner, state, due_at, brief)
                     VALUES ($1, $2, $3, $4, $5, 'waiting', 0, $6)",
                )
                .bind(&review.id.0)
                .bind(key.pass)
                .bind(i64::from(key.bundle))
                .bind(i64::from(key.round))
                .bind(&review.runner)
                .bind(Sealed::new(&brief).into_bytes())
                .execute(&mut **tx)
                .await?;
            }
            if review.state != State::Running {
                check_move(review, State::Running)?;
                let query = sqlx::query("UPDATE reviews SET state = 'running' WHERE id = $1");
                query.bind(&review.id.0).execute(&mut **tx).await?;
            }
            Ok(Advanced::Ready)
        }
    }
}

/// Concludes a review with the results that it has, and kills its open jobs.
pub(crate) async fn stop(tx: &mut Tx, review: &Locked, ending: Ending, now: Time) -> Result<State> {
    let concluded = async { Ok(plan(tx, review).await?.zip(Some(jobs(tx, review).await?))) };
    let state = if ending == Ending::Cancelled { State::Cancelled } else { State::Failed };
    let report = match concluded.await {
        Ok(Some((plan, jobs))) => conclude(&review.id, &plan, &jobs, ending),
        // Even a review that cannot be read any more must reach a final state.
        Ok(None) | Err(StoreError::Damaged(_)) => {
            Report::bare(review.id.clone(), review.title.clone(), state, ending.reason().into())
        }
        Err(error) => return Err(error),
    };
    sqlx::query("UPDATE jobs SET state = 'stopped', holder = '' WHERE review_id = $1 AND state NOT IN ('done', 'dead')")
        .bind(&review.id.0)
        .execute(&mut **tx)
        .await?;
    end(tx, review, &report, now).await?;
    Ok(report.state)
}

pub(crate) async fn end(tx: &mut Tx, review: &Locked, report: &Report, now: Time) -> Result<()> {
    check_move(review, report.state)?;
    documents::put(tx, &review.id, documents::REPORT, Sealed::new(report)).await?;
    sqlx::query(
        "UPDATE reviews SET state = $2, action = $3, coverage = $4, ended_at = $5 WHERE id = $1",
    )
    .bind(&review.id.0)
    .bind(report.state.as_str())
    .bind(report.action.as_str())
    .bind(report.coverage.as_str())
    .bind(now.0)
    .execute(&mut **tx)
    .await?;
    Ok(())
}

pub(crate) fn check_move(review: &Locked, next: State) -> Result<()> {
    if review.state.can_become(next) { Ok(()) } else { Err(StoreError::Move(review.state, next)) }
}

pub(crate) async fn plan(tx: &mut Tx, review: &Locked) -> Result<Option<Plan>> {
    let sealed = documents::get::<Plan>(&mut **tx, &review.id, documents::PLAN).await?;
    Ok(sealed.map(|sealed| sealed.open()).transpose()?)
}

async fn jobs(tx: &mut Tx, review: &Locked) -> Result<Jobs> {
    let rows: Vec<(String, i64, i64, Option<Vec<u8>>)> = sqlx::query_as(
        "SELECT pass, bundle, round, CASE WHEN state IN ('done', 'dead') THEN outcome END FROM jobs WHERE review_id = $1",
    )
    .bind(&review.id.0)
    .fetch_all(&mut **tx)
    .await?;
    let mut jobs = Jobs::new();
    for (pass, bundle, round, outcome) in rows {
        let outcome =
            outcome.map(|bytes| Sealed::<Outcome>::from_bytes(bytes).open()).transpose()?;
        jobs.insert(JobKey { pass, bundle: small(bundle), round: small(round) }, outcome);
    }
    Ok(jobs)
}
