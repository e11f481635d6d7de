//! For the targets in `fuzz/`. Not a stable interface.

/// The HTML that a page shows for a finding's body.
pub fn markdown(source: &str) -> String {
    crate::markdown::markdown(source).0
}
