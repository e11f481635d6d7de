//! The jobs that answer questions. They run whatever their review's state, and no stage or conclusion sees them.

use conclave_core::command::{QUESTION_PASS, Question};
use conclave_core::job::{Brief, Dossier, Outcome, ReviewId};
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;

use crate::{Result, Store, Tx, advance, documents, small};

/// How far the job of a dispute or a question has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Sought {
    Open,
    /// With no outcome if it was stopped before any attempt ended, or is gone.
    Ended(Option<Box<Outcome>>),
}

impl Store {
    pub async fn sought(&self, review: &ReviewId, pass: &str, round: u32) -> Result<Sought> {
        let query = sqlx::query_as(
            "SELECT state, outcome FROM jobs WHERE review_id = $1 AND pass = $2 AND round = $3",
        );
        let query = query.bind(&review.0).bind(pass).bind(i64::from(round));
        let job: Option<(String, Option<Vec<u8>>)> = query.fetch_optional(&self.pool).await?;
        let (state, outcome) = job.unwrap_or_default();
        if ["waiting", "offered", "leased"].contains(&state.as_str()) {
            return Ok(Sought::Open);
        }
        let outcome =
            outcome.map(|bytes| Sealed::<Outcome>::from_bytes(bytes).open()).transpose()?;
        Ok(Sought::Ended(outcome.map(Box::new)))
    }

    /// Ends a question's job if it has not ended, in such a way that no retry of the review brings it back.
    pub async fn drop_question(&self, review: &ReviewId, round: u32) -> Result<()> {
        let query = sqlx::query(
            "UPDATE jobs SET state = 'replaced', holder = '' WHERE review_id = $1 AND pass = $2 AND round = $3 AND state <> 'done'",
        );
        let query = query.bind(&review.0).bind(QUESTION_PASS).bind(i64::from(round));
        Ok(query.execute(&self.pool).await.map(drop)?)
    }
}

/// Returns the job's round.
pub(crate) async fn add(
    tx: &mut Tx,
    review: &ReviewId,
    dossier: &Dossier,
    brief: &Brief,
    now: Time,
) -> Result<u32> {
    let locked = advance::lock(tx, review).await?.ok_or(sqlx::Error::RowNotFound)?;
    let query = sqlx::query_scalar("SELECT COUNT(*) FROM jobs WHERE review_id = $1 AND pass = $2");
    let round = small(query.bind(&review.0).bind(QUESTION_PASS).fetch_one(&mut **tx).await?);
    let key = Question::job(round);
    documents::put(tx, review, &documents::dossier(key.bundle), Sealed::new(dossier)).await?;
    advance::add_jobs(tx, &locked, &[(key, brief.clone())], now).await?;
    crate::turns::hurry_questions(tx, review).await?;
    Ok(round)
}
