//! Finds a review by what it is a review of.

use conclave_core::job::ReviewId;
use conclave_core::pull_request::{ForgeKind, PullRequestId, Repo};
use conclave_core::time::Time;

use crate::pull_requests::key;
use crate::{Accepted, NewReview, Result, Store};

impl Store {
    /// The review that speaks for the pull request, in whatever state. `None` once it has been deleted.
    pub async fn current_review(&self, id: &PullRequestId) -> Result<Option<ReviewId>> {
        let query = sqlx::query_scalar(
            "SELECT reviews.id FROM pull_requests JOIN reviews ON reviews.id = review_id
             WHERE pull_requests.runner = $1 AND key = $2",
        );
        Ok(query.bind(&self.runner).bind(key(id)).fetch_optional(&self.pool).await?.map(ReviewId))
    }

    /// On each forge that has such a pull request: its current review, or else the newest that anyone ran.
    pub async fn reviews_of_pull_request(
        &self,
        repository: &str,
        number: u64,
    ) -> Result<Vec<ReviewId>> {
        let mut found = Vec::new();
        for forge in [ForgeKind::Github, ForgeKind::Gitea] {
            let repo = Repo { forge, name: repository.into(), installation: None };
            let id = PullRequestId { repo, number };
            let sql = "SELECT review_id FROM posts WHERE pull_request = $1 ORDER BY 1 DESC LIMIT 1";
            let newest = sqlx::query_scalar(sql).bind(key(&id));
            found.extend(match self.current_review(&id).await? {
                Some(current) => Some(current),
                None => newest.fetch_optional(&self.pool).await?.map(ReviewId),
            });
        }
        Ok(found)
    }

    /// As [`Self::accept`], for a review that is to be found by `change_key`.
    pub async fn accept_version(
        &self,
        review: NewReview,
        change_key: &str,
        max_backlog: u32,
        now: Time,
    ) -> Result<Accepted> {
        let (mut tx, id) = (self.begin().await?, review.id.clone());
        let accepted = self.insert_review(&mut tx, review, max_backlog, Time(0), now).await?;
        let query = sqlx::query("UPDATE reviews SET change_key = $2 WHERE id = $1");
        query.bind(&id.0).bind(change_key).execute(&mut *tx).await?;
        tx.commit().await?;
        Ok(accepted)
    }

    pub async fn newest_version(
        &self,
        repository: &str,
        change_key: &str,
    ) -> Result<Option<ReviewId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM reviews WHERE repository = $1 AND change_key = $2 ORDER BY id DESC LIMIT 1",
        );
        Ok(query.bind(repository).bind(change_key).fetch_optional(&self.pool).await?.map(ReviewId))
    }
}
