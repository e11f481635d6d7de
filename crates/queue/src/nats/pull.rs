//! Takes messages from a durable consumer, only while someone waits for one.

use std::time::Duration;

use async_nats::{Message, StatusCode, Subject, Subscriber};
use futures::StreamExt;

use super::fault::Fault;
use super::link::Link;

/// How long the server keeps a request open. It is within the link's patience, so a lost request is noticed.
const EXPIRY: Duration = Duration::from_millis(1500);
const RETRY: Duration = Duration::from_millis(100);

pub(super) struct Puller {
    link: Link,
    subject: Subject,
    batch: usize,
    inbox: Option<(Subject, Subscriber)>,
    /// How many more messages the open request may bring.
    owed: usize,
}

impl Puller {
    pub(super) fn new(link: Link, stream: &str, consumer: &str, batch: usize) -> Self {
        let subject = format!("$JS.API.CONSUMER.MSG.NEXT.{stream}.{consumer}").into();
        Self { link, subject, batch, inbox: None, owed: 0 }
    }

    /// Waits out any outage.
    pub(super) async fn next(&mut self) -> Message {
        let link = self.link.clone();
        loop {
            link.until(Result::is_ok).await;
            match link.bounded(self.pull()).await {
                Ok(Some(message)) => return message,
                Ok(None) => {}
                Err(_) => {
                    // Leaving the inbox cancels the request, should the server still have it.
                    (self.inbox, self.owed) = (None, 0);
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    }

    /// `None` when the request has expired.
    async fn pull(&mut self) -> Result<Option<Message>, Fault> {
        let client = &self.link.client;
        let (inbox, messages) = match &mut self.inbox {
            Some(inbox) => inbox,
            none => {
                let inbox = Subject::from(client.new_inbox());
                let messages = client.subscribe(inbox.clone()).await.map_err(Fault::of_client)?;
                none.insert((inbox, messages))
            }
        };
        if self.owed == 0 {
            let request = format!(r#"{{"batch":{},"expires":{}}}"#, self.batch, EXPIRY.as_nanos());
            client
                .publish_with_reply(self.subject.clone(), inbox.clone(), request.into())
                .await
                .map_err(Fault::of_client)?;
            self.owed = self.batch;
        }
        let message = messages.next().await.ok_or(Fault::Unreachable)?;
        // Only a stored message has an address for its acknowledgement.
        if message.reply.is_some() {
            self.owed -= 1;
            return Ok(Some(message));
        }
        self.owed = 0;
        if message.status == Some(StatusCode::TIMEOUT) {
            Ok(None)
        } else {
            Err(Fault::NoResponders)
        }
    }
}
