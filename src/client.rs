//! The gRPC API as the client commands use it: on the server where one is set, else over the local store.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderValue, Request, Response};
use conclave_core::access::{Access, Repositories, Scope};
use conclave_core::job::ReviewId;
use conclave_core::report::Report;
use conclave_gateway::Gateway;
use conclave_proto::v1::review_service_client::ReviewServiceClient;
use conclave_proto::v1::{DecideReviewRequest, Review, WatchReviewRequest};
use conclave_queue::InProcess;
use conclave_store::{PassProgress, Store};
use conclave_telemetry::traces::Span;
use secrecy::ExposeSecret;
use tonic::body::Body;
use tonic::service::Routes;
use tonic::transport::Endpoint;
use tonic::{Code, Status};
use tower::util::BoxCloneService;
use tower::{BoxError, ServiceExt};

use crate::operator::Operator;
use crate::progress::Progress;
use crate::{local, terminal};

const PAUSE: Duration = Duration::from_millis(250);
/// Enough to ride out a restart, and short enough to tell of a wrong address.
const CALL_PATIENCE: Duration = Duration::from_secs(5);
/// The review is safe in the store, so a wait for it is worth keeping up.
const WATCH_PATIENCE: Duration = Duration::from_mins(10);

type Api = ReviewServiceClient<BoxCloneService<Request<Body>, Response<Body>, BoxError>>;

pub(crate) struct Client {
    api: Api,
    /// Set where there is no server.
    pub store: Option<Store>,
    /// For messages.
    pub place: String,
}

impl Client {
    pub(crate) async fn new(operator: &Operator) -> anyhow::Result<Self> {
        if let Some(server) = operator.server()? {
            return Self::remote(server, operator);
        }
        let store = local::open_migrated_store(operator).await?;
        let config = operator.gateway(None, operator.forges(&store)?)?;
        let gateway = Gateway::new(store.clone(), Arc::new(InProcess::default()), config);
        Ok(Self { store: Some(store), ..Self::in_process(gateway) })
    }

    pub(crate) fn in_process(gateway: Arc<Gateway>) -> Self {
        let owner = Access { name: user(), scope: Scope::Admin, repositories: Repositories::all() };
        let service = ServiceExt::<Request<Body>>::map_err(
            Routes::from(gateway.in_process_api(owner)),
            BoxError::from,
        );
        Self {
            api: api(BoxCloneService::new(service)),
            store: None,
            place: "the local store".into(),
        }
    }

    pub(crate) fn remote(server: Endpoint, operator: &Operator) -> anyhow::Result<Self> {
        let token = operator
            .token()?
            .context("set CONCLAVE_TOKEN; `conclave token create` makes one, where the store is")?;
        let mut bearer = HeaderValue::from_str(&format!("Bearer {}", token.expose_secret()))
            .context("CONCLAVE_TOKEN is no token")?;
        bearer.set_sensitive(true);
        let parent =
            Span::current().trace().map(|it| HeaderValue::try_from(it.to_string())).transpose()?;
        let place = server.uri().to_string();
        let channel = server
            .connect_timeout(CALL_PATIENCE)
            .http2_keep_alive_interval(Duration::from_secs(15))
            .http2_adaptive_window(true)
            .connect_lazy();
        let service =
            channel.map_err(BoxError::from).map_request(move |mut request: Request<Body>| {
                request.headers_mut().insert(AUTHORIZATION, bearer.clone());
                if let Some(parent) = &parent {
                    request.headers_mut().insert("traceparent", parent.clone());
                }
                request
            });
        Ok(Self { api: api(BoxCloneService::new(service)), store: None, place })
    }

    /// Tries again while the server is away, so `call` must be safe to repeat.
    pub(crate) async fn call<T>(
        &self,
        call: impl AsyncFn(&mut Api) -> Result<tonic::Response<T>, Status>,
    ) -> anyhow::Result<T> {
        let started = Instant::now();
        loop {
            match call(&mut self.api.clone()).await {
                Ok(response) => return Ok(response.into_inner()),
                Err(status) if is_outage(&status) && started.elapsed() < CALL_PATIENCE => {
                    tokio::time::sleep(PAUSE).await
                }
                Err(status) => return Err(self.explain(&status)),
            }
        }
    }

    /// Shows progress until the review has ended or is held, whichever gateways come and go meanwhile.
    pub(crate) async fn wait(&self, id: &str) -> anyhow::Result<Review> {
        let mut progress = Progress::default();
        let mut away_since = None;
        loop {
            let watched = async {
                let mut updates = self
                    .api
                    .clone()
                    .watch_review(WatchReviewRequest { id: id.into() })
                    .await?
                    .into_inner();
                while let Some(review) = updates.message().await?.and_then(|update| update.review) {
                    away_since = None;
                    if is_at_rest(&review) {
                        return Ok(review);
                    }
                    progress.show(&passes(&review));
                }
                Err(Status::unavailable("the stream ended before the review"))
            };
            match watched.await {
                Ok(review) => return Ok(review),
                Err(status)
                    if is_outage(&status)
                        && away_since
                            .is_none_or(|since: Instant| since.elapsed() < WATCH_PATIENCE) =>
                {
                    if away_since.is_none() {
                        terminal::warn(&format!(
                            "still waiting, although {}",
                            self.explain(&status)
                        ));
                        away_since = Some(Instant::now());
                    }
                    tokio::time::sleep(PAUSE).await;
                }
                Err(status) => {
                    return Err(self
                        .explain(&status)
                        .context(format!("try `conclave show {id} --wait` later")));
                }
            }
        }
    }

    /// Sent once, since a decision may stand although its answer was lost. The inner error is the
    /// gate's refusal of it.
    pub(crate) async fn decide(
        &self,
        request: DecideReviewRequest,
    ) -> anyhow::Result<Result<Review, Status>> {
        let id = request.id.clone();
        match self.api.clone().decide_review(request).await {
            Ok(answer) => {
                answer.into_inner().review.context("the server's answer has no review").map(Ok)
            }
            Err(status) if is_outage(&status) => Err(self
                .explain(&status)
                .context(format!("`conclave show {id}` tells whether the decision was taken"))),
            Err(status) => match status.code() {
                Code::InvalidArgument | Code::Aborted | Code::FailedPrecondition => Ok(Err(status)),
                _ => Err(self.explain(&status)),
            },
        }
    }

    fn explain(&self, status: &Status) -> anyhow::Error {
        let cause = std::iter::successors(status.source(), |error| (*error).source()).last();
        match (cause, status.code()) {
            (Some(cause), _) => {
                let cure = match self.place.starts_with("https:") {
                    true => "CONCLAVE_SERVER and CONCLAVE_SERVER_CA",
                    false => "CONCLAVE_SERVER, which needs https:// if the server has TLS",
                };
                anyhow!("{} cannot be reached ({cause}): check {cure}", self.place)
            }
            (None, Code::Unauthenticated) => anyhow!("{}: check CONCLAVE_TOKEN", status.message()),
            (None, Code::NotFound) => anyhow!("in {}, {}", self.place, status.message()),
            (None, Code::Unimplemented) => {
                anyhow!("{} does not know this call: upgrade the server", self.place)
            }
            // These words are tonic's only sign that it was sent a web page.
            (None, Code::Internal)
                if status.message().contains("receiving response with status") =>
            {
                anyhow!(
                    "{} did not answer in gRPC: check that CONCLAVE_SERVER has the port for that, usually 50051, and not the console's",
                    self.place
                )
            }
            (None, Code::OutOfRange) => anyhow!(
                "the change is too large for the server's CONCLAVE_MAX_DIFF_SIZE ({})",
                status.message()
            ),
            (None, Code::ResourceExhausted) => anyhow!("RESOURCE_EXHAUSTED: {}", status.message()),
            (None, _) => anyhow!("{}", status.message()),
        }
    }
}

/// Whether nothing more will happen to the review unless a person acts.
pub(crate) fn is_at_rest(review: &Review) -> bool {
    review.report.is_some() && review.state() != conclave_proto::v1::State::Posting
}

/// The review's report, or what can be said of one that is still under way.
pub(crate) fn report(review: Review) -> anyhow::Result<Report> {
    let state = review.state().known().unwrap_or_default();
    match review.report {
        Some(report) => serde_json::from_str(&report.json)
            .context("the report cannot be read: upgrade this client"),
        None => Ok(Report::bare(
            ReviewId(review.id),
            review.title,
            state,
            "the review has not ended yet".into(),
        )),
    }
}

fn api(service: BoxCloneService<Request<Body>, Response<Body>, BoxError>) -> Api {
    ReviewServiceClient::new(service).max_decoding_message_size(usize::MAX)
}

/// A status that the server sent has no source. One with a source is a broken connection.
fn is_outage(status: &Status) -> bool {
    status.code() == Code::Unavailable || status.source().is_some()
}

pub(crate) fn passes(review: &Review) -> Vec<PassProgress> {
    let pass = |pass: conclave_proto::v1::PassProgress| PassProgress {
        pass: pass.pass,
        jobs: pass.jobs,
        running: pass.running,
        done: pass.done,
        dead: pass.dead,
    };
    review.progress.iter().cloned().map(pass).collect()
}

/// Whoever is at the terminal, for the record.
pub(crate) fn user() -> String {
    let named = |name| std::env::var(name).ok().filter(|user| !user.is_empty());
    ["USER", "LOGNAME"].into_iter().find_map(named).unwrap_or_else(|| "terminal".into())
}
