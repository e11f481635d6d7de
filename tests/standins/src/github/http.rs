//! Requests as a test and a handler see them, and answers.

use std::collections::HashMap;
use std::fmt;
use std::time::Instant;

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Json, Response};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::apps::Caller;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// As GitHub's description writes it, such as `/repos/{owner}/{repo}/pulls`. Empty if it has no such route.
    pub route: &'static str,
    /// Without `/api/v3`.
    pub path: String,
    pub query: HashMap<String, String>,
    pub headers: HeaderMap,
    /// Null if there is none.
    pub body: Value,
    pub at: Instant,
    /// `None` until it is answered.
    pub status: Option<u16>,
    /// Whether a fault's gate is holding it now.
    pub is_held: bool,
}

impl Request {
    /// `route` is the end of a route, such as `/reviews` or `/check-runs/{check_run_id}`.
    pub fn is(&self, method: &str, route: &str) -> bool {
        self.method == method && self.route.ends_with(route)
    }

    pub fn is_read(&self) -> bool {
        self.method == "GET"
            || self.body["query"].as_str().is_some_and(|it| it.starts_with("query"))
    }

    /// Asking for a token is neither a read nor a write.
    pub fn is_write(&self) -> bool {
        !self.is_read() && !self.is("POST", "/access_tokens")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        self.status.map_or(Ok(()), |status| write!(f, ": {status}"))
    }
}

/// A request that has passed every general check.
pub(super) struct Call {
    pub request: Request,
    pub caller: Caller,
    pub placeholders: HashMap<String, String>,
    pub web_url: String,
}

impl Call {
    /// Its name in lower case.
    pub(super) fn repository(&self) -> String {
        format!("{}/{}", self.placeholders["owner"], self.placeholders["repo"]).to_lowercase()
    }

    pub(super) fn number(&self, placeholder: &str) -> u64 {
        self.placeholders[placeholder].parse().expect("the description says that it is a number")
    }

    pub(super) fn query(&self, name: &str) -> Option<&str> {
        self.request.query.get(name).map(String::as_str)
    }

    pub(super) fn field(&self, name: &str) -> Option<&str> {
        self.request.body[name].as_str()
    }

    /// The page of `items` that was asked for, with links to the others.
    pub(super) fn page(&self, items: impl IntoIterator<Item = Value>) -> Answer {
        self.page_in(items, |page, _| page.into())
    }

    /// `wrap` is given the page, and the number of items in all.
    pub(super) fn page_in(
        &self,
        items: impl IntoIterator<Item = Value>,
        wrap: impl FnOnce(Vec<Value>, usize) -> Value,
    ) -> Answer {
        let number = |name| self.query(name).and_then(|it| it.parse::<usize>().ok());
        let size = number("per_page").unwrap_or(30).clamp(1, 100);
        let page = number("page").unwrap_or(1).max(1);
        let items = Vec::from_iter(items);
        let (total, last) = (items.len(), items.len().div_ceil(size));
        let shown = items.into_iter().skip(size.saturating_mul(page - 1)).take(size);
        let answer = Answer::ok(wrap(shown.collect(), total));
        let mut links = Vec::new();
        if page > 1 {
            links.extend([self.link(page - 1, "prev"), self.link(1, "first")]);
        }
        if page < last {
            links.extend([self.link(page + 1, "next"), self.link(last, "last")]);
        }
        if links.is_empty() { answer } else { answer.with("link", links.join(", ")) }
    }

    fn link(&self, page: usize, relation: &str) -> String {
        let address = format!("{}{}{}", self.web_url, super::server::API_PREFIX, self.request.path);
        let mut query = self.request.query.clone();
        query.insert("page".into(), page.to_string());
        let mut query = Vec::from_iter(query);
        query.sort();
        let address = reqwest::Url::parse_with_params(&address, query).expect("our own address");
        format!("<{address}>; rel=\"{relation}\"")
    }
}

pub(super) struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// An error is an answer too.
pub(super) type Outcome = Result<Answer, Answer>;

impl Answer {
    pub(super) fn ok(body: Value) -> Self {
        Self { status: 200, headers: Vec::new(), body }
    }

    pub(super) fn created(body: Value) -> Self {
        Self { status: 201, ..Self::ok(body) }
    }

    pub(super) fn error(status: u16, message: &str) -> Self {
        let body = json!({
            "message": message,
            "documentation_url": "https://docs.github.com/rest",
            "status": status.to_string(),
        });
        Self { status, ..Self::ok(body) }
    }

    pub(super) fn not_found() -> Self {
        Self::error(404, "Not Found")
    }

    /// The reason is in `errors`, and the message says nothing.
    pub(super) fn unprocessable(reason: &str) -> Self {
        let mut answer = Self::error(422, "Unprocessable Entity");
        answer.body["errors"] = json!([reason]);
        answer
    }

    pub(super) fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).expect("an HTTP status");
        let mut response = match self.status {
            204 | 304 => status.into_response(),
            // These come from a proxy, which writes no JSON.
            502..=504 => (status, "<html><body><h1>Unicorn!</h1></body></html>").into_response(),
            _ if self.body.is_string() => {
                (status, self.body.as_str().unwrap_or_default().to_owned()).into_response()
            }
            _ => (status, Json(self.body)).into_response(),
        };
        for (name, value) in self.headers {
            response.headers_mut().insert(name, value.parse().expect("a header's value"));
        }
        response
    }
}

/// GitHub tells time in whole seconds.
pub(super) fn time(at: Timestamp) -> String {
    format!("{at:.0}")
}

pub(super) fn user(login: &str) -> Value {
    json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } })
}
