//! The subjects and streams that Conclave uses on a NATS server.

pub const TICKETS: &str = "conclave.tickets";
pub const RESULTS: &str = "conclave.results";
pub const QUESTIONS: &str = "conclave.questions";
pub const LOOKUPS: &str = "conclave.lookups";
pub const NOTICES: &str = "conclave.notices";
/// A message that cannot be decoded is copied to this subject, followed by a dot and its stream's name.
pub const SET_ASIDE: &str = "conclave.set-aside";
/// The board's announcements. Each of its values is under this subject, followed by a dot and its key.
pub const LIMITS: &str = "conclave.limits";

pub const TICKETS_STREAM: &str = "CONCLAVE_TICKETS";
pub const RESULTS_STREAM: &str = "CONCLAVE_RESULTS";
pub const SET_ASIDE_STREAM: &str = "CONCLAVE_SET_ASIDE";
pub const LIMITS_STREAM: &str = "CONCLAVE_LIMITS";

/// The consumer of the tickets.
pub const WORKERS: &str = "workers";
/// The consumer of the results, and the queue group of the questions.
pub const AGGREGATORS: &str = "aggregators";
/// The queue group of the lookups.
pub const GATEWAYS: &str = "gateways";
