//! What the shared limits rely on, from either board. Each test is given two ends of one board.

use std::sync::Arc;

use async_nats::jetstream::stream::Config;
use conclave_queue::{Board, InProcessBoard, names};
use conclave_standins::NatsServer;
use futures::StreamExt;
use futures::future::join_all;

use crate::support::{ready, settings, soon, until};

const KEY: &str = "pace/openai/gpt 4.1 *>é";

macro_rules! for_both_boards {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn in_process() {
                let board = InProcessBoard::default();
                $test(&board, &board).await;
            }

            #[tokio::test]
            async fn nats() {
                let server = NatsServer::start();
                let end = || ready(settings(&server.url()));
                let (here, there) = tokio::join!(end(), end());
                $test(&*here.board(), &*there.board()).await;
            }
        }
    )*};
}

for_both_boards!(
    only_the_current_revision_is_replaced,
    writers_at_once_lose_nothing,
    a_moment_that_was_written_is_past_for_its_reader,
    an_announcement_reaches_a_listener,
);

async fn only_the_current_revision_is_replaced(here: &dyn Board, there: &dyn Board) {
    assert_eq!(there.read(KEY).await.expect("read"), None);
    assert!(here.write(KEY, None, vec![1]).await.expect("written"));
    assert!(!there.write(KEY, None, vec![2]).await.expect("refused"));
    assert!(there.write("other", None, vec![3]).await.expect("written"));
    let first = there.read(KEY).await.expect("read").expect("a value");
    assert_eq!(first.value, [1]);
    assert!(there.write(KEY, Some(first.revision), vec![4]).await.expect("written"));
    assert!(!here.write(KEY, Some(first.revision), vec![5]).await.expect("refused"));
    assert_eq!(here.read(KEY).await.expect("read").expect("a value").value, [4]);
}

async fn writers_at_once_lose_nothing(here: &dyn Board, there: &dyn Board) {
    assert!(here.write(KEY, None, Vec::new()).await.expect("written"));
    let add = async |number: u8| {
        let board = [here, there][usize::from(number % 2)];
        loop {
            let entry = board.read(KEY).await.expect("read").expect("a value");
            let value = [entry.value, vec![number]].concat();
            if board.write(KEY, Some(entry.revision), value).await.expect("answered") {
                return;
            }
        }
    };
    join_all((0..20).map(add)).await;
    let mut numbers = here.read(KEY).await.expect("read").expect("a value").value;
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter(0..20));
}

async fn a_moment_that_was_written_is_past_for_its_reader(here: &dyn Board, there: &dyn Board) {
    there.now().await.expect("a clock");
    let written = here.now().await.expect("a clock");
    assert!(here.write(KEY, None, Vec::new()).await.expect("written"));
    there.read(KEY).await.expect("read");
    assert!(there.now().await.expect("a clock") >= written);
}

async fn an_announcement_reaches_a_listener(here: &dyn Board, there: &dyn Board) {
    let mut keys = there.announcements().await;
    // An answer shows that the server has the subscription too.
    there.read(KEY).await.expect("read");
    here.announce(KEY).await;
    assert_eq!(soon(keys.next()).await.as_deref(), Some(KEY));
}

#[tokio::test]
async fn a_board_fails_while_nats_is_away_and_is_empty_once_its_data_is_lost() {
    let mut server = NatsServer::start();
    let board = ready(settings(&server.url())).await.board();
    assert!(board.write(KEY, None, vec![1]).await.expect("written"));
    server.delete_data();
    assert!(board.read(KEY).await.is_err() && board.write(KEY, None, vec![2]).await.is_err());
    server.restart();
    assert_eq!(until(async || board.read(KEY).await).await, None);
    assert!(board.write(KEY, None, vec![3]).await.expect("written"));
}

/// NATS 2.9 fails in three ways while a stream is half made, and each is rare.
#[tokio::test]
async fn workers_that_all_begin_before_the_stream_exists_are_all_answered() {
    let server = NatsServer::start();
    let operator =
        async_nats::jetstream::new(async_nats::connect(server.url()).await.expect("NATS"));
    let workers = join_all((0..8).map(|_| ready(settings(&server.url())))).await;
    for _ in 0..50 {
        let begin = async |board: Arc<dyn Board>| {
            board.read(KEY).await.expect("read");
            board.now().await.expect("a clock");
            board.write(KEY, None, Vec::new()).await.expect("answered")
        };
        let wrote = join_all(workers.iter().map(|worker| begin(worker.board()))).await;
        assert_eq!(wrote.iter().filter(|wrote| **wrote).count(), 1);
        operator.delete_stream(names::LIMITS_STREAM).await.expect("deleted");
    }
}

#[tokio::test]
async fn a_listener_to_every_subject_does_not_keep_a_new_board_from_being_read() {
    let server = NatsServer::start();
    let operator = async_nats::connect(server.url()).await.expect("NATS");
    let _tap = operator.subscribe("conclave.>").await.expect("subscribed");
    // An answer shows that the server has the subscription.
    operator.request("$JS.API.INFO", "".into()).await.expect("answered");
    let board = ready(settings(&server.url())).await.board();
    assert_eq!(until(async || board.read(KEY).await).await, None);
}

#[tokio::test]
async fn another_stream_on_the_boards_subjects_is_reported() {
    let server = NatsServer::start();
    let operator =
        async_nats::jetstream::new(async_nats::connect(server.url()).await.expect("NATS"));
    let subjects = vec![format!("{}.>", names::LIMITS)];
    let other = Config { name: "OTHER".into(), subjects, ..Config::default() };
    operator.create_stream(other).await.expect("created");
    let board = ready(settings(&server.url())).await.board();
    let error = board.write(KEY, None, Vec::new()).await.expect_err("no stream").to_string();
    assert!(error.contains("subjects overlap"), "{error}");
}
