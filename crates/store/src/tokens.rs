//! API tokens, known here only by their hashes.

use conclave_core::access::Access;
use conclave_core::time::Time;

use crate::{Result, Store};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub access: Access,
    pub created: Time,
    pub revoked: Option<Time>,
}

type Row = (String, String, String, i64, Option<i64>);

impl Store {
    /// Returns `false` if a token in use has that name.
    pub async fn add_token(&self, hash: &str, access: &Access, now: Time) -> Result<bool> {
        let query = sqlx::query(
            "INSERT INTO tokens (hash, name, scope, repositories, created_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING",
        );
        let query = query
            .bind(hash)
            .bind(&access.name)
            .bind(access.scope.as_str())
            .bind(access.repositories.to_string());
        Ok(query.bind(now.0).execute(&self.pool).await?.rows_affected() > 0)
    }

    pub async fn access(&self, hash: &str) -> Result<Option<Access>> {
        let query = sqlx::query_as(
            "SELECT name, scope, repositories, created_at, revoked_at FROM tokens WHERE hash = $1 AND revoked_at IS NULL",
        );
        Ok(query
            .bind(hash)
            .fetch_optional(&self.pool)
            .await?
            .and_then(token)
            .map(|token| token.access))
    }

    /// Oldest first, the revoked ones too.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let query = sqlx::query_as(
            "SELECT name, scope, repositories, created_at, revoked_at FROM tokens ORDER BY created_at",
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().filter_map(token).collect())
    }

    /// Returns `false` if no token in use has that name.
    pub async fn revoke_token(&self, name: &str, now: Time) -> Result<bool> {
        let query =
            sqlx::query("UPDATE tokens SET revoked_at = $2 WHERE name = $1 AND revoked_at IS NULL");
        Ok(query.bind(name).bind(now.0).execute(&self.pool).await?.rows_affected() > 0)
    }
}

/// A token that this version cannot read grants nothing.
fn token((name, scope, repositories, created, revoked): Row) -> Option<Token> {
    let access =
        Access { name, scope: scope.parse().ok()?, repositories: repositories.parse().ok()? };
    Some(Token { access, created: Time(created), revoked: revoked.map(Time) })
}
