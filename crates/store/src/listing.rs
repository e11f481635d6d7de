//! Reads reviews and their jobs, for callers.

use conclave_core::access::Repositories;
use conclave_core::job::{Outcome, ReviewId};
use conclave_core::report::{Action, Coverage, Report};
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::time::Time;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use crate::conditions::Conditions;
use crate::{Result, Store, advance, documents, small};

pub(crate) const COLUMNS: &str =
    "id, repository, title, state, action, coverage, created_at, ended_at, runner";

/// A review, without its report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    pub id: ReviewId,
    pub repository: String,
    pub title: String,
    pub state: State,
    pub action: Option<Action>,
    pub coverage: Option<Coverage>,
    pub created: Time,
    pub ended: Option<Time>,
    /// Empty for the service.
    pub runner: String,
}

#[derive(Clone, Debug)]
pub struct Filter {
    /// All that the caller may see.
    pub visible: Repositories,
    pub repository: Option<String>,
    pub state: Option<State>,
    /// Only reviews older than this one.
    pub before: Option<ReviewId>,
    /// In reviews.
    pub limit: u32,
}

/// How far the jobs that a pass has so far have come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassProgress {
    pub pass: String,
    pub jobs: u32,
    pub running: u32,
    pub done: u32,
    pub dead: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadJob {
    pub pass: String,
    pub bundle: u32,
    pub attempts: u32,
    pub error: String,
}

impl Store {
    pub async fn review(&self, review: &ReviewId) -> Result<Option<Listed>> {
        // PostgreSQL would refuse the query, where SQLite finds nothing.
        if review.0.contains('\0') {
            return Ok(None);
        }
        let query =
            sqlx::query(AssertSqlSafe(format!("SELECT {COLUMNS} FROM reviews WHERE id = $1")));
        query.bind(&review.0).fetch_optional(&self.pool).await?.map(listed).transpose()
    }

    /// `None` until the review has been concluded. While it is held or being posted, `state` is the one to come.
    pub async fn report(&self, review: &ReviewId) -> Result<Option<Report>> {
        let sealed = documents::get::<Report>(&self.pool, review, documents::REPORT).await?;
        Ok(sealed.map(|sealed| sealed.open()).transpose()?)
    }

    /// Newest first.
    pub async fn reviews(&self, filter: &Filter) -> Result<Vec<Listed>> {
        self.select(filter, "TRUE").await
    }

    pub async fn reviews_with_dead_jobs(&self, filter: &Filter) -> Result<Vec<Listed>> {
        self.select(filter, "id IN (SELECT review_id FROM jobs WHERE state = 'dead')").await
    }

    pub async fn dead_jobs(&self, review: &ReviewId) -> Result<Vec<DeadJob>> {
        let query = sqlx::query_as(
            "SELECT pass, bundle, attempts, outcome FROM jobs WHERE review_id = $1 AND state = 'dead' ORDER BY pass, bundle",
        );
        let rows: Vec<(String, i64, i64, Vec<u8>)> =
            query.bind(&review.0).fetch_all(&self.pool).await?;
        let job = |(pass, bundle, attempts, outcome)| {
            let failure = Sealed::<Outcome>::from_bytes(outcome).open()?.failure;
            let error = failure.map(|failure| failure.reason).unwrap_or_default();
            Ok(DeadJob { pass, bundle: small(bundle), attempts: small(attempts), error })
        };
        rows.into_iter().map(job).collect()
    }

    pub async fn progress(&self, review: &ReviewId) -> Result<Vec<PassProgress>> {
        let rows: Vec<(String, i64, i64, i64, i64)> = sqlx::query_as(
            "SELECT pass, COUNT(*), COUNT(*) FILTER (WHERE state = 'leased'),
                    COUNT(*) FILTER (WHERE state = 'done'), COUNT(*) FILTER (WHERE state = 'dead')
             FROM jobs WHERE review_id = $1 GROUP BY pass ORDER BY pass",
        )
        .bind(&review.0)
        .fetch_all(&self.pool)
        .await?;
        let progress = |(pass, jobs, running, done, dead)| PassProgress {
            pass,
            jobs: small(jobs),
            running: small(running),
            done: small(done),
            dead: small(dead),
        };
        Ok(rows.into_iter().map(progress).collect())
    }

    async fn select(&self, filter: &Filter, condition: &'static str) -> Result<Vec<Listed>> {
        let (mut conditions, limit) = (Conditions::default(), filter.limit);
        conditions.add(condition);
        conditions.add_filter(filter);
        let query = conditions.query(|conditions| {
            format!(
                "SELECT {COLUMNS} FROM reviews WHERE {conditions} ORDER BY id DESC LIMIT {limit}"
            )
        });
        let Some(query) = query else { return Ok(Vec::new()) };
        query.fetch_all(&self.pool).await?.into_iter().map(listed).collect()
    }
}

pub(crate) fn listed(row: AnyRow) -> Result<Listed> {
    fn named<T: serde::de::DeserializeOwned>(name: Option<String>) -> Option<T> {
        serde_json::from_value(name?.into()).ok()
    }
    Ok(Listed {
        id: ReviewId(row.try_get(0)?),
        repository: row.try_get(1)?,
        title: row.try_get(2)?,
        state: advance::state_named(row.try_get(3)?)?,
        action: named(row.try_get(4)?),
        coverage: named(row.try_get(5)?),
        created: Time(row.try_get(6)?),
        ended: row.try_get::<Option<i64>, _>(7)?.map(Time),
        runner: row.try_get(8)?,
    })
}
