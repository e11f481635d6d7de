//! Reports to render.

use conclave_core::report::{Action, PullRequestReport, Report};
use serde_json::{Value, json};

fn report(mut fields: Value, files: &[&str]) -> Report {
    let file = |path| json!({"path": path, "status": "modified", "added": 3, "deleted": 1});
    let title = fields["title"].take();
    fields["change"] = json!({"title": title, "files": files.iter().map(file).collect::<Vec<_>>()});
    fields["versions"] = json!({"program": "0.1.0", "prompts": "p1", "settings": "s1"});
    Report { schema: 1, profile: "four-pass".into(), ..serde_json::from_value(fields).unwrap() }
}

/// A partial review with a finding of each shape.
pub(super) fn busy() -> Report {
    let long: Vec<_> = (1..=14).map(|n| format!("\t\t\tstep({n});")).collect();
    let long = format!("\t\t\tlet 名前 = \"{}\";\n{}", "語".repeat(160), long.join("\n"));
    let failure = "the endpoint answered 500 three times";
    let fields = json!({
        "id": "r1", "title": "Add discounts to the cart", "state": "done", "coverage": "partial",
        "model": "anthropic/example", "action": "REQUEST_CHANGES", "blocking": ["logic-001"],
        "reason": "1 blocking finding; security did not read every file",
        "warnings": [".conclave.yml:4: unknown key `max_nit`: did you mean `max_nits`?"],
        "findings": [
            {"id": "logic-001", "pass": "correctness", "label": "critical", "severity": 4,
             "category": "edge-case", "file": "src/cart.py", "line_start": 98, "line_end": 100,
             "quote": "    total = sum(prices)\n    mean = total / len(prices)\n    return mean",
             "suggestion": "    total = sum(prices)\n    mean = total / len(prices) if prices else 0\n    return mean",
             "title": "Guard `mean_price` against an empty cart", "confidence": 0.95,
             "body": "An empty cart divides by zero, and the checkout page answers 500 to every new visitor:\n\n```python\n>>> mean_price([])\nZeroDivisionError\n```\n\nTwo callers reach it:\n- `checkout`, which renders the summary before the visitor has added any item at all\n- the **nightly** report",
             "related_to": ["arch-002"], "fingerprint": "f1"},
            {"id": "logic-002", "pass": "correctness", "label": "major", "severity": 3, "side": "old",
             "file": "src/año 2.py", "line_start": 7, "line_end": 7, "quote": "check_owner(cart)",
             "title": "Keep the ownership check", "body": "Nothing else checks the owner.",
             "confidence": 0.8, "fingerprint": "f2"},
            {"id": "arch-001", "pass": "architecture", "label": "minor", "severity": 2,
             "title": "Keep pricing out of the cart", "body": "Discounts now live in two modules.",
             "confidence": 0.7, "fingerprint": "f3"},
            {"id": "conv-001", "pass": "conventions", "label": "nitpick", "severity": 1,
             "file": "src/steps.rs", "line_start": 1, "line_end": 15, "quote": long,
             "title": "Use a loop", "confidence": 0.75, "fingerprint": "f4"},
            {"id": "conv-002", "pass": "conventions", "label": "nitpick", "severity": 1,
             "rule": "no-todo", "file": "src/cart.py", "line_start": 3, "line_end": 3, "suggestion": "",
             "title": "Link a ticket", "confidence": 1.0, "fingerprint": "f5",
             "suppressed": true, "suppressed_by": "suppressions: legacy code"},
        ],
        "dropped": [{"title": "Fix the widget", "reason": "the file does not exist"}],
        "passes": [
            {"name": "checks", "status": "completed"},
            {"name": "architecture", "status": "completed",
             "summary": "Pricing moves into the cart. Otherwise it looks good."},
            {"name": "correctness", "status": "completed", "key_concern": "The empty cart.",
             "summary": "The arithmetic holds except for an empty cart, which no test covers."},
            {"name": "security", "status": "error", "error": failure},
            {"name": "conventions", "status": "completed", "summary": "No style issues found."},
        ],
        "excluded": [{"path": "logo.png", "reason": "binary"}],
        "unreviewed": [{"path": "src/steps.rs", "pass": "security", "reason": failure}],
        "totals": {"blocker": 0, "critical": 1, "major": 1, "minor": 1, "nitpick": 1},
        "usage": {"calls": 4, "input_tokens": 18200, "cached_tokens": 12000, "output_tokens": 950,
                  "cost_usd": 0.0412},
    });
    report(fields, &["src/cart.py", "src/año 2.py", "src/steps.rs", "logo.png"])
}

pub(super) fn clean() -> Report {
    let fields = json!({
        "title": "Fix a typo", "state": "done", "coverage": "complete", "model": "ollama/example",
        "action": "APPROVE", "reason": "every pass read every file",
        "passes": [{"name": "correctness", "status": "completed", "summary": "Looks good."}],
        "usage": {"calls": 1, "input_tokens": 900, "cached_tokens": 0, "output_tokens": 40},
    });
    report(fields, &["README.md"])
}

pub(super) fn without_a_model() -> Report {
    let fields = json!({
        "title": "", "state": "done", "coverage": "partial",
        "reason": "no model is named, so only the deterministic checks ran",
        "passes": [{"name": "checks", "status": "completed"},
                   {"name": "security", "status": "skipped", "summary": "No model is named."}],
    });
    report(fields, &["a.rs", "b.rs"])
}

/// The review of a pull request in advisory mode, whose first two findings are on the diff.
pub(super) fn on_a_pull_request(mut report: Report) -> Report {
    report.findings.iter_mut().take(2).for_each(|finding| finding.inline = true);
    report.change.head = Some("0123456789abcdef0123456789abcdef01234567".into());
    report.pull_request = Some(PullRequestReport {
        repository: "acme/shop".into(),
        number: 7,
        posts_as: Action::CommentOnly,
        ..PullRequestReport::default()
    });
    report
}

/// Has `text` in every field that a change, a model or a settings file can fill.
pub(super) fn filled_with(text: &str) -> Report {
    let fields = json!({
        "title": text, "state": "done", "model": text, "reason": text, "warnings": [text],
        "findings": [{"id": text, "pass": text, "label": text, "category": text, "file": text,
                      "line_start": 1, "line_end": 1, "quote": text, "title": text, "body": text,
                      "suggestion": format!("{text}!"), "related_to": [text]}],
        "passes": [{"name": text, "status": "completed", "summary": text, "key_concern": text},
                   {"name": "security", "status": "error", "error": text}],
        "excluded": [{"path": text, "reason": text}],
        "unreviewed": [{"path": text, "pass": text, "reason": text}],
        "totals": {text: 1},
        "usage": {"calls": 1, "input_tokens": 1, "cached_tokens": 0, "output_tokens": 1},
    });
    report(fields, &[text])
}
