//! Two gateways, four workers and two aggregators, which reach NATS and PostgreSQL through relays.

mod member;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use conclave_standins::{
    GithubStandin, ModelStandin, NatsCluster, NatsServer, PostgresServer, Relay,
};

pub(crate) use self::member::Member;
use self::member::Setup;
use crate::site::Shared;

/// Short, so that a pause of seconds outlasts it.
pub(crate) const LEASE: Duration = Duration::from_secs(2);
pub(crate) const WEBHOOK_SECRET: &str = "a secret of the run's";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Gateway,
    Worker,
    Aggregator,
}

pub(crate) struct Fleet {
    members: Vec<Member>,
    pub nats_relays: [Relay; 3],
    pub postgres_relay: Relay,
    pub nats: Shared<NatsCluster>,
    pub postgres: Shared<PostgresServer>,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Gateway => "gateway",
            Self::Worker => "worker",
            Self::Aggregator => "aggregator",
        }
    }
}

impl Fleet {
    pub(crate) fn start(
        binary: &Path,
        logs: &Path,
        github: &GithubStandin,
        model: &ModelStandin,
    ) -> Self {
        let (mut nats, postgres) = (NatsCluster::start_unadvertised(), PostgresServer::start());
        let nats_relays = nats.nodes().each_ref().map(|node| Relay::to(&node.url()));
        let postgres_relay = Relay::to(&postgres.url());
        let setup = Arc::new(Setup {
            logs: logs.into(),
            of_all: vec![
                ("CONCLAVE_NATS_URL", nats_relays.each_ref().map(Relay::url).join(",")),
                ("CONCLAVE_MODEL", "openai/test".into()),
                ("CONCLAVE_BASE_URL", model.openai_url()),
                ("CONCLAVE_JOB_LEASE", format!("{}ms", LEASE.as_millis())),
                ("CONCLAVE_MODEL_TIMEOUT", format!("{}ms", LEASE.as_millis() * 2)),
                ("CONCLAVE_DRAIN_TIMEOUT", format!("{}ms", LEASE.as_millis())),
                ("CONCLAVE_RETRY_BACKOFF", "100ms".into()),
                ("CONCLAVE_MAX_ATTEMPTS", "8".into()),
            ],
            of_all_but_workers: vec![
                ("CONCLAVE_DATABASE_URL", postgres_relay.url().into()),
                ("CONCLAVE_GITHUB_URL", github.api_url()),
                ("CONCLAVE_GITHUB_APP_ID", github.app_id().to_string()),
                ("CONCLAVE_GITHUB_APP_KEY", github.app_key().into()),
                ("CONCLAVE_GITHUB_WRITE_GAP", "1ms".into()),
                ("CONCLAVE_WEBHOOK_SECRET", WEBHOOK_SECRET.into()),
                ("CONCLAVE_PUSH_SETTLE", "100ms".into()),
                ("CONCLAVE_MODE", "enforce".into()),
                ("CONCLAVE_ALLOW_APPROVALS", "true".into()),
            ],
        });
        let roles = [(Role::Gateway, 2), (Role::Worker, 4), (Role::Aggregator, 2)];
        let places =
            roles.into_iter().flat_map(|(role, count)| (1..=count).map(move |n| (role, n)));
        Self {
            members: places.map(|(role, n)| Member::new(role, n, binary, &setup)).collect(),
            nats_relays,
            postgres_relay,
            nats: Shared::new(nats),
            postgres: Shared::new(postgres),
        }
    }

    pub(crate) fn members(&self) -> &[Member] {
        &self.members
    }

    /// Any number names one.
    pub(crate) fn member(&self, role: Role, pick: usize) -> &Member {
        let members = Vec::from_iter(self.members.iter().filter(|it| it.role == role));
        members[pick % members.len()]
    }

    pub(crate) fn wipe_nats(&self, meanwhile: impl FnOnce()) {
        let mut nats = self.nats.lock();
        nats.nodes().iter_mut().for_each(NatsServer::delete_data);
        meanwhile();
        nats.nodes().iter_mut().for_each(NatsServer::restart);
    }
}
