//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{Offer, append, items, message, raise, text};
use crate::calls::Draft;
use crate::dialect::{Dialect, Feature};
use crate::exchange::{Request, ToolCall, ToolResult, ToolUse, Turn};
use crate::reply::Reply;

pub(super) fn body(request: &Request<'_>, dialect: Dialect, offer: Offer) -> Value {
    let mut shared = json!({ "type": "text", "text": request.shared });
    if dialect.has(Feature::CacheControl) {
        shared["cache_control"] = json!({ "type": "ephemeral" });
    }
    let mut blocks = vec![shared, json!({ "type": "text", "text": request.own })];
    // A blank block is an error.
    blocks.retain(|block| !text(&block["text"]).trim().is_empty());

    let mut body = json!({ "max_tokens": dialect.output_tokens(request.max_output_tokens) });
    if !request.system.is_empty() {
        body["system"] = request.system.into();
    }
    let mut messages = vec![message("user", blocks)];
    add_turns(&mut messages, &offer.turns(request));
    // The next round then reads this one from the cache.
    if dialect.has(Feature::CacheControl)
        && let [_, .., last] = messages.as_mut_slice()
        && let Some(block) = last["content"].as_array_mut().and_then(|blocks| blocks.last_mut())
    {
        block["cache_control"] = json!({ "type": "ephemeral" });
    }
    body["messages"] = messages.into();
    if offer.declared {
        let tools = request.tools.iter().map(|tool| {
            json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters })
        });
        body["tools"] = tools.collect();
        if !offer.callable {
            body["tool_choice"] = json!({ "type": "none" });
        }
    }
    if dialect.has(Feature::Stream) {
        body["stream"] = true.into();
    }
    // Thinking counts towards `max_tokens`, and at a higher effort it can leave none for the answer.
    if dialect.has(Feature::Effort) {
        body["output_config"]["effort"] = "medium".into();
    }
    if dialect.has(Feature::JsonSchema) && offer.shaped {
        body["output_config"]["format"] =
            json!({ "type": "json_schema", "schema": request.schema });
    }
    body
}

fn add_turns(messages: &mut Vec<Value>, turns: &[Turn]) {
    for turn in turns {
        match turn {
            Turn::Model(said) => messages.push(message("assistant", said.as_str())),
            Turn::User(said) => {
                let last = messages.last_mut().filter(|last| last["role"] == "user");
                match last.and_then(|last| last["content"].as_array_mut()) {
                    Some(blocks) => blocks.push(json!({ "type": "text", "text": said })),
                    None => messages.push(message("user", said.as_str())),
                }
            }
            Turn::Tools(tool_use, results) => messages.extend(round(tool_use, results)),
        }
    }
}

fn round(ToolUse { calls, verbatim }: &ToolUse, results: &[ToolResult]) -> [Value; 2] {
    let block = |call: &ToolCall| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.input() });
    let said =
        if verbatim.is_array() { verbatim.clone() } else { calls.iter().map(block).collect() };
    let results = calls.iter().zip(results).map(|(call, result)| {
        json!({
            "type": "tool_result", "tool_use_id": call.id, "content": result.shown(),
            "is_error": result.is_error,
        })
    });
    [message("assistant", said), message("user", Vec::from_iter(results))]
}

pub(super) fn absorb(event: &Value, reply: &mut Reply) {
    match text(&event["type"]) {
        "message_start" => absorb_message(&event["message"], reply),
        "content_block_start" => absorb_block(&event["index"], &event["content_block"], reply),
        "content_block_delta" => absorb_delta(&event["index"], &event["delta"], reply),
        "message_delta" => {
            reply.stop_for(text(&event["delta"]["stop_reason"]));
            absorb_usage(&event["usage"], reply);
        }
        "message_stop" => (reply.complete, reply.closed) = (true, true),
        _ if event.get("content").is_some() => {
            absorb_message(event, reply);
            (reply.complete, reply.closed) = (true, true);
        }
        _ => {}
    }
}

fn absorb_message(message: &Value, reply: &mut Reply) {
    reply.began = true;
    for block in items(&message["content"]) {
        absorb_block(&Value::Null, block, reply);
    }
    reply.stop_for(text(&message["stop_reason"]));
    absorb_usage(&message["usage"], reply);
}

fn absorb_block(index: &Value, block: &Value, reply: &mut Reply) {
    if block["type"] == "tool_use" {
        reply.calls.begin(Draft::new(index, &block["id"], &block["name"], &block["input"]));
    }
    absorb_text(block, reply);
    if block.is_object() {
        reply.kept_bytes += block.to_string().len().saturating_sub(text(&block["text"]).len());
        reply.blocks.push(block.clone());
    }
}

/// Blocks stream one after another, so a delta belongs to the last.
fn absorb_delta(index: &Value, delta: &Value, reply: &mut Reply) {
    absorb_text(delta, reply);
    let kind = text(&delta["type"]).trim_end_matches("_delta");
    match (kind, reply.blocks.last_mut()) {
        ("input_json", _) => {
            let none = &Value::Null;
            reply.calls.append(Draft::new(index, none, none, &delta["partial_json"]));
        }
        ("text" | "thinking", Some(block)) if block["type"] == kind => {
            append(&mut block[kind], &delta[kind]);
        }
        ("signature", Some(block)) => {
            reply.kept_bytes += text(&delta[kind]).len();
            append(&mut block[kind], &delta[kind]);
        }
        _ => {}
    }
}

fn absorb_text(block: &Value, reply: &mut Reply) {
    reply.began = true;
    match text(&block["type"]) {
        "text" | "text_delta" => reply.text.push_str(text(&block["text"])),
        _ => reply.reasoning_bytes += text(&block["thinking"]).len(),
    }
}

/// The blocks as they came, with each call whole and under its final id.
pub(super) fn verbatim(reply: &Reply, calls: &[ToolCall]) -> Value {
    let mut calls = calls.iter();
    let mut blocks = Vec::new();
    for mut block in reply.blocks.iter().cloned() {
        if block["type"] == "tool_use" {
            let Some(call) = calls.next() else { break };
            block["id"] = call.id.as_str().into();
            block["name"] = call.name.as_str().into();
            block["input"] = call.input();
        }
        blocks.push(block);
    }
    blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
    blocks.into()
}

/// `input_tokens` leaves out what was read from the cache or written to it.
fn absorb_usage(usage: &Value, reply: &mut Reply) {
    let tokens = &mut reply.tokens;
    let mut fresh =
        tokens.input.saturating_sub(tokens.cache_read).saturating_sub(tokens.cache_write);
    raise(&mut fresh, &usage["input_tokens"]);
    raise(&mut tokens.cache_read, &usage["cache_read_input_tokens"]);
    raise(&mut tokens.cache_write, &usage["cache_creation_input_tokens"]);
    raise(&mut tokens.output, &usage["output_tokens"]);
    tokens.input = fresh.saturating_add(tokens.cache_read).saturating_add(tokens.cache_write);
}
