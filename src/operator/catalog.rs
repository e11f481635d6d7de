//! The operator's bug patterns.

use conclave_core::change::Document;

use super::Operator;

impl Operator {
    pub(crate) fn catalog(&self) -> anyhow::Result<Option<Document>> {
        Ok(None)
    }
}
