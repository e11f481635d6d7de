//! `WatchReview`: a review as it is, then as it changes.

use std::sync::Arc;
use std::time::Duration;

use conclave_core::access::Access;
use conclave_core::job::ReviewId;
use conclave_proto::v1::{Report, Review, WatchReviewResponse};
use conclave_queue::Watcher;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::metadata::MetadataMap;

use crate::Gateway;

/// Notices can be lost, so the store is asked now and then as well.
const LOOK_ANYWAY: Duration = Duration::from_secs(2);
/// Progress is read at most this often. The end of a review is passed on at once.
const SETTLE: Duration = Duration::from_millis(250);

struct Watch {
    gateway: Arc<Gateway>,
    access: Access,
    watcher: Watcher,
    stop: CancellationToken,
    /// Without its report.
    sent: Review,
    report: Option<Report>,
}

impl Gateway {
    pub(super) async fn watch(
        self: Arc<Self>,
        access: Access,
        id: String,
        patience: Option<Duration>,
        stop: CancellationToken,
    ) -> Result<BoxStream<'static, Result<WatchReviewResponse, Status>>, Status> {
        let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
        // Before the first look, so that nothing happens unseen in between.
        let watcher = self.watchers.watch(&ReviewId(id.clone()));
        let first = self.describe(self.find(&access, &id).await?).await?;
        let watch = Watch {
            gateway: self,
            access,
            watcher,
            stop,
            sent: Review { report: None, ..first.clone() },
            report: first.report.clone(),
        };
        let next = move |watch: Watch| async move {
            let Some(deadline) = deadline else { return watch.next().await };
            let late = |_| Status::deadline_exceeded("the review is still under way: watch again");
            timeout_at(deadline, watch.next()).await.map_err(late)?
        };
        let reviews = stream::iter([Ok(first)]).chain(stream::try_unfold(watch, next));
        Ok(reviews.map_ok(|review| WatchReviewResponse { review: Some(review) }).boxed())
    }
}

impl Watch {
    async fn next(mut self) -> Result<Option<(Review, Self)>, Status> {
        while self.sent.end_time.is_none() {
            let news = &mut self.watcher.news;
            let wait = async {
                let _ = timeout(LOOK_ANYWAY, news.changed()).await;
                let _ = timeout(SETTLE, news.wait_for(|ended| *ended)).await;
            };
            let stopping = || Status::unavailable("this gateway is stopping: watch again");
            self.stop.run_until_cancelled(wait).await.ok_or_else(stopping)?;

            let mut review = self
                .gateway
                .describe(self.gateway.find(&self.access, &self.sent.id).await?)
                .await?;
            let report = review.report.take();
            // An edit at the gate changes the report and nothing else.
            if review != self.sent || report != self.report {
                self.report.clone_from(&report);
                self.sent = review.clone();
                return Ok(Some((Review { report, ..review }, self)));
            }
        }
        Ok(None)
    }
}

/// The caller's deadline. tonic holds a stream to it only until the headers are sent.
pub(super) fn patience(metadata: &MetadataMap) -> Option<Duration> {
    let text = metadata.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_hours(1),
        "M" => Duration::from_mins(1),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}
