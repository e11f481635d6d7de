//! The readers that otherwise need a file or git, for the targets in `fuzz/`. Not a stable interface.

use conclave_core::change::About;

pub fn read_message(patch: &[u8]) -> About {
    crate::message::about(patch)
}

/// The id of each entry of a tree object.
pub fn read_tree(bytes: &[u8], id_bytes: usize) -> Option<Vec<String>> {
    Some(crate::objects::parse_tree(bytes, id_bytes)?.into_values().map(|(_, id)| id).collect())
}
