//! What a forge answered, and which error that is.

use conclave_core::pull_request::ForgeKind;
use http::{HeaderMap, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::request::Request;
use crate::{ForgeError, Result};

const COMPLAINT_CHARS: usize = 300;

pub(crate) struct Answer {
    pub(crate) kind: ForgeKind,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
    /// The server's words about an error, fit to be shown.
    pub(crate) complaint: String,
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        self.header(name)?.trim().parse().ok()
    }

    pub(crate) fn json<T: DeserializeOwned>(self, request: &Request<'_>) -> Result<T> {
        self.accepted(request)?.parse(request)
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, request: &Request<'_>) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let (forge, prefix) = names(self.kind);
            ForgeError::Unclear(format!(
                "the answer to {request} is not what {forge}'s API sends ({}): check {prefix}_URL",
                one_line(&error.to_string(), COMPLAINT_CHARS)
            ))
        })
    }

    pub(crate) fn accepted(self, request: &Request<'_>) -> Result<Self> {
        if self.status.is_success() {
            return Ok(self);
        }
        let (forge, prefix) = names(self.kind);
        let said = self.describe(request);
        let needs = match self.kind {
            ForgeKind::Github => request.needs.github,
            ForgeKind::Gitea => request.needs.gitea,
        };
        Err(match self.status.as_u16() {
            300..=399 => ForgeError::NotFound(format!(
                "{said}: it has moved, so use the repository's new name, or correct {prefix}_URL"
            )),
            401 => ForgeError::Denied(format!(
                "{said}: {forge} needs a valid token, such as in {prefix}_TOKEN"
            )),
            403 => ForgeError::Denied(format!("{said}: this needs the permission {needs}")),
            404 | 410 => ForgeError::NotFound(format!(
                "{said}: it does not exist, or the credentials lack the permission {needs}"
            )),
            408 | 499.. => ForgeError::Unclear(said),
            _ => ForgeError::Refused(said),
        })
    }

    pub(crate) fn describe(&self, request: &Request<'_>) -> String {
        let said =
            format!("{} answered {request} with {}", names(self.kind).0, self.status.as_u16());
        if self.complaint.is_empty() { said } else { format!("{said} ({})", self.complaint) }
    }
}

/// A forge's own name, and how the names of its settings begin.
pub(crate) fn names(kind: ForgeKind) -> (&'static str, &'static str) {
    match kind {
        ForgeKind::Github => ("GitHub", "CONCLAVE_GITHUB"),
        ForgeKind::Gitea => ("Gitea", "CONCLAVE_GITEA"),
    }
}

/// The words of an error's body, without the token that a proxy may have echoed.
pub(crate) fn complaint(body: &[u8], token: Option<&SecretString>) -> String {
    let text = match serde_json::from_slice::<Value>(body) {
        Ok(error) => {
            let details = error["errors"].as_array().into_iter().flatten();
            let details = details.map(|detail| match detail.get("message").unwrap_or(detail) {
                Value::String(words) => words.clone(),
                other => other.to_string(),
            });
            let message = error["message"].as_str().map(str::to_owned);
            message.into_iter().chain(details).collect::<Vec<_>>().join(": ")
        }
        Err(_) if body.trim_ascii_start().starts_with(b"<") => String::new(),
        Err(_) => String::from_utf8_lossy(body).into_owned(),
    };
    let text = match token {
        Some(token) => text.replace(token.expose_secret(), "[token]"),
        None => text,
    };
    one_line(&text, COMPLAINT_CHARS)
}

/// At most `limit` characters, none of them a control character.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let spaced =
        words.filter(|word| !word.is_empty()).flat_map(|word| " ".chars().chain(word.chars()));
    let mut line: Vec<char> = spaced.skip(1).take(limit + 1).collect();
    if line.len() > limit {
        line.truncate(limit.saturating_sub(1));
        line.push('…');
    }
    line.into_iter().collect()
}
