//! The queue of a fleet, on NATS JetStream.

mod board;
mod fault;
mod link;
pub mod names;
mod probe;
mod pull;
mod settings;
mod streams;
mod wire;

use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_nats::header::NATS_MESSAGE_ID;
use async_nats::{HeaderMap, Message, Subject};
use async_trait::async_trait;
use bytes::Bytes;
use conclave_core::attempt::{Lease, Ticket};
use conclave_core::codebase::Found;
use conclave_core::job::{Outcome, Retry};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use tokio::sync::broadcast;
use tokio_util::task::AbortOnDropHandle;

use self::board::NatsBoard;
use self::fault::Fault;
use self::link::Link;
pub use self::probe::NatsState;
use self::pull::Puller;
pub use self::settings::NatsSettings;
use self::wire::Wire;
use crate::{
    Answer, Asked, Board, Delivery, Inquiry, JobResult, Notice, Question, Queue, QueueError,
    Receipt,
};

/// Tickets sent before their receipts are read.
const TICKETS_IN_FLIGHT: usize = 256;
const RESULTS_IN_A_PULL: usize = 8;

pub struct Nats {
    carrier: Arc<Carrier>,
    notices: broadcast::Sender<Notice>,
    board: Arc<NatsBoard>,
    _listener: AbortOnDropHandle<()>,
}

/// What the streams and receipts share with the queue that made them.
struct Carrier {
    link: Link,
    undecodable: AtomicU64,
}

impl Nats {
    /// Fails only for wrong settings. A server that is down is waited for in the background.
    pub async fn connect(settings: NatsSettings) -> Result<Self, QueueError> {
        let link = Link::open(&settings).await?;
        let mut messages = link.client.subscribe(names::NOTICES).await.map_err(Fault::of_client)?;
        let board = Arc::new(NatsBoard::new(link.clone(), settings.replicas));
        let carrier = Arc::new(Carrier { link, undecodable: AtomicU64::new(0) });
        let notices = broadcast::Sender::new(1024);
        let listener = tokio::spawn({
            let (carrier, notices) = (carrier.clone(), notices.clone());
            async move {
                while let Some(message) = messages.next().await {
                    if let Some(notice) = carrier.decode(&message, "notice") {
                        // It fails only when nobody listens.
                        let _ = notices.send(notice);
                    }
                }
            }
        });
        let nats = Self { carrier, notices, board, _listener: AbortOnDropHandle::new(listener) };
        nats.carrier.link.settled().await;
        Ok(nats)
    }

    pub fn board(&self) -> Arc<dyn Board> {
        self.board.clone()
    }

    /// Sends the acknowledgements, answers and notices that are still in this process, if it can.
    pub async fn flush(&self) {
        let link = &self.carrier.link;
        let _ = link.bounded(async { link.client.flush().await.map_err(Fault::of_client) }).await;
    }

    /// Each goes to one member of `group`. The client renews a subscription after each reconnection.
    fn requests(&self, subject: &'static str, group: &'static str) -> BoxStream<'static, Message> {
        let client = self.carrier.link.client.clone();
        let subscribe = async move {
            let subscribed = client.queue_subscribe(subject, group.into());
            subscribed.await.expect("the client is open, and the names are valid")
        };
        subscribe.flatten_stream().boxed()
    }

    fn deliveries<T: Wire>(
        &self,
        stream: &'static str,
        consumer: &str,
        batch: usize,
    ) -> BoxStream<'static, Delivery<T>> {
        let puller = Puller::new(self.carrier.link.clone(), stream, consumer, batch);
        stream::unfold((self.carrier.clone(), puller), move |(carrier, mut puller)| async move {
            loop {
                let Message { payload, reply, .. } = puller.next().await;
                let Some(message) = T::decode(&payload) else {
                    carrier.set_aside(stream, payload, reply).await;
                    continue;
                };
                let sender = carrier.clone();
                let acknowledge = async move { sender.reply(reply, "+ACK".into()).await };
                let receipt = Receipt(Some(acknowledge.boxed()));
                return Some((Delivery { message, receipt }, (carrier, puller)));
            }
        })
        .boxed()
    }
}

#[async_trait]
impl Queue for Nats {
    async fn publish_tickets(&self, tickets: Vec<Ticket>) -> Result<(), QueueError> {
        for tickets in tickets.chunks(TICKETS_IN_FLIGHT) {
            let stored = self.carrier.link.bounded(self.carrier.store_tickets(tickets)).await;
            stored.map_err(name_missing_stream)?;
        }
        Ok(())
    }

    fn tickets(&self) -> BoxStream<'static, Delivery<Ticket>> {
        self.deliveries(names::TICKETS_STREAM, names::WORKERS, 1)
    }

    async fn ask(&self, question: Question) -> Result<Answer, QueueError> {
        match self.carrier.link.request(names::QUESTIONS, question.encode()).await {
            Ok(reply) => self
                .carrier
                .decode(&reply, "answer")
                .ok_or_else(|| QueueError("an aggregator's answer cannot be decoded".into())),
            Err(Fault::NoResponders) => Err(QueueError("no aggregator is running".into())),
            Err(Fault::Silent) => Err(QueueError("no aggregator answered in time".into())),
            Err(fault) => Err(fault.into()),
        }
    }

    fn questions(&self) -> BoxStream<'static, Asked> {
        let carrier = self.carrier.clone();
        let read = move |message: Message| {
            let question: Question = carrier.decode(&message, "question")?;
            let lease = question.lease().clone();
            let carrier = carrier.clone();
            let reply =
                |answer| async move { carrier.answer(message.reply, lease, answer).await }.boxed();
            Some(Asked { question, reply: Box::new(reply) })
        };
        self.requests(names::QUESTIONS, names::AGGREGATORS).map(read).filter_map(ready).boxed()
    }

    async fn look_up(&self, inquiry: Inquiry) -> Result<Found, QueueError> {
        match self.carrier.link.slow_request(names::LOOKUPS, inquiry.encode()).await {
            Ok(reply) => self
                .carrier
                .decode(&reply, "code")
                .ok_or_else(|| QueueError("a gateway's answer cannot be decoded".into())),
            Err(Fault::NoResponders) => Err(QueueError("no gateway is running".into())),
            Err(fault) => Err(fault.into()),
        }
    }

    fn inquiries(&self) -> BoxStream<'static, Asked<Inquiry, Found>> {
        let carrier = self.carrier.clone();
        let read = move |message: Message| {
            let (question, carrier) = (carrier.decode(&message, "inquiry")?, carrier.clone());
            let reply = |found: Found| {
                let payload = found.encode();
                let excess = carrier.excess("the answer", &payload);
                let payload = excess.map_or(payload, |reason| Found::Refused(reason).encode());
                async move { carrier.reply(message.reply, payload).await }.boxed()
            };
            Some(Asked { question, reply: Box::new(reply) })
        };
        self.requests(names::LOOKUPS, names::GATEWAYS).map(read).filter_map(ready).boxed()
    }

    async fn publish_result(&self, result: &JobResult) -> Result<(), QueueError> {
        let mut payload = result.encode();
        if let Some(reason) = self.carrier.excess("the pass's result", &payload) {
            tracing::error!(review.id = %result.lease.review, job = %result.lease.key, "{reason}");
            let outcome = Outcome {
                model: result.outcome.model.clone(),
                usage: result.outcome.usage,
                ..Outcome::failed(reason, Retry::Never)
            };
            payload =
                JobResult { lease: result.lease.clone(), outcome, trace: result.trace }.encode();
        }
        self.carrier.store(names::RESULTS, payload).await.map_err(name_missing_stream)
    }

    fn results(&self) -> BoxStream<'static, Delivery<JobResult>> {
        self.deliveries(names::RESULTS_STREAM, names::AGGREGATORS, RESULTS_IN_A_PULL)
    }

    async fn notify(&self, notice: Notice) {
        let _ = self.carrier.link.publish(names::NOTICES, notice.encode()).await;
    }

    fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    fn check(&self) -> Result<(), QueueError> {
        Ok(self.carrier.link.check()?)
    }

    fn set_aside(&self) -> u64 {
        self.carrier.undecodable.load(Ordering::Relaxed)
    }
}

impl Carrier {
    async fn store_tickets(&self, tickets: &[Ticket]) -> Result<(), Fault> {
        let client = &self.link.client;
        let inbox = Subject::from(client.new_inbox());
        let mut receipts = client.subscribe(inbox.clone()).await.map_err(Fault::of_client)?;
        for ticket in tickets {
            let id = format!("{}/{}/{}", ticket.review, ticket.key, ticket.offer);
            let mut headers = HeaderMap::new();
            headers.insert(NATS_MESSAGE_ID, id.escape_default().to_string());
            client
                .publish_with_reply_and_headers(
                    names::TICKETS,
                    inbox.clone(),
                    headers,
                    ticket.encode(),
                )
                .await
                .map_err(Fault::of_client)?;
        }
        for _ in tickets {
            Fault::check_reply(&receipts.next().await.ok_or(Fault::Unreachable)?)?;
        }
        Ok(())
    }

    async fn store(
        &self,
        subject: impl async_nats::ToSubject,
        payload: Bytes,
    ) -> Result<(), Fault> {
        Fault::check_reply(&self.link.request(subject, payload).await?)
    }

    async fn answer(&self, asker: Option<Subject>, lease: Lease, answer: Answer) {
        let mut payload = answer.encode();
        if let Some(reason) = self.excess("the job", &payload) {
            tracing::error!(review.id = %lease.review, job = %lease.key, "{reason}");
            // Left without an answer, the worker would claim the job for ever. If this result is
            // lost, the lease runs out instead.
            let result =
                JobResult { lease, outcome: Outcome::failed(reason, Retry::Never), trace: None };
            let _ = self.store(names::RESULTS, result.encode()).await;
            payload = Answer::Refused.encode();
        }
        self.reply(asker, payload).await;
    }

    /// If a reply is lost, what it replies to comes again.
    async fn reply(&self, subject: Option<Subject>, payload: Bytes) {
        if let Some(subject) = subject {
            let _ = self.link.publish(subject, payload).await;
        }
    }

    /// Says so if the server would not carry the payload.
    fn excess(&self, what: &str, payload: &[u8]) -> Option<String> {
        let (size, limit) = (payload.len(), self.link.client.max_payload());
        (size > limit).then(|| {
            format!("{what} is {size} bytes, and NATS carries at most {limit}: raise the server's max_payload")
        })
    }

    /// The message is ended even if no copy can be kept, so that it blocks nothing.
    async fn set_aside(&self, stream: &str, payload: Bytes, receipt: Option<Subject>) {
        let (bytes, copies) = (payload.len(), names::SET_ASIDE_STREAM);
        match self.store(format!("{}.{stream}", names::SET_ASIDE), payload).await {
            Ok(()) => tracing::warn!(
                stream,
                bytes,
                "a message cannot be decoded, and is set aside in {copies}"
            ),
            Err(fault) => {
                tracing::warn!(stream, bytes, "a message cannot be decoded, nor set aside: {fault}")
            }
        }
        self.reply(receipt, "+TERM".into()).await;
        self.undecodable.fetch_add(1, Ordering::Relaxed);
    }

    fn decode<T: Wire>(&self, message: &Message, kind: &str) -> Option<T> {
        let decoded = T::decode(&message.payload);
        if decoded.is_none() {
            tracing::warn!(
                kind,
                bytes = message.payload.len(),
                "a message cannot be decoded, and is dropped"
            );
            self.undecodable.fetch_add(1, Ordering::Relaxed);
        }
        decoded
    }
}

fn name_missing_stream(fault: Fault) -> QueueError {
    match fault {
        Fault::NoResponders => {
            QueueError("the NATS stream is missing, or has no leader yet".into())
        }
        fault => fault.into(),
    }
}
