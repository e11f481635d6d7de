//! Loading changes from real repositories.

mod agreement;
mod asking;
mod codebase_mirrors;
mod codebase_privacy;
mod configuration;
mod contents;
mod forge;
mod lookups;
mod mirror_cache;
mod mirror_failures;
mod mirrors;
mod origins;
mod patches;
mod remotes;
mod scratch;
mod targets;
mod uncommitted;
