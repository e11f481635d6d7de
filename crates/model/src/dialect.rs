//! What a server has shown that it does not take, learnt from its rejections.

use crate::rejection::{Rejection, numbers};
use crate::wire::Protocol;

/// Only ever grows stricter, so that calls which learn at the same time cannot undo each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Dialect {
    refused: u32,
    output_cap: Option<usize>,
}

/// A part of a request that a review can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    JsonSchema,
    JsonMode,
    Stream,
    StreamUsage,
    MaxTokens,
    MaxCompletionTokens,
    Effort,
    CacheControl,
    SystemRole,
    CurrentVersion,
    NativeRoute,
    KeepWholePrompt,
    Tools,
    ToolChoice,
    /// Tools and structured output in one request.
    ToolsWithFormat,
    /// The model's reasoning, sent back with its calls.
    Reasoning,
    UserAfterTool,
}

const TOOL_WORDS: &[&str] = &[
    "tools",
    "tool_choice",
    "tool choice",
    "tool_calls",
    "tool use",
    "tool calls",
    "tool calling",
    "tool-calling",
    "function calling",
    "function calls",
];

/// What sets a refusal of tools apart from an outage or a garbled call, under a status that does not.
const REFUSALS: &[&str] = &["--jinja", "support", "cannot use", "cannot be", "not allowed"];

const FORMAT_WORDS: &[&str] = &[
    "response_format",
    "response format",
    "output_config",
    "json_schema",
    "json_object",
    "json mode",
    "schema",
    "grammar",
    "structured output",
    "structured outputs",
    "response mime type",
];

/// The words by which servers name each feature, the least ambiguous first.
const NAMES: &[(Feature, &[&str])] = &[
    (Feature::CurrentVersion, &["anthropic-version", "anthropic_version"]),
    (Feature::StreamUsage, &["stream_options", "include_usage"]),
    (Feature::CacheControl, &["cache_control", "prompt caching"]),
    (Feature::UserAfterTool, &["after role 'tool'"]),
    (Feature::Reasoning, &["reasoning_content", "reasoning_details", "reasoning"]),
    (Feature::Effort, &["effort"]),
    (Feature::MaxCompletionTokens, &["max_completion_tokens"]),
    (Feature::MaxTokens, &["max_tokens"]),
    (Feature::JsonSchema, FORMAT_WORDS),
    (Feature::JsonMode, FORMAT_WORDS),
    (Feature::Effort, &["output_config"]),
    (Feature::KeepWholePrompt, &["truncate", "shift"]),
    (Feature::Stream, &["stream", "streaming"]),
    (
        Feature::SystemRole,
        &["system role", "'system'", "system message", "system messages", "roles must alternate"],
    ),
    (Feature::ToolChoice, &["tool_choice", "tool choice"]),
    (Feature::Tools, TOOL_WORDS),
];

const TOO_LARGE: &[&str] = &[
    "too large",
    "too high",
    "at most",
    "less than",
    "maximum",
    "range",
    "exceed",
    "between",
    ">",
    "<=",
];

/// Below this, a number in a message is a status code or a lower bound, not an output limit.
const LEAST_OUTPUT: usize = 512;

impl Dialect {
    pub(crate) fn has(self, feature: Feature) -> bool {
        self.refused & (1 << feature as u32) == 0
    }

    pub(crate) fn output_tokens(self, wanted: usize) -> usize {
        self.output_cap.map_or(wanted, |cap| cap.min(wanted)).max(1)
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.refused |= other.refused;
        self.output_cap = self.output_cap.into_iter().chain(other.output_cap).min();
    }

    /// The dialects that might get past `rejection`, the likeliest first. Some may change nothing.
    pub(crate) fn remedies(
        self,
        rejection: &Rejection,
        protocol: Protocol,
        wanted: usize,
    ) -> Vec<Self> {
        let words = rejection.message.to_lowercase();
        let says = |names: &[&str]| {
            names.iter().any(|name| mentions(&words, name) || mentions(&rejection.parameter, name))
        };
        let refuses_tools = says(TOOL_WORDS) && REFUSALS.iter().any(|word| words.contains(word));
        match rejection.status {
            // Ollama also answers 404 for a model that it has not pulled.
            404 | 405 if protocol == Protocol::Ollama && !words.contains("model") => {
                return vec![self.without(Feature::NativeRoute)];
            }
            400 | 422 | 501 => {}
            // Some local servers report a failed validation as their own fault.
            500 if words.contains("response_format") => {}
            // llama.cpp refuses tools with a 500, and OpenRouter with a 404.
            404 | 500 if refuses_tools => {}
            _ => return Vec::new(),
        }
        let mut remedies = Vec::from_iter(self.with_less_output(&words, wanted));
        if says(TOOL_WORDS) && says(FORMAT_WORDS) {
            remedies.push(self.without(Feature::ToolsWithFormat));
        }
        for text in [&rejection.parameter, &words] {
            let named =
                NAMES.iter().filter(|(_, names)| names.iter().any(|name| mentions(text, name)));
            remedies.extend(named.map(|(feature, _)| self.without(*feature)));
        }
        if protocol == Protocol::Ollama && mentions(&words, "format") {
            remedies.extend([self.without(Feature::JsonSchema), self.without(Feature::JsonMode)]);
        }
        remedies
    }

    pub(crate) fn without(self, feature: Feature) -> Self {
        Self { refused: self.refused | (1 << feature as u32), ..self }
    }

    fn with_less_output(self, words: &str, wanted: usize) -> Option<Self> {
        let limits = ["max_tokens", "max_completion_tokens", "output tokens", "completion tokens"];
        if !limits.iter().any(|name| words.contains(name))
            || !TOO_LARGE.iter().any(|s| words.contains(s))
        {
            return None;
        }
        let sent = self.output_tokens(wanted);
        let stated = numbers(words).filter(|limit| (LEAST_OUTPUT..sent).contains(limit)).max();
        let cap = stated.unwrap_or(sent / 2);
        (cap >= LEAST_OUTPUT).then_some(Self { output_cap: Some(cap), ..self })
    }
}

/// As a whole word: "upstream" does not name `stream`.
fn mentions(text: &str, name: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name).any(|(start, _)| {
        !text[..start].ends_with(in_word) && !text[start + name.len()..].starts_with(in_word)
    })
}
