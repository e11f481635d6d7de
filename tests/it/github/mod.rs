//! The service as a GitHub App, against the strict stand-in and with GitHub's example webhooks.

mod backfill;
mod bad_day;
mod checks;
mod commands;
mod crashes;
mod dismissing;
mod events;
mod generations;
mod outcomes;
mod papers;
mod policy;
mod posting;
mod refusals;
mod restoring;
mod ship;
pub(crate) mod site;
mod teams;
mod threads;
