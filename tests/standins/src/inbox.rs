//! Strict stand-ins for those who are sent messages: Slack, and a fix loop's webhook.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::loopback::Loopback;

/// Says what is wrong with a request, given the credential, its headers, its text and that text's JSON.
type Check = fn(&str, &HeaderMap, &str, &Value) -> Result<(), &'static str>;
type Script = Box<dyn FnMut(&Value) -> Reception + Send>;

pub struct Inbox {
    server: Loopback,
    root: &'static str,
    log: Arc<Mutex<Log>>,
}

/// What becomes of a request that is in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reception {
    Taken,
    /// It is taken, and its sender never hears so.
    Unanswered,
    /// A redirect among them leads back to the same address.
    Status(u16),
    /// A 429 that asks for this many seconds.
    RetryAfter(u32),
    /// Slack's 200 with `ok: false`.
    Error(&'static str),
}

#[derive(Default)]
struct Log {
    script: Option<Script>,
    requests: Vec<(Value, Reception)>,
    violations: Vec<&'static str>,
}

impl Inbox {
    pub fn slack(token: &str) -> Self {
        Self::start("/api", "/api/chat.postMessage", token, check_slack)
    }

    pub fn fix_loop(secret: &str) -> Self {
        Self::start("/hooks/fix", "/hooks/fix", secret, check_hand_off)
    }

    fn start(root: &'static str, path: &'static str, credential: &str, check: Check) -> Self {
        let log = Arc::new(Mutex::new(Log::default()));
        let (shared, credential) = (Arc::clone(&log), credential.to_owned());
        let receive = move |headers: HeaderMap, text: String| async move {
            let body = serde_json::from_str(&text).unwrap_or_default();
            let checked = match header(&headers, "content-type").starts_with("application/json") {
                true => check(&credential, &headers, &text, &body),
                false => Err("the body is not declared as JSON"),
            };
            let reception = lock(&shared).receive(body, checked);
            answer(reception, path).await
        };
        Self { server: Loopback::serve(Router::new().route(path, post(receive))), root, log }
    }

    /// What the operator's setting is to hold.
    pub fn url(&self) -> String {
        self.server.url() + self.root
    }

    /// Decides on every request from now on, by its body.
    pub fn receive(&self, script: impl FnMut(&Value) -> Reception + Send + 'static) {
        lock(&self.log).script = Some(Box::new(script));
    }

    /// The body of every request. Panics if any was not in order.
    #[track_caller]
    pub fn attempts(&self) -> Vec<Value> {
        self.bodies(|_| true)
    }

    /// The same, of those that took effect.
    #[track_caller]
    pub fn taken(&self) -> Vec<Value> {
        self.bodies(|reception| matches!(reception, Reception::Taken | Reception::Unanswered))
    }

    #[track_caller]
    fn bodies(&self, wanted: fn(Reception) -> bool) -> Vec<Value> {
        let log = lock(&self.log);
        assert_eq!(log.violations, [""; 0]);
        log.requests.iter().filter(|it| wanted(it.1)).map(|it| it.0.clone()).collect()
    }
}

impl Log {
    fn receive(&mut self, body: Value, checked: Result<(), &'static str>) -> Reception {
        self.violations.extend(checked.err());
        let reception = match (checked, &mut self.script) {
            (Err(_), _) => Reception::Status(400),
            (_, Some(script)) => script(&body),
            (_, None) => Reception::Taken,
        };
        self.requests.push((body, reception));
        reception
    }
}

async fn answer(reception: Reception, path: &'static str) -> Response {
    match reception {
        Reception::Taken => Json(json!({ "ok": true, "ts": "1790000000.000200" })).into_response(),
        Reception::Unanswered => std::future::pending().await,
        Reception::Status(status) => {
            (StatusCode::from_u16(status).expect("a status"), [("location", path)]).into_response()
        }
        Reception::RetryAfter(seconds) => {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds.to_string())]).into_response()
        }
        Reception::Error(error) => Json(json!({ "ok": false, "error": error })).into_response(),
    }
}

fn check_slack(
    token: &str,
    headers: &HeaderMap,
    _: &str,
    body: &Value,
) -> Result<(), &'static str> {
    let text = body["text"].as_str().unwrap_or_default();
    let bare = text.replace("&amp;", "").replace("&lt;", "").replace("&gt;", "");
    let metadata = &body["metadata"];
    first_breach([
        (header(headers, "authorization") == format!("Bearer {token}"), "invalid_auth"),
        (body["channel"].as_str().is_some_and(|it| !it.is_empty()), "channel_not_found"),
        ((1..=4000).contains(&text.chars().count()), "the text is empty, or would be split"),
        (!bare.contains(['<', '>', '&']), "the text has a control character of Slack's"),
        (body.get("thread_ts").is_none_or(Value::is_string), "thread_ts is no string"),
        (body["unfurl_links"] == false && body["unfurl_media"] == false, "links would unfurl"),
        (body["link_names"] != true && body["parse"] != "full", "names would be mentions"),
        (
            metadata["event_type"].is_string() && metadata["event_payload"].is_object(),
            "invalid_metadata_format",
        ),
    ])
}

fn check_hand_off(
    secret: &str,
    headers: &HeaderMap,
    text: &str,
    body: &Value,
) -> Result<(), &'static str> {
    let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("any key will do");
    mac.update(text.as_bytes());
    let digest: String = mac.finalize().into_bytes().iter().map(|it| format!("{it:02x}")).collect();
    let sent = header(headers, "x-conclave-timestamp").parse::<i64>().unwrap_or(0);
    first_breach([
        (
            header(headers, "x-conclave-signature-256") == format!("sha256={digest}"),
            "bad signature",
        ),
        (body["id"] == header(headers, "x-conclave-id"), "the ids differ"),
        ((jiff::Timestamp::now().as_second() - sent).abs() < 3600, "bad timestamp"),
        (body["findings"].as_array().is_some_and(|it| !it.is_empty()), "there is nothing to fix"),
    ])
}

fn first_breach<const N: usize>(rules: [(bool, &'static str); N]) -> Result<(), &'static str> {
    rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, breach)| Err(breach))
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn lock(log: &Mutex<Log>) -> MutexGuard<'_, Log> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}
