//! The audit log. Rows are only ever added, which the database's triggers enforce.

use conclave_core::audit::Entry;

use crate::{Result, Store, Tx};

/// Writes the entry with the act that it tells of, so that neither is kept without the other.
pub(crate) async fn record(tx: &mut Tx, entry: &Entry) -> Result<()> {
    sqlx::query(
        "INSERT INTO audit (at, who, kind, repository, subject, details) VALUES ($1, $2, $3, $4, $5, $6)",
    )
    .bind(entry.at.0)
    .bind(&entry.who)
    .bind(entry.kind.as_str())
    .bind(entry.repository.as_deref().unwrap_or_default())
    .bind(&entry.subject)
    .bind(serde_json::Value::from_iter(entry.details.clone()).to_string())
    .execute(&mut **tx)
    .await?;
    Ok(())
}

impl Store {
    /// Records an act that has no transaction of its own.
    pub async fn audit(&self, entry: &Entry) -> Result<()> {
        let mut tx = self.begin().await?;
        record(&mut tx, entry).await?;
        Ok(tx.commit().await?)
    }
}
