//! Loading changes from real repositories.

mod agreement;
mod configuration;
mod contents;
mod forge;
mod mirror_cache;
mod mirror_failures;
mod mirrors;
mod patches;
mod remotes;
mod scratch;
mod targets;
mod uncommitted;
