//! `conclave serve`, its API and its clients.

mod access;
mod commands;
mod dismissing;
mod fetching;
mod operating;
mod protocol;
pub(crate) mod server;
pub(crate) mod steering;
