//! What every request for a page goes through: who asks, from where, and the headers of the answer.

use std::str::FromStr;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::Url;

use crate::problem::Problem;
use crate::viewer::Visitor;
use crate::{App, ConsoleConfig};

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::CACHE_CONTROL, "no-store"),
    // With `no-referrer`, a browser would give our own forms the origin `null`.
    (header::REFERRER_POLICY, "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

/// The scheme, host and port at which browsers reach the console.
#[derive(Clone, Debug)]
pub struct PublicUrl(String);

pub(crate) async fn guard(State(console): App, mut request: Request, next: Next) -> Response {
    let visitor = match Visitor::identify(&console, request.headers(), request.extensions()).await {
        Ok(visitor) => visitor,
        Err(error) => return protected(Problem::from(error).page(None)),
    };
    let response = if request.method().is_safe() || is_our_own(&console.config, request.headers()) {
        request.extensions_mut().insert(visitor.clone());
        next.run(request).await
    } else {
        let why = "this form was sent from another site, and nothing was changed";
        Problem::new(StatusCode::FORBIDDEN, why).into_response()
    };
    let mut response = Problem::dress(response, visitor.viewer().as_ref());
    // Only with a page: a stray request, such as for an icon, must not replace the secret of a form.
    if visitor.is_new && response.status() == StatusCode::OK {
        response.headers_mut().extend(visitor.secret.cookie(visitor.is_https));
    }
    protected(response)
}

fn protected(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A client that sends neither header is no browser of today, and is held to the form's token alone.
fn is_our_own(config: &ConsoleConfig, headers: &HeaderMap) -> bool {
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin" || site == "none";
    }
    let Some(origin) = headers.get(header::ORIGIN) else { return true };
    let origin = origin.to_str().unwrap_or("");
    let is_host = |(_, authority): (&str, &str)| {
        let host = headers.get(header::HOST);
        host.is_some_and(|host| host.as_bytes().eq_ignore_ascii_case(authority.as_bytes()))
    };
    config.url.as_ref().is_some_and(|url| url.0 == origin)
        || origin.split_once("://").is_some_and(is_host)
}

/// Anyone's word is taken for it, since a false one only costs its sender a cookie.
pub(crate) fn is_https(config: &ConsoleConfig, headers: &HeaderMap) -> bool {
    let first = |name: &str| {
        let value = headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
        value.split(',').next().unwrap_or("").replace(['"', ' '], "").to_ascii_lowercase()
    };
    config.url.as_ref().is_some_and(|url| url.0.starts_with("https:"))
        || first("x-forwarded-proto") == "https"
        || first("forwarded").split(';').any(|pair| pair == "proto=https")
}

impl PublicUrl {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.and_then(|url| {
            let origin = url.origin().ascii_serialization();
            (url.as_str() == format!("{origin}/")).then_some(origin)
        });
        origin.map(Self).ok_or("expected a URL with no path, such as https://conclave.example.com")
    }
}
