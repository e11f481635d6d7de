//! What one run of a release gate leaves to the next.

use std::collections::HashSet;
use std::time::Duration;

use conclave_core::gate::Decision;
use conclave_core::plan::Plan;
use conclave_core::release::{Carried, Marked};
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;

use crate::advance::Locked;
use crate::{Result, Store, Tx};

/// After the last run on a piece of work, or the last mark.
const KEPT: Duration = Duration::from_hours(90 * 24);
/// The newest are kept. It bounds a plan's size.
const MAX_CARRIED: i64 = 500;

impl Store {
    /// The marks that stand on a piece of work, oldest first.
    pub async fn carried(&self, thread: &str) -> Result<Carried> {
        let query = sqlx::query_scalar("SELECT was_verified FROM threads WHERE name = $1");
        let verified: Option<i64> = query.bind(thread).fetch_optional(&self.pool).await?;
        let query = sqlx::query_as(
            "SELECT issue, body FROM marks WHERE thread = $1 AND taken = 0
             ORDER BY written_at DESC, review_id DESC, issue LIMIT $2",
        );
        let rows: Vec<(String, Vec<u8>)> =
            query.bind(thread).bind(MAX_CARRIED).fetch_all(&self.pool).await?;
        let mut seen = HashSet::new();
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
    tx: &mut Tx,
    review: &Locked,
    report: &Report,
    plan: &Plan,
    now: Time,
) -> Result<()> {
    let Some((thread, release)) = plan.thread.as_ref().zip(report.release.as_ref()) else {
        return Ok(());
    };
    // This also locks the thread against another of its runs.
    let query = sqlx::query(
        "INSERT INTO threads (name, was_verified, expires_at) VALUES ($1, $2, $3)
         ON CONFLICT (name) DO UPDATE SET expires_at = $3,
             was_verified = CASE WHEN $2 = 1 THEN 1 ELSE threads.was_verified END",
    );
    let verified = i64::from(plan.papers.verified == Some(true));
    query.bind(thread).bind(verified).bind((now + KEPT).0).execute(&mut **tx).await?;

    // A row that was taken stays a while, so that concluding its run afresh does not bring it back.
    let query = sqlx::query(
        "DELETE FROM marks WHERE thread = $1
             AND ((review_id = $2 AND taken = 0) OR (taken = 1 AND written_at + $3 < $4))",
    );
    let query = query.bind(thread).bind(&review.id.0).bind(KEPT.as_millis() as i64).bind(now.0);
    query.execute(&mut **tx).await?;
    for marked in &plan.carried.marked {
        let sql = "UPDATE marks SET taken = 1 WHERE thread = $1 AND review_id < $2 AND issue = $3 AND taken = 0";
        let query = sqlx::query(sql).bind(thread).bind(&review.id.0).bind(marked.issue());
        query.execute(&mut **tx).await?;
    }
    let just_marked = match plan.decisions.last().map(|decided| &decided.decision) {
        Some(Decision::Mark { finding, .. }) => Some(finding),
        _ => None,
    };
    for marked in &release.marked {
        let query = sqlx::query(
            "INSERT INTO marks (thread, review_id, issue, written_at, body) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (thread, review_id, issue) DO UPDATE SET taken = 0, written_at = $4, body = $5
             WHERE $6 = 1",
        );
        let query = query.bind(thread).bind(&review.id.0).bind(marked.issue()).bind(now.0);
        let is_new = i64::from(just_marked == Some(&marked.finding.id));
        query.bind(Sealed::new(marked).into_bytes()).bind(is_new).execute(&mut **tx).await?;
    }
    Ok(())
}
