//! The gRPC API as a caller sees it. Each attempt connects afresh, to the other gateway, and `None` means that it failed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use conclave_proto::v1;
use conclave_proto::v1::review_service_client::ReviewServiceClient;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;
use tonic::transport::Channel;
use tonic::{Code, Request, Status};

use super::plot::Plot;
use crate::fleet::{Fleet, Role};
use crate::record::{File, Finding, Report};
use crate::site::TENANTS;
use crate::words::planted;

/// For one attempt, since a paused gateway accepts connections and says nothing.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);
const EVERY_REPOSITORY: &str = "*";

pub(crate) struct Api {
    gateways: [String; 2],
    attempts: AtomicUsize,
    /// By the repositories that they are for.
    tokens: HashMap<&'static str, String>,
    http: reqwest::Client,
    runtime: Runtime,
}

pub(crate) enum Watched {
    Ended(Report),
    Unknown,
}

impl Api {
    pub(crate) fn new(fleet: &Fleet) -> Self {
        let create = |(number, repositories): (usize, &'static str)| {
            let mut command = fleet.member(Role::Gateway, 0).command();
            command.args(["token", "create", &format!("caller-{number}"), "--scope=gate"]);
            let output = command.args(["--repos", repositories]).output().expect("a program");
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            (repositories, String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        Self {
            gateways: [0, 1].map(|it| format!("http://{}", fleet.member(Role::Gateway, it).grpc)),
            attempts: AtomicUsize::new(0),
            tokens: TENANTS.into_iter().chain([EVERY_REPOSITORY]).enumerate().map(create).collect(),
            http: http.build().expect("a client"),
            runtime: runtime.expect("a runtime"),
        }
    }

    pub(crate) fn is_ready(&self, address: &str) -> bool {
        let ask = async { self.http.get(format!("http://{address}/readyz")).send().await };
        self.runtime.block_on(ask).is_ok_and(|answer| answer.status().is_success())
    }

    /// Returns the review's id.
    pub(crate) fn submit(&self, plot: &Plot, version: usize) -> Option<String> {
        let request = v1::SubmitReviewRequest {
            source: Some(v1::submit_review_request::Source::Patch(patch(&plot.versions[version]))),
            repository: plot.repository.into(),
            change_key: format!("change {}", plot.id),
            idempotency_key: format!("change {}, version {version}", plot.id),
            ..Default::default()
        };
        let request = self.signed(plot.repository, request);
        let answer = self.attempt(async |mut client| client.submit_review(request).await);
        Some(answer.ok()?.into_inner().review?.id)
    }

    pub(crate) fn watch(&self, repository: &str, id: &str) -> Option<Watched> {
        let request = self.signed(repository, v1::WatchReviewRequest { id: id.into() });
        let last = self.attempt(async |mut client| {
            let (mut news, mut last) = (client.watch_review(request).await?.into_inner(), None);
            while let Some(message) = news.message().await? {
                last = message.review;
            }
            Ok(last)
        });
        match last {
            Ok(last) => last.map(report).filter(|it| it.has_ended).map(Watched::Ended),
            Err(status) => (status.code() == Code::NotFound).then_some(Watched::Unknown),
        }
    }

    /// A pull request's current review, once it has ended.
    pub(crate) fn find(&self, repository: &str, number: u64) -> Option<Report> {
        let pull_request = v1::PullRequest { number, ..Default::default() };
        let subject = Some(v1::find_review_request::Subject::PullRequest(pull_request));
        let request = v1::FindReviewRequest { subject, repository: repository.into() };
        let request = self.signed(repository, request);
        let answer = self.attempt(async |mut client| client.find_review(request).await);
        answer.ok()?.into_inner().review.map(report).filter(|it| it.has_ended)
    }

    pub(crate) fn dismiss(&self, repository: &str, id: &str, mark: &str) -> Option<()> {
        let shown = self.get(repository, id).ok()?.report?;
        let mut findings = shown.findings.into_iter().chain(shown.dismissed);
        let finding = findings.find(|it| it.title.contains(mark))?.fingerprint;
        let request = v1::DismissFindingRequest { id: id.into(), finding, ..Default::default() };
        let request = self.signed(repository, request);
        self.attempt(async |mut client| client.dismiss_finding(request).await).ok().map(drop)
    }

    pub(crate) fn is_shown_to_stranger(&self, repository: &str, id: &str) -> Option<bool> {
        match self.get(TENANTS.into_iter().find(|it| *it != repository)?, id) {
            Ok(_) => Some(true),
            Err(status) => (status.code() == Code::NotFound).then_some(false),
        }
    }

    pub(crate) fn report(&self, id: &str) -> Option<Report> {
        self.get(EVERY_REPOSITORY, id).ok().map(report)
    }

    /// Of every review.
    pub(crate) fn ids(&self) -> Option<Vec<String>> {
        let (mut ids, mut page_token) = (Vec::new(), String::new());
        loop {
            let request =
                v1::ListReviewsRequest { page_size: 500, page_token, ..Default::default() };
            let request = self.signed(EVERY_REPOSITORY, request);
            let page = self.attempt(async |mut client| client.list_reviews(request).await);
            let page = page.ok()?.into_inner();
            ids.extend(page.reviews.into_iter().map(|review| review.id));
            page_token = page.next_page_token;
            if page_token.is_empty() {
                return Some(ids);
            }
        }
    }

    fn get(&self, repositories: &str, id: &str) -> Result<v1::Review, Status> {
        let request = self.signed(repositories, v1::GetReviewRequest { id: id.into() });
        let answer = self.attempt(async |mut client| client.get_review(request).await)?;
        Ok(answer.into_inner().review.unwrap_or_default())
    }

    fn signed<T>(&self, repositories: &str, message: T) -> Request<T> {
        let mut request = Request::new(message);
        let bearer = format!("Bearer {}", self.tokens[repositories]).parse();
        request.metadata_mut().insert("authorization", bearer.expect("a token is plain text"));
        request
    }

    fn attempt<T>(
        &self,
        call: impl AsyncFnOnce(ReviewServiceClient<Channel>) -> Result<T, Status>,
    ) -> Result<T, Status> {
        let gateway = self.gateways[self.attempts.fetch_add(1, Ordering::Relaxed) % 2].clone();
        let attempt = async {
            let client = ReviewServiceClient::connect(gateway).await;
            call(client.map_err(|error| Status::unavailable(error.to_string()))?).await
        };
        let outcome = self.runtime.block_on(async { timeout(PATIENCE, attempt).await });
        outcome.unwrap_or_else(|_| Err(Status::deadline_exceeded("no answer")))
    }
}

fn patch(files: &[File]) -> v1::Patch {
    let added = |File { path, text, .. }: &File| {
        let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
        format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n{lines}", text.lines().count())
    };
    let whole =
        |file: &File| v1::File { path: file.path.clone(), content: file.text.clone().into() };
    v1::Patch {
        diff: files.iter().map(added).collect::<String>().into(),
        files: files.iter().map(whole).collect(),
        ..Default::default()
    }
}

fn report(review: v1::Review) -> Report {
    let word = |name: &str| name.split_once('_').map_or(name, |(_, word)| word).to_lowercase();
    let finding = |it: &v1::Finding| Finding {
        path: it.file.clone(),
        line: it.line_start as usize,
        words: planted(&it.title),
    };
    let shown = review.report.as_ref();
    Report {
        has_ended: review.state() >= v1::State::Done,
        state: word(review.state().as_str_name()),
        coverage: word(review.coverage().as_str_name()),
        is_green: review.action() == v1::Action::Approve
            || shown.is_some_and(|it| it.exit_code == 0),
        open: shown.iter().flat_map(|it| &it.findings).map(finding).collect(),
        dismissed: shown.iter().flat_map(|it| &it.dismissed).map(finding).collect(),
        words: shown.map(|it| planted(&it.json)).unwrap_or_default(),
        id: review.id,
        repository: review.repository,
    }
}
