//! One HTTP exchange: sends a request and reads its reply within the limits of time and size.

use std::time::Duration;

use conclave_core::text::root_cause;
use reqwest::header::HeaderMap;
use reqwest::{Client, Response, redirect};
use tokio::time::{Instant, timeout};

use crate::endpoint::Endpoint;
use crate::frames::{Frame, Frames};
use crate::pacing::retry_after;
use crate::rejection::Rejection;
use crate::reply::Reply;
use crate::settings::SetupError;
use crate::wire::{Outgoing, Protocol};

/// Of the text, reasoning included, and of any one document. A stream's framing is not counted.
pub(crate) const REPLY_LIMIT: usize = 4 << 20;
/// Ends a stream that is all framing.
const STREAM_LIMIT: usize = 32 * REPLY_LIMIT;
const ERROR_LIMIT: usize = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Keep-alives stretch the time-out this many times, so that they cannot hold a call for ever.
const KEEP_ALIVE_STRETCH: u32 = 5;
/// How long a whole answer waits for its usage.
const USAGE_GRACE: Duration = Duration::from_secs(2);
/// How long a closed stream waits for the end of its body, which frees the connection for reuse.
const CLOSE_GRACE: Duration = Duration::from_millis(100);

pub(crate) struct Transport {
    http: Client,
    silence: Duration,
}

/// Why an exchange gave no whole reply. The strings may echo a credential.
#[derive(Debug)]
pub(crate) enum Fault {
    Rejected(Rejection),
    Unreachable(String),
    Untrusted(String),
    Silent(Duration),
    Cut,
    Garbled(String),
    TooLarge,
}

impl Transport {
    pub(crate) fn new(endpoint: &Endpoint, silence: Duration) -> Result<Self, SetupError> {
        if silence.is_zero() {
            return Err(SetupError::new(
                "CONCLAVE_MODEL_TIMEOUT",
                "is 0: give a time such as 120s",
            ));
        }
        let mut builder = Client::builder()
            .user_agent(concat!("conclave/", env!("CARGO_PKG_VERSION")))
            // A redirect would take the key and the code to a host that nobody named.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if endpoint.is_loopback() {
            builder = builder.no_proxy();
        }
        // Loading the system's root certificates takes tens of milliseconds.
        if !endpoint.is_https() && (endpoint.is_loopback() || !proxy_needs_tls()) {
            builder = builder.tls_certs_only([]);
        }
        let http = builder.build().map_err(|error| {
            let problem = format!(
                "or the system's root certificates cannot be used ({}): name a PEM file of \
                 certificates, or install the system's",
                root_cause(&error.without_url())
            );
            SetupError::new("SSL_CERT_FILE", problem)
        })?;
        Ok(Self { http, silence })
    }

    /// Fills `reply` as far as it gets, since a broken one is still paid for.
    pub(crate) async fn exchange(
        &self,
        outgoing: &Outgoing,
        headers: HeaderMap,
        reply: &mut Reply,
        began: &(dyn Fn() + Sync),
    ) -> Result<(), Fault> {
        let Outgoing { protocol, url, body, .. } = outgoing;
        let sending = self.http.post(url.clone()).headers(headers).json(body).send();
        let sent = timeout(self.silence, sending).await;
        reply.sent = !matches!(&sent, Ok(Err(error)) if error.is_connect() || error.is_builder());
        let response = match sent {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => {
                let cause = root_cause(&error.without_url());
                let fault = if cause.contains("certificate") {
                    Fault::Untrusted
                } else {
                    Fault::Unreachable
                };
                return Err(fault(cause));
            }
            Err(_) => return Err(Fault::Silent(self.silence)),
        };
        if !response.status().is_success() {
            return Err(Fault::Rejected(self.read_rejection(response).await));
        }
        // llama.cpp takes both, but then its grammar admits no call.
        if response.headers().get("server").is_some_and(|server| server == "llama.cpp")
            && outgoing.offer.callable
            && body.get("response_format").is_some()
        {
            return Err(Fault::Rejected(Rejection::from_body(400, b"a grammar rules out tools")));
        }
        match self.read_reply(response, *protocol, reply, began).await {
            Err(Fault::Cut | Fault::Silent(_) | Fault::Garbled(_)) if reply.complete => Ok(()),
            outcome => outcome,
        }
    }

    async fn read_rejection(&self, mut response: Response) -> Rejection {
        let mut body = Vec::new();
        let reading = async {
            while body.len() < ERROR_LIMIT
                && let Ok(Some(chunk)) = response.chunk().await
            {
                body.extend_from_slice(&chunk);
            }
        };
        // The status says enough where the body does not arrive.
        timeout(self.silence, reading).await.ok();
        body.truncate(ERROR_LIMIT);
        let headers = response.headers();
        let mut rejection = Rejection::from_body(response.status().as_u16(), &body);
        rejection.retry_after = retry_after(headers, jiff::Timestamp::now());
        rejection.should_retry =
            headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        rejection
    }

    async fn read_reply(
        &self,
        mut response: Response,
        protocol: Protocol,
        reply: &mut Reply,
        began: &(dyn Fn() + Sync),
    ) -> Result<(), Fault> {
        let mut frames = Frames::default();
        let mut received = 0;
        let mut grew_at = Instant::now();
        loop {
            let patience = match reply {
                Reply { closed: true, .. } => CLOSE_GRACE,
                Reply { complete: true, .. } => USAGE_GRACE,
                _ => self.silence,
            };
            let ending = match timeout(patience, response.chunk()).await {
                Ok(Ok(Some(chunk))) => {
                    let (size, had_begun) = (reply.size(), reply.began);
                    received += chunk.len();
                    absorb(frames.push(&chunk), protocol, reply)?;
                    if reply.began && !had_begun {
                        began();
                    }
                    if frames.buffered() > REPLY_LIMIT || received > STREAM_LIMIT {
                        return Err(Fault::TooLarge);
                    }
                    if reply.size() > size {
                        grew_at = Instant::now();
                    }
                    let longest = patience.saturating_mul(KEEP_ALIVE_STRETCH);
                    if grew_at.elapsed() <= longest {
                        continue;
                    }
                    Fault::Silent(longest)
                }
                Ok(Ok(None)) => {
                    absorb(frames.finish(), protocol, reply)?;
                    return if reply.complete { Ok(()) } else { Err(Fault::Cut) };
                }
                Ok(Err(_)) => Fault::Cut,
                Err(_) => Fault::Silent(self.silence),
            };
            return Err(ending);
        }
    }
}

pub(crate) fn absorb(
    frames: Vec<Frame>,
    protocol: Protocol,
    reply: &mut Reply,
) -> Result<(), Fault> {
    for frame in frames {
        match frame {
            _ if reply.closed => {}
            Frame::Document(document) => match Rejection::inside(&document) {
                Some(rejection) => return Err(Fault::Rejected(rejection)),
                None => protocol.absorb(&document, reply),
            },
            Frame::Done => (reply.complete, reply.closed) = (true, true),
            Frame::Garbled(_) if reply.began => return Err(Fault::Cut),
            Frame::Garbled(text) => return Err(Fault::Garbled(text)),
        }
    }
    if reply.size() > REPLY_LIMIT { Err(Fault::TooLarge) } else { Ok(()) }
}

fn proxy_needs_tls() -> bool {
    let names = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    names.iter().any(|name| std::env::var(name).is_ok_and(|proxy| proxy.starts_with("https:")))
}
