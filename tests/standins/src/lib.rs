//! Strict stand-ins for the outside services, for tests and benchmarks.

mod git;
mod git_server;
mod github;
mod inbox;
mod loopback;
mod model;
mod relay;
mod servers;

pub use git::GitRepo;
pub use git_server::GitServer;
pub use github::{
    CheckRun, Comment, CommitStatus, Fault, GithubStandin, PullRequest, Request, Review,
    ReviewComment, SignedWebhook, Thread, Webhook,
};
pub use inbox::{Inbox, Reception};
pub use model::{
    Builder, Call, Gate, ModelStandin, Protocol, Reply, ToolResult, Traffic, default_script,
};
pub use relay::Relay;
pub use servers::{
    Certificates, Chromedriver, GiteaServer, KubeApiServer, NatsCluster, NatsServer,
    PostgresServer, Process, PrometheusServer, free_port, tool,
};
