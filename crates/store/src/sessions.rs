//! The console's sessions, known here only by their hashes.

use conclave_core::access::Access;
use conclave_core::time::Time;

use crate::{Result, Store};

impl Store {
    /// Returns `false` if no token in use has that hash.
    pub async fn open_session(
        &self,
        hash: &str,
        token_hash: &str,
        expires: Time,
        now: Time,
    ) -> Result<bool> {
        let query = sqlx::query(
            "INSERT INTO sessions (hash, token_hash, expires_at)
             SELECT $1, hash, $3 FROM tokens WHERE hash = $2 AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $4)",
        );
        let query = query.bind(hash).bind(token_hash).bind(expires.0).bind(now.0);
        if query.execute(&self.pool).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let expired = sqlx::query("DELETE FROM sessions WHERE expires_at <= $1");
        expired.bind(now.0).execute(&self.pool).await?;
        Ok(true)
    }

    /// What the session's token may do now.
    pub async fn session(&self, hash: &str, now: Time) -> Result<Option<Access>> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT token_hash FROM sessions WHERE hash = $1 AND expires_at > $2",
        );
        match query.bind(hash).bind(now.0).fetch_optional(&self.pool).await? {
            Some(token_hash) => self.access_at(&token_hash, now).await,
            None => Ok(None),
        }
    }

    pub async fn close_session(&self, hash: &str) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE hash = $1").bind(hash).execute(&self.pool).await?;
        Ok(())
    }
}
