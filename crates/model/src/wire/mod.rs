//! The three protocols: how each writes a request and reads a reply. No I/O.

mod anthropic;
mod chat;
mod offer;
mod ollama;
mod openai;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

pub(crate) use self::offer::Offer;
use crate::dialect::{Dialect, Feature};
use crate::endpoint::Endpoint;
use crate::exchange::{Request, ToolUse, Turn};
use crate::reply::Reply;
use crate::settings::Provider;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    Anthropic,
    OpenAi,
    Ollama,
}

/// A request as it goes out.
pub(crate) struct Outgoing {
    pub protocol: Protocol,
    pub url: Url,
    /// Without the key, which is added as the request leaves.
    pub headers: HeaderMap,
    pub body: Value,
    pub offer: Offer,
}

impl Outgoing {
    pub(crate) fn new(
        endpoint: &Endpoint,
        context_tokens: usize,
        dialect: Dialect,
        request: &Request<'_>,
    ) -> Self {
        let offer = Offer::new(request, dialect, endpoint.provider);
        let (protocol, mut body) = match endpoint.provider {
            Provider::Anthropic => (Protocol::Anthropic, anthropic::body(request, dialect, offer)),
            Provider::Ollama if dialect.has(Feature::NativeRoute) => {
                (Protocol::Ollama, ollama::body(request, dialect, offer, context_tokens))
            }
            _ => (Protocol::OpenAi, openai::body(request, dialect, offer, endpoint.is_official)),
        };
        if endpoint.is_vertex() {
            body["anthropic_version"] = "vertex-2023-10-16".into();
        } else {
            body["model"] = endpoint.name.as_str().into();
        }
        let mut headers = endpoint.headers(!dialect.has(Feature::CurrentVersion));
        headers.insert("x-conclave-review", label(&request.review.0));
        headers.insert("x-conclave-pass", label(request.pass));
        let url = endpoint.url(protocol, dialect.has(Feature::Stream));
        Self { protocol, url, headers, body, offer }
    }

    pub(crate) fn reads_the_same(&self, other: &Self) -> bool {
        (&self.url, &self.headers, &self.body) == (&other.url, &other.headers, &other.body)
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

    /// Takes the whole calls out of a finished reply.
    pub(crate) fn tool_use(self, reply: &mut Reply, earlier: &[Turn]) -> Option<ToolUse> {
        let (calls, extras) = reply.take_whole_calls().finish(earlier);
        if calls.is_empty() {
            return None;
        }
        let verbatim = match self {
            Self::Anthropic => anthropic::verbatim(reply, &calls),
            Self::OpenAi | Self::Ollama => chat::verbatim(reply, extras),
        };
        Some(ToolUse { calls, verbatim })
    }
}

fn label(text: &str) -> HeaderValue {
    HeaderValue::try_from(text.escape_default().to_string()).expect("escaped text is visible ASCII")
}

fn message(role: &str, content: impl Into<Value>) -> Value {
    let mut message = json!({ "role": role });
    message["content"] = content.into();
    message
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn append(so_far: &mut Value, more: &Value) {
    match so_far {
        Value::String(so_far) => so_far.push_str(text(more)),
        _ => *so_far = text(more).into(),
    }
}

/// Streamed counts are running totals, so the greatest is the latest.
fn raise(count: &mut u64, reported: &Value) {
    *count = reported.as_u64().unwrap_or(0).max(*count);
}
