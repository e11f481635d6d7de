//! The operator's policy, and the settings of subfolders.

mod folders;
mod mandatory;

use conclave_standins::{Call, Reply, default_script};
use serde_json::{Value, json};

use crate::support::*;

const LOGIN: &str = "def log_in(name):\n    return eval(name)\n";

/// The pass `security` blocks on `auth/login.py`, if it is shown that and has its own prompt.
fn finds_the_injection(call: &Call) -> Reply {
    let is_shown = call.prompt.contains("eval(name)") && !call.prompt.contains("Find nothing.");
    match call.pass.as_str() {
        "security" if is_shown => Reply::findings(vec![json!({
            "label": "blocker", "category": "injection", "file": "auth/login.py", "line_start": 1,
            "quote": "def log_in(name):", "title": "Do not run the caller's name as code",
            "body": "Whoever logs in can run anything.", "confidence": 0.9,
        })]),
        "verify" => default_script(call),
        _ => Reply::clean(),
    }
}

fn warnings(report: &Value) -> String {
    report["warnings"].to_string()
}
