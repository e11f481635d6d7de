//! Collects results, concludes reviews and renders their reports.

pub mod render;
