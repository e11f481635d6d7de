//! One paced HTTP exchange with a forge.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use conclave_core::pull_request::ForgeKind;
use conclave_core::text::root_cause;
use conclave_core::time::Time;
use conclave_telemetry::metrics::{Outcome, forges};
use http::{HeaderValue, header};
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use reqwest::{Body, redirect};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;
use tower::BoxError;
use url::{Host, Url};

use crate::answer::{Answer, complaint, names, one_line};
use crate::request::{GRAPHQL, Request};
use crate::{ForgeError, Pacer, Result, limits};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(60);
const ANSWER_BYTES: usize = 64 << 20;
const ERROR_BYTES: usize = 64 << 10;
const REDIRECTS: usize = 3;

pub(crate) struct Transport {
    pub(crate) kind: ForgeKind,
    root: Url,
    pacer: Arc<dyn Pacer>,
    write_gap: Duration,
    /// Made at the first call, since loading the system's root certificates takes tens of milliseconds.
    wire: OnceLock<Result<Wire>>,
    /// How many times in a row each lane has met a limit.
    strikes: Mutex<HashMap<String, u32>>,
}

/// Whose call it is.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) lane: String,
    pub(crate) token: Option<SecretString>,
}

enum Wire {
    Octocrab(Box<Octocrab>),
    Plain(reqwest::Client),
}

impl Transport {
    pub(crate) fn new(
        kind: ForgeKind,
        root: Url,
        pacer: Arc<dyn Pacer>,
        write_gap: Duration,
    ) -> Self {
        Self { kind, root, pacer, write_gap, wire: OnceLock::new(), strikes: Mutex::default() }
    }

    /// Any answer but a rate limit is returned as it is.
    pub(crate) async fn exchange(&self, caller: &Caller, request: &Request<'_>) -> Result<Answer> {
        let mut url = url_of(&self.root, &request.path);
        let mut redirects = 0;
        loop {
            let turn = self.pacer.turn(&caller.lane, request.call, self.write_gap).await;
            turn.map_err(|until| ForgeError::Limited { until })?;
            let wire = self.wire.get_or_init(|| self.connect()).as_ref().map_err(Clone::clone)?;
            let metered = forges::request(self.kind);
            let answer = self.send(wire, &url, caller, request).await;
            metered.end(answer.as_ref().map_or(Outcome::Failed, limits::outcome));
            let answer = answer.map_err(|error| self.unanswered(request, &*error))?;
            tracing::debug!(%request, status = answer.status.as_u16(), "the forge answered");
            self.heed_limits(&caller.lane, &answer).await?;
            match self.moved_within(&answer) {
                Some(target) if request.follows && redirects < REDIRECTS => url = target.into(),
                _ => return Ok(answer),
            }
            redirects += 1;
        }
    }

    async fn send(
        &self,
        wire: &Wire,
        url: &str,
        caller: &Caller,
        request: &Request<'_>,
    ) -> std::result::Result<Answer, BoxError> {
        let mut outgoing = http::Request::builder().method(&request.method).uri(url);
        outgoing = match self.kind {
            ForgeKind::Github => outgoing
                .header(header::ACCEPT, "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28"),
            ForgeKind::Gitea => outgoing,
        };
        if let Some(token) = &caller.token {
            let mut value = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))?;
            value.set_sensitive(true);
            outgoing = outgoing.header(header::AUTHORIZATION, value);
        }
        if let Some(etag) = &request.etag {
            outgoing = outgoing.header(header::IF_NONE_MATCH, etag);
        }
        let body = request.body.as_ref().map(ToString::to_string).unwrap_or_default();
        if !body.is_empty() {
            outgoing = outgoing
                .header(header::CONTENT_TYPE, "application/json")
                .header(header::CONTENT_LENGTH, body.len());
        }
        let outgoing = outgoing.body(body)?;
        let response = match wire {
            Wire::Octocrab(octocrab) => octocrab.execute(outgoing).await?.map(Body::wrap).into(),
            Wire::Plain(http) => http.execute(outgoing.try_into()?).await?,
        };
        self.read(response, caller).await
    }

    async fn read(
        &self,
        mut response: reqwest::Response,
        caller: &Caller,
    ) -> std::result::Result<Answer, BoxError> {
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let mut answer =
            Answer { kind: self.kind, status, headers, body: Vec::new(), complaint: String::new() };
        if status.is_success() {
            while let Some(chunk) = response.chunk().await? {
                if answer.body.len() + chunk.len() > ANSWER_BYTES {
                    return Err(format!("it sent more than {} MiB", ANSWER_BYTES >> 20).into());
                }
                answer.body.extend_from_slice(&chunk);
            }
        } else {
            // The status says enough where the body does not arrive.
            while answer.body.len() < ERROR_BYTES
                && let Ok(Some(chunk)) = response.chunk().await
            {
                answer.body.extend_from_slice(&chunk);
            }
            answer.complaint = complaint(&answer.body, caller.token.as_ref());
        }
        Ok(answer)
    }

    async fn heed_limits(&self, lane: &str, answer: &Answer) -> Result<()> {
        let now = Time::now();
        limits::note_quota(lane, answer, now);
        let refusal = {
            let mut strikes = self.strikes.lock().await;
            let before = strikes.remove(lane).unwrap_or(0);
            let refusal = limits::refused_until(answer, before, now);
            if refusal.is_some() {
                strikes.insert(lane.to_owned(), before.saturating_add(1));
            }
            refusal
        };
        if let Some(until) = refusal.or_else(|| limits::spent_until(answer, now)) {
            self.pacer.close(lane, until).await;
        }
        refusal.map_or(Ok(()), |until| Err(ForgeError::Limited { until }))
    }

    /// The token goes to no other host.
    fn moved_within(&self, answer: &Answer) -> Option<Url> {
        let location = answer.header("location").filter(|_| answer.status.is_redirection())?;
        self.root.join(location).ok().filter(|target| target.origin() == self.root.origin())
    }

    fn connect(&self) -> Result<Wire> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("conclave/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .timeout(TIMEOUT);
        if is_loopback(&self.root) {
            builder = builder.no_proxy();
        }
        if !needs_tls(&self.root) {
            builder = builder.tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| {
            ForgeError::Denied(format!(
                "the root certificates cannot be used ({}): install the system's, or name a PEM file in SSL_CERT_FILE",
                root_cause(&error)
            ))
        })?;
        Ok(match self.kind {
            ForgeKind::Github => Wire::Octocrab(Box::new(octocrab_over(http))),
            ForgeKind::Gitea => Wire::Plain(http),
        })
    }

    fn unanswered(&self, request: &Request<'_>, error: &dyn Error) -> ForgeError {
        let (forge, prefix) = names(self.kind);
        let cause = one_line(&root_cause(error), 200);
        let cure = match cause.contains("certificate") {
            true => "name its authority's certificate in SSL_CERT_FILE".to_owned(),
            false => format!("if this lasts, check {prefix}_URL and the network"),
        };
        let origin = self.root.origin().ascii_serialization();
        ForgeError::Unclear(format!(
            "{forge} at {origin} did not answer {request} ({cause}): {cure}"
        ))
    }
}

/// Reads a setting that holds a forge's address. The error never repeats it, since it may hold a password.
pub(crate) fn parse_url(
    text: &str,
    setting: &str,
    example: &str,
) -> std::result::Result<Url, String> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().or(url.query()).or(url.fragment()).is_none()
    };
    Url::parse(text.trim()).ok().filter(is_plain).ok_or_else(|| {
        format!("{setting} must be an address such as {example}, with no password or query in it")
    })
}

pub(crate) fn without_slash(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}

/// Enterprise Server has GraphQL at `/api/graphql`, beside `/api/v3`.
fn url_of(root: &Url, path: &str) -> String {
    let root = without_slash(root);
    let beside = root.strip_suffix("/v3").filter(|_| path == GRAPHQL);
    format!("{}{path}", beside.unwrap_or(root))
}

/// octocrab's default client ignores `HTTPS_PROXY`, and has no limit on a whole call.
fn octocrab_over(http: reqwest::Client) -> Octocrab {
    let service = tower::service_fn(move |request: http::Request<OctoBody>| {
        let sending = request.map(Body::wrap).try_into().map(|request| http.execute(request));
        async move { Ok::<_, reqwest::Error>(http::Response::<Body>::from(sending?.await?)) }
    });
    let Ok(octocrab) =
        OctocrabBuilder::new_empty().with_service(service).with_auth(AuthState::None).build();
    octocrab
}

/// A plain address may still be reached through a proxy that needs it.
fn needs_tls(url: &Url) -> bool {
    let proxies = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"].map(std::env::var);
    let is_proxy_secure = proxies.iter().flatten().any(|proxy| proxy.starts_with("https:"));
    url.scheme() == "https" || (is_proxy_secure && !is_loopback(url))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn graphql_is_found_on_each_kind_of_github() {
        for (root, graphql) in [
            ("https://api.github.com", "https://api.github.com/graphql"),
            ("https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql"),
            ("https://git.test/api/v3/", "https://git.test/api/graphql"),
        ] {
            assert_eq!(url_of(&root.parse().unwrap(), GRAPHQL), graphql);
        }
    }
}
