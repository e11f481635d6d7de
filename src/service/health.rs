//! Whether this process can do its work, told truthfully over HTTP and gRPC.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use conclave_queue::Queue;
use conclave_store::Store;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

const PAUSE: Duration = Duration::from_millis(500);
const DATABASE_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Health {
    store: Option<Store>,
    queue: Arc<dyn Queue>,
    migrated: CancellationToken,
    stopping: CancellationToken,
    ready: watch::Sender<bool>,
}

impl Health {
    pub(super) fn new(store: Option<Store>, queue: Arc<dyn Queue>) -> Self {
        Self {
            store,
            queue,
            migrated: CancellationToken::new(),
            stopping: CancellationToken::new(),
            ready: watch::Sender::new(false),
        }
    }

    pub(super) fn routes(&self) -> Router {
        let readyz = |State(health): State<Self>| async move {
            match health.check().await {
                Ok(()) => (StatusCode::OK, "ready\n".to_owned()),
                Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("not ready: {why}\n")),
            }
        };
        Router::new()
            .route("/healthz", get(|| async { "ok\n" }))
            .route("/readyz", get(readyz))
            .with_state(self.clone())
    }

    /// Waits for the database for as long as it takes, unless waiting cannot help.
    pub(super) async fn migrate(&self) -> anyhow::Result<()> {
        if let Some(store) = &self.store {
            while let Err(error) = store.migrate().await {
                if !error.is_transient() {
                    return Err(error).context("check CONCLAVE_DATABASE_URL");
                }
                tracing::warn!("waiting for the database: {error}");
                sleep(PAUSE).await;
            }
        }
        self.migrated.cancel();
        Ok(())
    }

    pub(super) fn once_migrated<F: Future>(
        &self,
        stop: CancellationToken,
        task: F,
    ) -> impl Future<Output = ()> + use<F> {
        let migrated = self.migrated.clone();
        async move {
            if stop.run_until_cancelled(migrated.cancelled()).await.is_some() {
                task.await;
            }
        }
    }

    /// Follows the readiness for gRPC's health service and the log. It never returns.
    pub(super) async fn watch<T>(&self) -> T {
        loop {
            let checked = self.check().await;
            if self.ready.send_if_modified(|ready| {
                std::mem::replace(ready, checked.is_ok()) != checked.is_ok()
            }) {
                match &checked {
                    Ok(()) => tracing::info!("ready"),
                    Err(why) => tracing::warn!("not ready: {why}"),
                }
            }
            sleep(if checked.is_ok() { PAUSE } else { PAUSE / 10 }).await;
        }
    }

    pub(super) fn ready(&self) -> watch::Receiver<bool> {
        self.ready.subscribe()
    }

    pub(super) fn stopping(&self) {
        self.stopping.cancel();
        self.ready.send_replace(false);
    }

    async fn check(&self) -> Result<(), String> {
        if self.stopping.is_cancelled() {
            return Err("stopping".into());
        }
        self.queue.check().map_err(|error| error.to_string())?;
        let Some(store) = &self.store else { return Ok(()) };
        if !self.migrated.is_cancelled() {
            return Err("waiting for the database".into());
        }
        match timeout(DATABASE_PATIENCE, store.check()).await {
            Ok(Ok(())) => Ok(()),
            _ => Err("the database does not answer".into()),
        }
    }
}
