//! Traces, metrics and logs, none of which holds code or a secret.

pub mod logs;
pub mod metrics;
pub mod traces;
