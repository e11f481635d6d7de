//! The script for when any sound review will do.

use serde_json::{Value, json};

use super::call::Call;
use super::reply::Reply;

/// Reports one slight finding on the first added line of the prompt, or nothing where there is
/// none, with the profile's fields and the parts that are asked for. The only verdict that it gives
/// is to refute a claim whose quoted code is gone.
///
/// It reads the format from the prompt, since a request that offers tools may carry no schema.
pub fn default_script(call: &Call) -> Reply {
    let has_line = |line: &str| call.prompt.lines().any(|row| row == line);
    if call.pass == "verify" || has_line("# The claims") {
        let claims = call.prompt.lines().filter_map(|row| serde_json::from_str::<Value>(row).ok());
        let gone = claims.filter(|it| it["quote"].is_string() && it["line_start"].is_null());
        let refuted = |it: Value| json!({ "id": it["id"], "reason": "The code is gone.", "verdict": "refuted" });
        return Reply::json(json!({ "verdicts": gone.map(refuted).collect::<Vec<_>>() }));
    }
    let place = first_added_line(&call.prompt);
    let mut reply = json!({ "summary": "Read the change.", "key_concern": null, "findings": [] });
    if has_line("Fill in \"slices\".") {
        reply["slices"] = json!([{ "name": "changed state", "about": "What the change writes.", "skipped": null }]);
    }
    if has_line("Fill in \"diagram\".") {
        let (file, line) = place.as_ref().map(|(file, line, _)| (file, line)).unzip();
        reply["diagram"] = json!({
            "boxes": [{ "name": "caller", "file": null, "line": null }, { "name": "change", "file": file, "line": line }],
            "arrows": [{ "from": "caller", "to": "change", "label": "calls" }],
        });
    }
    if let Some((file, line, quote)) = place.filter(|_| !has_line("Report no findings.")) {
        let title = format!("Look at this line again for {}", call.pass);
        let mut finding = json!({
            "label": slight_label(&call.prompt), "file": file, "side": "new", "line_start": line,
            "line_end": null, "quote": quote, "title": title,
            "body": "It could be clearer.", "suggestion": null, "confidence": 0.9,
        });
        for (name, about) in fields(&call.prompt) {
            finding[name] = match about.rsplit_once("one of ") {
                _ if about.ends_with("or null") => Value::Null,
                Some((_, choices)) => json!(choices.split(", ").next()),
                None if has_line(&format!("title: exactly the same as {name}.")) => json!(title),
                None => json!("It could be clearer."),
            };
        }
        reply["findings"] = json!([finding]);
    }
    Reply::json(reply)
}

/// `minor` where the profile has it, else its least severe label.
fn slight_label(prompt: &str) -> &str {
    let labels =
        prompt.lines().find_map(|row| row.strip_prefix("label: one of ")?.strip_suffix('.'));
    let mut labels = labels.unwrap_or("minor").rsplit(", ");
    labels.clone().find(|label| *label == "minor").or(labels.next()).unwrap_or("minor")
}

/// Each is a line that reads `"NAME": ABOUT`.
fn fields(prompt: &str) -> impl Iterator<Item = (&str, &str)> {
    let rows = prompt.lines().skip_while(|row| *row != "Each finding also has these keys:").skip(1);
    rows.map_while(|row| row.strip_prefix('"')?.split_once("\": "))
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
