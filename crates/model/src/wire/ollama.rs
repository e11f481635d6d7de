//! Ollama's own chat API, the only one of its two that can set the context size.

use serde_json::{Value, json};

use super::{chat_messages, raise, text};
use crate::dialect::{Dialect, Feature};
use crate::exchange::Request;
use crate::reply::Reply;

pub(super) fn body(request: &Request<'_>, dialect: Dialect, context_tokens: usize) -> Value {
    let output_tokens = dialect.output_tokens(request.max_output_tokens);
    let mut body = json!({
        "stream": dialect.has(Feature::Stream),
        "options": { "num_ctx": context_tokens, "num_predict": output_tokens },
    });
    body["messages"] = chat_messages(request, dialect).into();
    // By default it cuts a long prompt and says so only in its log.
    if dialect.has(Feature::KeepWholePrompt) {
        body["truncate"] = false.into();
        body["shift"] = false.into();
    }
    if request.schema.is_object() {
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
    reply.reasoning_bytes += text(&line["message"]["thinking"]).len();
    if line["done"] == true {
        raise(&mut reply.tokens.input, &line["prompt_eval_count"]);
        raise(&mut reply.tokens.output, &line["eval_count"]);
        reply.stop_for(text(&line["done_reason"]));
        (reply.complete, reply.closed) = (true, true);
    }
}
