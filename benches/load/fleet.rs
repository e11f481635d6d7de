//! A gateway, an aggregator and workers, on one NATS server and PostgreSQL with fsync on.

use std::collections::BTreeMap;

use conclave_standins::{NatsServer, PostgresServer};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::caller::Caller;
use crate::program::Program;
use crate::role::Role;
use crate::usage::{Processes, Usage};

pub(crate) struct Fleet {
    pub(crate) caller: Caller,
    /// The gateway's, for webhooks.
    pub(crate) address: String,
    roles: Vec<(&'static str, Role)>,
    pub(crate) nats: NatsServer,
    postgres: PostgresServer,
    _program: Program,
}

impl Fleet {
    pub(crate) async fn start(program: Program, workers: usize) -> anyhow::Result<Self> {
        let (nats, mut postgres) = (NatsServer::start(), PostgresServer::start_durable());
        execute(&postgres, "ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements")
            .await?;
        postgres.restart();
        execute(&postgres, "CREATE EXTENSION pg_stat_statements").await?;
        let program = program
            .with("CONCLAVE_NATS_URL", nats.url())
            .with("CONCLAVE_DATABASE_URL", postgres.url());
        let (gateway, address) = program.start("gateway")?;
        let mut roles = vec![("gateway", gateway)];
        for name in ["aggregator"].into_iter().chain(std::iter::repeat_n("worker", workers)) {
            roles.push((name, program.start(name)?.0));
        }
        let caller = program.caller().await?;
        Ok(Self { caller, address, roles, nats, postgres, _program: program })
    }

    /// By role, all of a kind together.
    pub(crate) fn usage(&self) -> anyhow::Result<BTreeMap<&'static str, Usage>> {
        let (processes, mut totals) = (Processes::read()?, BTreeMap::new());
        for (name, role) in &self.roles {
            *totals.entry(*name).or_default() += processes.usage(role.0.id());
        }
        Ok(totals)
    }

    /// The CPU so far of each role, and of NATS and PostgreSQL.
    pub(crate) fn cpu_ms(&self) -> anyhow::Result<BTreeMap<&'static str, f64>> {
        let processes = Processes::read()?;
        let mut usage = self.usage()?;
        for server in ["nats-server", "postgres"] {
            usage.insert(server, processes.usage(processes.child_named(server)?));
        }
        Ok(usage.into_iter().map(|(name, usage)| (name, usage.cpu_ms)).collect())
    }

    pub(crate) async fn execute(&self, sql: &str) -> anyhow::Result<()> {
        execute(&self.postgres, sql).await
    }

    /// Asks the database for one number.
    pub(crate) async fn ask(&self, sql: &str) -> anyhow::Result<f64> {
        let mut connection = PgConnection::connect(&self.postgres.url()).await?;
        let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT ({sql})::float8")));
        Ok(query.fetch_one(&mut connection).await?)
    }
}

async fn execute(postgres: &PostgresServer, sql: &str) -> anyhow::Result<()> {
    let mut connection = PgConnection::connect(&postgres.url()).await?;
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
    Ok(connection.close().await?)
}
