//! Planning under a lease, so that a planner that dies is replaced.

use std::time::Duration;

use conclave_core::codebase::Scope;
use conclave_core::diff::FileDiff;
use conclave_core::job::{Dossier, ReviewId};
use conclave_core::plan::Plan;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::stage::Jobs;
use conclave_core::state::State;
use conclave_core::submission::Submission;
use conclave_core::time::Time;
use conclave_core::trace::Trace;

use crate::advance::{self, Advanced, Locked};
use crate::{Result, Store, Tx, documents, locking, small};

/// Only `Store::claim_planning` makes one. Each write still checks it, since a lease can run out.
#[derive(Debug)]
pub struct PlanLease {
    review: ReviewId,
    attempt: i64,
    /// Its review's.
    pub trace: Option<Trace>,
}

impl PlanLease {
    pub fn review(&self) -> &ReviewId {
        &self.review
    }

    pub(crate) fn is_held(&self, review: &Locked) -> bool {
        review.state == State::Planning && review.plan_attempts == self.attempt
    }

    /// Counts from 1.
    pub fn attempt(&self) -> u32 {
        small(self.attempt)
    }
}

impl Store {
    /// Takes the review whose turn it is to be planned.
    pub async fn claim_planning(&self, lease: Duration, now: Time) -> Result<Option<PlanLease>> {
        let row: Option<(String, i64, String)> = sqlx::query_as(locking(self.postgres, concat!(
            "UPDATE reviews SET state = 'planning', plan_attempts = plan_attempts + 1, plan_due_at = $3
             WHERE id = (SELECT id FROM reviews
                         WHERE runner = $1 AND state IN ('queued', 'planning') AND plan_due_at <= $2 AND NOT ",
            crate::pauses::is_paused!(),
            " ORDER BY priority, turn, id LIMIT 1 FOR UPDATE SKIP LOCKED)
             RETURNING id, plan_attempts, trace",
        )))
        .bind(&self.runner)
        .bind(now.0)
        .bind((now + lease).0)
        .fetch_optional(&self.pool)
        .await?;
        Ok(row.map(|(id, attempt, trace)| PlanLease {
            review: ReviewId(id),
            attempt,
            trace: Trace::read(&trace),
        }))
    }

    /// `None` if another planner has finished the work.
    pub async fn submission(&self, lease: &PlanLease) -> Result<Option<Sealed<Submission>>> {
        documents::get(&self.pool, &lease.review, documents::SUBMISSION).await
    }

    /// Keeps other planners away until `until`. Returns whether the lease was still held.
    pub async fn hold_planning(&self, lease: &PlanLease, until: Time) -> Result<bool> {
        let query = "UPDATE reviews SET plan_due_at = $3 WHERE id = $1 AND plan_attempts = $2 AND state = 'planning'";
        let query = sqlx::query(query).bind(&lease.review.0).bind(lease.attempt).bind(until.0);
        Ok(query.execute(&self.pool).await?.rows_affected() > 0)
    }

    /// Gives the lease up until `until`, and the attempt back: the review is not at fault for a rate limit.
    pub async fn defer_planning(&self, lease: &PlanLease, until: Time) -> Result<()> {
        let sql = "UPDATE reviews SET plan_due_at = $3, plan_attempts = plan_attempts - 1
                   WHERE id = $1 AND plan_attempts = $2 AND state = 'planning'";
        sqlx::query(sql)
            .bind(&lease.review.0)
            .bind(lease.attempt)
            .bind(until.0)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Stores the plan together with the first jobs, or with the report if there is nothing for a model to do.
    pub async fn save_plan(
        &self,
        lease: &PlanLease,
        plan: &Plan,
        dossiers: Vec<Sealed<Dossier>>,
        scope: Option<Sealed<Scope>>,
        now: Time,
    ) -> Result<Advanced> {
        self.save_plan_and_diff(lease, plan, dossiers, scope, None, now).await
    }

    /// The same, and keeps what [`Store::diff`] gives.
    pub async fn save_plan_and_diff(
        &self,
        lease: &PlanLease,
        plan: &Plan,
        dossiers: Vec<Sealed<Dossier>>,
        scope: Option<Sealed<Scope>>,
        diff: Option<Sealed<Vec<FileDiff>>>,
        now: Time,
    ) -> Result<Advanced> {
        let Some((mut tx, review)) = self.lock_planning(lease).await? else {
            return Ok(Advanced::Not);
        };
        if plan.change.title != review.title {
            let query = sqlx::query(
                "UPDATE reviews SET title = $2, searched = $3 || repository WHERE id = $1",
            );
            query
                .bind(&review.id.0)
                .bind(crate::listed_title(&plan.change.title))
                .bind(crate::search::searched_title(&plan.change.title))
                .execute(&mut *tx)
                .await?;
        }
        documents::delete(&mut tx, &review.id, documents::SUBMISSION).await?;
        crate::spending::planned(&mut tx, &review, plan).await?;
        let plan = &*crate::dismissals::planned(&mut tx, &review, plan, now).await?;
        crate::purge::lineages::planned(&mut tx, &review, plan).await?;
        let mut all = vec![(documents::PLAN.into(), Sealed::new(plan).into_bytes())];
        all.extend((0..).zip(dossiers).map(|(nth, it)| (documents::dossier(nth), it.into_bytes())));
        all.extend(diff.map(|diff| (documents::DIFF.into(), diff.into_bytes())));
        all.extend(scope.map(|scope| (documents::SCOPE.into(), scope.into_bytes())));
        documents::put_all(&mut tx, &review.id, all).await?;
        let advanced = advance::next_stage(&mut tx, &review, plan, &Jobs::new(), now).await?;
        tx.commit().await?;
        Ok(advanced)
    }

    /// The code that the review's jobs may read.
    pub async fn scope(&self, review: &ReviewId) -> Result<Option<Sealed<Scope>>> {
        documents::get(&self.pool, review, documents::SCOPE).await
    }

    /// Fails a review that cannot be planned. Its submission is kept for a retry.
    pub async fn fail_planning(
        &self,
        lease: &PlanLease,
        reason: &str,
        now: Time,
    ) -> Result<Advanced> {
        let Some((mut tx, review)) = self.lock_planning(lease).await? else {
            return Ok(Advanced::Not);
        };
        let report =
            Report::bare(review.id.clone(), review.title.clone(), State::Failed, reason.into());
        advance::end(&mut tx, &review, report, None, now).await?;
        tx.commit().await?;
        Ok(Advanced::Ended)
    }

    async fn lock_planning(&self, lease: &PlanLease) -> Result<Option<(Tx, Locked)>> {
        let mut tx = self.begin().await?;
        let review = advance::lock(&mut tx, &lease.review).await?;
        Ok(review.filter(|review| lease.is_held(review)).map(|review| (tx, review)))
    }
}
