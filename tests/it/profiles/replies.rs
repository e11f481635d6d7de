//! A profile's fields and its format gate, from the model's reply to the report.

use conclave_standins::{Reply, default_script};
use serde_json::json;

use crate::support::{World, off_by_one};

#[test]
fn a_reply_over_its_budget_goes_back_and_the_mended_one_is_reported() {
    let world = World::with_cart(|call| {
        let mut finding = off_by_one("warning");
        for name in ["plainTitle", "whatHappens", "whyItMatters", "theFix"] {
            finding[name] = json!("The first item is free.");
        }
        match (call.pass.as_str(), call.nth) {
            ("defects", 0) => finding["body"] = json!("word ".repeat(81)),
            ("defects", _) => {}
            _ => return default_script(call),
        }
        Reply::findings(vec![finding])
    });
    let report = world.review(&["--profile", "defects"], 0);
    let findings = report["findings"].as_array().unwrap();
    let found: Vec<_> = findings.iter().filter(|it| it["label"] == "warning").collect();
    assert_eq!(found.len(), 1);
    assert_eq!(found[0]["body"], off_by_one("warning")["body"]);
    assert!(world.sent().contains("81 words, and the limit is 80"));
}
