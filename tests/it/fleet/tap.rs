//! A test's own connection to NATS.

use std::sync::{Arc, Mutex};

use async_nats::{Client, ConnectOptions, Message};
use conclave_queue::names;
use futures::StreamExt;
use serde_json::Value;
use tokio::runtime::Runtime;

pub(super) struct Tap {
    client: Client,
    seen: Arc<Mutex<Vec<Message>>>,
    runtime: Runtime,
}

impl Tap {
    pub(super) fn connect(url: &str) -> Self {
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(ConnectOptions::new().no_echo().connect(url)).unwrap();
        Self { client, seen: Arc::default(), runtime }
    }

    /// Keeps the messages on these subjects from now on.
    pub(super) fn record(self, subjects: &'static str) -> Self {
        self.listen(subjects, false)
    }

    /// Also publishes each once more, without the id by which JetStream would know it for a repeat.
    pub(super) fn repeat(self, subjects: &'static str) -> Self {
        self.listen(subjects, true)
    }

    pub(super) fn seen(&self) -> Vec<Message> {
        self.seen.lock().unwrap().clone()
    }

    pub(super) fn count(&self, subject: &str) -> usize {
        self.seen().iter().filter(|message| message.subject.as_str() == subject).count()
    }

    pub(super) fn publish(&self, subject: &'static str, payload: &'static [u8]) {
        self.runtime.block_on(self.client.publish(subject, payload.into())).unwrap();
    }

    /// What JetStream says of a stream.
    pub(super) fn stream(&self, name: &str) -> Value {
        let request = self.client.request(format!("$JS.API.STREAM.INFO.{name}"), "".into());
        let reply = self.runtime.block_on(request).ok();
        reply.map(|reply| serde_json::from_slice(&reply.payload).unwrap()).unwrap_or_default()
    }

    fn listen(self, subjects: &'static str, repeats: bool) -> Self {
        let (client, seen) = (self.client.clone(), self.seen.clone());
        let mut messages = self.runtime.block_on(client.subscribe(subjects)).unwrap();
        self.runtime.block_on(client.flush()).unwrap();
        self.runtime.spawn(async move {
            while let Some(message) = messages.next().await {
                seen.lock().unwrap().push(message.clone());
                let Message { subject, reply, payload, .. } = message;
                match reply.filter(|_| subject.as_str() == names::QUESTIONS) {
                    _ if !repeats => {}
                    // So the answer comes twice too.
                    Some(asker) => {
                        client.publish_with_reply(subject, asker, payload).await.unwrap()
                    }
                    None => client.publish(subject, payload).await.unwrap(),
                }
            }
        });
        self
    }
}
