//! Errands: work at a forge, or a message, that must be done at least once, by one process at a time.
//!
//! An errand says only what to look at. Its handler compares the store with the forge and mends the
//! difference, so asking twice, or running twice, does no harm.

mod running;

use std::time::Duration;

use conclave_core::time::Time;
use conclave_core::trace::Trace;
use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, Executor};

use crate::{Result, Store, locking, small};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);

/// The names are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrandKind {
    /// Read a pull request.
    Read,
    /// Find the pull requests of a forge whose webhooks were missed.
    CatchUp,
    /// Bring one review's check up to date.
    Check,
    /// Post or withdraw the reviews of one pull request.
    Post,
    MergeGroup,
    /// Replace one review, which lacks only its verification, once CI has ended.
    AwaitCi,
    /// Read the reactions to one pull request's findings.
    Reactions,
    /// Hand one review's findings to the fix loop.
    FixLoop,
    /// Send one message to Slack.
    Slack,
    /// Carry out the commands in one pull request's comments.
    Command,
    /// Look for the new comments in one pull request's threads.
    FindReplies,
    /// Reply to one pull request's commands.
    Reply,
    /// Tell Slack that one budget is nearly spent.
    BudgetAlert,
}

/// An errand under a lease.
#[derive(Clone, Debug)]
pub struct Errand {
    pub subject: String,
    /// How many runs in a row have failed.
    pub failures: u32,
    /// What the last run left.
    pub mark: Time,
    kind: ErrandKind,
    holder: String,
    asked: i64,
    trace: Option<Trace>,
}

/// What follows a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    Done,
    Again {
        at: Time,
        mark: Time,
    },
    /// It is logged, and run again after a pause that grows.
    Failed(String),
}

impl ErrandKind {
    pub(crate) const ALL: [Self; 13] = [
        Self::Read,
        Self::CatchUp,
        Self::Check,
        Self::Post,
        Self::MergeGroup,
        Self::AwaitCi,
        Self::Reactions,
        Self::FixLoop,
        Self::Slack,
        Self::Command,
        Self::FindReplies,
        Self::Reply,
        Self::BudgetAlert,
    ];

    /// The review that the subject names.
    fn review(self, subject: &str) -> Option<&str> {
        match self {
            Self::Check | Self::AwaitCi => Some(subject),
            Self::FixLoop | Self::Slack => subject.rsplit_once('/').map(|(review, _)| review),
            _ => None,
        }
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::CatchUp => "catch-up",
            Self::Check => "check",
            Self::Post => "post",
            Self::MergeGroup => "merge-group",
            Self::AwaitCi => "await-ci",
            Self::Reactions => "reactions",
            Self::FixLoop => "fix-loop",
            Self::Slack => "slack",
            Self::Command => "command",
            Self::FindReplies => "find-replies",
            Self::Reply => "reply",
            Self::BudgetAlert => "budget-alert",
        }
    }
}

impl Errand {
    /// Waiting, as for a rate limit, is no failure.
    pub fn wait_until(&self, at: Time) -> Next {
        Next::Again { at, mark: self.mark }
    }
}

impl Store {
    pub async fn ask(&self, kind: ErrandKind, subject: &str, now: Time) -> Result<()> {
        ask(&self.pool, &self.runner, kind, subject, now).await
    }

    pub async fn claim_errand(
        &self,
        kind: ErrandKind,
        lease: Duration,
        now: Time,
    ) -> Result<Option<Errand>> {
        let sql = "UPDATE errands SET holder = $4, lease_until = $5
                   WHERE runner = $1 AND kind = $2 AND subject = (
                       SELECT subject FROM errands WHERE runner = $1 AND kind = $2 AND due_at <= $3 AND lease_until <= $3
                       ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
                   RETURNING subject, asked, failures, mark, trace";
        let holder = uuid::Uuid::now_v7().to_string();
        let query =
            sqlx::query_as(locking(self.postgres, sql)).bind(&self.runner).bind(kind.as_str());
        let row: Option<(_, _, _, _, String)> = query
            .bind(now.0)
            .bind(&holder)
            .bind((now + lease).0)
            .fetch_optional(&self.pool)
            .await?;
        Ok(row.map(|(subject, asked, failures, mark, trace)| Errand {
            subject,
            failures: small(failures),
            mark: Time(mark),
            kind,
            holder,
            asked,
            trace: Trace::read(&trace),
        }))
    }

    pub async fn end_errand(&self, errand: &Errand, next: &Next, now: Time) -> Result<()> {
        let (due, mark, failures) = match next {
            Next::Done => {
                let sql = "DELETE FROM errands WHERE runner = $1 AND kind = $2 AND subject = $3 AND holder = $4 AND asked = $5";
                if self
                    .on_errand(sql, errand)
                    .bind(errand.asked)
                    .execute(&self.pool)
                    .await?
                    .rows_affected()
                    > 0
                {
                    return Ok(());
                }
                (now, errand.mark, 0)
            }
            Next::Again { at, mark } => (*at, *mark, 0),
            Next::Failed(_) => {
                let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(errand.failures));
                (now + backoff.min(LONGEST_BACKOFF), errand.mark, i64::from(errand.failures) + 1)
            }
        };
        let sql = "UPDATE errands SET holder = '', lease_until = 0, mark = $7, failures = $8,
                       due_at = CASE WHEN asked = $5 THEN $6 ELSE due_at END
                   WHERE runner = $1 AND kind = $2 AND subject = $3 AND holder = $4";
        self.on_errand(sql, errand)
            .bind(errand.asked)
            .bind(due.0)
            .bind(mark.0)
            .bind(failures)
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Whether nobody else has taken the errand over. In a transaction, nobody can until that ends.
    pub(crate) async fn holds(
        &self,
        executor: impl Executor<'_, Database = Any>,
        errand: &Errand,
    ) -> Result<bool> {
        let sql = "SELECT 1 FROM errands WHERE runner = $1 AND kind = $2 AND subject = $3 AND holder = $4 FOR UPDATE";
        Ok(self
            .on_errand(locking(self.postgres, sql), errand)
            .fetch_optional(executor)
            .await?
            .is_some())
    }

    /// Binds the errand's key and its holder as `$1` to `$4`.
    fn on_errand<'q>(
        &'q self,
        sql: impl sqlx::SqlSafeStr,
        errand: &'q Errand,
    ) -> Query<'q, Any, AnyArguments> {
        sqlx::query(sql)
            .bind(&self.runner)
            .bind(errand.kind.as_str())
            .bind(&errand.subject)
            .bind(&errand.holder)
    }
}

pub(crate) async fn ask(
    executor: impl Executor<'_, Database = Any>,
    runner: &str,
    kind: ErrandKind,
    subject: &str,
    now: Time,
) -> Result<()> {
    ask_about(executor, runner, kind, subject, kind.review(subject), now).await
}

/// The errand follows the span that asks for it, unless that is outside the review's trace.
pub(crate) async fn ask_about(
    executor: impl Executor<'_, Database = Any>,
    runner: &str,
    kind: ErrandKind,
    subject: &str,
    review: Option<&str>,
    now: Time,
) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO errands (runner, kind, subject, due_at, trace) VALUES ($1, $2, $3, $4,
             COALESCE((SELECT trace FROM reviews WHERE id = $6 AND substr(trace, 4, 32) <> substr($5, 4, 32)), $5))
         ON CONFLICT (runner, kind, subject) DO UPDATE SET asked = errands.asked + 1, trace = excluded.trace,
             due_at = CASE WHEN errands.due_at < $4 THEN errands.due_at ELSE $4 END",
    );
    let query = query.bind(runner).bind(kind.as_str()).bind(subject).bind(now.0);
    query.bind(crate::traces::current()).bind(review.unwrap_or_default()).execute(executor).await?;
    Ok(())
}
