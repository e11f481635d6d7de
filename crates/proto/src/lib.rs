//! The gRPC API and the queue's messages, generated from proto/.

mod convert;

pub use convert::timestamp;

#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("conclave.v1");

    /// For reflection.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/api.binpb"));
}

pub mod queue {
    tonic::include_proto!("conclave.queue.v1");
}
