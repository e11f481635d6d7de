//! Why messages cannot flow.

use async_nats::{ConnectErrorKind, Message, RequestError, RequestErrorKind, Server, StatusCode};
use serde_json::Value;

use crate::QueueError;

/// The client files most failed handshakes under I/O errors.
const TLS_WORDS: [&str; 3] = ["certificate", "fatal alert", "corrupt message"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Fault {
    #[error("the connection to NATS is being set up")]
    Connecting,
    #[error("NATS is unreachable: check that it runs, and CONCLAVE_NATS_URL")]
    Unreachable,
    #[error("NATS refuses the credentials: check CONCLAVE_NATS_URL and CONCLAVE_NATS_CREDENTIALS")]
    Refused,
    #[error(
        "NATS and Conclave cannot agree on TLS: check CONCLAVE_NATS_CA, CONCLAVE_NATS_CERT and CONCLAVE_NATS_KEY ({0})"
    )]
    Tls(String),
    #[error("NATS does not answer in time")]
    Silent,
    #[error(
        "NATS denies a subject: let this user publish and subscribe to conclave.>, $JS.API.>, $JS.ACK.> and _INBOX.>"
    )]
    Denied,
    #[error("nothing on NATS listens for the message")]
    NoResponders,
    #[error("JetStream is off: start NATS with --jetstream, and enable it for this account")]
    JetStreamOff,
    #[error("JetStream reports: {description} (error {code})")]
    JetStream { code: u64, description: String },
    #[error("Conclave's streams are missing, and cannot be created: {0}")]
    StreamsMissing(Box<Fault>),
    #[error("the NATS client failed: {0}")]
    Client(String),
}

impl Fault {
    /// The most telling of the servers' last errors, which the client gives only in words.
    pub(super) fn of_connecting(servers: Vec<Server>) -> Option<Self> {
        let faults =
            servers.into_iter().filter_map(|server| server.last_error).map(Self::of_handshake);
        faults.min_by_key(|fault| *fault == Self::Unreachable)
    }

    pub(super) fn of_handshake(error: String) -> Self {
        let is = |kind: ConnectErrorKind| error.starts_with(&kind.to_string());
        if is(ConnectErrorKind::AuthorizationViolation) || is(ConnectErrorKind::Authentication) {
            Self::Refused
        } else if is(ConnectErrorKind::TimedOut) {
            Self::Silent
        } else if is(ConnectErrorKind::Tls) || TLS_WORDS.iter().any(|word| error.contains(word)) {
            Self::Tls(error)
        } else {
            Self::Unreachable
        }
    }

    pub(super) fn of_client(error: impl ToString) -> Self {
        Self::Client(error.to_string())
    }

    /// Finds the error, if there is one, in a reply from JetStream.
    pub(super) fn check_reply(reply: &Message) -> Result<(), Self> {
        if reply.status == Some(StatusCode::NO_RESPONDERS) {
            return Err(Self::NoResponders);
        }
        let reply: Value = serde_json::from_slice(&reply.payload).map_err(Self::of_client)?;
        let Some(error) = reply.get("error") else { return Ok(()) };
        Err(Self::JetStream {
            code: error["err_code"].as_u64().unwrap_or_default(),
            description: error["description"].as_str().unwrap_or("no reason").to_owned(),
        })
    }
}

impl From<RequestError> for Fault {
    fn from(error: RequestError) -> Self {
        match error.kind() {
            RequestErrorKind::TimedOut => Self::Silent,
            RequestErrorKind::NoResponders => Self::NoResponders,
            _ => Self::of_client(error),
        }
    }
}

impl From<Fault> for QueueError {
    fn from(fault: Fault) -> Self {
        Self(fault.to_string())
    }
}
