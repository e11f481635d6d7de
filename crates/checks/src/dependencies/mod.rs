//! Floating versions, and manifests and lockfiles that part ways.

mod declared;
mod dependency;
mod lockfiles;
mod manifests;
mod sides;
mod toml_manifests;

use std::collections::{BTreeMap, HashMap, HashSet};

use conclave_core::change::Change;
use conclave_core::diff::{FileDiff, FileStatus};
use conclave_core::finding::Severity;
use conclave_core::paths::{file_name, folder, is_lockfile};

pub use dependency::{Dependency, Ecosystem};

use crate::findings::{Findings, Place, Rule, cut};
use declared::Declared;
use lockfiles::Lockfile;
use sides::Sides;

const FLOATING: Rule = rule("floating-version");
const STALE: Rule = rule("lockfile-not-updated");
const UNDECLARED: Rule = rule("manifest-not-updated");
const LISTED: usize = 2000;

const fn rule(id: &'static str) -> Rule<'static> {
    Rule { id, category: "dependency", severity: Severity::MAJOR }
}

pub(crate) fn check(
    change: &Change,
    findings: &mut Findings,
    warnings: &mut Vec<String>,
) -> Vec<Dependency> {
    let standing = || change.files.iter().filter(|file| file.status != FileStatus::Deleted);
    let locks: BTreeMap<_, _> = standing()
        .filter(|file| is_lockfile(&file.path))
        .map(|file| (file.path.as_str(), Lockfile::read(change, file)))
        .collect();
    let mut added = Vec::new();
    // The lockfiles whose manifests are in the change, and so can answer for them.
    let mut explained = HashSet::new();
    for file in &change.files {
        let Some((ecosystem, read)) = manifests::reader(&file.path) else { continue };
        let exists = |path: &str| change.lockfiles.contains(path) || locks.contains_key(path);
        explained.extend(lockfiles::above(&file.path).filter(|path| exists(path)));
        if file.status == FileStatus::Deleted {
            continue;
        }
        let sides = Sides::of(change, file);
        let manifest = Manifest {
            file,
            ecosystem,
            old: sides.read_old(read),
            new: sides.read_new(read),
            quotes: file.added_lines().collect(),
        };
        let governing = lockfiles::governing(change, &file.path, exists);
        let lock = governing.iter().find_map(|path| locks.get(path.as_str()));
        manifest.report_floating(findings);
        if let Some(path) = governing.first() {
            manifest.report_stale(path, lock, findings);
        }
        added.extend(manifest.changed().map(|declared| Dependency {
            ecosystem,
            name: cut(&declared.name, 200),
            version: declared.exact.clone().or_else(|| lock?.version(declared)),
            file: file.path.clone(),
            line: Some(declared.line),
        }));
    }
    for (path, lock) in locks.iter().filter(|(path, _)| !explained.contains(**path)) {
        report_undeclared(change, path, lock, findings);
    }
    if added.len() > LISTED {
        warnings.push(format!(
            "Only the first {LISTED} of {} new dependencies were judged.",
            added.len()
        ));
        added.truncate(LISTED);
    }
    added
}

struct Manifest<'a> {
    file: &'a FileDiff,
    ecosystem: Ecosystem,
    old: Vec<Declared>,
    new: Vec<Declared>,
    quotes: HashMap<u32, &'a str>,
}

impl Manifest<'_> {
    /// The outside packages that are new, or have a new requirement.
    fn changed(&self) -> impl Iterator<Item = &Declared> {
        let mut known: HashSet<_> =
            self.old.iter().map(|old| (&old.name, &old.requirement)).collect();
        self.new.iter().filter(move |new| !new.local && known.insert((&new.name, &new.requirement)))
    }

    fn report(
        &self,
        rule: Rule,
        line: Option<u32>,
        findings: &mut Findings,
        title: String,
        body: String,
    ) {
        let quoted = line.and_then(|line| self.quotes.get(&line).copied());
        let at = Place { file: &self.file.path, line: quoted.and(line), quoted: quoted.as_slice() };
        findings.add(rule, at, || (title, body));
    }

    fn report_floating(&self, findings: &mut Findings) {
        for declared in self.changed().filter(|declared| declared.floats) {
            let name = cut(&declared.name, 200);
            let body = format!(
                "Nothing bounds which `{name}` is installed, so a breaking or compromised release \
                 can arrive with no change here. Give a version, a range with an upper bound, or \
                 a tag or commit."
            );
            self.report(
                FLOATING,
                Some(declared.line),
                findings,
                format!("Bound the version of {name}"),
                body,
            );
        }
    }

    fn report_stale(&self, path: &str, lock: Option<&Lockfile>, findings: &mut Findings) {
        let (old, new) = (self.locked(&self.old), self.locked(&self.new));
        let only = |these: &BTreeMap<_, &'_ Declared>, those: &BTreeMap<_, _>| -> Vec<Declared> {
            these
                .iter()
                .filter(|(key, _)| !those.contains_key(*key))
                .map(|(_, declared)| (*declared).clone())
                .collect()
        };
        let old_names: HashSet<_> = self.old.iter().map(|old| &old.name).collect();
        let (mut gained, mut lost) = (only(&new, &old), only(&old, &new));
        // A shared version that no member uses is not locked.
        gained.retain(|new| !new.shared || old_names.contains(&new.name));
        // Leftover sums in go.sum do no harm.
        lost.retain(|old| lock.is_none() && !old.shared && self.ecosystem != Ecosystem::Go);
        gained.retain(|new| lock.is_none_or(|lock| lock.lacks(new)));
        let line = gained.iter().map(|new| new.line).min();
        let Some(first) = gained.iter().min_by_key(|new| new.line).or(lost.first()) else { return };
        let body = format!(
            "The dependency `{}` changed here, but `{path}` does not reflect it, so a frozen \
             install fails or installs something else. Run the package manager and commit the lockfile.",
            cut(&first.name, 200)
        );
        let title = format!("Update {} along with {}", file_name(path), file_name(&self.file.path));
        self.report(STALE, line, findings, title, body);
    }

    /// What of the declarations a lockfile depends on.
    fn locked<'a>(&self, all: &'a [Declared]) -> BTreeMap<(String, String), &'a Declared> {
        let key = |declared: &Declared| match self.ecosystem {
            // These record no requirements, so one that the locked version may still meet is no change.
            Ecosystem::Cargo | Ecosystem::Pub => {
                declared.exact.clone().unwrap_or_else(|| declared.series())
            }
            _ => declared.requirement.clone(),
        };
        let locked = all.iter().filter(|declared| !declared.unlocked);
        locked.map(|declared| ((declared.name.clone(), key(declared)), declared)).collect()
    }
}

fn report_undeclared(change: &Change, path: &str, lock: &Lockfile, findings: &mut Findings) {
    let beside = |(other, _): &(&String, &String)| {
        folder(other) == folder(path) && manifests::reader(other).is_some()
    };
    let Some((name, line, text)) = lock.new_direct.first() else { return };
    if change
        .head
        .iter()
        .chain(&change.base)
        .filter(beside)
        .any(|(_, manifest)| manifest.contains(name))
    {
        return;
    }
    findings.add(UNDECLARED, Place { file: path, line: Some(*line), quoted: &[text] }, || {
        let name = cut(name, 200);
        let body = format!(
            "The lockfile gains `{name}` as a direct dependency, but the change touches no \
             manifest. Unless the manifest already has it, commit that too or regenerate the lockfile."
        );
        (format!("Declare {name} in the manifest"), body)
    });
}
