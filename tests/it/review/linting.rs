//! `--sarif`.

use conclave_standins::Reply;
use serde_json::json;

use crate::support::*;

#[test]
fn a_linters_results_are_filtered_merged_and_shown_to_the_model() {
    let world = World::with_cart(only("correctness", Reply::findings(vec![off_by_one("minor")])));
    let result = |rule: &str, path: &str, line: u32, text: &str| {
        let place = json!({"artifactLocation": {"uri": path}, "region": {"startLine": line}});
        json!({"ruleId": rule, "level": "error", "message": {"text": text}, "locations": [{"physicalLocation": place}]})
    };
    let cart =
        format!("file://{}/src/cart.py", world.repo.path().canonicalize().unwrap().display());
    let results = [
        result("B007", &cart, 3, "The loop skips the first item: start the loop at 0"),
        result("ANN001", "src/cart.py", 1, &format!("Missing type near {}", github_token())),
        result("E501", "src/untouched.py", 1, "Line too long"),
    ];
    let log = json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "ruff"}}, "results": results}]});
    std::fs::write(world.path("lint.sarif"), log.to_string()).unwrap();
    std::fs::write(world.path("settings.yml"), "suppressions: [{id: ANN001}]").unwrap();

    let report = world.review(&["--sarif", "../lint.sarif", "--config", "../settings.yml"], 0);
    assert_eq!(column(&report["findings"], "id"), ["lint-002", "lint-001"]);
    assert_eq!(column(&report["findings"], "suppressed"), ["true", "false"]);
    assert_eq!(
        (&report["findings"][1]["related_to"], &report["action"]),
        (&json!(["logic-001"]), &json!("COMMENT_ONLY"))
    );
    assert!(
        report["warnings"][0].as_str().unwrap().contains("1 of the linters' results"),
        "{report}"
    );
    assert!(
        world
            .model
            .calls()
            .iter()
            .all(|call| call.prompt.contains("The loop skips the first item"))
    );
    assert!(!(world.sent() + report.to_string().as_str()).contains(&github_token()));

    world.run(&["review", "--sarif", "src/cart.py"]).refused(&["src/cart.py", "SARIF"]);
}
