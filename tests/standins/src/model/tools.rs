//! The tools and tool turns of a request, and the rules that the real providers hold them to.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::call::Protocol;
use super::rules::{Verdict, items, require};

/// A call that the model made earlier, and what it was told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult {
    pub name: String,
    pub arguments: Value,
    pub text: String,
    /// By Anthropic's flag, or elsewhere by a text that starts with `Error: `.
    pub is_error: bool,
}

/// A message that calls tools, and the results that directly follow it.
struct Round<'a> {
    message: &'a Value,
    calls: Vec<&'a Value>,
    results: Vec<&'a Value>,
}

pub(super) fn names(body: &Value) -> Vec<String> {
    items(&body["tools"]).iter().map(|tool| text(&function(tool)["name"]).to_owned()).collect()
}

pub(super) fn may_be_called(body: &Value) -> bool {
    let choice = &body["tool_choice"];
    !items(&body["tools"]).is_empty() && choice != "none" && choice["type"] != "none"
}

pub(super) fn results(body: &Value) -> Vec<ToolResult> {
    let pairs =
        rounds(body).into_iter().flat_map(|round| round.calls.into_iter().zip(round.results));
    let result = |(call, result): (&Value, &Value)| {
        let content = text(&result["content"]);
        let marked = content.strip_prefix("Error: ").filter(|_| result["role"] == "tool");
        ToolResult {
            name: text(&function(call)["name"]).to_owned(),
            arguments: arguments(call),
            text: marked.unwrap_or(content).to_owned(),
            is_error: result["is_error"] == true || marked.is_some(),
        }
    };
    pairs.map(result).collect()
}

pub(super) fn refusal(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Anthropic => "tools: Extra inputs are not permitted",
        Protocol::OpenAi => {
            "\"auto\" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set"
        }
        Protocol::Ollama => "library/m:latest does not support tools",
    }
}

pub(super) fn signature(thinking: &str) -> String {
    let mut hasher = DefaultHasher::new();
    thinking.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

/// It ends in the signature of the reasoning before it, so that a later request shows what it lost.
pub(super) fn call_id(request: &Value, index: usize, reasoning: Option<&str>) -> String {
    let signed = reasoning.map(|thinking| format!("_signed_{}", signature(thinking)));
    format!("call_{}_{index}{}", items(&request["messages"]).len(), signed.unwrap_or_default())
}

/// The complaints avoid the words that a client falls back on.
pub(super) fn check(protocol: Protocol, body: &Value) -> Verdict {
    definitions(protocol, body)?;
    let rounds = rounds(body);
    require(
        rounds.is_empty() || body["tools"].is_array() || protocol == Protocol::Ollama,
        "the history has calls, but no function is defined",
    )?;
    let mut ids = HashSet::new();
    for Round { message, calls, results } in &rounds {
        require(calls.len() == results.len(), "a call is not directly followed by its result")?;
        for (call, result) in calls.iter().zip(results) {
            let id = text(&call["id"]);
            require(!id.is_empty() && ids.insert(id), "a call's id is missing or repeated")?;
            let answered = result.get("tool_use_id").unwrap_or(&result["tool_call_id"]);
            require(answered == id, "a result's id is not its call's")?;
            let is_string = function(call)["arguments"].is_string();
            require(
                arguments(call).is_object() && is_string == (protocol == Protocol::OpenAi),
                "a call's arguments have the wrong type",
            )?;
            if let (Protocol::Anthropic, Some((_, signed))) = (protocol, id.split_once("_signed_"))
            {
                let first = &message["content"][0];
                require(
                    first["signature"] == signed && signature(text(&first["thinking"])) == signed,
                    "a thinking block was dropped or changed",
                )?;
            }
        }
    }
    let parts = items(&body["messages"])
        .iter()
        .flat_map(|message| items(&message["content"]).iter().chain([message]));
    require(parts.filter(|part| is_result(part)).count() == ids.len(), "a result has no call")
}

fn definitions(protocol: Protocol, body: &Value) -> Verdict {
    let is_anthropic = protocol == Protocol::Anthropic;
    let tools = items(&body["tools"]);
    require(body["tools"].is_null() || !tools.is_empty(), "the list of functions is empty")?;
    for tool in tools {
        let shape =
            if is_anthropic { &tool["input_schema"] } else { &tool["function"]["parameters"] };
        require(shape["type"] == "object", "a function's parameters are not an object")?;
        require(is_anthropic || tool["type"] == "function", "a function lacks its type")?;
    }
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let is_name = |name: &String| (1..=64).contains(&name.len()) && name.chars().all(is_plain);
    let names = HashSet::<String>::from_iter(names(body));
    require(
        names.len() == tools.len() && names.iter().all(is_name),
        "a function's name is repeated or not valid",
    )?;
    let Some(choice) = body.get("tool_choice") else { return Ok(()) };
    require(!tools.is_empty(), "a choice is set, but no function is defined")?;
    let unforced = ["auto", "none"]
        .map(|choice| if is_anthropic { json!({ "type": choice }) } else { choice.into() });
    require(unforced.contains(choice), "a call is forced")
}

fn rounds(body: &Value) -> Vec<Round<'_>> {
    let messages = items(&body["messages"]);
    let rounds = messages.iter().enumerate().map(|(position, message)| {
        let blocks = items(&message["content"]).iter().filter(|block| block["type"] == "tool_use");
        let later = &messages[position + 1..];
        let blocks_after = later.first().and_then(|next| next["content"].as_array());
        let parts = blocks_after.map_or(later, Vec::as_slice);
        Round {
            message,
            calls: blocks.chain(items(&message["tool_calls"])).collect(),
            results: parts.iter().take_while(|part| is_result(part)).collect(),
        }
    });
    rounds.filter(|round| !round.calls.is_empty()).collect()
}

fn is_result(part: &Value) -> bool {
    part["type"] == "tool_result" || part["role"] == "tool"
}

/// Anthropic has no wrapper round a definition or a call.
fn function(value: &Value) -> &Value {
    value.get("function").unwrap_or(value)
}

fn arguments(call: &Value) -> Value {
    match &call["function"]["arguments"] {
        Value::Null => call["input"].clone(),
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        object => object.clone(),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
