//! What has been said on each pull request. It outlasts a deleted comment.

use std::time::Duration;

use conclave_core::posting::{Closing, Destination, Ledger, Said};
use conclave_core::pull_request::PullRequestId;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;
use sqlx::{Any, Executor};

use crate::errands::{Errand, ErrandKind, ask};
use crate::pull_requests::key;
use crate::{Post, Result, Store, documents, small};

const MOST_EARLIER: i64 = 100;
/// Far longer than a run of an errand may take.
const ANSWER_CLAIM: Duration = Duration::from_hours(1);

impl Store {
    pub async fn said(&self, id: &PullRequestId) -> Result<Ledger> {
        said(&self.pool, id).await
    }

    /// Adds to the record. No number in it ever falls, so a late writer does no harm.
    pub async fn record_said(&self, id: &PullRequestId, more: &Ledger, now: Time) -> Result<()> {
        if more.0.is_empty() {
            return Ok(());
        }
        let mut tx = self.begin().await?;
        for (fingerprint, Said { turn, closed }) in &more.0 {
            let query = sqlx::query(
                "INSERT INTO said (pull_request, fingerprint, turn, closed, used_at) VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (pull_request, fingerprint) DO UPDATE SET used_at = $5,
                     turn = CASE WHEN said.turn < $3 THEN $3 ELSE said.turn END,
                     closed = CASE WHEN said.closed < $4 THEN $4 ELSE said.closed END,
                     answering_until = CASE WHEN said.turn < $3 THEN 0 ELSE said.answering_until END",
            );
            let query = query.bind(key(id)).bind(fingerprint).bind(i64::from(*turn));
            query.bind(i64::from(*closed)).bind(now.0).execute(&mut *tx).await?;
        }
        Ok(tx.commit().await?)
    }

    /// A forge takes the same reply twice, so only whoever gets `true` here may send one.
    pub async fn claim_answer(
        &self,
        id: &PullRequestId,
        closing: &Closing,
        now: Time,
    ) -> Result<bool> {
        let query = sqlx::query(
            "UPDATE said SET answering_until = $5
             WHERE pull_request = $1 AND fingerprint = $2 AND turn = $3 AND closed < $3 AND answering_until <= $4",
        );
        let query = query.bind(key(id)).bind(&closing.fingerprint).bind(i64::from(closing.turn));
        let claimed = query.bind(now.0).bind((now + ANSWER_CLAIM).0).execute(&self.pool).await?;
        Ok(claimed.rows_affected() > 0)
    }

    /// For a claimant whose reply has failed. The next one looks at the thread first.
    pub async fn release_answer(&self, id: &PullRequestId, closing: &Closing) -> Result<()> {
        let sql =
            "UPDATE said SET answering_until = 0 WHERE pull_request = $1 AND fingerprint = $2";
        sqlx::query(sql).bind(key(id)).bind(&closing.fingerprint).execute(&self.pool).await?;
        Ok(())
    }

    /// Of the pull request's earlier reviews that are as official as this one, newest first.
    pub async fn earlier_reports(&self, of: &Post) -> Result<Vec<Report>> {
        let query = sqlx::query_as(
            "SELECT destination, body FROM posts JOIN documents ON documents.review_id = posts.review_id
             WHERE pull_request = $1 AND posts.review_id < $2 AND name = $3 ORDER BY posts.review_id DESC LIMIT $4",
        );
        let query = query.bind(key(&of.destination.id)).bind(&of.review.0).bind(documents::REPORT);
        let rows: Vec<(Vec<u8>, Vec<u8>)> = query.bind(MOST_EARLIER).fetch_all(&self.pool).await?;
        // A damaged one must not keep the later ones from being posted.
        let opened = rows.into_iter().filter_map(|(destination, report)| {
            let destination = Sealed::<Destination>::from_bytes(destination).open().ok()?;
            let is_alike = destination.chosen == of.destination.chosen;
            is_alike.then(|| Sealed::<Report>::from_bytes(report).open().ok())?
        });
        Ok(opened.collect())
    }

    /// Called after a summary was edited. If that came late it may have covered a newer one, which is written again.
    pub async fn uncover_summaries(&self, errand: &Errand, by: &Post, now: Time) -> Result<()> {
        if self.holds(&self.pool, errand).await? {
            return Ok(());
        }
        let mut tx = self.begin().await?;
        let query = sqlx::query(
            "UPDATE posts SET amended = unsettled, unsettled = 1
             WHERE pull_request = $1 AND review_id >= $2 AND (round > 0 OR unsettled = 1)
                 AND EXISTS (SELECT 1 FROM reviews WHERE reviews.id = posts.review_id AND runner = $3)",
        );
        query.bind(&errand.subject).bind(&by.review.0).bind(&self.runner).execute(&mut *tx).await?;
        ask(&mut *tx, &self.runner, ErrandKind::Post, &errand.subject, now).await?;
        Ok(tx.commit().await?)
    }
}

pub(crate) async fn said(
    executor: impl Executor<'_, Database = Any>,
    id: &PullRequestId,
) -> Result<Ledger> {
    let query =
        sqlx::query_as("SELECT fingerprint, turn, closed FROM said WHERE pull_request = $1");
    let rows: Vec<(String, i64, i64)> = query.bind(key(id)).fetch_all(executor).await?;
    let entry = |(it, turn, closed)| (it, Said { turn: small(turn), closed: small(closed) });
    Ok(Ledger(rows.into_iter().map(entry).collect()))
}
