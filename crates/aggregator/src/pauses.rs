//! What the operator's pauses mean for the work under way, and for its check.

use conclave_core::posting::Check;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_queue::Notice;
use conclave_store::{Post, StoreError, within};

use crate::Aggregator;

impl Aggregator {
    pub(crate) async fn follow_pauses(&self) -> Result<(), StoreError> {
        let (store, span) = (&self.store, self.config.attempts.lease);
        for review in within(span, store.to_park()).await? {
            within(span, store.park(&review, Time::now())).await?;
            // It makes the workers drop their calls.
            self.queue.notify(Notice::Ended(review)).await;
        }
        for review in within(span, store.to_unpark()).await? {
            within(span, store.unpark(&review, Time::now())).await?;
            self.queue.notify(Notice::Planned(review)).await;
        }
        Ok(())
    }

    /// For a review that a pause keeps from its verdict. It blocks where a held review would.
    pub(crate) async fn paused_check(&self, post: &Post) -> Result<Option<Check>, StoreError> {
        if !matches!(post.state, State::Queued | State::Planning | State::Running) {
            return Ok(None);
        }
        let pause = self.store.pause_of(&post.destination.id.repo.name).await?;
        Ok(pause.zip(post.destination.check(State::Held, None)).map(|(pause, held)| {
            let colon = if pause.reason.is_empty() { "" } else { ": " };
            Check { title: format!("Paused by the operator{colon}{}", pause.reason), ..held }
        }))
    }

    pub(crate) async fn is_post_paused(&self, post: &Post) -> Result<bool, StoreError> {
        let repository = &post.destination.id.repo.name;
        Ok(post.state == State::Posting && self.store.pause_of(repository).await?.is_some())
    }
}
