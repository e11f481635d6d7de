//! What an earlier version stored must go on opening. Add a fixture for a new field, and edit none.

use conclave_core::codebase::Scope;
use conclave_core::diff::FileDiff;
use conclave_core::job::{Brief, Dossier, Outcome};
use conclave_core::plan::Plan;
use conclave_core::posting::Destination;
use conclave_core::release::Marked;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::submission::Submission;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

#[test]
fn every_stored_document_opens_with_its_values() {
    check::<Submission>("submissions");
    check::<Plan>("plans");
    check::<Dossier>("dossiers");
    check::<Scope>("scopes");
    check::<Vec<FileDiff>>("diffs");
    check::<Brief>("briefs");
    check::<Brief>("questions");
    check::<Outcome>("outcomes");
    check::<Outcome>("budgeted_outcomes");
    check::<Report>("reports");
    check::<Plan>("routed-plans");
    check::<Brief>("routed-briefs");
    check::<Outcome>("routed-outcomes");
    check::<Report>("routed-reports");
    check::<Destination>("destinations");
    check::<Marked>("marks");
    check::<conclave_core::memory::Memory>("memories");
    check::<Plan>("plans-with-recall");
    check::<conclave_core::dismissal::Dismissed>("dismissals");
    check::<Plan>("plans_with_lessons");
    check::<Plan>("plans_with_owners");
}

fn check<T: Serialize + DeserializeOwned>(name: &str) {
    let file = format!("{}/tests/formats/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let fixtures: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    for stored in fixtures {
        let bytes = zstd::encode_all(stored.to_string().as_bytes(), 1).unwrap();
        let opened = Sealed::<T>::from_bytes(bytes).open().expect(name);
        assert_kept(name, &stored, &serde_json::to_value(opened).unwrap());
    }
}

/// `opened` may have fields that were added since.
fn assert_kept(path: &str, stored: &Value, opened: &Value) {
    match (stored, opened) {
        (Value::Object(fields), _) => {
            for (name, value) in fields {
                assert_kept(&format!("{path}.{name}"), value, &opened[name]);
            }
        }
        (Value::Array(stored), Value::Array(opened)) if stored.len() == opened.len() => {
            stored.iter().zip(opened).for_each(|(stored, opened)| assert_kept(path, stored, opened))
        }
        _ => assert_eq!(stored, opened, "{path}"),
    }
}
