//! Finds what time has overtaken: silent workers, overdue reviews and old ones.

use conclave_core::attempt::Lease;
use conclave_core::job::{JobKey, ReviewId};
use conclave_core::time::Time;

use crate::{Result, Store, small};

pub(crate) fn lease(
    (review, pass, bundle, round, holder): (String, String, i64, i64, String),
) -> Lease {
    let key = JobKey { pass, bundle: small(bundle), round: small(round) };
    Lease { review: ReviewId(review), key, holder }
}

impl Store {
    pub async fn expired_leases(&self, now: Time) -> Result<Vec<Lease>> {
        let rows: Vec<(String, String, i64, i64, String)> = sqlx::query_as(
            "SELECT review_id, pass, bundle, round, holder FROM jobs
             WHERE runner = $1 AND state = 'leased' AND due_at <= $2 LIMIT 1000",
        )
        .bind(&self.runner)
        .bind(now.0)
        .fetch_all(&self.pool)
        .await?;
        Ok(rows.into_iter().map(lease).collect())
    }

    /// Of any runner, since a terminal that was killed leaves nobody to end its review.
    pub async fn overdue(&self, now: Time) -> Result<Vec<ReviewId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM reviews WHERE ended_at IS NULL AND deadline_at <= $1 AND parked_at IS NULL LIMIT 1000",
        );
        Ok(query.bind(now.0).fetch_all(&self.pool).await?.into_iter().map(ReviewId).collect())
    }

    /// Deletes what is kept only to recognise a repeated webhook or a reopened pull request, or to propose a lesson.
    pub async fn forget_before(&self, cutoff: Time) -> Result<()> {
        for sql in [
            "DELETE FROM deliveries WHERE received_at < $1",
            "DELETE FROM said WHERE used_at < $1 AND NOT EXISTS (SELECT 1 FROM posts WHERE posts.pull_request = said.pull_request)",
            "DELETE FROM pull_requests WHERE idle_since < $1",
            "DELETE FROM memories WHERE expires_at < $1",
            "DELETE FROM commands WHERE moved_at < $1 AND stage = 'done' AND NOT EXISTS (
                 SELECT 1 FROM pull_requests WHERE pull_requests.runner = commands.runner AND key = pull_request)",
            "DELETE FROM threads WHERE expires_at < $1",
            "DELETE FROM dismissal_scopes WHERE expires_at < $1",
            "DELETE FROM proposals WHERE standing = 'pending' AND proposed_at < $1",
            "UPDATE proposals SET wording = '' WHERE standing <> 'accepted' AND wording <> '' AND COALESCE(revoked_at, decided_at) < $1",
            "DELETE FROM evidence WHERE dismissed_at < $1 AND proposal NOT IN (SELECT id FROM proposals WHERE standing = 'pending')",
            "DELETE FROM errands WHERE runner <> '' AND due_at < $1 AND due_at > 0",
        ] {
            sqlx::query(sql).bind(cutoff.0).execute(&self.pool).await?;
        }
        sqlx::query(crate::purge::lineages::FORGET).execute(&self.pool).await?;
        Ok(())
    }

    /// Deletes a batch of the reviews that ended before `cutoff`, with their code. Returns how many.
    /// A terminal leaves the service's alone, since it may not know how long they are to be kept.
    pub async fn delete_ended_before(&self, cutoff: Time) -> Result<u64> {
        let query = sqlx::query(
            "DELETE FROM reviews WHERE ended_at < $1 AND id IN (
                 SELECT id FROM reviews WHERE ended_at < $1 AND (runner <> '' OR $2 = '') ORDER BY ended_at LIMIT 200)",
        );
        Ok(query.bind(cutoff.0).bind(&self.runner).execute(&self.pool).await?.rows_affected())
    }
}
