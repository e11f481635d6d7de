//! Reviews a pull request again once the CI that its review waits for has ended.

use std::time::Duration;

use conclave_core::job::ReviewId;
use conclave_core::pull_request::Ci;
use conclave_core::time::Time;
use conclave_store::{Errand, Next};

use crate::{Gateway, PlanError};

const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_hours(6);

impl Gateway {
    /// The errand's mark is when the wait began.
    pub(crate) async fn await_ci(&self, errand: Errand) -> Next {
        let now = Time::now();
        if errand.mark == Time(0) {
            return Next::Again { at: now + SHORTEST_PAUSE, mark: now };
        }
        match self.replace_if_ci_ended(&ReviewId(errand.subject.clone())).await {
            Ok(true) => return Next::Done,
            Ok(false) => {}
            Err(PlanError::Limited(until)) => return errand.wait_until(until),
            Err(error) => {
                tracing::warn!(review.id = errand.subject, "CI could not be read: {error}")
            }
        }
        next_look(errand.mark, now).map_or(Next::Done, |at| errand.wait_until(at))
    }

    /// Returns whether the wait is over.
    async fn replace_if_ci_ended(&self, review: &ReviewId) -> Result<bool, PlanError> {
        let Some(post) = self.store.post(review).await?.filter(|post| post.is_current) else {
            return Ok(true);
        };
        let (id, head) = (&post.destination.id, &post.destination.head);
        let forge = self.config.forges.get(id.repo.forge).ok_or_else(|| {
            PlanError::Final("this gateway has no credentials for the forge".into())
        })?;
        let ended = has_ended(&forge.ci(&id.repo, head).await?);
        if ended {
            self.store.ask_to_replace(id, review, Time::now()).await?;
            self.hinted.notify_one();
        }
        Ok(ended)
    }
}

/// A CI that has reported nothing may not have started yet.
fn has_ended(ci: &Ci) -> bool {
    !ci.failed.is_empty() || (ci.pending.is_empty() && !ci.passed.is_empty())
}

/// Each look costs requests, so the pauses grow with the wait.
fn next_look(began: Time, now: Time) -> Option<Time> {
    (now < began + PATIENCE).then(|| Time(now.0 + (now.0 - began.0) / 4) + SHORTEST_PAUSE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ci_that_never_ends_gets_a_bounded_number_of_looks() {
        let looks = std::iter::successors(Some(Time(1)), |now| next_look(Time(1), *now));
        assert!((20..=40).contains(&looks.take(100).count()));
    }

    #[test]
    fn ci_has_ended_with_a_failure_or_with_passes_alone() {
        for (passed, pending, failed, ended) in
            [(0, 0, 0, false), (1, 1, 0, false), (1, 0, 0, true), (0, 1, 1, true)]
        {
            let ci = Ci {
                passed: vec![String::new(); passed],
                pending: vec![String::new(); pending],
                failed: vec![Default::default(); failed],
            };
            assert_eq!(has_ended(&ci), ended, "{ci:?}");
        }
    }
}
