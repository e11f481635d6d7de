//! NATS goes away, and comes back.

use conclave_core::attempt::Ticket;
use conclave_core::job::ReviewId;
use conclave_queue::{
    Answer, Delivery, JobResult, Nats, NatsSettings, Notice, Question, Queue, names,
};
use conclave_standins::{NatsCluster, NatsServer};
use futures::stream::BoxStream;

use crate::support::{
    answer_all, ask, complains, connect, lease, ready, result, settings, soon, take, ticket, until,
};

/// Streams that are opened once, and must outlast everything.
struct Roles {
    queue: Nats,
    tickets: BoxStream<'static, Delivery<Ticket>>,
    results: BoxStream<'static, Delivery<JobResult>>,
}

impl Roles {
    fn on(queue: Nats) -> Self {
        answer_all(&queue, |_| Answer::Renewed);
        Self { tickets: queue.tickets(), results: queue.results(), queue }
    }

    /// Earlier jobs may come again first.
    async fn carry_job(&mut self, job: u32) {
        let Self { queue, tickets, results } = self;
        tokio::join!(until(async || queue.publish_tickets(vec![ticket(job)]).await), async {
            while take(tickets).await != ticket(job) {}
        });
        assert_eq!(ask(queue, Question::Renew(lease(job))).await, Answer::Renewed);
        until(async || queue.publish_result(&result(job)).await).await;
        while take(results).await != result(job) {}
        until(async || queue.check()).await;
    }
}

#[tokio::test]
async fn a_server_that_is_down_is_waited_for() {
    let mut server = NatsServer::start();
    server.kill();
    let queue = connect(settings(&server.url())).await;
    complains(&queue, "unreachable").await;
    let errors = [
        queue.publish_tickets(vec![ticket(0)]).await.unwrap_err(),
        queue.publish_result(&result(0)).await.unwrap_err(),
        queue.ask(Question::Claim(lease(0))).await.unwrap_err(),
    ];
    assert!(errors.iter().all(|error| error.to_string().contains("unreachable")), "{errors:?}");
    soon(queue.flush()).await;

    let mut roles = Roles::on(queue);
    server.restart();
    roles.carry_job(1).await;
}

#[tokio::test]
async fn everything_flows_again_after_a_restart_with_the_data_deleted() {
    let mut server = NatsServer::start();
    let mut roles = Roles::on(ready(settings(&server.url())).await);
    let mut notices = roles.queue.notices();
    roles.carry_job(0).await;
    server.delete_data();
    complains(&roles.queue, "unreachable").await;
    server.restart();
    // The same offer again: it must not be taken for a repeat.
    roles.carry_job(0).await;
    let notice = Notice::Ended(ReviewId("review".into()));
    roles.queue.notify(notice.clone()).await;
    assert_eq!(soon(notices.recv()).await, Ok(notice));
}

#[tokio::test]
async fn what_was_published_outlasts_a_restart() {
    let mut server = NatsServer::start();
    let queue = ready(settings(&server.url())).await;
    queue.publish_result(&result(0)).await.unwrap();
    server.restart();
    assert_eq!(take(&mut queue.results()).await, result(0));
}

#[tokio::test]
async fn a_deleted_stream_or_consumer_is_made_again() {
    let server = NatsServer::start();
    let mut roles = Roles::on(ready(settings(&server.url())).await);
    roles.carry_job(0).await;
    let jetstream = async_nats::jetstream::new(async_nats::connect(server.url()).await.unwrap());
    jetstream.delete_stream(names::TICKETS_STREAM).await.unwrap();
    jetstream.delete_consumer_from_stream(names::AGGREGATORS, names::RESULTS_STREAM).await.unwrap();
    roles.carry_job(1).await;
}

#[tokio::test]
async fn a_frozen_server_is_reported_and_hangs_nothing() {
    let mut server = NatsServer::start();
    let mut roles = Roles::on(ready(settings(&server.url())).await);
    server.freeze();
    let (published, ()) = tokio::join!(
        soon(roles.queue.publish_tickets(vec![ticket(0)])),
        complains(&roles.queue, "does not answer")
    );
    assert!(published.is_err());
    server.thaw();
    roles.carry_job(1).await;
}

#[tokio::test]
async fn check_says_why_there_are_no_streams() {
    let without = NatsServer::start_with("accounts { A: { users: [{ user: a, password: b }] } }");
    let queue = connect(settings(&without.url().replace("//", "//a:b@"))).await;
    complains(&queue, "JetStream is off").await;

    let alone = NatsServer::start();
    let queue = connect(NatsSettings { replicas: Some(3), ..settings(&alone.url()) }).await;
    complains(&queue, "streams are missing").await;
}

#[tokio::test]
async fn a_cluster_outlasts_the_loss_of_the_node_that_leads_the_tickets() {
    let mut cluster = NatsCluster::start();
    let urls = cluster.urls();
    let start = || ready(settings(&urls));
    let (queue, ..) = tokio::join!(start(), start(), start(), start());
    let mut roles = Roles::on(queue);
    roles.carry_job(0).await;
    roles.queue.publish_tickets(vec![ticket(1)]).await.unwrap();

    let client = async_nats::connect(urls.split(',').collect::<Vec<_>>()).await.unwrap();
    let stream =
        async_nats::jetstream::new(client).get_stream(names::TICKETS_STREAM).await.unwrap();
    assert_eq!(stream.cached_info().config.num_replicas, 3);
    let leader = stream.cached_info().cluster.clone().unwrap().leader.unwrap();
    let port = leader.trim_start_matches("node-");
    cluster.kill(urls.split(',').position(|url| url.ends_with(port)).unwrap());

    while take(&mut roles.tickets).await != ticket(1) {}
    roles.carry_job(2).await;
}
