//! Posts to Slack, in the channel that a contract names where the operator allows it.

use conclave_core::papers::Contract;
use conclave_core::text::first_chars;
use conclave_store::MessageKind;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::delivery::Undelivered;
use super::news::News;
use super::{Endpoint, wording};
use crate::render::printable;

const ANSWER_BYTES: usize = 1 << 20;
/// The errors that pass by themselves.
const PASSING: [&str; 7] = [
    "fatal_error",
    "internal_error",
    "rate_limited",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
    "team_added_to_org",
];

pub struct Slack {
    endpoint: Endpoint,
    token: SecretString,
    /// For a review whose contract names no channel that may be used.
    default: Option<String>,
    /// Those that a contract may name beside the default. `None` allows any.
    allowed: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Answer {
    ok: bool,
    #[serde(default)]
    error: String,
}

impl Slack {
    pub fn new(
        api: Endpoint,
        token: SecretString,
        default: Option<String>,
        allowed: Option<Vec<String>>,
    ) -> Result<Self, String> {
        let text = token.expose_secret();
        if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(
                "CONCLAVE_SLACK_TOKEN is empty, or has a character that no token has: copy it again"
                    .into(),
            );
        }
        Ok(Self { endpoint: api.below("chat.postMessage"), token, default, allowed })
    }

    /// The channel, and the contract's thread if it is in that channel.
    pub(super) fn place<'a>(
        &'a self,
        contract: Option<&'a Contract>,
    ) -> Result<(&'a str, Option<&'a str>), String> {
        let thread = contract.and_then(|it| it.slack_thread.as_deref()).filter(|it| is_thread(it));
        let named = contract.and_then(|it| it.slack_channel.as_deref()).map(str::trim);
        let default = self.default.as_deref();
        match named.filter(|named| !named.is_empty()) {
            Some(named) if self.allows(named) => Ok((named, thread)),
            Some(named) => {
                let named = first_chars(&printable(named), 80);
                let why =
                    format!("the contract's channel {named} is not in CONCLAVE_SLACK_CHANNELS");
                let channel = default.ok_or(&why)?;
                tracing::warn!("{why}, so the message goes to {channel}");
                Ok((channel, None))
            }
            None => default.map(|channel| (channel, thread)).ok_or_else(|| {
                "no contract names a channel, and CONCLAVE_SLACK_CHANNEL is not set".into()
            }),
        }
    }

    fn allows(&self, channel: &str) -> bool {
        let bare = |name: &str| name.strip_prefix('#').unwrap_or(name).to_owned();
        self.allowed.as_ref().is_none_or(|allowed| {
            allowed.iter().chain(&self.default).any(|it| bare(it) == bare(channel))
        })
    }

    pub(super) async fn send(
        &self,
        kind: MessageKind,
        news: &News,
        id: &str,
    ) -> Result<(), Undelivered> {
        let contract = news.report.papers.contract.as_ref();
        let (channel, thread) = self.place(contract).map_err(Undelivered::Refused)?;
        let place = (channel, thread.filter(|_| kind == MessageKind::Reply));
        let about = json!({ "id": id, "review": news.report.id });
        self.post(place, wording::text(kind, news, id), about).await
    }

    pub(super) async fn post(
        &self,
        (channel, thread): (&str, Option<&str>),
        text: String,
        about: Value,
    ) -> Result<(), Undelivered> {
        let mut message = json!({
            "channel": channel,
            "text": text,
            "mrkdwn": false,
            "parse": "none",
            "link_names": false,
            "unfurl_links": false,
            "unfurl_media": false,
            "metadata": {
                "event_type": "conclave_message",
                "event_payload": about,
            },
        });
        if let Some(thread) = thread {
            message["thread_ts"] = thread.into();
        }
        let token = self.token.expose_secret();
        let mut response =
            self.endpoint.post(message.to_string(), |request| request.bearer_auth(token)).await?;
        let mut body = Vec::new();
        while body.len() < ANSWER_BYTES
            && let Some(chunk) =
                response.chunk().await.map_err(|error| self.endpoint.unanswered(error))?
        {
            body.extend_from_slice(&chunk);
        }
        judge(&body, channel)
    }
}

pub(super) fn judge(body: &[u8], channel: &str) -> Result<(), Undelivered> {
    let is_code = |error: &str| {
        (1..80).contains(&error.len())
            && error.bytes().all(|it| it.is_ascii_lowercase() || it == b'_')
    };
    let error = match serde_json::from_slice(body) {
        Ok(Answer { ok: true, .. }) => return Ok(()),
        Ok(Answer { error, .. }) if is_code(&error) => error,
        _ => {
            let why = "the answer is not what Slack's API sends: check CONCLAVE_SLACK_URL";
            return Err(Undelivered::Away(why.into()));
        }
    };
    let said = format!("Slack answered {error}");
    let cure = match error.as_str() {
        error if PASSING.contains(&error) => return Err(Undelivered::Away(said)),
        "channel_not_found" | "not_in_channel" | "is_archived" => {
            format!("check {}, and invite the app to it", first_chars(&printable(channel), 80))
        }
        error if error.contains("thread") => "check the contract's slackThreadTs".into(),
        _ => "check CONCLAVE_SLACK_TOKEN, which needs the scope chat:write".into(),
    };
    Err(Undelivered::Refused(format!("{said}: {cure}")))
}

fn is_thread(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    text.split_once('.').is_some_and(|(seconds, rest)| is_number(seconds) && is_number(rest))
}
