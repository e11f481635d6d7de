//! A fleet on real servers, and callers that send it patches.

use std::fmt::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use conclave_proto::v1::review_service_client::ReviewServiceClient;
use conclave_proto::v1::submit_review_request::Source;
use conclave_proto::v1::{Coverage, Patch, SubmitReviewRequest, WatchReviewRequest};
use conclave_standins::{ModelStandin, NatsServer, PostgresServer, free_port};
use futures::{StreamExt, TryStreamExt, stream};
use tempfile::TempDir;
use tonic::transport::{Channel, Endpoint};

use crate::role::Role;

pub(crate) struct Fleet {
    caller: Caller,
    _running: (Vec<Role>, NatsServer, PostgresServer, TempDir),
}

#[derive(Clone)]
pub(crate) struct Caller {
    api: ReviewServiceClient<Channel>,
    token: String,
    repository: &'static str,
}

impl Fleet {
    pub(crate) async fn start(model: &ModelStandin, workers: usize) -> anyhow::Result<Self> {
        let (nats, postgres) = (NatsServer::start(), PostgresServer::start_durable());
        let (home, grpc) = (tempfile::tempdir()?, format!("127.0.0.1:{}", free_port()));
        let conclave = |args: &[&str]| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_conclave"));
            command.args(args).env_clear().stdin(Stdio::null()).stderr(Stdio::inherit());
            command.env("RUST_LOG", "warn").env("CONCLAVE_HOME", home.path());
            command
                .env("CONCLAVE_NATS_URL", nats.url())
                .env("CONCLAVE_DATABASE_URL", postgres.url());
            command
                .env("CONCLAVE_MODEL", "openai/instant")
                .env("CONCLAVE_BASE_URL", model.openai_url());
            command.env("CONCLAVE_GRPC", &grpc);
            command
        };
        let token = conclave(&["token", "create", "bench", "--scope=submit"]).output()?;
        ensure!(token.status.success(), "no token was made");
        let mut roles = Vec::new();
        for name in
            ["gateway", "aggregator"].into_iter().chain(std::iter::repeat_n("worker", workers))
        {
            roles.push(Role::start(&mut conclave(&[name]))?.0);
        }
        let caller = Caller {
            api: ReviewServiceClient::new(
                Endpoint::new(format!("http://{grpc}"))?.connect().await?,
            ),
            token: String::from_utf8(token.stdout)?.trim().into(),
            repository: "",
        };
        Ok(Self { caller, _running: (roles, nats, postgres, home) })
    }

    pub(crate) fn caller(&self, repository: &'static str) -> Caller {
        Caller { repository, ..self.caller.clone() }
    }
}

impl Caller {
    pub(crate) async fn review_all(
        &self,
        first: usize,
        count: usize,
        at_once: usize,
    ) -> anyhow::Result<Vec<Duration>> {
        let reviews = stream::iter(first..first + count).map(|nth| self.review(nth));
        reviews.buffer_unordered(at_once).try_collect().await
    }

    pub(crate) async fn submit(&self, nth: usize) -> anyhow::Result<String> {
        let request = SubmitReviewRequest {
            source: Some(Source::Patch(Patch { diff: patch(nth)?.into(), ..Patch::default() })),
            repository: self.repository.into(),
            idempotency_key: nth.to_string(),
            ..SubmitReviewRequest::default()
        };
        let submitted = self.api.clone().submit_review(self.signed(request)?).await?.into_inner();
        Ok(submitted.review.context("no review")?.id)
    }

    /// The time from the submission to the report.
    async fn review(&self, nth: usize) -> anyhow::Result<Duration> {
        let (mut api, started) = (self.api.clone(), Instant::now());
        let id = self.submit(nth).await?;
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
