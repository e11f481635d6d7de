//! Masks tokens in the names of files, which a slip in a shell can put there.

use std::collections::{BTreeMap, HashSet};

use conclave_core::change::Change;
use conclave_core::diff::FileStatus;
use conclave_core::finding::Severity;

use super::masking::{describe, parts, replace};
use super::{Kind, vendors};
use crate::findings::{Findings, Place, Rule};

/// Only vendors' formats are looked for: a wrong guess would put a finding on a file that does not exist.
pub(super) fn mask(change: &mut Change, findings: &mut Findings) {
    let paths = || change.files.iter().flat_map(|file| [file.path.as_str(), file.base_path()]);
    let mut taken: HashSet<String> = HashSet::new();
    let mut masked: BTreeMap<String, (String, Kind)> = BTreeMap::new();
    for path in paths() {
        let mut hits = vendors::find(path);
        hits.retain(|hit| hit.certain);
        if let Some(kind) = hits.first().map(|hit| hit.kind).filter(|_| !masked.contains_key(path))
        {
            // Two files must not become one.
            let mut name = replace(path, parts(&hits));
            if !taken.insert(name.clone()) {
                name = format!("{name} ({})", masked.len() + 1);
            }
            masked.insert(path.into(), (name, kind));
        }
    }
    for file in &mut change.files {
        let is_new = file.old_path.is_some() || file.status == FileStatus::Added;
        if let Some((name, kind)) = masked.get(&file.path).filter(|_| is_new) {
            let rule = Rule { id: kind.id, category: "secret", severity: Severity::BLOCKER };
            findings.add(rule, Place { file: name, line: None, quoted: &[] }, || describe(*kind));
        }
        for path in [&mut file.path].into_iter().chain(&mut file.old_path) {
            if let Some((name, _)) = masked.get(path) {
                path.clone_from(name);
            }
        }
    }
    for contents in [&mut change.head, &mut change.base] {
        for (path, (name, _)) in &masked {
            if let Some(text) = contents.remove(path) {
                contents.insert(name.clone(), text);
            }
        }
    }
}
