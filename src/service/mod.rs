//! The pipeline wired as a service: every role in one process, or one role of a fleet.

mod desk;
mod health;
mod metrics;
mod policy;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use axum::serve::ListenerExt;
use conclave_aggregator::Aggregator;
use conclave_console::Console;
use conclave_core::access::{Access, Repositories, Scope};
use conclave_gateway::{Audience, Gateway};
use conclave_queue::{InProcess, Nats, Queue};
use conclave_store::Store;
use conclave_worker::Worker;
use futures::future::try_join_all;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::desk::ApiDesk;
use self::health::Health;
use self::metrics::Metrics;
use self::policy::Reloader;
use crate::operator::Operator;
use crate::{local, terminal};

/// What a stop may take beyond the drain, when NATS or the database is away.
const STOP_GRACE: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    All,
    Gateway,
    Worker,
    Aggregator,
}

/// Tasks that stop together.
#[derive(Default)]
struct Crew {
    tasks: JoinSet<anyhow::Result<()>>,
    stop: CancellationToken,
}

pub(crate) async fn run(role: Role, operator: &Operator) -> anyhow::Result<u8> {
    let stopped = terminal::interruption()?;
    let plays = |part| role == Role::All || role == part;
    let drain = operator.drain()?;
    let store = match role {
        Role::Worker => None,
        Role::All => Some(local::open_shared_store(operator).await?),
        _ => Some(operator.postgres()?.context(
            "set CONCLAVE_DATABASE_URL to the fleet's PostgreSQL, or run `conclave serve`",
        )?),
    };
    let nats = if role == Role::All {
        None
    } else {
        Some(Arc::new(Nats::connect(operator.nats()?).await?))
    };
    let queue: Arc<dyn Queue> =
        nats.clone().map_or_else(|| Arc::new(InProcess::default()) as _, |nats| nats as _);
    let health = Health::new(store.clone(), queue.clone());
    // The front stops first, because a draining worker still needs its aggregator and its lookups.
    let (mut front, mut posters, mut back) = (Crew::default(), Crew::default(), Crew::default());

    let forges =
        store.as_ref().map(|store| operator.forges(store)).transpose()?.unwrap_or_default();
    let mut routes = health.routes();
    let mut metrics = Metrics::new(role, health.ready(), queue.clone(), store.clone());

    if let Some(store) = &store {
        let reloader = Reloader::new(operator)?;
        metrics.has_valid_policy = Some(reloader.is_valid.clone());
        back.start(|stop| reloader.run(store.clone(), stop));
    }
    if plays(Role::Worker) {
        let model = operator.model_for_service(nats.as_ref().map(|nats| nats.board()))?;
        if model.is_none() {
            tracing::warn!("CONCLAVE_MODEL is not set, so only the deterministic checks run");
        }
        let worker = Worker { queue: queue.clone(), model, slots: operator.concurrency()?, drain };
        (metrics.slots, metrics.model) = (Some(worker.slots), worker.model.clone());
        front.start(|stop| worker.run(stop));
    }
    if let Some(store) = store.as_ref().filter(|_| plays(Role::Aggregator)) {
        let config = operator.aggregator(forges.clone())?;
        let (messenger, lease) = (operator.messenger(store, &forges)?, config.attempts.lease);
        posters.start(|stop| health.once_migrated(stop.clone(), messenger.run(lease, stop)));
        let aggregator = Aggregator::new(store.clone(), queue.clone(), config);
        posters.start(|stop| health.once_migrated(stop.clone(), aggregator.run(stop)));
    }
    let (mut grpc, mut console_url) = (None, None);
    if let Some(store) = store.as_ref().filter(|_| plays(Role::Gateway)) {
        // A fleet's gateway need not know the workers' model.
        let unknown = Audience {
            model: None,
            routing: Default::default(),
            context_tokens: operator.context_tokens()?.unwrap_or(Audience::USUAL_CONTEXT_TOKENS),
        };
        let audience = operator.audience()?.or((role != Role::All).then_some(unknown));
        let (secrets, max_bytes) = operator.webhooks()?;
        match (forges.is_empty(), secrets.is_empty()) {
            (false, true) => {
                tracing::warn!("CONCLAVE_WEBHOOK_SECRET is not set, so every webhook is refused")
            }
            (true, false) => {
                tracing::warn!("no forge has credentials, so no pull request is reviewed")
            }
            _ => {}
        }
        let gateway =
            Gateway::new(store.clone(), queue.clone(), operator.gateway(audience, forges)?);
        routes = routes.merge(gateway.clone().webhook_routes(secrets, max_bytes));
        let config = operator.console()?;
        console_url = config.url.as_ref().map(|url| url.as_str().to_owned());
        let console = Console::new(store.clone(), ApiDesk(gateway.clone().api()), config);
        routes = routes.merge(console.routes());
        let listener =
            listen(operator.address("grpc")?.unwrap_or(([127, 0, 0, 1], 50051).into()), "GRPC")
                .await?;
        let identity = operator.tls_identity()?;
        grpc = Some(format!(
            "{}://{}",
            if identity.is_some() { "https" } else { "http" },
            listener.local_addr()?
        ));
        let serve =
            gateway.clone().serve_grpc(listener, identity, health.ready(), front.stop.clone());
        let serve = serve.context(
            "CONCLAVE_TLS_CERT and CONCLAVE_TLS_KEY must be a PEM certificate and its key",
        )?;
        front.tasks.spawn(async { Ok(serve.await?) });
        front.start(|stop| health.once_migrated(stop.clone(), gateway.clone().plan_reviews(stop)));
        back.start(|stop| health.once_migrated(stop.clone(), gateway.clone().answer_lookups(stop)));
        back.start(|stop| health.once_migrated(stop.clone(), gateway.clone().follow_purges(stop)));
        front.start(|stop| health.once_migrated(stop.clone(), gateway.follow_pull_requests(stop)));
    }
    // It outlives the front, so that a webhook that comes during a drain is stored for another gateway.
    let listens = plays(Role::Gateway).then(|| SocketAddr::from(([127, 0, 0, 1], 8080)));
    if let Some(address) = operator.address("http")?.or(listens) {
        let listener = listen(address, "HTTP").await?;
        console_url.get_or_insert(format!("http://{}", listener.local_addr()?));
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap_or_default());
        let routes =
            routes.merge(metrics.routes()).into_make_service_with_connect_info::<SocketAddr>();
        let serve = axum::serve(listener, routes)
            .with_graceful_shutdown(back.stop.clone().cancelled_owned());
        back.tasks.spawn(async { Ok(serve.await?) });
    }

    let serve = async {
        health.migrate().await?;
        if let (Role::All, Some(store), Some(server), Some(console)) =
            (role, &store, &grpc, &console_url)
        {
            welcome(store, server, console).await?;
        }
        health.watch::<anyhow::Result<()>>().await
    };
    tokio::select! {
        _ = stopped => {}
        failed = serve => failed?,
        failed = front.failure() => return Err(failed),
        failed = posters.failure() => return Err(failed),
        failed = back.failure() => return Err(failed),
    }

    tracing::info!("stopping: the work in hand gets up to {drain:?}");
    health.stopping();
    let stop = async {
        let began = Instant::now();
        front.finish(drain + STOP_GRACE).await;
        let left = drain.saturating_sub(began.elapsed());
        posters.finish(left + STOP_GRACE).await;
        back.finish(STOP_GRACE).await;
        try_join_all(nats.iter().map(|nats| timeout(STOP_GRACE, nats.flush()))).await.ok();
    };
    // A second signal does not wait. What is cut short is given out again when its lease ends.
    tokio::select! {
        () = stop => Ok(0),
        code = terminal::interruption()? => Ok(code),
    }
}

async fn listen(address: SocketAddr, setting: &str) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| {
        format!("cannot listen on {address}: choose another CONCLAVE_{setting}")
    })?;
    tracing::info!(
        "listening for {} on {}",
        setting.replace("GRPC", "gRPC"),
        listener.local_addr()?
    );
    Ok(listener)
}

/// Gives a new installation its first token. It is printed, never logged, and cannot be shown again.
async fn welcome(store: &Store, server: &str, console: &str) -> anyhow::Result<()> {
    if store.tokens().await?.iter().any(|token| token.access.scope == Scope::Admin) {
        return Ok(());
    }
    let admin =
        Access { name: "admin".into(), scope: Scope::Admin, repositories: Repositories::all() };
    let Some(token) = conclave_gateway::issue_token(store, &admin).await? else { return Ok(()) };
    terminal::print(&format!(
        "Conclave is ready. This admin token is shown only once. In a git repository, type:\n\n    \
         export CONCLAVE_SERVER={server} CONCLAVE_TOKEN={token}\n    conclave submit --wait\n\n\
         The same token signs you in to the console, at {console}\n\n"
    ))
}

impl Crew {
    fn start<F: Future<Output = ()> + Send + 'static>(
        &mut self,
        task: impl FnOnce(CancellationToken) -> F,
    ) {
        let task = task(self.stop.clone());
        self.tasks.spawn(async {
            task.await;
            Ok(())
        });
    }

    /// No task ends before it is stopped. A process that has lost one must exit, so that it is replaced.
    async fn failure(&mut self) -> anyhow::Error {
        let first = async {
            let Some(ended) = self.tasks.join_next().await else {
                return std::future::pending().await;
            };
            ended??;
            bail!("a task ended")
        };
        let Err(error): anyhow::Result<std::convert::Infallible> = first.await;
        error.context("the service cannot go on")
    }

    async fn finish(&mut self, patience: Duration) {
        self.stop.cancel();
        if timeout(patience, async { while self.tasks.join_next().await.is_some() {} })
            .await
            .is_err()
        {
            tracing::warn!(
                "stopping with work in hand, which is given out again when its lease ends"
            );
        }
    }
}
