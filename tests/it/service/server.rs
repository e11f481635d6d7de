//! A `conclave serve` with its admin token, and clients for it.

use std::process::Command;

use conclave_proto::v1::review_service_client::ReviewServiceClient;
pub(super) use conclave_proto::v1::submit_review_request::Source;
pub(super) use conclave_proto::v1::*;
pub(super) use conclave_standins::Reply;
use conclave_standins::{Gate, free_port, tool};
use serde_json::Value;
use tonic::service::interceptor::{InterceptedService, Interceptor};
use tonic::transport::Channel;
pub(super) use tonic::{Code, Status};

pub(super) use crate::support::process::{Process, eventually};
pub(super) use crate::support::*;

pub(super) const DIFF: &str = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n";

pub(crate) struct Server<'a> {
    pub process: Process,
    pub address: String,
    pub admin: String,
    world: &'a World,
}

pub(crate) type Api = ReviewServiceClient<InterceptedService<Channel, Bearer>>;

/// An empty one sends no header.
#[derive(Clone)]
pub(crate) struct Bearer(String);

impl<'a> Server<'a> {
    pub(crate) fn start(world: &'a World) -> Self {
        Self::with(world, &[])
    }

    pub(crate) fn with(world: &'a World, settings: &[(&str, &str)]) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = world.command(&["serve"]);
        command.env("CONCLAVE_GRPC", &address).envs(settings.iter().copied());
        let mut process = Process::start(command);
        process.ready();
        eventually("the welcome is printed", || process.stdout().contains("--wait"));
        let welcome = process.stdout();
        let admin = welcome.split_whitespace().find_map(|it| it.strip_prefix("CONCLAVE_TOKEN="));
        Self { admin: admin.unwrap().into(), process, address, world }
    }

    /// A client with the admin token, and with no store or model of its own.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command_without_model(args);
        command.env("CONCLAVE_HOME", self.world.path("client"));
        command.env("CONCLAVE_SERVER", &self.address).env("CONCLAVE_TOKEN", &self.admin);
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.command(args).run()
    }

    /// Returns the review's id.
    #[track_caller]
    pub(crate) fn submit(&self, args: &[&str]) -> String {
        self.run(&[&["submit"], args].concat()).exited(0).stdout.trim_end().into()
    }

    #[track_caller]
    pub(crate) fn json(&self, args: &[&str], code: i32) -> Value {
        self.run(&[args, &["--format=json"]].concat()).report(code)
    }

    pub(crate) fn token(&self, name: &str, scope: &str, repositories: &str) -> String {
        let args = ["token", "create", name, "--scope", scope, "--repos", repositories];
        self.world.run(&args).exited(0).stdout.trim_end().into()
    }

    pub(crate) fn call<T>(&self, token: &str, call: impl AsyncFnOnce(&mut Api) -> T) -> T {
        self.connected(async |channel| {
            call(&mut ReviewServiceClient::with_interceptor(channel, Bearer(token.into()))).await
        })
    }

    pub(super) fn connected<T>(&self, call: impl AsyncFnOnce(Channel) -> T) -> T {
        let endpoint = Channel::from_shared(format!("http://{}", self.address)).unwrap();
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(async { call(endpoint.connect().await.unwrap()).await })
    }

    pub(super) fn send(&self, token: &str, request: SubmitReviewRequest) -> Result<String, Status> {
        let answer = self.call(token, async |api| api.submit_review(request).await)?;
        Ok(answer.into_inner().review.unwrap().id)
    }

    pub(super) fn grpcurl(&self, token: &str, flags: &[&str], args: &[&str]) -> Ran {
        let mut command = Command::new(tool("grpcurl"));
        command.env_clear().args(["-plaintext", "-H", &format!("authorization: Bearer {token}")]);
        command.args(flags).arg(&self.address).args(args).run()
    }
}

impl Interceptor for Bearer {
    fn call(&mut self, mut request: tonic::Request<()>) -> Result<tonic::Request<()>, Status> {
        if !self.0.is_empty() {
            let value = format!("Bearer {}", self.0).parse().unwrap();
            request.metadata_mut().insert("authorization", value);
        }
        Ok(request)
    }
}

/// Its model finds nothing, once the gate is open.
pub(crate) fn held_by(gate: &Gate) -> World {
    let gate = gate.clone();
    World::with_cart(move |_| Reply::clean().held_by(&gate))
}

pub(super) fn request(repository: &str, diff: impl Into<Vec<u8>>) -> SubmitReviewRequest {
    let source = Some(Source::Patch(Patch { diff: diff.into(), ..Patch::default() }));
    SubmitReviewRequest { source, repository: repository.into(), ..SubmitReviewRequest::default() }
}

pub(crate) fn code<T>(answer: Result<T, Status>) -> Code {
    answer.err().map_or(Code::Ok, |status| status.code())
}

pub(super) fn paths(report: &Value) -> Vec<String> {
    column(&report["change"]["files"], "path")
}
