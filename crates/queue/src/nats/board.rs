//! The board of a fleet: a stream that keeps the last message of each subject.
//!
//! That is what a key-value bucket is, but a bucket's subjects lie outside `conclave.>`, and so
//! outside what a NATS user has been allowed. The stream is made by the first write.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use async_nats::HeaderMap;
use async_nats::header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE;
use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::fault::Fault;
use super::link::Link;
use super::names;
use super::streams::{STREAM_NOT_FOUND, Streams, is_finished};
use crate::{Board, Entry, QueueError};

const NO_MESSAGE: u64 = 10037;
/// The second is a newer cluster's word for the same.
const WRONG_SEQUENCE: [u64; 2] = [10071, 10164];
/// No key is encoded to this.
const CLOCK: &str = "_clock";
const CLOCK_TRUSTED_FOR: Duration = Duration::from_secs(10);

pub(super) struct NatsBoard {
    link: Link,
    streams: tokio::sync::Mutex<Streams>,
    started: Instant,
    clock: Mutex<Option<Clock>>,
}

/// The server's clock, as the stamps on its messages show it. This machine's date plays no part.
#[derive(Clone, Copy)]
struct Clock {
    /// What it read when this board was made, or a little less.
    at_start: Duration,
    checked: Instant,
}

impl NatsBoard {
    pub(super) fn new(link: Link, replicas: Option<usize>) -> Self {
        let streams = Streams::new(link.client.clone(), replicas).into();
        Self { link, streams, started: Instant::now(), clock: Mutex::default() }
    }

    /// With the moment at which the server stored it. The stream must be known to be finished.
    async fn last(&self, subject: &str) -> Result<Option<(Entry, Duration)>, Fault> {
        let api = format!("$JS.API.STREAM.MSG.GET.{}", names::LIMITS_STREAM);
        let request = json!({ "last_by_subj": subject }).to_string();
        let reply = self.link.request(api, request.into()).await?;
        match Fault::check_reply(&reply) {
            Err(Fault::JetStream { code: STREAM_NOT_FOUND | NO_MESSAGE, .. }) => return Ok(None),
            checked => checked?,
        }
        let reply: Value = serde_json::from_slice(&reply.payload).map_err(Fault::of_client)?;
        let text = |field: &str| reply["message"][field].as_str().unwrap_or_default();
        let stamp: jiff::Timestamp = text("time").parse().map_err(Fault::of_client)?;
        let entry = Entry {
            revision: reply["message"]["seq"].as_u64().unwrap_or_default(),
            value: BASE64_STANDARD.decode(text("data")).map_err(Fault::of_client)?,
        };
        let stamp = Duration::from_micros(stamp.as_microsecond().try_into().unwrap_or_default());
        Ok(Some((entry, stamp)))
    }

    async fn has_stream(&self) -> Result<bool, Fault> {
        let subjects = format!("{}.*", names::LIMITS);
        match self.link.bounded(is_finished(&self.link.client, &subjects)).await {
            // While anyone listens in on the subjects, NATS does not say that no stream takes them.
            Err(Fault::Silent) => self.ensure_stream().await.map(|()| true).or(Err(Fault::Silent)),
            answered => answered,
        }
    }

    async fn ensure_stream(&self) -> Result<(), Fault> {
        self.link.bounded(async { self.streams.lock().await.ensure_limits().await }).await
    }

    /// A message is stamped after it was sent and before it is read back.
    async fn check_clock(&self) -> Result<Clock, Fault> {
        self.ensure_stream().await?;
        let (subject, sent) = (format!("{}.{CLOCK}", names::LIMITS), self.started.elapsed());
        Fault::check_reply(&self.link.request(subject.clone(), "".into()).await?)?;
        let (_, stamp) = self.last(&subject).await?.ok_or(Fault::NoResponders)?;
        let (least, most) =
            (stamp.saturating_sub(self.started.elapsed()), stamp.saturating_sub(sent));
        let mut clock = self.clock();
        let at_start = clock.map_or(least, |known| known.at_start.clamp(least, most));
        Ok(*clock.insert(Clock { at_start, checked: Instant::now() }))
    }

    fn clock(&self) -> MutexGuard<'_, Option<Clock>> {
        self.clock.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Board for NatsBoard {
    async fn read(&self, key: &str) -> Result<Option<Entry>, QueueError> {
        if !self.has_stream().await.map_err(explain)? {
            return Ok(None);
        }
        let last = self.last(&subject(key)).await.map_err(explain)?;
        let Some((entry, stamp)) = last else { return Ok(None) };
        if let Some(clock) = self.clock().as_mut() {
            clock.at_start = clock.at_start.max(stamp.saturating_sub(self.started.elapsed()));
        }
        Ok(Some(entry))
    }

    async fn write(
        &self,
        key: &str,
        revision: Option<u64>,
        value: Vec<u8>,
    ) -> Result<bool, QueueError> {
        if revision.is_none() {
            self.ensure_stream().await.map_err(explain)?;
        }
        let mut headers = HeaderMap::new();
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, revision.unwrap_or(0).to_string());
        let send = self.link.client.request_with_headers(subject(key), headers, value.into());
        match self.link.bounded(async { Fault::check_reply(&send.await?) }).await {
            Ok(()) => Ok(true),
            Err(Fault::JetStream { code, .. }) if WRONG_SEQUENCE.contains(&code) => Ok(false),
            Err(fault) => Err(explain(fault)),
        }
    }

    async fn now(&self) -> Result<Duration, QueueError> {
        let known = *self.clock();
        let clock = match known.filter(|clock| clock.checked.elapsed() < CLOCK_TRUSTED_FOR) {
            Some(clock) => clock,
            None => self.check_clock().await.map_err(explain)?,
        };
        Ok(clock.at_start + self.started.elapsed())
    }

    async fn announce(&self, key: &str) {
        let _ = self.link.publish(names::LIMITS, key.to_owned().into()).await;
    }

    async fn announcements(&self) -> BoxStream<'static, String> {
        let messages = stream::iter(self.link.client.subscribe(names::LIMITS).await).flatten();
        messages.map(|message| String::from_utf8_lossy(&message.payload).into_owned()).boxed()
    }
}

fn subject(key: &str) -> String {
    format!("{}.{}", names::LIMITS, utf8_percent_encode(key, NON_ALPHANUMERIC))
}

/// To the asker, a denied request is one that is not answered.
fn explain(fault: Fault) -> QueueError {
    let (subject, stream) = (names::LIMITS, names::LIMITS_STREAM);
    match fault {
        Fault::Silent => QueueError(format!(
            "{fault}: check that this user may use {subject}, {subject}.* and the stream {stream}"
        )),
        Fault::NoResponders => QueueError(format!("{stream} is missing, or has no leader yet")),
        fault => fault.into(),
    }
}
