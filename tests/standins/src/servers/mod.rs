//! Real NATS, PostgreSQL, Prometheus, Gitea and WebDriver servers on loopback. Each is killed, and its data deleted, when it is dropped.

mod certificates;
mod chromedriver;
mod gitea;
mod kubernetes;
mod nats;
mod ports;
mod postgres;
mod process;
mod prometheus;
mod tools;
mod unprivileged;

pub(crate) use self::tools::installed;
pub use certificates::Certificates;
pub use chromedriver::Chromedriver;
pub use gitea::GiteaServer;
pub use kubernetes::KubeApiServer;
pub use nats::{NatsCluster, NatsServer};
pub use ports::free_port;
pub use postgres::PostgresServer;
pub use process::Process;
pub use prometheus::PrometheusServer;
pub use tools::tool;
