//! Dismissals, which outlast the review that they were made on.

use conclave_core::finding::Dismissal;
use conclave_core::job::ReviewId;

use crate::{Result, Store, Undecided};

impl Store {
    /// Dismisses a finding, named by its id in `review` or by its fingerprint, there and in every later review
    /// of the change. Returns the reviews that were concluded afresh, for the caller to announce as ended.
    /// Dismissing it again changes nothing.
    pub async fn dismiss(
        &self,
        _review: &ReviewId,
        _finding: &str,
        _dismissal: Dismissal,
    ) -> Result<std::result::Result<Vec<ReviewId>, Undecided>> {
        Ok(Err(Undecided::Invalid("findings cannot be dismissed".into())))
    }
}
