//! A server's error, in whichever shape it came, and what it means for the call.

use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rejection {
    /// For an error inside a 200, the status that it stands for.
    pub status: u16,
    /// The server's words. They may echo a credential.
    pub message: String,
    /// The parameter at fault, where the server names it apart.
    pub parameter: String,
    pub retry_after: Option<Duration>,
    pub should_retry: Option<bool>,
    /// The error's type and codes, in lower case.
    codes: String,
    context_tokens: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Overflow(Option<usize>),
    SpendCap,
    RateLimit,
    Outage,
    Key,
    NotFound,
    Redirect,
    Refused,
}

const SPEND_CAPS: &[&str] = &[
    "insufficient_quota",
    "spend_limit",
    "credit_balance",
    "credit balance",
    "usage_limit_exceeded",
    "budget_exceeded",
];

const OVERFLOWS: &[&str] = &[
    "exceed_context_size",
    "context_length_exceeded",
    "context_window_exceeded",
    "contextwindowexceeded",
    "request_too_large",
    "string_above_max_length",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "maximum model length",
    "maximum prompt length",
    "max_model_len",
    "input token count",
    "input tokens exceed",
    "too many tokens",
    "reduce the length",
    "`inputs` tokens",
];

/// What servers write just before their context size.
const SIZE_LEADS: &[&str] = &[
    "context length is",
    "context length of only",
    "context length of",
    "context length",
    "context size",
    "context window of",
    "model length of",
    "prompt length is",
    "tokens allowed",
    "must be <=",
    ">",
    "limit of",
    "limit",
];

impl Rejection {
    pub(crate) fn from_body(status: u16, body: &[u8]) -> Self {
        match serde_json::from_slice(body) {
            Ok(document) => Self { status, ..Self::read(&document) },
            Err(_) => {
                Self { status, message: String::from_utf8_lossy(body).into(), ..Self::default() }
            }
        }
    }

    /// The error that a document in a 200 reports, if it is one.
    pub(crate) fn inside(document: &Value) -> Option<Self> {
        let has_error = match &document["error"] {
            Value::Object(fields) => !fields.is_empty(),
            Value::String(text) => !text.is_empty(),
            _ => false,
        };
        (has_error || document["type"] == "error" || document["object"] == "error")
            .then(|| Self::read(document))
    }

    fn read(document: &Value) -> Self {
        let document = document.get(0).unwrap_or(document);
        let error = document.get("error").filter(|error| error.is_object()).unwrap_or(document);
        let message = [&error["message"], &error["error"], &error["detail"], error]
            .into_iter()
            .find_map(|field| {
                field.as_str().map(str::to_owned).or_else(|| validation_errors(field))
            })
            .unwrap_or_else(|| error.to_string());
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let codes = codes.map(|code| code.as_str().unwrap_or_default()).join(" ").to_lowercase();
        let stated = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let stated = stated
            .and_then(|code| u16::try_from(code).ok())
            .filter(|code| (400..600).contains(code));
        Self {
            status: stated.unwrap_or_else(|| status_for(&codes)),
            message,
            parameter: error["param"].as_str().unwrap_or_default().to_lowercase(),
            context_tokens: error["n_ctx"].as_u64().and_then(|size| size.try_into().ok()),
            codes,
            ..Self::default()
        }
    }

    pub(crate) fn cause(&self) -> Cause {
        let words = format!("{} {}", self.codes, self.message.to_lowercase());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        let overflow = || {
            let size = self.context_tokens.or_else(|| stated_size(&words));
            Cause::Overflow(size.filter(|size| *size > 0))
        };
        match self.status {
            300..=399 => Cause::Redirect,
            402 => Cause::SpendCap,
            _ if says(SPEND_CAPS) => Cause::SpendCap,
            401 | 403 => Cause::Key,
            // More than a whole minute's allowance: only a smaller prompt can get through.
            429 if words.contains("request too large") => overflow(),
            429 if self.should_retry != Some(false) => Cause::RateLimit,
            429 => Cause::Refused,
            413 if !words.contains("token") => Cause::Overflow(None),
            413 => overflow(),
            _ if says(OVERFLOWS) => overflow(),
            _ if self.should_retry == Some(true) => Cause::Outage,
            404 | 405 => Cause::NotFound,
            408 | 409 | 500.. if self.should_retry.is_none() => Cause::Outage,
            _ => Cause::Refused,
        }
    }
}

/// A list of `{loc, msg}` from a Python server, without the request that each entry echoes.
fn validation_errors(field: &Value) -> Option<String> {
    let entries = field.as_array().or_else(|| field["detail"].as_array())?;
    let entries = entries.iter().map(|entry| format!("{} {}", entry["loc"], entry["msg"]));
    Some(entries.collect::<Vec<_>>().join("; "))
}

fn status_for(codes: &str) -> u16 {
    let kinds = [
        ("rate_limit", 429),
        ("authentication", 401),
        ("invalid_api_key", 401),
        ("permission", 403),
        ("not_found", 404),
        ("billing", 402),
        ("invalid_request", 400),
        ("content_filter", 400),
    ];
    kinds.into_iter().find(|(kind, _)| codes.contains(kind)).map_or(500, |(_, status)| status)
}

fn stated_size(words: &str) -> Option<usize> {
    SIZE_LEADS.iter().find_map(|lead| {
        let rest = words.split_once(lead)?.1.trim_start_matches([' ', '(', ':']);
        rest.starts_with(|c: char| c.is_ascii_digit()).then(|| numbers(rest).next())?
    })
}

/// Reads `8,192` as one number, and `[1,8192]` as two.
pub(crate) fn numbers(text: &str) -> impl Iterator<Item = usize> {
    text.split(|c: char| !c.is_ascii_digit() && c != ',').flat_map(|run| {
        let run = run.trim_matches(',');
        let is_grouped = run.split(',').skip(1).all(|group| group.len() == 3);
        let run = if is_grouped { run.replace(',', "") } else { run.to_owned() };
        run.split(',').filter_map(|number| number.parse().ok()).collect::<Vec<_>>()
    })
}
