//! Replies as models really write them.

use serde_json::{Value, json};

use super::*;
use crate::samples::{brief, dossier, entry, read_entries};

/// `@A` and `@B` stand for findings, and `@R` for a whole reply with the first.
fn read_text(template: &str) -> Reading {
    let finding = |title| entry(json!({"title": title, "file": "src/cart.py"})).to_string();
    let text = template.replace("@R", r#"{"summary": "Fine.", "findings": [@A]}"#);
    read(
        &text.replace("@A", &finding("A")).replace("@B", &finding("B")),
        false,
        &dossier(),
        &[],
        &brief(),
    )
}

fn check(cases: &[(&str, &str)], flaw: Option<Flaw>) {
    for (template, want) in cases {
        let reading = read_text(template);
        let titles: String = reading.findings.iter().map(|f| f.title.as_str()).collect();
        assert_eq!((titles.as_str(), reading.flaw), (*want, flaw), "{template}");
    }
}

#[test]
fn a_usable_answer_is_used_however_it_is_dressed() {
    let schema = format!("{}\n@R", crate::schema::schema(&dossier()));
    let format = format!("{}\n@R", crate::prompt(&dossier(), &brief(), 4_096).system);
    let cases = [
        ("\u{feff}Hello!\n```json\n@R\n```\nBye [1].", "A"),
        (r#"<think>first guess {"findings": []}, but look at line 9</think>@R"#, "A"),
        (r#"<THINKING>{"findings": [@B]}</THINKING>@R"#, "A"),
        (r#"Maybe {"findings": [@B]}.</think>@R"#, "A"),
        (r#"<think>Maybe {"findings": [@B]}. No: @R"#, "A"),
        (r#"<think>{"findings": [@B, {"title": "hm</think> So: @R"#, "A"),
        (r#"{"summary": "<think> ``` </think> {\"findings\": []}", "findings": [@A]}"#, "A"),
        (r#"The code strips <think>. {"summary": "</think>", "findings": [@A]}"#, "A"),
        (r#"It opens "{" or ['x, and [] too. @R"#, "A"),
        (r#"{"findings": []} @R Or else {"findings": []} @R"#, "A"),
        (r#"@R {"findings": [@B]}"#, "AB"),
        (r#"{"findings": [@A], "findings": []}"#, "A"),
        (&schema, "A"),
        (&format, "A"),
        ("[@A, @B]", "AB"),
        ("@A\n@B", "AB"),
        ("[@R]", "A"),
        (r#""{\"findings\": [{\"label\": \"minor\", \"title\": \"A\"}]}""#, "A"),
        (r#"{"review": @R}"#, "A"),
        (r#"{"findings": [], "issues": [@A]}"#, "A"),
        (r#"{"Findings": @A}"#, "A"),
        (r#"{"findings": "[{\"label\": \"minor\", \"title\": \"A\"}]"}"#, "A"),
        ("{'summary': 'two\nlines \\d', key_concern: None, // why\n findings: [@A,],}", "A"),
        (
            r#"{"findings": [{"label": "minor", "title": "\ud83d\ude00\ud83d\u00e9"}]}"#,
            "😀\u{fffd}é",
        ),
        (r#"{"findings": []}"#, ""),
        ("<think>@R</think>```json\n[ ]\n```", ""),
    ];
    check(&cases, None);
}

#[test]
fn a_reply_with_no_list_is_never_clean() {
    let format = crate::prompt(&dossier(), &brief(), 4_096).system;
    let cases = [
        "Looks good to me! []",
        "{}",
        r#"{"level": "error", "message": "The upstream failed"}"#,
        r#"{"error": {"severity": "high", "title": "Overloaded"}}"#,
        r#"{"error": {"type": "overloaded", "message": "Try later"}}"#,
        r#"{"error": "I could not read it", "findings": []}"#,
        r#"{"summary": "Fine.", "findings": null}"#,
        r#"{"findings": "none"}"#,
        r#"{"findings": [...]}"#,
        r#"<think>first guess {"findings": []}"#,
        "<think>@R, but wait",
        "<think>@R</think>",
        &format,
    ];
    check(&cases.map(|reply| (reply, "")), Some(Flaw::NoList));
    check(&[(r#"{"findings": ["It is bad", 3, null, {}]}"#, "")], Some(Flaw::NoEntry));
}

#[test]
fn a_reply_that_breaks_off_keeps_its_complete_findings() {
    let cases = [
        (r#"{"findings": [@A, @B, {"label": "blocker", "title": "Cut"#, "AB"),
        (r#"[@A, {"label": "blocker", "title": "Cut", "#, "A"),
        (r#"{"findings": ["#, ""),
        (r#"{"findings": []} {"findings": [{"la"#, ""),
        (r#"{"summary": "It gives "x" or {"findings": []}", "findings": [@A]}"#, "A"),
        (r#"{"findings": [@A, {"label": "minor", "body": "a "b" c"}, @B]}"#, "AB"),
    ];
    check(&cases, Some(Flaw::Broken));
}

#[test]
fn one_bad_entry_does_not_cost_the_others() {
    let reading = read_entries(&[entry(json!({})), json!(7), entry(json!({"label": "dire"}))]);
    let counts = (reading.findings.len(), reading.dropped.len(), reading.unlabelled.len());
    assert_eq!((counts, reading.flaw), ((1, 1, 1), None));
}

#[test]
fn fields_are_read_as_the_model_meant_them() {
    let long = "word ".repeat(20);
    for (fields, key, want) in [
        (json!({}), "confidence", json!(0.7)),
        (json!({"confidence": "0.85"}), "confidence", json!(0.85)),
        (json!({"confidence": 85}), "confidence", json!(0.85)),
        (json!({"confidence": "5%"}), "confidence", json!(0.05)),
        (json!({"confidence": "High"}), "confidence", json!(0.9)),
        (json!({"confidence": 4}), "confidence", json!(0.7)),
        (json!({"confidence": "NaN"}), "confidence", json!(0.7)),
        (json!({"confidence": 1e300}), "confidence", json!(1.0)),
        (json!({"label": " **Blocker** "}), "label", json!("blocker")),
        (json!({"label": null, "severity": "HIGH"}), "severity", json!(4)),
        (json!({"label": "bug", "severity": "blocker"}), "label", json!("blocker")),
        (json!({"category": "Missing_Tests"}), "category", json!("missing-test")),
        (json!({"category": "Off by one"}), "category", json!("off-by-one")),
        (json!({"pass": "checks"}), "pass", json!("correctness")),
        (json!({"title": null, "body": null, "message": "Bad. Very."}), "title", json!("Bad")),
        (json!({"title": long}), "title", json!(format!("{}word…", "word ".repeat(14)))),
        (json!({"title": long}), "body", json!(format!("{}\n\nIt fails.", long.trim()))),
        (
            json!({"title": "\u{1b}[2Ja\u{1b}]8;;x\u{1b}\\b\u{9b}0m\r\u{202e}\nc\u{7}"}),
            "title",
            json!("ab c"),
        ),
    ] {
        let finding = read_entries(&[entry(fields.clone())]).findings.remove(0);
        assert_eq!(json!(finding)[key], want, "{fields}");
    }
}

#[test]
fn a_secret_is_masked_in_every_field_kept_or_dropped() {
    let secret = ["ghp", "_Zx81LmQp0Rt7", "\u{1b}[0m", "Vb3NcK5dWy9HsE2uJf6GaT4o"].concat();
    let everywhere =
        |keys: &[&str]| entry(keys.iter().map(|key| (*key, secret.as_str())).collect::<Value>());
    let findings = [
        everywhere(&["title", "body", "category", "suggestion"]),
        everywhere(&["label", "file", "quote", "suggestion"]),
    ];
    let reply = json!({"summary": secret, "key_concern": secret, "findings": findings});
    let reading = read_text(&reply.to_string());
    assert_eq!((reading.findings.len(), reading.dropped.len()), (1, 1));
    assert!(!format!("{reading:?}").to_lowercase().contains("zx81lm"), "{reading:?}");
}

#[test]
fn of_thousands_of_findings_the_most_severe_are_kept() {
    let mut entries: Vec<_> =
        (0..3_000).map(|n| entry(json!({"label": "minor", "title": format!("N{n}")}))).collect();
    entries.push(entry(json!({"label": "blocker"})));
    let reading = read_entries(&entries);
    assert_eq!(
        (reading.findings[0].label.as_str(), reading.findings.len()),
        ("blocker", MAX_FINDINGS)
    );
    assert_eq!((reading.unchecked, reading.serious_unchecked), (3_001 - MAX_FINDINGS, false));
}

#[test]
fn huge_and_deep_replies_are_refused() {
    for piece in ["[", "{\"a\":", "[\"", "['", "[//", "<think>", "{\"</think>{", "[0,"] {
        assert!(read_text(&piece.repeat((128 << 10) / piece.len())).flaw.is_some(), "{piece}");
    }
}

#[test]
fn no_mangled_reply_panics_or_places_a_finding_on_other_code() {
    let sound = entry(json!({"file": "src/cart.py", "line_start": 5, "line_end": 6,
        "quote": "+5|if not items:\n...return None", "suggestion": "é", "confidence": 0.9}));
    let reply: Vec<char> =
        json!({"summary": "é", "findings": [sound]}).to_string().chars().collect();
    let noise = [
        "\"",
        "\\",
        "\\u",
        "\\ud83d",
        "é",
        "…",
        "{",
        "]",
        "</think>",
        "```",
        "9999999999",
        "-",
        "\\n",
        "\u{1b}",
    ];
    let cart = dossier().bundle.files.remove(1);
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..3_000 {
        let mut text = reply.clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..text.len());
            let end = text.len().min(at + rng.usize(..3));
            text.splice(at..end, noise[rng.usize(..noise.len())].chars());
        }
        for finding in read_text(&String::from_iter(text)).findings {
            if let Some(quote) = finding.quote {
                let first = cart.lines().into_iter().find(|line| line.new == finding.line_start);
                assert_eq!(quote.lines().next(), first.map(|line| line.text));
            }
        }
    }
}
