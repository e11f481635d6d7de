//! An address of the operator's that JSON is posted to.

use std::sync::OnceLock;
use std::time::Duration;

use conclave_core::text::root_cause;
use conclave_core::time::{Time, retry_at};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response, redirect};
use url::{Host, Url};

use super::delivery::Undelivered;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Endpoint {
    /// Its path may be a secret, so only `setting` is ever shown.
    url: Url,
    setting: &'static str,
    /// Made at the first call, since loading the root certificates takes tens of milliseconds.
    client: OnceLock<Result<Client, String>>,
}

impl Endpoint {
    pub fn new(url: &str, setting: &'static str) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or(format!("{setting} must be an address that starts with https://"))?;
        Ok(Self { url, setting, client: OnceLock::new() })
    }

    pub(super) fn below(mut self, segment: &str) -> Self {
        if let Ok(mut path) = self.url.path_segments_mut() {
            path.pop_if_empty().push(segment);
        }
        self
    }

    /// Returns an answer of 2xx. `sign` adds the credentials.
    pub(super) async fn post(
        &self,
        body: String,
        sign: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Undelivered> {
        let client = self.client.get_or_init(|| self.connect()).as_ref();
        let client = client.map_err(|why| Undelivered::Away(why.clone()))?;
        let request = client.post(self.url.clone()).body(body);
        let request = sign(request.header(CONTENT_TYPE, "application/json; charset=utf-8"));
        let response = request.send().await.map_err(|error| self.unanswered(error))?;
        let status = response.status().as_u16();
        let said = format!("{} answered with {status}", self.setting);
        match status {
            200..=299 => Ok(response),
            300..=399 => Err(Undelivered::Refused(format!(
                "{said}, and no redirect is followed: set it to the final address"
            ))),
            // A proxy answers 404 while what is behind it is being replaced.
            404 | 408 | 425 | 429 | 500.. => {
                let asked = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok());
                let until = asked.and_then(|asked| retry_after(asked, Time::now()));
                Err(until.map_or(Undelivered::Away(said), Undelivered::Limited))
            }
            _ => Err(Undelivered::Refused(format!("{said}: check it and its credential"))),
        }
    }

    pub(super) fn unanswered(&self, error: reqwest::Error) -> Undelivered {
        Undelivered::Away(format!(
            "{} did not answer ({})",
            self.setting,
            root_cause(&error.without_url())
        ))
    }

    fn connect(&self) -> Result<Client, String> {
        let mut builder = Client::builder()
            .user_agent(concat!("conclave/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT);
        let is_loopback = match self.url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        if is_loopback {
            builder = builder.no_proxy();
        }
        if is_loopback && self.url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| {
            format!(
                "the root certificates cannot be used ({}): install the system's, or name a PEM file in SSL_CERT_FILE",
                root_cause(&error.without_url())
            )
        })
    }
}

/// One that asks for no wait is left to the back-off.
pub(super) fn retry_after(value: &str, now: Time) -> Option<Time> {
    retry_at(value, now).filter(|until| *until > now)
}
