//! Floating versions, and manifests and lockfiles that part ways.

mod dependency;

use conclave_core::change::Change;

pub use dependency::{Dependency, Ecosystem};

use crate::findings::Findings;

pub(crate) fn check(_: &Change, _: &mut Findings, _: &mut Vec<String>) -> Vec<Dependency> {
    Vec::new()
}
