//! A question to a model and what comes back, whichever provider serves it.

use std::time::Duration;

use conclave_core::job::{ReviewId, Usage};
use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub review: &'a ReviewId,
    pub pass: &'a str,
    pub system: &'a str,
    /// The start of the first message. With `system` and `schema`, it is the prefix worth caching.
    pub shared: &'a str,
    /// The rest of the first message.
    pub own: &'a str,
    /// What has been said since, when a reply is asked for again.
    pub turns: &'a [Turn],
    /// The reply's shape, for servers that can enforce one. The prompt describes it too.
    pub schema: &'a Value,
    pub max_output_tokens: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Turn {
    Model(String),
    User(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// Never empty, and without the provider's reasoning blocks.
    pub text: String,
    /// The reply ran into the output limit.
    pub cut_off: bool,
    /// Of every try, the failed ones too.
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub trouble: Trouble,
    /// Names the cause and the cure. It holds no credential.
    pub message: String,
    pub usage: Usage,
}

/// What is left to do once the client's own retries are spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// An outage, a time-out or an empty answer: a later attempt may work.
    Transient,
    RateLimited(Duration),
    /// The prompt does not fit. Holds the model's real context size where the server gave it.
    ContextExceeded(Option<usize>),
    /// A bad key, an unknown model, a spend cap or a refusal: no retry can succeed.
    Permanent,
}
