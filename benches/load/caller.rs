//! Sends patches over gRPC, and fails unless each review is whole.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use conclave_proto::v1::review_service_client::ReviewServiceClient;
use conclave_proto::v1::submit_review_request::Source;
use conclave_proto::v1::{Coverage, Patch, SubmitReviewRequest, WatchReviewRequest};
use futures::{StreamExt, TryStreamExt, stream};
use tonic::transport::{Channel, Endpoint};

use crate::changes;

#[derive(Clone)]
pub(crate) struct Caller {
    api: ReviewServiceClient<Channel>,
    address: Endpoint,
    token: String,
    repository: &'static str,
}

impl Caller {
    pub(crate) async fn connect(address: &str, token: &str) -> anyhow::Result<Self> {
        let address = Endpoint::new(format!("http://{address}"))?;
        let api = ReviewServiceClient::new(address.connect().await?);
        Ok(Self { api, address, token: token.into(), repository: "acme/shop" })
    }

    pub(crate) fn of(&self, repository: &'static str) -> Self {
        Self { repository, ..self.clone() }
    }

    /// With a connection of its own.
    pub(crate) async fn another(&self) -> anyhow::Result<Self> {
        Ok(Self { api: ReviewServiceClient::new(self.address.connect().await?), ..self.clone() })
    }

    /// Of the small changes from `first` on. Returns the times, shortest first.
    pub(crate) async fn review_all(
        &self,
        first: usize,
        count: usize,
        at_once: usize,
    ) -> anyhow::Result<Vec<Duration>> {
        let reviews = stream::iter(first..first + count).map(|nth| self.review(nth, small(nth)));
        let mut times: Vec<_> = reviews.buffer_unordered(at_once).try_collect().await?;
        times.sort();
        Ok(times)
    }

    pub(crate) async fn submit(&self, nth: usize, patch: Patch) -> anyhow::Result<String> {
        let request = SubmitReviewRequest {
            source: Some(Source::Patch(patch)),
            repository: self.repository.into(),
            idempotency_key: nth.to_string(),
            ..SubmitReviewRequest::default()
        };
        let submitted = self.api.clone().submit_review(self.signed(request)?).await?.into_inner();
        Ok(submitted.review.context("no review")?.id)
    }

    /// The time from the submission to the report.
    pub(crate) async fn review(&self, nth: usize, patch: Patch) -> anyhow::Result<Duration> {
        let (mut api, started) = (self.api.clone(), Instant::now());
        let id = self.submit(nth, patch).await?;
        let mut updates = api.watch_review(self.signed(WatchReviewRequest { id })?).await?;
        while let Some(review) = updates.get_mut().message().await?.and_then(|it| it.review) {
            let Some(report) = &review.report else { continue };
            let elapsed = started.elapsed();
            let calls =
                serde_json::from_str::<serde_json::Value>(&report.json)?["usage"]["calls"].take();
            let is_whole = review.coverage() == Coverage::Complete && calls == 4;
            ensure!(is_whole && !report.findings.is_empty(), "{}", report.json);
            return Ok(elapsed);
        }
        bail!("the watch ended before the review")
    }

    fn signed<T>(&self, message: T) -> anyhow::Result<tonic::Request<T>> {
        let mut request = tonic::Request::new(message);
        request.metadata_mut().insert("authorization", format!("Bearer {}", self.token).parse()?);
        Ok(request)
    }
}

pub(crate) fn small(nth: usize) -> Patch {
    Patch { diff: changes::adding(&changes::small(nth)).into(), ..Patch::default() }
}

/// In milliseconds, of times in order.
pub(crate) fn percentile(times: &[Duration], nth: usize) -> f64 {
    times[(times.len() * nth).div_ceil(100) - 1].as_secs_f64() * 1e3
}
