//! Removes a repository's code and words. Every step is safe to repeat, so a purge that was cut short is run again.

pub(crate) mod lineages;
#[cfg(test)]
mod tests;

use conclave_core::audit::{Entry, Kind};
use conclave_core::budget::Bill;
use conclave_core::conclusion::Ending;
use conclave_core::dismissal::Dismissed;
use conclave_core::job::ReviewId;
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;
use sqlx::AssertSqlSafe;

use crate::{Result, Store, Tx, advance, audit, sweep};

const REVIEWS: &str = "SELECT id FROM reviews WHERE LOWER(COALESCE(billed_to, repository)) = $1";
const LINEAGES: &str = "SELECT name FROM lineages WHERE repository = $1";

/// What the rows are called, and the statement that clears the repository `$1` of them.
const STEPS: [(&str, &str); 9] = [
    ("records of earlier work", "DELETE FROM memories WHERE lineage IN (LINEAGES)"),
    ("histories of a release gate", "DELETE FROM threads WHERE name IN (LINEAGES)"),
    ("pieces of evidence", "DELETE FROM evidence WHERE repository = $1"),
    ("proposals and lessons", "DELETE FROM proposals WHERE repository = $1"),
    ("lists of bug patterns", "DELETE FROM pattern_offers WHERE repository = $1"),
    ("counts of bug patterns", "DELETE FROM pattern_hits WHERE repository = $1"),
    (
        "reasons for overrides",
        "UPDATE overrides SET reason = '' WHERE reason <> ''
             AND pull_request IN (SELECT key FROM pull_requests WHERE repository = $1)",
    ),
    // The rows stay, or the comments would be taken for new commands.
    (
        "replies to commands",
        "UPDATE commands SET reply = '', stage = 'done' WHERE (reply <> '' OR stage <> 'done')
             AND (substr(pull_request, 1, length($1) + 8) = 'github:' || $1 || '#'
                 OR substr(pull_request, 1, length($1) + 7) = 'gitea:' || $1 || '#')",
    ),
    (
        "paths of outcomes",
        "UPDATE resolutions SET path = '', category = '', rule = '' WHERE repository = $1 AND path || category || rule <> ''",
    ),
];

/// How many rows of each kind were removed.
pub type Purged = Vec<(&'static str, u64)>;

impl Store {
    /// All that are stored, also a terminal's.
    pub async fn reviews_of(&self, repository: &str) -> Result<Vec<ReviewId>> {
        let ids = sqlx::query_scalar(REVIEWS).bind(repository).fetch_all(&self.pool).await?;
        Ok(ids.into_iter().map(ReviewId).collect())
    }

    /// Cancels those in flight, and returns how many there were.
    pub async fn stop_reviews_of(&self, repository: &str, now: Time) -> Result<usize> {
        let query = sqlx::query_scalar(AssertSqlSafe(format!("{REVIEWS} AND ended_at IS NULL")));
        let open: Vec<String> = query.bind(repository).fetch_all(&self.pool).await?;
        for id in &open {
            self.stop(&ReviewId(id.clone()), Ending::Cancelled, now).await?;
        }
        Ok(open.len())
    }

    /// Whether the service has yet to write a check of the repository's. Without its review it could not.
    pub async fn owes_checks(&self, repository: &str) -> Result<bool> {
        let sql = format!(
            "SELECT kind FROM errands WHERE runner = '' AND kind = 'check' AND subject IN ({REVIEWS}) LIMIT 1"
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(repository);
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }

    /// Also tells the gateways, and writes the audit entry. Call [`Self::scrub`] next.
    pub async fn purge(&self, repository: &str, who: &str, now: Time) -> Result<Purged> {
        let mut tx = self.begin().await?;
        lineages::add_implied(&mut tx, repository).await?;
        tx.commit().await?;
        let reviews = self.reviews_of(repository).await?;
        for review in &reviews {
            self.delete_review(review, now).await?;
        }

        let mut tx = self.begin().await?;
        let mut purged = vec![("reviews", reviews.len() as u64)];
        purged.push(("reasons for dismissals", clear_reasons(&mut tx, repository).await?));
        for (what, sql) in STEPS {
            let query = sqlx::query(AssertSqlSafe(sql.replace("LINEAGES", LINEAGES)));
            purged.push((what, query.bind(repository).execute(&mut *tx).await?.rows_affected()));
        }
        for sql in [
            // Nobody may ever tell of the end of these, as the repository is often leaving.
            "UPDATE blocks SET ended_at = CASE WHEN began_at > $2 THEN began_at ELSE $2 END
             WHERE repository = $1 AND ended_at IS NULL",
            "INSERT INTO purges (repository, purged_at) VALUES ($1, $2) ON CONFLICT (repository) DO UPDATE SET purged_at = $2",
        ] {
            sqlx::query(sql).bind(repository).bind(now.0).execute(&mut *tx).await?;
        }
        let entry = Entry::new(Kind::Purge, who, repository, now).in_repository(repository);
        audit::record(&mut tx, &entry.with("reviews", reviews.len())).await?;
        tx.commit().await?;
        Ok(purged)
    }

    /// Each repository that has been purged, and when it last was.
    pub async fn purges(&self) -> Result<Vec<(String, Time)>> {
        let query = sqlx::query_as("SELECT repository, purged_at FROM purges");
        let rows: Vec<(String, i64)> = query.fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(repository, at)| (repository, Time(at))).collect())
    }

    /// Rewrites a SQLite file and empties its log, where deleted rows linger. `false` if a reader kept it from that.
    pub async fn scrub(&self) -> Result<bool> {
        if self.postgres {
            return Ok(true);
        }
        sqlx::raw_sql("VACUUM").execute(&self.pool).await?;
        let query = sqlx::query_scalar::<_, i64>("PRAGMA wal_checkpoint(TRUNCATE)");
        Ok(query.fetch_one(&self.pool).await? == 0)
    }

    /// An attempt's row goes with its review, so one that is under way is charged first.
    async fn delete_review(&self, review: &ReviewId, now: Time) -> Result<()> {
        loop {
            let mut tx = self.begin().await?;
            advance::lock(&mut tx, review).await?;
            let query = sqlx::query_as(
                "SELECT review_id, pass, bundle, round, holder FROM attempts WHERE review_id = $1 AND state <> 'charged'",
            );
            let open = query.bind(&review.0).fetch_optional(&mut *tx).await?;
            if let Some(lease) = open.map(sweep::lease) {
                // One at a time, to keep to the order in which a charge takes its locks.
                self.charge(&mut tx, &lease, Bill::LOST, now).await?;
                tx.commit().await?;
                continue;
            }
            sqlx::query("DELETE FROM reviews WHERE id = $1")
                .bind(&review.0)
                .execute(&mut *tx)
                .await?;
            return Ok(tx.commit().await?);
        }
    }
}

/// The dismissals themselves stay, or their findings would block again.
async fn clear_reasons(tx: &mut Tx, repository: &str) -> Result<u64> {
    let sql =
        format!("SELECT scope, fingerprint, body FROM dismissals WHERE scope IN ({LINEAGES})");
    let rows: Vec<(String, String, Vec<u8>)> =
        sqlx::query_as(AssertSqlSafe(sql)).bind(repository).fetch_all(&mut **tx).await?;
    let mut cleared = 0;
    for (scope, fingerprint, body) in rows {
        let mut dismissed = Sealed::<Dismissed>::from_bytes(body).open().unwrap_or_default();
        cleared += u64::from(!std::mem::take(&mut dismissed.dismissal.reason).is_empty());
        let query =
            sqlx::query("UPDATE dismissals SET body = $3 WHERE scope = $1 AND fingerprint = $2");
        let query = query.bind(scope).bind(fingerprint).bind(Sealed::new(&dismissed).into_bytes());
        query.execute(&mut **tx).await?;
    }
    Ok(cleared)
}
