//! Counts the open work for a scrape. The queries follow partial indexes, so history costs them nothing.

use std::time::Duration;

use conclave_core::pull_request::ForgeKind;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_core::turns::Priority;
use conclave_telemetry::metrics::census::{Backlog, BudgetUse, Census};
use conclave_telemetry::metrics::forges::FORGES;
use sqlx::AssertSqlSafe;

use crate::advance::{LONGEST_HOLD, LONGEST_POSTING};
use crate::pauses::PARKED;
use crate::{BudgetPressure, ErrandKind, Result, Store};

const JOB_STATES: [&str; 3] = ["waiting", "offered", "leased"];

/// A state, a lane's digit, a count, and when the oldest began.
type BacklogRow = (String, String, i64, i64);

impl Store {
    pub async fn census(&self, now: Time) -> Result<Census> {
        let dead = "SELECT COUNT(*), COALESCE(MAX(ended_at), 0) FROM jobs WHERE state = 'dead' AND runner = $1";
        let (dead_jobs, last_death): (i64, i64) =
            sqlx::query_as(dead).bind(&self.runner).fetch_one(&self.pool).await?;
        let budget = |BudgetPressure { kind, highest_share, nearly_spent }| BudgetUse {
            kind: kind.as_str(),
            highest_share,
            nearly_spent,
        };
        Ok(Census {
            jobs: self.open_jobs(now).await?,
            reviews: self.open_reviews(now).await?,
            dead_jobs: dead_jobs.unsigned_abs(),
            last_death: Time(last_death),
            failing_errands: self.failing_errands().await?,
            limited: self.closed_lanes(now).await?,
            budgets: self.budget_pressure(now).await?.into_iter().map(budget).collect(),
        })
    }

    /// In one statement, so that a job on the move is counted once.
    async fn open_jobs(&self, now: Time) -> Result<Vec<Backlog>> {
        let of_state = |state| {
            format!(
                "SELECT '{state}', substr(line, 1, 1), COUNT(*),
                        MIN(CASE WHEN reopened_at > created_at THEN reopened_at ELSE COALESCE(created_at, $2) END)
                 FROM jobs LEFT JOIN reopened ON id = review_id WHERE runner = $1 AND state = '{state}' AND due_at < {PARKED}
                 GROUP BY 2"
            )
        };
        let sql = format!(
            "WITH reopened AS (SELECT id, reopened_at FROM reviews WHERE ended_at IS NULL AND reopened_at IS NOT NULL) {}",
            JOB_STATES.map(of_state).join(" UNION ALL ")
        );
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(&self.runner).bind(now.0);
        Ok(backlogs(&JOB_STATES, &query.fetch_all(&self.pool).await?, now))
    }

    /// The deadline of one that is held or being posted tells since when it has been.
    async fn open_reviews(&self, now: Time) -> Result<Vec<Backlog>> {
        let query = sqlx::query_as(
            "SELECT state, CAST(priority AS TEXT), COUNT(*), MIN(CASE state
                 WHEN 'held' THEN deadline_at - $2 WHEN 'posting' THEN deadline_at - $3
                 ELSE COALESCE(reopened_at, created_at) END)
             FROM reviews WHERE ended_at IS NULL AND parked_at IS NULL AND runner = $1 GROUP BY state, priority",
        );
        let query = query.bind(&self.runner).bind((Time(0) + LONGEST_HOLD).0);
        let rows = query.bind((Time(0) + LONGEST_POSTING).0).fetch_all(&self.pool).await?;
        let open = State::ALL.into_iter().filter(|state| !state.is_final());
        Ok(backlogs(&Vec::from_iter(open.map(State::as_str)), &rows, now))
    }

    async fn failing_errands(&self) -> Result<Vec<(&'static str, u64)>> {
        let sql =
            "SELECT kind, COUNT(*) FROM errands WHERE runner = $1 AND failures > 0 GROUP BY kind";
        let rows: Vec<(String, i64)> =
            sqlx::query_as(sql).bind(&self.runner).fetch_all(&self.pool).await?;
        let count = |kind| rows.iter().find(|row| row.0 == kind).map_or(0, |row| row.1);
        let kinds = ErrandKind::ALL.map(ErrandKind::as_str);
        Ok(kinds.map(|kind| (kind, count(kind).unsigned_abs())).into())
    }

    async fn closed_lanes(&self, now: Time) -> Result<Vec<(ForgeKind, u64)>> {
        let query = sqlx::query_scalar("SELECT name FROM lanes WHERE closed_until > $1");
        let names: Vec<String> = query.bind(now.0).fetch_all(&self.pool).await?;
        let count = |forge: &str| names.iter().filter(|name| name.starts_with(forge)).count();
        Ok(FORGES.map(|forge| (forge, count(forge.as_str()) as u64)).into())
    }
}

/// Clocks may differ a little, so what began after `now` has no age.
pub(crate) fn age(since: i64, now: Time) -> Duration {
    Duration::from_millis(now.0.saturating_sub(since).try_into().unwrap_or(0))
}

fn backlogs(states: &[&'static str], rows: &[BacklogRow], now: Time) -> Vec<Backlog> {
    let backlog = |state: &'static str, lane| {
        let row = rows.iter().find(|row| row.0 == state && Priority::of_line(&row.1) == lane);
        let (count, since) = row.map_or((0, now.0), |row| (row.2, row.3));
        Backlog { state, lane, count: count.unsigned_abs(), oldest: age(since, now) }
    };
    states.iter().flat_map(|state| Priority::ALL.map(|lane| backlog(state, lane))).collect()
}
