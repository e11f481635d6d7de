//! What a pull request's end, and the reactions on it, say of its findings.

use std::collections::BTreeMap;
use std::time::Duration;

use conclave_core::learning::Resolution;
use conclave_core::time::Time;
use sqlx::AssertSqlSafe;

use super::{ROWS_AT_ONCE, values};
use crate::errands::{ErrandKind, ask};
use crate::{Result, Store, Tx, locking};

/// Reading reactions costs requests, so a run of pushes pays for them once in this time.
const REREAD_AFTER: Duration = Duration::from_hours(1);

/// The findings of the pull request `$1` whose reactions are due: all at its end, and before that the stale.
const UNREAD: &str = "FROM resolutions WHERE pull_request = $1
                      AND (thumbs_at IS NULL OR thumbs_at < COALESCE(ended_at, $2))";

/// Fingerprints, each with its thumbs up and down once they are read.
pub type Unread = BTreeMap<String, Option<(u32, u32)>>;

/// A pull request was found merged or closed. `None` is for one that is open again.
pub(crate) async fn ended(
    tx: &mut Tx,
    runner: &str,
    pull_request: &str,
    ending: Option<Resolution>,
    now: Time,
) -> Result<()> {
    let sql = "UPDATE resolutions SET ending = $2, ended_at = CASE WHEN $2 <> '' THEN $3 END
               WHERE (change, fingerprint) IN (SELECT change, fingerprint FROM resolutions
                   WHERE pull_request = $1 AND ending <> $2 ORDER BY change, fingerprint FOR UPDATE)";
    let query = sqlx::query(locking(tx.backend_name() == "PostgreSQL", sql)).bind(pull_request);
    let query = query.bind(ending.map_or("", Resolution::as_str)).bind(now.0);
    if query.execute(&mut **tx).await?.rows_affected() > 0 && ending.is_some() {
        ask(&mut **tx, runner, ErrandKind::Reactions, pull_request, now).await?;
    }
    Ok(())
}

/// A pull request that has been reviewed has changed.
pub(crate) async fn pushed(tx: &mut Tx, runner: &str, pull_request: &str, now: Time) -> Result<()> {
    let query = sqlx::query(AssertSqlSafe(format!("SELECT fingerprint {UNREAD} LIMIT 1")));
    let query = query.bind(pull_request).bind((now - REREAD_AFTER).0);
    if query.fetch_optional(&mut **tx).await?.is_some() {
        ask(&mut **tx, runner, ErrandKind::Reactions, pull_request, now).await?;
    }
    Ok(())
}

impl Store {
    /// `pull_request` is the subject of its errand.
    pub async fn unread_reactions(&self, pull_request: &str, now: Time) -> Result<Unread> {
        let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT fingerprint {UNREAD}")));
        let query = query.bind(pull_request).bind((now - REREAD_AFTER).0);
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|it| (it, None)).collect())
    }

    /// `began` is when the reading did. A finding whose comment was not found keeps the thumbs that it had.
    pub async fn record_reactions(
        &self,
        pull_request: &str,
        read: &Unread,
        began: Time,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let sql = "SELECT fingerprint FROM resolutions WHERE pull_request = $1 ORDER BY change, fingerprint FOR UPDATE";
        sqlx::query(locking(self.postgres, sql)).bind(pull_request).execute(&mut *tx).await?;
        for rows in read.iter().collect::<Vec<_>>().chunks(ROWS_AT_ONCE) {
            let sql = format!(
                "UPDATE resolutions SET thumbs_at = $2, thumbs_up = COALESCE(NULLIF(seen.column2, -1), thumbs_up),
                                        thumbs_down = COALESCE(NULLIF(seen.column3, -1), thumbs_down)
                 FROM (VALUES {}) AS seen WHERE pull_request = $1 AND fingerprint = seen.column1",
                values(rows.len(), 3, 2, "")
            );
            let mut query = sqlx::query(AssertSqlSafe(sql)).bind(pull_request).bind(began.0);
            for (fingerprint, thumbs) in rows {
                let (up, down) = thumbs.map_or((-1, -1), |(up, down)| (up.into(), down.into()));
                query = query.bind(*fingerprint).bind::<i64>(up).bind::<i64>(down);
            }
            query.execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }
}
