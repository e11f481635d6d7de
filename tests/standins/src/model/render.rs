//! Writes a scripted reply the way each provider would.

use serde_json::{Value, json};

use super::call::Protocol;
use super::reply::{Delivery, Reply, Stop, Usage};
use super::tools::{call_id, signature};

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
    calls: &'a [(String, Value)],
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
    let calls = reply.calls.as_slice();
    let output = output_tokens(reply);
    let is_anthropic = protocol == Protocol::Anthropic;
    let stop = match &reply.stop {
        Stop::Finished if !calls.is_empty() && is_anthropic => "tool_use",
        Stop::Finished if !calls.is_empty() && protocol == Protocol::OpenAi => "tool_calls",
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
    let answer = Answer { request, text, reasoning, calls, stop, tokens };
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
            let mut line = answer.ollama_end(text, reasoning);
            if !calls.is_empty() {
                line["message"]["tool_calls"] = answer.ollama_calls().collect();
            }
            ("application/json", line.to_string())
        }
    }
}

/// The tokens that a call takes, in and out.
pub(super) fn cost(prompt: &str, reply: &Reply) -> usize {
    match reply.usage {
        Usage::Fixed { input, output } => input.saturating_add(output),
        _ => prompt.len().div_ceil(BYTES_A_TOKEN) + output_tokens(reply),
    }
}

fn output_tokens(reply: &Reply) -> usize {
    let sizes = reply.calls.iter().map(|(name, arguments)| name.len() + written(arguments).len());
    let sizes = sizes.chain(reply.text.iter().chain(&reply.reasoning).map(String::len));
    sizes.map(|size| size.div_ceil(BYTES_A_TOKEN)).sum()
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
    fn blocks(&self) -> Vec<Value> {
        let thinking = self.reasoning.map(|thinking| {
            json!({ "type": "thinking", "thinking": thinking, "signature": signature(thinking) })
        });
        let text = self.text.map(|text| json!({ "type": "text", "text": text }));
        let calls = self.calls.iter().enumerate().map(|(index, (name, input))| {
            json!({ "type": "tool_use", "id": self.id(index), "name": name, "input": input })
        });
        thinking.into_iter().chain(text).chain(calls).collect()
    }

    fn id(&self, index: usize) -> String {
        call_id(self.request, index, self.reasoning)
    }

    fn anthropic_message(&self) -> Value {
        let content = self.blocks();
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
        for (index, mut block) in self.blocks().into_iter().enumerate() {
            let mut deltas = Vec::new();
            for (field, kind, key, empty) in [
                ("text", "text_delta", "text", json!("")),
                ("thinking", "thinking_delta", "thinking", json!("")),
                ("signature", "signature_delta", "signature", json!("")),
                ("input", "input_json_delta", "partial_json", json!({})),
            ] {
                let Some(value) = block.get_mut(field) else { continue };
                let whole = written(&std::mem::replace(value, empty));
                deltas
                    .extend(pieces(Some(&whole)).map(|piece| json!({ "type": kind, key: piece })));
            }
            events.push(
                json!({ "type": "content_block_start", "index": index, "content_block": block }),
            );
            events.extend(deltas.iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ));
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

    fn openai_call(&self, index: usize, name: &str, arguments: &str) -> Value {
        let function = json!({ "name": name, "arguments": arguments });
        json!({ "index": index, "id": self.id(index), "type": "function", "function": function })
    }

    fn openai_completion(&self) -> Value {
        let mut message = json!({ "role": "assistant", "content": self.text, "reasoning_content": self.reasoning });
        if !self.calls.is_empty() {
            let calls = self.calls.iter().enumerate();
            message["tool_calls"] = calls
                .map(|(index, (name, arguments))| {
                    self.openai_call(index, name, &written(arguments))
                })
                .collect();
        }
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
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            body += &delta(json!({ "tool_calls": [self.openai_call(index, name, "")] }), None);
            body.extend(pieces(Some(&written(arguments))).map(|piece| {
                let call = json!({ "index": index, "function": { "arguments": piece } });
                delta(json!({ "tool_calls": [call] }), None)
            }));
        }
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

    /// Each comes whole, and without an id.
    fn ollama_calls(&self) -> impl Iterator<Item = Value> {
        let calls = self.calls.iter();
        calls.map(
            |(name, arguments)| json!({ "function": { "name": name, "arguments": arguments } }),
        )
    }

    fn ollama_lines(&self) -> String {
        let thoughts = pieces(self.reasoning).map(|piece| self.ollama_line(None, Some(piece)));
        let words = pieces(self.text).map(|piece| self.ollama_line(Some(piece), None));
        let calls = self.ollama_calls().map(|call| {
            let mut line = self.ollama_line(None, None);
            line["message"]["tool_calls"] = json!([call]);
            line
        });
        thoughts
            .chain(words)
            .chain(calls)
            .chain([self.ollama_end(None, None)])
            .map(|line| format!("{line}\n"))
            .collect()
    }
}

fn written(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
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
