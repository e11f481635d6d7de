//! How soon the console's list answers with 100,000 reviews stored, in the usual cases and the worst.

#[path = "support/role.rs"]
mod role;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use conclave_core::time::Time;
use conclave_standins::{NatsServer, PostgresServer, free_port};
use reqwest::Client;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use self::role::Role;

const REVIEWS: usize = 100_000;
const BATCH: usize = 1_000;
const REQUESTS: usize = 21;
const ALL: &str = "*";
const WORDS: &str = "fix add remove the of when cart total checkout rounding retry parser cache upgrade \
                     token session index empty timeout payment invoice migration корзина заказ";

/// What is asked, by a token for which repositories, and how many reviews the page must list.
const CASES: [(&str, &str, &str, usize); 15] = [
    ("the newest", ALL, "", 50),
    ("a deep page", ALL, "before=00000063", 50),
    ("a common word", ALL, "q=Checkout", 50),
    ("a word in no title", ALL, "q=zebra", 0),
    ("the same, not ASCII", ALL, "q=Зебра", 0),
    ("common words, never all", ALL, "q=checkout+payment+the+zzz", 0),
    ("a rare number", ALL, "q=%2399999", 1),
    ("the oldest id", ALL, "q=00000000-0000-7000-8000-000000000000", 1),
    ("a rare state", ALL, "state=held", 10),
    ("a rare verdict", ALL, "state=done&verdict=comment_only", 0),
    ("a small repository", ALL, "repository=tiny/tool", 10),
    ("nothing in a period", ALL, "period=day&repository=tiny/tool", 0),
    (
        "every filter, no match",
        "acme/*",
        "q=zebra&repository=acme/monolith&state=done&period=month",
        0,
    ),
    ("a small repository's token", "tiny/tool", "", 10),
    ("a small owner's token", "tiny/*,nobody/*", "", 10),
];

fn main() -> anyhow::Result<()> {
    let home = tempfile::tempdir()?;
    let file = format!("sqlite:{}", home.path().join("conclave.db").display());
    measure("SQLite", "serve", home.path(), &file, &[])?;
    let (nats, postgres) = (NatsServer::start(), PostgresServer::start());
    let servers = [("CONCLAVE_NATS_URL", nats.url()), ("CONCLAVE_DATABASE_URL", postgres.url())];
    measure("PostgreSQL", "gateway", home.path(), &postgres.url(), &servers)?;
    println!("The goal: 100 ms.");
    Ok(())
}

fn measure(
    store: &str,
    role: &str,
    home: &Path,
    database: &str,
    servers: &[(&str, String)],
) -> anyhow::Result<()> {
    let command = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conclave"));
        command.args(args).env_clear().env("CONCLAVE_HOME", home).envs(servers.iter().cloned());
        command.env("RUST_LOG", "error").env("CONCLAVE_GRPC", format!("127.0.0.1:{}", free_port()));
        command
    };
    let (_running, address) = Role::start(&mut command(&[role]))?;
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.block_on(seed(database))?;

    println!("{store:<28}  median ms  worst ms  ({REVIEWS} reviews, {REQUESTS} requests)");
    for (index, (case, repositories, query, listed)) in CASES.into_iter().enumerate() {
        let name = format!("reader-{index}");
        let create = ["token", "create", &name, "--scope", "read", "--repos", repositories];
        let token = String::from_utf8(command(&create).output()?.stdout)?;
        let times = time(&address, token.trim(), query, listed);
        let times = runtime.block_on(times).context(case)?;
        println!("  {case:<26}  {:>9.1}  {:>8.1}", times[REQUESTS / 2], times[REQUESTS - 1]);
    }
    Ok(())
}

/// In milliseconds, quickest first. The first request counts like the others.
async fn time(address: &str, token: &str, query: &str, listed: usize) -> anyhow::Result<Vec<f64>> {
    let client =
        Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build()?;
    let cookie = sign_in(&client, address, token).await?;
    let mut times = Vec::new();
    for _ in 0..REQUESTS {
        let request = client.get(format!("http://{address}/?{query}")).header("cookie", &cookie);
        let sent = Instant::now();
        let answer = request.send().await?;
        ensure!(answer.status() == 200, "the list was answered with {}", answer.status());
        let page = answer.text().await?;
        times.push(sent.elapsed().as_secs_f64() * 1e3);
        let rows = page.matches("href=\"/reviews/").count();
        ensure!(rows == listed, "{rows} reviews were listed, and not {listed}");
    }
    times.sort_by(f64::total_cmp);
    Ok(times)
}

/// Returns the session's cookie.
async fn sign_in(client: &Client, address: &str, token: &str) -> anyhow::Result<String> {
    let cookie = |answer: &reqwest::Response| {
        let header = answer.headers().get("set-cookie").and_then(|it| it.to_str().ok());
        header.and_then(|it| it.split(';').next()).map(str::to_owned).context("no cookie was set")
    };
    let url = format!("http://{address}/sign-in");
    let form = client.get(&url).send().await?;
    let request = client.post(&url).header("cookie", cookie(&form)?);
    let form = form.text().await?;
    let csrf = form.split("name=\"csrf\" value=\"").nth(1).and_then(|rest| rest.split('"').next());
    let body = format!("csrf={}&token={token}", csrf.context("the form has no token")?);
    cookie(&request.body(body).send().await?)
}

/// Four weeks of pull requests' reviews. One repository has half of them, and what is rare is among the oldest.
async fn seed(database: &str) -> anyhow::Result<()> {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(database).await?;
    let (words, mut random) = (Vec::from_iter(WORDS.split(' ')), fastrand::Rng::with_seed(7));
    let (now, destination) = (Time::now().0, "x".repeat(200));
    for first in (0..REVIEWS).step_by(BATCH) {
        let (mut reviews, mut posts) = (Vec::new(), Vec::new());
        for index in first..first + BATCH {
            let id = format!("{index:08x}-0000-7000-8000-{:012x}", index * 0x9e37_79b9);
            let at = now - (REVIEWS - index) as i64 * 24_000;
            let repository = match index {
                0..10 => "tiny/tool".into(),
                _ if index % 2 == 0 => "acme/monolith".into(),
                _ => format!("acme/service-{}", random.usize(..300)),
            };
            let (state, ended) = match index {
                10..20 => ("held", "NULL".into()),
                _ if index % 5 == 0 => ("superseded", at.to_string()),
                _ => ("done", at.to_string()),
            };
            let action = if random.bool() { "APPROVE" } else { "REQUEST_CHANGES" };
            let title = [(); 8].map(|()| words[random.usize(..words.len())]).join(" ");
            let number = if index == 0 { 99_999 } else { 1 + index / 30 };
            reviews.push(format!(
                "('{id}', '', '{repository}', '{title}', '{title} {repository}', '{state}', '{action}', 'complete',
                  3, 120000000, 1, 0, {at}, {}, {ended})",
                i64::MAX
            ));
            posts
                .push(format!("('{id}', 'github:{repository}#{number}', '{id}', '{destination}')"));
        }
        let sql = format!(
            "INSERT INTO reviews (id, runner, repository, title, searched, state, action, coverage,
                                  findings, nano_usd, posts, plan_due_at, created_at, deadline_at, ended_at) VALUES {};
             INSERT INTO posts (review_id, pull_request, revision, destination) VALUES {}",
            reviews.join(","),
            posts.join(",")
        );
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    }
    // Autovacuum would have done so while the reviews came in. Nothing does for SQLite.
    if connection.backend_name() == "PostgreSQL" {
        sqlx::raw_sql("VACUUM ANALYZE").execute(&mut connection).await?;
    }
    Ok(())
}
