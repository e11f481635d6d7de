//! The three protocols: how each writes a request and reads a reply. No I/O.

mod anthropic;
mod ollama;
mod openai;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

use crate::dialect::{Dialect, Feature};
use crate::endpoint::Endpoint;
use crate::exchange::{Request, Turn};
use crate::reply::Reply;
use crate::settings::Provider;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    Anthropic,
    OpenAi,
    Ollama,
}

/// A request as it goes out.
#[derive(PartialEq)]
pub(crate) struct Outgoing {
    pub protocol: Protocol,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Outgoing {
    pub(crate) fn new(
        endpoint: &Endpoint,
        context_tokens: usize,
        dialect: Dialect,
        request: &Request<'_>,
    ) -> Self {
        let (protocol, mut body) = match endpoint.provider {
            Provider::Anthropic => (Protocol::Anthropic, anthropic::body(request, dialect)),
            Provider::Ollama if dialect.has(Feature::NativeRoute) => {
                (Protocol::Ollama, ollama::body(request, dialect, context_tokens))
            }
            _ => (Protocol::OpenAi, openai::body(request, dialect, endpoint.is_official)),
        };
        body["model"] = endpoint.name.as_str().into();
        let mut headers = endpoint.headers(!dialect.has(Feature::CurrentVersion));
        headers.insert("x-conclave-review", label(&request.review.0));
        headers.insert("x-conclave-pass", label(request.pass));
        Self { protocol, url: endpoint.url(protocol), headers, body }
    }
}

impl Protocol {
    /// Takes in one event of a stream, or a whole answer. What it does not know, it passes over.
    pub(crate) fn absorb(self, document: &Value, reply: &mut Reply) {
        match self {
            Self::Anthropic => anthropic::absorb(document, reply),
            Self::OpenAi => openai::absorb(document, reply),
            Self::Ollama => ollama::absorb(document, reply),
        }
    }
}

fn label(text: &str) -> HeaderValue {
    HeaderValue::try_from(text.escape_default().to_string()).expect("escaped text is visible ASCII")
}

/// Plain strings throughout, which every chat server takes.
fn chat_messages(request: &Request<'_>, dialect: Dialect) -> Vec<Value> {
    let Request { system, shared, own, .. } = *request;
    let mut messages = if system.is_empty() {
        vec![message("user", [shared, own].concat())]
    } else if dialect.has(Feature::SystemRole) {
        vec![message("system", system), message("user", [shared, own].concat())]
    } else {
        vec![message("user", [system, "\n\n", shared, own].concat())]
    };
    messages.extend(later_messages(request));
    messages
}

fn later_messages(request: &Request<'_>) -> impl Iterator<Item = Value> {
    request.turns.iter().map(|turn| match turn {
        Turn::Model(text) => message("assistant", text.as_str()),
        Turn::User(text) => message("user", text.as_str()),
        Turn::Tools(..) => Value::Null,
    })
}

fn message(role: &str, content: impl Into<Value>) -> Value {
    let mut message = json!({ "role": role });
    message["content"] = content.into();
    message
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Streamed counts are running totals, so the greatest is the latest.
fn raise(count: &mut u64, reported: &Value) {
    *count = reported.as_u64().unwrap_or(0).max(*count);
}
