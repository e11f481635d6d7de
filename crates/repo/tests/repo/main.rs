//! Loading changes from real repositories.

mod agreement;
mod configuration;
mod contents;
mod patches;
mod scratch;
mod targets;
mod uncommitted;
