//! Writes a scripted reply the way each provider would.

use serde_json::{Value, json};

use super::call::Protocol;
use super::reply::{Delivery, Reply, Stop, Usage};

pub(super) const BYTES_A_TOKEN: usize = 4;
/// A streamed text comes in this many pieces, or one more.
const PIECES: usize = 4;

/// The prompt's size in tokens. `total` includes the other two.
#[derive(Clone, Copy, Default)]
pub(super) struct Input {
    pub total: usize,
    pub cache_read: usize,
    pub cache_write: usize,
}

struct Answer<'a> {
    request: &'a Value,
    text: Option<&'a str>,
    reasoning: Option<&'a str>,
    stop: &'a str,
    /// Input and output.
    tokens: Option<(Input, usize)>,
}

/// The content type and the body.
pub(super) fn render(
    protocol: Protocol,
    request: &Value,
    reply: &Reply,
    input: Input,
) -> (&'static str, String) {
    let (text, reasoning) = (reply.text.as_deref(), reply.reasoning.as_deref());
    let output = text.iter().chain(&reasoning).map(|text| text.len().div_ceil(BYTES_A_TOKEN)).sum();
    let is_anthropic = protocol == Protocol::Anthropic;
    let stop = match &reply.stop {
        Stop::Finished if is_anthropic => "end_turn",
        Stop::CutOff if is_anthropic => "max_tokens",
        Stop::Declined if is_anthropic => "refusal",
        Stop::Finished => "stop",
        Stop::CutOff => "length",
        Stop::Declined => "content_filter",
        Stop::Named(reason) => reason,
    };
    let tokens = match reply.usage {
        Usage::Counted => Some((input, output)),
        Usage::Fixed { input, output } => {
            Some((Input { total: input, ..Input::default() }, output))
        }
        Usage::Missing => None,
    };
    let answer = Answer { request, text, reasoning, stop, tokens };
    let asked_for_stream = request["stream"].as_bool().unwrap_or(protocol == Protocol::Ollama);
    match (protocol, asked_for_stream && reply.delivery != Delivery::Unstreamed) {
        (Protocol::Anthropic, true) => ("text/event-stream", answer.anthropic_events()),
        (Protocol::OpenAi, true) => ("text/event-stream", answer.openai_events()),
        (Protocol::Ollama, true) => ("application/x-ndjson", answer.ollama_lines()),
        (Protocol::Anthropic, false) => {
            ("application/json", answer.anthropic_message().to_string())
        }
        (Protocol::OpenAi, false) => ("application/json", answer.openai_completion().to_string()),
        (Protocol::Ollama, false) => {
            ("application/json", answer.ollama_end(text, reasoning).to_string())
        }
    }
}

pub(super) fn error(protocol: Protocol, status: u16, code: &str, message: &str) -> Reply {
    let kind = if status == 401 { "authentication_error" } else { "invalid_request_error" };
    let body = match protocol {
        Protocol::Anthropic => {
            json!({ "type": "error", "error": { "type": kind, "message": message } })
        }
        Protocol::OpenAi => json!({ "error": { "message": message, "type": kind, "code": code } }),
        Protocol::Ollama => json!({ "error": message }),
    };
    Reply::status(status, body)
}

impl Answer<'_> {
    fn blocks(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let blocks = [("thinking", self.reasoning), ("text", self.text)];
        blocks.into_iter().filter_map(|(kind, text)| Some((kind, text?)))
    }

    fn anthropic_message(&self) -> Value {
        let content =
            Vec::from_iter(self.blocks().map(|(kind, text)| json!({ "type": kind, kind: text })));
        let usage = self.tokens.map(|(input, output)| {
            json!({
                "input_tokens": input.total - input.cache_read - input.cache_write,
                "cache_read_input_tokens": input.cache_read,
                "cache_creation_input_tokens": input.cache_write,
                "output_tokens": output,
            })
        });
        json!({
            "id": "msg_1", "type": "message", "role": "assistant", "model": self.request["model"],
            "content": content, "stop_reason": self.stop, "usage": usage,
        })
    }

    fn anthropic_events(&self) -> String {
        let mut start = self.anthropic_message();
        let usage = start["usage"].clone();
        (start["content"], start["stop_reason"]) = (json!([]), Value::Null);
        if usage.is_object() {
            start["usage"]["output_tokens"] = 1.into();
        }
        let mut events =
            vec![json!({ "type": "message_start", "message": start }), json!({ "type": "ping" })];
        for (index, (kind, text)) in self.blocks().enumerate() {
            let block = json!({ "type": kind, kind: "" });
            events.push(
                json!({ "type": "content_block_start", "index": index, "content_block": block }),
            );
            events.extend(pieces(Some(text)).map(|piece| {
                let delta = json!({ "type": format!("{kind}_delta"), kind: piece });
                json!({ "type": "content_block_delta", "index": index, "delta": delta })
            }));
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
        events.push(json!({ "type": "message_delta", "delta": { "stop_reason": self.stop }, "usage": usage }));
        events.push(json!({ "type": "message_stop" }));
        let frame = |event: &Value| {
            format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
        };
        events.iter().map(frame).collect()
    }

    fn openai_usage(&self) -> Option<Value> {
        self.tokens.map(|(input, output)| {
            json!({
                "prompt_tokens": input.total, "completion_tokens": output, "total_tokens": input.total + output,
                "prompt_tokens_details": { "cached_tokens": input.cache_read },
            })
        })
    }

    fn openai_completion(&self) -> Value {
        let message = json!({ "role": "assistant", "content": self.text, "reasoning_content": self.reasoning });
        json!({
            "id": "chatcmpl-1", "object": "chat.completion", "model": self.request["model"],
            "choices": [{ "index": 0, "message": message, "finish_reason": self.stop }],
            "usage": self.openai_usage(),
        })
    }

    fn openai_events(&self) -> String {
        let chunk = |choices: Value, usage: Option<Value>| {
            let chunk = json!({ "id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": choices, "usage": usage });
            format!("data: {chunk}\n\n")
        };
        let delta = |delta: Value, stop: Option<&str>| {
            chunk(json!([{ "index": 0, "delta": delta, "finish_reason": stop }]), None)
        };
        let mut body = delta(json!({ "role": "assistant", "content": null }), None);
        body.extend(
            pieces(self.reasoning).map(|piece| delta(json!({ "reasoning_content": piece }), None)),
        );
        body.extend(pieces(self.text).map(|piece| delta(json!({ "content": piece }), None)));
        body += &delta(json!({}), Some(self.stop));
        if self.request["stream_options"]["include_usage"] == true {
            body += &chunk(json!([]), self.openai_usage());
        }
        body + "data: [DONE]\n\n"
    }

    fn ollama_line(&self, text: Option<&str>, reasoning: Option<&str>) -> Value {
        let message = json!({ "role": "assistant", "content": text.unwrap_or_default(), "thinking": reasoning });
        json!({ "model": self.request["model"], "message": message, "done": false })
    }

    fn ollama_end(&self, text: Option<&str>, reasoning: Option<&str>) -> Value {
        let mut line = self.ollama_line(text, reasoning);
        (line["done"], line["done_reason"]) = (true.into(), self.stop.into());
        if let Some((input, output)) = self.tokens {
            (line["prompt_eval_count"], line["eval_count"]) = (input.total.into(), output.into());
        }
        line
    }

    fn ollama_lines(&self) -> String {
        let thoughts = pieces(self.reasoning).map(|piece| self.ollama_line(None, Some(piece)));
        let words = pieces(self.text).map(|piece| self.ollama_line(Some(piece), None));
        thoughts
            .chain(words)
            .chain([self.ollama_end(None, None)])
            .map(|line| format!("{line}\n"))
            .collect()
    }
}

fn pieces(text: Option<&str>) -> impl Iterator<Item = &str> {
    let mut rest = text.unwrap_or_default();
    let size = (rest.len() / PIECES).max(4);
    std::iter::from_fn(move || {
        let piece;
        (piece, rest) = rest.split_at(rest.ceil_char_boundary(size));
        (!piece.is_empty()).then_some(piece)
    })
}
