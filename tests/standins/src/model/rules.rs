//! The rules that the real providers hold a request to.

use serde_json::Value;

use super::call::{Call, Protocol};
use super::tools;

pub(super) type Verdict = Result<(), String>;

/// What one provider or the other refuses in a schema.
const BANNED_KEYWORDS: &[&str] = &[
    "oneOf",
    "allOf",
    "not",
    "if",
    "patternProperties",
    "uniqueItems",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "maxItems",
];

/// The first rule that the request breaks.
pub(super) fn check(call: &Call, body: &Value) -> Verdict {
    require(!call.review.is_empty(), "X-Conclave-Review is missing")?;
    require(!call.pass.is_empty(), "X-Conclave-Pass is missing")?;
    require(
        call.header("content-type") == Some("application/json"),
        "the content type is not JSON",
    )?;
    require(body["model"].as_str().is_some_and(|name| !name.is_empty()), "model is missing")?;
    tools::check(call.protocol, body)?;
    match call.protocol {
        Protocol::Anthropic => anthropic(call, body),
        Protocol::OpenAi => openai(call, body),
        Protocol::Ollama => ollama(body),
    }
}

/// The key, from a header that the protocol reads.
pub(super) fn key(call: &Call) -> Option<&str> {
    let own_header = match call.protocol {
        Protocol::Anthropic => call.header("x-api-key"),
        Protocol::OpenAi if call.path.starts_with("/openai/") => call.header("api-key"),
        Protocol::OpenAi | Protocol::Ollama => None,
    };
    own_header.or_else(|| call.header("authorization")?.strip_prefix("Bearer "))
}

pub(super) fn sets(value: &Value, parameter: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| sets(item, parameter)),
        Value::Object(fields) if !fields.contains_key("properties") => {
            fields.iter().any(|(name, value)| name == parameter || sets(value, parameter))
        }
        _ => false,
    }
}

fn anthropic(call: &Call, body: &Value) -> Verdict {
    let version = call.header("anthropic-version");
    require(
        matches!(version, Some("2026-10-21" | "2023-06-01")),
        "the version header is missing or unknown",
    )?;
    only(
        body,
        &[
            "model",
            "max_tokens",
            "system",
            "messages",
            "stream",
            "output_config",
            "tools",
            "tool_choice",
            "metadata",
        ],
    )?;
    only(&body["output_config"], &["effort", "format"])?;
    require(
        body["max_tokens"].as_u64().is_some_and(|limit| limit > 0),
        "the output limit is missing",
    )?;
    conversation(items(&body["messages"]))?;
    let blocks = items(&body["messages"]).iter().flat_map(|message| items(&message["content"]));
    let breakpoints =
        blocks.chain(items(&body["system"])).filter(|block| block["cache_control"].is_object());
    require(breakpoints.count() <= 4, "there are more than four cache breakpoints")?;
    let format = &body["output_config"]["format"];
    if format.is_null() {
        return Ok(());
    }
    require(format["type"] == "json_schema", "the output's type is unknown")?;
    schema(&format["schema"])
}

fn openai(call: &Call, body: &Value) -> Verdict {
    let limits = ["max_tokens", "max_completion_tokens"];
    only(
        body,
        &[
            "model",
            "messages",
            "stream",
            "stream_options",
            "response_format",
            "tools",
            "tool_choice",
            limits[0],
            limits[1],
        ],
    )?;
    require(limits.iter().any(|limit| body[limit].is_null()), "both output limits are set")?;
    require(
        body["stream_options"].is_null() || body["stream"] == true,
        "usage is asked of a plain answer",
    )?;
    require(
        !call.path.contains("/deployments/") || call.path.contains("api-version="),
        "a deployment's URL lacks api-version",
    )?;
    chat(body)?;
    let format = &body["response_format"];
    match format["type"].as_str() {
        None => Ok(()),
        Some("json_object") => {
            require(call.prompt.to_lowercase().contains("json"), "the prompt does not ask for JSON")
        }
        Some("json_schema") => {
            require(format["json_schema"]["name"].is_string(), "the output's shape has no name")?;
            schema(&format["json_schema"]["schema"])
        }
        Some(_) => Err("the output's type is unknown".into()),
    }
}

fn ollama(body: &Value) -> Verdict {
    only(
        body,
        &["model", "messages", "stream", "format", "options", "truncate", "shift", "tools"],
    )?;
    only(&body["options"], &["num_ctx", "num_predict"])?;
    require(
        body["options"]["num_ctx"].is_u64(),
        "num_ctx is missing, so a long prompt would be cut",
    )?;
    chat(body)?;
    if body["format"].is_object() { schema(&body["format"]) } else { Ok(()) }
}

fn chat(body: &Value) -> Verdict {
    let messages = items(&body["messages"]);
    let is_sound = |message: &Value| {
        let content = &message["content"];
        content.is_string() || (content.is_null() && message["tool_calls"].is_array())
    };
    require(messages.iter().all(is_sound), "content is not a string")?;
    match messages {
        [first, rest @ ..] if first["role"] == "system" => conversation(rest),
        _ => conversation(messages),
    }
}

fn conversation(messages: &[Value]) -> Verdict {
    let is_text = |text: &Value| text.as_str().is_some_and(|text| !text.trim().is_empty());
    let mut last = "assistant";
    for message in messages {
        let role = message["role"].as_str().unwrap_or_default();
        let may_follow = matches!(
            (last, role),
            ("assistant" | "tool", "user" | "tool") | ("user" | "tool", "assistant")
        );
        require(may_follow, "the user and the assistant do not take turns")?;
        last = role;
        let blocks = items(&message["content"]);
        let is_full = |block: &Value| block["type"] != "text" || is_text(&block["text"]);
        let has_content =
            is_text(&message["content"]) || (!blocks.is_empty() && blocks.iter().all(is_full));
        require(has_content || message["tool_calls"].is_array(), "a message or a block is blank")?;
    }
    require(last != "assistant", "the last message is not the user's")
}

/// Holds a schema to both vendors' rules. The complaints avoid the words that a client falls back on.
fn schema(root: &Value) -> Verdict {
    require(root["type"] == "object", "the reply's shape is not an object")?;
    let mut nodes = vec![root];
    while let Some(node) = nodes.pop() {
        if let Some(keyword) = BANNED_KEYWORDS.iter().find(|keyword| node.get(keyword).is_some()) {
            return Err(format!("the reply's shape uses {keyword}"));
        }
        require(node["$ref"] != "#", "the reply's shape is recursive")?;
        if node["type"] == "object" || node["properties"].is_object() {
            require(
                node["additionalProperties"] == false,
                "an object allows additional properties",
            )?;
        }
        for (name, property) in node["properties"].as_object().into_iter().flatten() {
            let is_required = items(&node["required"]).iter().any(|required| required == name);
            require(is_required, &format!("the property {name} is not required"))?;
            nodes.push(property);
        }
        nodes.extend(
            node["$defs"].as_object().into_iter().flat_map(|definitions| definitions.values()),
        );
        nodes.extend(items(&node["anyOf"]).iter().chain(node.get("items")));
    }
    Ok(())
}

fn only(object: &Value, allowed: &[&str]) -> Verdict {
    let mut names = object.as_object().into_iter().flat_map(|fields| fields.keys());
    names
        .find(|name| !allowed.contains(&name.as_str()))
        .map_or(Ok(()), |name| Err(format!("{name} is not allowed")))
}

pub(super) fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
