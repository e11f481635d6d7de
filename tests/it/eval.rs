//! `conclave eval merge`.

use conclave_standins::Reply;
use serde_json::json;

use crate::support::World;

#[test]
fn the_merge_is_scored_against_the_groups_and_a_bad_line_is_named() {
    let world = World::new(|_| Reply::clean());
    let eval = |content: &str, format| {
        world.repo.write("findings.jsonl", content);
        world.run(&["eval", "merge", "findings.jsonl", "--format", format])
    };
    let labelled = json!({"pr": "acme/shop#1", "findings": [
        {"id": "f1", "source": "r1", "group": "g1", "text": "The cursor leaks when the query fails."},
        {"id": "f2", "source": "r1", "group": "g2", "text": "Prices are rounded twice."},
        {"id": "f3", "source": "r2", "group": "g1", "text": "Close the cursor. It leaks on errors."},
        {"id": "f4", "source": "r2", "group": "g2", "text": "A cent goes astray."},
    ]});
    let on = |id, line| json!({"id": id, "text": "Close it.", "file": "a.go", "line_start": line});
    let placed = json!({"pr": 2, "findings": [on(1, 4), on(2, 9), on(3, 4)]});
    let grouped = json!({"pr": 2, "groups": [[1, 3], [2]]});

    let both = format!("\u{feff}{labelled}\r\n\r\n{placed}\r\n");
    assert_eq!(
        eval(&both, "json").report(0),
        json!({
            "prs": [{"pr": "acme/shop#1", "groups": [["f1", "f3"], ["f2"], ["f4"]]}, grouped],
            "scores": {"precision": 1.0, "recall": 0.5, "f1": 2.0 / 3.0, "merged_away": 0.25},
        })
    );
    assert!(eval(&both, "text").exited(0).stdout.contains("pair F1         0.667\n"));
    assert_eq!(eval(&placed.to_string(), "json").report(0), json!({"prs": [grouped]}));

    for (bad, cause) in [
        (json!({"pr": 3, "findings": [{"id": 1}]}), "missing field `text`"),
        (json!({"pr": 3, "findings": [on(1, 4), on(1, 9)]}), "two findings have the id 1"),
    ] {
        eval(&format!("{placed}\n\n{bad}"), "json").refused(&["findings.jsonl, line 3", cause]);
    }
}
