//! The readers of a model's replies, for the targets in `fuzz/`. Not a stable interface.

use conclave_core::codebase::Lookup;
use conclave_core::finding::{Dropped, Finding};
use conclave_core::job::{Brief, Dossier, Verdict};
use conclave_model::ToolCall;

use crate::reply;

/// Those that stand on real code, and the rest.
pub fn read_findings(text: &str, dossier: &Dossier, brief: &Brief) -> (Vec<Finding>, Vec<Dropped>) {
    let reading = reply::read(text, false, dossier, &[], brief);
    ([reading.findings, reading.unlabelled].concat(), reading.dropped)
}

pub fn read_verdicts(text: &str, claims: &[&Finding]) -> Option<Vec<Verdict>> {
    reply::read_verdicts(text, claims)
}

pub fn read_answer(text: &str) -> Option<String> {
    reply::read_answer(text)
}

pub fn read_call(name: &str, arguments: &str) -> Result<Lookup, String> {
    let call = ToolCall { id: String::new(), name: name.into(), arguments: arguments.into() };
    crate::tools::lookup_of(&call)
}
