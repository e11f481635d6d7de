//! The gRPC API.

mod auth;
mod backfill;
mod decide;
mod dismiss;
mod find;
mod pausing;
mod retrying;
mod service;
mod steering;
mod submit;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use conclave_core::access::Access;
use conclave_proto::v1;
use conclave_proto::v1::review_service_server::ReviewServiceServer;
use conclave_store::StoreError;
use tokio::net::TcpListener;
use tokio::sync::watch::Receiver;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::service::Routes;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};
use tonic_health::ServingStatus;

use self::service::Service;
use crate::Gateway;

/// Beside the diff and as much again in file contents: the guidelines, the settings and the description.
const REQUEST_SLACK_BYTES: usize = 16 << 20;
/// HTTP/2 closes a connection whose unread small frames are many beside its window. An adaptive window starts so small
/// that a burst of a hundred calls would do.
const WINDOW_BYTES: u32 = 4 << 20;

impl Gateway {
    /// The future ends once `stop` is cancelled and the calls under way have been answered.
    pub fn serve_grpc(
        self: Arc<Self>,
        listener: TcpListener,
        identity: Option<Identity>,
        mut ready: Receiver<bool>,
        stop: CancellationToken,
    ) -> Result<impl Future<Output = Result<(), tonic::transport::Error>>, tonic::transport::Error>
    {
        let mut server = Server::builder()
            .http2_keepalive_interval(Some(Duration::from_secs(30)))
            .initial_connection_window_size(WINDOW_BYTES)
            .initial_stream_window_size(WINDOW_BYTES / 2);
        if let Some(identity) = identity {
            server = server.tls_config(
                ServerTlsConfig::new().identity(identity).timeout(Duration::from_secs(10)),
            )?;
        }
        let (health, health_service) = tonic_health::server::health_reporter();
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(v1::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let reviews =
            ReviewServiceServer::new(Service { gateway: self.clone(), stop: stop.clone() })
                .max_decoding_message_size(2 * self.config.limits.diff_bytes + REQUEST_SLACK_BYTES);
        let routes = Routes::new(reviews)
            .add_service(health_service)
            .add_service(reflection().build_v1().expect("the descriptors are compiled in"))
            .add_service(reflection().build_v1alpha().expect("the descriptors are compiled in"))
            .into_axum_router()
            .layer(axum::middleware::from_fn_with_state(self.clone(), auth::authenticate));

        let report_health = async move {
            loop {
                let status = if *ready.borrow_and_update() {
                    ServingStatus::Serving
                } else {
                    ServingStatus::NotServing
                };
                for service in ["", v1::review_service_server::SERVICE_NAME] {
                    health.set_service_status(service, status).await;
                }
                if ready.changed().await.is_err() {
                    return;
                }
            }
        };
        let notices = self.queue.notices();
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        let serve = server
            .add_routes(routes.into())
            .serve_with_incoming_shutdown(incoming, stop.cancelled_owned());
        Ok(async move {
            let background = futures::future::join(report_health, self.watchers.relay(notices));
            tokio::select! {
                biased;
                _ = background => Ok(()),
                served = serve => served,
            }
        })
    }

    /// The API's calls, for a caller that has itself put an [`Access`] in each request's extensions.
    pub fn api(self: Arc<Self>) -> impl v1::review_service_server::ReviewService {
        Service { gateway: self, stop: CancellationToken::new() }
    }

    /// The same API with no server and no token, for a terminal that holds the store itself.
    pub fn in_process_api(self: Arc<Self>, access: Access) -> axum::Router {
        let (watchers, notices) = (self.watchers.clone(), self.queue.notices());
        tokio::spawn(async move { watchers.relay(notices).await });
        let service = Service { gateway: self, stop: CancellationToken::new() };
        Routes::new(ReviewServiceServer::new(service))
            .into_axum_router()
            .layer(axum::Extension(access))
    }
}

/// The caller is not told the database's own words, which may name hosts and users.
fn unavailable(error: StoreError) -> Status {
    tracing::warn!("a call failed: {error}");
    match error {
        StoreError::Database(_) => {
            Status::unavailable("the store cannot be reached: try again shortly")
        }
        error => Status::internal(error.to_string()),
    }
}
