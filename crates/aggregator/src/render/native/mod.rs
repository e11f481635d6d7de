//! Each layout's own artifact.

mod list;
mod release;
mod schema;

use conclave_core::profile::Layout;
use conclave_core::report::Report;
use serde_json::Value;

pub use schema::{Tally, validate};

/// The array of a report's open findings, which is a table's artifact and what a fix loop is sent.
pub fn native(report: &Report) -> Value {
    list::of(report)
}

/// `None` for a layout whose artifact is its Markdown.
pub fn artifact(report: &Report) -> Option<String> {
    match report.layout {
        Layout::Table => Some(super::visible::printable_json(&list::of(report))),
        Layout::Release => Some(super::visible::printable_json(&release::of(report))),
        Layout::Findings | Layout::Story => None,
    }
}
