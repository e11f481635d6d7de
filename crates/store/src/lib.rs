//! The truth about every review, in SQL.
//!
//! Every write is safe to repeat. A transaction locks its review's row before it touches the review's jobs.

mod advance;
mod connect;
mod documents;
mod leases;
mod outbox;
mod planning;
mod reviews;
mod sweep;

use conclave_core::sealed::Damaged;
use conclave_core::state::State;
use sqlx::{Any, AnyPool, Transaction};

pub use advance::Advanced;
pub use planning::PlanLease;
pub use reviews::{NewReview, PassProgress};

/// A handle on the store. It reads any review, and works only on those of its own runner.
#[derive(Clone, Debug)]
pub struct Store {
    pool: AnyPool,
    runner: String,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the database could not be migrated: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("{path} cannot be used: {source}")]
    File { path: String, source: std::io::Error },
    #[error("a review that is {} cannot become {}", .0.as_str(), .1.as_str())]
    Move(State, State),
    #[error(transparent)]
    Damaged(#[from] Damaged),
}

type Result<T> = std::result::Result<T, StoreError>;
type Tx = Transaction<'static, Any>;

impl Store {
    /// Several terminals, and a service, can share one SQLite file. Each may run only its own jobs,
    /// because each may have another model.
    pub fn for_runner(&self, runner: &str) -> Self {
        Self { runner: runner.into(), ..self.clone() }
    }

    async fn begin(&self) -> Result<Tx> {
        // A SQLite transaction that reads first fails at once if another process has written since.
        Ok(self.pool.begin_with("BEGIN IMMEDIATE").await?)
    }
}

/// Counts and indexes are `BIGINT` in both databases.
fn small(number: i64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}
