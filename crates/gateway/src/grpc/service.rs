//! The calls of `conclave.v1.ReviewService`.

use std::sync::Arc;

use conclave_core::access::{Access, Scope, repository_name};
use conclave_core::job::ReviewId;
use conclave_core::trace::Trace;
use conclave_proto::v1::review_service_server::ReviewService;
use conclave_proto::v1::{self, *};
use conclave_store::{Filter, Listed};
use conclave_telemetry::traces::{Kind, Span, names};
use futures::stream::BoxStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::auth::{permit, permit_to_lift};
use super::steering::summary;
use super::{unavailable, watch};
use crate::Gateway;

const USUAL_PAGE: u32 = 50;
const LARGEST_PAGE: u32 = 500;

type Reply<T> = Result<Response<T>, Status>;

pub(super) struct Service {
    pub gateway: Arc<Gateway>,
    pub stop: CancellationToken,
}

#[tonic::async_trait]
impl ReviewService for Service {
    type WatchReviewStream = BoxStream<'static, Result<WatchReviewResponse, Status>>;

    async fn submit_review(
        &self,
        request: Request<SubmitReviewRequest>,
    ) -> Reply<SubmitReviewResponse> {
        const METHOD: &str = "conclave.v1.ReviewService/SubmitReview";
        let parent =
            request.metadata().get("traceparent").and_then(|it| Trace::read(it.to_str().ok()?));
        let (access, request) = permit(request, Scope::Submit)?;
        let span = Span::start(METHOD, Kind::Server, parent);
        span.text(names::RPC_SYSTEM, "grpc");
        span.text(names::RPC_METHOD, METHOD);
        let reply =
            to_the_end(span.clone().around(self.gateway.clone().submit(access, request))).await;
        span.ends_in(reply.as_ref().err().map(|status| format!("{:?}", status.code())).as_deref());
        reply.map(Response::new)
    }

    async fn get_review(&self, request: Request<GetReviewRequest>) -> Reply<GetReviewResponse> {
        let (access, GetReviewRequest { id }) = permit(request, Scope::Read)?;
        Ok(Response::new(GetReviewResponse { review: self.current(&access, &id).await? }))
    }

    async fn find_review(&self, request: Request<FindReviewRequest>) -> Reply<FindReviewResponse> {
        let (access, request) = permit(request, Scope::Read)?;
        let id = self.gateway.review_of(&access, request).await?;
        Ok(Response::new(FindReviewResponse { review: self.current(&access, &id.0).await? }))
    }

    async fn watch_review(
        &self,
        request: Request<WatchReviewRequest>,
    ) -> Reply<Self::WatchReviewStream> {
        let patience = watch::patience(request.metadata());
        let (access, WatchReviewRequest { id }) = permit(request, Scope::Read)?;
        self.gateway.clone().watch(access, id, patience, self.stop.clone()).await.map(Response::new)
    }

    async fn list_reviews(
        &self,
        request: Request<ListReviewsRequest>,
    ) -> Reply<ListReviewsResponse> {
        let (access, request) = permit(request, Scope::Read)?;
        let state = v1::State::try_from(request.state)
            .map_err(|_| Status::invalid_argument("state is unknown"))?;
        let filter = filter(access, &request.repository, request.page_size, &request.page_token)?;
        let filter = Filter { state: state.known(), ..filter };
        let (reviews, next_page_token) =
            page(self.gateway.store.reviews(&filter).await.map_err(unavailable)?, &filter);
        Ok(Response::new(ListReviewsResponse {
            reviews: reviews.into_iter().map(summary).collect(),
            next_page_token,
        }))
    }

    async fn cancel_review(
        &self,
        request: Request<CancelReviewRequest>,
    ) -> Reply<CancelReviewResponse> {
        let (access, CancelReviewRequest { id }) = permit(request, Scope::Submit)?;
        let (review, gateway) = (self.gateway.find(&access, &id).await?, self.gateway.clone());
        to_the_end(async move { gateway.cancel(review).await }).await?;
        Ok(Response::new(CancelReviewResponse { review: self.current(&access, &id).await? }))
    }

    async fn decide_review(
        &self,
        request: Request<DecideReviewRequest>,
    ) -> Reply<DecideReviewResponse> {
        let (access, who, request) = permit_to_lift(request)?;
        let id = request.id.clone();
        let (review, gateway) = (self.gateway.find(&access, &id).await?, self.gateway.clone());
        to_the_end(async move { gateway.decide(review, who, request).await }).await?;
        Ok(Response::new(DecideReviewResponse { review: self.current(&access, &id).await? }))
    }

    async fn dismiss_finding(
        &self,
        request: Request<DismissFindingRequest>,
    ) -> Reply<DismissFindingResponse> {
        let (access, who, request) = permit_to_lift(request)?;
        let id = request.id.clone();
        let (review, gateway) = (self.gateway.find(&access, &id).await?, self.gateway.clone());
        to_the_end(async move { gateway.dismiss_finding(review, who, request).await }).await?;
        Ok(Response::new(DismissFindingResponse { review: self.current(&access, &id).await? }))
    }

    async fn retry_review(
        &self,
        request: Request<RetryReviewRequest>,
    ) -> Reply<RetryReviewResponse> {
        let (access, RetryReviewRequest { id }) = permit(request, Scope::Submit)?;
        let (review, gateway) = (self.gateway.find(&access, &id).await?, self.gateway.clone());
        to_the_end(async move { gateway.retry(review).await }).await?;
        Ok(Response::new(RetryReviewResponse { review: self.current(&access, &id).await? }))
    }

    async fn retry_failed_reviews(
        &self,
        request: Request<RetryFailedReviewsRequest>,
    ) -> Reply<RetryFailedReviewsResponse> {
        let ((access, request), gateway) = (permit(request, Scope::Admin)?, self.gateway.clone());
        to_the_end(async move { gateway.retry_failed(&access, request).await })
            .await
            .map(Response::new)
    }

    async fn pause_reviews(
        &self,
        request: Request<PauseReviewsRequest>,
    ) -> Reply<PauseReviewsResponse> {
        let (access, request) = permit(request, Scope::Admin)?;
        self.gateway.pause_reviews(&access, request).await?;
        Ok(Response::new(PauseReviewsResponse {}))
    }

    async fn resume_reviews(
        &self,
        request: Request<ResumeReviewsRequest>,
    ) -> Reply<ResumeReviewsResponse> {
        let (access, ResumeReviewsRequest { repositories }) = permit(request, Scope::Admin)?;
        self.gateway.resume_reviews(&access, &repositories).await.map(Response::new)
    }

    async fn list_pauses(&self, request: Request<ListPausesRequest>) -> Reply<ListPausesResponse> {
        let (access, _) = permit(request, Scope::Read)?;
        Ok(Response::new(ListPausesResponse { pauses: self.gateway.list_pauses(&access).await? }))
    }

    async fn plan_backfill(
        &self,
        request: Request<PlanBackfillRequest>,
    ) -> Reply<PlanBackfillResponse> {
        let (access, PlanBackfillRequest { merged }) = permit(request, Scope::Admin)?;
        self.gateway.plan_backfill(&access, merged).await.map(Response::new)
    }

    async fn start_backfill(
        &self,
        request: Request<StartBackfillRequest>,
    ) -> Reply<StartBackfillResponse> {
        let ((access, request), gateway) = (permit(request, Scope::Admin)?, self.gateway.clone());
        to_the_end(async move { gateway.start_backfill(&access, request).await })
            .await
            .map(Response::new)
    }

    async fn get_policy(&self, request: Request<GetPolicyRequest>) -> Reply<GetPolicyResponse> {
        let (access, GetPolicyRequest { repository }) = permit(request, Scope::Read)?;
        let repository = super::submit::permitted(&access, repository, None)?;
        let json = self.gateway.config.policy.of(&repository).published().to_string();
        Ok(Response::new(GetPolicyResponse { json }))
    }

    async fn list_dead_jobs(
        &self,
        request: Request<ListDeadJobsRequest>,
    ) -> Reply<ListDeadJobsResponse> {
        let (access, request) = permit(request, Scope::Read)?;
        let (store, filter) = (
            &self.gateway.store,
            filter(access, &request.repository, request.page_size, &request.page_token)?,
        );
        let (reviews, next_page_token) =
            page(store.reviews_with_dead_jobs(&filter).await.map_err(unavailable)?, &filter);
        let mut jobs = Vec::new();
        for review in reviews {
            jobs.extend(store.dead_jobs(&review.id).await.map_err(unavailable)?.into_iter().map(
                |job| DeadJob {
                    review_id: review.id.0.clone(),
                    repository: review.repository.clone(),
                    pass: job.pass,
                    bundle: job.bundle,
                    attempts: job.attempts,
                    error: job.error,
                },
            ));
        }
        Ok(Response::new(ListDeadJobsResponse { jobs, next_page_token }))
    }
}

impl Service {
    async fn current(&self, access: &Access, id: &str) -> Result<Option<Review>, Status> {
        self.gateway.describe(self.gateway.find(access, id).await?).await.map(Some)
    }
}

/// A caller who hangs up drops the call's future. A write must not stop between its commit and its notice.
async fn to_the_end<T: Send + 'static>(
    write: impl Future<Output = Result<T, Status>> + Send + 'static,
) -> Result<T, Status> {
    tokio::spawn(write)
        .await
        .map_err(|_| Status::internal("the call hit a bug in Conclave: see the gateway's log"))?
}

/// It asks for one review more than the page holds, to learn whether another page follows.
fn filter(
    access: Access,
    repository: &str,
    page_size: i32,
    page_token: &str,
) -> Result<Filter, Status> {
    let limit = match u32::try_from(page_size) {
        Ok(0) => USUAL_PAGE,
        Ok(size) => size.min(LARGEST_PAGE),
        Err(_) => return Err(Status::invalid_argument("page_size is negative")),
    };
    if !page_token.is_empty() && uuid::Uuid::try_parse(page_token).is_err() {
        return Err(Status::invalid_argument("page_token is not one that an earlier page gave"));
    }
    let repository = (!repository.is_empty()).then(|| repository_name(repository));
    Ok(Filter {
        visible: access.repositories,
        repository: repository.transpose().map_err(Status::invalid_argument)?,
        state: None,
        before: (!page_token.is_empty()).then(|| ReviewId(page_token.into())),
        limit: limit + 1,
    })
}

fn page(mut reviews: Vec<Listed>, filter: &Filter) -> (Vec<Listed>, String) {
    let more = reviews.len() == filter.limit as usize && reviews.pop().is_some();
    let token = reviews.last().filter(|_| more).map(|last| last.id.0.clone());
    (reviews, token.unwrap_or_default())
}
