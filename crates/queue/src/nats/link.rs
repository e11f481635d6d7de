//! The connection, and what is known of its health.

use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, Event, Message, ServerError};
use bytes::Bytes;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::NatsSettings;
use super::fault::Fault;
use super::streams::Streams;
use crate::QueueError;

/// The longest that any operation waits for the server.
const PATIENCE: Duration = Duration::from_secs(2);
const PROBE_WHEN_WELL: Duration = Duration::from_secs(1);
const PROBE_WHEN_ILL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(super) struct Link {
    pub(super) client: Client,
    health: watch::Receiver<Result<(), Fault>>,
    /// Changes whenever the connection breaks.
    breaks: watch::Receiver<()>,
    _keeper: Arc<AbortOnDropHandle<()>>,
}

impl Link {
    pub(super) async fn open(settings: &NatsSettings) -> Result<Self, QueueError> {
        let (servers, options) = settings.read()?;
        // Sending fails only when the link has been dropped.
        let (tell, news) = mpsc::unbounded_channel();
        let tell_failure = tell.clone();
        let client = options
            .name("conclave")
            .retry_on_initial_connect()
            .reconnect_delay_callback(|tries| {
                Duration::from_millis(50) * tries.saturating_sub(1).min(10) as u32
            })
            .connection_timeout(2 * PATIENCE)
            .request_timeout(Some(PATIENCE))
            // The client leaves a server after three of these in silence.
            .ping_interval(PATIENCE)
            .event_callback(move |event| {
                let _ = News::of(event).map(|news| tell.send(news));
                async {}
            })
            // It chooses no server. Nothing else is shown why the last try failed.
            .reconnect_to_server_callback(move |servers, _| {
                let _ = Fault::of_connecting(servers)
                    .map(|fault| tell_failure.send(News::Failed(fault)));
                async { None }
            })
            .connect(servers)
            .await
            .map_err(|error| {
                QueueError(format!("CONCLAVE_NATS_URL cannot be used: {}", error.kind()))
            })?;
        let keeper = Keeper {
            streams: Streams::new(client.clone(), settings.replicas),
            health: watch::Sender::new(Err(Fault::Connecting)),
            breaks: watch::Sender::new(()),
        };
        Ok(Self {
            client,
            health: keeper.health.subscribe(),
            breaks: keeper.breaks.subscribe(),
            _keeper: Arc::new(AbortOnDropHandle::new(tokio::spawn(keeper.run(news)))),
        })
    }

    pub(super) fn check(&self) -> Result<(), Fault> {
        self.check_connected().and_then(|()| self.health.borrow().clone())
    }

    /// Waits, briefly, for the first try at connecting to succeed or fail.
    pub(super) async fn settled(&self) {
        let _ =
            tokio::time::timeout(PATIENCE, self.until(|health| *health != Err(Fault::Connecting)))
                .await;
    }

    pub(super) async fn until(&self, wanted: impl Fn(&Result<(), Fault>) -> bool) {
        self.health
            .clone()
            .wait_for(wanted)
            .await
            .map(drop)
            .expect("the keeper lives as long as its link");
    }

    pub(super) async fn publish(
        &self,
        subject: impl async_nats::ToSubject,
        payload: Bytes,
    ) -> Result<(), Fault> {
        self.bounded(async {
            self.client.publish(subject, payload).await.map_err(Fault::of_client)
        })
        .await
    }

    pub(super) async fn request(
        &self,
        subject: impl async_nats::ToSubject,
        payload: Bytes,
    ) -> Result<Message, Fault> {
        self.bounded(async { Ok(self.client.request(subject, payload).await?) }).await
    }

    /// Waits for as long as the connection lasts.
    pub(super) async fn slow_request(
        &self,
        subject: &'static str,
        payload: Bytes,
    ) -> Result<Message, Fault> {
        let request = async_nats::Request::new().payload(payload).timeout(None);
        self.while_connected(async { Ok(self.client.send_request(subject, request).await?) }).await
    }

    pub(super) async fn bounded<T>(
        &self,
        operation: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        tokio::time::timeout(PATIENCE, self.while_connected(operation))
            .await
            .unwrap_or(Err(Fault::Silent))
    }

    /// The client by itself would keep an operation waiting until the server is back.
    async fn while_connected<T>(
        &self,
        operation: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let mut breaks = self.breaks.clone();
        breaks.mark_unchanged();
        self.check_connected()?;
        tokio::select! {
            biased;
            done = operation => done,
            _ = breaks.changed() => Err(Fault::Unreachable),
        }
    }

    fn check_connected(&self) -> Result<(), Fault> {
        match self.client.connection_state() {
            State::Connected => Ok(()),
            _ => self.health.borrow().clone().and(Err(Fault::Unreachable)),
        }
    }
}

/// Follows the connection, and probes JetStream while it is up.
struct Keeper {
    streams: Streams,
    health: watch::Sender<Result<(), Fault>>,
    breaks: watch::Sender<()>,
}

impl Keeper {
    async fn run(mut self, mut news: mpsc::UnboundedReceiver<News>) {
        let mut pause = None;
        loop {
            let probe = async {
                tokio::time::sleep(pause?).await;
                Some(self.streams.ensure().await)
            };
            let health = tokio::select! {
                Some(health) = probe => {
                    pause = Some(if health.is_ok() { PROBE_WHEN_WELL } else { PROBE_WHEN_ILL });
                    health
                }
                Some(news) = news.recv() => match news {
                    News::Connected => {
                        pause = Some(Duration::ZERO);
                        continue;
                    }
                    News::Disconnected => {
                        pause = None;
                        self.breaks.send_replace(());
                        Err(Fault::Unreachable)
                    }
                    News::Failed(fault) => {
                        pause = pause.and(Some(PROBE_WHEN_WELL));
                        Err(fault)
                    }
                },
                else => std::future::pending().await,
            };
            self.record(health);
        }
    }

    fn record(&self, health: Result<(), Fault>) {
        if *self.health.borrow() == health {
            return;
        }
        match &health {
            Ok(()) => tracing::info!("NATS is ready"),
            Err(fault) => tracing::warn!("{fault}"),
        }
        self.health.send_modify(|known| *known = health);
    }
}

enum News {
    Connected,
    Disconnected,
    Failed(Fault),
}

impl News {
    fn of(event: Event) -> Option<Self> {
        match event {
            Event::Connected => Some(Self::Connected),
            Event::Disconnected => Some(Self::Disconnected),
            Event::ServerError(ServerError::Other(error)) => {
                let error = error.to_lowercase();
                // Messages flow without the board, which reports its own faults.
                let is_board = error.replace('_', ".").contains(super::names::LIMITS);
                (error.contains("permissions") && !is_board).then_some(Self::Failed(Fault::Denied))
            }
            _ => None,
        }
    }
}
