//! A fleet's servers, and ways to run its roles and its clients against them.

use std::process::Command;
use std::sync::OnceLock;

use conclave_standins::{NatsServer, PostgresServer, free_port};
use serde_json::Value;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tokio::runtime::Runtime;

use super::process::Process;
use super::{Ran, Run, World};

/// For a test that waits for a lease to run out. A busy machine may then run a job twice.
pub(crate) const SHORT_LEASE: (&str, &str) = ("CONCLAVE_JOB_LEASE", "1s");

pub(crate) struct Fleet<Nats = NatsServer> {
    pub world: World,
    pub nats: Nats,
    pub postgres: PostgresServer,
    nats_url: String,
    /// Of the gateway that the clients call.
    grpc: String,
    settings: Vec<(&'static str, &'static str)>,
    token: OnceLock<String>,
}

pub(crate) struct Roles {
    pub gateway: Process,
    pub worker: Process,
    pub aggregator: Process,
}

/// A test's own connection to the database.
pub(crate) struct Sql(PgConnection, Runtime);

impl Fleet {
    /// Every role gets these settings. The default lease is too long for a busy machine to miss.
    pub(crate) fn new(world: World, settings: &[(&'static str, &'static str)]) -> Self {
        let nats = NatsServer::start();
        Self::on(nats.url(), nats, world, settings)
    }
}

impl<Nats> Fleet<Nats> {
    pub(crate) fn on(
        nats_url: String,
        nats: Nats,
        world: World,
        settings: &[(&'static str, &'static str)],
    ) -> Self {
        Self {
            world,
            nats,
            postgres: PostgresServer::start(),
            nats_url,
            grpc: format!("127.0.0.1:{}", free_port()),
            settings: settings.into(),
            token: OnceLock::new(),
        }
    }

    /// Only a worker is told of the model, and only the others of the database.
    pub(crate) fn role(&self, name: &str) -> Command {
        let mut command = match name {
            "worker" => self.world.command(&[name]),
            _ => self.with_database(&[name]),
        };
        command.env("CONCLAVE_NATS_URL", &self.nats_url).env("CONCLAVE_GRPC", &self.grpc);
        command.envs(self.settings.iter().copied());
        command
    }

    /// Returns once it is ready.
    pub(crate) fn start(&self, name: &str, settings: &[(&str, &str)]) -> Process {
        let mut command = self.role(name);
        command.envs(settings.iter().copied());
        let mut process = Process::start(command);
        process.ready();
        process
    }

    /// One of each, not yet ready.
    pub(crate) fn spawn_roles(&self) -> Roles {
        let [gateway, worker, aggregator] =
            ["gateway", "worker", "aggregator"].map(|name| Process::start(self.role(name)));
        Roles { gateway, worker, aggregator }
    }

    pub(crate) fn start_roles(&self) -> Roles {
        let mut roles = self.spawn_roles();
        roles.ready();
        roles
    }

    pub(crate) fn client(&self, args: &[&str]) -> Command {
        let token = self.token.get_or_init(|| {
            let mut create = self.with_database(&["token", "create", "test", "--scope=admin"]);
            create.run().exited(0).stdout.trim().into()
        });
        let mut command = self.world.command_without_model(args);
        command.env("CONCLAVE_SERVER", &self.grpc).env("CONCLAVE_TOKEN", token);
        command
    }

    /// Returns the review's id.
    #[track_caller]
    pub(crate) fn submit(&self, args: &[&str]) -> String {
        submit(self.client(&[]), args)
    }

    /// Waits for the review's report.
    #[track_caller]
    pub(crate) fn report(&self, id: &str, code: i32) -> Value {
        report(self.client(&[]), id, code)
    }

    /// Waits for a review that must miss nothing.
    #[track_caller]
    pub(crate) fn completes(&self, id: &str) {
        assert_complete(&self.report(id, 0));
    }

    pub(crate) fn sql(&self) -> Sql {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Sql(runtime.block_on(PgConnection::connect(&self.postgres.url())).unwrap(), runtime)
    }

    pub(crate) fn count_jobs(&self, condition: &str) -> i64 {
        self.sql().run(&format!("SELECT COUNT(*) FROM jobs WHERE {condition}"))[0].get(0)
    }

    fn with_database(&self, args: &[&str]) -> Command {
        let mut command = self.world.command_without_model(args);
        command.env("CONCLAVE_DATABASE_URL", self.postgres.url());
        command
    }
}

impl Sql {
    pub(crate) fn run(&mut self, sql: &str) -> Vec<PgRow> {
        self.1.block_on(sqlx::query(AssertSqlSafe(sql)).fetch_all(&mut self.0)).unwrap()
    }
}

impl Roles {
    pub(crate) fn each(&mut self) -> [&mut Process; 3] {
        [&mut self.gateway, &mut self.worker, &mut self.aggregator]
    }

    pub(crate) fn ready(&mut self) {
        for role in self.each() {
            role.ready();
        }
    }
}

#[track_caller]
pub(crate) fn submit(mut client: Command, args: &[&str]) -> String {
    client.args(["submit", "--repo=acme/shop"]).args(args).run().exited(0).stdout.trim().into()
}

/// The client alone would wait for ever for a review that is stuck.
#[track_caller]
pub(crate) fn report(mut client: Command, id: &str, code: i32) -> Value {
    client.args(["show", id, "--wait", "--format=json"]);
    let mut show = Process::start(client);
    Ran { code: show.wait(), stdout: show.stdout(), stderr: show.log() }.report(code)
}

#[track_caller]
pub(crate) fn assert_complete(report: &Value) {
    assert_eq!([&report["state"], &report["coverage"]], ["done", "complete"], "{report:#}");
    assert_eq!(super::column(&report["passes"], "status"), ["completed"; 5], "{report:#}");
}
