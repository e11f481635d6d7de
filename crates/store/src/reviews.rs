//! What callers do to a review: submit it, stop it, retry it.

use conclave_core::conclusion::Ending;
use conclave_core::job::ReviewId;
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::submission::Submission;
use conclave_core::time::Time;
use conclave_core::turns::Priority;
use conclave_telemetry::metrics::pipeline;

use crate::{Result, Store, Tx, advance, documents, listed_title};

#[derive(Clone, Debug)]
pub struct NewReview {
    pub id: ReviewId,
    pub repository: String,
    pub title: String,
    pub key: Option<RequestKey>,
    pub submission: Sealed<Submission>,
    pub deadline: Time,
    pub priority: Priority,
}

/// An idempotency key, with a hash of the request that it came with.
#[derive(Clone, Debug)]
pub struct RequestKey {
    pub key: String,
    pub hash: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Accepted {
    New,
    /// The key and the request are those of this review.
    Repeat(ReviewId),
    /// The key was used for another request.
    KeyTaken,
    /// Too many reviews are open.
    Backlogged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retried {
    /// It is in this state again.
    Reopened(State),
    NothingToRetry(State),
    /// Its pull request has a newer review.
    Outdated,
    Unknown,
}

impl Store {
    /// After `New`, the review reaches a final state whichever process dies.
    pub async fn accept(&self, review: NewReview, max_backlog: u32, now: Time) -> Result<Accepted> {
        let mut tx = self.begin().await?;
        let accepted = self.insert_review(&mut tx, review, max_backlog, Time(0), now).await?;
        tx.commit().await?;
        Ok(accepted)
    }

    pub(crate) async fn insert_review(
        &self,
        tx: &mut Tx,
        review: NewReview,
        max_backlog: u32,
        plan_at: Time,
        now: Time,
    ) -> Result<Accepted> {
        let (key, hash) =
            review.key.as_ref().map(|key| (key.key.clone(), key.hash.clone())).unzip();
        // A repository that holds under a hundredth of a full backlog is still let in, or another's flood would shut it out.
        let inserted = sqlx::query(concat!(
            "INSERT INTO reviews (id, runner, repository, title, request_key, request_hash, state,
                                  plan_due_at, created_at, deadline_at, searched, priority, line, trace, turn)
             SELECT $1, $2, $3, $4, $5, $6, 'queued', $10, $7, $8, $11, $12, $13, $14, ",
            crate::turns::next_turn!("$2", "$3", "$12"),
            " FROM (SELECT COUNT(*) AS in_all, COUNT(*) FILTER (WHERE repository = $3) AS own FROM reviews
                   WHERE ended_at IS NULL AND runner = $2 AND state <> 'held' AND parked_at IS NULL) AS backlog
             WHERE in_all < $9 OR (in_all < 2 * $9 AND own < $9 / 100)
             ON CONFLICT (repository, request_key) WHERE request_key IS NOT NULL DO NOTHING",
        ))
        .bind(&review.id.0)
        .bind(&self.runner)
        .bind(&review.repository)
        .bind(listed_title(&review.title))
        .bind(key)
        .bind(hash)
        .bind(now.0)
        .bind(review.deadline.0)
        .bind(i64::from(max_backlog))
        .bind(plan_at.0).bind(crate::search::searched_title(&review.title) + &review.repository)
        .bind(review.priority as i64)
        .bind(review.priority.line(&review.repository))
        .bind(crate::traces::current())
        .execute(&mut **tx)
        .await?;
        if inserted.rows_affected() == 0 {
            let why = why_not(tx, &review).await?;
            if why == Accepted::Backlogged {
                pipeline::review_refused(review.priority);
            }
            return Ok(why);
        }
        documents::put(tx, &review.id, documents::SUBMISSION, review.submission).await?;
        Ok(Accepted::New)
    }

    /// Ends a review early, with a report of what it had found. Returns its state, which is the old one
    /// if it had already ended, and `None` if there is no such review.
    pub async fn stop(
        &self,
        review: &ReviewId,
        ending: Ending,
        now: Time,
    ) -> Result<Option<State>> {
        let mut tx = self.begin().await?;
        let Some(locked) = advance::lock(&mut tx, review).await? else { return Ok(None) };
        if locked.state.is_final() {
            return Ok(Some(locked.state));
        }
        let state = advance::stop(&mut tx, &locked, ending, now).await?;
        tx.commit().await?;
        Ok(Some(state))
    }

    /// Gives the jobs that failed or were stopped fresh attempts, or plans again if there is no plan.
    pub async fn retry(&self, review: &ReviewId, deadline: Time) -> Result<Retried> {
        let mut tx = self.begin().await?;
        let Some(locked) = advance::lock(&mut tx, review).await? else {
            return Ok(Retried::Unknown);
        };
        if !locked.state.is_final() || !locked.state.can_become(State::Running) {
            return Ok(Retried::NothingToRetry(locked.state));
        }
        if crate::posts::post(&mut *tx, review).await?.is_some_and(|post| post.is_outdated()) {
            return Ok(Retried::Outdated);
        }
        let revived = sqlx::query(
            "UPDATE jobs SET state = 'waiting', due_at = 0, attempts = 0, holder = ''
             WHERE review_id = $1 AND state IN ('dead', 'stopped')",
        );
        let state = match revived.bind(&review.0).execute(&mut *tx).await?.rows_affected() {
            0 if advance::plan(&mut tx, &locked).await?.is_some() => {
                return Ok(Retried::NothingToRetry(locked.state));
            }
            0 => State::Queued,
            _ => State::Running,
        };
        // The time only orders the check's errand, which is due at once.
        advance::reopen(&mut tx, &locked, state, deadline, Time(0)).await?;
        tx.commit().await?;
        Ok(Retried::Reopened(state))
    }
}

/// A repeated request gets its review even when the backlog is full.
async fn why_not(tx: &mut Tx, review: &NewReview) -> Result<Accepted> {
    let Some(key) = &review.key else { return Ok(Accepted::Backlogged) };
    let query = sqlx::query_as(
        "SELECT id, request_hash FROM reviews WHERE repository = $1 AND request_key = $2",
    );
    let earlier: Option<(String, String)> =
        query.bind(&review.repository).bind(&key.key).fetch_optional(&mut **tx).await?;
    Ok(match earlier {
        Some((id, hash)) if hash == key.hash => Accepted::Repeat(ReviewId(id)),
        Some(_) => Accepted::KeyTaken,
        None => Accepted::Backlogged,
    })
}
