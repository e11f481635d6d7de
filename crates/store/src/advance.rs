//! Moves a review on, inside the transaction that gave it cause. Core decides where to.

use std::time::Duration;

use conclave_core::command::QUESTION_PASS;
use conclave_core::conclusion::{Ending, conclude};
use conclave_core::finding::DISPUTE_PASS;
use conclave_core::gate::{Decided, Decision};
use conclave_core::job::{Brief, JobKey, Outcome, ReviewId};
use conclave_core::plan::Plan;
use conclave_core::posting::{Mode, Route};
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::stage::{self, Jobs, Stage};
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_core::turns::Priority;
use conclave_telemetry::metrics::pipeline;
use conclave_telemetry::traces::{Kind, Span, names};
use sqlx::AssertSqlSafe;

use crate::{
    ErrandKind, Post, ROWS_AT_ONCE, Result, StoreError, Tx, documents, errands, locking, marks,
    messages, patterns, posts, small, values,
};

/// After these, a review that waits for a person, or for the forge, ends unposted.
pub(crate) const LONGEST_HOLD: Duration = Duration::from_hours(30 * 24);
pub(crate) const LONGEST_POSTING: Duration = Duration::from_hours(24);

/// What a write did to its review.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advanced {
    /// The write was late or a repeat, and changed nothing.
    Not,
    /// It was stored, and other jobs are still open.
    Stored,
    /// There are jobs to offer.
    Ready,
    /// No job of it is open any more. It may yet be held or posted.
    Ended,
}

/// A review whose row this transaction holds.
pub(crate) struct Locked {
    pub id: ReviewId,
    pub state: State,
    pub title: String,
    pub runner: String,
    pub plan_attempts: i64,
    /// It is of a pull request.
    pub posts: bool,
}

impl Locked {
    /// Whether the job's result is still wanted. A question outlasts its review.
    pub(crate) fn awaits(&self, job: &JobKey) -> bool {
        self.state == State::Running || job.pass == QUESTION_PASS
    }
}

pub(crate) async fn lock(tx: &mut Tx, review: &ReviewId) -> Result<Option<Locked>> {
    let sql =
        "SELECT state, title, runner, plan_attempts, posts FROM reviews WHERE id = $1 FOR UPDATE";
    let query = sqlx::query_as(locking(tx.backend_name() == "PostgreSQL", sql));
    let row: Option<(String, String, String, i64, i64)> =
        query.bind(&review.0).fetch_optional(&mut **tx).await?;
    let Some((state, title, runner, plan_attempts, posts)) = row else { return Ok(None) };
    Ok(Some(Locked {
        id: review.clone(),
        state: state_named(&state)?,
        title,
        runner,
        plan_attempts,
        posts: posts != 0,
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
        Stage::Wait if has_open_jobs(tx, review).await? => Ok(Advanced::Stored),
        // Jobs that a deadline stopped are not waited for.
        Stage::Wait | Stage::Conclude => {
            let span = Span::child("conclude", Kind::Internal);
            let report = conclude(&review.id, plan, jobs, ending(jobs));
            let state = span.clone().around(end(tx, review, report, Some(plan), now)).await?;
            span.text(names::STATE, state.as_str());
            Ok(Advanced::Ended)
        }
        Stage::Run(ready) => {
            add_jobs(tx, review, &ready, now).await?;
            if review.state != State::Running {
                check_move(review, State::Running)?;
                let query = sqlx::query("UPDATE reviews SET state = 'running' WHERE id = $1");
                query.bind(&review.id.0).execute(&mut **tx).await?;
                update_check(tx, review, now).await?;
            }
            Ok(Advanced::Ready)
        }
    }
}

pub(crate) async fn add_jobs(
    tx: &mut Tx,
    review: &Locked,
    jobs: &[(JobKey, Brief)],
    now: Time,
) -> Result<()> {
    for batch in jobs.chunks(ROWS_AT_ONCE) {
        let sql = format!(
            "INSERT INTO jobs (review_id, pass, bundle, round, runner, state, due_at, brief, created_at, line, turn)
             SELECT id, column1, column2, column3, runner, 'waiting', 0, column4, $2, line, turn + column2
             FROM reviews, (VALUES {}) AS ready WHERE id = $1",
            values(batch.len(), 4, 2, "")
        );
        let mut query = sqlx::query(AssertSqlSafe(sql)).bind(&review.id.0).bind(now.0);
        for (key, brief) in batch {
            query = query.bind(&key.pass).bind(i64::from(key.bundle)).bind(i64::from(key.round));
            query = query.bind(Sealed::new(brief).into_bytes());
        }
        query.execute(&mut **tx).await?;
    }
    Ok(())
}

async fn has_open_jobs(tx: &mut Tx, review: &Locked) -> Result<bool> {
    let sql = "SELECT round FROM jobs WHERE review_id = $1 AND state IN ('waiting', 'offered', 'leased') LIMIT 1";
    Ok(sqlx::query(sql).bind(&review.id.0).fetch_optional(&mut **tx).await?.is_some())
}

/// How a review came to have no open job, if nobody stopped it.
pub(crate) fn ending(jobs: &Jobs) -> Ending {
    let has_ended = jobs.iter().all(|(key, it)| it.is_some() || key.pass == DISPUTE_PASS);
    if has_ended { Ending::Finished } else { Ending::Overdue }
}

/// Concludes a review with the results that it has, and kills its open jobs. Returns its new state.
pub(crate) async fn stop(tx: &mut Tx, review: &Locked, ending: Ending, now: Time) -> Result<State> {
    if ending == Ending::Overdue && matches!(review.state, State::Held | State::Posting) {
        return give_up_posting(tx, review, now).await;
    }
    // To stop a dispute leaves the review as it was.
    let only_disputed = matches!(ending, Ending::Cancelled | Ending::Overdue)
        && documents::get::<Report>(&mut **tx, &review.id, documents::ANSWERED).await?.is_some();
    let concluded = async { Ok(plan(tx, review).await?.zip(Some(jobs(tx, review).await?))) };
    let (report, plan) = match concluded.await {
        Ok(Some((plan, jobs))) => {
            let ending = if only_disputed { self::ending(&jobs) } else { ending };
            (conclude(&review.id, &plan, &jobs, ending), Some(plan))
        }
        // Even a review that cannot be read any more must reach a final state.
        Ok(None) | Err(StoreError::Damaged(_)) => {
            let state = ending.state().unwrap_or(State::Failed);
            (
                Report::bare(
                    review.id.clone(),
                    review.title.clone(),
                    state,
                    ending.reason().into(),
                ),
                None,
            )
        }
        Err(error) => return Err(error),
    };
    let sql = "UPDATE jobs SET state = 'stopped', holder = '', ended_at = $2
               WHERE review_id = $1 AND pass <> $3 AND state IN ('waiting', 'offered', 'leased')";
    sqlx::query(sql).bind(&review.id.0).bind(now.0).bind(QUESTION_PASS).execute(&mut **tx).await?;
    end(tx, review, report, plan.as_ref(), now).await
}

/// The review is kept, and a person can still post it.
async fn give_up_posting(tx: &mut Tx, review: &Locked, now: Time) -> Result<State> {
    let report = documents::get::<Report>(&mut **tx, &review.id, documents::REPORT).await?;
    let mut report = report.and_then(|report| report.open().ok()).unwrap_or_default();
    report.pull_request.get_or_insert_default().held = None;
    if review.state == State::Posting || !report.state.is_final() {
        report.state = State::Failed;
        report
            .warnings
            .insert(0, "The review could not be posted: the forge was away for too long.".into());
    }
    save(tx, review, &report, report.state, now).await?;
    Ok(report.state)
}

/// Stores a review's report, and returns the state that it is then in.
pub(crate) async fn end(
    tx: &mut Tx,
    review: &Locked,
    report: Report,
    plan: Option<&Plan>,
    now: Time,
) -> Result<State> {
    route(tx, review, report, plan, None, now).await
}

/// The same, after `decision` if there was one.
pub(crate) async fn route(
    tx: &mut Tx,
    review: &Locked,
    mut report: Report,
    plan: Option<&Plan>,
    decision: Option<&Decision>,
    now: Time,
) -> Result<State> {
    let post = if review.posts { posts::post(&mut **tx, &review.id).await? } else { None };
    let mut state = report.state;
    let answered = match plan.and_then(|plan| plan.decisions.last()) {
        Some(last) if last.decision.is_answer() => take_answered(tx, review).await?,
        _ => None,
    };
    if let Some(Post { destination, .. }) = post {
        let is_answer = answered.is_some();
        let route = match answered {
            Some(before) => destination.stay(&mut report, plan, before),
            None => {
                let said = crate::said::said(&mut **tx, &destination.id).await?;
                destination.route_after(&said, &mut report, plan, decision)
            }
        };
        match route {
            Route::Keep => {}
            Route::Hold => state = State::Held,
            Route::Post => state = State::Posting,
            Route::AutoPost => {
                state = State::Posting;
                report.decisions.push(Decided {
                    who: "conclave".into(),
                    at: now,
                    decision: Decision::AutoPost,
                });
                if let Some(plan) = plan {
                    let plan = Plan { decisions: report.decisions.clone(), ..plan.clone() };
                    documents::put(tx, &review.id, documents::PLAN, Sealed::new(&plan)).await?;
                }
            }
        }
        // A skipped review is not posted, but it lifts the block that an earlier one may have left.
        // So does a mark or a dispute that leaves a posted review with nothing that blocks.
        let is_posted = report.pull_request.as_ref().is_some_and(|it| it.posted.is_some());
        let is_cleared =
            is_answer && is_posted && state == State::Done && report.blocking.is_empty();
        let in_service = destination.terms.terminal.is_none();
        let lifts = (state == State::Skipped || is_cleared)
            && destination.terms.mode == Mode::Enforce
            && in_service;
        if state == State::Posting || lifts {
            posts::unsettle(tx, review, &destination, now).await?;
        }
        let is_stopped = matches!(state, State::Skipped | State::Cancelled | State::Superseded);
        let awaits_ci = !is_stopped && plan.is_some_and(Plan::awaits_verification);
        if awaits_ci && in_service && destination.is_official() {
            posts::await_ci(tx, review, &destination, now).await?;
        }
    }
    save(tx, review, &report, state, now).await?;
    concluded(tx, review, &report, plan, now).await?;
    Ok(state)
}

/// All that follows from a new report, whether a result, a decision or a dismissal gave cause for it.
pub(crate) async fn concluded(
    tx: &mut Tx,
    review: &Locked,
    report: &Report,
    plan: Option<&Plan>,
    now: Time,
) -> Result<()> {
    // Nobody is told of a backfill, and nothing is learnt from it.
    if !review.posts && crate::backfills::is_backfill(&mut **tx, &review.id).await? {
        return Ok(());
    }
    if let Some(plan) = plan {
        marks::concluded(tx, review, report, plan, now).await?;
        crate::memories::concluded(tx, review, report, plan, now).await?;
        messages::concluded(tx, review, report, plan, now).await?;
        patterns::concluded(tx, review, report, plan, now).await?;
        crate::learning::concluded(tx, review, report, plan, now).await?;
    }
    Ok(())
}

async fn take_answered(tx: &mut Tx, review: &Locked) -> Result<Option<Report>> {
    let before = documents::get::<Report>(&mut **tx, &review.id, documents::ANSWERED).await?;
    documents::delete(tx, &review.id, documents::ANSWERED).await?;
    // A dispute that failed is made again, never retried: a retry would post the review once more.
    let sql = "UPDATE jobs SET state = 'replaced' WHERE review_id = $1 AND pass = $2 AND state IN ('dead', 'stopped')";
    sqlx::query(sql).bind(&review.id.0).bind(DISPUTE_PASS).execute(&mut **tx).await?;
    Ok(before.map(|report| report.open()).transpose()?)
}

/// While a review is held or being posted, its stored report has the state that it is to end in.
pub(crate) async fn save(
    tx: &mut Tx,
    review: &Locked,
    report: &Report,
    state: State,
    now: Time,
) -> Result<()> {
    check_move(review, state)?;
    documents::put(tx, &review.id, documents::REPORT, Sealed::new(report)).await?;
    let deadline = now + if state == State::Held { LONGEST_HOLD } else { LONGEST_POSTING };
    let sql = "UPDATE reviews SET state = $2, action = $3, coverage = $4, ended_at = $5, deadline_at = $6, findings = $7, nano_usd = $8
               WHERE id = $1 RETURNING line, COALESCE(reopened_at, created_at)";
    let (line, began): (String, i64) = sqlx::query_as(sql)
        .bind(&review.id.0)
        .bind(state.as_str())
        .bind(report.action.as_str())
        .bind(report.coverage.as_str())
        .bind(state.is_final().then_some(now.0))
        .bind(deadline.0)
        .bind(report.open_findings().count() as i64)
        .bind(report.usage.cost_usd.map(|usd| (usd * 1e9).round() as i64))
        .fetch_one(&mut **tx)
        .await?;
    if matches!(review.state, State::Queued | State::Planning | State::Running) {
        pipeline::review_concluded(
            report,
            Priority::of_line(&line),
            crate::census::age(began, now),
        );
    }
    update_check(tx, review, now).await
}

/// Takes a concluded review back to `state`, to be planned or run.
pub(crate) async fn reopen(
    tx: &mut Tx,
    review: &Locked,
    state: State,
    deadline: Time,
    now: Time,
) -> Result<()> {
    check_move(review, state)?;
    documents::delete(tx, &review.id, documents::REPORT).await?;
    crate::turns::rejoin(tx, &review.id).await?;
    let query = sqlx::query(
        "UPDATE reviews SET state = $2, deadline_at = $3, action = NULL, coverage = NULL, ended_at = NULL,
                            plan_attempts = 0, plan_due_at = 0, findings = NULL, nano_usd = NULL, reopened_at = $4
         WHERE id = $1",
    );
    let query = query.bind(&review.id.0).bind(state.as_str()).bind(deadline.0);
    // A retry has no `now`, and nothing is decided by this time.
    query.bind(Time::now().0).execute(&mut **tx).await?;
    update_check(tx, review, now).await
}

async fn update_check(tx: &mut Tx, review: &Locked, now: Time) -> Result<()> {
    if review.posts {
        errands::ask(&mut **tx, &review.runner, ErrandKind::Check, &review.id.0, now).await?;
    }
    Ok(())
}

fn check_move(review: &Locked, next: State) -> Result<()> {
    if review.state.can_become(next) { Ok(()) } else { Err(StoreError::Move(review.state, next)) }
}

pub(crate) async fn plan(tx: &mut Tx, review: &Locked) -> Result<Option<Plan>> {
    let sealed = documents::get::<Plan>(&mut **tx, &review.id, documents::PLAN).await?;
    Ok(sealed.map(|sealed| sealed.open()).transpose()?)
}

pub(crate) async fn jobs(tx: &mut Tx, review: &Locked) -> Result<Jobs> {
    let rows: Vec<(String, i64, i64, Option<Vec<u8>>)> = sqlx::query_as(
        "SELECT pass, bundle, round, CASE WHEN state IN ('done', 'dead', 'replaced') THEN outcome END
         FROM jobs WHERE review_id = $1 AND pass <> $2",
    )
    .bind(&review.id.0)
    .bind(QUESTION_PASS)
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
