//! The smallest call that shows an endpoint, a credential and a model's name to be right.

use conclave_core::job::{ReviewId, Usage};
use serde_json::json;

use super::{Client, Miss};
use crate::chain::Blame;
use crate::exchange::{ModelError, Request, Trouble};
use crate::settings::{ModelSettings, for_table};

const OUTPUT_TOKENS: usize = 64;

/// One try, with no code in it. Returns where the model answered.
pub async fn probe(settings: ModelSettings) -> Result<String, ModelError> {
    let (is_in_table, mut usage) = (settings.is_in_table, Usage::default());
    let failure = |trouble, message: String, usage| {
        let message = if is_in_table { for_table(&message) } else { message };
        ModelError { trouble, message, usage }
    };
    let client = Client::new(settings)
        .map_err(|error| failure(Trouble::Permanent, error.to_string(), usage))?;
    let request = Request {
        review: &ReviewId("doctor".into()),
        pass: "doctor",
        system: "Answer in JSON.",
        shared: "This is a test of the connection.",
        own: r#"Reply with {"ok": true}."#,
        turns: &[],
        schema: &json!({
            "type": "object",
            "properties": { "ok": { "type": "boolean" } },
            "required": ["ok"],
            "additionalProperties": false,
        }),
        tools: &[],
        must_answer: true,
        max_output_tokens: OUTPUT_TOKENS,
    };
    let origin = client.endpoint.origin();
    let (trouble, what) = match client.try_once(&request, &[], &mut usage).await {
        Ok(_) => return Ok(origin),
        // A model that reasons may spend so few tokens before it says anything.
        Err(Miss::Failed(it)) if it.blame == Blame::Request && it.trouble == Trouble::Transient => {
            return Ok(origin);
        }
        Err(Miss::Failed(it)) => (it.trouble, it.what),
        Err(Miss::Denied(it)) => (it.trouble, it.what),
    };
    Err(failure(trouble, format!("the model at {origin} {what}"), usage))
}
