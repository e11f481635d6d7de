//! Each layout's own artifact.

mod list;

use conclave_core::report::Report;
use serde_json::Value;

/// The array of a table's open findings.
pub fn native(report: &Report) -> Value {
    list::of(report)
}
