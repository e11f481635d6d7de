//! The vocabulary of a review and every decision about it, with no I/O.

pub mod access;
pub mod attempt;
pub mod bundle;
pub mod change;
pub mod conclusion;
pub mod diff;
pub mod encoding;
pub mod exclusion;
pub mod filters;
pub mod finding;
pub mod gate;
pub mod glob;
pub mod job;
pub mod paths;
pub mod plan;
pub mod posting;
pub mod profile;
pub mod pull_request;
pub mod report;
pub mod sealed;
pub mod settings;
pub mod stage;
pub mod state;
pub mod submission;
pub mod time;
pub mod tokens;
