//! The release gate, from the terminal and from a fleet.

use conclave_standins::Reply;
use serde_json::{Value, json};

use crate::support::fleet::Fleet;
use crate::support::{CART, Run, World, column, off_by_one, only};

const SHIP: [&str; 5] =
    ["HEAD~1..HEAD", "--profile=ship", "--spec=spec.md", "--plan=plan.md", "--verify-status=pass"];

/// The structured pass finds a must-fix, and the open pass a should-fix.
fn cart() -> World {
    planned(World::new(|call| {
        let mut bug = off_by_one("must-fix");
        (bug["category"], bug["fix"]) = (json!("unmet-requirement"), json!("Count from zero."));
        let finding = if call.pass == "structured" { bug } else { rounding("edge-case") };
        Reply::findings(vec![finding])
    }))
}

fn rounding(category: &str) -> Value {
    json!({
        "label": "should-fix", "category": category, "file": "src/cart.py", "line_start": 5,
        "title": "Round the amount", "body": "Cents drift.", "fix": "Round it.", "confidence": 0.9,
    })
}

fn planned(world: World) -> World {
    let repo = &world.repo;
    repo.write("spec.md", "Every item counts.\n").write("plan.md", "Walk the list.\n");
    repo.commit("Plan it");
    repo.write("src/cart.py", CART).commit("Sum the cart");
    world
}

fn shown(world: &World, report: &Value, format: &str) -> String {
    let id = report["id"].as_str().unwrap();
    world.run(&["show", id, "--format", format]).stdout.replace(id, "[id]")
}

#[test]
fn the_terminal_gives_the_gates_answer() {
    let world = cart();
    let report = world.review(&SHIP, 2);
    let text = shown(&world, &report, "text");
    let lines = Vec::from_iter(text.lines().filter(|line| !line.contains(" tokens in")));
    insta::assert_snapshot!(format!(
        "{}\n\n{}",
        lines.join("\n"),
        shown(&world, &report, "native")
    ));
}

#[test]
fn neither_reviewer_sees_the_others_findings_nor_an_earlier_runs() {
    let world = cart();
    let first = world.review(&SHIP, 2);
    let id = first["id"].as_str().unwrap();
    world.run(&["mark", id, "ship-002", "--deferred", "SHOP-12"]).exited(2);
    world.run(&["mark", id, "ship-001", "--addressed"]).exited(0);
    assert_eq!(world.review(&SHIP, 2)["release"]["reopened"], json!(["ship-001"]));

    let calls = world.model.calls();
    let mut passes = Vec::from_iter(calls.iter().map(|call| call.pass.as_str()));
    passes.sort_unstable();
    assert_eq!(passes, ["open", "open", "structured", "structured"]);
    for call in &calls {
        assert!(call.body.contains("Every item counts.") && call.body.contains("Walk the list."));
        for words in [
            "Start the loop",
            "the loop skips",
            "Count from zero",
            "Round the amount",
            "Cents drift",
            "SHOP-12",
            "ship-00",
        ] {
            assert!(!call.body.contains(words), "{} saw {words:?}", call.pass);
        }
    }
}

#[test]
fn no_format_says_to_ship_before_a_security_issue_is_triaged() {
    let world = planned(World::new(|call| match call.pass.as_str() {
        "structured" => Reply::findings(vec![rounding("security")]),
        _ => Reply::clean(),
    }));
    let report = world.review(&SHIP, 2);
    assert_eq!(column(&report["findings"], "label"), ["should-fix"]);
    assert_eq!(report["action"], "REQUEST_CHANGES");
    for format in ["text", "markdown", "json", "native"] {
        let page = shown(&world, &report, format);
        assert!(page.contains("nobody has triaged") && !page.contains("ready-to-ship"), "{page}");
    }
    let mark = ["mark", report["id"].as_str().unwrap(), "ship-001", "--deferred=SEC-1"];
    let marked = world.run(&[&mark[..], &["--format=native"]].concat()).report(0);
    assert_eq!(marked["ready_to_ship"], true);
}

#[test]
fn a_fleet_gives_the_same_report_and_keeps_its_marks() {
    let fleet = Fleet::new(cart(), &[]);
    let _roles = ["gateway", "worker", "aggregator"].map(|name| fleet.start(name, &[]));
    let comparable = |mut report: Value| {
        report["id"].take();
        report["papers"]["repository"].take();
        report
    };
    let id = fleet.submit(&SHIP);
    assert_eq!(comparable(fleet.report(&id, 2)), comparable(fleet.world.review(&SHIP, 2)));

    let mark = |issue, how| fleet.client(&["mark", &id, issue, how, "--format=json"]).run();
    mark("ship-001", "--deferred=SHOP-12").refused(&["cannot be deferred"]);
    mark("ship-009", "--addressed").refused(&["no open finding"]);
    mark("ship-002", "--deferred=SHOP-12").report(2);
    assert_eq!(mark("ship-001", "--addressed").report(0)["release"]["verdict"], "ready-to-ship");

    let next = fleet.report(&fleet.submit(&SHIP), 2);
    assert_eq!(next["release"]["reopened"], json!(["ship-001"]));
    assert_eq!(next["release"]["marked"][0]["mark"], json!({"deferred": {"ticket": "SHOP-12"}}));
}

#[test]
fn a_must_fix_about_the_spec_or_a_missing_file_is_kept_and_an_invented_quote_is_not() {
    for (file, quote, code) in [
        ("spec.md", json!("Every item counts."), 2),
        ("tests/test_cart.py", Value::Null, 2),
        ("src/invented.py", json!("launch()"), 0),
    ] {
        let finding = json!({"label": "must-fix", "category": "spec-gap", "file": file, "quote": quote,
            "title": "Say what an empty cart costs", "body": "Nothing says.", "fix": "Say.", "confidence": 0.9});
        let report =
            planned(World::new(only("open", Reply::findings(vec![finding])))).review(&SHIP, code);
        assert_eq!(column(&report["findings"], "file"), vec!["null"; usize::from(code == 2)]);
    }
}

#[test]
fn a_security_issue_by_any_name_needs_triage_and_takes_over_no_other_issues_deferral() {
    let world = planned(World::new(|call| {
        let mut finding = rounding("sql-injection");
        if call.prompt.contains("later.py") {
            (finding["title"], finding["body"]) =
                (json!("Check the tenant"), json!("Anyone reads rows."));
        }
        Reply::findings(if call.pass == "structured" { vec![finding] } else { vec![] })
    }));
    let first = world.review(&SHIP, 2);
    world
        .run(&["mark", first["id"].as_str().unwrap(), "ship-001", "--deferred", "SHOP-12"])
        .exited(0);
    world.review(&SHIP, 0);
    world.repo.write("later.py", "a = 1\n").commit("Go on");
    let second = world.review(&[&["HEAD~2..HEAD"], &SHIP[1..]].concat(), 2);
    assert_eq!(column(&second["findings"], "title"), ["Check the tenant"]);
    assert_eq!(second["release"]["marked"][0]["finding"]["title"], "Round the amount");
}
