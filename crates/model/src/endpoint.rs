//! Where requests go, which key goes with them, and keeping that key out of messages.

use std::net::IpAddr;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use crate::settings::{ModelSettings, Provider, SetupError};
use crate::wire::Protocol;

const CURRENT_ANTHROPIC_VERSION: &str = "2026-10-21";
const OLD_ANTHROPIC_VERSION: &str = "2023-06-01";
/// The most of a server's own words that a message repeats.
const QUOTE_CHARS: usize = 400;

pub(crate) struct Endpoint {
    pub provider: Provider,
    /// The model's name without the provider.
    pub name: String,
    /// The provider's own service, not a gateway or a compatible server.
    pub is_official: bool,
    /// The setting that the key came from, if there is a key.
    pub key_setting: Option<&'static str>,
    /// Without a route, and for Anthropic and Ollama without `/v1`.
    base: Url,
    key: Option<HeaderValue>,
    bearer: Option<HeaderValue>,
    anthropic_version: Option<HeaderValue>,
    secrets: Vec<SecretString>,
}

impl Endpoint {
    pub(crate) fn new(settings: &ModelSettings) -> Result<Self, SetupError> {
        let (provider, name) = settings.provider_and_name()?;
        let base = base_url(provider, name, settings.base_url.as_deref())?;
        let own_key = provider_key(settings, provider, &base);
        let key = [Some(("CONCLAVE_API_KEY", &settings.api_key)), own_key]
            .into_iter()
            .flatten()
            .find_map(|(setting, key)| {
                let key = key.as_ref()?.expose_secret().trim();
                (!key.is_empty()).then_some((setting, key))
            });
        if let (None, Some((setting, _))) = (key, own_key) {
            let problem = "is not set: set it or CONCLAVE_API_KEY, or name another endpoint with \
                           CONCLAVE_BASE_URL";
            return Err(SetupError::new(setting, problem));
        }
        let with_prefix = |prefix: &str| {
            key.map(|(setting, key)| header(setting, &format!("{prefix}{key}"))).transpose()
        };
        let version = settings.anthropic_version.as_deref();
        Ok(Self {
            provider,
            name: name.to_owned(),
            is_official: own_key.is_some() || provider == Provider::Azure,
            key_setting: key.map(|(setting, _)| setting),
            key: with_prefix("")?,
            bearer: with_prefix("Bearer ")?,
            anthropic_version: version
                .map(|v| header("CONCLAVE_ANTHROPIC_VERSION", v))
                .transpose()?,
            secrets: secrets(&base, key.map(|(_, key)| key)),
            base,
        })
    }

    pub(crate) fn url(&self, protocol: Protocol) -> Url {
        let route = match (protocol, self.provider) {
            (Protocol::Anthropic, _) => "v1/messages",
            (Protocol::Ollama, _) => "api/chat",
            (Protocol::OpenAi, Provider::Ollama) => "v1/chat/completions",
            (Protocol::OpenAi, _) => "chat/completions",
        };
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{route}", self.base.path().trim_end_matches('/')));
        url
    }

    pub(crate) fn headers(&self, old_version: bool) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let (key_header, as_bearer) = match self.provider {
            Provider::Anthropic => {
                let usual =
                    if old_version { OLD_ANTHROPIC_VERSION } else { CURRENT_ANTHROPIC_VERSION };
                let version =
                    self.anthropic_version.clone().unwrap_or(HeaderValue::from_static(usual));
                // The current version takes a bearer and the old one a key. A gateway may read either.
                let is_old = version == OLD_ANTHROPIC_VERSION;
                headers.insert("anthropic-version", version);
                ((is_old || !self.is_official).then_some("x-api-key"), !is_old || !self.is_official)
            }
            Provider::Azure => {
                let is_jwt =
                    self.key.as_ref().is_some_and(|key| key.as_bytes().starts_with(b"eyJ"));
                ((!is_jwt).then_some("api-key"), is_jwt)
            }
            Provider::OpenAi | Provider::Ollama => (None, true),
        };
        if let (Some(name), Some(key)) = (key_header, &self.key) {
            headers.insert(name, key.clone());
        }
        if let (true, Some(bearer)) = (as_bearer, &self.bearer) {
            headers.insert("authorization", bearer.clone());
        }
        headers
    }

    pub(crate) fn is_https(&self) -> bool {
        self.base.scheme() == "https"
    }

    pub(crate) fn is_loopback(&self) -> bool {
        let host = self.base.host_str().unwrap_or_default().trim_matches(['[', ']']);
        match host.parse::<IpAddr>() {
            Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Err(_) => host == "localhost" || host.ends_with(".localhost"),
        }
    }

    /// Scheme, host and port alone: any other part of a URL may hold a credential.
    pub(crate) fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    /// A server's words, fit for a message: one bounded line, with no credential.
    pub(crate) fn quote(&self, words: &str) -> String {
        let hidden = self.secrets.iter().fold(words.to_owned(), |text, secret| hide(&text, secret));
        let words = hidden.split(|c: char| c.is_whitespace() || c.is_control());
        let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if let Some((end, _)) = line.char_indices().nth(QUOTE_CHARS) {
            line.replace_range(end.., "…");
        }
        line
    }
}

fn base_url(provider: Provider, name: &str, given: Option<&str>) -> Result<Url, SetupError> {
    let error =
        |problem: &str| SetupError::new("CONCLAVE_BASE_URL", format!("(--base-url) {problem}"));
    let text = match (given.map(str::trim).filter(|text| !text.is_empty()), provider) {
        (Some(text), _) => text,
        (None, Provider::Anthropic) => "https://api.anthropic.com",
        (None, Provider::OpenAi) => "https://api.openai.com/v1",
        (None, Provider::Ollama) => "http://127.0.0.1:11434",
        (None, Provider::Azure) => {
            return Err(error(
                "is not set: Azure needs https://RESOURCE.openai.azure.com/openai/v1",
            ));
        }
    };
    let mut url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            error("is not an http:// or https:// URL: write one such as http://localhost:8000/v1")
        })?;
    let tails: &[&str] = match provider {
        Provider::Anthropic => &["/v1/messages", "/v1"],
        Provider::Ollama => &["/api/chat", "/api", "/v1/chat/completions", "/v1"],
        Provider::OpenAi | Provider::Azure => &["/chat/completions"],
    };
    let path = url.path().trim_end_matches('/');
    let mut path = tails.iter().find_map(|tail| path.strip_suffix(tail)).unwrap_or(path).to_owned();
    if provider == Provider::Azure && matches!(path.as_str(), "" | "/openai") {
        let is_dated = url.query_pairs().any(|(key, _)| key == "api-version");
        path = if is_dated { format!("/openai/deployments/{name}") } else { "/openai/v1".into() };
    }
    url.set_path(&path);
    Ok(url)
}

/// The provider's own key, where `base` is that provider's own host.
fn provider_key<'a>(
    settings: &'a ModelSettings,
    provider: Provider,
    base: &Url,
) -> Option<(&'static str, &'a Option<SecretString>)> {
    match (provider, base.origin().ascii_serialization().as_str()) {
        (Provider::Anthropic, "https://api.anthropic.com") => {
            Some(("ANTHROPIC_API_KEY", &settings.anthropic_api_key))
        }
        (
            Provider::OpenAi,
            "https://api.openai.com" | "https://eu.api.openai.com" | "https://us.api.openai.com",
        ) => Some(("OPENAI_API_KEY", &settings.openai_api_key)),
        _ => None,
    }
}

fn header(setting: &'static str, text: &str) -> Result<HeaderValue, SetupError> {
    let mut value =
        HeaderValue::from_str(text).ok().filter(|_| text.is_ascii()).ok_or_else(|| {
            SetupError::new(setting, "holds a line break or another stray character: copy it again")
        })?;
    value.set_sensitive(true);
    Ok(value)
}

/// All that a server could echo: the key, the URL's user and password, and its query's values.
fn secrets(base: &Url, key: Option<&str>) -> Vec<SecretString> {
    let mut decoder = base.clone();
    let login =
        format!("user={}&password={}", base.username(), base.password().unwrap_or_default());
    decoder.set_query(Some(&login.replace('+', "%2B")));
    let pairs =
        decoder.query_pairs().chain(base.query_pairs()).filter(|(name, _)| name != "api-version");
    let mut secrets: Vec<String> = pairs.map(|(_, value)| value.into_owned()).collect();
    secrets.extend([key, base.password()].into_iter().flatten().map(str::to_owned));
    secrets.retain(|secret| !secret.is_empty());
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().map(SecretString::from).collect()
}

/// A placeholder key such as `x` is hidden only as a whole word, or no message could be read.
fn hide(text: &str, secret: &SecretString) -> String {
    let secret = secret.expose_secret();
    let mut hidden = String::new();
    let mut from = 0;
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let in_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= 8 || !in_word {
            hidden.extend([&text[from..start], "[hidden]"]);
            from = end;
        }
    }
    hidden + &text[from..]
}
