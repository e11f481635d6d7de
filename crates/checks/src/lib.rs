//! The deterministic checks and the masking of secrets, with no I/O.

mod custom;
mod dependencies;
mod findings;
mod leftovers;
mod lint;
mod secrets;

use conclave_core::change::Change;
use conclave_core::finding::Finding;
use conclave_core::settings::CustomRule;

pub use dependencies::{Dependency, Ecosystem};
pub use lint::{place_lints, read_sarif};
pub use secrets::{mask_change, mask_file, mask_text};

/// What the checks make of a change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// What could not be checked, and why.
    pub warnings: Vec<String>,
    /// The dependencies that the change adds or changes.
    pub added: Vec<Dependency>,
}

/// Checks every file of a change that [`mask_change`] has masked, excluded files too.
pub fn run(change: &Change, rules: &[CustomRule]) -> Checked {
    let mut findings = findings::Findings::default();
    let mut warnings = Vec::new();
    let added = dependencies::check(change, &mut findings, &mut warnings);
    for file in &change.files {
        leftovers::check(file, &mut findings);
    }
    for rule in rules {
        warnings.extend(custom::check(rule, change, &mut findings).err());
    }
    let mut findings = findings.finish();
    for finding in &mut findings {
        let is_its = |rule: &CustomRule| rule.mandatory && finding.rule.as_ref() == Some(&rule.id);
        finding.mandatory = rules.iter().any(is_its);
    }
    Checked { findings, warnings, added }
}
