//! Real NATS and PostgreSQL servers on loopback. Each is killed, and its data deleted, when it is dropped.

mod certificates;
mod nats;
mod ports;
mod postgres;
mod process;
mod tools;

pub(crate) use self::tools::installed;
pub use certificates::Certificates;
pub use nats::{NatsCluster, NatsServer};
pub use ports::free_port;
pub use postgres::PostgresServer;
pub use tools::tool;
