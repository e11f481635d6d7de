//! How soon a webhook is answered, while its reviews are being made, and what a usual review asks of GitHub.

#[path = "support/role.rs"]
mod role;

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use conclave_standins::{
    GithubStandin, ModelStandin, NatsServer, PostgresServer, Reply, free_port,
};
use serde_json::json;

use self::role::Role;

const REPO: &str = "acme/shop";
const SECRET: &str = "a secret of the benchmark's";
const PULL_REQUESTS: usize = 50;
const DELIVERIES: usize = 2_000;
/// A hundred a second.
const GAP: Duration = Duration::from_millis(10);

fn main() -> anyhow::Result<()> {
    println!("store       median ms  99th ms  worst ms  reads  writes  ({DELIVERIES} deliveries)");
    measure("SQLite", &["serve"], &[])?;
    let (nats, postgres) = (NatsServer::start(), PostgresServer::start());
    let servers = [("CONCLAVE_NATS_URL", nats.url()), ("CONCLAVE_DATABASE_URL", postgres.url())];
    measure("PostgreSQL", &["gateway", "worker", "aggregator"], &servers)?;
    println!("The goals: 20 ms at the 99th percentile, 8 reads and 4 writes.");
    Ok(())
}

/// The first of `roles` takes the webhooks.
fn measure(store: &str, roles: &[&str], servers: &[(&str, String)]) -> anyhow::Result<()> {
    let (home, github) = (tempfile::tempdir()?, GithubStandin::start());
    let model = ModelStandin::builder().unrecorded().start(|call| match call.pass.as_str() {
        "correctness" => blocker(),
        _ => Reply::clean(),
    });
    let mut running = Vec::new();
    for role in roles {
        let mut command = command(role, home.path(), &github, &model)?;
        running.push(Role::start(command.envs(servers.iter().cloned()))?);
    }
    let url = format!("http://{}/webhooks/github", running[0].1);
    github.repository(REPO, 7);

    // The first review also pays for what a process asks only once.
    review(&github, &url)?;
    let (reads, writes) = review(&github, &url)?;

    let numbers = Vec::from_iter((0..PULL_REQUESTS).map(|_| open(&github)));
    let webhooks = Vec::from_iter((0..DELIVERIES).map(|index| {
        // Each pull request is heard of for the first time in its turn, so reviews start all through the run.
        let number = numbers[index * PULL_REQUESTS / DELIVERIES];
        github.webhook("pull_request", "synchronize", REPO, number).signed(&url, SECRET)
    }));
    let mut times = Vec::new();
    for webhook in &webhooks {
        let sent = Instant::now();
        ensure!(webhook.send() == 202, "a webhook was not accepted");
        times.push(sent.elapsed());
        std::thread::sleep(GAP.saturating_sub(sent.elapsed()));
    }
    times.sort();
    let [median, high, worst] =
        [50, 99, 100].map(|percent| times[DELIVERIES * percent / 100 - 1].as_secs_f64() * 1e3);
    println!("{store:<10}  {median:>9.1}  {high:>7.1}  {worst:>8.1}  {reads:>5}  {writes:>6}");
    ensure!(github.violations().is_empty(), "{:#?}", github.violations());
    Ok(())
}

/// Has a new pull request reviewed, and returns the reads and the writes that it took.
fn review(github: &GithubStandin, url: &str) -> anyhow::Result<(usize, usize)> {
    let (number, before) = (open(github), github.requests().len());
    let status = github.webhook("pull_request", "opened", REPO, number).send(url, SECRET);
    ensure!(status == 202, "the webhook was answered with {status}");
    let head = github.pull_request(REPO, number).head;
    github.wait_for(|| {
        github.checks(&head).iter().any(|run| run.conclusion.is_some())
            && github.reviews(REPO, number).iter().any(|it| it.state == "CHANGES_REQUESTED")
    });
    // Whatever follows the last write counts too.
    std::thread::sleep(Duration::from_secs(1));
    let requests = github.requests().split_off(before);
    let reads = requests.iter().filter(|it| it.is_read()).count();
    Ok((reads, requests.iter().filter(|it| it.is_write()).count()))
}

/// With a linked issue and a blocker, which is the most that a usual review asks for.
fn open(github: &GithubStandin) -> u64 {
    let issue = github.open_issue(REPO, "Add a rate", "Orders need one.");
    let number = github.open_pull_request(REPO, |git| _ = git.write("rate.py", "RATE = 1 / 0\n"));
    github.edit(REPO, number, |pull| pull.body = format!("Fixes #{issue}"));
    number
}

fn blocker() -> Reply {
    Reply::findings(vec![json!({
        "label": "blocker", "category": "logic", "file": "rate.py", "side": "new", "line_start": 1, "line_end": null,
        "quote": "RATE = 1 / 0", "title": "Do not divide by zero", "body": "Importing the module fails.",
        "suggestion": null, "confidence": 1.0,
    })])
}

fn command(
    role: &str,
    home: &Path,
    github: &GithubStandin,
    model: &ModelStandin,
) -> anyhow::Result<Command> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_conclave"));
    command.arg(role).env_clear();
    command.env("PATH", std::env::var_os("PATH").context("no PATH")?).env("CONCLAVE_HOME", home);
    command.envs([
        ("RUST_LOG", "warn"),
        ("CONCLAVE_GRPC", &format!("127.0.0.1:{}", free_port())),
        ("CONCLAVE_MODEL", "openai/instant"),
        ("CONCLAVE_BASE_URL", &model.openai_url()),
        ("CONCLAVE_MODE", "enforce"),
        ("CONCLAVE_GITHUB_URL", &github.api_url()),
        ("CONCLAVE_GITHUB_APP_ID", &github.app_id().to_string()),
        ("CONCLAVE_GITHUB_APP_KEY", github.app_key()),
        ("CONCLAVE_WEBHOOK_SECRET", SECRET),
    ]);
    Ok(command)
}
