//! A forge's rate limits, held across every process.

use std::time::Duration;

use conclave_core::time::Time;

use crate::{Result, Store};

/// When a lane may next be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lane {
    pub closed_until: Time,
    pub next_write: Time,
}

impl Store {
    pub async fn lane(&self, name: &str) -> Result<Lane> {
        let query = sqlx::query_as("SELECT closed_until, next_write_at FROM lanes WHERE name = $1");
        let (closed_until, next_write) =
            query.bind(name).fetch_optional(&self.pool).await?.unwrap_or_default();
        Ok(Lane { closed_until: Time(closed_until), next_write: Time(next_write) })
    }

    /// Books the lane's next free moment for a write and returns it, unless it is later than `latest`.
    pub async fn book_write(
        &self,
        name: &str,
        gap: Duration,
        latest: Time,
        now: Time,
    ) -> Result<Option<Time>> {
        let query = sqlx::query_scalar(
            "INSERT INTO lanes (name, next_write_at) VALUES ($1, $2 + $3)
             ON CONFLICT (name) DO UPDATE
                 SET next_write_at = CASE WHEN lanes.next_write_at > $2 THEN lanes.next_write_at ELSE $2 END + $3
                 WHERE lanes.next_write_at <= $4
             RETURNING next_write_at",
        );
        let after = query
            .bind(name)
            .bind(now.0)
            .bind((Time(0) + gap).0)
            .bind(latest.0)
            .fetch_optional(&self.pool)
            .await?;
        Ok(after.map(|after| Time(after) - gap))
    }

    pub async fn close_lane(&self, name: &str, until: Time) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO lanes (name, closed_until) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET closed_until = $2 WHERE lanes.closed_until < $2",
        );
        Ok(query.bind(name).bind(until.0).execute(&self.pool).await.map(drop)?)
    }
}
