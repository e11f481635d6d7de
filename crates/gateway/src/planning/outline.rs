//! The outline of a whole change. It loses detail to fit, and never a part of the change.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use conclave_core::background::{Background, FileBackground, Touch};
use conclave_core::diff::{FileDiff, LineKind};
use conclave_core::paths;

const MAX_LISTED: usize = 12;
const MAX_FOLDER_DEPTH: usize = 4;

pub(super) struct Outline<'a> {
    /// The flag says that a file is excluded from the passes.
    pub files: &'a [(&'a FileDiff, bool)],
    pub background: &'a Background,
    pub resting: &'a HashSet<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Files,
    /// The names of what is added, removed or has a new signature.
    Interface,
    Everything,
}

impl Outline<'_> {
    pub(super) fn whole(&self) -> String {
        self.by_file(Detail::Everything)
    }

    /// The fullest shorter form within `bytes`, or else the shortest. The flag says that it names every file.
    pub(super) fn within(&self, bytes: usize) -> (String, bool) {
        let files =
            [Detail::Interface, Detail::Files].into_iter().map(|it| (self.by_file(it), true));
        let folders = (1..=MAX_FOLDER_DEPTH).rev().map(|depth| (self.by_folder(depth), false));
        let fitting = files.chain(folders).find(|(text, _)| text.len() <= bytes);
        fitting.unwrap_or_else(|| (self.by_folder(0), false))
    }

    fn by_file(&self, detail: Detail) -> String {
        let mut text = String::new();
        for (file, excluded) in self.files {
            let (added, deleted) = (file.count(LineKind::Added), file.count(LineKind::Deleted));
            let _ = write!(text, "- {:?} {} +{added} -{deleted}", file.path, file.status.as_str());
            let notes = [paths::language(&file.path), paths::is_test(&file.path).then_some("test")];
            for note in notes.into_iter().chain([excluded.then_some("not shown")]).flatten() {
                let _ = write!(text, ", {note}");
            }
            text.push('\n');
            let known = self.background.files.get(&file.path);
            if let Some(known) = known.filter(|_| !self.resting.contains(file.path.as_str())) {
                describe(&mut text, known, detail);
            }
        }
        text
    }

    fn by_folder(&self, depth: usize) -> String {
        let mut folders: BTreeMap<String, [usize; 3]> = BTreeMap::new();
        for (file, _) in self.files {
            let parts = file.path.split_inclusive('/').take_while(|part| part.ends_with('/'));
            let [files, added, deleted] = folders.entry(parts.take(depth).collect()).or_default();
            *files += 1;
            *added += file.count(LineKind::Added);
            *deleted += file.count(LineKind::Deleted);
        }
        let mut text = String::new();
        for (folder, [files, added, deleted]) in folders {
            let folder = if folder.is_empty() { "./" } else { &folder };
            let _ = writeln!(text, "- {folder:?}: {files} changed, +{added} -{deleted}");
        }
        text
    }
}

fn describe(text: &mut String, known: &FileBackground, detail: Detail) {
    let touches = [
        (Touch::Removed, "removes", Detail::Interface),
        (Touch::NewSignature, "new signature", Detail::Interface),
        (Touch::Added, "adds", Detail::Interface),
        (Touch::Edited, "edits", Detail::Everything),
    ];
    for (touch, label, _) in touches.into_iter().filter(|(.., least)| detail >= *least) {
        let in_full = detail == Detail::Everything && touch != Touch::Edited;
        let touched = known.touched.iter().filter(|it| it.touch == touch);
        list(text, label, touched.map(|it| if in_full { &it.signature } else { &it.name }));
    }
    if detail == Detail::Everything {
        list(text, "imports", known.imports.iter());
        list(text, "imported by", known.imported_by.iter());
        match &known.tests {
            Some(tests) if tests.is_empty() => text.push_str("  tests: none found\n"),
            tests => list(text, "tests", tests.iter().flatten()),
        }
    }
}

fn list<'a>(text: &mut String, label: &str, mut items: impl Iterator<Item = &'a String>) {
    let mut listed: Vec<_> = items.by_ref().take(MAX_LISTED).map(|it| format!("{it:?}")).collect();
    if let more @ 1.. = items.count() {
        listed.push(format!("and {more} more"));
    }
    if !listed.is_empty() {
        let _ = writeln!(text, "  {label}: {}", listed.join(", "));
    }
}
