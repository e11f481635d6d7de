//! The operator's pauses, and the work that they park.
//!
//! A pause's row alone stops plans, claims and posts. The sweeper then parks what was under way, and takes it
//! up again once no pause covers it, so neither a crash nor a race leaves work behind.

use conclave_core::audit::{Entry, Kind};
use conclave_core::job::ReviewId;
use conclave_core::state::State;
use conclave_core::time::Time;

use crate::conditions::like;
use crate::errands::{ErrandKind, ask};
use crate::{Result, Store, Tx, advance, audit, posts};

/// When a parked job is due.
pub(crate) const PARKED: i64 = i64::MAX;

/// SQL for whether a pause covers the row of `reviews`. A terminal's review is its user's own affair.
macro_rules! is_paused {
    () => {
        "EXISTS (SELECT 1 FROM pauses WHERE reviews.runner = '' AND reviews.repository LIKE pattern ESCAPE '!')"
    };
}
pub(crate) use is_paused;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pause {
    pub glob: String,
    pub reason: String,
    pub who: String,
    pub at: Time,
}

type Row = (String, String, String, i64);

impl Store {
    /// Pausing a glob again only replaces its reason, if one is given.
    pub async fn add_pause(&self, pause: &Pause) -> Result<()> {
        let Pause { glob, reason, who, at } = pause;
        let mut tx = self.begin().await?;
        let query = sqlx::query(
            "INSERT INTO pauses (repositories, pattern, reason, who, paused_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (repositories) DO UPDATE SET reason = $3, who = $4 WHERE $3 NOT IN ('', pauses.reason)",
        );
        let query = query.bind(glob).bind(like(glob)).bind(reason).bind(who).bind(at.0);
        if query.execute(&mut *tx).await?.rows_affected() > 0 {
            let entry = entry(Kind::Pause, who, glob, *at).with("reason", reason);
            audit::record(&mut tx, &entry).await?;
        }
        Ok(tx.commit().await?)
    }

    pub async fn end_pause(&self, glob: &str, who: &str, now: Time) -> Result<()> {
        let mut tx = self.begin().await?;
        let query = sqlx::query("DELETE FROM pauses WHERE repositories = $1").bind(glob);
        if query.execute(&mut *tx).await?.rows_affected() > 0 {
            audit::record(&mut tx, &entry(Kind::Resume, who, glob, now)).await?;
        }
        Ok(tx.commit().await?)
    }

    /// Oldest first.
    pub async fn pauses(&self) -> Result<Vec<Pause>> {
        let sql = "SELECT repositories, reason, who, paused_at FROM pauses ORDER BY 4, 1";
        Ok(sqlx::query_as(sql).fetch_all(&self.pool).await?.into_iter().map(pause).collect())
    }

    /// The newest that holds for this runner's reviews of the repository.
    pub async fn pause_of(&self, repository: &str) -> Result<Option<Pause>> {
        let query = sqlx::query_as(
            "SELECT repositories, reason, who, paused_at FROM pauses
             WHERE $2 = '' AND $1 LIKE pattern ESCAPE '!' ORDER BY 4 DESC LIMIT 1",
        );
        let query = query.bind(repository).bind(&self.runner);
        Ok(query.fetch_optional(&self.pool).await?.map(pause))
    }

    /// A batch of the reviews that a pause covers and has yet to park, first those with a model at work.
    pub async fn to_park(&self) -> Result<Vec<ReviewId>> {
        if sqlx::query("SELECT 1 FROM pauses LIMIT 1").fetch_optional(&self.pool).await?.is_none() {
            return Ok(Vec::new());
        }
        let query = sqlx::query_scalar(concat!(
            "SELECT reviews.id FROM reviews JOIN (
                 SELECT review_id AS id, 0 AS place FROM jobs WHERE runner = '' AND state = 'leased'
                 UNION ALL SELECT review_id, 1 FROM jobs WHERE runner = '' AND state = 'offered'
                 UNION ALL SELECT review_id, 2 FROM jobs WHERE runner = '' AND state = 'waiting' AND due_at < $1
                 UNION ALL SELECT id, 2 FROM reviews WHERE ended_at IS NULL AND parked_at IS NULL
             ) AS work ON work.id = reviews.id WHERE ",
            is_paused!(),
            " GROUP BY reviews.id ORDER BY MIN(place) LIMIT 500"
        ));
        Ok(query.bind(PARKED).fetch_all(&self.pool).await?.into_iter().map(ReviewId).collect())
    }

    /// Takes the review's jobs from their workers, at no cost of an attempt, and stops its clock.
    pub async fn park(&self, review: &ReviewId, now: Time) -> Result<()> {
        let mut tx = self.begin().await?;
        let query = sqlx::query(concat!(
            "UPDATE reviews SET parked_at = COALESCE(parked_at, $2) WHERE id = $1 AND ",
            is_paused!()
        ));
        if query.bind(&review.0).bind(now.0).execute(&mut *tx).await?.rows_affected() > 0 {
            let query = sqlx::query(
                "UPDATE jobs SET state = 'waiting', due_at = $2, holder = '', waits_for = NULL,
                     attempts = attempts - CASE WHEN state = 'leased' AND attempts > 0 THEN 1 ELSE 0 END
                 WHERE review_id = $1 AND state IN ('waiting', 'offered', 'leased')",
            );
            query.bind(&review.0).bind(PARKED).execute(&mut *tx).await?;
            tell_forge(&mut tx, review, now).await?;
        }
        Ok(tx.commit().await?)
    }

    /// A batch of the parked reviews that no pause covers any more.
    pub async fn to_unpark(&self) -> Result<Vec<ReviewId>> {
        let query = sqlx::query_scalar(concat!(
            "SELECT id FROM reviews WHERE parked_at IS NOT NULL AND NOT ",
            is_paused!(),
            " ORDER BY id LIMIT 500"
        ));
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(ReviewId).collect())
    }

    /// The review has as long to its deadline as it had when it was parked.
    pub async fn unpark(&self, review: &ReviewId, now: Time) -> Result<()> {
        let mut tx = self.begin().await?;
        let query = sqlx::query(
            "UPDATE reviews SET deadline_at = deadline_at + $2 - parked_at, reopened_at = $2, parked_at = NULL
             WHERE id = $1 AND parked_at IS NOT NULL",
        );
        if query.bind(&review.0).bind(now.0).execute(&mut *tx).await?.rows_affected() > 0 {
            let sql = "UPDATE jobs SET due_at = 0 WHERE review_id = $1 AND state = 'waiting' AND due_at = $2";
            sqlx::query(sql).bind(&review.0).bind(PARKED).execute(&mut *tx).await?;
            tell_forge(&mut tx, review, now).await?;
        }
        Ok(tx.commit().await?)
    }
}

async fn tell_forge(tx: &mut Tx, review: &ReviewId, now: Time) -> Result<()> {
    let open = advance::lock(tx, review).await?.filter(|it| it.posts && !it.state.is_final());
    let Some(review) = open else { return Ok(()) };
    let post = posts::post(&mut **tx, &review.id).await?;
    if let Some(post) = post.filter(|it| it.state == State::Posting) {
        posts::unsettle(tx, &review, &post.destination, now).await?;
    }
    ask(&mut **tx, &review.runner, ErrandKind::Check, &review.id.0, now).await
}

fn entry(kind: Kind, who: &str, glob: &str, at: Time) -> Entry {
    Entry::new(kind, who, glob, at).in_repository(if glob.contains(['*', '?']) { "" } else { glob })
}

fn pause((glob, reason, who, at): Row) -> Pause {
    Pause { glob, reason, who, at: Time(at) }
}
