//! Counts the use of bug patterns. Each review has rows of its own, so none waits for another.

use std::collections::BTreeMap;

use conclave_core::catalog::{self, Record, Tally};
use conclave_core::plan::Plan;
use conclave_core::report::{Coverage, Report};
use conclave_core::time::Time;

use crate::advance::Locked;
use crate::{Result, Store, Tx, listed_title};

/// Called whenever a review is concluded, or concluded afresh after a decision or a retry.
pub(crate) async fn concluded(
    tx: &mut Tx,
    review: &Locked,
    report: &Report,
    plan: &Plan,
    _now: Time,
) -> Result<()> {
    if plan.patterns.is_empty() || report.usage.calls == 0 || report.coverage == Coverage::Failed {
        return Ok(());
    }
    let ids: Vec<&str> = plan.patterns.iter().map(|pattern| pattern.id.as_str()).collect();
    // A review of a checkout is filed under no repository.
    let checkout = listed_title(&plan.repository).to_lowercase();
    let query = sqlx::query(
        "INSERT INTO pattern_offers (review_id, repository, patterns, reviewed_at)
         SELECT id, COALESCE(NULLIF(LOWER(repository), ''), $2), $3, created_at FROM reviews WHERE id = $1
         ON CONFLICT DO NOTHING",
    );
    let query = query.bind(&review.id.0).bind(checkout).bind(ids.join(" "));
    if query.execute(&mut **tx).await?.rows_affected() == 0 {
        let query = sqlx::query("DELETE FROM pattern_hits WHERE review_id = $1");
        query.bind(&review.id.0).execute(&mut **tx).await?;
    }
    for (pattern, tally) in catalog::tally(report, &plan.carried) {
        sqlx::query(
            "INSERT INTO pattern_hits (review_id, pattern, repository, hits, accepted, dismissed, reviewed_at)
             SELECT review_id, $2, repository, $3, $4, $5, reviewed_at FROM pattern_offers WHERE review_id = $1",
        )
        .bind(&review.id.0)
        .bind(listed_title(pattern))
        .bind(tally.hits.cast_signed())
        .bind(tally.accepted.cast_signed())
        .bind(tally.dismissed.cast_signed())
        .execute(&mut **tx)
        .await?;
    }
    Ok(())
}

impl Store {
    /// By pattern, in one repository or in all. The reviews from `since` on are the recent ones.
    pub async fn pattern_records(
        &self,
        repository: Option<&str>,
        since: Time,
    ) -> Result<BTreeMap<String, Record>> {
        let repository = repository.unwrap_or_default().to_lowercase();
        let mut records = BTreeMap::<String, Record>::new();
        let query = sqlx::query_as(
            "SELECT patterns, COUNT(*), COUNT(CASE WHEN reviewed_at >= $2 THEN 1 END), MIN(reviewed_at)
             FROM pattern_offers WHERE $1 IN ('', repository) GROUP BY patterns",
        );
        let offers: Vec<(String, i64, i64, i64)> =
            query.bind(&repository).bind(since.0).fetch_all(&self.pool).await?;
        for (patterns, reviews, recent, first) in offers {
            for pattern in patterns.split(' ') {
                let record = records.entry(pattern.into()).or_default();
                record.reviews += reviews.unsigned_abs();
                record.recent_reviews += recent.unsigned_abs();
                record.first_offered = record.first_offered.into_iter().chain([Time(first)]).min();
            }
        }
        let query = sqlx::query_as(
            "SELECT pattern, CAST(SUM(hits) AS BIGINT), CAST(SUM(accepted) AS BIGINT),
                    CAST(SUM(dismissed) AS BIGINT), MAX(reviewed_at)
             FROM pattern_hits WHERE $1 IN ('', repository) GROUP BY pattern",
        );
        let hits: Vec<(String, i64, i64, i64, i64)> =
            query.bind(&repository).fetch_all(&self.pool).await?;
        for (pattern, hits, accepted, dismissed, last) in hits {
            let [hits, accepted, dismissed] = [hits, accepted, dismissed].map(i64::unsigned_abs);
            let record = records.entry(pattern).or_default();
            (record.tally, record.last_hit) =
                (Tally { hits, accepted, dismissed }, Some(Time(last)));
        }
        Ok(records)
    }
}
