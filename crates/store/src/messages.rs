//! messages

use conclave_core::plan::Plan;
use conclave_core::report::Report;
use conclave_core::time::Time;

use crate::advance::Locked;
use crate::{Result, Tx};

/// Called whenever a review is concluded, or concluded afresh after a decision or a retry.
pub(crate) async fn concluded(
    _tx: &mut Tx,
    _review: &Locked,
    _report: &Report,
    _plan: &Plan,
    _now: Time,
) -> Result<()> {
    Ok(())
}
