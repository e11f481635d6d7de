//! Acts on a reading of a pull request: starts a generation, and stops the reviews that it replaces.

use conclave_core::conclusion::Ending;
use conclave_core::job::ReviewId;
use conclave_core::learning::Resolution;
use conclave_core::posting::{Destination, Mode};
use conclave_core::report::{PAUSED, Report};
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::submission::Submission;
use conclave_core::time::Time;

use super::{Tracked, key, to_json};
use crate::errands::{ErrandKind, ask};
use crate::{
    NewReview, PlanLease, Result, Store, Tx, advance, commands, documents, learning, posts,
};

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

impl Store {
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
