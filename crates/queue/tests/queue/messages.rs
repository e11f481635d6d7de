//! Messages that are damaged, too large, or never acknowledged.

use std::time::Duration;

use async_nats::jetstream;
use conclave_core::attempt::Task;
use conclave_core::job::Retry;
use conclave_core::sealed::Sealed;
use conclave_proto::queue as proto;
use conclave_queue::{Answer, Question, Queue, names};
use conclave_standins::NatsServer;
use futures::StreamExt;
use prost::Message;

use crate::support::{answer_all, ask, lease, ready, result, settings, soon, take, ticket, until};

async fn holds(jetstream: &jetstream::Context, stream: &str, count: u64) {
    until(async || {
        let held =
            jetstream.get_stream(stream).await.expect("the stream").cached_info().state.messages;
        if held == count { Ok(()) } else { Err((stream, held)) }
    })
    .await;
}

#[tokio::test]
async fn an_undecodable_ticket_or_result_is_set_aside_and_blocks_nothing() {
    let server = NatsServer::start();
    let queue = ready(settings(&server.url())).await;
    let jetstream = jetstream::new(async_nats::connect(server.url()).await.unwrap());
    let job =
        |id: &str| Some(proto::Job { review_id: id.into(), pass: "a".into(), bundle: 0, round: 0 });
    let held = Some(proto::Lease { job: job("review"), holder: "holder".into() });
    let damaged = [
        (names::TICKETS, vec![0xff; 1 << 20]),
        (names::TICKETS, Vec::new()),
        (names::TICKETS, proto::Ticket { job: job(""), offer: 1, alone: false }.encode_to_vec()),
        (names::TICKETS, proto::Ticket { job: job("a\0"), offer: 1, alone: false }.encode_to_vec()),
        (names::RESULTS, b"{}".to_vec()),
        (
            names::RESULTS,
            proto::JobResult { lease: held.clone(), sealed_outcome: vec![1], ..Default::default() }
                .encode_to_vec(),
        ),
        (names::RESULTS, proto::JobResult { lease: held, ..Default::default() }.encode_to_vec()),
    ];
    for (subject, payload) in damaged.clone() {
        jetstream.publish(subject, payload.into()).await.unwrap().await.unwrap();
    }
    queue.publish_tickets(vec![ticket(0)]).await.unwrap();
    queue.publish_result(&result(0)).await.unwrap();

    assert_eq!(take(&mut queue.tickets()).await, ticket(0));
    assert_eq!(take(&mut queue.results()).await, result(0));
    assert_eq!(queue.set_aside(), damaged.len() as u64);
    holds(&jetstream, names::SET_ASIDE_STREAM, damaged.len() as u64).await;
    holds(&jetstream, names::TICKETS_STREAM, 0).await;
    holds(&jetstream, names::RESULTS_STREAM, 0).await;
}

#[tokio::test]
async fn an_undecodable_question_or_notice_is_counted() {
    let server = NatsServer::start();
    let queue = ready(settings(&server.url())).await;
    answer_all(&queue, |_| Answer::Renewed);
    ask(&queue, Question::Renew(lease(0))).await;
    let client = async_nats::connect(server.url()).await.unwrap();
    for subject in [names::QUESTIONS, names::NOTICES] {
        client.publish(subject, "damaged".into()).await.unwrap();
    }
    until(async || if queue.set_aside() == 2 { Ok(()) } else { Err(queue.set_aside()) }).await;
    assert_eq!(ask(&queue, Question::Renew(lease(0))).await, Answer::Renewed);
}

#[tokio::test]
async fn a_question_with_no_aggregator_says_so() {
    let server = NatsServer::start();
    let error =
        ready(settings(&server.url())).await.ask(Question::Claim(lease(0))).await.unwrap_err();
    assert_eq!(error.to_string(), "no aggregator is running");
}

#[tokio::test]
async fn what_is_not_acknowledged_goes_to_another_stream() {
    let server = NatsServer::start();
    let (dying, living) =
        (ready(settings(&server.url())).await, ready(settings(&server.url())).await);
    dying.publish_tickets(vec![ticket(0)]).await.unwrap();
    dying.publish_result(&result(0)).await.unwrap();
    drop((soon(dying.tickets().next()).await, soon(dying.results().next()).await));
    assert_eq!(take(&mut living.tickets()).await, ticket(0));
    assert_eq!(take(&mut living.results()).await, result(0));
}

#[tokio::test]
async fn a_job_or_a_result_that_is_too_large_becomes_a_failure() {
    let server = NatsServer::start_with("max_payload: 4096");
    let queue = ready(settings(&server.url())).await;
    let mut random = fastrand::Rng::with_seed(1);
    let mut large = result(0);
    large.outcome.summary = Some((0..20_000).map(|_| random.alphanumeric()).collect());
    large.outcome.usage.calls = 2;
    queue.publish_result(&large).await.unwrap();

    let task = Task {
        dossier: Sealed::from_bytes(vec![0; 5000]),
        brief: Sealed::from_bytes(Vec::new()),
        allowance: None,
        trace: None,
    };
    answer_all(&queue, move |_| Answer::Granted(task.clone(), Duration::from_secs(1)));
    assert_eq!(ask(&queue, Question::Claim(lease(1))).await, Answer::Refused);

    let mut results = queue.results();
    for (job, calls) in [(0, 2), (1, 0)] {
        let result = take(&mut results).await;
        let failure = result.outcome.failure.unwrap();
        assert_eq!(
            (result.lease, result.outcome.usage.calls, failure.retry),
            (lease(job), calls, Retry::Never)
        );
        assert!(
            failure.reason.contains("at most 4096: raise the server's max_payload"),
            "{}",
            failure.reason
        );
    }
}
