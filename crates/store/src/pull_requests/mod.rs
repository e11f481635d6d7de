//! Pull requests, and the hints to read them. A transaction locks a pull request's row before its reviews'.

mod generations;

use conclave_core::job::ReviewId;
use conclave_core::pull_request::{ForgeKind, Hint, PullRequestId, Repo};
use conclave_core::submission::Afresh;
use conclave_core::time::Time;

pub use self::generations::Observed;
use crate::errands::{ErrandKind, ask};
use crate::{Result, Store, Tx, commands};

/// What the store knew of a pull request before it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tracked {
    pub id: PullRequestId,
    /// Empty before its first review.
    pub generation: String,
    pub current: Option<ReviewId>,
    pub hinted_head: String,
    /// It was closed when it was last read.
    pub closed: bool,
    forced: i64,
    readings: i64,
    paused: bool,
    order: Option<Afresh>,
}

impl Tracked {
    /// Someone has asked for another review, whether or not anything changed.
    pub fn is_forced(&self) -> bool {
        self.forced > 0
    }

    /// If that was by a command, the work that it wants done again.
    pub fn order(&self) -> Option<&Afresh> {
        self.order.as_ref().filter(|_| self.is_forced())
    }
}

impl Store {
    /// Stores a webhook together with the work that it calls for. Returns `false` for a repeat.
    pub async fn deliver(&self, delivery: &str, hint: &Hint, now: Time) -> Result<bool> {
        let mut tx = self.begin().await?;
        let query = sqlx::query(
            "INSERT INTO deliveries (id, received_at) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        );
        if query.bind(delivery).bind(now.0).execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(false);
        }
        match hint {
            Hint::Changed { pull_request, head } => {
                self.hint(&mut tx, pull_request, head, false, now).await?
            }
            Hint::Rerequested { repo, head } => {
                let query = sqlx::query_scalar(
                    "SELECT id FROM pull_requests WHERE repository = $1 AND head = $2 AND runner = $3 ORDER BY key",
                );
                let ids: Vec<String> = query
                    .bind(&repo.name)
                    .bind(head)
                    .bind(&self.runner)
                    .fetch_all(&mut *tx)
                    .await?;
                for id in ids
                    .iter()
                    .filter_map(|id| from_json(id).ok())
                    .filter(|id| id.repo.forge == repo.forge)
                {
                    self.hint(&mut tx, &id, "", true, now).await?;
                }
            }
            Hint::MergeGroup(group) => {
                ask(&mut *tx, &self.runner, ErrandKind::MergeGroup, &to_json(group), now).await?
            }
            Hint::Comment { id, comment } => {
                commands::note(&mut tx, &self.runner, id, &[*comment], now).await?
            }
            Hint::Replies { id } => {
                ask(&mut *tx, &self.runner, ErrandKind::FindReplies, &to_json(id), now).await?
            }
        }
        tx.commit().await?;
        Ok(true)
    }

    /// Has the pull request read, and with `force` reviewed again even if it has not changed.
    pub async fn ask_to_read(&self, id: &PullRequestId, force: bool, now: Time) -> Result<()> {
        let mut tx = self.begin().await?;
        self.hint(&mut tx, id, "", force, now).await?;
        Ok(tx.commit().await?)
    }

    /// Has the pull request read. Unless `review` has been replaced already, the reading does that even
    /// if the head has gone back meanwhile.
    pub async fn ask_to_replace(
        &self,
        id: &PullRequestId,
        review: &ReviewId,
        now: Time,
    ) -> Result<()> {
        let mut tx = self.begin().await?;
        let query = sqlx::query(
            "UPDATE pull_requests SET generation = '' WHERE runner = $1 AND key = $2 AND review_id = $3",
        );
        query.bind(&self.runner).bind(key(id)).bind(&review.0).execute(&mut *tx).await?;
        self.hint(&mut tx, id, "", false, now).await?;
        Ok(tx.commit().await?)
    }

    pub(crate) async fn hint(
        &self,
        tx: &mut Tx,
        id: &PullRequestId,
        head: &str,
        force: bool,
        now: Time,
    ) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO pull_requests (runner, key, repository, id, hinted_head, forced) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (runner, key) DO UPDATE SET id = $4, hinted_head = $5, forced = pull_requests.forced + $6",
        );
        let query = query.bind(&self.runner).bind(key(id)).bind(&id.repo.name).bind(to_json(id));
        query.bind(head).bind(i64::from(force)).execute(&mut **tx).await?;
        ask(&mut **tx, &self.runner, ErrandKind::Read, &key(id), now).await
    }

    pub async fn tracked(&self, id: &PullRequestId) -> Result<Tracked> {
        Ok(self
            .tracked_as(&key(id))
            .await?
            .unwrap_or_else(|| Tracked { id: id.clone(), ..Tracked::default() }))
    }

    /// By the subject of its errand.
    pub async fn tracked_as(&self, key: &str) -> Result<Option<Tracked>> {
        let query = sqlx::query_as(
            "SELECT id, generation, review_id, hinted_head, forced, readings, idle_since, paused,
                 CASE WHEN ordered = 1 THEN afresh ELSE '' END
             FROM pull_requests WHERE runner = $1 AND key = $2",
        );
        let row: Option<(String, _, String, _, _, _, Option<i64>, i64, String)> =
            query.bind(&self.runner).bind(key).fetch_optional(&self.pool).await?;
        let Some((
            id,
            generation,
            current,
            hinted_head,
            forced,
            readings,
            idle_since,
            paused,
            order,
        )) = row
        else {
            return Ok(None);
        };
        let current = (!current.is_empty()).then_some(ReviewId(current));
        Ok(Some(Tracked {
            id: from_json(&id)?,
            generation,
            current,
            hinted_head,
            closed: idle_since.is_some() && self.runner.is_empty(),
            forced,
            readings,
            paused: paused != 0,
            order: serde_json::from_str(&order).ok(),
        }))
    }

    /// The repositories that the service has had pull requests from.
    pub async fn repositories(&self, forge: ForgeKind) -> Result<Vec<Repo>> {
        let query = sqlx::query_scalar(
            "SELECT MAX(id) FROM pull_requests WHERE runner = $1 AND key LIKE $2 GROUP BY repository",
        );
        let ids: Vec<String> = query
            .bind(&self.runner)
            .bind(format!("{}:%", forge.as_str()))
            .fetch_all(&self.pool)
            .await?;
        ids.iter().map(|id| Ok(from_json(id)?.repo)).collect()
    }
}

pub(crate) fn key(id: &PullRequestId) -> String {
    format!("{}:{id}", id.repo.forge.as_str())
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("our types have string keys")
}

fn from_json(id: &str) -> Result<PullRequestId> {
    Ok(serde_json::from_str(id).map_err(|error| sqlx::Error::Decode(error.into()))?)
}
