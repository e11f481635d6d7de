//! The operator's own headers, whose values are secrets.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use crate::settings::SetupError;

/// They frame or route the request, or Conclave sets them.
const RESERVED: &[&str] = &[
    "anthropic-version",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "host",
    "te",
    "transfer-encoding",
    "upgrade",
    "x-conclave-pass",
    "x-conclave-review",
];

/// An error never quotes a name that is not valid, since it may be a misplaced value.
pub(crate) fn name(setting: &'static str, text: &str) -> Result<HeaderName, SetupError> {
    let name = text.trim().parse::<HeaderName>().map_err(|_| {
        SetupError::new(setting, "has a name that no header can have: use letters, digits and -")
    })?;
    if RESERVED.contains(&name.as_str()) {
        return Err(SetupError::new(setting, format!("names {name}, which Conclave sets itself")));
    }
    Ok(name)
}

pub(crate) fn value(setting: &'static str, text: &str) -> Result<HeaderValue, SetupError> {
    let mut value =
        HeaderValue::from_str(text).ok().filter(|_| text.is_ascii()).ok_or_else(|| {
            SetupError::new(setting, "holds a line break or another stray character: copy it again")
        })?;
    value.set_sensitive(true);
    Ok(value)
}

pub(crate) fn extra(given: &[(String, SecretString)]) -> Result<HeaderMap, SetupError> {
    let (setting, mut headers) = ("CONCLAVE_HEADERS", HeaderMap::new());
    for (text, secret) in given {
        let name = name(setting, text)?;
        let problem = match value(setting, secret.expose_secret().trim())? {
            value if value.is_empty() => "no value",
            _ if headers.contains_key(&name) => "two values",
            value => {
                headers
                    .try_insert(name, value)
                    .map_err(|_| SetupError::new(setting, "is too long"))?;
                continue;
            }
        };
        return Err(SetupError::new(setting, format!("gives {name} {problem}: give it one")));
    }
    Ok(headers)
}

/// Each value, and what follows a scheme such as `Bearer`, which a server may echo alone.
pub(crate) fn secrets(given: &[(String, SecretString)]) -> impl Iterator<Item = &str> {
    given.iter().flat_map(|(_, value)| {
        let value = value.expose_secret().trim();
        std::iter::once(value).chain(value.split_once(' ').map(|(_, rest)| rest.trim()))
    })
}
