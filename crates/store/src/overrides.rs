//! Overrides of the check. Each is of one head and one base, and lasts as long as its pull request's row.

use conclave_core::audit::{Entry, Kind};
use conclave_core::job::ReviewId;
use conclave_core::posting::{Destination, Mode, Override};
use conclave_core::pull_request::PullRequestId;
use conclave_core::time::Time;

use crate::pull_requests::{key, to_json};
use crate::{Noted, Result, Store, Tx, audit, posts};

impl Store {
    pub async fn override_of(&self, destination: &Destination) -> Result<Option<Override>> {
        let query = sqlx::query_as(
            "SELECT who, reason, merging FROM overrides WHERE runner = $1 AND pull_request = $2 AND merging = $3",
        );
        let query = query.bind(&self.runner).bind(key(&destination.id)).bind(destination.merge());
        let row = query.fetch_optional(&self.pool).await?;
        Ok(row.map(|(who, reason, merge)| Override { who, reason, merge }))
    }

    /// The head that was known when the comment's webhook came. It is empty if none was.
    pub async fn noted_head(&self, noted: &Noted) -> Result<String> {
        let query = sqlx::query_scalar(
            "SELECT head FROM commands WHERE runner = $1 AND pull_request = $2 AND hinted = $3",
        );
        let query = query.bind(&self.runner).bind(key(&noted.id)).bind(to_json(&noted.hinted));
        Ok(query.fetch_optional(&self.pool).await?.unwrap_or_default())
    }

    /// Since when each reading of the pull request has shown `merge`. `None` if the last did not.
    pub async fn merging_since(&self, id: &PullRequestId, merge: &str) -> Result<Option<Time>> {
        let prefix = format!("{merge} ");
        if !self.tracked(id).await?.generation.starts_with(&prefix) {
            return Ok(None);
        }
        let query = sqlx::query_as(
            "SELECT revision, created_at FROM posts JOIN reviews ON id = review_id
             WHERE pull_request = $1 AND runner = $2 ORDER BY id DESC",
        );
        let reviews: Vec<(String, i64)> =
            query.bind(key(id)).bind(&self.runner).fetch_all(&self.pool).await?;
        let first = reviews.iter().take_while(|(revision, _)| revision.starts_with(&prefix)).last();
        // With no review left, it is older than the retention period.
        Ok(first.map(|(_, created)| Time(*created)).or(reviews.is_empty().then_some(Time(0))))
    }

    pub(crate) async fn put_override(
        &self,
        tx: &mut Tx,
        id: &PullRequestId,
        Override { who, reason, merge }: &Override,
        now: Time,
    ) -> Result<()> {
        // The head may not have been read yet. This also locks the pull request's row.
        self.hint(tx, id, "", false, now).await?;
        let query = sqlx::query(
            "INSERT INTO overrides (runner, pull_request, merging, who, reason, made_at) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (runner, pull_request, merging) DO UPDATE SET who = $4, reason = $5",
        );
        let query = query.bind(&self.runner).bind(key(id)).bind(merge).bind(who);
        query.bind(reason.replace('\0', "")).bind(now.0).execute(&mut **tx).await?;
        let query = sqlx::query_as(
            "SELECT reviews.id, state FROM pull_requests JOIN reviews ON reviews.id = review_id
             WHERE pull_requests.runner = $1 AND key = $2",
        );
        let current: Option<(String, String)> =
            query.bind(&self.runner).bind(key(id)).fetch_optional(&mut **tx).await?;
        let (head, base) = merge.split_once(' ').unwrap_or((merge, ""));
        let entry =
            Entry::new(Kind::Override, who, &id.to_string(), now).in_repository(&id.repo.name);
        let mut entry = entry.with("head", head).with("base", base).because(reason);
        let mut post = None;
        if let Some((review, state)) = current {
            entry = entry.with("review", &review).with("state", state);
            post = posts::post(&mut **tx, &ReviewId(review)).await?;
        }
        match post.filter(|post| post.destination.terms.mode != Mode::Shadow) {
            Some(post) => posts::restore_check(tx, &self.runner, &post.review, now).await?,
            // A check belongs to a review, so there has to be one that was not made in shadow mode.
            None => self.hint(tx, id, "", true, now).await?,
        }
        audit::record(tx, &entry).await
    }
}
