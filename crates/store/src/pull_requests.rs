//! Pull requests and their generations. A transaction locks a pull request's row before its reviews'.

use conclave_core::conclusion::Ending;
use conclave_core::job::ReviewId;
use conclave_core::learning::Resolution;
use conclave_core::posting::{Destination, Mode};
use conclave_core::pull_request::{ForgeKind, Hint, PullRequestId, Repo};
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::submission::{Afresh, Submission};
use conclave_core::time::Time;

use crate::errands::{ErrandKind, ask};
use crate::{
    NewReview, PlanLease, Result, Store, Tx, advance, commands, documents, learning, posts,
};

const PAUSED: &str = "reviews are paused. Comment `/conclave review` or `/conclave resume`";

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

/// What a reading of a pull request calls for.
pub enum Observed<'a> {
    Unchanged,
    /// Without a merge.
    Closed,
    Merged,
    /// A new generation, whose review is planned from `plan_at` on, or is skipped for a reason.
    Changed {
        generation: String,
        destination: Destination,
        review: NewReview,
        plan_at: Time,
        skip: Option<String>,
    },
    /// A caller asked for a review, which now learns its commits. An official one starts a generation.
    Requested {
        generation: String,
        destination: Destination,
        lease: &'a PlanLease,
        submission: Sealed<Submission>,
    },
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

    /// Acts on a reading, and returns the reviews that it stopped.
    ///
    /// `None` means that another reading was stored since `before` was taken. That one may be the newer,
    /// so the caller must read again. This is what keeps an old head from winning.
    pub async fn observe(
        &self,
        before: &Tracked,
        observed: Observed<'_>,
        now: Time,
    ) -> Result<Option<Vec<ReviewId>>> {
        let (mut tx, key) = (self.begin().await?, key(&before.id));
        let closed = match &observed {
            Observed::Requested { destination, .. } => destination.closed,
            observed => matches!(observed, Observed::Closed | Observed::Merged),
        };
        // A terminal's rows are of no use once its review is gone.
        let idle = (closed || !self.runner.is_empty()).then_some(now.0);
        let unchanged = matches!(observed, Observed::Unchanged);
        let answered =
            if matches!(observed, Observed::Requested { .. }) { 0 } else { before.forced };
        let fence = sqlx::query(
            "INSERT INTO pull_requests (runner, key, repository, id, readings, idle_since) VALUES ($1, $2, $3, $4, 1, $5)
             ON CONFLICT (runner, key) DO UPDATE SET readings = $6 + 1, idle_since = $5, forced = pull_requests.forced - $7,
                 hinted_head = CASE WHEN pull_requests.hinted_head = $8 THEN '' ELSE pull_requests.hinted_head END
             WHERE pull_requests.readings = $6",
        );
        let fence = fence
            .bind(&self.runner)
            .bind(&key)
            .bind(&before.id.repo.name)
            .bind(to_json(&before.id))
            .bind(idle);
        if fence
            .bind(before.readings)
            .bind(answered)
            .bind(&before.hinted_head)
            .execute(&mut *tx)
            .await?
            .rows_affected()
            == 0
        {
            return Ok(None);
        }

        let ending = match observed {
            Observed::Closed => Some(Resolution::Closed),
            Observed::Merged => Some(Resolution::MergedOver),
            _ => None,
        };
        let is_waived = matches!(&observed, Observed::Changed { destination, .. } if destination.terms.mode != Mode::Enforce);
        if (closed || is_waived) && self.runner.is_empty() {
            crate::blocks::end(&mut tx, &key, now).await?;
        }
        let is_push = before.current.is_some() && matches!(observed, Observed::Changed { .. });
        let stopped = match observed {
            Observed::Unchanged => Vec::new(),
            Observed::Closed | Observed::Merged => {
                let stopped = self.stop_reviews(&mut tx, before, "", Ending::Closed, now).await?;
                // If it is reopened, the review that was cut short has to be made.
                if before.current.as_ref().is_some_and(|current| stopped.contains(current)) {
                    let query = sqlx::query(
                        "UPDATE pull_requests SET generation = '' WHERE runner = $1 AND key = $2",
                    );
                    query.bind(&self.runner).bind(&key).execute(&mut *tx).await?;
                }
                stopped
            }
            Observed::Changed { generation, destination, review, plan_at, skip } => {
                let id = review.id.clone();
                let stopped = self
                    .start_generation(&mut tx, before, &generation, &destination, &id, now)
                    .await?;
                self.insert_review(&mut tx, review, u32::MAX, plan_at, now).await?;
                posts::attach(&mut tx, &self.runner, &id, &destination, now).await?;
                commands::take_order(&mut tx, &self.runner, before).await?;
                // A skipped review would let a merge through, where a cancelled one is incomplete.
                let paused = (before.paused && !before.is_forced())
                    .then(|| (State::Cancelled, PAUSED.into()));
                let unmade = skip.map(|reason| (State::Skipped, reason)).or(paused);
                if let (Some((state, reason)), Some(review)) =
                    (unmade, advance::lock(&mut tx, &id).await?)
                {
                    let report = Report::bare(id, review.title.clone(), state, reason);
                    advance::end(&mut tx, &review, report, None, now).await?;
                }
                stopped
            }
            Observed::Requested { generation, destination, lease, submission } => {
                let id = lease.review();
                if !advance::lock(&mut tx, id)
                    .await?
                    .is_some_and(|review| lease.is_held(&review) && !review.posts)
                {
                    return Ok(Some(Vec::new()));
                }
                let mut stopped = Vec::new();
                if destination.is_official() {
                    stopped = self
                        .start_generation(&mut tx, before, &generation, &destination, id, now)
                        .await?;
                }
                documents::put(&mut tx, id, documents::SUBMISSION, submission).await?;
                posts::attach(&mut tx, &self.runner, id, &destination, now).await?;
                stopped
            }
        };
        if ending.is_some() || (before.closed && !closed) {
            learning::ended(&mut tx, &self.runner, &key, ending, now).await?;
        } else if is_push {
            learning::pushed(&mut tx, &self.runner, &key, now).await?;
        }
        // Pull requests with one head share its check, so it matters when one leaves it or comes back.
        match &before.current {
            Some(review) if before.closed && !closed => {
                posts::restore_check(&mut tx, &self.runner, review, now).await?
            }
            Some(review) if !before.closed && !unchanged => {
                ask(&mut *tx, &self.runner, ErrandKind::Check, &review.0, now).await?
            }
            _ => {}
        }
        tx.commit().await?;
        Ok(Some(stopped))
    }

    async fn start_generation(
        &self,
        tx: &mut Tx,
        before: &Tracked,
        generation: &str,
        destination: &Destination,
        review: &ReviewId,
        now: Time,
    ) -> Result<Vec<ReviewId>> {
        let query = sqlx::query(
            "UPDATE pull_requests SET generation = $3, head = $4, review_id = $5 WHERE runner = $1 AND key = $2",
        );
        let query =
            query.bind(&self.runner).bind(key(&before.id)).bind(generation).bind(&destination.head);
        query.bind(&review.0).execute(&mut **tx).await?;
        self.stop_reviews(tx, before, &destination.revision, Ending::Superseded, now).await
    }

    /// Stops the current review, and every other open one that is not of the revision `spared`.
    async fn stop_reviews(
        &self,
        tx: &mut Tx,
        before: &Tracked,
        spared: &str,
        ending: Ending,
        now: Time,
    ) -> Result<Vec<ReviewId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM posts JOIN reviews ON id = review_id
             WHERE pull_request = $1 AND runner = $2 AND ended_at IS NULL AND (revision <> $3 OR id = $4) ORDER BY id",
        );
        let current = before.current.as_ref().map_or("", |current| &current.0);
        let open: Vec<String> = query
            .bind(key(&before.id))
            .bind(&self.runner)
            .bind(spared)
            .bind(current)
            .fetch_all(&mut **tx)
            .await?;
        let mut stopped = Vec::new();
        for id in open.into_iter().map(ReviewId) {
            if let Some(review) =
                advance::lock(tx, &id).await?.filter(|review| !review.state.is_final())
            {
                advance::stop(tx, &review, ending, now).await?;
                stopped.push(id);
            }
        }
        Ok(stopped)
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
