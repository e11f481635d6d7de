//! How much of a request's tools a server is shown, and what that makes of the earlier turns.

use std::borrow::Cow;

use super::text;
use crate::dialect::{Dialect, Feature};
use crate::exchange::{Request, ToolResult, ToolUse, Turn};
use crate::settings::Provider;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Offer {
    /// The request defines the tools.
    pub declared: bool,
    pub callable: bool,
    /// The reply's shape may be enforced.
    pub shaped: bool,
    /// Earlier calls go as calls, not as plain text.
    native_turns: bool,
}

impl Offer {
    pub(crate) fn new(request: &Request<'_>, dialect: Dialect, provider: Provider) -> Self {
        // Ollama has no `tool_choice`, and its `format` silently rules out every call.
        let is_ollama = provider == Provider::Ollama;
        let with_shape = !is_ollama && dialect.has(Feature::ToolsWithFormat);
        let has_tools = !request.tools.is_empty() && dialect.has(Feature::Tools);
        let callable = has_tools && !request.must_answer;
        let declared = callable || (has_tools && with_shape && dialect.has(Feature::ToolChoice));
        Self {
            declared,
            callable,
            shaped: request.schema.is_object() && (with_shape || !callable),
            native_turns: declared || (has_tools && is_ollama),
        }
    }

    pub(super) fn turns<'a>(self, request: &Request<'a>) -> Cow<'a, [Turn]> {
        if self.native_turns { request.turns.into() } else { in_plain_text(request.turns).into() }
    }
}

/// The user and the model still take turns, as many chat templates demand.
fn in_plain_text(turns: &[Turn]) -> Vec<Turn> {
    let mut plain = Vec::new();
    for turn in turns {
        match (turn, plain.last_mut()) {
            (Turn::User(more), Some(Turn::User(said))) => said.extend(["\n\n", more]),
            (Turn::Tools(tool_use, results), _) => {
                let (mut asked, mut told) = (tool_use.prose(), String::new());
                for (call, result) in tool_use.calls.iter().zip(results) {
                    let call = format!("{} {}", call.name, call.arguments);
                    asked.extend(["\nI asked for ", &call]);
                    told.extend(["The result of ", &call, ":\n", &result.marked(), "\n\n"]);
                }
                told.push_str("No tools can be called now.");
                plain.extend([Turn::Model(asked.trim_start().to_owned()), Turn::User(told)]);
            }
            _ => plain.push(turn.clone()),
        }
    }
    plain
}

impl ToolUse {
    /// What the model said beside its calls.
    pub(crate) fn prose(&self) -> String {
        match self.verbatim.as_array() {
            Some(blocks) => blocks.iter().map(|block| text(&block["text"])).collect(),
            None => text(&self.verbatim["content"]).to_owned(),
        }
    }
}

impl ToolResult {
    /// Servers refuse a blank message.
    pub(super) fn shown(&self) -> &str {
        if self.text.trim().is_empty() { "(nothing)" } else { &self.text }
    }

    /// For a protocol with no flag for an error.
    pub(super) fn marked(&self) -> String {
        [if self.is_error { "Error: " } else { "" }, self.shown()].concat()
    }
}
