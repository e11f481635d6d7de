//! A real Prometheus scrapes the roles, and the alerts, the dashboard and the docs agree with what it finds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use conclave_standins::{Call, Fault, PrometheusServer, Reply, tool};
use serde_json::Value;
use sqlx::Row;

use crate::github::site::{Organisation, REPO, WORK_LEFT};
use crate::support::fleet::{self, Fleet};
use crate::support::process::{Process, eventually};
use crate::support::{CART, Run, World, column, github_token};

const CODE: &str = "planted_rebate";
const ALERTS: &str = "deploy/monitoring/alerts.yml";

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(file)
}

fn read(file: &str) -> String {
    std::fs::read_to_string(path(file)).unwrap()
}

fn scrape(role: &Process) -> String {
    let (status, text) = role.get("/metrics").unwrap();
    assert_eq!(status, 200);
    text
}

fn shows(role: &Process, line: &str) -> bool {
    scrape(role).lines().any(|it| it == line)
}

/// Each metric that the text names, with its label matchers.
fn selectors(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("conclave_").map(|(start, _)| {
        let rest = &text[start..];
        let name = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name = name.unwrap_or(rest.len());
        &rest[..if rest[name..].starts_with('{') { rest.find('}').unwrap() + 1 } else { name }]
    })
}

/// Each answer costs $0.0014. One call fails first, and echoes the code as it does.
fn priced(call: &Call) -> Reply {
    match call.pass == "security" && call.nth == 0 {
        true => Reply::status(500, format!("bad input: {CODE} {}", github_token())),
        false => Reply::clean().usage(1000, 200),
    }
}

#[test]
fn prometheus_follows_a_fleet_from_its_backlog_to_its_bill() {
    let github = Organisation::start();
    let settings = [("CONCLAVE_PRICE", "1,2"), ("CONCLAVE_MODE", "enforce")];
    let fleet = Fleet::new(World::with_cart(priced), &settings);
    let mut forge = github.settings();
    forge.push(("CONCLAVE_BUDGET_ORGANISATION_MONTH", "1".into()));
    let forge = Vec::from_iter(forge.iter().map(|(name, it)| (*name, it.as_str())));
    let mut worker = fleet.start("worker", &[]);
    worker.kill();
    let [gateway, mut first, second] =
        ["gateway", "aggregator", "aggregator"].map(|role| fleet.start(role, &forge));
    let targets = [&gateway, &first, &second, &worker].map(|role| role.url(""));
    let targets = targets.each_ref().map(|url| url.trim_start_matches("http://"));
    let prometheus = PrometheusServer::start(&targets, &path(ALERTS));
    let gives = |expression: &str, wanted: &[f64]| {
        let what = format!("{expression} gives {wanted:?}");
        eventually(&what, || prometheus.query(expression) == wanted);
    };

    github.repository(REPO, 7);
    let number = github.open_pull_request(REPO, |git| {
        git.write("src/cart.py", format!("{CART}\n{CODE} = \"{}\"\n", github_token()));
    });
    github.tell(&gateway, "opened", REPO, number);
    let id = fleet.submit(&["--lane=bulk"]);
    eventually("both are planned", || fleet.count_jobs("TRUE") == 6);
    first.restart().ready();
    gives("count by (instance) (conclave_jobs)", &[9.0; 2]);
    for (lane, jobs) in [("interactive", 0.0), ("normal", 3.0), ("bulk", 3.0)] {
        gives(&format!("sum by (instance) (conclave_jobs{{lane='{lane}'}})"), &[jobs; 2]);
    }
    gives("max(conclave_oldest_job_age_seconds{lane='bulk'}) > bool 0", &[1.0]);
    gives("ALERTS{alertname='ConclaveNoWorker'}", &[1.0]);

    github.inject(Fault::on("POST", "/reviews").always().answer(502));
    worker.restart().ready();
    fleet.completes(&id);
    gives("max(conclave_reviews{state='posting'})", &[1.0]);
    gives("max(conclave_oldest_review_age_seconds{state='posting'} > 0) < bool 600", &[1.0]);
    gives("max(conclave_errands_failing{kind='post'})", &[1.0]);
    github.clear_faults();
    let mut store = fleet.sql();
    eventually("the fleet is idle", || store.run(WORK_LEFT)[0].get::<i64, _>(0) == 0);

    assert_eq!(fleet.world.model.calls().len(), 10);
    for (expression, wanted) in [
        ("sum(conclave_jobs) + sum(conclave_reviews) + sum(conclave_dead_jobs)", 0.0),
        ("conclave_model_tokens_total{model='openai/test',kind='input'}", 8000.0),
        ("conclave_model_tokens_total{kind='output'}", 1600.0),
        ("round(conclave_model_cost_usd_total * 1e9)", 11_200_000.0),
        ("max(conclave_budget_used_ratio{budget='organisation_month'})", 0.0112),
        ("conclave_model_requests_total{outcome='ok'}", 8.0),
        ("conclave_model_requests_total{outcome='failed'}", 2.0),
        ("conclave_model_request_duration_seconds_count", 10.0),
        ("sum(conclave_job_attempts_total{outcome='done'})", 8.0),
        ("sum(conclave_reviews_concluded_total)", 2.0),
        ("sum(conclave_reviews_concluded_total{outcome='complete'})", 2.0),
        ("sum(conclave_review_duration_seconds_bucket{lane='bulk',le=~'600(.0)?'})", 1.0),
        ("sum(conclave_webhooks_total{forge='github',outcome='accepted'})", 1.0),
        ("sum(conclave_posts_total{outcome='posted'})", 1.0),
        ("sum(conclave_forge_requests_total{outcome='failed'}) > bool 0", 1.0),
        ("min(conclave_forge_quota_remaining_ratio{forge='github'} > 0.9) < bool 1", 1.0),
        ("sum(conclave_ready)", 4.0),
        ("absent(ALERTS{alertstate='firing'})", 1.0),
    ] {
        gives(expression, &[wanted]);
    }
    store.run("UPDATE budget_accounts SET spent = ceiling / 5 * 4");
    gives("ALERTS{alertname='ConclaveBudgetNearlySpent',alertstate='firing'}", &[1.0]);

    let scrapes = [&gateway, &first, &worker].map(scrape);
    assert_rules_and_panels_work(&prometheus);
    assert_sound_and_documented(&scrapes);
    assert!(fleet.world.sent().contains(CODE));
    for private in [CODE, &github_token(), "acme", "cart", "security", &id, "127.0.0.1"] {
        assert!(!scrapes.concat().contains(private), "{private}");
    }

    for command in read("docs/runbook.md").split(r#"_URL" -c ""#).skip(1) {
        store.run(command.split('"').next().unwrap());
    }

    // A database that is silent, and then one that is gone.
    store.run("BEGIN");
    store.run("LOCK TABLE jobs");
    let silent = scrape(&first);
    let mut postgres = fleet.postgres;
    postgres.kill();
    for text in [silent, scrape(&first)] {
        assert!(
            text.contains("\nconclave_store_up 0\n") && !text.contains("conclave_jobs"),
            "{text}"
        );
    }
    postgres.restart();
    gives("conclave_store_up", &[1.0; 2]);
}

/// Every selector must find a series, so a misspelt label fails as a misspelt name does.
fn assert_rules_and_panels_work(prometheus: &PrometheusServer) {
    let dashboard: Value = serde_json::from_str(&read("deploy/monitoring/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter().filter(|it| it["type"] != "row");
    let mut expressions = Vec::from_iter(panels.flat_map(|it| column(&it["targets"], "expr")));
    expressions.extend(column(&prometheus.api("rules", &[])["groups"][0]["rules"], "query"));
    for expression in expressions {
        prometheus.query(&expression.replace("$__rate_interval", "1m").replace("$__range", "1h"));
        assert_ne!(selectors(&expression).count(), 0, "{expression}");
        for selector in selectors(&expression) {
            eventually(selector, || !prometheus.query(selector).is_empty());
        }
    }
}

fn assert_sound_and_documented(scrapes: &[String]) {
    let mut exported = BTreeSet::new();
    for text in scrapes {
        let mut lint = Command::new(tool("promtool"));
        lint.args(["check", "metrics"]).stderr(Stdio::piped());
        lint.run_with_input(text.as_bytes()).exited(0);
        exported.extend(text.lines().filter(|it| it.starts_with("# TYPE")).flat_map(selectors));
    }
    let (manual, runbook) = (read("docs/telemetry.md"), read("docs/runbook.md"));
    let names = |text| selectors(text).filter_map(|it| it.split('{').next());
    assert_eq!(BTreeSet::from_iter(names(&manual)), exported);
    for name in names(&runbook) {
        assert!(exported.contains(name), "{name}");
    }
}

#[test]
fn serve_shows_its_dead_jobs_and_open_breakers_and_keeps_the_count_over_a_restart() {
    let world = World::with_cart(|_| Reply::status(503, "away"));
    let (mut serve, client) = super::serve(&world, &[("CONCLAVE_MAX_ATTEMPTS", "1")]);
    assert!(shows(&serve, r#"conclave_model_breaker_open{model="openai/test"} 0"#));
    fleet::report(client(), &fleet::submit(client(), &[]), 1);
    for line in [
        r#"conclave_model_breaker_open{model="openai/test"} 1"#,
        r#"conclave_reviews_concluded_total{outcome="failed"} 1"#,
        r#"conclave_job_attempts_total{outcome="failed"} 4"#,
    ] {
        eventually(line, || shows(&serve, line));
    }
    assert!(shows(serve.restart().ready(), "conclave_dead_jobs 4"));
}

#[test]
fn each_alert_passes_its_unit_tests_and_has_a_runbook_entry() {
    let tests = "deploy/monitoring/alerts.test.yml";
    Command::new(tool("promtool")).args(["test", "rules"]).arg(path(tests)).run().exited(0);

    let after = |file: &str, key: &str| -> Vec<String> {
        read(file).lines().filter_map(|line| Some(line.split_once(key)?.1.into())).collect()
    };
    let alerts = after(ALERTS, "- alert: ");
    assert!(!alerts.is_empty());
    let mut entries = after("docs/runbook.md", "## ");
    entries.retain(|heading| !heading.contains(' '));
    assert_eq!(entries, alerts);
    let anchors = Vec::from_iter(alerts.iter().map(|alert| alert.to_lowercase()));
    assert_eq!(after(ALERTS, "runbook: docs/runbook.md#"), anchors);
    let cases = after(tests, "alertname: ");
    for alert in alerts {
        let is_quiet = cases.contains(&format!("{alert}, exp_alerts: [] }}"));
        assert!(
            is_quiet && cases.contains(&alert),
            "{alert} must be seen to fire and to stay quiet"
        );
    }
}
