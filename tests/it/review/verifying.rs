//! The `verify` pass.

use conclave_standins::{Call, Reply};
use serde_json::json;

use crate::support::*;

/// Correctness reports a blocker, a major and a minor finding, and `verify` answers with `verdicts`.
fn world(verdicts: Reply) -> World {
    let other = |label, line: u32, title| json!({"label": label, "file": "src/cart.py", "line_start": line, "title": title, "body": title, "confidence": 0.83});
    let findings = vec![
        off_by_one("blocker"),
        other("major", 5, "Round the amount"),
        other("minor", 1, "Type it"),
    ];
    let passes = only("correctness", Reply::findings(findings));
    World::with_cart(
        move |call: &Call| if call.pass == "verify" { verdicts.clone() } else { passes(call) },
    )
}

#[test]
fn a_refuted_finding_is_dropped_with_the_reason_and_the_judge_sees_no_confidence() {
    let verdict = |id, verdict| json!({"id": id, "verdict": verdict, "reason": "The first item is a header."});
    let verdicts = [
        verdict("logic-001", "refuted"),
        verdict("logic-002", "confirmed"),
        verdict("logic-003", "refuted"),
    ];
    let world = world(Reply::text(json!({"verdicts": verdicts}).to_string()));
    let report = world.review(&[], 0);
    assert_eq!(column(&report["dropped"], "reason"), ["refuted: The first item is a header."]);
    assert_eq!(column(&report["findings"], "verification"), ["confirmed", "null"]);

    let calls = world.model.calls();
    let [.., verify] = calls.as_slice() else { panic!("no calls") };
    assert_eq!((calls.len(), verify.pass.as_str()), (5, "verify"));
    assert!(
        ["logic-001", "Round the amount", "+4|        amount +="]
            .iter()
            .all(|text| verify.prompt.contains(text))
    );
    assert!(
        !["0.95", "0.83", "\"label\"", "confidence", "Type it"]
            .iter()
            .any(|text| verify.prompt.contains(text)),
        "{}",
        verify.prompt
    );
}

#[test]
fn findings_stay_and_are_marked_when_the_judge_fails_or_leaves_them_out() {
    let silent = Reply::text(r#"{"verdicts": []}"#);
    for (reply, status) in [
        (Reply::status(500, "down"), "error"),
        (Reply::text("All wrong."), "error"),
        (silent, "completed"),
    ] {
        let report = world(reply).review(&[], 2);
        assert_eq!(
            column(&report["findings"], "verification"),
            ["unverified", "unverified", "null"]
        );
        assert_eq!(
            (&report["coverage"], &report["passes"][5]["status"]),
            (&json!("complete"), &json!(status))
        );
    }
}

#[test]
fn the_flag_and_the_setting_each_turn_it_off() {
    let world = world(Reply::status(500, "not to be called"));
    world.review(&["--no-verify"], 2);
    world.repo.write(".conclave.yml", "verify: false");
    assert_eq!(column(&world.review(&[], 2)["findings"], "verification"), ["null"; 3]);
    assert_eq!(world.model.calls().len(), 8);
}
