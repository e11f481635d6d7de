//! The script for when any sound review will do.

use serde_json::json;

use super::call::Call;
use super::reply::Reply;

/// Reports one minor finding on the first added line of the prompt, or nothing where there is none.
/// It gives no verdict when asked to verify.
pub fn default_script(call: &Call) -> Reply {
    if call.pass == "verify" {
        return Reply::text(json!({ "verdicts": [] }).to_string());
    }
    let Some((file, line, quote)) = first_added_line(&call.prompt) else {
        return Reply::clean();
    };
    Reply::findings(vec![json!({
        "label": "minor", "file": file, "side": "new", "line_start": line, "line_end": null,
        "quote": quote, "title": format!("Look at this line again for {}", call.pass),
        "body": "It could be clearer.", "suggestion": null, "confidence": 0.9,
    })])
}

/// A file opens with `=== "PATH" (…)`, and an added line reads `+NUMBER|CODE`.
fn first_added_line(prompt: &str) -> Option<(String, u32, &str)> {
    let mut file: Option<String> = None;
    prompt.lines().find_map(|row| {
        if let Some(header) = row.strip_prefix("=== ") {
            file =
                serde_json::Deserializer::from_str(header).into_iter().next().and_then(Result::ok);
        }
        let (number, code) = row.strip_prefix('+')?.split_once('|')?;
        let quote = code.contains(char::is_alphanumeric).then_some(code)?;
        Some((file.clone()?, number.parse().ok()?, quote))
    })
}
