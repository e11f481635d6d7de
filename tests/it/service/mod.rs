//! `conclave serve`, its API and its clients.

mod access;
mod commands;
mod fetching;
mod operating;
mod protocol;
mod server;
mod steering;
