//! Looks at, cancels and retries reviews on a caller's behalf, and shows none that the caller may not see.

use conclave_core::access::Access;
use conclave_core::conclusion::Ending;
use conclave_core::job::ReviewId;
use conclave_core::report::Report;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_proto::{timestamp, v1};
use conclave_queue::Notice;
use conclave_store::{Listed, Retried};
use tonic::Status;

use super::unavailable;
use crate::Gateway;

impl Gateway {
    /// Another tenant's review is told apart from a missing one by nothing.
    pub(super) async fn find(&self, access: &Access, id: &str) -> Result<Listed, Status> {
        if id.is_empty() {
            return Err(Status::invalid_argument("id is empty: give the id of a review"));
        }
        let found = self.store.review(&ReviewId(id.into())).await.map_err(unavailable)?;
        let missing = || {
            Status::not_found(
                "there is no review with that id, or it is older than the retention period",
            )
        };
        found.filter(|review| access.repositories.include(&review.repository)).ok_or_else(missing)
    }

    /// With its report, or else its progress.
    pub(super) async fn describe(&self, review: Listed) -> Result<v1::Review, Status> {
        let (id, state) = (review.id.clone(), review.state);
        let mut described = summary(review);
        match state {
            State::Queued | State::Planning => {}
            State::Running => {
                let passes = self.store.progress(&id).await.map_err(unavailable)?.into_iter();
                described.progress.extend(passes.map(|pass| v1::PassProgress {
                    pass: pass.pass,
                    jobs: pass.jobs,
                    running: pass.running,
                    done: pass.done,
                    dead: pass.dead,
                }));
            }
            _ => match self.store.report(&id).await.map_err(unavailable)? {
                Some(report) => described.report = Some((&Report { state, ..report }).into()),
                None => {
                    return Err(Status::unavailable(
                        "the review changed while it was being read: ask again",
                    ));
                }
            },
        }
        Ok(described)
    }

    pub(super) async fn cancel(&self, review: Listed) -> Result<(), Status> {
        let state = self
            .store
            .stop(&review.id, Ending::Cancelled, Time::now())
            .await
            .map_err(unavailable)?;
        match state.unwrap_or(review.state) {
            State::Cancelled => self.queue.notify(Notice::Ended(review.id)).await,
            state => {
                return Err(Status::failed_precondition(format!(
                    "the review has already ended as {}",
                    state.as_str()
                )));
            }
        }
        Ok(())
    }

    pub(super) async fn retry(&self, review: Listed) -> Result<(), Status> {
        if !self.store.runs(&review) {
            return Err(Status::failed_precondition(
                "a terminal ran this review: retry it there, with no server set",
            ));
        }
        self.refuse_if_paused(&review.repository).await?;
        match self.reopen(&review.id).await? {
            Retried::Reopened(_) => {}
            Retried::Outdated => {
                return Err(Status::failed_precondition(
                    "the pull request has a newer review: retry that one",
                ));
            }
            Retried::NothingToRetry(state) if !state.is_final() => {
                return Err(Status::failed_precondition(format!(
                    "the review is still {}: wait for it",
                    state.as_str()
                )));
            }
            _ => {
                return Err(Status::failed_precondition(
                    "no job of this review failed: submit the change again",
                ));
            }
        }
        Ok(())
    }

    pub(super) async fn reopen(&self, review: &ReviewId) -> Result<Retried, Status> {
        let retried = self
            .store
            .retry(review, Time::now() + self.config.deadline)
            .await
            .map_err(unavailable)?;
        match retried {
            Retried::Reopened(State::Queued) => self.accepted.notify_one(),
            Retried::Reopened(_) => self.queue.notify(Notice::Planned(review.clone())).await,
            _ => {}
        }
        Ok(retried)
    }
}

pub(super) fn summary(review: Listed) -> v1::Review {
    v1::Review {
        id: review.id.0,
        repository: review.repository,
        title: review.title,
        state: v1::State::from(review.state).into(),
        action: review.action.map(v1::Action::from).unwrap_or_default().into(),
        coverage: review.coverage.map(v1::Coverage::from).unwrap_or_default().into(),
        create_time: Some(timestamp(review.created)),
        end_time: review.ended.map(timestamp),
        ..v1::Review::default()
    }
}
