//! A scripted model server that speaks the Anthropic, OpenAI, Azure and Ollama protocols.

mod call;
mod limits;
mod render;
mod reply;
mod rules;
mod script;
mod server;
mod tools;

use std::sync::Arc;
use std::time::Duration;

use self::call::Log;
pub use self::call::{Call, Protocol};
use self::limits::Limits;
pub use self::limits::Traffic;
pub use self::reply::{Gate, Reply};
pub use self::script::default_script;
use self::server::Server;
pub use self::tools::ToolResult;
use crate::loopback::Loopback;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(60);

/// Serves on a loopback port, from a thread of its own, until it is dropped.
pub struct ModelStandin {
    loopback: Loopback,
    log: Arc<Log>,
    limits: Arc<Limits>,
}

#[derive(Clone, Debug, Default)]
pub struct Builder {
    context_tokens: Option<usize>,
    key: Option<String>,
    refused: Vec<String>,
    requests_a_minute: Option<u32>,
    tokens_a_minute: Option<u32>,
    without_tools: bool,
    for_any_client: bool,
    unrecorded: bool,
}

impl ModelStandin {
    /// The script must not block: it delays with [`Reply::after`] or [`Reply::held_by`].
    pub fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::builder().start(script)
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The base URL for `anthropic/`, `azure/` and `ollama/`.
    pub fn url(&self) -> String {
        self.loopback.url()
    }

    /// The base URL for `openai/`.
    pub fn openai_url(&self) -> String {
        format!("{}/v1", self.url())
    }

    /// In order of arrival, the rejected ones too.
    pub fn calls(&self) -> Vec<Call> {
        self.log.lock().calls.clone()
    }

    /// For a stand-in that has a limit.
    pub fn traffic(&self) -> Traffic {
        self.limits.traffic()
    }

    /// The rules of the protocols that requests have broken. Each was answered with a 400.
    pub fn violations(&self) -> Vec<String> {
        self.log.lock().violations.clone()
    }

    /// Blocks until the calls satisfy `condition`, and panics if they never do.
    #[track_caller]
    pub fn wait_for(&self, condition: impl Fn(&[Call]) -> bool) -> Vec<Call> {
        let calls = self.log.wait(DEADLINE, &condition);
        let seen = calls.iter().map(|call| (&call.pass, call.nth, call.ended));
        assert!(
            condition(&calls),
            "gave up waiting; (pass, nth, ended): {:?}",
            Vec::from_iter(seen)
        );
        calls
    }
}

impl Builder {
    /// Rejects a prompt that does not fit, at four bytes a token.
    pub fn context_tokens(self, tokens: usize) -> Self {
        Self { context_tokens: Some(tokens), ..self }
    }

    /// Answers 401 to any other key.
    pub fn key(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Answers 400 to a request that sets this parameter, at any depth outside the schema.
    pub fn refuse(mut self, parameter: &str) -> Self {
        self.refused.push(parameter.into());
        self
    }

    /// Refuses a request that defines tools, in the words of vLLM or of Ollama.
    pub fn without_tools(self) -> Self {
        Self { without_tools: true, ..self }
    }

    /// Answers 429 past these requests and tokens a minute.
    pub fn limits(self, requests_a_minute: Option<u32>, tokens_a_minute: Option<u32>) -> Self {
        Self { requests_a_minute, tokens_a_minute, ..self }
    }

    /// Holds requests to none of the rules, some of which are Conclave's own.
    pub fn for_any_client(self) -> Self {
        Self { for_any_client: true, ..self }
    }

    /// Keeps no calls, for a benchmark.
    pub fn unrecorded(self) -> Self {
        Self { unrecorded: true, ..self }
    }

    pub fn start(self, script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> ModelStandin {
        let log = Arc::new(Log::new(!self.unrecorded));
        let server = Server::new(self, Box::new(script), Arc::clone(&log));
        let limits = Arc::clone(&server.limits);
        ModelStandin { loopback: Loopback::serve(server.router()), log, limits }
    }
}
