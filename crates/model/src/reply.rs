//! A reply as it builds up, the same for every protocol.

use std::borrow::Cow;

use conclave_core::tokens::estimate;
use serde_json::{Map, Value, json};

use crate::calls::Calls;
use crate::exchange::{Request, Turn};
use crate::price::Tokens;
use crate::transport::Fault;
use crate::wire::Offer;

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub text: String,
    pub calls: Calls,
    /// Reasoning is paid for and bounded, but kept only to go back with tool calls.
    pub reasoning_bytes: usize,
    /// A chat server's reasoning, by the field that it came in.
    pub reasoning: Map<String, Value>,
    /// The provider's own blocks, each an object.
    pub blocks: Vec<Value>,
    /// What `blocks` hold beyond the model's output, such as signatures.
    pub kept_bytes: usize,
    /// As reported: 0 where the server gave no count.
    pub tokens: Tokens,
    pub stop: Option<Stop>,
    /// The request may have got to the server.
    pub sent: bool,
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
    /// To wait for the results of its calls.
    Tools,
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
            "tool_use" | "tool_calls" => Some(Self::Tools),
            "schema_enforcement_failed"
            | "pause_turn"
            | "error"
            | "abort"
            | "insufficient_system_resource" => Some(Self::Interrupted(reason.into())),
            _ => None,
        }
    }
}

impl Reply {
    pub(crate) fn size(&self) -> usize {
        self.output_bytes() + self.kept_bytes
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.stop.is_none() && self.calls.is_empty() && self.text.trim().is_empty()
    }

    fn output_bytes(&self) -> usize {
        self.text.len() + self.reasoning_bytes + self.calls.bytes()
    }

    /// At the output limit the last call may lack its end, even where it reads as JSON.
    pub(crate) fn take_whole_calls(&mut self) -> Calls {
        let mut calls = std::mem::take(&mut self.calls);
        if self.stop == Some(Stop::OutputLimit) {
            calls.drop_last();
        }
        calls
    }

    pub(crate) fn stop_for(&mut self, reason: &str) {
        // Some servers name this reason with each call, and a graver one at the end.
        if matches!(self.stop, None | Some(Stop::Tools)) {
            self.stop = Stop::named(reason).or(self.stop.take());
        }
    }

    /// Whether the call may have been billed for more than the server has said.
    pub(crate) fn is_uncounted(&self, fault: Option<&Fault>) -> bool {
        match fault {
            _ if self.began => !self.complete || self.tokens.input == 0 || self.tokens.output == 0,
            // A proxy that gave up may have left the model at work.
            Some(Fault::Rejected(rejection)) => matches!(rejection.status, 504 | 524),
            _ => self.sent,
        }
    }

    /// The reported counts, with an estimate for each that is missing.
    pub(crate) fn charged_tokens(&self, request: &Request<'_>, offer: Offer) -> Tokens {
        let mut tokens = self.tokens;
        if tokens.input == 0 {
            tokens.input = estimated_input(request, offer) as u64;
        }
        if tokens.output == 0 || !self.complete {
            tokens.output = tokens.output.max(estimate(self.output_bytes()) as u64);
        }
        tokens
    }

    /// The context size of a server that cut the prompt to fit and did not say so.
    ///
    /// A low count alone proves nothing, since gateways report fixed or partial usage. It must also
    /// sit where a context would end.
    pub(crate) fn truncated_to(&self, request: &Request<'_>, offer: Offer) -> Option<usize> {
        let read = usize::try_from(self.tokens.input).ok()?;
        let context = read.checked_next_power_of_two().filter(|size| *size >= 2048)?;
        if context - read > context / 64 {
            return None;
        }
        // No tokeniser averages five visible bytes a token on code.
        let prompt = prompt(request, offer);
        let visible =
            prompt.iter().flat_map(|text| text.bytes()).filter(|byte| !byte.is_ascii_whitespace());
        (visible.count() / 5 > context).then_some(context)
    }
}

pub(crate) fn estimated_input(request: &Request<'_>, offer: Offer) -> usize {
    estimate(prompt(request, offer).iter().map(|text| text.len()).sum())
}

fn prompt<'a>(request: &Request<'a>, offer: Offer) -> Vec<Cow<'a, str>> {
    let mut texts = Vec::from([request.system, request.shared, request.own].map(Cow::from));
    if offer.declared {
        texts.push(json!(request.tools).to_string().into());
    }
    for turn in request.turns {
        match turn {
            Turn::Model(text) | Turn::User(text) => texts.push(text.into()),
            Turn::Tools(tool_use, results) => {
                let calls = tool_use.calls.iter().flat_map(|call| [&call.name, &call.arguments]);
                texts.push(tool_use.prose().into());
                texts.extend(calls.chain(results.iter().map(|result| &result.text)).map(Cow::from));
            }
        }
    }
    texts
}
