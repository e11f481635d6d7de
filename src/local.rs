//! The pipeline wired for one review in a terminal: the in-process queue, and SQLite.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use conclave_aggregator::messages::Messenger;
use conclave_aggregator::{Aggregator, AggregatorConfig};
use conclave_core::attempt::AttemptPolicy;
use conclave_core::budget::Budgets;
use conclave_core::conclusion::Ending;
use conclave_core::job::ReviewId;
use conclave_core::policy::Policy;
use conclave_core::posting::{Mode, Terminal, Terms};
use conclave_core::report::Report;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_forge::Forges;
use conclave_gateway::{Audience, Gateway, GatewayConfig};
use conclave_model::Model;
use conclave_queue::{InProcess, Notice, Queue};
use conclave_store::{Listed, PassProgress, Store};
use conclave_worker::Worker;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::cli::OutputArgs;
use crate::client::Client;
use crate::operator::Operator;
use crate::progress::Progress;
use crate::{gate, terminal};

/// The roles live and die together, so no lease need run out. This only ends the review of a killed process.
pub(crate) const PATIENCE: Duration = Duration::from_hours(24);

pub(crate) const DATABASE: &str = "conclave.db";

pub(crate) struct LocalRun {
    pub gateway: Arc<Gateway>,
    id: ReviewId,
    pub store: Store,
    queue: Arc<dyn Queue>,
    messenger: Messenger,
    budgets: Budgets,
    roles: JoinSet<()>,
    stop: CancellationToken,
}

/// The SQLite file in `CONCLAVE_HOME`.
async fn open_store(operator: &Operator) -> anyhow::Result<Store> {
    Ok(Store::open_sqlite(&operator.home()?.join(DATABASE)).await?)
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

/// For a command that goes to the store itself. Where a server is named, an empty answer from here would mislead.
pub(crate) async fn open_store_directly(operator: &Operator) -> anyhow::Result<Store> {
    if operator.server()?.is_some() && operator.postgres()?.is_none() {
        terminal::warn(&format!(
            "this reads {}, and does not ask CONCLAVE_SERVER. For the service's records, run it on the server, or set CONCLAVE_DATABASE_URL",
            operator.home()?.join(DATABASE).display()
        ));
    }
    open_migrated_store(operator).await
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

/// For a dry run, which reads what is there and makes nothing.
pub(crate) async fn open_store_if_any(operator: &Operator) -> anyhow::Result<Store> {
    let exists = operator.home().is_ok_and(|home| home.join(DATABASE).exists());
    if exists && let Ok(store) = open_store(operator).await {
        return Ok(store);
    }
    Ok(Store::in_memory().await?)
}

/// A web address up to its path.
pub(crate) fn site_of(url: &str) -> String {
    url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/")
}

impl LocalRun {
    /// Starts the three roles, to work on the review `id` alone.
    pub(crate) fn start(
        id: &ReviewId,
        store: &Store,
        model: Option<Model>,
        forges: Forges,
        terminal: Terminal,
        operator: &Operator,
    ) -> anyhow::Result<Self> {
        let store = store.for_runner(&id.0);
        let messenger = operator.messenger(&store, &forges)?;
        let queue: Arc<dyn Queue> = Arc::new(InProcess::default());
        let audience = model.as_ref().map(|model| Audience {
            model: Some(model.info().name.clone()),
            context_tokens: model.info().context_tokens,
            routing: model.routing(),
        });
        let usual = operator.gateway(audience, forges.clone())?;
        // The modes are the service's. A person posts the review as it is shown.
        let terms = Terms { mode: Mode::Enforce, terminal: Some(terminal), ..usual.terms };
        let config =
            GatewayConfig { lease: PATIENCE, max_attempts: 1, deadline: PATIENCE, terms, ..usual };
        let gateway = Gateway::new(store.clone(), queue.clone(), config);
        // The model client has already tried again by the time that an attempt fails.
        let attempts = AttemptPolicy {
            lease: PATIENCE,
            max_attempts: 1,
            backoff: Duration::ZERO,
            waits_out_limits: false,
        };
        let config = AggregatorConfig {
            attempts,
            mode: terms.mode,
            policy: Policy::default(),
            ..operator.aggregator(forges)?
        };
        let budgets = config.budgets.clone();
        let aggregator = Aggregator::new(store.clone(), queue.clone(), config);
        let worker = Worker {
            queue: queue.clone(),
            model,
            slots: operator.concurrency()?,
            drain: Duration::ZERO,
        };

        let (mut roles, stop) = (JoinSet::new(), CancellationToken::new());
        roles.spawn(gateway.clone().plan_reviews(stop.clone()));
        roles.spawn(gateway.clone().answer_lookups(stop.clone()));
        roles.spawn(aggregator.run(stop.clone()));
        roles.spawn(worker.run(stop.clone()));
        Ok(Self { gateway, id: id.clone(), store, queue, messenger, budgets, roles, stop })
    }

    /// The roles for a review that a terminal began, since no service will work on it. `None` for any other.
    pub(crate) async fn resume(
        id: &ReviewId,
        client: &Client,
        operator: &Operator,
    ) -> anyhow::Result<Option<Self>> {
        let Some(store) = &client.store else { return Ok(None) };
        if store.review(id).await?.is_none_or(|review| store.runs(&review)) {
            return Ok(None);
        }
        let forges = match store.post(id).await?.map(|post| post.destination) {
            Some(to) => operator.forge_for(Some(&site_of(&to.url)), &to.id.repo.name, store)?.0,
            None => operator.forges(store)?,
        };
        Self::start(
            id,
            store,
            operator.model_for_terminal()?,
            forges,
            Terminal::default(),
            operator,
        )
        .map(Some)
    }

    pub(crate) fn client(&self) -> Client {
        Client::in_process(self.gateway.clone())
    }

    /// Tells the roles that the review has been reopened.
    pub(crate) async fn wake(&self) {
        self.queue.notify(Notice::Planned(self.id.clone())).await;
    }

    /// Runs the review to its end, through the gate if it is held, and prints its report. Returns the exit code.
    pub(crate) async fn print(
        mut self,
        output: &OutputArgs,
        interrupted: impl Future<Output = u8>,
    ) -> anyhow::Result<u8> {
        let mut progress = Progress::default();
        let ended = tokio::select! {
            report = self.report(move |passes| progress.show(passes)) => Ok(report),
            code = interrupted => Err(code),
        };
        let code = match ended {
            Ok(Ok(report)) if report.state == State::Held && std::io::stdin().is_terminal() => {
                let code = gate::run(&self.client(), &self.id.0, output).await;
                self.send_messages().await;
                code
            }
            Ok(Ok(mut report)) => {
                // Sending can add a warning.
                if self.send_messages().await.is_some()
                    && let Ok(Some(stored)) = self.store.report(&self.id).await
                {
                    report.warnings = stored.warnings;
                }
                gate::print_outcome(&report, output)
            }
            Ok(Err(error)) => Err(error),
            Err(code) => {
                terminal::status(
                    "Cancelled",
                    &format!("the review; `conclave retry {}` takes it up again", self.id),
                );
                Ok(code)
            }
        };
        self.finish().await;
        code
    }

    /// Sends what the review owes to Slack and the fix loop. Returns whether all of it went, if any was due.
    pub(crate) async fn send_messages(&self) -> Option<bool> {
        let (due, failures) = self.messenger.flush().await.unwrap_or_else(|error| {
            (1, vec![format!("the review's messages may not have been sent: {error}")])
        });
        for failure in &failures {
            terminal::warn(&format!("{failure}. `conclave retry {}` tries again.", self.id));
        }
        (due > 0).then_some(failures.is_empty())
    }

    /// Shows progress until the review has ended or is held.
    pub(crate) async fn report(
        &mut self,
        mut show: impl FnMut(&[PassProgress]),
    ) -> anyhow::Result<Report> {
        let mut notices = self.queue.notices();
        loop {
            let state =
                self.store.review(&self.id).await?.context("the review has been deleted")?.state;
            show(&self.store.progress(&self.id).await?);
            if (state.is_final() || state == State::Held)
                && let Some(report) = self.store.report(&self.id).await?
            {
                return Ok(Report { state, ..report });
            }
            // The timer notices a `conclave cancel` from another terminal.
            tokio::select! {
                _ = tokio::time::timeout(Duration::from_secs(1), notices.recv()) => notices = notices.resubscribe(),
                _ = self.roles.join_next() => anyhow::bail!("the review hit a bug in Conclave: please report it"),
            }
        }
    }

    /// Ends the model calls in flight, and the review too unless it is held.
    pub(crate) async fn finish(mut self) {
        self.roles.shutdown().await;
        self.stop.cancel();
        let is_open = |review: Listed| !review.state.is_final() && review.state != State::Held;
        if self.store.review(&self.id).await.is_ok_and(|review| review.is_some_and(is_open))
            && let Err(error) = self.store.stop(&self.id, Ending::Cancelled, Time::now()).await
        {
            terminal::warn(&format!("the review could not be marked as cancelled: {error}"));
        }
        if let Err(error) =
            self.store.with_budgets(self.budgets).charge_abandoned(Time::now()).await
        {
            terminal::warn(&format!(
                "the calls that were cut short will be charged later: {error}"
            ));
        }
        self.store.close().await;
    }
}
