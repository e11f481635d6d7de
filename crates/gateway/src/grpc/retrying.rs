//! `RetryFailedReviews`.

use conclave_core::access::{Access, Repositories};
use conclave_core::audit::{Entry, Kind};
use conclave_core::job::ReviewId;
use conclave_core::time::Time;
use conclave_proto::timestamp;
use conclave_proto::v1::retry_failed_reviews_response::PassedOver;
use conclave_proto::v1::{RetryFailedReviewsRequest, RetryFailedReviewsResponse};
use conclave_store::{Obstacle, Retried, Shortfall};
use tonic::Status;

use super::submit::invalid;
use super::unavailable;
use crate::Gateway;

const REPLACED: &str = "a newer review has replaced it";
/// The end of the year 9999, past which no timestamp goes.
const LAST_SECOND: i64 = 253_402_300_799;

impl Gateway {
    pub(super) async fn retry_failed(
        &self,
        access: &Access,
        request: RetryFailedReviewsRequest,
    ) -> Result<RetryFailedReviewsResponse, Status> {
        let since = since(request.since_time.map(|it| it.seconds))?;
        let chosen: Repositories = match request.repositories.as_str() {
            "" => access.repositories.clone(),
            globs => globs.parse().map_err(invalid)?,
        };
        let mut shortfalls = self.store.shortfalls(since).await.map_err(unavailable)?;
        shortfalls.retain(|it| {
            chosen.include(&it.repository) && access.repositories.include(&it.repository)
        });
        let entry = Entry::new(Kind::Retry, &access.name, &chosen.to_string(), Time::now())
            .in_repository(
                chosen.only().filter(|it| access.repositories.include(it)).unwrap_or_default(),
            )
            .with("since", timestamp(since))
            .with("reviews", shortfalls.iter().filter(|it| it.obstacle.is_none()).count());
        self.store.audit(&entry).await.map_err(unavailable)?;

        let mut response = RetryFailedReviewsResponse::default();
        for Shortfall { review, obstacle, .. } in shortfalls {
            let reason = match obstacle {
                Some(Obstacle::Terminal) => {
                    Some("a terminal ran it, so use `conclave retry ID` there")
                }
                Some(Obstacle::Closed) => Some("its pull request is closed"),
                Some(Obstacle::Replaced) => Some(REPLACED),
                Some(Obstacle::Paused) => Some("its repository is paused"),
                None => self.reason_not_retried(&review).await?,
            };
            match reason {
                Some(reason) => {
                    response.passed_over.push(PassedOver { id: review.0, reason: reason.into() })
                }
                None => response.retried_ids.push(review.0),
            }
        }
        Ok(response)
    }

    async fn reason_not_retried(&self, review: &ReviewId) -> Result<Option<&'static str>, Status> {
        Ok(match self.reopen(review).await? {
            Retried::Reopened(_) => None,
            Retried::Outdated => Some(REPLACED),
            Retried::NothingToRetry(state) if !state.is_final() => Some("it is under way again"),
            _ => Some("no job of it failed, so a retry would change nothing"),
        })
    }
}

/// A request's `since_time`, from its seconds.
pub(super) fn since(seconds: Option<i64>) -> Result<Time, Status> {
    let seconds = seconds.ok_or_else(|| invalid("since_time is missing"))?;
    Ok(Time(seconds.clamp(0, LAST_SECOND) * 1_000))
}
