//! One trace for a review across the roles, and a log that names it. Neither holds code or a secret.

use std::collections::BTreeSet;
use std::net::TcpListener;

use conclave_standins::{Call, Reply, default_script, free_port};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use sqlx::Row;

use crate::github::site::{Organisation, REPO, WORK_LEFT};
use crate::support::collector::{Collector, Span};
use crate::support::fleet::{self, Fleet};
use crate::support::process::{Process, eventually};
use crate::support::{CART, Run, World, github_token};

const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";
const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";
const JSON: (&str, &str) = ("CONCLAVE_LOG_FORMAT", "json");
const CODE: &str = "planted_rebate";
const TRACE: &str = "5f0c9a1e77b24d3c8a61e0b9d4427c10";
const CALLER: &str = "1a2b3c4d5e6f7081";
const CALL: &str = "conclave.v1.ReviewService/SubmitReview";

/// One pass searches for the code. Another's server fails for a whole attempt, and echoes the code as it does.
fn leaky(call: &Call) -> Reply {
    let echo = json!({"error": {"message": format!("bad input: {CODE}(cart)) + {CODE} {}", github_token())}});
    match call.pass.as_str() {
        "correctness" if call.may_call_tools && call.tool_results.is_empty() => {
            Reply::tool("search", json!({"pattern": CODE}))
        }
        "security" if call.nth < 3 => Reply::status(500, echo),
        "verify" => default_script(call),
        _ => Reply::clean(),
    }
}

/// Stops it, which sends its last spans, and gives its log.
fn stop(mut process: Process) -> Vec<Value> {
    process.signal(Signal::SIGTERM);
    assert_eq!(process.wait(), Some(0));
    process.log().lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

/// Each span of the trace as `parent > service name`. Only the caller's span may be missing.
#[track_caller]
fn edges(spans: &[Span], trace: &str) -> BTreeSet<String> {
    let spans = Vec::from_iter(spans.iter().filter(|span| span.trace == trace));
    let is_root = |span: &Span| ["", CALLER].contains(&span.parent.as_str());
    assert_eq!(spans.iter().filter(|span| is_root(span)).count(), 1, "{spans:#?}");
    let edge = |span: &&Span| {
        let parent = match spans.iter().find(|parent| parent.id == span.parent) {
            Some(parent) => parent.name.as_str(),
            None if is_root(span) => span.parent.as_str(),
            None => panic!("{span:#?} has no parent"),
        };
        let name = if span.name.starts_with("chat ") { "chat" } else { span.name.as_str() };
        format!("{parent} > {} {name}", span.service.trim_start_matches("conclave-"))
    };
    spans.iter().map(edge).collect()
}

#[track_caller]
fn assert_has(edges: &BTreeSet<String>, wanted: &[&str]) {
    for edge in wanted {
        assert!(edges.contains(*edge), "no {edge} in {edges:#?}");
    }
}

#[test]
fn a_review_is_one_trace_from_its_webhook_or_call_to_its_post_and_shows_no_code_or_secret() {
    let (collector, github) = (Collector::start(), Organisation::start());
    let settings = [
        JSON,
        (PROTOCOL, "grpc"),
        ("RUST_LOG", "warn,conclave=debug"),
        ("CONCLAVE_MODE", "enforce"),
    ];
    let fleet = Fleet::new(World::with_cart(leaky), &settings);
    let forge = github.settings();
    let roles = ["gateway", "worker", "aggregator"].map(|role| {
        let forge =
            forge.iter().filter(|_| role != "worker").map(|(name, it)| (*name, it.as_str()));
        fleet.start(role, &Vec::from_iter(forge.chain([(ENDPOINT, collector.url.as_str())])))
    });
    github.repository(REPO, 7);
    let number = github.open_pull_request(REPO, |git| {
        git.write("src/cart.py", format!("{CART}\n{CODE} = \"{}\"\n", github_token()));
    });
    github.tell(&roles[0], "opened", REPO, number);
    let mut store = fleet.sql();
    eventually("the fleet is idle", || store.run(WORK_LEFT)[0].get::<i64, _>(0) == 0);
    assert_eq!(github.posted(REPO, number).len(), 1);
    let hooked: String = store.run("SELECT id FROM reviews")[0].get(0);

    let mut client = fleet.client(&[]);
    client.env("TRACEPARENT", format!("00-{TRACE}-{CALLER}-01"));
    let called = fleet::submit(client, &[]);
    fleet.completes(&called);
    let log = roles.map(stop).concat();

    let spans = collector.spans();
    let trace = &spans.iter().find(|span| span.name == "POST /webhooks/github").unwrap().trace;
    let shared = ["job > worker chat", "job > aggregator collect", "collect > aggregator conclude"];
    assert_has(&edges(&spans, trace), &shared);
    assert_has(
        &edges(&spans, trace),
        &[
            " > gateway POST /webhooks/github",
            "POST /webhooks/github > gateway errand read",
            "errand read > gateway plan",
            "errand read > worker job",
            "job > gateway lookup",
            "conclude > aggregator errand post",
            "errand post > aggregator post",
        ],
    );
    assert_has(&edges(&spans, TRACE), &shared);
    assert_has(
        &edges(&spans, TRACE),
        &[&format!("{CALLER} > gateway {CALL}"), &format!("{CALL} > worker job")],
    );

    let trace_of = |review: &str| if review == hooked { trace.as_str() } else { TRACE };
    for span in &spans {
        if let Some(review) = span.attributes.get("conclave.review.id") {
            assert_eq!(span.trace, trace_of(review), "{span:#?}");
        }
    }
    let chats = Vec::from_iter(spans.iter().filter(|span| span.name.starts_with("chat ")));
    assert_eq!(chats.len(), fleet.world.model.calls().len());
    let (failed, answered): (Vec<&Span>, Vec<&Span>) =
        chats.into_iter().partition(|span| span.attributes.contains_key("error.type"));
    assert_eq!(failed[0].attributes["error.type"], "500");
    for Span { name, attributes, .. } in answered {
        assert_eq!(*name, format!("chat {}", attributes["gen_ai.request.model"]));
        assert_eq!(attributes["gen_ai.operation.name"], "chat");
        for key in [
            "provider.name",
            "response.finish_reasons",
            "usage.input_tokens",
            "usage.output_tokens",
        ] {
            assert_ne!(attributes[&format!("gen_ai.{key}")], "0", "{key}");
        }
    }

    for line in &log {
        if let Some(review) = line["review_id"].as_str() {
            assert_eq!(line["trace_id"], trace_of(review), "{line}");
        }
    }
    for words in ["a review has been started", "trying again", "an attempt failed"] {
        let line = log.iter().find(|line| line["message"].to_string().contains(words));
        assert_eq!(line.expect(words)["review_id"], hooked);
    }
    assert!(fleet.world.sent().contains(CODE));
    for seen in [collector.everything(), Value::from(log).to_string()] {
        assert!(!seen.contains(CODE) && !seen.contains(&github_token()), "{seen}");
    }
}

#[test]
fn a_terminal_exports_over_http_and_follows_its_callers_choice_not_to() {
    let (collector, world) = (Collector::start(), World::with_cart(|_| Reply::clean()));
    let review = |parent: &str| {
        let mut review = world.command(&["review"]);
        review.env(ENDPOINT, &collector.url).env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b");
        review.env("TRACEPARENT", parent).run().exited(0);
    };
    review(&format!("00-{TRACE}-{CALLER}-00"));
    assert!(collector.spans().is_empty());

    world.repo.write("src/cart.py", "total = 0\n");
    review("00-not-a-trace");
    eventually("the spans have come", || collector.spans().iter().any(|it| it.name == "conclude"));
    let spans = collector.spans();
    let wanted = [" > terminal review", "job > terminal chat", "collect > terminal conclude"];
    assert_has(&edges(&spans, &spans[0].trace), &wanted);
    let everything = collector.everything();
    assert!(
        everything.contains("application/x-protobuf") && everything.contains(r#""x-team": "a b""#)
    );
}

#[test]
fn a_collector_that_is_down_or_hangs_costs_one_warning_and_holds_up_no_review_and_no_stop() {
    let world = World::with_cart(|_| Reply::clean());
    let hanging = TcpListener::bind("127.0.0.1:0").unwrap();
    let hanging = format!("http://{}", hanging.local_addr().unwrap());
    let down = format!("http://127.0.0.1:{}", free_port());
    // An export that hangs outlasts the test.
    for (url, timeout, warnings) in [(down, "50", 1), (hanging, "3600000", 0)] {
        let home = world.path(timeout);
        let settings = [
            JSON,
            (ENDPOINT, url.as_str()),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", timeout),
            ("OTEL_BSP_SCHEDULE_DELAY", "1"),
            ("OTEL_BSP_MAX_QUEUE_SIZE", "2"),
            ("CONCLAVE_HOME", home.to_str().unwrap()),
        ];
        let server = crate::service::server::Server::with(&world, &settings);
        fleet::assert_complete(&server.json(&["submit", "--wait"], 0));
        let count = |log: &str| log.matches("affects no review").count();
        eventually("it has warned", || count(&server.process.log()) >= warnings);
        assert_eq!(count(&Value::from(stop(server.process)).to_string()), warnings);
    }
}

#[test]
fn the_log_names_the_trace_with_no_collector() {
    let world = World::with_cart(leaky);
    let (serve, client) = super::serve(&world, &[JSON]);
    let id = fleet::submit(client(), &[]);
    fleet::assert_complete(&fleet::report(client(), &id, 0));
    let mut log = stop(serve);
    log.retain(|line| line["review_id"] == id);
    let traces =
        BTreeSet::from_iter(log.iter().map(|line| line["trace_id"].as_str().unwrap().len()));
    assert_eq!(traces, [32].into());
    assert!(log.iter().all(|line| line["trace_id"] == log[0]["trace_id"]), "{log:#?}");
}

#[test]
fn a_wrong_setting_stops_a_role_and_only_warns_a_terminal() {
    let world = World::with_cart(|_| Reply::clean());
    let wrong = [(ENDPOINT, "http://127.0.0.1:1"), (PROTOCOL, "pigeon")];
    world.command(&["worker"]).envs(wrong).run().refused(&[PROTOCOL, "http/protobuf"]);
    world.command(&["worker"]).env(JSON.0, "xml").run().refused(&[JSON.0, "text or json"]);
    let stopped = world.command(&["worker"]).envs(wrong).envs([JSON]).run().exited(1);
    assert_eq!(serde_json::from_str::<Value>(&stopped.stderr).unwrap()["level"], "ERROR");
    assert!(world.command(&["review"]).envs(wrong).run().exited(0).stderr.contains(PROTOCOL));
}
