//! Chat completions, as OpenAI, Azure and the compatible servers speak them.

use serde_json::{Value, json};

use super::{Offer, Protocol, chat, raise, text};
use crate::dialect::{Dialect, Feature};
use crate::exchange::Request;
use crate::reply::{Reply, Stop};

pub(super) fn body(
    request: &Request<'_>,
    dialect: Dialect,
    offer: Offer,
    is_official: bool,
) -> Value {
    let mut body = json!({});
    body["messages"] = chat::messages(request, dialect, offer, Protocol::OpenAi).into();
    if offer.declared {
        body["tools"] = chat::tools(request);
        if !offer.callable {
            body["tool_choice"] = "none".into();
        }
    }
    // OpenAI's reasoning models refuse the old name, and some other servers ignore the new one.
    let mut limits = [
        (Feature::MaxTokens, "max_tokens"),
        (Feature::MaxCompletionTokens, "max_completion_tokens"),
    ];
    if is_official {
        limits.reverse();
    }
    if let Some((_, name)) = limits.into_iter().find(|(feature, _)| dialect.has(*feature)) {
        body[name] = dialect.output_tokens(request.max_output_tokens).into();
    }
    if dialect.has(Feature::Stream) {
        body["stream"] = true.into();
        if dialect.has(Feature::StreamUsage) {
            body["stream_options"] = json!({ "include_usage": true });
        }
    }
    if offer.shaped {
        if dialect.has(Feature::JsonSchema) {
            let schema = json!({ "name": "reply", "strict": true, "schema": request.schema });
            body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
        } else if dialect.has(Feature::JsonMode) {
            body["response_format"] = json!({ "type": "json_object" });
        }
    }
    body
}

pub(super) fn absorb(chunk: &Value, reply: &mut Reply) {
    let usage = &chunk["usage"];
    raise(&mut reply.tokens.input, &usage["prompt_tokens"]);
    raise(&mut reply.tokens.cache_read, &usage["prompt_tokens_details"]["cached_tokens"]);
    raise(&mut reply.tokens.cache_write, &usage["prompt_tokens_details"]["cache_write_tokens"]);
    raise(&mut reply.tokens.output, &usage["completion_tokens"]);
    reply.began |= chunk["choices"].is_array();

    let choice = &chunk["choices"][0];
    let reason = text(&choice["finish_reason"]);
    reply.complete |=
        !reason.is_empty() || (choice["message"].is_object() && choice["delta"].is_null());
    absorb_message(&choice["delta"], reply);
    chat::calls(&choice["delta"]).for_each(|fragment| reply.calls.absorb(fragment));
    // Some servers send both forms, with the text in either or in both.
    if reply.complete && reply.calls.is_empty() {
        if reply.text.is_empty() {
            absorb_message(&choice["message"], reply);
        }
        chat::calls(&choice["message"]).for_each(|call| reply.calls.begin(call));
    }
    reply.stop_for(reason);
}

fn absorb_message(message: &Value, reply: &mut Reply) {
    reply.text.push_str(text(&message["content"]));
    for part in message["content"].as_array().into_iter().flatten() {
        if part["type"] == "text" {
            reply.text.push_str(text(&part["text"]));
        }
    }
    chat::absorb_reasoning(message, reply);
    if !text(&message["refusal"]).is_empty() {
        reply.stop = Some(Stop::Declined);
    }
}
