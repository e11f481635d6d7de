//! A reply as it builds up, the same for every protocol.

use conclave_core::tokens::estimate;

use crate::exchange::{Request, Turn};
use crate::price::Tokens;

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub text: String,
    /// Reasoning is paid for and bounded, but never kept.
    pub reasoning_bytes: usize,
    /// As reported: 0 where the server gave no count.
    pub tokens: Tokens,
    pub stop: Option<Stop>,
    /// The model took the request up, so it may be charged.
    pub began: bool,
    /// The answer is whole, though its usage may still follow.
    pub complete: bool,
    /// Nothing more is to follow.
    pub closed: bool,
}

/// Why the model stopped, where it did not simply finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    OutputLimit,
    ContextFull,
    Declined,
    /// With the server's word for it.
    Interrupted(String),
}

impl Stop {
    /// One list serves all protocols, as gateways pass on the words of the provider behind them.
    pub(crate) fn named(reason: &str) -> Option<Self> {
        match reason.to_lowercase().as_str() {
            "length" | "max_tokens" | "model_length" => Some(Self::OutputLimit),
            "model_context_window_exceeded" => Some(Self::ContextFull),
            "refusal" | "content_filter" | "safety" | "recitation" => Some(Self::Declined),
            "schema_enforcement_failed"
            | "pause_turn"
            | "tool_use"
            | "tool_calls"
            | "error"
            | "abort"
            | "insufficient_system_resource" => Some(Self::Interrupted(reason.into())),
            _ => None,
        }
    }
}

impl Reply {
    pub(crate) fn size(&self) -> usize {
        self.text.len() + self.reasoning_bytes
    }

    pub(crate) fn stop_for(&mut self, reason: &str) {
        self.stop = self.stop.take().or_else(|| Stop::named(reason));
    }

    /// The reported counts, with an estimate for each that is missing.
    pub(crate) fn charged_tokens(&self, request: &Request<'_>) -> Tokens {
        let mut tokens = self.tokens;
        if tokens.input == 0 {
            tokens.input = estimate(prompt(request).map(str::len).sum()) as u64;
        }
        if tokens.output == 0 || !self.complete {
            tokens.output = tokens.output.max(estimate(self.size()) as u64);
        }
        tokens
    }

    /// The context size of a server that cut the prompt to fit and did not say so.
    ///
    /// A low count alone proves nothing, since gateways report fixed or partial usage. It must also
    /// sit where a context would end.
    pub(crate) fn truncated_to(&self, request: &Request<'_>) -> Option<usize> {
        let read = usize::try_from(self.tokens.input).ok()?;
        let context = read.checked_next_power_of_two().filter(|size| *size >= 2048)?;
        if context - read > context / 64 {
            return None;
        }
        // No tokeniser averages five visible bytes a token on code.
        let visible =
            prompt(request).flat_map(str::bytes).filter(|byte| !byte.is_ascii_whitespace());
        (visible.count() / 5 > context).then_some(context)
    }
}

fn prompt<'a>(request: &Request<'a>) -> impl Iterator<Item = &'a str> {
    let turns = request.turns.iter().map(|turn| match turn {
        Turn::Model(text) | Turn::User(text) => text.as_str(),
        Turn::Tools(..) => "",
    });
    [request.system, request.shared, request.own].into_iter().chain(turns)
}
