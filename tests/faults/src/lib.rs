//! Runs a fleet under faults and upgrades, and checks its promises from outside. See docs/faults.md.
//!
//! A run leaves a [`Record`]. [`check`] and [`tally`] read that and nothing else.

mod check;
mod fleet;
mod load;
mod model;
mod observe;
mod record;
mod run;
mod schedule;
mod site;
mod strike;
mod tally;
mod upgrade;
mod words;

pub use check::{Breach, check};
pub use record::Record;
pub use run::run;
pub use schedule::KINDS_OF_FAULT;
pub use site::Options;
pub use tally::tally;
pub use upgrade::upgrade;
