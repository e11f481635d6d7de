//! Settles the bug patterns of a review.

use conclave_core::change::{Change, Document};
use conclave_core::plan::Plan;

/// Fills `plan.patterns`, and warns of what could not be used.
pub(super) fn settle(_change: &Change, _operators: Option<&Document>, _plan: &mut Plan) {}

/// What the passes are told of them. Empty if there are none.
pub(super) fn layout(_plan: &Plan) -> String {
    String::new()
}
