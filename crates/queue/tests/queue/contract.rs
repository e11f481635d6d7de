//! What the roles rely on, from either queue. Each test is given two ends of one queue.

use std::time::Duration;

use conclave_core::attempt::{Task, Ticket};
use conclave_core::codebase::{Found, Lookup, Passage};
use conclave_core::job::ReviewId;
use conclave_core::sealed::Sealed;
use conclave_queue::{Answer, InProcess, Inquiry, Notice, Question, Queue};
use conclave_standins::NatsServer;
use futures::StreamExt;

use crate::support::{answer_all, ask, lease, ready, result, settings, soon, take, ticket};

macro_rules! for_both_queues {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test]
            async fn in_process() {
                let queue = InProcess::default();
                $test(&queue, &queue).await;
            }

            #[tokio::test]
            async fn nats() {
                let server = NatsServer::start();
                let end = || ready(settings(&server.url()));
                let (here, there) = tokio::join!(end(), end());
                $test(&here, &there).await;
            }
        }
    )*};
}

for_both_queues!(
    tickets_come_in_order,
    a_repeated_offer_adds_nothing_and_a_new_offer_does,
    a_stream_that_is_not_polled_holds_no_ticket,
    a_dropped_stream_takes_no_ticket,
    every_question_and_answer_arrives_whole,
    a_dropped_question_is_an_error,
    a_lookup_gets_its_answer,
    results_arrive_whole,
    notices_reach_everyone,
);

async fn tickets_come_in_order(here: &dyn Queue, there: &dyn Queue) {
    here.publish_tickets((0..600).map(ticket).collect()).await.expect("published");
    let mut tickets = there.tickets();
    for bundle in 0..600 {
        assert_eq!(take(&mut tickets).await, ticket(bundle));
    }
    assert_eq!((there.check().is_ok(), there.set_aside()), (true, 0));
}

async fn a_repeated_offer_adds_nothing_and_a_new_offer_does(here: &dyn Queue, there: &dyn Queue) {
    let again = Ticket { offer: 2, alone: true, ..ticket(0) };
    here.publish_tickets(vec![ticket(0), ticket(0)]).await.expect("published");
    there.publish_tickets(vec![ticket(0), again.clone()]).await.expect("published");
    let mut tickets = there.tickets();
    assert_eq!([take(&mut tickets).await, take(&mut tickets).await], [ticket(0), again]);
}

async fn a_stream_that_is_not_polled_holds_no_ticket(here: &dyn Queue, there: &dyn Queue) {
    let (mut busy, mut free) = (here.tickets(), there.tickets());
    here.publish_tickets((0..4).map(ticket).collect()).await.expect("published");
    assert_eq!(take(&mut busy).await, ticket(0));
    assert_eq!([take(&mut free).await, take(&mut free).await], [ticket(1), ticket(2)]);
    assert_eq!(take(&mut busy).await, ticket(3));
}

async fn a_dropped_stream_takes_no_ticket(here: &dyn Queue, there: &dyn Queue) {
    let mut stopped = here.tickets();
    assert!(futures::poll!(stopped.next()).is_pending());
    drop(stopped);
    here.publish_tickets(vec![ticket(0), ticket(1)]).await.expect("published");
    assert_eq!(take(&mut there.tickets()).await, ticket(0));
}

async fn every_question_and_answer_arrives_whole(here: &dyn Queue, there: &dyn Queue) {
    let task = Task {
        dossier: Sealed::from_bytes(vec![7; 500_000]),
        brief: Sealed::from_bytes(vec![8]),
        allowance: Some(0),
        trace: crate::support::TRACE,
    };
    let exchanges = [
        (Question::Claim(lease(0)), Answer::Granted(task, Duration::from_millis(1500))),
        (Question::Renew(lease(0)), Answer::Renewed),
        (Question::Claim(lease(1)), Answer::Refused),
        (Question::UnboundedClaim(lease(2)), Answer::Refused),
        (
            Question::Plead(lease(0), Default::default()),
            Answer::Ruled(conclave_core::budget::Reply::Granted(7)),
        ),
    ];
    let known = exchanges.clone();
    answer_all(there, move |asked| {
        known.iter().find(|(question, _)| question == asked).expect("a known question").1.clone()
    });
    for (question, answer) in exchanges {
        assert!(ask(here, question).await == answer);
    }
}

async fn a_dropped_question_is_an_error(here: &dyn Queue, there: &dyn Queue) {
    let mut questions = there.questions();
    let (_, answer) = soon(futures::future::join(
        async { drop(questions.next().await) },
        there.ask(Question::Renew(lease(0))),
    ))
    .await;
    assert!(answer.is_err());
    assert!(here.check().is_ok());
}

async fn results_arrive_whole(here: &dyn Queue, there: &dyn Queue) {
    let mut results = there.results();
    for result in (0..20).map(result) {
        let (published, taken) = tokio::join!(here.publish_result(&result), take(&mut results));
        published.expect("published");
        assert_eq!(taken, result);
    }
}

async fn notices_reach_everyone(here: &dyn Queue, there: &dyn Queue) {
    let mut listeners = [here.notices(), there.notices(), there.notices()];
    for kind in [Notice::Planned, Notice::Progressed, Notice::Ended] {
        let notice = kind(ReviewId("review".into()));
        here.notify(notice.clone()).await;
        for listener in &mut listeners {
            assert_eq!(soon(listener.recv()).await.as_ref(), Ok(&notice));
        }
    }
}

async fn a_lookup_gets_its_answer(here: &dyn Queue, there: &dyn Queue) {
    let inquiry = Inquiry {
        lease: lease(0),
        lookup: Lookup::Definition { name: "größe".into() },
        trace: crate::support::TRACE,
    };
    let passage =
        Passage { path: "a\0.rs".into(), first_line: 7, text: "fn größe()\n".repeat(5_000) };
    let found = Found::Code { passages: vec![passage], note: Some("2 more".into()) };
    let mut inquiries = there.inquiries();
    let answer = async {
        let asked = inquiries.next().await.expect("an inquiry");
        assert_eq!(asked.question, inquiry);
        asked.answer(found.clone()).await;
    };
    // Until the subscription has reached the server, nobody is there to answer.
    let ask = async {
        loop {
            if let Ok(found) = here.look_up(inquiry.clone()).await {
                break found;
            }
        }
    };
    assert_eq!(soon(async { tokio::join!(answer, ask).1 }).await, found);
}
