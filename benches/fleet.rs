//! How many four-pass reviews a whole fleet finishes in a second, and at what cost, against an instant stand-in.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use conclave_proto::v1::review_service_client::ReviewServiceClient;
use conclave_proto::v1::submit_review_request::Source;
use conclave_proto::v1::{Coverage, Patch, SubmitReviewRequest, WatchReviewRequest};
use conclave_standins::{ModelStandin, NatsServer, PostgresServer, default_script, free_port};
use futures::{StreamExt, TryStreamExt, stream};
use tonic::transport::{Channel, Endpoint};

const WARM_UP: usize = 50;
const LONE: usize = 100;
const UNDER_LOAD: usize = 1_500;
/// Callers, each of whom submits again when its review has ended.
const CALLERS: usize = 32;
/// The unit of the times in /proc.
const TICK_MS: f64 = 10.0;

/// Killed when it is dropped.
struct Role(Child);

struct Caller {
    api: ReviewServiceClient<Channel>,
    token: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let under_load = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(UNDER_LOAD);
    let model = ModelStandin::builder().unrecorded().start(default_script);
    let (nats, postgres) = (NatsServer::start(), PostgresServer::start_durable());
    let (home, grpc) = (tempfile::tempdir()?, format!("127.0.0.1:{}", free_port()));
    let conclave = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conclave"));
        command.args(args).env_clear().stdin(Stdio::null()).stderr(Stdio::inherit());
        command.env("RUST_LOG", "warn").env("CONCLAVE_HOME", home.path());
        command.env("CONCLAVE_NATS_URL", nats.url()).env("CONCLAVE_DATABASE_URL", postgres.url());
        command
            .env("CONCLAVE_MODEL", "openai/instant")
            .env("CONCLAVE_BASE_URL", model.openai_url());
        command.env("CONCLAVE_GRPC", &grpc);
        command
    };
    let token = conclave(&["token", "create", "bench", "--scope=submit"]).output()?;
    ensure!(token.status.success(), "no token was made");
    let mut roles = Vec::new();
    for name in ["gateway", "worker", "worker", "aggregator"] {
        roles.push(Role::start(conclave(&[name])).await?);
    }
    let caller = Caller {
        api: ReviewServiceClient::new(Endpoint::new(format!("http://{grpc}"))?.connect().await?),
        token: String::from_utf8(token.stdout)?.trim().into(),
    };

    caller.review_all(0, WARM_UP, CALLERS).await?;
    let (started, before) = (Instant::now(), cpu_ms()?);
    caller.review_all(WARM_UP, under_load, CALLERS).await?;
    let (elapsed, after) = (started.elapsed(), cpu_ms()?);
    let rate = under_load as f64 / elapsed.as_secs_f64();
    println!("{rate:.1} reviews a second ({under_load} reviews, {CALLERS} at once)");

    let mut lone = caller.review_all(WARM_UP + under_load, LONE, 1).await?;
    lone.sort();
    let percentile = |nth: usize| lone[LONE * nth / 100 - 1].as_secs_f64() * 1e3;
    println!("a lone review: p50 {:.0} ms, p95 {:.0} ms", percentile(50), percentile(95));

    println!("CPU ms a review, under load:");
    for (name, total) in after {
        let each = (total - before.get(&name).unwrap_or(&0.0)) / under_load as f64;
        println!("{each:>7.2}  {name}");
    }
    Ok(())
}

impl Role {
    async fn start(mut command: Command) -> anyhow::Result<Self> {
        let http = format!("127.0.0.1:{}", free_port());
        let role = Self(command.env("CONCLAVE_HTTP", &http).spawn()?);
        let client = reqwest::Client::builder().no_proxy().build()?;
        for _ in 0..600 {
            let answer = client.get(format!("http://{http}/readyz")).send().await;
            if answer.is_ok_and(|answer| answer.status().is_success()) {
                return Ok(role);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        bail!("{command:?} never became ready")
    }
}

impl Drop for Role {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Caller {
    async fn review_all(
        &self,
        first: usize,
        count: usize,
        at_once: usize,
    ) -> anyhow::Result<Vec<Duration>> {
        let reviews = stream::iter(first..first + count).map(|nth| self.review(nth));
        reviews.buffer_unordered(at_once).try_collect().await
    }

    /// The time from the submission to the report.
    async fn review(&self, nth: usize) -> anyhow::Result<Duration> {
        let request = SubmitReviewRequest {
            source: Some(Source::Patch(Patch { diff: patch(nth)?.into(), ..Patch::default() })),
            repository: "acme/shop".into(),
            idempotency_key: nth.to_string(),
            ..SubmitReviewRequest::default()
        };
        let (mut api, started) = (self.api.clone(), Instant::now());
        let submitted = api.submit_review(self.signed(request)?).await?.into_inner();
        let id = submitted.review.context("no review")?.id;
        let mut updates = api.watch_review(self.signed(WatchReviewRequest { id })?).await?;
        while let Some(review) = updates.get_mut().message().await?.and_then(|it| it.review) {
            let Some(report) = &review.report else { continue };
            let elapsed = started.elapsed();
            let calls =
                serde_json::from_str::<serde_json::Value>(&report.json)?["usage"]["calls"].take();
            let is_whole = review.coverage() == Coverage::Complete && calls == 4;
            ensure!(is_whole && !report.findings.is_empty(), "{}", report.json);
            return Ok(elapsed);
        }
        bail!("the watch ended before the review")
    }

    fn signed<T>(&self, message: T) -> anyhow::Result<tonic::Request<T>> {
        let mut request = tonic::Request::new(message);
        request.metadata_mut().insert("authorization", format!("Bearer {}", self.token).parse()?);
        Ok(request)
    }
}

/// Three files with twenty added lines each, and like no other.
fn patch(nth: usize) -> anyhow::Result<String> {
    let mut patch = String::new();
    for file in ["orders", "prices", "refunds"] {
        writeln!(patch, "--- /dev/null\n+++ b/shop/{file}_{nth}.py\n@@ -0,0 +1,20 @@")?;
        for n in 0..5 {
            writeln!(
                patch,
                "+def {file}_{nth}_{n}(order, customer):\n+    amount = order.items[{n}].amount * order.rate\n\
                 +    return round(amount + customer.fee({nth}), 2)\n+"
            )?;
        }
    }
    Ok(patch)
}

/// The CPU time so far of this process and of each kind of child. PostgreSQL's includes its own children's.
fn cpu_ms() -> anyhow::Result<BTreeMap<String, f64>> {
    let mut processes = BTreeMap::new();
    for entry in std::fs::read_dir("/proc").context("CPU time is read from Linux's /proc")? {
        let Ok(stat) = std::fs::read_to_string(entry?.path().join("stat")) else { continue };
        let Some((head, tail)) = stat.rsplit_once(") ") else { continue };
        let (pid, name) = head.split_once(" (").context("no name")?;
        let fields: Vec<u64> = tail.split(' ').map(|field| field.parse().unwrap_or(0)).collect();
        // Its user and system time, and those of its children that have ended.
        let ticks: u64 = fields[11..15].iter().sum();
        processes.insert(pid.parse::<u64>()?, (name.to_owned(), fields[1], ticks));
    }
    let (own, mut totals) = (u64::from(std::process::id()), BTreeMap::new());
    for (pid, (name, parent, ticks)) in &processes {
        let is_ours = *parent == own || processes.get(parent).is_some_and(|it| it.1 == own);
        let name = match name.as_str() {
            _ if *pid == own => "the callers and the model's stand-in".into(),
            "postgres" | "nats-server" if is_ours => name.clone(),
            "conclave" if is_ours => {
                let arguments = std::fs::read_to_string(format!("/proc/{pid}/cmdline"))?;
                arguments.split('\0').nth(1).context("no role")?.into()
            }
            _ => continue,
        };
        *totals.entry(name).or_default() += *ticks as f64 * TICK_MS;
    }
    Ok(totals)
}
