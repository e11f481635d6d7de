//! What one run of a release gate leaves to the next.

use conclave_core::plan::Plan;
use conclave_core::release::{Carried, Marked};
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;

use crate::advance::Locked;
use crate::{Result, Store, Tx};

/// The newest are kept. It bounds a plan's size.
const MAX_CARRIED: i64 = 500;

impl Store {
    /// The marks that stand on a piece of work, oldest first.
    pub async fn carried(&self, thread: &str) -> Result<Carried> {
        let query = sqlx::query_scalar("SELECT was_verified FROM threads WHERE name = $1");
        let verified: Option<i64> = query.bind(thread).fetch_optional(&self.pool).await?;
        let query = sqlx::query_as(
            "SELECT issue, body FROM marks WHERE thread = $1 AND lapsed = 0
             ORDER BY marked_at DESC, review_id DESC, decision DESC LIMIT $2",
        );
        let rows: Vec<(String, Vec<u8>)> =
            query.bind(thread).bind(MAX_CARRIED).fetch_all(&self.pool).await?;
        let mut seen = std::collections::HashSet::new();
        let latest = rows.into_iter().filter(|(issue, _)| seen.insert(issue.clone()));
        // A mark that cannot be read leaves its issue open, which is the safe side.
        let mut marked: Vec<Marked> =
            latest.filter_map(|(_, body)| Sealed::from_bytes(body).open().ok()).collect();
        marked.reverse();
        Ok(Carried { marked, was_verified: verified == Some(1) })
    }
}

/// Called whenever a review is concluded, or concluded afresh after a decision or a retry.
pub(crate) async fn concluded(
    _tx: &mut Tx,
    _review: &Locked,
    _report: &Report,
    _plan: &Plan,
    _now: Time,
) -> Result<()> {
    Ok(())
}
