//! The pipeline wired for one review in a terminal: the in-process queue, and SQLite.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use conclave_aggregator::{Aggregator, AggregatorConfig};
use conclave_core::attempt::AttemptPolicy;
use conclave_core::conclusion::Ending;
use conclave_core::job::ReviewId;
use conclave_core::report::Report;
use conclave_core::time::Time;
use conclave_gateway::{Gateway, GatewayConfig};
use conclave_model::Model;
use conclave_queue::{InProcess, Queue};
use conclave_store::Store;
use conclave_worker::Worker;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::cli::Format;
use crate::operator::Operator;
use crate::progress::Progress;
use crate::terminal;

/// The roles live and die together, so no lease need run out. This only ends the review of a killed process.
pub(crate) const PATIENCE: Duration = Duration::from_hours(24);

pub(crate) struct LocalRun {
    pub gateway: Arc<Gateway>,
    id: ReviewId,
    store: Store,
    queue: Arc<dyn Queue>,
    roles: JoinSet<()>,
    stop: CancellationToken,
}

/// The SQLite file in `CONCLAVE_HOME`.
async fn open_store(operator: &Operator) -> anyhow::Result<Store> {
    Ok(Store::open_sqlite(&operator.home()?.join("conclave.db")).await?)
}

/// The store of the service: PostgreSQL where that is set, which may not be migrated yet.
pub(crate) async fn open_shared_store(operator: &Operator) -> anyhow::Result<Store> {
    match operator.postgres()? {
        Some(store) => Ok(store),
        None => open_store(operator).await,
    }
}

pub(crate) async fn open_migrated_store(operator: &Operator) -> anyhow::Result<Store> {
    let store = open_shared_store(operator).await?;
    store.migrate().await.context("check CONCLAVE_DATABASE_URL")?;
    Ok(store)
}

/// A read-only home, as some CI jobs have, costs the review its record and nothing else.
pub(crate) async fn open_store_or_memory(operator: &Operator) -> anyhow::Result<Store> {
    match open_store(operator).await {
        Ok(store) => Ok(store),
        Err(error) => {
            terminal::warn(&format!(
                "this review will not be saved: {error}. Set CONCLAVE_HOME to a usable folder."
            ));
            Ok(Store::in_memory().await?)
        }
    }
}

impl LocalRun {
    /// Starts the three roles, to work on the review `id` alone.
    pub(crate) fn start(
        id: &ReviewId,
        store: &Store,
        model: Option<Model>,
        operator: &Operator,
    ) -> anyhow::Result<Self> {
        let store = store.for_runner(&id.0);
        let queue: Arc<dyn Queue> = Arc::new(InProcess::default());
        let usual = operator.gateway(operator.audience()?)?;
        let config =
            GatewayConfig { lease: PATIENCE, max_attempts: 1, deadline: PATIENCE, ..usual };
        let gateway = Gateway::new(store.clone(), queue.clone(), config);
        // The model client has already tried again by the time that an attempt fails.
        let attempts = AttemptPolicy {
            lease: PATIENCE,
            max_attempts: 1,
            backoff: Duration::ZERO,
            waits_out_limits: false,
        };
        let config = AggregatorConfig { attempts, ..operator.aggregator()? };
        let aggregator = Aggregator::new(store.clone(), queue.clone(), config);
        let worker = Worker {
            queue: queue.clone(),
            model,
            slots: operator.concurrency()?,
            drain: Duration::ZERO,
        };

        let (mut roles, stop) = (JoinSet::new(), CancellationToken::new());
        roles.spawn(gateway.clone().plan_reviews(stop.clone()));
        roles.spawn(aggregator.run(stop.clone()));
        roles.spawn(worker.run(stop.clone()));
        Ok(Self { gateway, id: id.clone(), store, queue, roles, stop })
    }

    /// Runs the review to its end and prints its report, unless `interrupted` comes first. Returns the exit code.
    pub(crate) async fn print(
        mut self,
        format: Format,
        interrupted: impl Future<Output = u8>,
    ) -> anyhow::Result<u8> {
        let ended = tokio::select! {
            report = self.report() => Ok(report),
            code = interrupted => Err(code),
        };
        self.finish().await;
        match ended {
            Ok(report) => terminal::print_report(&report?, format),
            Err(code) => {
                terminal::status(
                    "Cancelled",
                    &format!("the review; `conclave retry {}` takes it up again", self.id),
                );
                Ok(code)
            }
        }
    }

    /// Shows progress until the review has ended.
    async fn report(&mut self) -> anyhow::Result<Report> {
        let mut notices = self.queue.notices();
        let mut progress = Progress::default();
        loop {
            let report = self.store.report(&self.id).await?;
            progress.show(&self.store.progress(&self.id).await?);
            if let Some(report) = report {
                return Ok(report);
            }
            // The timer notices a `conclave cancel` from another terminal.
            tokio::select! {
                _ = tokio::time::timeout(Duration::from_secs(1), notices.recv()) => notices = notices.resubscribe(),
                _ = self.roles.join_next() => anyhow::bail!("the review hit a bug in Conclave: please report it"),
            }
        }
    }

    /// Ends the model calls in flight, and the review too if it is still open.
    async fn finish(&mut self) {
        self.roles.shutdown().await;
        self.stop.cancel();
        if let Err(error) = self.store.stop(&self.id, Ending::Cancelled, Time::now()).await {
            terminal::warn(&format!("the review could not be marked as cancelled: {error}"));
        }
        self.store.close().await;
    }
}
