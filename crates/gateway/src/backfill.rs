//! Reviews pull requests that have been merged, to show what the reviewer would have said.

use std::sync::Arc;
use std::time::Duration;

use conclave_core::job::ReviewId;
use conclave_core::pull_request::PullRequest;
use conclave_core::report::Coverage;
use conclave_core::submission::{Choices, Submission};
use conclave_core::time::Time;
use conclave_core::turns::Priority;
use conclave_store::{Accepted, Listed, NewReview, StoreError};
use tokio::task::spawn_blocking;

use crate::generations::submission;
use crate::{Gateway, PlanError, Survey, new_id};

/// The bulk lane yields to all other work, so the usual deadline would fail a long backfill.
const LEAST_PATIENCE: Duration = Duration::from_hours(24);

/// Sizes and prices the prompts of a change, which the gateway knows nothing of.
pub type Estimator = Arc<dyn Fn(Survey) -> Result<Estimate, String> + Send + Sync>;

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Estimate {
    pub calls: usize,
    pub input_tokens: usize,
    pub output_tokens: usize,
    /// `None` where a price is unknown.
    pub cost_usd: Option<f64>,
}

/// Where a merged pull request stands.
pub(crate) enum Standing {
    Due,
    Reviewed(Listed),
    LeftOut(String),
}

impl Gateway {
    pub(crate) async fn backfill_standing(
        &self,
        merged: &PullRequest,
    ) -> Result<Standing, StoreError> {
        if let Some(review) = self.store.backfill_of(&merged.id).await? {
            let deleted = || Standing::LeftOut("its review has expired, or was purged".into());
            return Ok(self.store.review(&review).await?.map_or_else(deleted, Standing::Reviewed));
        }
        if let Some(review) = self.store.current_review(&merged.id).await?
            && let Some(review) = self.if_whole(&review, &merged.head).await?
        {
            return Ok(Standing::Reviewed(review));
        }
        Ok(self.config.filters.reason_to_skip(merged).map_or(Standing::Due, Standing::LeftOut))
    }

    async fn if_whole(&self, review: &ReviewId, head: &str) -> Result<Option<Listed>, StoreError> {
        let is_of_head =
            self.store.post(review).await?.is_some_and(|it| it.destination.head == head);
        let review = self.store.review(review).await?;
        Ok(review.filter(|it| is_of_head && it.coverage == Some(Coverage::Complete)))
    }

    /// Plans the review as a dry run does, and stores nothing.
    pub(crate) async fn estimate(&self, merged: PullRequest) -> Result<Estimate, PlanError> {
        let Submission { source, choices } = submission(merged, None, Choices::default());
        let masked = self.config.fetch(source, &choices).await?;
        let mut survey = spawn_blocking(move || Survey::new(masked, &choices)).await??;
        self.config.study(&mut survey).await;
        let estimator = self.config.estimator.clone();
        spawn_blocking(move || estimator(survey)).await?.map_err(PlanError::Final)
    }

    pub(crate) async fn backfill(&self, merged: PullRequest) -> Result<Accepted, StoreError> {
        let (id, now) = (merged.id.clone(), Time::now());
        let submission = submission(merged, None, Choices::default());
        let review = self.seal(new_id(), id.repo.name.clone(), None, submission);
        let deadline = review.deadline.max(now + LEAST_PATIENCE);
        let review = NewReview { priority: Priority::Bulk, deadline, ..review };
        let accepted =
            self.store.accept_backfill(&id, review, self.config.max_backlog, now).await?;
        self.accepted.notify_one();
        Ok(accepted)
    }
}
