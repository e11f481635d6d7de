//! The profile `trace` from end to end: in a terminal, on a server, in a fleet and on a pull request.

use std::collections::HashSet;

use conclave_proto::v1::DecideReviewRequest;
use conclave_proto::v1::decide_review_request::{Decision, Rerun};
use conclave_standins::{Call, Gate, GithubStandin, Reply};
use serde_json::{Value, json};

use crate::service::server::Server;
use crate::support::fleet::Fleet;
use crate::support::{World, column};

const PAY: &str = "\
def checkout(order):
    reserve(order.item)
    charge(order)

def reserve(item):
    left = stock.get(item)
    stock.put(item, left - 1)

def charge(order):
    bank.post(order.card, order.total, key=uuid4())
";
const SLICES: [&str; 3] = ["stock count", "charge retry", "order log"];
const TRACE: [&str; 3] = ["--profile=trace", "--title=Take payments", "HEAD~..HEAD"];

/// Who speaks, and a word that only that reviewer's finding has.
const VOICES: [(&str, &str); 5] = [
    ("single", "aardvark"),
    ("static", "basilisk"),
    ("dynamic", "cormorant"),
    ("stock count", "dormouse"),
    ("charge retry", "echidna"),
];

fn finding(label: &str, line: usize, [consequence, broken, effect, why, fix]: [&str; 5]) -> Value {
    json!({
        "label": label, "file": "pay.py", "line_start": line, "confidence": 0.9,
        "quote": PAY.lines().nth(line - 1).unwrap().trim(), "title": consequence,
        "consequence": consequence, "origin": "introduced", "probability": "medium",
        "break": broken, "effect": effect, "why": why, "fix": fix,
    })
}

fn oversold() -> Value {
    let mut found = finding(
        "🔴",
        7,
        [
            "When two orders race, one stock decrement does not happen.",
            "Both orders read the same stock count, and both write it less one.",
            "The last item is sold twice.",
            "Nothing holds the count between the read and the write.",
            "Decrement in one atomic statement.",
        ],
    );
    found["slice"] = SLICES[0].into();
    found
}

fn charged_twice() -> Value {
    finding(
        "🟡",
        10,
        [
            "When a payment is retried, the bank does not recognise it.",
            "Each attempt sends a new key.",
            "The card is debited again.",
            "`uuid4()` is drawn for every request.",
            "Derive the key from the id.",
        ],
    )
}

/// With the parts that the pass is to return.
fn reply(call: &Call, findings: &[Value]) -> Reply {
    let node = |name, line| json!({"name": name, "file": "pay.py", "line": line});
    let arrow = |from, to, label| json!({"from": from, "to": to, "label": label});
    let mut reply = json!({"summary": "Read.", "findings": findings});
    if ["single", "static"].contains(&&*call.pass) {
        reply["diagram"] = json!({
            "boxes": [node("checkout", 1), node("reserve", 5), node("charge", 9), {"name": "bank"}],
            "arrows": [
                arrow("checkout", "reserve", "item"), arrow("checkout", "charge", "order"),
                arrow("charge", "bank", "card, total, key"), arrow("charge", "checkout", "timeout"),
            ],
        });
    }
    if ["single", "dynamic", "triage"].contains(&&*call.pass) {
        reply["slices"] = SLICES.map(|name| json!({"name": name, "about": "In pay.py."})).into();
    }
    Reply::json(reply)
}

/// The pass, or the slice that the call is about.
fn reviewer(call: &Call) -> &str {
    let slice = SLICES.into_iter().find(|name| call.pass == "slice" && call.prompt.contains(name));
    slice.unwrap_or(&call.pass)
}

/// The static reviewer sees the race too, at its caller.
fn script(call: &Call) -> Reply {
    let at_the_caller = finding(
        "🟡",
        2,
        [
            "When orders race, a stock decrement does not happen.",
            "Two orders read one stock count.",
            "An item is sold twice.",
            "The read and the write are apart.",
            "Make the decrement atomic.",
        ],
    );
    match reviewer(call) {
        "static" => reply(call, &[charged_twice(), at_the_caller]),
        "dynamic" | "stock count" => reply(call, &[oversold()]),
        "dispute" => {
            let verdict = if call.prompt.contains("one thread") { "refuted" } else { "confirmed" };
            let verdict = json!({"id": "trace-001", "verdict": verdict, "reason": "Seen."});
            Reply::json(json!({"verdicts": [verdict]}))
        }
        _ => reply(call, &[]),
    }
}

/// Each reviewer signs its finding, and writes too much until it is sent back.
fn signing(call: &Call) -> Reply {
    let Some((_, word)) = VOICES.iter().find(|(who, _)| *who == reviewer(call)) else {
        return reply(call, &[]);
    };
    let why = format!("{word} ").repeat(if is_bounce(call) { 1 } else { 120 });
    let consequence = format!("When {word}, it does not happen.");
    reply(call, &[finding("🔴", 7, [&consequence, word, word, &why, word])])
}

fn is_bounce(call: &Call) -> bool {
    call.prompt.contains("lines, and the limit is 8")
}

/// A bounce shows a reviewer its own words, and no call shows it another's.
#[track_caller]
fn assert_isolated(calls: &[Call], bounced: &[&str]) {
    for call in calls {
        for (who, word) in VOICES {
            let is_own = who == reviewer(call) && is_bounce(call);
            assert_eq!(call.body.contains(word), is_own, "{} and {who}", reviewer(call));
        }
    }
    let mut sent_back = Vec::from_iter(calls.iter().filter(|it| is_bounce(it)).map(reviewer));
    sent_back.sort_unstable();
    assert_eq!(sent_back, bounced);
}

fn paying(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> World {
    let world = World::new(script);
    world.repo.write("README.md", "A shop.\n").commit("Start");
    world.repo.write("pay.py", PAY).commit("Take payments");
    world
}

fn at_tier(tier: &str) -> Vec<&str> {
    [&TRACE[..], &["--tier", tier]].concat()
}

fn story(report: &Value) -> [&Value; 6] {
    ["tier", "findings", "dropped", "slices", "diagram", "coverage"].map(|key| &report[key])
}

#[test]
fn the_terminal_tells_the_story() {
    let world = paying(script);
    let ran = world.run(&[&["review"], &at_tier("default")[..]].concat()).exited(2);
    let lines = ran.stdout.lines().filter(|line| !line.trim_start().starts_with("Cost"));
    insta::assert_snapshot!(Vec::from_iter(lines).join("\n"));
}

#[test]
fn size_alone_chooses_between_one_reviewer_and_two() {
    let world = paying(script);
    assert_eq!(world.review(&TRACE, 0)["tier"], "single");
    world.repo.write("more.py", "step()\n".repeat(21)).commit("Add the steps");
    assert_eq!(world.review(&["--profile=trace", "HEAD~2..HEAD"], 2)["tier"], "default");
    let mut passes = Vec::from_iter(world.model.calls().into_iter().map(|call| call.pass));
    passes.sort();
    assert_eq!(passes, ["dynamic", "single", "static"]);
}

#[test]
fn a_chosen_pass_that_cannot_run_says_why() {
    let world = paying(script);
    for (tier, why) in [("default", "not in the tier default"), ("hard", "triage listed no")] {
        let report = world.review(&[&at_tier(tier)[..], &["--pass=slice"]].concat(), 0);
        assert!(report["warnings"].to_string().contains(why), "{report:#}");
        assert!(!report.to_string().contains("No model is named"));
    }
}

#[test]
fn no_reviewer_sees_anothers_findings_in_any_tier() {
    for (tier, bounced) in [
        ("single", &["single"][..]),
        ("default", &["dynamic", "static"]),
        ("hard", &["charge retry", "static", "stock count"]),
    ] {
        let world = paying(signing);
        // One job at a time, so that there are findings to leak when the later ones start.
        let server = Server::with(&world, &[("CONCLAVE_CONCURRENCY", "1")]);
        let submit = [&["submit", "--repo=acme/shop", "--wait"], &at_tier(tier)[..]].concat();
        assert_eq!(column(&server.json(&submit, 2)["findings"], "id").len(), bounced.len());
        assert_isolated(&world.model.calls(), bounced);
    }
}

#[test]
fn a_rerun_at_the_gate_is_isolated_too_and_its_story_is_posted() {
    for (tier, pass, bounced) in [
        ("single", "single", &["single"][..]),
        ("default", "dynamic", &["dynamic"]),
        ("hard", "static", &["static"]),
        ("hard", "slice", &["charge retry", "stock count"]),
    ] {
        let (world, github) = (World::new(signing), GithubStandin::start());
        let repo = github.repository("acme/shop", 1);
        repo.write(".conclave.yml", "profile: trace\nautonomous: false\n").commit("Set up");
        let number = github.open_pull_request("acme/shop", |repo| {
            repo.write("pay.py", PAY);
        });
        let (api, app) = (github.api_url(), github.app_id().to_string());
        let server = Server::with(
            &world,
            &[
                ("CONCLAVE_MODE", "enforce"),
                ("CONCLAVE_GITHUB_URL", &api),
                ("CONCLAVE_GITHUB_APP_ID", &app),
                ("CONCLAVE_GITHUB_APP_KEY", github.app_key()),
                ("CONCLAVE_GITHUB_WRITE_GAP", "1ms"),
            ],
        );
        let url = format!("{}/acme/shop/pull/{number}", github.web_url());
        let held = server.json(&["submit", &url, "--tier", tier, "--wait"], 2);
        let (id, before) = (held["id"].as_str().unwrap(), world.model.calls().len());

        let rerun = Rerun { passes: vec![pass.into()], instruction: "Think of refunds".into() };
        let decision = Some(Decision::Rerun(rerun));
        let request = DecideReviewRequest { id: id.into(), seen_decisions: Some(0), decision };
        server.call(&server.admin, async |api| api.decide_review(request).await.unwrap());
        let again = server.json(&["show", id, "--wait"], 2);
        let calls = world.model.calls().split_off(before);
        assert!(calls.iter().all(|call| call.prompt.contains("Think of refunds")));
        assert_isolated(&calls, bounced);

        server.json(&["gate", id, "--post"], 2);
        let [review] = github.reviews("acme/shop", number).try_into().unwrap();
        assert_eq!((&*review.state, github.violations()), ("CHANGES_REQUESTED", Vec::new()));
        let titles = column(&again["findings"], "title");
        assert_eq!(titles.len(), column(&held["findings"], "title").len());
        let parts = ["## Review: ", "│ reserve", "✗#1", "### Coverage", "order log: ✓"];
        for words in parts.into_iter().chain(titles.iter().map(String::as_str)) {
            assert!(review.body.contains(words), "{words}: {}", review.body);
        }
    }
}

#[test]
fn a_fleet_shares_the_slices_between_its_workers_and_tells_the_same_story() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = paying(move |call| match call.pass == "slice" {
        true => script(call).held_by(&held),
        false => script(call),
    });
    let fleet = Fleet::new(world, &[("CONCLAVE_CONCURRENCY", "1")]);
    let _others = ["gateway", "aggregator"].map(|name| fleet.start(name, &[]));
    let _workers = ["one", "two"].map(|key| fleet.start("worker", &[("CONCLAVE_API_KEY", key)]));
    let id = fleet.submit(&at_tier("hard"));
    let is_slice = |call: &&Call| call.pass == "slice";
    let calls = fleet.world.model.wait_for(|calls| calls.iter().filter(is_slice).count() >= 2);
    let keys = calls.iter().filter(is_slice).map(|call| call.header("authorization"));
    assert_eq!(keys.collect::<HashSet<_>>().len(), 2);
    gate.open();

    let report = fleet.report(&id, 2);
    let calls = fleet.world.model.calls();
    let mut reviewers = Vec::from_iter(calls.iter().map(reviewer));
    reviewers.sort_unstable();
    assert_eq!(reviewers, ["charge retry", "order log", "static", "stock count", "triage"]);
    assert_eq!(column(&report["slices"], "name"), SLICES);
    assert_eq!(story(&report), story(&fleet.world.review(&at_tier("hard"), 2)));
    let report = fleet.report(&fleet.submit(&at_tier("default")), 2);
    assert_eq!(story(&report), story(&fleet.world.review(&at_tier("default"), 2)));
}

#[test]
fn a_server_sends_a_disputed_finding_alone_to_a_fresh_reviewer() {
    let world = paying(script);
    let server = Server::with(&world, &[]);
    let submit = [&["submit", "--repo=acme/shop", "--wait"], &at_tier("default")[..]].concat();
    let first = server.json(&submit, 2);
    let id = first["id"].as_str().unwrap();
    server.run(&["dispute", id, "trace-009", "No."]).refused(&["trace-009"]);

    let upheld = server.json(&["dispute", id, "trace-001", "I doubt it."], 2);
    assert_eq!(upheld["findings"][0]["body"], first["findings"][0]["body"]);
    assert!(upheld["findings"][0]["notes"].to_string().contains("upheld by a fresh reviewer"));
    let refuted = server.json(&["dispute", id, "trace-001", "There is one thread."], 0);
    assert_eq!(column(&refuted["findings"], "id"), ["trace-002"]);

    let last = world.model.calls().pop().unwrap();
    assert!(last.pass == "dispute" && last.prompt.contains("The last item is sold twice."));
    assert!(["debited again", "I doubt it."].iter().all(|words| !last.prompt.contains(words)));
}

#[test]
fn a_finding_in_the_users_language_is_wrapped_and_not_sent_back() {
    let why = "读取库存和写回库存之间没有加锁，两个请求会读到同一个数量。".repeat(5);
    let words = ["两个订单并发时，库存不会扣减。", "同时读取。", "超卖。", &why, "改为原子操作。"];
    let found = finding("🔴", 7, words);
    let world = World::new(move |call| reply(call, std::slice::from_ref(&found)));
    world.repo.write(".conclave.yml", "language: Chinese\n").commit("Choose a language");
    world.repo.write("pay.py", PAY).commit("Take payments");
    let report = world.review(&TRACE, 2);
    let [call] = world.model.calls().try_into().unwrap();
    assert!(call.prompt.contains("Chinese"));
    let body = report["findings"][0]["body"].as_str().unwrap();
    let shown = world.run(&["show", report["id"].as_str().unwrap()]).stdout;
    assert_eq!(shown.matches("Why:").count(), 1, "{shown}");
    assert!(body.lines().count() == 5 && body.replace("\n  ", "").contains(&why), "{body}");
}
