//! `conclave eval review`, on invented cases. The replies are scripted, so no figure here measures quality.

use std::path::{Path, PathBuf};

use conclave_standins::{Call, GitRepo, GitServer, ModelStandin, Reply};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::*;

/// Finds the loop's fault, praises it and, wrongly, faults the whole file. The judge pairs the fault with `docs`.
fn script(call: &Call) -> Reply {
    let other = |label, title| json!({"label": label, "file": "src/cart.py", "title": title, "body": title, "confidence": 0.9});
    let findings = [other("minor", "Move this module"), other("praise", "Good names")];
    match call.pass.as_str() {
        "correctness" | "plain" => {
            Reply::findings([&[off_by_one("blocker")][..], &findings].concat()).usage(1_000, 100)
        }
        "verify" => Reply::text(r#"{"verdicts": []}"#).usage(1_000, 100),
        "judge" => Reply::text(
            r#"{"pairs": [{"expected": "E2", "found": "F1"}, {"expected": "E2", "found": "F2"}, {"expected": "E9", "found": "F2"}]}"#,
        ),
        _ => Reply::clean().usage(1_000, 100),
    }
}

fn patch(path: &str, text: &str) -> String {
    let added: String = text.lines().map(|line| format!("+{line}\n")).collect();
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n{added}", text.lines().count())
}

/// A case with three expected findings, and `fields` over that.
fn case(world: &World, name: &str, fields: Value) -> PathBuf {
    let mut case = json!({"expected_findings": [
        {"id": "loop", "file": "src/cart.py", "line_start": 3, "line_end": 4, "text": "Skips an item.", "category": "defect"},
        {"id": "docs", "file": "README.md", "line_start": 3, "text": "Undocumented.", "category": "style"},
        {"id": "far", "file": "src/cart.py", "line_start": 7, "text": "No final test.", "category": "style"},
    ]});
    case.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let folder = world.path("cases").join(name);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("case.json"), case.to_string()).unwrap();
    folder
}

fn patch_case(world: &World, name: &str, fields: Value) -> PathBuf {
    let folder = case(world, name, fields);
    std::fs::write(folder.join("change.diff"), patch("src/cart.py", CART)).unwrap();
    folder
}

/// The fields that name the cart's commit in a new repository.
fn shop(path: &Path) -> Value {
    let shop = GitRepo::create(path);
    let base = shop.write("AGENTS.md", "Prices are in cents.\n").commit("Guide");
    let head = shop.write("src/cart.py", CART).commit("Add the cart");
    json!({"pr": "acme/shop#7", "title": "A new cart", "base_commit": base, "head_commit": head})
}

fn eval<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [&["eval", "review", "../cases", "--format=json"], args].concat()
}

fn counts(score: &Value) -> Value {
    json!([score["found"], score["expected"], score["matched"]])
}

#[test]
fn cases_are_scored_by_place_and_by_the_judge_and_pooled() {
    let world = World::new(script);
    for name in ["a", "b", "c", "d", "e"] {
        patch_case(&world, name, json!({}));
    }
    let mut command = world.command(&eval(&["--judge", "openai/judge"]));
    let result = command.env("CONCLAVE_PRICE", "1,10").run().report(0);
    assert_eq!(world.model.violations(), [""; 0]);
    let (first, pooled) = (&result["cases"][0], &result["pooled"]);
    assert_eq!(first["by_place"]["matches"], json!([{"expected": "loop", "found": "logic-001"}]));
    assert_eq!(first["by_judge"]["matches"], json!([{"expected": "docs", "found": "logic-001"}]));
    assert_eq!(column(&first["report"]["findings"], "label"), ["blocker", "minor", "praise"]);
    assert_eq!(counts(&pooled["by_place"]), json!([10, 15, 5]));
    assert_eq!(pooled["by_place"]["f1"], json!({"value": 0.4, "interval": [0.4, 0.4]}));
    assert_eq!(pooled["by_place"]["categories"]["defect"]["recall"]["value"], 1.0);
    assert_eq!(pooled["by_judge"]["categories"]["style"]["recall"]["value"], 0.5);
    assert_eq!(result["notes"][0], "a: in no changed file, so never matched by place: docs.");
    assert_eq!(pooled["blocking"]["total"], 5);
    assert_eq!(pooled["usage"]["input_tokens"]["total"], 25_000);
    assert_eq!(pooled["usage"]["cost_usd"]["total"], 0.05);
    assert_eq!(pooled["judge_usage"]["calls"]["total"], 5);
    assert!(!world.path("home/conclave.db").exists());

    let text = world.run(&["eval", "review", "../cases", "--case", "b", "--pass=correctness"]);
    let text = text.exited(0).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for words in ["pooled, 1 case 2 3 1 0.500 0.333 0.400", "too few cases", "precision is a floor"]
    {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn the_code_comes_from_a_clone_or_else_a_patch_or_else_the_url() {
    let world = World::new(script);
    let mut fields = shop(&world.path("forge/acme/shop"));
    let forge = GitServer::start(&world.path("forge"));
    fields["url"] = format!("{}/acme/shop/pull/7", forge.url()).into();
    let folder = patch_case(&world, "cart", fields);
    let source = |args: &[&str]| {
        let result = world.run(&eval(&[&["--pass=correctness"], args].concat())).report(0);
        assert_eq!(counts(&result["pooled"]["by_place"]), json!([2, 3, 1]));
        assert_eq!(result["cases"][0]["report"]["change"]["title"], "A new cart");
        result["cases"][0]["source"].clone()
    };

    world.repo.write(".conclave.yml", "not: [settings").write("AGENTS.md", "Of another project.");
    assert_eq!(source(&["--repos", "."]), "patch");
    assert!(!world.sent().contains("another project") && !world.sent().contains("cents"));
    assert_eq!(source(&["--repos", "../forge"]), "clone");
    assert!(world.sent().contains("cents"));
    for (number, place) in ["acme+shop", "acme+shop/repo", "shop", "shop.git"].iter().enumerate() {
        let repos = format!("../repos{number}");
        world.repo.git(&["clone", "--bare", "../forge/acme/shop", &format!("{repos}/{place}")]);
        assert_eq!(source(&["--repos", &repos]), "clone");
    }
    assert_eq!(forge.requests(), 0);
    std::fs::remove_file(folder.join("change.diff")).unwrap();
    assert_eq!(source(&[]), "url");
}

#[test]
fn a_case_that_fails_is_named_and_left_out_of_the_figures() {
    let world = World::new(|call| {
        let fails = |pass| call.pass == pass && call.prompt.contains(&format!("Break {pass}"));
        if fails("security") || fails("verify") { Reply::status(400, "no") } else { script(call) }
    });
    let hash = "f".repeat(64);
    patch_case(&world, "altered", json!({"diff_sha256": hash}));
    std::fs::write(case(&world, "empty", json!({})).join("change.diff"), "").unwrap();
    std::fs::write(case(&world, "garbled", json!({})).join("case.json"), "{").unwrap();
    patch_case(&world, "good", json!({}));
    case(&world, "nowhere", json!({}));
    patch_case(&world, "partial", json!({"title": "Break security"}));
    patch_case(&world, "unverified", json!({"title": "Break verify"}));
    let result = world.run(&eval(&[])).report(3);
    assert_eq!(
        column(&result["cases"], "status"),
        ["failed", "failed", "failed", "scored", "failed", "incomplete", "incomplete"]
    );
    let causes =
        ["diff_sha256", "empty", "case.json: not valid", "null", "--repos", "security", "verify"];
    for (problem, cause) in column(&result["cases"], "problem").iter().zip(causes) {
        assert!(problem.contains(cause), "{problem}");
    }
    assert_eq!(counts(&result["pooled"]["by_place"]), json!([2, 3, 1]));
    assert_eq!(world.run(&eval(&["--case=nowhere"])).report(1)["pooled"], Value::Null);

    world.run(&eval(&["--case=godo"])).refused(&["godo", "good"]);
    world.run(&eval(&["--pass=speed"])).refused(&["no pass"]);
    world.run(&["eval", "review", "."]).refused(&["holds no case"]);
    world.command_without_model(&eval(&[])).run().refused(&["--model"]);
}

#[test]
fn a_judge_that_rambles_gives_no_score_and_never_gets_the_reviewers_key() {
    let (world, judge) = (World::new(script), ModelStandin::start(|_| Reply::text("All match!")));
    patch_case(&world, "cart", json!({}));
    let url = judge.openai_url();
    let mut command = world.command(&eval(&["--judge=openai/judge", "--judge-base-url", &url]));
    let result = command.env("CONCLAVE_API_KEY", "for-the-reviewer").run().report(3);
    assert_eq!(result["cases"][0]["status"], "unjudged");
    assert_eq!(result["pooled"]["by_judge"], Value::Null);
    assert_eq!(counts(&result["pooled"]["by_place"]), json!([2, 3, 1]));
    command.env("CONCLAVE_JUDGE_API_KEY", "for-the-judge").run().exited(3);
    let calls = judge.calls();
    let keys: Vec<_> = calls.iter().map(|call| call.header("authorization")).collect();
    assert_eq!(keys, [None, Some("Bearer for-the-judge")]);
}

#[test]
fn the_baseline_is_one_call_over_the_hunks_alone() {
    let world = World::new(script);
    case(&world, "cart", shop(&world.path("repos/shop")));
    let result = world.run(&eval(&["--plain", "--repos=../repos"])).report(0);
    assert_eq!(counts(&result["pooled"]["by_place"]), json!([2, 3, 1]));
    assert_eq!(result["cases"][0]["report"]["blocking"], json!(["plain-001"]));
    let calls = world.model.calls();
    let [call] = calls.as_slice() else { panic!("{} calls", calls.len()) };
    assert!(call.prompt.contains("+3|    for index") && call.prompt.contains("- blocker: must"));
    assert!(!call.prompt.contains("cents") && call.json()["tools"].is_null());
}

#[test]
fn the_baseline_splits_a_large_change_and_sends_nothing_secret_or_private() {
    let world = World::new(|_| Reply::clean());
    let long = |name| patch(name, &"amount = amount + price\n".repeat(200));
    let secret = patch("key.py", &format!("token = \"{}\"", github_token()));
    let diff = [long("a.py"), long("b.py"), secret, patch("hosts.txt", "intranet")].concat();
    std::fs::write(case(&world, "large", json!({})).join("change.diff"), diff).unwrap();
    world.repo.write("eval.yml", "ignore: [hosts.txt]");
    let args = eval(&["--plain", "--context-tokens=6000", "--config=eval.yml"]);
    let result = world.run(&args).report(0);
    assert_eq!(result["pooled"]["usage"]["calls"]["total"], 2);
    assert!(!world.sent().contains(&github_token()) && !world.sent().contains("intranet"));
}

#[test]
fn one_recording_replays_every_kind_of_run_with_no_model() {
    let world = World::new(script);
    patch_case(&world, "cart", json!({}));
    let kinds = [&["--judge=openai/judge"][..], &["--no-verify"], &["--plain"]];
    let recorded = kinds.map(|kind| {
        let args = eval(&[kind, &["--record=../tape", "--context-tokens=8000"]].concat());
        world.command(&args).env("CONCLAVE_PRICE", "1,10").run().report(0)
    });
    let calls = world.model.calls().len();
    let replay = |kind: &[&str]| {
        world.command_without_model(&eval(&[kind, &["--replay=../tape"]].concat())).run()
    };
    for (kind, mut recorded) in kinds.into_iter().zip(recorded) {
        let replayed = replay(kind).report(0);
        recorded["cases"][0]["report"]["id"] = replayed["cases"][0]["report"]["id"].clone();
        assert_eq!(replayed, recorded);
    }
    patch_case(&world, "cart", json!({"title": "Another prompt"}));
    assert!(replay(&[]).exited(1).stderr.contains("record again"));
    assert_eq!(world.model.calls().len(), calls);
}

#[test]
fn what_a_case_says_stays_text() {
    let world = World::new(script);
    let sly = "x\u{1b}[2J\u{9b}2J\u{202e}";
    patch_case(
        &world,
        sly,
        json!({"expected_findings": [{"id": sly, "file": sly, "category": sly}]}),
    );
    case(&world, &format!("{sly}2"), json!({"url": sly}));
    for format in ["text", "json"] {
        let mut command = world.command(&["eval", "review", "../cases", "--format", format]);
        let Ran { stdout, stderr, .. } = command.run().exited(3);
        assert!(stdout.contains("[2J"), "{stdout}");
        assert!(!(stdout + stderr.as_str()).contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    }
}

#[test]
fn an_interrupt_ends_the_calls_and_starts_no_more_cases() {
    for (kind, calls_at_once) in [("--no-verify", 6), ("--plain", 2)] {
        let world = World::new(|_| Reply::silence());
        for name in ["a", "b", "c"] {
            patch_case(&world, name, json!({}));
        }
        let evaluation = world.command(&eval(&[kind])).spawn().unwrap();
        world.model.wait_for(|calls| calls.len() == calls_at_once);
        signal(&evaluation, Signal::SIGINT);
        assert_eq!(Ran::from(evaluation.wait_with_output().unwrap()).exited(130).stdout, "");
        let calls = world.model.wait_for(|calls| calls.iter().all(|call| call.hung_up));
        assert_eq!(calls.len(), calls_at_once);
    }
}
