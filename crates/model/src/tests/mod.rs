//! The client against the stand-in, and what the tests share.

mod answers;
mod chains;
mod credentials;
mod dialects;
mod failures;
mod recordings;
mod rejections;
mod setup;
mod tools;
mod waiting;
mod without_tools;

use std::time::Duration;

use conclave_core::job::ReviewId;
use conclave_standins::{Call, ModelStandin, Reply};
use serde_json::{Value, json};

use crate::{Answer, Model, ModelError, ModelSettings, Request, Tool, ToolResult, Turn};

const PROVIDERS: [&str; 4] = ["anthropic/m", "openai/m", "azure/m", "ollama/m"];

fn settings(model: &str, standin: &ModelStandin) -> ModelSettings {
    let url = if model.starts_with("openai/") { standin.openai_url() } else { standin.url() };
    ModelSettings {
        base_url: Some(url),
        first_backoff: Duration::from_millis(1),
        ..ModelSettings::new(model)
    }
}

fn client(model: &str, standin: &ModelStandin) -> Model {
    Model::new(settings(model, standin)).unwrap()
}

fn schema() -> Value {
    json!({
        "type": "object", "properties": { "summary": { "type": "string" } },
        "required": ["summary"], "additionalProperties": false,
    })
}

async fn ask(model: &Model) -> Result<Answer, ModelError> {
    ask_about(model, "security", "The change. ", &[]).await
}

async fn ask_about(
    model: &Model,
    pass: &str,
    shared: &str,
    turns: &[Turn],
) -> Result<Answer, ModelError> {
    let request = Request {
        review: &ReviewId("r1".into()),
        pass,
        system: "Answer in JSON.",
        shared,
        own: "Your concern.",
        turns,
        schema: &schema(),
        tools: &[],
        must_answer: false,
        max_output_tokens: 16_000,
    };
    model.ask(request).await
}

async fn ask_with_tools(
    model: &Model,
    turns: &[Turn],
    must_answer: bool,
) -> Result<Answer, ModelError> {
    let parameters = json!({ "type": "object", "properties": { "path": { "type": "string" } } });
    let request = Request {
        review: &ReviewId("r1".into()),
        pass: "security",
        system: "Answer in JSON.",
        shared: "The change. ",
        own: "Your concern.",
        turns,
        schema: &schema(),
        tools: &[Tool { name: "read", description: "Reads a file.", parameters }],
        must_answer,
        max_output_tokens: 16_000,
    };
    model.ask(request).await
}

/// Gives each call `text` as its result, which for all but the first is an error.
fn round(answer: Answer, text: &str) -> Turn {
    let tool_use = answer.tool_use.unwrap();
    let result = |position| ToolResult { text: text.into(), is_error: position > 0 };
    let results = (0..tool_use.calls.len()).map(result).collect();
    Turn::Tools(tool_use, results)
}

/// Asks once of a server that gives `replies` in turn, and then the last one again.
async fn exchange(model: &str, replies: &[Reply]) -> (Result<Answer, ModelError>, Vec<Call>) {
    let standin = scripted(replies);
    let outcome = ask(&client(model, &standin)).await;
    assert_eq!(standin.violations(), [""; 0]);
    (outcome, standin.calls())
}

fn scripted(replies: &[Reply]) -> ModelStandin {
    let replies = replies.to_vec();
    ModelStandin::start(move |call| replies[call.nth.min(replies.len() - 1)].clone())
}

fn error(status: u16, message: &str) -> Reply {
    Reply::status(status, json!({ "error": { "message": message } }))
}
