//! What a review's page shows beside its report: its jobs in time, and its change.

use conclave_core::diff::FileDiff;
use conclave_core::job::{JobKey, Outcome, ReviewId, Usage};
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::{Result, Store, documents, small};

/// A time is `None` until it comes, and where an earlier release did that step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobSpan {
    pub key: JobKey,
    /// `waiting`, `offered`, `leased`, `done`, `dead`, `stopped` or `replaced`.
    pub state: String,
    pub attempts: u32,
    pub created: Option<Time>,
    /// When its first attempt began.
    pub started: Option<Time>,
    pub ended: Option<Time>,
    /// Of all the attempts that have ended.
    pub usage: Usage,
    /// Why the last of those failed.
    pub error: Option<String>,
}

impl Store {
    /// Oldest first.
    pub async fn timeline(&self, review: &ReviewId) -> Result<Vec<JobSpan>> {
        let query = sqlx::query(
            "SELECT pass, bundle, round, state, attempts, created_at, started_at, ended_at, outcome
             FROM jobs WHERE review_id = $1",
        );
        let rows = query.bind(&review.0).fetch_all(&self.pool).await?;
        let mut spans = rows.into_iter().map(span).collect::<Result<Vec<_>>>()?;
        spans.sort_by(|a, b| (a.created, &a.key).cmp(&(b.created, &b.key)));
        Ok(spans)
    }

    /// The masked change, without its private files. A file that was too large to keep has no hunks.
    ///
    /// `None` until the review is planned, and if an earlier release planned it.
    pub async fn diff(&self, review: &ReviewId) -> Result<Option<Vec<FileDiff>>> {
        let sealed = documents::get::<Vec<FileDiff>>(&self.pool, review, documents::DIFF).await?;
        Ok(sealed.map(|sealed| sealed.open()).transpose()?)
    }
}

fn span(row: AnyRow) -> Result<JobSpan> {
    let time = |column| row.try_get::<Option<i64>, _>(column).map(|time| time.map(Time));
    let (state, attempts): (String, i64) = (row.try_get(3)?, row.try_get(4)?);
    let outcome = row.try_get::<Option<Vec<u8>>, _>(8)?.map(Sealed::<Outcome>::from_bytes);
    let outcome = outcome.map(|sealed| sealed.open()).transpose()?.unwrap_or_default();
    // A job that is retried keeps the times of its last life until it is claimed.
    let is_open = matches!(state.as_str(), "waiting" | "offered" | "leased");
    Ok(JobSpan {
        key: JobKey {
            pass: row.try_get(0)?,
            bundle: small(row.try_get(1)?),
            round: small(row.try_get(2)?),
        },
        attempts: small(attempts),
        created: time(5)?,
        started: time(6)?.filter(|_| attempts > 0),
        ended: time(7)?.filter(|_| !is_open),
        state,
        usage: outcome.usage,
        error: outcome.failure.map(|failure| failure.reason),
    })
}
