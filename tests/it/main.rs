//! The program as its users run it, against real servers and strict stand-ins.
//!
//! thirtyfour adds to what a `String` can be added to, so here `a + &b` has to be `a + b.as_str()`.

// A test's helpers may panic as freely as the test.
#![allow(clippy::unwrap_used)]

mod audit;
mod console;
mod converge;
mod deploy;
mod doctor;
mod eval;
mod faults;
mod fleet;
mod gate;
mod gitea;
mod gitea_backfill;
mod gitea_commands;
mod gitea_override;
mod gitea_pushes;
mod github;
mod learning;
mod package;
mod policy;
mod profiles;
mod review;
mod service;
mod support;
