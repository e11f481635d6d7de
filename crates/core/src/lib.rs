//! The vocabulary of a review and every decision about it, with no I/O.

pub mod bundle;
pub mod change;
pub mod diff;
pub mod encoding;
pub mod exclusion;
pub mod finding;
pub mod glob;
pub mod job;
pub mod paths;
pub mod report;
pub mod settings;
pub mod state;
pub mod tokens;
