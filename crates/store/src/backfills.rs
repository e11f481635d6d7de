//! Reviews of pull requests that were merged before. They have no row in `posts`, so nothing can reach a forge.

use conclave_core::job::ReviewId;
use conclave_core::pull_request::PullRequestId;
use conclave_core::time::Time;
use sqlx::{Any, Executor};

use crate::pull_requests::key;
use crate::{Accepted, NewReview, Result, Store};

impl Store {
    /// As [`Self::accept`], but once for each pull request.
    pub async fn accept_backfill(
        &self,
        of: &PullRequestId,
        review: NewReview,
        max_backlog: u32,
        now: Time,
    ) -> Result<Accepted> {
        let mut tx = self.begin().await?;
        let query = sqlx::query_scalar(
            "INSERT INTO backfills (pull_request, repository, review_id) VALUES ($1, $2, $3)
             ON CONFLICT (pull_request) DO UPDATE SET repository = $2 RETURNING review_id",
        );
        let query = query.bind(key(of)).bind(&of.repo.name).bind(&review.id.0);
        let first = ReviewId(query.fetch_one(&mut *tx).await?);
        let accepted = match first == review.id {
            true => self.insert_review(&mut tx, review, max_backlog, Time(0), now).await?,
            false => Accepted::Repeat(first),
        };
        if accepted == Accepted::New {
            tx.commit().await?
        } else {
            tx.rollback().await?
        }
        Ok(accepted)
    }

    /// The review may have been deleted since.
    pub async fn backfill_of(&self, id: &PullRequestId) -> Result<Option<ReviewId>> {
        let query = sqlx::query_scalar("SELECT review_id FROM backfills WHERE pull_request = $1");
        Ok(query.bind(key(id)).fetch_optional(&self.pool).await?.map(ReviewId))
    }

    pub async fn is_backfill(&self, review: &ReviewId) -> Result<bool> {
        is_backfill(&self.pool, review).await
    }
}

pub(crate) async fn is_backfill(
    executor: impl Executor<'_, Database = Any>,
    review: &ReviewId,
) -> Result<bool> {
    let query = sqlx::query("SELECT 1 FROM backfills WHERE review_id = $1").bind(&review.0);
    Ok(query.fetch_optional(executor).await?.is_some())
}
