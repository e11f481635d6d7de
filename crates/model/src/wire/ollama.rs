//! Ollama's own chat API, the only one of its two that can set the context size.

use serde_json::{Value, json};

use super::{Offer, Protocol, chat, raise, text};
use crate::dialect::{Dialect, Feature};
use crate::exchange::Request;
use crate::reply::Reply;

pub(super) fn body(
    request: &Request<'_>,
    dialect: Dialect,
    offer: Offer,
    context_tokens: usize,
) -> Value {
    let output_tokens = dialect.output_tokens(request.max_output_tokens);
    let mut body = json!({
        "stream": dialect.has(Feature::Stream),
        "options": { "num_ctx": context_tokens, "num_predict": output_tokens },
    });
    body["messages"] = chat::messages(request, dialect, offer, Protocol::Ollama).into();
    if offer.declared {
        body["tools"] = chat::tools(request);
    }
    // By default it cuts a long prompt and says so only in its log.
    if dialect.has(Feature::KeepWholePrompt) {
        body["truncate"] = false.into();
        body["shift"] = false.into();
    }
    if offer.shaped {
        if dialect.has(Feature::JsonSchema) {
            body["format"] = request.schema.clone();
        } else if dialect.has(Feature::JsonMode) {
            body["format"] = "json".into();
        }
    }
    body
}

pub(super) fn absorb(line: &Value, reply: &mut Reply) {
    reply.began |= line["message"].is_object();
    reply.text.push_str(text(&line["message"]["content"]));
    chat::absorb_reasoning(&line["message"], reply);
    chat::calls(&line["message"]).for_each(|call| reply.calls.begin(call));
    if line["done"] == true {
        raise(&mut reply.tokens.input, &line["prompt_eval_count"]);
        raise(&mut reply.tokens.output, &line["eval_count"]);
        reply.stop_for(text(&line["done_reason"]));
        (reply.complete, reply.closed) = (true, true);
    }
}
