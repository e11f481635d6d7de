//! Where findings land, for each way in which models name a place.

use conclave_core::finding::Side;
use serde_json::{Value, json};

use crate::samples::{entry, read_entries};

const CART: &str = "src/cart.py";

fn place(fields: Value) -> String {
    let reading = read_entries(&[entry(fields)]);
    let [finding] = &reading.findings[..] else { return reading.dropped[0].reason.clone() };
    let lines = finding.line_start.zip(finding.line_end).map(|(a, b)| format!(":{a}-{b}"));
    let side = if finding.side == Side::Old { " old" } else { "" };
    format!("{}{}{side}", finding.file.as_deref().unwrap_or("change"), lines.unwrap_or_default())
}

#[test]
fn the_quote_decides_the_place() {
    for (quote, line, want) in [
        ("    amount = 0", 77, ":2-2"),
        ("amount=0", 0, ":2-2"),
        ("if not items: return None", 1, ":5-6"),
        ("if not items:\r\n\treturn None\r\n", 1, ":5-6"),
        ("if not items:\\n    return None", 1, ":5-6"),
        ("return None", 7, ":6-6"),
        ("return None", 11, ":12-12"),
        ("+12|        return None", 0, ":12-12"),
        ("+6|        return None\n 7|    return amount", 1, ":6-7"),
        ("2: amount = 0", 0, ":2-2"),
        ("+    if not items:\n+        return None", 0, ":5-6"),
        ("-        check_stock(item)\n+        amount += item.price * item.count", 4, ":4-4"),
        ("```python\namount = 0\n```", 0, ":2-2"),
        ("`amount = 0`", 0, ":2-2"),
        ("\u{1b}[1mamount = 0\u{1b}[0m", 0, ":2-2"),
        ("item.price", 1, ":4-4"),
        ("db.execute(...cart.total)", 1, ":10-10"),
        ("def total(items):\n    # ...\n    return amount", 1, ":1-7"),
        ("def save(cart):\n    if cart.locked:", 8, ":8-11"),
        ("check_stock(item)", 9, ":4-4 old"),
        ("-4|        check_stock(item)", 0, ":4-4 old"),
    ] {
        let found = place(json!({"file": CART, "quote": quote, "line_start": line}));
        assert_eq!(found, format!("{CART}{want}"), "{quote}");
    }
}

#[test]
fn an_invented_quote_is_dropped_whatever_its_line() {
    for quote in [
        "amount = 1",
        "mount = 0",
        "=",
        "...",
        "amount = 0\nlaunch()",
        "return amount ... amount = 0",
    ] {
        let found = place(json!({"file": CART, "quote": quote, "line_start": 7}));
        assert_eq!(found, "its quote is not in the code under review", "{quote}");
    }
}

#[test]
fn a_path_is_read_as_the_model_meant_it() {
    for path in [
        "./src/pay.rs",
        "b/src/pay.rs",
        "src\\pay.rs",
        "a/src/bill.rs",
        "pay.rs",
        "/repo/src/pay.rs",
        "`src/pay.rs`",
        "SRC/Pay.rs",
        "src/pay.rs:11",
    ] {
        assert_eq!(place(json!({"file": path, "line_start": 11})), "src/pay.rs:11-11", "{path}");
    }
    for path in ["src/example/widget.rs", "lib/src/pay.rs", "ay.rs", "src", "/"] {
        let found = place(json!({"file": path, "quote": "charge(card, fee);"}));
        assert_eq!(found, "its file is not among those under review", "{path}");
    }
}

#[test]
fn a_place_may_be_given_in_part() {
    let pay = "src/pay.rs";
    for (fields, want) in [
        (json!({}), "change"),
        (json!({"file": "N/A", "line_start": 0, "quote": " "}), "change"),
        (json!({"file": pay}), pay),
        (json!({"file": "src/pay.rs:11"}), "src/pay.rs:11-11"),
        (json!({"path": pay, "line": "18"}), "src/pay.rs:18-18"),
        (json!({"file": pay, "line_start": "L10-L12"}), "src/pay.rs:10-12"),
        (json!({"file": pay, "lineStart": 12.0, "lineEnd": 10}), "src/pay.rs:10-12"),
        (json!({"file": pay, "line_start": 11, "line_end": 1e30}), "src/pay.rs:11-11"),
        (json!({"file": pay, "line_start": 99, "line_end": 120}), "src/pay.rs:99-100"),
        (
            json!({"file": pay, "line_start": 101}),
            "it has no quote, and no line 101 is known in its file",
        ),
        (
            json!({"file": CART, "line_start": 13}),
            "it has no quote, and no line 13 is known in its file",
        ),
        (json!({"file": CART, "side": "LEFT", "line_start": 4}), "src/cart.py:4-4 old"),
        (json!({"file": CART, "side": "old", "line_start": 5}), "src/cart.py:7-7"),
        (json!({"file": CART, "side": "old", "quote": "return amount"}), "src/cart.py:7-7"),
        (json!({"file": CART, "lines": [5, 6], "quote": "if not items:"}), "src/cart.py:5-6"),
        (json!({"file": "old/cart.py", "line_start": 2}), "old/cart.py:2-2 old"),
        (json!({"file": "cart.py", "line_start": 2}), "its file name fits several files"),
        (json!({"file": "cart.py", "quote": "amount = 0"}), "src/cart.py:2-2"),
        (json!({"quote": "charge(card, fee);"}), "src/pay.rs:11-11"),
        (
            json!({"quote": "import_rates();"}),
            "its quote is in several files, and it does not say which",
        ),
        (json!({"line_start": 2}), "it gives a line but neither a file nor a quote"),
    ] {
        assert_eq!(place(fields.clone()), want, "{fields}");
    }
}

#[test]
fn the_quote_becomes_the_real_lines() {
    let reading = read_entries(&[entry(json!({"quote": "items: return None"}))]);
    assert_eq!(
        reading.findings[0].quote.as_deref(),
        Some("    if not items:\n        return None")
    );
}

#[test]
fn a_suggestion_stays_only_where_it_can_be_applied() {
    let fix = "    amount = 1";
    // The quote, the suggestion, what is left of it, and whether it moved to the body.
    for (quote, suggestion, want, in_body) in [
        ("amount = 0", fix, Some(fix), false),
        ("amount = 0", "```py\n    amount = 1\n```", Some(fix), false),
        ("amount = 0", "+2|    amount = 1\n", Some(fix), false),
        ("amount = 0", "    amount = 0 ", None, false),
        ("check_stock(item)", fix, None, false),
        ("token = \"[masked secret]\"", "token = env()", None, false),
        ("item.price", "item.cost", None, true),
        ("item.price", "amount += item.cost", Some("amount += item.cost"), false),
        ("", fix, None, true),
    ] {
        let fields = json!({"file": CART, "quote": quote, "suggestion": suggestion});
        let finding = read_entries(&[entry(fields)]).findings.remove(0);
        let got = (finding.suggestion.as_deref(), finding.body.contains(suggestion));
        assert_eq!(got, (want, in_body), "{suggestion}");
    }
}
