use conclave_core::change::Limits;
use conclave_core::finding::Severity;
use serde_json::{Value, json};

use super::*;

const DIFF: &str =
    "--- a/src/a b.py\n+++ b/src/a b.py\n@@ -1,2 +1,4 @@\n one\n+two\n+three\n four\n";

fn review(result: Value) -> (Vec<Finding>, usize) {
    let rule = json!({"id": "S1", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "Drop {0} {1}"}}});
    let run = json!({
        "tool": {"driver": {"name": "ruff", "rules": [rule]}},
        "originalUriBaseIds": {"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///repo/"}, "RING": {"uri": "x", "uriBaseId": "RING"}},
        "artifacts": [{"location": {"uri": "src/a%20b.py"}}],
        "results": [result],
    });
    let lints =
        read_sarif(json!({"version": "2.1.0", "runs": [run]}).to_string().as_bytes(), "/repo")
            .unwrap();
    place_lints(lints, &conclave_core::diff::parse(DIFF.as_bytes(), &Limits::default()).unwrap())
}

fn at(location: Value, first: u32, last: u32) -> Value {
    let place =
        json!({"artifactLocation": location, "region": {"startLine": first, "endLine": last}});
    json!({"ruleIndex": 0, "message": {"id": "m", "arguments": ["it"]}, "locations": [{"physicalLocation": place}]})
}

#[test]
fn a_file_is_found_however_the_linter_names_it() {
    for (location, found) in [
        (json!({"uri": "./src/a%20b.py"}), true),
        (json!({"uri": "src\\a b.py"}), true),
        (json!({"uri": "file:///repo/src/a%20b.py"}), true),
        (json!({"uri": "file:///C:/elsewhere/src/a%20b.py"}), true),
        (json!({"uri": "a%20b.py", "uriBaseId": "SRC"}), true),
        (json!({"uri": "src/a%20b.py", "uriBaseId": "%SRCROOT%"}), true),
        (json!({"index": 0}), true),
        (json!({"uri": "file:///repo/other/src/a%20b.py"}), false),
        (json!({"uri": "other/src/a%20b.py"}), false),
        (json!({"uri": "a", "uriBaseId": "RING"}), false),
    ] {
        let (findings, elsewhere) = review(at(location.clone(), 2, 2));
        assert_eq!((findings.len(), elsewhere), (found.into(), (!found).into()), "{location}");
    }
}

#[test]
fn a_result_stands_on_the_added_lines_that_it_touches() {
    let placed = |first, last| review(at(json!({"index": 0}), first, last)).0.pop();
    let finding = placed(1, 3).unwrap();
    assert_eq!(
        (finding.line_start, finding.line_end, finding.quote.as_deref()),
        (Some(2), Some(3), Some("two\nthree"))
    );
    assert_eq!(
        (finding.title.as_str(), finding.rule.as_deref(), finding.severity),
        ("Drop it {1}", Some("S1"), Severity::MAJOR)
    );
    assert_eq!((placed(1, 1), placed(4, u32::MAX)), (None, None));
}

#[test]
fn levels_scores_and_suppressions_are_honoured() {
    for (field, value, severity) in [
        ("level", json!("warning"), Some(Severity::MINOR)),
        ("level", json!("note"), Some(Severity::NITPICK)),
        ("properties", json!({"security-severity": "7.5"}), Some(Severity::CRITICAL)),
        ("suppressions", json!([{"kind": "inSource"}]), None),
        ("suppressions", json!([{"status": "rejected"}]), Some(Severity::MAJOR)),
        ("kind", json!("pass"), None),
    ] {
        let mut result = at(json!({"index": 0}), 2, 2);
        result[field] = value;
        assert_eq!(review(result).0.pop().map(|finding| finding.severity), severity, "{field}");
    }
}

#[test]
fn what_breaks_the_standard_is_read_if_it_is_clear_and_else_named() {
    let found = |level: &str, line: Value| {
        let mut result = at(json!({"index": 0}), 2, 2);
        result["level"] = level.into();
        result["locations"][0]["physicalLocation"]["region"] = json!({"startLine": line});
        review(result).0.pop().unwrap()
    };
    for line in [json!(3), json!(3.0), json!("3"), json!(" 3.0")] {
        let Finding { line_start, severity, body, .. } = found("Error", line);
        assert_eq!((line_start, severity, &*body), (Some(3), Severity::MAJOR, "Reported by ruff."));
    }
    for line in [json!(2.5), json!(-3), json!("three"), json!(1e10)] {
        let finding = found("error", line);
        assert!(finding.line_start.is_none() && finding.body.contains("`startLine` is no line"));
    }
    let misspelt = found("eror", json!(3));
    assert!(misspelt.severity == Severity::MINOR && misspelt.body.contains("`level` is none of"));
}

#[test]
fn what_is_no_finished_sarif_is_refused() {
    let broken = r#"{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}"#;
    for text in [
        "",
        "a.py:1: E501",
        "[]",
        r#"{"version": "1.0.0", "runs": []}"#,
        r#"{"runs": [{}]}"#,
        broken,
    ] {
        assert!(read_sarif(text.as_bytes(), "").is_err(), "{text}");
    }
    assert_eq!(
        read_sarif("\u{feff}{\"runs\": [{\"results\": []}]}\r\n".as_bytes(), ""),
        Ok(Vec::new())
    );
}
