//! Carries jobs, claims, lookups and results between the roles.
//!
//! The queue only carries. It may lose or repeat anything, and the store puts that right.

mod board;
mod in_process;
mod nats;
mod watchers;

use std::time::Duration;

use async_trait::async_trait;
use conclave_core::attempt::{Lease, Task, Ticket};
use conclave_core::budget::{Plea, Reply};
use conclave_core::codebase::{Found, Lookup};
use conclave_core::job::{Outcome, ReviewId};
use conclave_core::trace::Trace;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use tokio::sync::broadcast;

pub use board::{Board, Entry, InProcessBoard};
pub use in_process::InProcess;
pub use nats::{Nats, NatsSettings, NatsState, names};
pub use watchers::{Watcher, Watchers};

#[async_trait]
pub trait Queue: Send + Sync {
    async fn publish_tickets(&self, tickets: Vec<Ticket>) -> Result<(), QueueError>;

    /// Each ticket goes to one stream. One is taken only when the stream is polled, so a busy worker holds none.
    fn tickets(&self) -> BoxStream<'static, Delivery<Ticket>>;

    /// Asks any one aggregator.
    async fn ask(&self, question: Question) -> Result<Answer, QueueError>;

    fn questions(&self) -> BoxStream<'static, Asked>;

    /// Asks any one gateway. It may have to fetch the code first, so the asker bounds the wait.
    async fn look_up(&self, inquiry: Inquiry) -> Result<Found, QueueError>;

    fn inquiries(&self) -> BoxStream<'static, Asked<Inquiry, Found>>;

    /// Returns once the result would outlive this process.
    async fn publish_result(&self, result: &JobResult) -> Result<(), QueueError>;

    fn results(&self) -> BoxStream<'static, Delivery<JobResult>>;

    /// Tells every process, at most once. A notice only saves a wait: each listener also looks for itself.
    async fn notify(&self, notice: Notice);

    fn notices(&self) -> broadcast::Receiver<Notice>;

    /// Whether messages can flow now. It answers at once, from what is already known.
    fn check(&self) -> Result<(), QueueError>;

    /// How many messages this process could not decode.
    fn set_aside(&self) -> u64;
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct QueueError(String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Question {
    /// May I run this job?
    Claim(Lease),
    /// May I go on?
    Renew(Lease),
    /// May I spend more?
    Plead(Lease, Plea),
    /// The claim of an earlier release's worker, which ignores allowances.
    UnboundedClaim(Lease),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// The job is the asker's for this long.
    Granted(Task, Duration),
    Renewed,
    Ruled(Reply),
    /// The job has ended, or is another worker's.
    Refused,
}

/// A job's question about its review's code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inquiry {
    pub lease: Lease,
    pub lookup: Lookup,
    pub trace: Option<Trace>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobResult {
    pub lease: Lease,
    pub outcome: Outcome,
    pub trace: Option<Trace>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The review has its first jobs.
    Planned(ReviewId),
    /// One of its jobs has started or ended.
    Progressed(ReviewId),
    /// It is in a final state, so any work on it can stop.
    Ended(ReviewId),
}

/// A message that may come again until it is acknowledged.
pub struct Delivery<T> {
    pub message: T,
    pub receipt: Receipt,
}

pub struct Receipt(Option<BoxFuture<'static, ()>>);

pub struct Asked<Q = Question, A = Answer> {
    pub question: Q,
    reply: Box<dyn FnOnce(A) -> BoxFuture<'static, ()> + Send>,
}

impl Question {
    pub fn lease(&self) -> &Lease {
        let (Self::Claim(lease)
        | Self::Renew(lease)
        | Self::Plead(lease, _)
        | Self::UnboundedClaim(lease)) = self;
        lease
    }
}

impl Receipt {
    pub async fn acknowledge(self) {
        if let Some(acknowledge) = self.0 {
            acknowledge.await;
        }
    }
}

impl<Q, A> Asked<Q, A> {
    /// Dropping a question instead makes the asker ask again.
    pub async fn answer(self, answer: A) {
        (self.reply)(answer).await;
    }
}

impl Notice {
    pub fn review(&self) -> &ReviewId {
        let (Self::Planned(review) | Self::Progressed(review) | Self::Ended(review)) = self;
        review
    }
}
