//! When each pull request was kept from merging by its check. Its row in `pull_requests` orders the writes.

use conclave_core::job::ReviewId;
use conclave_core::owners;
use conclave_core::plan::Plan;
use conclave_core::posting::{Check, CheckStatus};
use conclave_core::report::Report;
use conclave_core::time::Time;

use crate::{Result, Store, Tx, documents, locking};

impl Store {
    /// The forge now shows `check` for `review`. A pending one neither begins a block nor ends it.
    pub(crate) async fn note_block(
        &self,
        tx: &mut Tx,
        review: &ReviewId,
        check: &Check,
        now: Time,
    ) -> Result<()> {
        if matches!(check.status, CheckStatus::Pending | CheckStatus::Superseded) {
            return Ok(());
        }
        let sql = "SELECT key, repository FROM pull_requests
                   WHERE runner = $2 AND key = (SELECT pull_request FROM posts WHERE review_id = $1)
                       AND review_id = $1 AND idle_since IS NULL FOR UPDATE";
        let query = sqlx::query_as(locking(self.postgres, sql)).bind(&review.0).bind(&self.runner);
        let open: Option<(String, String)> = query.fetch_optional(&mut **tx).await?;
        let Some((pull_request, repository)) = open else { return Ok(()) };
        if check.status != CheckStatus::Failure {
            return end(tx, &pull_request, now).await;
        }
        // The teams may be other ones than before, so the block that stands makes way for a new one.
        let teams = teams(tx, review).await?;
        let before = standing_teams(tx, &pull_request).await?;
        if before.is_some_and(|before| before == teams || teams.is_empty()) {
            return Ok(());
        }
        end(tx, &pull_request, now).await?;
        let query = sqlx::query(
            "INSERT INTO blocks (pull_request, repository, teams, began_at)
             SELECT $1, $2, $3, COALESCE(MAX(ended_at), $4) FROM blocks WHERE pull_request = $1 AND ended_at > $4",
        );
        query
            .bind(pull_request)
            .bind(repository)
            .bind(teams)
            .bind(now.0)
            .execute(&mut **tx)
            .await?;
        Ok(())
    }
}

pub(crate) async fn end(tx: &mut Tx, pull_request: &str, now: Time) -> Result<()> {
    let sql = "UPDATE blocks SET ended_at = CASE WHEN began_at > $2 THEN began_at ELSE $2 END
               WHERE pull_request = $1 AND ended_at IS NULL";
    Ok(sqlx::query(sql).bind(pull_request).bind(now.0).execute(&mut **tx).await.map(drop)?)
}

async fn standing_teams(tx: &mut Tx, pull_request: &str) -> Result<Option<String>> {
    let sql = "SELECT teams FROM blocks WHERE pull_request = $1 AND ended_at IS NULL";
    Ok(sqlx::query_scalar(sql).bind(pull_request).fetch_optional(&mut **tx).await?)
}

/// Empty for a review that was never planned.
async fn teams(tx: &mut Tx, review: &ReviewId) -> Result<String> {
    let plan = documents::get::<Plan>(&mut **tx, review, documents::PLAN).await?;
    let report = documents::get::<Report>(&mut **tx, review, documents::REPORT).await?;
    let plan = plan.and_then(|it| it.open().ok()).unwrap_or_default();
    let report = report.and_then(|it| it.open().ok()).unwrap_or_default();
    Ok(Vec::from_iter(owners::blocked(&plan, &report)).join(" "))
}
