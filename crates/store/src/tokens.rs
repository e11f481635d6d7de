//! API tokens, known here only by their hashes.

use conclave_core::access::Access;
use conclave_core::audit::{Entry, Kind};
use conclave_core::time::{Time, written};

use crate::{Result, Store, audit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub access: Access,
    pub created: Time,
    pub revoked: Option<Time>,
    pub expires: Option<Time>,
}

type Row = (String, String, String, i64, Option<i64>, Option<i64>);

impl Token {
    /// When it expired, if it has by `now`.
    pub fn expired(&self, now: Time) -> Option<Time> {
        self.expires.filter(|expires| *expires <= now)
    }
}

impl Store {
    /// One of the service's own making, which does not expire. Returns `false` if a token in use has that name.
    pub async fn add_token(&self, hash: &str, access: &Access, now: Time) -> Result<bool> {
        self.add_token_by("conclave", hash, access, None, now).await
    }

    pub async fn add_token_by(
        &self,
        who: &str,
        hash: &str,
        access: &Access,
        expires: Option<Time>,
        now: Time,
    ) -> Result<bool> {
        let mut tx = self.begin().await?;
        let query = sqlx::query(
            "INSERT INTO tokens (hash, name, scope, repositories, created_at, expires_at)
             VALUES ($1, $2, $3, $4, $5, NULLIF($6, 0)) ON CONFLICT DO NOTHING",
        );
        let (scope, repositories) = (access.scope.as_str(), access.repositories.to_string());
        let query = query.bind(hash).bind(&access.name).bind(scope).bind(&repositories).bind(now.0);
        if query.bind(expires.unwrap_or_default().0).execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let entry = Entry::new(Kind::TokenCreated, who, &access.name, now)
            .with("scope", scope)
            .with("repositories", repositories)
            .with("expires", expires.map(written).unwrap_or_default());
        audit::record(&mut tx, &entry).await?;
        tx.commit().await?;
        Ok(true)
    }

    /// The token with that hash, unless it has been revoked. It may have expired.
    pub async fn token(&self, hash: &str) -> Result<Option<Token>> {
        let query = sqlx::query_as(
            "SELECT name, scope, repositories, created_at, revoked_at, expires_at FROM tokens
             WHERE hash = $1 AND revoked_at IS NULL",
        );
        Ok(query.bind(hash).fetch_optional(&self.pool).await?.and_then(token))
    }

    pub async fn access(&self, hash: &str) -> Result<Option<Access>> {
        self.access_at(hash, Time::now()).await
    }

    pub(crate) async fn access_at(&self, hash: &str, now: Time) -> Result<Option<Access>> {
        Ok(self.token(hash).await?.filter(|it| it.expired(now).is_none()).map(|it| it.access))
    }

    /// Oldest first, the revoked ones too.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let query = sqlx::query_as(
            "SELECT name, scope, repositories, created_at, revoked_at, expires_at FROM tokens ORDER BY created_at",
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().filter_map(token).collect())
    }

    /// Returns `false` if no token in use has that name.
    pub async fn revoke_token(&self, name: &str, now: Time) -> Result<bool> {
        self.revoke_token_by("conclave", name, now).await
    }

    pub async fn revoke_token_by(&self, who: &str, name: &str, now: Time) -> Result<bool> {
        let mut tx = self.begin().await?;
        let query =
            sqlx::query("UPDATE tokens SET revoked_at = $2 WHERE name = $1 AND revoked_at IS NULL");
        if query.bind(name).bind(now.0).execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(false);
        }
        audit::record(&mut tx, &Entry::new(Kind::TokenRevoked, who, name, now)).await?;
        tx.commit().await?;
        Ok(true)
    }
}

/// A token that this version cannot read grants nothing.
fn token((name, scope, repositories, created, revoked, expires): Row) -> Option<Token> {
    let access =
        Access { name, scope: scope.parse().ok()?, repositories: repositories.parse().ok()? };
    Some(Token {
        access,
        created: Time(created),
        revoked: revoked.map(Time),
        expires: expires.map(Time),
    })
}
