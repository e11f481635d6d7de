//! The pipeline wired for one review in a terminal: the in-process queue, and SQLite.

use std::sync::Arc;
use std::time::Duration;

use conclave_aggregator::{Aggregator, AggregatorConfig};
use conclave_core::attempt::AttemptPolicy;
use conclave_core::conclusion::Ending;
use conclave_core::job::ReviewId;
use conclave_core::report::Report;
use conclave_core::time::Time;
use conclave_gateway::{Audience, Gateway, GatewayConfig};
use conclave_model::Model;
use conclave_queue::{InProcess, Queue};
use conclave_store::Store;
use conclave_worker::Worker;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::operator::Operator;
use crate::progress::Progress;
use crate::terminal;

/// The roles live and die together, so no lease need run out. This only ends the review of a killed process.
const PATIENCE: Duration = Duration::from_hours(24);

pub(crate) struct LocalRun {
    pub gateway: Arc<Gateway>,
    id: ReviewId,
    store: Store,
    queue: Arc<dyn Queue>,
    roles: JoinSet<()>,
    stop: CancellationToken,
}

/// The SQLite file in `CONCLAVE_HOME`.
pub(crate) async fn open_store(operator: &Operator) -> anyhow::Result<Store> {
    Ok(Store::open_sqlite(&operator.home()?.join("conclave.db")).await?)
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
        let audience = model.as_ref().map(Model::info).map(|info| Audience {
            model: Some(info.name.clone()),
            context_tokens: info.context_tokens,
        });
        let config = GatewayConfig {
            audience,
            osv: operator.osv()?,
            lease: PATIENCE,
            max_attempts: 1,
            deadline: PATIENCE,
        };
        let gateway = Gateway::new(store.clone(), queue.clone(), config);
        // The model client has already tried again by the time that an attempt fails.
        let attempts = AttemptPolicy {
            lease: PATIENCE,
            max_attempts: 1,
            backoff: Duration::ZERO,
            waits_out_limits: false,
        };
        let config = AggregatorConfig { attempts, window: 256, retention: operator.retention()? };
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

    /// Shows progress until the review has ended.
    pub(crate) async fn report(&mut self) -> anyhow::Result<Report> {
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
    pub(crate) async fn finish(mut self) {
        self.roles.shutdown().await;
        self.stop.cancel();
        if let Err(error) = self.store.stop(&self.id, Ending::Cancelled, Time::now()).await {
            terminal::warn(&format!("the review could not be marked as cancelled: {error}"));
        }
        self.store.close().await;
    }
}
