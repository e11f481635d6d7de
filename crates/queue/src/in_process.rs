//! The queue of a single process.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use conclave_core::attempt::Ticket;
use conclave_core::codebase::Found;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use tokio::sync::{broadcast, mpsc, oneshot};

use crate::{
    Answer, Asked, Delivery, Inquiry, JobResult, Notice, Question, Queue, QueueError, Receipt,
};

/// The outbox's window and the workers' slots bound what its channels hold.
pub struct InProcess {
    tickets: Channel<Ticket>,
    /// The tickets in the channel, so that offering one again does not add to it.
    pending: Arc<Mutex<HashSet<Ticket>>>,
    questions: Channel<Asked>,
    inquiries: Channel<Asked<Inquiry, Found>>,
    results: Channel<Delivery<JobResult>>,
    notices: broadcast::Sender<Notice>,
}

impl Default for InProcess {
    fn default() -> Self {
        Self {
            tickets: Channel::new(),
            pending: Arc::default(),
            questions: Channel::new(),
            inquiries: Channel::new(),
            results: Channel::new(),
            notices: broadcast::Sender::new(1024),
        }
    }
}

#[async_trait]
impl Queue for InProcess {
    async fn publish_tickets(&self, tickets: Vec<Ticket>) -> Result<(), QueueError> {
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        tickets
            .into_iter()
            .filter(|ticket| pending.insert(ticket.clone()))
            .for_each(|ticket| self.tickets.send(ticket));
        Ok(())
    }

    fn tickets(&self) -> BoxStream<'static, Delivery<Ticket>> {
        let pending = self.pending.clone();
        let deliver = move |ticket| {
            pending.lock().unwrap_or_else(PoisonError::into_inner).remove(&ticket);
            Delivery { message: ticket, receipt: Receipt(None) }
        };
        self.tickets.stream().map(deliver).boxed()
    }

    async fn ask(&self, question: Question) -> Result<Answer, QueueError> {
        self.questions
            .ask(question)
            .await
            .ok_or_else(|| QueueError("the aggregator could not answer".into()))
    }

    async fn look_up(&self, inquiry: Inquiry) -> Result<Found, QueueError> {
        self.inquiries
            .ask(inquiry)
            .await
            .ok_or_else(|| QueueError("the gateway could not answer".into()))
    }

    fn inquiries(&self) -> BoxStream<'static, Asked<Inquiry, Found>> {
        self.inquiries.stream()
    }

    fn questions(&self) -> BoxStream<'static, Asked> {
        self.questions.stream()
    }

    async fn publish_result(&self, result: &JobResult) -> Result<(), QueueError> {
        // Nothing here outlives the process, so a result is safe only once it has been stored.
        let (acknowledge, acknowledged) = oneshot::channel();
        let receipt = Receipt(Some(async { acknowledge.send(()).unwrap_or_default() }.boxed()));
        self.results.send(Delivery { message: result.clone(), receipt });
        acknowledged.await.map_err(|_| QueueError("the aggregator did not store the result".into()))
    }

    fn results(&self) -> BoxStream<'static, Delivery<JobResult>> {
        self.results.stream()
    }

    async fn notify(&self, notice: Notice) {
        // It fails only when nobody listens.
        let _ = self.notices.send(notice);
    }

    fn notices(&self) -> broadcast::Receiver<Notice> {
        self.notices.subscribe()
    }

    fn check(&self) -> Result<(), QueueError> {
        Ok(())
    }

    fn set_aside(&self) -> u64 {
        0
    }
}

/// A channel with any number of receivers, each message going to one.
struct Channel<T>(mpsc::UnboundedSender<T>, Arc<tokio::sync::Mutex<mpsc::UnboundedReceiver<T>>>);

impl<T: Send + 'static> Channel<T> {
    fn new() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        Self(sender, Arc::new(receiver.into()))
    }

    fn send(&self, message: T) {
        // The channel owns a receiver, so this cannot fail.
        let _ = self.0.send(message);
    }

    fn stream(&self) -> BoxStream<'static, T> {
        stream::unfold(self.1.clone(), |receiver| async {
            let message = receiver.lock().await.recv().await?;
            Some((message, receiver))
        })
        .boxed()
    }
}

impl<Q: Send + 'static, A: Send + 'static> Channel<Asked<Q, A>> {
    async fn ask(&self, question: Q) -> Option<A> {
        let (reply, answer) = oneshot::channel();
        let reply = Box::new(|answer| async { drop(reply.send(answer)) }.boxed());
        self.send(Asked { question, reply });
        answer.await.ok()
    }
}
