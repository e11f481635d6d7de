//! What the reviews of one change leave to the next.

use std::time::Duration;

use conclave_core::conclusion::remember;
use conclave_core::memory::{Keeps, Memory};
use conclave_core::plan::Plan;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;

use crate::advance::{self, Locked};
use crate::{Result, Store, Tx};

/// After the last review of a change, or the last decision on one.
const KEPT: Duration = Duration::from_hours(90 * 24);

impl Store {
    /// Empty where there is none. So is one that does not open, which costs a full review and no more.
    pub async fn memory(&self, lineage: &str) -> Result<Memory> {
        let query = sqlx::query_scalar("SELECT body FROM memories WHERE lineage = $1");
        let body: Option<Vec<u8>> = query.bind(lineage).fetch_optional(&self.pool).await?;
        Ok(body.and_then(|body| Sealed::from_bytes(body).open().ok()).unwrap_or_default())
    }
}

/// Called whenever a review is concluded, or concluded afresh. An older one never replaces a newer one's.
pub(crate) async fn concluded(
    tx: &mut Tx,
    review: &Locked,
    report: &Report,
    plan: &Plan,
    now: Time,
) -> Result<()> {
    let Some(lineage) = plan.lineage.as_ref().filter(|_| plan.recall.keeps != Keeps::Nothing)
    else {
        return Ok(());
    };
    let memory = remember(plan, &advance::jobs(tx, review).await?, report);
    let query = sqlx::query(
        "INSERT INTO memories (lineage, review_id, expires_at, body) VALUES ($1, $2, $3, $4)
         ON CONFLICT (lineage) DO UPDATE SET review_id = $2, expires_at = $3, body = $4
         WHERE memories.review_id <= $2",
    );
    let query = query.bind(lineage).bind(&review.id.0).bind((now + KEPT).0);
    query.bind(Sealed::new(&memory).into_bytes()).execute(&mut **tx).await?;
    Ok(())
}
