//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::{later_messages, message, raise, text};
use crate::dialect::{Dialect, Feature};
use crate::exchange::Request;
use crate::reply::Reply;

pub(super) fn body(request: &Request<'_>, dialect: Dialect) -> Value {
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
    body["messages"] =
        [message("user", blocks)].into_iter().chain(later_messages(request)).collect();
    if dialect.has(Feature::Stream) {
        body["stream"] = true.into();
    }
    // Thinking counts towards `max_tokens`, and at a higher effort it can leave none for the answer.
    if dialect.has(Feature::Effort) {
        body["output_config"]["effort"] = "medium".into();
    }
    if dialect.has(Feature::JsonSchema) && request.schema.is_object() {
        body["output_config"]["format"] =
            json!({ "type": "json_schema", "schema": request.schema });
    }
    body
}

pub(super) fn absorb(event: &Value, reply: &mut Reply) {
    match text(&event["type"]) {
        "message_start" => absorb_message(&event["message"], reply),
        "content_block_start" => absorb_block(&event["content_block"], reply),
        "content_block_delta" => absorb_block(&event["delta"], reply),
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
    for block in message["content"].as_array().into_iter().flatten() {
        absorb_block(block, reply);
    }
    reply.stop_for(text(&message["stop_reason"]));
    absorb_usage(&message["usage"], reply);
}

fn absorb_block(block: &Value, reply: &mut Reply) {
    reply.began = true;
    match text(&block["type"]) {
        "text" | "text_delta" => reply.text.push_str(text(&block["text"])),
        _ => reply.reasoning_bytes += text(&block["thinking"]).len(),
    }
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
