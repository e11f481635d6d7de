//! What OpenAI's and Ollama's chat APIs have in common: messages, tools and calls.

use serde_json::{Map, Value, json};

use super::{Offer, Protocol, append, items, message, text};
use crate::calls::Draft;
use crate::dialect::{Dialect, Feature};
use crate::exchange::{Request, ToolUse, Turn};
use crate::reply::Reply;

/// The fields in which servers give reasoning. Some want it back for as long as tools are called.
const REASONING: [&str; 3] = ["reasoning_content", "reasoning", "thinking"];
/// OpenRouter's signed reasoning.
const DETAILS: &str = "reasoning_details";

/// Plain strings throughout, which every chat server takes.
pub(super) fn messages(
    request: &Request<'_>,
    dialect: Dialect,
    offer: Offer,
    protocol: Protocol,
) -> Vec<Value> {
    let Request { system, shared, own, .. } = *request;
    let mut messages = if system.is_empty() {
        vec![message("user", [shared, own].concat())]
    } else if dialect.has(Feature::SystemRole) {
        vec![message("system", system), message("user", [shared, own].concat())]
    } else {
        vec![message("user", [system, "\n\n", shared, own].concat())]
    };
    for turn in offer.turns(request).iter() {
        match turn {
            Turn::Model(said) => messages.push(message("assistant", said.as_str())),
            Turn::User(said) => {
                let follows_result = messages.last().is_some_and(|last| last["role"] == "tool");
                if follows_result && !dialect.has(Feature::UserAfterTool) {
                    messages.push(message("assistant", "I have read the results."));
                }
                messages.push(message("user", said.as_str()));
            }
            Turn::Tools(tool_use, results) => {
                messages.push(calling(tool_use, dialect, protocol));
                messages.extend(tool_use.calls.iter().zip(results).map(|(call, result)| {
                    let mut message = message("tool", result.marked());
                    message["tool_call_id"] = call.id.as_str().into();
                    if protocol == Protocol::Ollama {
                        message["tool_name"] = call.name.as_str().into();
                    }
                    message
                }));
            }
        }
    }
    messages
}

fn calling(tool_use: &ToolUse, dialect: Dialect, protocol: Protocol) -> Value {
    let is_ollama = protocol == Protocol::Ollama;
    let prose = Some(tool_use.prose()).filter(|prose| is_ollama || !prose.trim().is_empty());
    let mut message = message("assistant", prose);
    for field in REASONING.into_iter().chain([DETAILS]) {
        if let (Some(value), true) = (tool_use.verbatim.get(field), dialect.has(Feature::Reasoning))
        {
            message[field] = value.clone();
        }
    }
    let calls = tool_use.calls.iter().enumerate().map(|(position, call)| {
        let arguments = if is_ollama { call.input() } else { call.input().to_string().into() };
        let function = json!({ "name": call.name, "arguments": arguments });
        let mut sent = json!({ "id": call.id, "type": "function", "function": function });
        let extra = &tool_use.verbatim["extra_content"][position];
        if !extra.is_null() {
            sent["extra_content"] = extra.clone();
        }
        sent
    });
    message["tool_calls"] = calls.collect();
    message
}

pub(super) fn tools(request: &Request<'_>) -> Value {
    request.tools.iter().map(|tool| json!({ "type": "function", "function": tool })).collect()
}

pub(super) fn calls(message: &Value) -> impl Iterator<Item = Draft> {
    items(&message["tool_calls"]).iter().map(|call| {
        let function = &call["function"];
        let draft =
            Draft::new(&call["index"], &call["id"], &function["name"], &function["arguments"]);
        Draft { extra: call["extra_content"].clone(), ..draft }
    })
}

pub(super) fn absorb_reasoning(message: &Value, reply: &mut Reply) {
    reply.reasoning_bytes +=
        REASONING.iter().map(|field| text(&message[field]).len()).max().unwrap_or(0);
    for field in REASONING.into_iter().filter(|field| !text(&message[field]).is_empty()) {
        append(reply.reasoning.entry(field).or_insert(Value::Null), &message[field]);
    }
    for detail in items(&message[DETAILS]).iter().filter(|detail| detail.is_object()) {
        reply.kept_bytes += detail.to_string().len();
        let goes_on = |last: &&mut Value| {
            last["type"] == detail["type"]
                && last["index"] == detail["index"]
                && detail.get("data").is_none()
        };
        match reply.blocks.last_mut().filter(goes_on) {
            Some(last) => {
                for part in ["text", "summary", "signature"] {
                    if detail[part].is_string() {
                        append(&mut last[part], &detail[part]);
                    }
                }
            }
            None => reply.blocks.push(detail.clone()),
        }
    }
}

/// All of the model's message but the calls themselves.
pub(super) fn verbatim(reply: &Reply, extras: Vec<Value>) -> Value {
    let mut fields: Map<String, Value> = reply.reasoning.clone();
    if !reply.text.is_empty() {
        fields.insert("content".into(), reply.text.as_str().into());
    }
    if !reply.blocks.is_empty() {
        fields.insert(DETAILS.into(), reply.blocks.clone().into());
    }
    if extras.iter().any(|extra| !extra.is_null()) {
        fields.insert("extra_content".into(), extras.into());
    }
    if fields.is_empty() { Value::Null } else { fields.into() }
}
