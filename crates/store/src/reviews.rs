//! Reviews as callers see them: accepted, watched, cancelled.

use conclave_core::conclusion::Ending;
use conclave_core::job::ReviewId;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::submission::Submission;
use conclave_core::time::Time;

use crate::{Result, Store, advance, documents, small};

#[derive(Clone, Debug)]
pub struct NewReview {
    pub id: ReviewId,
    pub repository: String,
    pub title: String,
    pub submission: Sealed<Submission>,
    pub deadline: Time,
}

/// How far the jobs that a pass has so far have come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassProgress {
    pub pass: String,
    pub jobs: u32,
    pub running: u32,
    pub done: u32,
    pub dead: u32,
}

impl Store {
    /// Once this has returned, the review reaches a final state whichever process dies.
    pub async fn accept(&self, review: NewReview, now: Time) -> Result<()> {
        let mut tx = self.begin().await?;
        sqlx::query(
            "INSERT INTO reviews (id, runner, repository, title, state, plan_due_at, created_at, deadline_at)
             VALUES ($1, $2, $3, $4, 'queued', 0, $5, $6)",
        )
        .bind(&review.id.0)
        .bind(&self.runner)
        .bind(&review.repository)
        .bind(review.title.replace('\0', ""))
        .bind(now.0)
        .bind(review.deadline.0)
        .execute(&mut *tx)
        .await?;
        documents::put(&mut tx, &review.id, documents::SUBMISSION, review.submission).await?;
        Ok(tx.commit().await?)
    }

    /// `None` until the review has been concluded.
    pub async fn report(&self, review: &ReviewId) -> Result<Option<Report>> {
        let sealed = documents::get::<Report>(&self.pool, review, documents::REPORT).await?;
        Ok(sealed.map(|sealed| sealed.open()).transpose()?)
    }

    pub async fn progress(&self, review: &ReviewId) -> Result<Vec<PassProgress>> {
        let rows: Vec<(String, i64, i64, i64, i64)> = sqlx::query_as(
            "SELECT pass, COUNT(*), COUNT(*) FILTER (WHERE state = 'leased'),
                    COUNT(*) FILTER (WHERE state = 'done'), COUNT(*) FILTER (WHERE state = 'dead')
             FROM jobs WHERE review_id = $1 GROUP BY pass ORDER BY pass",
        )
        .bind(&review.0)
        .fetch_all(&self.pool)
        .await?;
        let progress = |(pass, jobs, running, done, dead)| PassProgress {
            pass,
            jobs: small(jobs),
            running: small(running),
            done: small(done),
            dead: small(dead),
        };
        Ok(rows.into_iter().map(progress).collect())
    }

    /// Ends a review early, with a report of what it had found. Returns its state, which is the old one
    /// if it had already ended, and `None` if there is no such review.
    pub async fn stop(
        &self,
        review: &ReviewId,
        ending: Ending,
        now: Time,
    ) -> Result<Option<State>> {
        let mut tx = self.begin().await?;
        let Some(locked) = advance::lock(&mut tx, review).await? else { return Ok(None) };
        if locked.state.is_final() {
            return Ok(Some(locked.state));
        }
        let state = advance::stop(&mut tx, &locked, ending, now).await?;
        tx.commit().await?;
        Ok(Some(state))
    }
}
