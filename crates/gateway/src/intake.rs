//! Checks a request, masks its secrets and stores it.

use conclave_core::change::Change;
use conclave_core::job::ReviewId;
use conclave_core::sealed::Sealed;
use conclave_core::submission::{Choices, Submission};
use conclave_core::time::Time;
use conclave_store::{NewReview, StoreError};

use crate::Gateway;
use crate::planning::rules;

/// Why a request was not taken. It names the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub(crate) String);

/// Refuses what the caller can mend at once. What it returns holds no detected secret.
pub fn admit(mut change: Change, choices: Choices) -> Result<Submission, Refusal> {
    let secrets = conclave_checks::mask_change(&mut change);
    rules::resolve(&change, &choices)?;
    Ok(Submission { change, secrets, choices })
}

/// Ids sort by age.
pub fn new_id() -> ReviewId {
    ReviewId(uuid::Uuid::now_v7().to_string())
}

impl Gateway {
    pub async fn accept(
        &self,
        id: &ReviewId,
        repository: &str,
        submission: Submission,
    ) -> Result<(), StoreError> {
        let now = Time::now();
        let review = NewReview {
            id: id.clone(),
            repository: repository.into(),
            title: submission.change.about.title.clone(),
            submission: Sealed::new(&submission),
            deadline: now + self.config.deadline,
        };
        drop(submission);
        self.store.accept(review, now).await?;
        self.accepted.notify_one();
        Ok(())
    }
}
