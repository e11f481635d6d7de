//! The program as its users run it, against real servers and strict stand-ins.
//!
//! thirtyfour adds to what a `String` can be added to, so here `a + &b` has to be `a + b.as_str()`.

// A test's helpers may panic as freely as the test.
#![allow(clippy::unwrap_used)]

mod console;
mod converge;
mod eval;
mod fleet;
mod gate;
mod gitea;
mod github;
mod learning;
mod profiles;
mod review;
mod service;
mod support;
