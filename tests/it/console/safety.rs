//! Forms from elsewhere, hostile text and bad input.

use conclave_standins::Reply;
use serde_json::json;

use super::Visitor;
use crate::gate::held::holding;
use crate::gate::{Scene, two_findings};
use crate::service::server::Server;
use crate::support::*;

const HOSTILE: &str = "\"'></textarea></title><x-evil onload=x>\u{202e}";

#[test]
fn no_form_is_taken_from_another_site_or_another_session() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    let mut admin = Visitor::signed_in(&server, &server.admin);
    let others = Visitor::signed_in(&server, &server.admin).form_token();
    let acts = "post save cancel retry remove reword add action rerun dismiss reopen".split(' ');
    let paths = acts.map(|act| format!("/reviews/{id}/{act}"));
    let fields = [("seen", "0"), ("finding", "logic-001"), ("token", server.admin.as_str())];
    for path in paths.chain(["/sign-in".into(), "/sign-out".into()]) {
        admin.post_bare(&path, &fields).is(403);
        admin.post_bare(&path, &[&fields[..], &[("csrf", &others)]].concat()).is(403);
        for (name, value) in [
            ("origin", "https://a.test"),
            ("origin", "null"),
            ("sec-fetch-site", "cross-site"),
            ("sec-fetch-site", "same-site"),
        ] {
            admin.with(name, value).post(&path, &fields).is(403).has(&["another site"]);
        }
        admin.get(&format!("{path}?seen=0&finding=logic-001"));
    }
    Visitor::of(&server.process).post_bare("/sign-in", &[fields[2], ("csrf", &others)]).is(403);
    let report = server.json(&["show", &id], 2);
    assert_eq!((&report["state"], &report["decisions"]), (&json!("held"), &json!([])));

    admin.with("origin", &admin.base).post(&format!("/reviews/{id}/save"), &fields).is(303);
}

#[test]
fn every_page_has_the_strict_headers_and_bad_input_gets_a_page() {
    let world = World::with_cart(only("correctness", Reply::findings(vec![off_by_one("blocker")])));
    let server = Server::with(&world, &[]);
    let review =
        format!("/reviews/{}", server.json(&["submit", "--wait"], 2)["id"].as_str().unwrap());
    let mut admin = Visitor::signed_in(&server, &server.admin);
    let add = format!("{review}/add");
    for page in [
        admin.get("/sign-in?next=%FF%00").is(200),
        admin.get(&review).is(200),
        admin.get("/dead-jobs?before=%00%FF&before=").is(200),
        admin.get("/nowhere").is(404),
        admin.get("/reviews/%00").is(404),
        admin.get("/reviews/%FF").is(400),
        admin.get(&format!("{review}?file=../x")).is(404),
        admin.get(&format!("{review}/reword?finding=none")).is(409),
        admin.get("/sign-out").is(405),
        admin.post(&format!("{review}/other"), &[]).is(404),
        admin.post(&format!("{review}/post"), &[]).is(400),
        admin.post(&format!("{review}/post"), &[("seen", "-1")]).is(400),
        admin.post(&add, &[("seen", "0"), ("line", "99999999999")]).is(400),
        admin.post(&add, &[("body", &"x".repeat(2 << 20))]).is(413),
    ] {
        let policy = page.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert!(policy.contains("frame-ancestors 'none'") && policy.contains("form-action 'self'"));
        let headers = ["x-content-type-options", "cache-control", "referrer-policy"];
        assert_eq!(headers.map(|name| page.header(name)), ["nosniff", "no-store", "same-origin"]);
        page.has(&["<h1>", "<main"]).lacks(&["<style", " style=", "<script>"]);
    }

    let page = admin.get(&review);
    for start in ["stylesheet\" href=\"", "defer src=\"", "svg+xml\" href=\""] {
        let asset = Visitor::of(&server.process).get(page.between(start, "\"")).is(200);
        assert!(asset.header("cache-control").contains("immutable") && !asset.html.is_empty());
    }
}

#[test]
fn what_a_change_or_a_model_says_stays_text() {
    let (path, code) = ("<x-evil a='b'>.py", format!("name = {HOSTILE}"));
    let body = format!("{HOSTILE} [a](javascript:x) ![b](https://a.test/b.png)\n\n<x-evil>");
    let finding = |quote: &str| {
        json!({
            "label": "blocker", "category": HOSTILE, "file": path, "line_start": 1, "quote": quote,
            "title": HOSTILE, "body": body, "suggestion": HOSTILE, "confidence": 0.9,
        })
    };
    let findings = [finding(&code), finding("<x-evil> is nowhere")];
    let reply = json!({ "summary": HOSTILE, "key_concern": HOSTILE, "findings": findings });
    let world = World::new(move |call| match call.pass.as_str() {
        "security" => Reply::status(401, HOSTILE),
        _ => only("correctness", Reply::json(reply.clone()))(call),
    });
    world.repo.write(path, format!("{code}\n"));
    let server = Server::with(&world, &[]);
    let report = server.json(&["submit", "--wait", "--title", HOSTILE], 2);
    let review = format!("/reviews/{}", report["id"].as_str().unwrap());
    let mut admin = Visitor::signed_in(&server, &server.admin);
    admin.get(&review).has(&["U+202E", "class=\"line cited added\"", "Dropped", "Not reviewed"]);
    for path in [
        &review,
        &format!("{review}/live"),
        &format!("{review}/dismiss?finding=logic-001"),
        "/dead-jobs",
    ] {
        let page = admin.get(path).is(200).has(&["&lt;x-evil"]);
        page.lacks(&["<x-evil", "\u{202e}", "javascript:", "a.test"]);
    }
}

#[test]
fn what_a_person_types_stays_text() {
    let scene = Scene::with("autonomous: false", two_findings);
    let (server, id) = holding(&scene);
    let mut admin = Visitor::signed_in(&server, &server.admin);
    let names =
        "finding label title body suggestion deletes file line action pass instruction reason next";
    let hostile: Vec<_> =
        names.split(' ').map(|name| (name, HOSTILE)).chain([("seen", "0")]).collect();
    let acts = "remove reword add action rerun dismiss".split(' ');
    for path in acts.map(|act| format!("/reviews/{id}/{act}")).chain(["/sign-in".into()]) {
        assert!(admin.post(&path, &hostile).lacks(&["<x-evil"]).status >= 400, "{path}");
    }
    let fields = [("seen", "0"), ("label", "minor"), ("title", HOSTILE), ("body", HOSTILE)];
    admin.post(&format!("/reviews/{id}/add"), &fields).is(303);
    admin.get(&format!("/reviews/{id}")).has(&["&lt;x-evil"]).lacks(&["<x-evil", "\u{202e}"]);
    admin.get(&format!("/reviews/{id}/reword?finding=gate-001")).is(200).lacks(&["<x-evil"]);
}
