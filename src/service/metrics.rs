//! `GET /metrics`, for Prometheus.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use conclave_core::time::Time;
use conclave_model::Model;
use conclave_queue::Queue;
use conclave_store::Store;
use conclave_telemetry::metrics::{self, Scrape, Vitals, pipeline};
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;

use super::Role;

/// Well within the 10 seconds that Prometheus waits by default.
const STORE_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Metrics {
    role: Role,
    ready: watch::Receiver<bool>,
    queue: Arc<dyn Queue>,
    /// Anyone may scrape, so all scrapes together take one connection from the reviews.
    store: Option<Mutex<Store>>,
    pub(super) slots: Option<usize>,
    pub(super) model: Option<Model>,
    pub(super) has_valid_policy: Option<Arc<AtomicBool>>,
}

impl Metrics {
    pub(super) fn new(
        role: Role,
        ready: watch::Receiver<bool>,
        queue: Arc<dyn Queue>,
        store: Option<Store>,
    ) -> Self {
        if store.is_some() {
            pipeline::expect();
        }
        let store = store.filter(|_| role != Role::Gateway).map(Mutex::new);
        Self { role, ready, queue, store, slots: None, model: None, has_valid_policy: None }
    }

    pub(super) fn routes(self) -> Router {
        let this = Arc::new(self);
        let scrape = || async move { ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], this.text().await) };
        Router::new().route("/metrics", get(scrape))
    }

    async fn text(&self) -> String {
        let scrape = Scrape::of(Vitals {
            role: match self.role {
                Role::All => "serve",
                Role::Gateway => "gateway",
                Role::Worker => "worker",
                Role::Aggregator => "aggregator",
            },
            is_ready: *self.ready.borrow(),
            set_aside: self.queue.set_aside(),
            slots: self.slots,
            has_valid_policy: self.has_valid_policy.as_ref().map(|it| it.load(Ordering::Relaxed)),
            breakers: self.model.as_ref().map(Model::breakers).unwrap_or_default(),
        });
        if let Some(store) = &self.store {
            let read = async {
                let census = store.lock().await.census(Time::now()).await;
                census
                    .inspect_err(|error| tracing::debug!("a scrape lacks the store: {error}"))
                    .ok()
            };
            scrape.add_store(timeout(STORE_PATIENCE, read).await.ok().flatten().as_ref());
        }
        scrape.into_text()
    }
}
