//! The HTTP side: takes a request, holds it to the rules, and delivers the script's reply.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{ConnectInfo, DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures::{StreamExt, stream};
use serde_json::Value;

use super::Builder;
use super::call::{Call, Log, OpenCall, Protocol};
use super::limits::Limits;
use super::render::{self, BYTES_A_TOKEN, Input};
use super::reply::{Delivery, Reply};
use super::rules::{self, items};
use super::tools;

/// Shorter prefixes silently miss the cache.
const LEAST_CACHED_TOKENS: usize = 1024;
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(10);

type Script = Box<dyn Fn(&Call) -> Reply + Send + Sync>;

pub(super) struct Server {
    options: Builder,
    script: Script,
    log: Arc<Log>,
    pub(super) limits: Arc<Limits>,
    cache: Mutex<HashSet<u64>>,
}

impl Server {
    pub(super) fn new(options: Builder, script: Script, log: Arc<Log>) -> Self {
        let limits = Arc::new(Limits::new(options.requests_a_minute, options.tokens_a_minute));
        Self { options, script, log, limits, cache: Mutex::default() }
    }

    pub(super) fn router(self) -> Router {
        Router::new()
            .fallback(post(handle))
            .layer(DefaultBodyLimit::max(32 << 20))
            .with_state(Arc::new(self))
    }

    /// The error that a real server would give before any model saw the request.
    fn rejection(&self, call: &Call, body: &Value) -> Option<Reply> {
        let error =
            |status, code, message: &str| Some(render::error(call.protocol, status, code, message));
        if self.options.key.as_deref().is_some_and(|key| rules::key(call) != Some(key)) {
            let message =
                format!("Incorrect API key provided: {}", rules::key(call).unwrap_or("none"));
            return error(401, "invalid_api_key", &message);
        }
        if !self.options.for_any_client
            && let Err(violation) = rules::check(call, body)
        {
            self.log.lock().violations.push(format!("{} {}: {violation}", call.path, call.pass));
            return error(400, "invalid_value", &violation);
        }
        if let Some(name) = self.options.refused.iter().find(|name| rules::sets(body, name)) {
            return error(
                400,
                "unsupported_parameter",
                &format!("Unsupported parameter: '{name}'"),
            );
        }
        if self.options.without_tools && !call.tools.is_empty() {
            return error(400, "bad_request", tools::refusal(call.protocol));
        }
        let tokens = call.prompt.len().div_ceil(BYTES_A_TOKEN);
        let asked = body["options"]["num_ctx"].as_u64().map(|size| size as usize);
        let size = self
            .options
            .context_tokens
            .into_iter()
            .chain(asked)
            .min()
            .filter(|size| tokens > *size)?;
        let message = match call.protocol {
            Protocol::Anthropic => format!("prompt is too long: {tokens} tokens > {size} maximum"),
            Protocol::OpenAi => {
                format!("This model's maximum context length is {size} tokens. You sent {tokens}.")
            }
            // Unless told not to, it answers from what is left of the prompt.
            Protocol::Ollama if body["truncate"] != false => return None,
            Protocol::Ollama => "the input length exceeds the context length".into(),
        };
        error(400, "context_length_exceeded", &message)
    }

    fn cache(&self) -> MutexGuard<'_, HashSet<u64>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn handle(
    State(server): State<Arc<Server>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    let Some(protocol) = protocol_of(uri.path()) else {
        return (StatusCode::NOT_FOUND, "404 page not found").into_response();
    };
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let headers: BTreeMap<_, _> =
        headers.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect();
    let mut call = Call {
        protocol,
        path: uri.to_string(),
        review: headers.get("x-conclave-review").cloned().unwrap_or_default(),
        pass: headers.get("x-conclave-pass").cloned().unwrap_or_default(),
        nth: 0,
        prompt: Vec::from_iter(texts(&body).map(|(text, _)| text)).join("\n"),
        tools: tools::names(&body),
        may_call_tools: tools::may_be_called(&body),
        tool_results: tools::results(&body),
        body: text(&bytes),
        headers,
        peer,
        started: 0,
        ended: None,
        started_at: Instant::now(),
        ended_at: None,
        hung_up: false,
    };
    let open = server.log.open(&mut call);
    let reply = server.rejection(&call, &body).unwrap_or_else(|| (server.script)(&call));
    let reply =
        server.limits.refusal(protocol, render::cost(&call.prompt, &reply)).unwrap_or(reply);

    let mut input = Input { total: call.prompt.len().div_ceil(BYTES_A_TOKEN), ..Input::default() };
    let prefixes = cacheable_prefixes(&body);
    let hit = prefixes.iter().rfind(|prefix| server.cache().contains(&prefix.hash));
    input.cache_read = hit.map_or(0, |prefix| prefix.tokens);
    input.cache_write = prefixes.last().map_or(0, |prefix| prefix.tokens) - input.cache_read;
    if let Some(gate) = &reply.gate {
        gate.opened().await;
    }
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    let (status, (content_type, content)) = match &reply.raw {
        Some((status, content)) => (*status, ("application/json", content.clone())),
        None => {
            // An entry can be read only once the first response has begun.
            let written = prefixes.iter().filter(|prefix| prefix.is_breakpoint);
            server.cache().extend(written.map(|prefix| prefix.hash));
            (200, render::render(protocol, &body, &reply, input))
        }
    };
    let response = Response::builder().status(status).header("content-type", content_type);
    let response =
        reply.headers.iter().fold(response, |response, (name, value)| response.header(name, value));
    response
        .body(deliver(content.into(), reply.delivery, open))
        .expect("the script gives a valid status and headers")
}

fn protocol_of(path: &str) -> Option<Protocol> {
    let is_deployment =
        path.starts_with("/openai/deployments/") && path.ends_with("/chat/completions");
    match path {
        "/v1/messages" => Some(Protocol::Anthropic),
        "/api/chat" => Some(Protocol::Ollama),
        "/v1/chat/completions" | "/openai/v1/chat/completions" => Some(Protocol::OpenAi),
        _ => is_deployment.then_some(Protocol::OpenAi),
    }
}

/// Every text of the prompt in order, and whether a cache breakpoint follows it.
fn texts(body: &Value) -> impl Iterator<Item = (&str, bool)> {
    let contents = items(&body["messages"]).iter().map(|message| &message["content"]);
    [&body["system"]].into_iter().chain(contents).flat_map(|content| {
        let blocks = items(content).iter();
        let blocks = blocks.filter_map(|block| {
            let text = block["text"].as_str().or(block["content"].as_str())?;
            Some((text, block["cache_control"].is_object()))
        });
        content.as_str().map(|text| (text, false)).into_iter().chain(blocks)
    })
}

struct Prefix {
    hash: u64,
    tokens: usize,
    is_breakpoint: bool,
}

/// Each prefix up to the last breakpoint. Any can be read, but only a breakpoint's is written.
fn cacheable_prefixes(body: &Value) -> Vec<Prefix> {
    let mut hasher = DefaultHasher::new();
    (&body["model"], &body["tools"], &body["output_config"]["format"]).hash(&mut hasher);
    let mut bytes = 0;
    let mut prefixes = Vec::from_iter(texts(body).map(|(text, is_breakpoint)| {
        text.hash(&mut hasher);
        bytes += text.len();
        Prefix { hash: hasher.finish(), tokens: bytes / BYTES_A_TOKEN, is_breakpoint }
    }));
    prefixes
        .truncate(prefixes.iter().rposition(|prefix| prefix.is_breakpoint).map_or(0, |i| i + 1));
    prefixes.retain(|prefix| prefix.tokens >= LEAST_CACHED_TOKENS);
    prefixes
}

/// A call ends before its last byte leaves, so a client that has the answer sees it as ended.
fn deliver(content: Bytes, delivery: Delivery, open: OpenCall) -> Body {
    let sent = match delivery {
        Delivery::AsAsked | Delivery::Unstreamed => {
            open.finish();
            return Body::from_stream(stream::iter([io::Result::Ok(content)]));
        }
        Delivery::KeptAlive => {
            return Body::from_stream(stream::unfold(open, async |open| {
                tokio::time::sleep(KEEP_ALIVE_INTERVAL).await;
                Some((io::Result::Ok("\n"), open))
            }));
        }
        Delivery::LeftOpen => content,
        Delivery::Broken | Delivery::Stalled => content.slice(..content.len() / 2),
    };
    let rest = async move {
        if delivery != Delivery::Broken {
            std::future::pending::<()>().await;
        }
        // Lets the first part be written before the error drops the connection.
        tokio::task::yield_now().await;
        open.finish();
        Err(io::Error::other("a scripted break"))
    };
    Body::from_stream(stream::iter([Ok(sent)]).chain(stream::once(rest)))
}
