//! Gathers what a reviewer should see beside a diff.
//!
//! The changed files are outlined on both sides (`changed`). One search finds the files that hold
//! their names (`search`), and only the most promising of those are read (`shortlist`). Names are
//! then matched with definitions by evidence (`evidence`). Only this file reads anything.

mod assembly;
mod callers;
mod changed;
mod definitions;
mod evidence;
mod graph;
mod habits;
mod imports;
mod languages;
mod library;
mod names;
mod passages;
mod search;
mod shortlist;
mod source;
mod symbol;
mod testing;
#[cfg(test)]
mod tests;
mod tree;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use conclave_core::background::{Background, Related, Relation};
use conclave_core::diff::{FileDiff, FileStatus, LineKind};

use self::assembly::Assembly;
use self::changed::{Changed, text_from_hunks};
use self::graph::Graph;
use self::languages::is_data;
use self::library::Library;
use self::search::Search;
use self::shortlist::shortlist;
use self::source::Source;
use self::testing::{TestNames, is_test_file};
use self::tree::Tree;
use crate::RepoError;
use crate::codebase::{Codebase, SourceFile};

const MOST_CHANGED: usize = 400;
const CHANGED_BYTES: usize = 3 << 20;
/// Other files: this many, and some more for each changed one.
const OTHERS: usize = 44;
const OTHERS_FOR_EACH: usize = 3;
const MOST_OTHERS: usize = 200;
const OTHER_BYTES: usize = 2 << 20;
/// Sizes are known only after reading, so the bytes are counted between batches.
const BATCH: usize = 20;

/// `files` are the changed files that a model will read. The work is bounded: in a very large change,
/// the files that can break their callers are studied first, and the last get only what paths say.
pub async fn background(codebase: &Codebase, files: &[&FileDiff]) -> Result<Background, RepoError> {
    let paths = || codebase.paths().iter().map(String::as_str);
    let is_present =
        |path: &str| codebase.paths().binary_search_by(|it| it.as_str().cmp(path)).is_ok();
    let is_taken_away =
        |file: &&&FileDiff| matches!(file.status, FileStatus::Deleted | FileStatus::Renamed);
    let gone: Vec<_> = files
        .iter()
        .filter(is_taken_away)
        .map(|it| it.base_path())
        .filter(|it| !is_present(it))
        .collect();
    let unseen = || {
        let kept = files.iter().filter(|file| file.status != FileStatus::Deleted);
        kept.map(|file| file.path.as_str()).filter(|path| !is_present(path))
    };
    let tree = Tree::new(paths().chain(unseen()), &gone);
    let tests = TestNames::new(paths().chain(unseen()));
    let neighbourhoods = habits::neighbourhoods(files, &tree, |path| codebase.is_excluded(path));

    let changed = read_changed(codebase, files, &tree).await?;
    let edits = changed::edits(&changed);
    let mut search = Search::new(&changed, &edits);
    let words = search.words(&changed);
    if !words.is_empty() {
        let holders = codebase.mentioning(&words).await?;
        search.record(words, holders);
    }
    let mut worth_reading = shortlist(&changed, &search, &tree, &tests, &neighbourhoods);
    worth_reading.truncate((OTHERS + OTHERS_FOR_EACH * changed.len()).min(MOST_OTHERS));
    let others = read_others(codebase, &worth_reading, &tree).await?;

    let library = Library::new(changed.iter().filter_map(|it| it.after.as_ref()).chain(&others));
    let assembly = Assembly {
        changed: &changed,
        edits: &edits,
        search: &search,
        library: &library,
        tree: &tree,
    };
    let mut graph = Graph::default();
    let mut background = Background { files: assembly.files(&mut graph), habits: Vec::new() };
    for file in files {
        background.files.entry(file.path.clone()).or_default();
    }
    let changed_paths: HashSet<_> = files.iter().map(|file| file.path.as_str()).collect();
    let is_searchable = paths().any(|path| !changed_paths.contains(path));
    graph.fill(&mut background.files, &library, (&tests, &tree), is_searchable);
    for place in &neighbourhoods {
        background.habits.extend(place.habits(&library, &tests, &tree));
        for (path, passage) in place.samples(&library) {
            if let Some(file) = background.files.get_mut(path) {
                file.related.push(Related {
                    relation: Relation::Neighbour,
                    name: String::new(),
                    passage,
                });
            }
        }
    }
    Ok(background)
}

async fn read_changed<'a>(
    codebase: &Codebase,
    files: &[&'a FileDiff],
    tree: &Tree<'a>,
) -> Result<Vec<Changed<'a>>, RepoError> {
    let mut files = files.to_vec();
    files.retain(|it| !it.binary && !it.is_symlink() && !it.is_submodule() && !is_data(&it.path));
    files.sort_by_cached_key(|&it| (is_test_file(&it.path), Reverse(danger(it)), &it.path));
    files.truncate(MOST_CHANGED);
    let (mut changed, mut bytes) = (Vec::new(), 0);
    for batch in files.chunks(BATCH) {
        if bytes > CHANGED_BYTES {
            break;
        }
        let paths: Vec<_> = batch.iter().map(|file| file.path.as_str()).collect();
        let read = codebase.files(&paths).await?;
        let read: HashMap<_, _> = read.iter().map(|file| (file.path.as_str(), file)).collect();
        for diff in batch {
            let file = both_sides(codebase, diff, read.get(diff.path.as_str()).copied(), tree);
            bytes += [&file.before, &file.after]
                .into_iter()
                .flatten()
                .map(|it| it.file.text.len())
                .sum::<usize>();
            changed.push(file);
            // Outlining holds the thread.
            tokio::task::yield_now().await;
        }
    }
    Ok(changed)
}

/// How likely the change is to break a caller, by a glance at what it deletes.
fn danger(diff: &FileDiff) -> u8 {
    let is_heading = |text: &str| {
        let code = text.trim();
        text.len() - text.trim_start().len() <= 4
            && code.contains('(')
            && (code.ends_with(['{', ':', '(', ','])
                || !text.starts_with([' ', '\t'])
                || code.starts_with("def "))
    };
    let mut deleted = diff.lines().filter(|line| line.kind == LineKind::Deleted).peekable();
    match diff.status {
        FileStatus::Added => 0,
        _ if deleted.peek().is_some() && deleted.any(|line| is_heading(line.text)) => 3,
        FileStatus::Deleted | FileStatus::Renamed => 2,
        _ => 1,
    }
}

fn both_sides<'a>(
    codebase: &Codebase,
    diff: &'a FileDiff,
    read: Option<&Arc<SourceFile>>,
    tree: &Tree<'a>,
) -> Changed<'a> {
    let source = |path: &str, text: String, is_whole| {
        let outline = codebase.outline(path, &text);
        Source::new(Arc::new(SourceFile { path: path.to_owned(), text, outline }), is_whole, tree)
    };
    let from_hunks = |path, side, is_whole| source(path, text_from_hunks(diff, side), is_whole);
    let whole = read.and_then(|file| Some((file, diff.revert(&file.text)?)));
    let (before, after) = match (diff.status, whole) {
        (FileStatus::Deleted, _) => (Some(from_hunks(&diff.path, LineKind::Deleted, true)), None),
        (status, Some((file, old))) => (
            (status != FileStatus::Added).then(|| source(diff.base_path(), old, true)),
            Some(Source::new(file.clone(), true, tree)),
        ),
        (FileStatus::Added, None) => (None, Some(from_hunks(&diff.path, LineKind::Added, true))),
        (_, None) => (
            Some(from_hunks(diff.base_path(), LineKind::Deleted, false)),
            Some(from_hunks(&diff.path, LineKind::Added, false)),
        ),
    };
    Changed { diff, before, after }
}

async fn read_others<'a>(
    codebase: &Codebase,
    paths: &[&str],
    tree: &Tree<'a>,
) -> Result<Vec<Source<'a>>, RepoError> {
    let (mut sources, mut bytes) = (Vec::new(), 0);
    for batch in paths.chunks(BATCH) {
        if bytes > OTHER_BYTES {
            break;
        }
        for file in codebase.files(batch).await? {
            bytes += file.text.len();
            sources.push(Source::new(file, true, tree));
        }
    }
    Ok(sources)
}
