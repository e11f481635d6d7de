//! Takes a forge's webhooks: verify, store, answer.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CONTENT_LENGTH;
use axum::routing::post;
use conclave_core::pull_request::{ForgeKind, Hint};
use conclave_core::time::Time;
use conclave_core::trace::Trace;
use conclave_forge::webhook::{self, Delivery, Rejected};
use conclave_telemetry::metrics::forges;
use conclave_telemetry::traces::{Kind, Span, names};
use secrecy::SecretString;
use tokio::sync::Semaphore;

use crate::Gateway;

/// A forge has given up by then.
const PATIENCE: Duration = Duration::from_secs(30);
/// A signature cannot be checked until the body is in memory, so strangers must not be able to fill it.
const BODIES_IN_MEMORY: usize = 8;
/// Below this, a body takes none of that room, so that large ones cannot keep the usual ones out.
const SMALL_BODY_BYTES: usize = 256 << 10;

struct Intake {
    gateway: Arc<Gateway>,
    /// Two during a rotation.
    secrets: Vec<SecretString>,
    max_bytes: usize,
    large_bodies: Semaphore,
}

type Answer = (StatusCode, String);

impl Gateway {
    /// The route picks the forge, never a header: Gitea sends GitHub's too.
    pub fn webhook_routes(self: Arc<Self>, secrets: Vec<SecretString>, max_bytes: usize) -> Router {
        let intake = Arc::new(Intake {
            gateway: self,
            secrets,
            max_bytes,
            large_bodies: Semaphore::new(BODIES_IN_MEMORY),
        });
        [ForgeKind::Github, ForgeKind::Gitea].into_iter().fold(Router::new(), |routes, kind| {
            let intake = intake.clone();
            let receive = move |request| async move {
                let (Ok(answer) | Err(answer)) = intake.receive(kind, request).await;
                forges::webhook_answered(kind, answer.0.as_u16());
                (answer.0, answer.1 + "\n")
            };
            routes.route(&format!("/webhooks/{}", kind.as_str()), post(receive))
        })
    }
}

impl Intake {
    async fn receive(&self, kind: ForgeKind, request: Request) -> Result<Answer, Answer> {
        let unsigned = || {
            (
                StatusCode::UNAUTHORIZED,
                "the signature does not match CONCLAVE_WEBHOOK_SECRET".to_owned(),
            )
        };
        let too_large = || {
            (
                StatusCode::PAYLOAD_TOO_LARGE,
                format!(
                    "the body is over the limit of {} bytes (CONCLAVE_MAX_WEBHOOK_SIZE)",
                    self.max_bytes
                ),
            )
        };
        let (parts, body) = request.into_parts();
        let length = parts
            .headers
            .get(CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse::<usize>().ok());
        if length.is_some_and(|length| length > self.max_bytes) {
            return Err(too_large());
        }
        if self.secrets.is_empty() || !webhook::is_signed(kind, &parts.headers) {
            return Err(unsigned());
        }
        let read = async {
            let is_small = length.is_some_and(|length| length <= SMALL_BODY_BYTES);
            let room = if is_small { None } else { self.large_bodies.acquire().await.ok() };
            axum::body::to_bytes(body, self.max_bytes).await.map(|body| (body, room))
        };
        let late = |_| (StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time".to_owned());
        let (body, _room) =
            tokio::time::timeout(PATIENCE, read).await.map_err(late)?.map_err(|_| too_large())?;

        let Delivery { id, hint } = webhook::read(kind, &parts.headers, &body, &self.secrets)
            .map_err(|rejected| match rejected {
                Rejected::Signature => unsigned(),
                Rejected::Malformed(why) => (StatusCode::BAD_REQUEST, why),
            })?;
        if self.gateway.config.forges.get(kind).is_none() {
            let cure =
                format!("this gateway has no credentials for {}: see its settings", kind.as_str());
            return Err((StatusCode::NOT_FOUND, cure));
        }
        let Some(hint) = hint else { return Ok((StatusCode::OK, "nothing to do".into())) };
        // Only now, so that a stranger can make no span.
        let parent = parts.headers.get("traceparent").and_then(|it| Trace::read(it.to_str().ok()?));
        let route = format!("/webhooks/{}", kind.as_str());
        let span = Span::start(format!("POST {route}"), Kind::Server, parent);
        span.text(names::HTTP_METHOD, "POST");
        span.text(names::HTTP_ROUTE, &route);
        let delivery = format!("{}:{id}", kind.as_str());
        match span.clone().around(self.gateway.store.deliver(&delivery, &hint, Time::now())).await {
            Ok(true) => {
                match hint {
                    Hint::Comment { .. } => self.gateway.commented.notify_one(),
                    Hint::Replies { .. } => self.gateway.replied.notify_one(),
                    _ => self.gateway.hinted.notify_one(),
                }
                Ok((StatusCode::ACCEPTED, "accepted".into()))
            }
            Ok(false) => Ok((StatusCode::OK, "already accepted".into())),
            Err(error) => {
                span.ends_in(Some("503"));
                span.enter(|| tracing::warn!("a webhook is left for the next catch-up: {error}"));
                Err((StatusCode::SERVICE_UNAVAILABLE, "the store cannot be reached".into()))
            }
        }
    }
}
