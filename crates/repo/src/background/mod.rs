//! Gathers what a reviewer should see beside a diff.
//!
//! The changed files are outlined on both sides (`changed`). One search finds the files that hold
//! their names (`search`), and only the most promising of those are read (`reading`). Names are
//! then matched with definitions by evidence (`evidence`). All else is pure.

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
mod reading;
mod search;
mod shortlist;
mod site;
mod source;
mod symbol;
mod testing;
#[cfg(test)]
mod tests;
mod ties;
mod tree;

use std::collections::HashSet;

use conclave_core::background::{Background, Related, Relation};
use conclave_core::diff::{FileDiff, FileStatus};

use self::assembly::Assembly;
use self::graph::Graph;
use self::library::Library;
use self::reading::{read_changed, read_others};
use self::search::Search;
use self::shortlist::shortlist;
use self::testing::TestNames;
use self::tree::Tree;
use crate::{Codebase, RepoError};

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
    let worth_reading = shortlist(&changed, &search, &tree, &tests, &neighbourhoods);

    let others = read_others(codebase, &worth_reading, changed.len(), &tree).await?;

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
