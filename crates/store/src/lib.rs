//! The truth about every review, in SQL.
//!
//! Every write is safe to repeat. A transaction locks its review's row before it touches the review's jobs.

mod advance;
mod audit;
mod backfills;
mod blocks;
mod census;
mod commands;
mod conditions;
mod connect;
mod decisions;
mod dismissals;
mod documents;
mod errands;
mod lanes;
mod learning;
mod leases;
mod listing;
mod lookup;
mod marks;
mod memories;
mod messages;
mod outbox;
mod overrides;
mod patterns;
mod pauses;
mod planning;
mod posts;
mod probe;
mod pull_requests;
mod purge;
mod questions;
mod reviews;
mod said;
mod scorecard;
mod search;
mod sessions;
mod shortfalls;
mod spending;
mod sweep;
mod timeline;
mod tokens;
mod traces;
mod turns;

use std::sync::Arc;

use conclave_core::budget::Budgets;
use conclave_core::policy::Warrant;
use conclave_core::sealed::Damaged;
use conclave_core::state::State;
use sqlx::{Any, AnyPool, AssertSqlSafe, SqlSafeStr, SqlStr, Transaction};

pub use advance::Advanced;
pub use audit::AuditFilter;
pub use commands::{Effect, Noted, Stage};
pub use connect::within;
pub use decisions::Undecided;
pub use errands::{Errand, ErrandKind, Next};
pub use lanes::Lane;
pub use learning::{Tallies, Unread};
pub use listing::{DeadJob, Filter, Listed, PassProgress};
pub use messages::{Fate, MessageKind, Owed};
pub use pauses::Pause;
pub use planning::PlanLease;
pub use posts::{Pending, Post, Settled};
pub use probe::DatabaseState;
pub use pull_requests::{Observed, Tracked};
pub use purge::Purged;
pub use questions::Sought;
pub use reviews::{Accepted, NewReview, RequestKey, Retried};
pub use search::{Found, Search};
pub use shortfalls::{Obstacle, Shortfall};
pub use spending::{BudgetPressure, BudgetUse, Grouping, Spend};
pub use timeline::JobSpan;
pub use tokens::Token;

/// A handle on the store. It reads any review, and works only on those of its own runner.
#[derive(Clone, Debug)]
pub struct Store {
    pool: AnyPool,
    postgres: bool,
    runner: String,
    budgets: Arc<Budgets>,
    warrant: Option<Arc<Warrant>>,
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

impl StoreError {
    /// Whether waiting can help. It cannot with a wrong address, password or database name.
    pub fn is_transient(&self) -> bool {
        use sqlx::migrate::MigrateError::{Execute, ExecuteMigration};
        let (Self::Database(error) | Self::Migration(Execute(error) | ExecuteMigration(error, _))) =
            self
        else {
            return false;
        };
        let refused = |code: &str| code.starts_with("28") || ["3D000", "42501"].contains(&code);
        let code = error.as_database_error().and_then(|error| error.code());
        !matches!(error, sqlx::Error::Configuration(_)) && !code.is_some_and(|code| refused(&code))
    }
}

type Result<T> = std::result::Result<T, StoreError>;
type Tx = Transaction<'static, Any>;

impl Store {
    /// Several terminals, and a service, can share one SQLite file. Each may run only its own jobs,
    /// because each may have another model.
    pub fn for_runner(&self, runner: &str) -> Self {
        Self { runner: runner.into(), ..self.clone() }
    }

    /// Its dismissals and decisions are held to the warrant, in the transaction that makes them.
    pub fn with_warrant(&self, warrant: Warrant) -> Self {
        Self { warrant: Some(Arc::new(warrant)), ..self.clone() }
    }

    /// A terminal's review sets no check, so it has no block to guard.
    fn warrant_for(&self, review: &advance::Locked) -> Option<&Warrant> {
        self.warrant.as_deref().filter(|_| review.runner.is_empty())
    }

    pub fn runs(&self, review: &Listed) -> bool {
        self.runner == review.runner
    }

    async fn begin(&self) -> Result<Tx> {
        if self.postgres {
            return Ok(self.pool.begin().await?);
        }
        // A SQLite transaction that reads first fails at once if another process has written since.
        Ok(self.pool.begin_with("BEGIN IMMEDIATE").await?)
    }
}

/// Counts and indexes are `BIGINT` in both databases.
fn small(number: i64) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// Each number of rows is a statement of its own to prepare and to keep.
const ROWS_AT_ONCE: usize = 8;

/// `rows` lists of `each` placeholders, numbered on from `taken`, each list followed by `shared`.
fn values(rows: usize, each: usize, taken: usize, shared: &str) -> String {
    let row = |row: usize| {
        let own = (1..=each).map(|column| format!("${}", taken + row * each + column));
        format!("({}{shared})", own.collect::<Vec<_>>().join(", "))
    };
    (0..rows).map(row).collect::<Vec<_>>().join(", ")
}

/// Row locks are all that differs between the two dialects. SQLite needs none, as it has one writer at a time.
fn locking(postgres: bool, sql: &'static str) -> SqlStr {
    match postgres {
        true => sql.into_sql_str(),
        false => AssertSqlSafe(sql.replace("FOR UPDATE SKIP LOCKED", "").replace("FOR UPDATE", ""))
            .into_sql_str(),
    }
}

/// PostgreSQL's text cannot hold a NUL, and a list has no room for an essay.
fn listed_title(title: &str) -> String {
    title.chars().filter(|next| *next != '\0').take(300).collect()
}
