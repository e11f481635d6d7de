//! Real NATS, PostgreSQL, Gitea and WebDriver servers on loopback. Each is killed, and its data deleted, when it is dropped.

mod certificates;
mod chromedriver;
mod gitea;
mod nats;
mod ports;
mod postgres;
mod process;
mod tools;
mod unprivileged;

pub(crate) use self::tools::installed;
pub use certificates::Certificates;
pub use chromedriver::Chromedriver;
pub use gitea::GiteaServer;
pub use nats::{NatsCluster, NatsServer};
pub use ports::free_port;
pub use postgres::PostgresServer;
pub use tools::tool;
