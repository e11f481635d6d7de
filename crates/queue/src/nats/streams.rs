//! Keeps the streams and their consumers in being. It uses nothing newer than NATS 2.9.
//!
//! Every process asks for the same things, and JetStream takes a repeated request as done.

use std::time::{Duration, Instant};

use async_nats::header::NATS_EXPECTED_STREAM;
use async_nats::{Client, HeaderMap};
use serde_json::{Value, json};

use super::fault::Fault;
use super::names;

/// How long a message that was taken and not acknowledged is kept from others.
const ACK_WAIT: Duration = Duration::from_secs(3);
/// A cluster that has just started may not know all of its nodes yet.
const WAIT_FOR_NODES: Duration = Duration::from_secs(5);
/// Nanoseconds, as JetStream counts time.
const MINUTE: u64 = 60_000_000_000;

// JetStream's error codes.
const NO_PEERS: u64 = 10005;
const CONSUMER_EXISTS: u64 = 10013;
pub(super) const CONSUMER_NOT_FOUND: u64 = 10014;
const INSUFFICIENT_RESOURCES: u64 = 10023;
pub(super) const OFF_FOR_ACCOUNT: u64 = 10039;
const STREAM_EXISTS: u64 = 10058;
pub(super) const STREAM_NOT_FOUND: u64 = 10059;
const SUBJECTS_OVERLAP: u64 = 10065;
const NOT_CLUSTERED: u64 = 10074;
pub(super) const OFF: u64 = 10076;

pub(super) struct Streams {
    client: Client,
    replicas: Option<usize>,
    /// Since when the cluster has had no room for three replicas.
    cramped_since: Option<Instant>,
}

struct Stream {
    name: &'static str,
    consumer: Option<&'static str>,
    config: Value,
}

impl Streams {
    pub(super) fn new(client: Client, replicas: Option<usize>) -> Self {
        Self { client, replicas, cramped_since: None }
    }

    pub(super) async fn ensure(&mut self) -> Result<(), Fault> {
        self.ensure_each(&streams()).await
    }

    /// Apart from the others, since a role is ready without it.
    pub(super) async fn ensure_limits(&mut self) -> Result<(), Fault> {
        let config = json!({
            "subjects": [format!("{}.*", names::LIMITS)],
            "retention": "limits",
            "discard": "old",
            "max_msgs_per_subject": 1,
            "max_bytes": 16 << 20,
        });
        let limits = [Stream { name: names::LIMITS_STREAM, consumer: None, config }];
        self.ensure_each(&limits).await?;
        self.wait_for(&limits[0]).await
    }

    async fn ensure_each(&mut self, streams: &[Stream]) -> Result<(), Fault> {
        for stream in streams {
            let info = match stream.consumer {
                Some(consumer) => format!("CONSUMER.INFO.{}.{consumer}", stream.name),
                None => format!("STREAM.INFO.{}", stream.name),
            };
            let created = match self.call(&info, None).await {
                Err(Fault::JetStream { code: STREAM_NOT_FOUND, .. }) => self.create(stream).await,
                Err(Fault::JetStream { code: CONSUMER_NOT_FOUND, .. }) => {
                    self.create_consumer(stream).await
                }
                found => Ok(found?),
            };
            created.map_err(|fault| Fault::StreamsMissing(fault.into()))?;
        }
        self.cramped_since = None;
        Ok(())
    }

    async fn create(&mut self, stream: &Stream) -> Result<(), Fault> {
        let usual = if self.client.server_info().cluster.is_some() { 3 } else { 1 };
        let created = self.create_stream(stream, self.replicas.unwrap_or(usual)).await;
        match (created, self.replicas) {
            (Err(Fault::JetStream { code: NOT_CLUSTERED, .. }), None) => {
                self.create_stream(stream, 1).await
            }
            (
                Err(fault @ Fault::JetStream { code: NO_PEERS | INSUFFICIENT_RESOURCES, .. }),
                None,
            ) if usual == 3 => {
                if self.cramped_since.get_or_insert_with(Instant::now).elapsed() < WAIT_FOR_NODES {
                    return Err(fault);
                }
                self.create_stream(stream, 2).await.inspect(|()| {
                    tracing::warn!(
                        "{} has two replicas, as NATS has no third node for it",
                        stream.name
                    )
                })
            }
            (created, _) => created,
        }?;
        self.create_consumer(stream).await
    }

    async fn create_stream(&self, stream: &Stream, replicas: usize) -> Result<(), Fault> {
        let mut config = stream.config.clone();
        config["name"] = stream.name.into();
        config["storage"] = "file".into();
        config["num_replicas"] = replicas.into();
        match self.call(&format!("STREAM.CREATE.{}", stream.name), Some(config)).await {
            // NATS 2.9 also says this of the same stream, if another process has just made it.
            Err(overlap @ Fault::JetStream { code: SUBJECTS_OVERLAP, .. }) => {
                self.call(&format!("STREAM.INFO.{}", stream.name), None).await.or(Err(overlap))
            }
            created => created,
        }
    }

    async fn create_consumer(&self, stream: &Stream) -> Result<(), Fault> {
        let Some(consumer) = stream.consumer else { return Ok(()) };
        self.wait_for(stream).await?;
        let request = json!({
            "stream_name": stream.name,
            "config": {
                "durable_name": consumer,
                "deliver_policy": "all",
                "ack_policy": "explicit",
                "ack_wait": ACK_WAIT.as_nanos(),
                // The store counts attempts.
                "max_deliver": -1,
                "max_ack_pending": 100_000,
                "max_waiting": 100_000,
            },
        });
        self.call(&format!("CONSUMER.DURABLE.CREATE.{}.{consumer}", stream.name), Some(request))
            .await
    }

    async fn wait_for(&self, stream: &Stream) -> Result<(), Fault> {
        let subjects = stream.config["subjects"][0].as_str().unwrap_or_default();
        for _ in 0..50 {
            if is_finished(&self.client, subjects).await? {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Err(Fault::NoResponders)
    }

    async fn call(&self, api: &str, request: Option<Value>) -> Result<(), Fault> {
        let payload = request.map(|request| request.to_string()).unwrap_or_default();
        let reply = self.client.request(format!("$JS.API.{api}"), payload.into()).await;
        match reply.map_err(Fault::from).and_then(|reply| Fault::check_reply(&reply)) {
            // Another process was first, perhaps of another version.
            Err(Fault::JetStream { code: STREAM_EXISTS | CONSUMER_EXISTS, .. }) => Ok(()),
            Err(Fault::NoResponders | Fault::JetStream { code: OFF | OFF_FOR_ACCOUNT, .. }) => {
                Err(Fault::JetStreamOff)
            }
            other => other,
        }
    }
}

/// Whether a stream takes messages on `subjects`. It is sent one that it must refuse.
///
/// NATS 2.9 lists a stream while another process is still creating it. In that moment a message
/// finds no taker, a new consumer never delivers, and asking for a stored message crashes the server.
pub(super) async fn is_finished(client: &Client, subjects: &str) -> Result<bool, Fault> {
    let mut headers = HeaderMap::new();
    headers.insert(NATS_EXPECTED_STREAM, "none");
    let ask = client.request_with_headers(subjects.replace('*', "_"), headers, "".into());
    match ask.await.map_err(Fault::from) {
        Err(Fault::NoResponders) => Ok(false),
        answered => answered.map(|_| true),
    }
}

fn streams() -> [Stream; 3] {
    let work_queue = |subject, max_age| {
        json!({
            "subjects": [subject],
            "retention": "workqueue",
            "discard": "new",
            "max_msgs": 1_000_000,
            "max_age": max_age,
            "duplicate_window": 2 * MINUTE,
        })
    };
    [
        // A waiting ticket gains one copy in each duplicate window, so the old copies may go.
        Stream {
            name: names::TICKETS_STREAM,
            consumer: Some(names::WORKERS),
            config: work_queue(names::TICKETS, 30 * MINUTE),
        },
        Stream {
            name: names::RESULTS_STREAM,
            consumer: Some(names::AGGREGATORS),
            config: work_queue(names::RESULTS, 24 * 60 * MINUTE),
        },
        Stream {
            name: names::SET_ASIDE_STREAM,
            consumer: None,
            config: json!({
                "subjects": [format!("{}.*", names::SET_ASIDE)],
                "retention": "limits",
                "discard": "old",
                "max_msgs": 1000,
                "max_bytes": 16 << 20,
                "max_age": 7 * 24 * 60 * MINUTE,
            }),
        },
    ]
}
