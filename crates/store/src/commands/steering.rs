//! What commands need to know of a pull request's reviews, and do to them.

use conclave_core::job::ReviewId;
use conclave_core::plan::Plan;
use conclave_core::pull_request::PullRequestId;
use conclave_core::submission::Afresh;
use conclave_core::time::Time;

use crate::pull_requests::{key, to_json};
use crate::{ErrandKind, Result, Store, Tracked, Tx, documents};

impl Store {
    /// Whether the pull request is yet to be read, or its review to be concluded and posted.
    /// A parked one is not waited for, or an override would be stuck behind the commands that do.
    pub async fn is_in_flux(&self, id: &PullRequestId) -> Result<bool> {
        let query = sqlx::query(
            "SELECT 1 FROM errands WHERE runner = $1 AND subject = $2 AND kind = $3
             UNION ALL SELECT 1 FROM pull_requests JOIN reviews ON reviews.id = review_id
             WHERE pull_requests.runner = $1 AND key = $2 AND ended_at IS NULL AND state <> 'held' AND parked_at IS NULL",
        );
        let query = query.bind(&self.runner).bind(key(id)).bind(ErrandKind::Read.as_str());
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }

    /// The newest review that spoke for the pull request and came to findings. One that is held counts `with_held`.
    pub async fn last_reviewed(
        &self,
        id: &PullRequestId,
        with_held: bool,
    ) -> Result<Option<ReviewId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM posts JOIN reviews ON id = posts.review_id
             WHERE pull_request = $1 AND runner = $2 AND EXISTS (
                 SELECT 1 FROM documents WHERE documents.review_id = id
                     AND (name = $4 OR (name = $5 AND state IN ('posting', 'done', 'failed', $3))))
             ORDER BY id DESC",
        );
        let query =
            query.bind(key(id)).bind(&self.runner).bind(if with_held { "held" } else { "" });
        let query = query.bind(documents::ANSWERED).bind(documents::PLAN);
        let reviews: Vec<String> = query.fetch_all(&self.pool).await?;
        for review in reviews.into_iter().map(ReviewId) {
            if self.post(&review).await?.is_some_and(|post| post.destination.is_official()) {
                return Ok(Some(review));
            }
        }
        Ok(None)
    }

    pub async fn plan_of(&self, review: &ReviewId) -> Result<Option<Plan>> {
        let sealed = documents::get::<Plan>(&self.pool, review, documents::PLAN).await?;
        Ok(sealed.map(|sealed| sealed.open()).transpose()?)
    }

    /// The new review supersedes one that an earlier command ordered, so it takes over what that has yet to do.
    pub(super) async fn order_review(
        &self,
        tx: &mut Tx,
        id: &PullRequestId,
        afresh: Afresh,
        now: Time,
    ) -> Result<()> {
        self.hint(tx, id, "", true, now).await?;
        let query = sqlx::query_scalar(
            "SELECT afresh FROM pull_requests WHERE runner = $1 AND key = $2 AND (ordered = 1 OR EXISTS (
                 SELECT 1 FROM reviews WHERE reviews.id = review_id AND state IN ('queued', 'planning', 'running')))",
        );
        let undone: Option<String> =
            query.bind(&self.runner).bind(key(id)).fetch_optional(&mut **tx).await?;
        let undone: Afresh =
            undone.and_then(|it| serde_json::from_str(&it).ok()).unwrap_or_default();
        let query = sqlx::query(
            "UPDATE pull_requests SET ordered = 1, afresh = $3 WHERE runner = $1 AND key = $2",
        );
        let query = query.bind(&self.runner).bind(key(id)).bind(to_json(&undone.and(afresh)));
        Ok(query.execute(&mut **tx).await.map(drop)?)
    }

    /// It counts as a reading, so that one which began before it is made again.
    pub(super) async fn pause(
        &self,
        tx: &mut Tx,
        id: &PullRequestId,
        paused: bool,
        now: Time,
    ) -> Result<()> {
        self.hint(tx, id, "", false, now).await?;
        let query = sqlx::query(
            "UPDATE pull_requests SET paused = $3, readings = readings + 1,
                 generation = CASE WHEN $3 = 0 AND EXISTS (
                     SELECT 1 FROM reviews WHERE reviews.id = review_id AND state = 'cancelled') THEN '' ELSE generation END
             WHERE runner = $1 AND key = $2",
        );
        let query = query.bind(&self.runner).bind(key(id)).bind(i64::from(paused));
        Ok(query.execute(&mut **tx).await.map(drop)?)
    }
}

/// Called as a generation starts. An order that came during its reading is left for the next.
pub(crate) async fn take_order(tx: &mut Tx, runner: &str, before: &Tracked) -> Result<()> {
    let query = sqlx::query(
        "UPDATE pull_requests SET ordered = 0, afresh = $3 WHERE runner = $1 AND key = $2 AND forced = 0",
    );
    let afresh = before.order().map(to_json).unwrap_or_default();
    Ok(query.bind(runner).bind(key(&before.id)).bind(afresh).execute(&mut **tx).await.map(drop)?)
}
