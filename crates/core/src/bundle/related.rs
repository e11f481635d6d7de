//! Code from outside a bundle's hunks: which of it is shown, and how.

use std::collections::{BTreeMap, HashSet};

use super::layout::{GAP, push_excerpts, quoted, row_bytes, unchanged};
use super::{Bundle, BundleFile, Excerpt, numbered};
use crate::background::{Related, Relation};
use crate::codebase::Passage;
use crate::diff::{FileDiff, FileStatus};

/// The most that one bundle brings along, however large the model is.
pub(super) const RELATED_BYTES: usize = 32 << 10;

const HEADING: &str = "\n# Related code, as it is after the change\n\n";

impl Bundle {
    /// With every line that a finding may quote among its files: the related code, and `more`.
    pub fn widened<'a>(&'a self, more: impl IntoIterator<Item = &'a Passage>) -> Self {
        let mut files = self.files.clone();
        let mut by_path: BTreeMap<&str, Vec<&Passage>> = BTreeMap::new();
        for passage in self.related.iter().map(|related| &related.passage).chain(more) {
            by_path.entry(&passage.path).or_default().push(passage);
        }
        for (path, passages) in by_path {
            let index = files.iter().position(|file| file.diff.path == path).unwrap_or_else(|| {
                let status = FileStatus::Modified;
                let diff = FileDiff { path: path.into(), status, ..FileDiff::default() };
                files.push(BundleFile { diff, ..BundleFile::default() });
                files.len() - 1
            });
            files[index].take_in(&passages);
        }
        Self { files, related: Vec::new() }
    }

    /// Takes the most telling of `ranked` that say something new, within `room` bytes.
    pub(super) fn relate<'a>(&mut self, ranked: impl Iterator<Item = &'a Related>, room: usize) {
        let mut room = room.min(RELATED_BYTES).saturating_sub(HEADING.len());
        let mut shown: HashSet<(&str, u32)> = HashSet::new();
        for file in &self.files {
            let lines = file.lines().into_iter().filter_map(|line| line.new);
            shown.extend(lines.map(|number| (file.diff.path.as_str(), number)));
        }
        for related in ranked {
            let lines = || related.passage.numbered().map(|(n, _)| (&*related.passage.path, n));
            let is_new = lines().any(|line| !shown.contains(&line));
            if let Some(left) = room.checked_sub(bytes(related)).filter(|_| is_new) {
                room = left;
                shown.extend(lines());
                self.related.push(related.clone());
            }
        }
    }

    /// Each file once, the most telling first.
    pub(super) fn related_layout(&self) -> String {
        let mut out = String::new();
        let mut done = HashSet::new();
        let paths = self.related.iter().map(|related| &related.passage.path);
        for path in paths.filter(|path| done.insert(*path)) {
            let here = self.related.iter().filter(|related| related.passage.path == *path);
            let mut told = HashSet::new();
            let reasons: Vec<_> =
                here.clone().map(reason).filter(|reason| told.insert(reason.clone())).collect();
            out += &header(path, &reasons.join("; "));
            let lines = here.flat_map(|related| related.passage.numbered()).collect();
            push_excerpts(&mut out, &excerpts(lines));
        }
        if out.is_empty() { out } else { format!("{HEADING}{out}") }
    }
}

impl BundleFile {
    fn take_in(&mut self, passages: &[&Passage]) {
        let known = self.excerpts.iter().flat_map(Excerpt::numbered);
        let mut lines: BTreeMap<u32, &str> =
            passages.iter().flat_map(|passage| passage.numbered()).chain(known).collect();
        for number in self.diff.lines().filter_map(|line| line.new) {
            lines.remove(&number);
        }
        self.excerpts = excerpts(lines);
    }
}

impl Passage {
    /// As a bundle shows it.
    pub fn layout(&self) -> String {
        let mut out = format!("=== {}\n", quoted(&self.path));
        let excerpt = Excerpt { first_line: self.first_line, text: self.text.clone() };
        push_excerpts(&mut out, &[excerpt]);
        out
    }

    fn numbered(&self) -> impl Iterator<Item = (u32, &str)> {
        numbered(self.first_line, &self.text)
    }
}

/// The most that it adds to a layout.
pub(super) fn bytes(related: &Related) -> usize {
    let rows = related.passage.numbered().map(|(number, text)| row_bytes(unchanged(number, text)));
    header(&related.passage.path, &reason(related)).len() + GAP.len() + 1 + rows.sum::<usize>()
}

fn header(path: &str, reasons: &str) -> String {
    format!("=== {} ({reasons})\n", quoted(path))
}

fn reason(related: &Related) -> String {
    let name = quoted(&related.name);
    match related.relation {
        Relation::ExposedCaller => format!("mentions {name}, which is gone or has a new signature"),
        Relation::Definition => format!("defines {name}"),
        Relation::Caller => format!("mentions {name}"),
        Relation::Test => format!("tests {name}"),
        Relation::Neighbour => "a neighbour, for its habits".into(),
    }
}

/// Runs of consecutive lines.
pub(super) fn excerpts(lines: BTreeMap<u32, &str>) -> Vec<Excerpt> {
    let mut excerpts: Vec<Excerpt> = Vec::new();
    let mut next = None;
    for (number, text) in lines {
        match excerpts.last_mut() {
            Some(last) if next == Some(number) => last.text.extend([text, "\n"]),
            _ => excerpts.push(Excerpt { first_line: number, text: format!("{text}\n") }),
        }
        next = number.checked_add(1);
    }
    excerpts
}
