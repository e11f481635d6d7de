//! Sample messages, and ways to wait.

use std::time::Duration;

use conclave_core::attempt::{Lease, Ticket};
use conclave_core::job::{JobKey, Outcome, ReviewId};
use conclave_core::trace::Trace;
use conclave_queue::{Answer, Delivery, JobResult, Nats, NatsSettings, Question, Queue};
use futures::StreamExt;
use futures::stream::BoxStream;

pub(crate) fn ticket(bundle: u32) -> Ticket {
    let key = JobKey { pass: "sécurité\r\n *".into(), bundle, round: 1 };
    Ticket { review: ReviewId("review".into()), key, offer: 1, alone: false }
}

pub(crate) const TRACE: Option<Trace> = Some(Trace { id: 7, span: 8, sampled: true });

pub(crate) fn lease(bundle: u32) -> Lease {
    let Ticket { review, key, .. } = ticket(bundle);
    Lease { review, key, holder: "holder".into() }
}

pub(crate) fn result(bundle: u32) -> JobResult {
    let outcome = Outcome { summary: Some("Fine.".into()), ..Outcome::default() };
    JobResult { lease: lease(bundle), outcome, trace: TRACE }
}

pub(crate) fn settings(url: &str) -> NatsSettings {
    NatsSettings { url: url.into(), ..NatsSettings::default() }
}

pub(crate) async fn connect(settings: NatsSettings) -> Nats {
    Nats::connect(settings).await.expect("sound settings")
}

pub(crate) async fn ready(settings: NatsSettings) -> Nats {
    let queue = connect(settings).await;
    until(async || queue.check()).await;
    queue
}

/// Only so that a test that hangs fails.
const DEADLINE: Duration = Duration::from_secs(90);

pub(crate) async fn soon<T>(event: impl Future<Output = T>) -> T {
    tokio::time::timeout(DEADLINE, event).await.expect("it never happened")
}

pub(crate) async fn until<T, E: std::fmt::Debug>(
    mut attempt: impl AsyncFnMut() -> Result<T, E>,
) -> T {
    let start = std::time::Instant::now();
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(error) => assert!(start.elapsed() < DEADLINE, "still {error:?}"),
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Waits for `check` to fail with these words.
pub(crate) async fn complains(queue: &Nats, words: &str) {
    until(async || match queue.check() {
        Err(error) if error.to_string().contains(words) => Ok(()),
        other => Err(other),
    })
    .await;
}

pub(crate) async fn take<T>(stream: &mut BoxStream<'static, Delivery<T>>) -> T {
    let delivery = soon(stream.next()).await.expect("an endless stream");
    delivery.receipt.acknowledge().await;
    delivery.message
}

/// Asks again, as a worker does, until an aggregator listens.
pub(crate) async fn ask(queue: &dyn Queue, question: Question) -> Answer {
    until(async || queue.ask(question.clone()).await).await
}

pub(crate) fn answer_all(queue: &dyn Queue, decide: impl Fn(&Question) -> Answer + Send + 'static) {
    tokio::spawn(queue.questions().for_each(move |asked| {
        let answer = decide(&asked.question);
        asked.answer(answer)
    }));
}
