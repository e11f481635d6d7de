//! Model providers: requests, retries and cost.

mod breaker;
mod calls;
mod catalog;
mod chain;
mod client;
mod credential;
mod diagnosis;
mod dialect;
mod endpoint;
mod exchange;
mod frames;
#[doc(hidden)]
pub mod fuzzing;
mod headers;
mod model;
mod pacing;
mod price;
mod recording;
mod rejection;
mod reply;
mod settings;
mod span;
mod steward;
mod transport;
mod wire;

pub use breaker::BreakerPolicy;
pub use chain::{Candidate, Roster, Trial};
pub use client::probe::probe;
pub use credential::CredentialCommand;
pub use exchange::{
    Answer, ModelError, Request, Tool, ToolCall, ToolResult, ToolUse, Trouble, Turn,
};
pub use model::Model;
pub use price::Price;
pub use settings::{ModelInfo, ModelSettings, SetupError};
pub use steward::{Admission, Call, Denial, Settlement, Steward};

#[cfg(test)]
mod tests;
