//! Strict stand-ins for the outside services, for tests and benchmarks.

mod model;

pub use model::{Builder, Call, Gate, ModelStandin, Protocol, Reply, default_script};
