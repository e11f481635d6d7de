//! The layouts' artifacts, `--out` and `conclave validate`.

use conclave_standins::Reply;
use serde_json::{Value, json};

use crate::service::server::Server;
use crate::support::*;

const DEFECTS: [&str; 3] = ["review", "--profile", "defects"];

/// Its work has a secret, which a check makes a blocker.
fn leaking() -> World {
    let world = World::with_cart(|_| Reply::clean());
    world.repo.write("src/keys.py", format!("TOKEN = \"{}\"\n", github_token()));
    world
}

fn element(severity: &str) -> Value {
    json!({
        "id": "CR-001", "category": "style", "severity": severity, "message": "Señal", "suggestion": "b",
        "file": "a.py", "line": null, "status": "open",
        "plainTitle": "c", "whatHappens": "d", "whyItMatters": "e", "theFix": "f",
    })
}

#[test]
fn out_writes_the_markdown_and_an_array_that_validates() {
    let world = leaking();
    let report = world.review(&["--profile", "defects", "--out", "../new/out"], 2);
    let file = |ending| format!("new/out/{}.pr-review.{ending}", report["id"].as_str().unwrap());
    let markdown = std::fs::read_to_string(world.path(&file("md"))).unwrap();
    assert!(markdown.contains("| CR-001 | blocker | security | `src/keys.py:1` |"), "{markdown}");
    assert!(markdown.contains("1 blocker stands: CR-001."), "{markdown}");
    assert_eq!(std::fs::read_dir(world.path("new/out")).unwrap().count(), 2);
    let ran = world.run(&["validate", &format!("../{}", file("json"))]).exited(2);
    assert!(ran.stdout.contains("1 open blocker: CR-001"), "{ran:?}");
}

#[test]
fn a_folder_that_cannot_be_written_does_not_lose_the_report() {
    let world = leaking();
    std::fs::write(world.path("taken"), "").unwrap();
    let ran = world.run(&[&DEFECTS[..], &["--out", "../taken"]].concat()).exited(2);
    assert!(ran.stdout.contains("CR-001") && ran.stderr.contains("cannot be written"), "{ran:?}");
}

#[test]
fn an_incomplete_array_comes_with_a_warning() {
    let world = World::with_cart(|_| Reply::clean());
    let args = [&DEFECTS[..], &["--format", "native"]].concat();
    let ran = world.command_without_model(&args).run();
    assert!(ran.stderr.contains("The review is incomplete."), "{ran:?}");
    assert!(ran.report(0).is_array());
}

#[test]
fn out_warns_of_an_array_only_if_the_review_is_incomplete() {
    let world = World::with_cart(|_| Reply::clean());
    let args = [&DEFECTS[..], &["--out", "../out"]].concat();
    let ran = world.command_without_model(&args).run().exited(0);
    assert!(ran.stderr.contains(".pr-review.json has no place to say so"), "{ran:?}");
    let ran = world.run(&args).exited(0);
    assert!(!ran.stderr.contains("warning"), "{ran:?}");
}

#[test]
fn submit_refuses_out_without_wait() {
    let world = World::with_cart(|_| Reply::clean());
    let server = Server::with(&world, &[]);
    server.run(&["submit", "--out", "../out"]).refused(&["--wait"]);
    server.run(&["submit", "--profile=defects", "--wait", "--out", "../out"]).exited(0);
    assert_eq!(std::fs::read_dir(world.path("out")).unwrap().count(), 2);
}

#[test]
fn validate_reads_a_file_however_it_was_saved() {
    let world = World::new(|_| Reply::clean());
    for (severity, code) in [("warning", 0), ("blocker", 2)] {
        let text = format!("{:#}\n", json!([element(severity)]));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let little = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.into_bytes(), windows.into_bytes(), little, big] {
            world.command(&["validate", "-"]).run_with_input(&bytes).exited(code);
        }
    }
}

#[test]
fn validate_names_what_is_wrong() {
    let world = World::new(|_| Reply::clean());
    let broken = json!([element("blocker"), element("critical")]).to_string();
    for (text, words) in [
        (&*broken, &["element 2 (CR-001)", "`severity`", "\"critical\""][..]),
        ("[\n{", &["not JSON", "line 2"]),
        ("", &["empty"]),
        ("{}", &["an array"]),
    ] {
        world.command(&["validate", "-"]).run_with_input(text.as_bytes()).refused(words);
    }
    world.run(&["validate", "gone.json"]).refused(&["gone.json cannot be read"]);
}
