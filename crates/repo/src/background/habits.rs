//! Counts how the files beside the changed ones are written.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use conclave_core::codebase::Passage;
use conclave_core::diff::{FileDiff, FileStatus};
use conclave_core::paths::{self, extension, folder};
use conclave_syntax::Kind;

use super::languages::{is_index, is_program, stem};
use super::library::Library;
use super::names::parts;
use super::source::Source;
use super::symbol::Symbol;
use super::testing::{TestNames, is_test_file};
use super::tree::Tree;

const MOST_PLACES: usize = 6;
const MOST_NEIGHBOURS: usize = 40;
const MOST_READ: usize = 8;
const SAMPLE_LINES: u32 = 30;

/// The unchanged files of one language in a folder with changed ones. Tests are apart.
pub(super) struct Neighbourhood<'a> {
    /// The most like the changed files first.
    pub(super) neighbours: Vec<&'a str>,
    changed: Vec<&'a FileDiff>,
}

pub(super) fn neighbourhoods<'a>(
    files: &[&'a FileDiff],
    tree: &Tree<'a>,
    is_excluded: impl Fn(&str) -> bool,
) -> Vec<Neighbourhood<'a>> {
    let kind = |path: &'a str| (is_test_file(path), folder(path), paths::language(path));
    let changed_paths: HashSet<_> = files.iter().map(|file| file.path.as_str()).collect();
    let mut places = BTreeMap::<_, Vec<&FileDiff>>::new();
    for file in files.iter().filter(|it| is_program(&it.path) && it.status != FileStatus::Deleted) {
        places.entry(kind(&file.path)).or_default().push(file);
    }
    let mut places: Vec<_> = places.into_iter().collect();
    for (_, changed) in &mut places {
        changed.sort_by_key(|file| (file.status != FileStatus::Added, &file.path));
    }
    places.sort_by_key(|(_, it)| (it[0].status != FileStatus::Added, Reverse(it.len())));
    let neighbourhood = |(place, changed): ((bool, &'a str, _), Vec<&'a FileDiff>)| {
        let mut neighbours: Vec<_> = (tree.in_folder(place.1))
            .filter(|path| {
                kind(path) == place && !changed_paths.contains(path) && !is_excluded(path)
            })
            .collect();
        neighbours.sort_by_cached_key(|path| Reverse(likeness(path, &changed[0].path)));
        neighbours.truncate(MOST_NEIGHBOURS);
        (!neighbours.is_empty()).then_some(Neighbourhood { neighbours, changed })
    };
    places.into_iter().filter_map(neighbourhood).take(MOST_PLACES).collect()
}

fn likeness(path: &str, other: &str) -> (bool, bool, usize) {
    let others = parts(stem(other));
    let shared = parts(stem(path)).iter().filter(|part| others.contains(part)).count();
    (!is_index(path), extension(path) == extension(other), shared)
}

impl<'a> Neighbourhood<'a> {
    fn read<'s>(&self, library: &Library<'s>) -> Vec<&'s Source<'s>> {
        self.neighbours.iter().filter_map(|path| library.get(path)).take(MOST_READ).collect()
    }

    pub(super) fn habits(
        &self,
        library: &Library<'_>,
        tests: &TestNames<'_>,
        tree: &Tree<'_>,
    ) -> Option<String> {
        let read = self.read(library);
        let functions: Vec<_> = (read.iter().flat_map(|source| Symbol::all(source)))
            .filter(|it| it.definition.kind == Kind::Function && !it.is_constructor)
            .collect();
        let first = *self.neighbours.first()?;
        let language = paths::language(first)?;
        // In Go the first letter says who may use it.
        let function_names =
            functions.iter().filter(|_| language != "Go").filter_map(|it| casing(it.name));
        let file_names =
            self.neighbours.iter().filter_map(|path| casing(stem(path).split('.').next()?));
        let comments = (functions.iter().filter(|it| it.is_public() && !it.name.starts_with('_')))
            .filter(|it| it.source.file.outline.parsed && !is_test_file(first))
            .map(|it| {
                if it.definition.documented { "have a doc comment" } else { "have no doc comment" }
            });
        let test_places = (self.neighbours.iter().filter(|path| !is_test_file(path)))
            .filter_map(|path| tests.of(path, tree).first().copied())
            .map(|test| match folder(test) {
                place if place == folder(first) => "have their tests beside them".to_owned(),
                place => format!("have their tests in {place:?}"),
            });
        let facts = [
            majority(function_names, 5, "function names of several words are"),
            majority(file_names, 3, "file names of several words are"),
            majority(
                read.iter().filter_map(|it| indentation(&it.file.text)),
                2,
                "files indent with",
            ),
            majority(comments, 5, "public functions"),
            majority(test_places, 2, "tested files"),
        ];
        let facts: Vec<_> = facts.into_iter().flatten().collect();
        let what = match (is_test_file(first), extension(first).as_str()) {
            (true, _) => format!("{language} tests"),
            (_, "h") => "Headers".to_owned(),
            _ => format!("{language} files"),
        };
        let place = if folder(first).is_empty() { "." } else { folder(first) };
        (!facts.is_empty()).then(|| format!("{what} in {place:?}: {}.", facts.join("; ")))
    }

    /// For each added file, how the neighbour most like it begins.
    pub(super) fn samples(&self, library: &Library<'_>) -> Vec<(&'a str, Passage)> {
        let mut read = self.read(library);
        read.retain(|source| Symbol::all(source).next().is_some());
        let sample = |file: &&'a FileDiff| {
            let source = read.iter().min_by_key(|it| Reverse(likeness(it.path(), &file.path)))?;
            let first = source.definitions().iter().find(|it| it.kind != Kind::Scope)?;
            let last = first.last_line.min(source.heading(first).end() + SAMPLE_LINES / 3);
            let imports = source.imports.first().map_or(u32::MAX, |it| *it.lines.start());
            // Go opens its list of imports on the line before.
            let imports = imports - u32::from(source.line(imports - 1).starts_with("import"));
            let start = imports.min(first.first_line).max(last.saturating_sub(SAMPLE_LINES));
            Some((file.path.as_str(), source.file.passage(start, last)))
        };
        self.changed
            .iter()
            .filter(|file| file.status == FileStatus::Added)
            .filter_map(sample)
            .collect()
    }
}

/// Such as "9 of 10 files indent with tabs", if four in five agree.
fn majority<T: Ord + AsRef<str>>(
    votes: impl Iterator<Item = T>,
    quorum: usize,
    what: &str,
) -> Option<String> {
    let mut counts = BTreeMap::<T, usize>::new();
    for vote in votes {
        *counts.entry(vote).or_default() += 1;
    }
    let total: usize = counts.values().sum();
    let (winner, count) = counts.into_iter().max_by_key(|(_, count)| *count)?;
    (count >= quorum && count * 5 >= total * 4)
        .then(|| format!("{count} of {total} {what} {}", winner.as_ref()))
}

/// `None` for a single word, which fits several.
fn casing(name: &str) -> Option<&'static str> {
    let name = name.trim_matches('_');
    let has_capitals = name.contains(char::is_uppercase);
    Some(match (name.contains('_'), name.contains('-')) {
        _ if parts(name).len() < 2 => return None,
        (true, false) if !has_capitals => "snake_case",
        (false, true) if !has_capitals => "kebab-case",
        (false, false) if name.starts_with(char::is_uppercase) => "PascalCase",
        (false, false) => "camelCase",
        _ => "Mixed_Case",
    })
}

/// By the commonest step inwards.
fn indentation(text: &str) -> Option<&'static str> {
    let mut steps = BTreeMap::<&str, usize>::new();
    let (mut last, mut is_continued) = ("", false);
    for line in text.lines().take(500).filter(|line| !line.trim().is_empty()) {
        let indent = &line[..line.len() - line.trim_start().len()];
        let step = match indent.strip_prefix(last) {
            Some("\t") => Some("tabs"),
            Some("  ") => Some("2 spaces"),
            Some("    ") => Some("4 spaces"),
            _ => None,
        };
        if let Some(step) = step.filter(|_| !is_continued) {
            *steps.entry(step).or_default() += 1;
        }
        last = indent;
        is_continued = line.trim_end().ends_with(['(', ',', '=', '>', '&', '|', '+']);
    }
    steps.into_iter().max_by_key(|(_, count)| *count).map(|(step, _)| step)
}
