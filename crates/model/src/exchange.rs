//! A question to a model and what comes back, whichever provider serves it.

use std::time::Duration;

use conclave_core::job::{ReviewId, Usage};
use serde::{Deserialize, Serialize};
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
    /// What has been said since.
    pub turns: &'a [Turn],
    /// The reply's shape, for servers that can enforce one. The prompt describes it too.
    pub schema: &'a Value,
    /// Left out for a server or a model that turns out to have none.
    pub tools: &'a [Tool],
    /// The tools stay in the prompt, for the cache and for the earlier turns, but may not be called.
    pub must_answer: bool,
    pub max_output_tokens: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// A JSON schema.
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Never empty, and unique within its turn.
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always JSON.
    pub arguments: String,
}

/// A turn in which the model called tools.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolUse {
    pub calls: Vec<ToolCall>,
    /// The provider's own blocks, such as signed reasoning, which must go back unchanged. Null where it has none.
    #[serde(default)]
    pub verbatim: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub text: String,
    pub is_error: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    Model(String),
    User(String),
    /// The model's calls, and a result for each, in their order.
    Tools(ToolUse, Vec<ToolResult>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// Without the provider's reasoning blocks. Empty only beside `tool_use`.
    pub text: String,
    /// At least one call, and only where tools could be called. One that was cut off is left out.
    pub tool_use: Option<ToolUse>,
    /// The reply ran into the output limit.
    pub cut_off: bool,
    /// Of every try, the failed ones too.
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub trouble: Trouble,
    /// Names the cause and the cure. It holds no credential.
    pub message: String,
    pub usage: Usage,
}

/// What is left to do once the client's own retries are spent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    /// An outage, a time-out or an empty answer: a later attempt may work.
    Transient,
    RateLimited(Duration),
    /// The prompt does not fit. Holds the model's real context size where the server gave it.
    ContextExceeded(Option<usize>),
    /// A bad key, an unknown model, a spend cap or a refusal: no retry can succeed.
    Permanent,
}
