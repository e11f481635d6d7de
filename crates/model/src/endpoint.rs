//! Where requests go, which key goes with them, and keeping that key out of messages.

use std::net::IpAddr;

use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use crate::credential::{CredentialCommand, Token};
use crate::headers;
use crate::settings::{ModelSettings, Provider, SetupError};
use crate::wire::Protocol;

const CURRENT_ANTHROPIC_VERSION: &str = "2026-10-21";
const OLD_ANTHROPIC_VERSION: &str = "2023-06-01";
const VERTEX_MODELS: &str = "/publishers/anthropic/models";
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
    pub command: Option<CredentialCommand>,
    /// Without a route, and for Anthropic and Ollama without `/v1`.
    base: Url,
    key: Option<SecretString>,
    key_header: Option<HeaderName>,
    extra: HeaderMap,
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
        let command = settings.credential_command.clone();
        let key = key.filter(|_| command.is_none());
        if let (None, None, Some((setting, _))) = (key, &command, own_key) {
            let problem = "is not set: set it or CONCLAVE_API_KEY, or name another endpoint with \
                           CONCLAVE_BASE_URL";
            return Err(SetupError::new(setting, problem));
        }
        key.map(|(setting, key)| headers::value(setting, key)).transpose()?;
        let key_header = settings.key_header.as_deref();
        let extra = headers::extra(&settings.headers)?;
        let other_setting = match command {
            Some(_) => Some("what its credential command prints"),
            None => (!extra.is_empty()).then_some("CONCLAVE_API_KEY and CONCLAVE_HEADERS"),
        };
        let given = key.map(|(_, key)| key).into_iter().chain(headers::secrets(&settings.headers));
        let version = settings.anthropic_version.as_deref();
        Ok(Self {
            provider,
            name: name.to_owned(),
            is_official: own_key.is_some() || provider == Provider::Azure,
            key_setting: key.map(|(setting, _)| setting).or(other_setting),
            command,
            key: key.map(|(_, key)| key.into()),
            key_header: key_header
                .map(|it| headers::name("CONCLAVE_KEY_HEADER", it))
                .transpose()?,
            extra,
            anthropic_version: version
                .map(|v| headers::value("CONCLAVE_ANTHROPIC_VERSION", v))
                .transpose()?,
            secrets: secrets(&base, given),
            base,
        })
    }

    pub(crate) fn url(&self, protocol: Protocol, is_streamed: bool) -> Url {
        let method = if is_streamed { "streamRawPredict" } else { "rawPredict" };
        let route = match (protocol, self.provider) {
            (Protocol::Anthropic, _) if self.is_vertex() => &format!("{}:{method}", self.name),
            (Protocol::Anthropic, _) => "v1/messages",
            (Protocol::Ollama, _) => "api/chat",
            (Protocol::OpenAi, Provider::Ollama) => "v1/chat/completions",
            (Protocol::OpenAi, _) => "chat/completions",
        };
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{route}", self.base.path().trim_end_matches('/')));
        url
    }

    /// All but the key's.
    pub(crate) fn headers(&self, old_version: bool) -> HeaderMap {
        let mut headers = self.extra.clone();
        if self.provider == Provider::Anthropic && !self.is_vertex() {
            let usual = if old_version { OLD_ANTHROPIC_VERSION } else { CURRENT_ANTHROPIC_VERSION };
            let version = self.anthropic_version.clone().unwrap_or(HeaderValue::from_static(usual));
            headers.insert("anthropic-version", version);
        }
        headers
    }

    /// `headers`, with the token or else the key. One that the operator set stands.
    pub(crate) fn sign(&self, headers: &HeaderMap, token: Option<&Token>) -> HeaderMap {
        let mut headers = headers.clone();
        let key = token.map(Token::text).or(self.key.as_ref().map(|key| key.expose_secret()));
        let Some(key) = key else { return headers };
        let own = HeaderName::from_static;
        let names = match (&self.key_header, self.provider) {
            (Some(name), _) => vec![name.clone()],
            (None, Provider::Anthropic) if !self.is_vertex() => {
                // The current version takes a bearer and the old one a key. A gateway may read either.
                let version = headers.get("anthropic-version");
                match (self.is_official, version.is_some_and(|it| it == OLD_ANTHROPIC_VERSION)) {
                    (false, _) => vec![own("x-api-key"), AUTHORIZATION],
                    (true, true) => vec![own("x-api-key")],
                    (true, false) => vec![AUTHORIZATION],
                }
            }
            (None, Provider::Azure) if !key.starts_with("eyJ") => vec![own("api-key")],
            (None, _) => vec![AUTHORIZATION],
        };
        for name in names {
            let scheme = if name == AUTHORIZATION { "Bearer " } else { "" };
            // Keys are checked at the start, and tokens as they are read.
            if let Ok(value) = headers::value("", &format!("{scheme}{key}")) {
                headers.entry(name).or_insert(value);
            }
        }
        headers
    }

    /// Vertex takes the Messages API with the model in the path and the version in the body.
    pub(crate) fn is_vertex(&self) -> bool {
        self.provider == Provider::Anthropic && self.base.path().ends_with(VERTEX_MODELS)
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
        let tokens = self.command.as_ref().map(CredentialCommand::recent).unwrap_or_default();
        let secrets = tokens.iter().chain(&self.secrets);
        let hidden = secrets.fold(words.to_owned(), |text, secret| hide(&text, secret));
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

/// All that a server could echo: what is `given`, the URL's user and password, and its query's values.
fn secrets<'a>(base: &'a Url, given: impl Iterator<Item = &'a str>) -> Vec<SecretString> {
    let mut decoder = base.clone();
    let login =
        format!("user={}&password={}", base.username(), base.password().unwrap_or_default());
    decoder.set_query(Some(&login.replace('+', "%2B")));
    let pairs =
        decoder.query_pairs().chain(base.query_pairs()).filter(|(name, _)| name != "api-version");
    let mut secrets: Vec<String> = pairs.map(|(_, value)| value.into_owned()).collect();
    secrets.extend(given.chain(base.password()).map(str::to_owned));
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
