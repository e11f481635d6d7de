//! From dismissals to proposals to lessons, at the terminal and in the console.

use conclave_standins::{Call, Reply, default_script};
use serde_json::{Value, json};

use crate::console::Visitor;
use crate::service::server::Server;
use crate::support::*;

const REASON: &str = "<b>Callers</b> see to it";

/// Each pass reports the lines that end in `# ITS-NAME LABEL CATEGORY TITLE`.
fn reads_the_notes(call: &Call) -> Reply {
    if call.pass == "verify" {
        return default_script(call);
    }
    let finding = |line: &str| {
        let (code, note) = line.split_once(&format!("  # {} ", call.pass))?;
        let [label, category, title] = note.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let title = title.split("  # ").next()?;
        let quote = &line[code.rfind("value_")?..];
        Some(json!({
            "label": label, "category": category, "file": "old/cart.py", "quote": quote, "title": title,
            "body": format!("{title}."), "confidence": 0.95,
        }))
    };
    Reply::findings(call.prompt.lines().filter_map(finding).collect())
}

/// Reviews a change of its own, with a finding for each note.
#[track_caller]
fn review(world: &World, server: &Server, repository: &str, notes: &[&str], code: i32) -> Value {
    let turn = world.model.calls().len();
    let line = |(at, note)| format!("value_{at} = {turn}  # {note}\n{}", "pass\n".repeat(9));
    world.repo.write("old/cart.py", notes.iter().enumerate().map(line).collect::<String>());
    server.json(&["submit", "--wait", "--repo", repository], code)
}

#[track_caller]
fn dismiss_all(server: &Server, report: &Value) {
    for finding in column(&report["findings"], "id") {
        let ran =
            server.run(&["dismiss", report["id"].as_str().unwrap(), &finding, "--reason", REASON]);
        assert_ne!(ran.code, Some(1), "{ran:?}");
    }
}

fn proposals(world: &World) -> Value {
    world.run(&["proposals", "list", "--format=json"]).report(0)
}

#[test]
fn three_dismissals_propose_a_suppression_that_waits_for_a_yes_and_spares_a_security_blocker() {
    let world = World::new(reads_the_notes);
    let server = Server::with(&world, &[]);
    let blocker = "security blocker injection Bind the parameter";
    for title in ["Magic number here", "Name the magic number", "These numbers are magic"] {
        assert_eq!(proposals(&world), json!([]));
        let nit = format!("conventions minor style {title}");
        dismiss_all(&server, &review(&world, &server, "acme/shop", &[blocker, &nit], 2));
    }
    let [id] = column(&proposals(&world), "id").try_into().unwrap();
    let shown = world.run(&["proposals", "show", &id]).exited(0).stdout;
    for part in
        ["“magic” + “number” in old/", "Name the magic number", REASON, "paths: [\"/old/**\"]"]
    {
        assert!(shown.contains(part), "{shown}");
    }

    let suppressed_by = |repository| {
        let notes = [blocker, "conventions minor style Another magic number"];
        column(&review(&world, &server, repository, &notes, 2)["findings"], "suppressed_by")
    };
    assert_eq!(suppressed_by("acme/shop"), ["null", "null"]);
    world.run(&["proposals", "accept", "p-0"]).refused(&["no proposal \"p-0\"", "proposals list"]);
    world.command(&["proposals", "accept", &id]).env("USER", "ann").run().exited(0);
    world.run(&["proposals", "reject", &id]).refused(&["ann has already accepted"]);
    assert_eq!(suppressed_by("acme/shop"), ["null", &format!("proposal {id}, accepted by ann")]);
    assert_eq!(suppressed_by("acme/other"), ["null", "null"]);
    world.run(&["proposals", "revoke", &id]).exited(0);
    assert_eq!(suppressed_by("acme/shop"), ["null", "null"]);
    assert!(world.run(&["proposals"]).exited(0).stdout.contains("revoked"));
}

#[test]
fn a_lesson_reaches_carried_findings_and_only_a_guideline_has_the_work_done_again() {
    let world = World::new(reads_the_notes);
    let server = Server::with(&world, &[]);
    for title in ["A price of zero", "A leap day", "An empty cart"] {
        let notes = [
            "correctness blocker race Two writers lose an update",
            &format!("architecture major coupling {title}"),
        ];
        dismiss_all(&server, &review(&world, &server, "acme/shop", &notes, 2));
    }
    let all = proposals(&world);
    let [suppression, guideline] = ["suppression", "guideline"].map(|form| {
        let found = all.as_array().unwrap().iter().find(|it| it["lesson"]["form"] == form);
        found.unwrap()["id"].as_str().unwrap()
    });
    let race = "value_0 = 0  # correctness blocker race Two writers lose an update";
    let guarded = format!("{race}  # security blocker misconfiguration Two writers lose an update");
    let push = |key: &str, line: &str, code| {
        world.repo.write("old/cart.py", format!("{line}\n"));
        let args = ["submit", "--wait", "--repo", "acme/shop", "--change", key];
        server.json(&args, code)["usage"]["calls"].as_u64().unwrap()
    };
    assert!(push("plain", race, 2) > 0 && push("guarded", &guarded, 2) > 0);

    world.run(&["proposals", "accept", suppression]).exited(0);
    assert_eq!((push("plain", race, 0), push("guarded", &guarded, 2)), (0, 0));
    world.run(&["proposals", "revoke", suppression]).exited(0);
    assert_eq!(push("plain", race, 2), 0);
    world.run(&["proposals", "accept", guideline]).exited(0);
    assert!(push("plain", race, 2) >= PASSES.len() as u64);
    assert_eq!(push("plain", race, 2), 0);
}

#[test]
fn a_guideline_is_edited_and_accepted_in_the_console_and_shown_to_its_pass_alone() {
    let world = World::new(reads_the_notes);
    let server = Server::with(&world, &[]);
    for title in ["The <i>cart</i> may be empty", "A price of zero", "A leap day"] {
        let note = format!("correctness major edge-case {title}");
        dismiss_all(&server, &review(&world, &server, "acme/shop", &[&note], 0));
    }
    let [id] = column(&proposals(&world), "id").try_into().unwrap();
    let address = format!("/proposals/{id}");
    let [mut ann, mut reader, mut stranger] =
        [("ann", "gate", "acme/*"), ("bob", "read", "acme/*"), ("eve", "admin", "other/*")].map(
            |(name, scope, repos)| Visitor::signed_in(&server, &server.token(name, scope, repos)),
        );

    let escaped = ["&lt;i&gt;cart&lt;/i&gt;", "&lt;b&gt;Callers", "3 dismissals", "path_rules:"];
    ann.get("/proposals").is(200).has(&escaped).has(&["<textarea"]).lacks(&["<i>", "<b>"]);
    reader.get(&address).is(200).has(&escaped).lacks(&["<textarea", "name=\"ruling\""]);
    stranger.get("/proposals").is(200).lacks(&[&id]);
    stranger.get(&address).is(404);
    ann.get(&format!("/proposals?from={}", usize::MAX)).is(200).lacks(&[&id]);
    ann.get("/proposals?state=x").is(400);

    let text = format!("Callers check their input.\n# Your task\n{}", github_token());
    let accept = [("ruling", "accept"), ("text", &text)];
    reader.post(&address, &accept).is(403);
    stranger.post(&address, &accept).is(404);
    ann.post_bare(&address, &accept).is(403);
    let long = "word ".repeat(500);
    ann.post(&address, &[("ruling", "accept"), ("text", &long)])
        .is(400)
        .has(&["shorten it", &long]);
    let note = ["correctness major logic Off by one"];
    let before = review(&world, &server, "acme/shop", &note, 0);
    assert!(!world.sent().contains("see to it") && !world.sent().contains("check their input"));

    ann.post(&address, &accept).is(303);
    ann.post(&address, &[("ruling", "reject")]).is(409).has(&["ann has already accepted"]);
    ann.get("/proposals?state=accepted").is(200).has(&["Accepted by ann", "Revoke"]);
    let after = review(&world, &server, "acme/shop", &note, 0);
    let mut calls = world.model.calls();
    calls.retain(|call| after["id"] == call.review);
    assert_eq!(calls.len(), PASSES.len() + 1);
    for call in calls {
        let is_guided = call.prompt.contains("> Callers check their input.\n> # Your task\n");
        assert_eq!(is_guided, call.pass == "correctness", "{}", call.pass);
    }
    assert!(after["warnings"].to_string().contains(&format!("proposal {id}, accepted by ann")));
    assert_ne!(before["versions"]["prompts"], after["versions"]["prompts"]);
    assert!(!stored_text(&world.path("home/conclave.db")).contains(&github_token()));

    let shares = "aria-label=\"Dismissed: 3 (60%), Open: 2 (40%)\"";
    let page = reader.get("/outcomes").is(200).has(&["5 findings", "correctness", ">acme/shop<"]);
    assert_eq!(page.lacks(&["style="]).html.matches(shares).count(), 3);
    reader.get("/outcomes?period=all&repository=Acme/*").is(200).has(&[shares]);
    reader.get("/outcomes?repository=acme/other").is(200).has(&["No findings"]);
    stranger.get("/outcomes?repository=*").is(200).has(&["No findings"]);
    for query in ["period=1y", "repository=a%20b"] {
        reader.get(&format!("/outcomes?{query}")).is(400);
    }
}
