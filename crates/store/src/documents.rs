//! A review's large values. Their names are part of the stored format.

use conclave_core::job::ReviewId;
use conclave_core::sealed::Sealed;
use sqlx::{Any, AssertSqlSafe, Executor};

use crate::{ROWS_AT_ONCE, Result, Tx, values};

pub(crate) const SUBMISSION: &str = "submission";
pub(crate) const PLAN: &str = "plan";
pub(crate) const SCOPE: &str = "scope";
pub(crate) const DIFF: &str = "diff";
pub(crate) const REPORT: &str = "report";
/// The report that a mark or a dispute was made on, until the review is concluded afresh.
pub(crate) const ANSWERED: &str = "answered";

pub(crate) fn dossier(bundle: u32) -> String {
    format!("dossier/{bundle}")
}

pub(crate) async fn put<T>(
    tx: &mut Tx,
    review: &ReviewId,
    name: &str,
    body: Sealed<T>,
) -> Result<()> {
    put_all(tx, review, vec![(name.into(), body.into_bytes())]).await
}

/// Each is a name and a sealed value.
pub(crate) async fn put_all(
    tx: &mut Tx,
    review: &ReviewId,
    mut documents: Vec<(String, Vec<u8>)>,
) -> Result<()> {
    while !documents.is_empty() {
        let batch = documents.split_off(documents.len().saturating_sub(ROWS_AT_ONCE));
        let sql = format!(
            "INSERT INTO documents (review_id, name, body) VALUES {}
             ON CONFLICT (review_id, name) DO UPDATE SET body = excluded.body",
            values(batch.len(), 3, 0, "")
        );
        let query =
            batch.into_iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, (name, body)| {
                query.bind(&review.0).bind(name).bind(body)
            });
        query.execute(&mut **tx).await?;
    }
    Ok(())
}

pub(crate) async fn get<T>(
    executor: impl Executor<'_, Database = Any>,
    review: &ReviewId,
    name: &str,
) -> Result<Option<Sealed<T>>> {
    let query = sqlx::query_scalar("SELECT body FROM documents WHERE review_id = $1 AND name = $2");
    Ok(query.bind(&review.0).bind(name).fetch_optional(executor).await?.map(Sealed::from_bytes))
}

pub(crate) async fn delete(tx: &mut Tx, review: &ReviewId, name: &str) -> Result<()> {
    let query = sqlx::query("DELETE FROM documents WHERE review_id = $1 AND name = $2");
    query.bind(&review.0).bind(name).execute(&mut **tx).await?;
    Ok(())
}
