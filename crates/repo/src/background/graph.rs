//! The ties between files: imports, tests, and which changed files belong together.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use conclave_core::background::{FileBackground, Relation};
use conclave_core::paths::{file_name, folder};
use conclave_syntax::same_family;

use super::languages::{are_twins, distance, is_program, stem};
use super::library::Library;
use super::names::{folded, is_capitalised, words};
use super::source::Source;
use super::testing::{TestNames, is_test_file};
use super::tree::{Module, Tree};

const LONGEST_LIST: usize = 12;
const MOST_TESTS: usize = 6;
const FILES_OF_A_PACKAGE: usize = 3;

#[derive(Default)]
pub(super) struct Graph<'s> {
    imports: BTreeMap<&'s str, BTreeSet<&'s str>>,
    importers: BTreeMap<&'s str, BTreeSet<&'s str>>,
    /// By the file whose definitions they use.
    users: BTreeMap<&'s str, BTreeSet<&'s str>>,
    /// Both ways.
    closeness: BTreeMap<&'s str, BTreeMap<&'s str, u32>>,
    /// Who imports which folder. It imports a file there if it uses one of its definitions.
    packages: HashSet<(&'s str, &'s str)>,
}

impl<'s> Graph<'s> {
    pub(super) fn add_imports(&mut self, source: &'s Source<'s>, tree: &Tree<'s>) {
        let used = LazyCell::new(|| {
            words(&source.file.text)
                .map(|(_, it)| it)
                .filter(|it| is_capitalised(it))
                .collect::<HashSet<_>>()
        });
        for module in source.modules() {
            match module {
                Module::File(file) => self.add_import(source.path(), file),
                Module::Folder(package) => {
                    self.packages.insert((source.path(), package));
                    let is_named = |file: &&str| match source.language {
                        "Go" => stem(file) == file_name(package),
                        _ => used.contains(stem(file)),
                    };
                    let members = tree.in_folder(package).filter(is_named);
                    for file in
                        members.filter(|it| same_family(source.path(), it)).take(FILES_OF_A_PACKAGE)
                    {
                        self.add_import(source.path(), file);
                    }
                }
            }
        }
    }

    fn add_import(&mut self, importer: &'s str, file: &'s str) {
        if importer != file && self.imports.entry(importer).or_default().insert(file) {
            self.importers.entry(file).or_default().insert(importer);
            self.draw_together(importer, file, 1);
        }
    }

    pub(super) fn add_use(&mut self, user: &'s str, home: &'s str, relation: Relation) {
        if user == home {
            return;
        }
        if self.packages.contains(&(user, folder(home))) {
            self.add_import(user, home);
        }
        self.users.entry(home).or_default().insert(user);
        self.draw_together(user, home, if relation == Relation::ExposedCaller { 6 } else { 2 });
    }

    fn draw_together(&mut self, one: &'s str, other: &'s str, weight: u32) {
        for (from, to) in [(one, other), (other, one)] {
            let closeness = self.closeness.entry(from).or_default().entry(to).or_default();
            *closeness = closeness.saturating_add(weight);
        }
    }

    /// `is_searchable` says that there is a repository beyond the changed files.
    pub(super) fn fill(
        &self,
        files: &mut BTreeMap<String, FileBackground>,
        library: &Library<'s>,
        (tests, tree): (&TestNames<'s>, &Tree<'s>),
        is_searchable: bool,
    ) {
        let changed: BTreeSet<String> = files.keys().cloned().collect();
        let mut pairs = BTreeMap::<&str, BTreeSet<&str>>::new();
        for path in changed.iter().filter(|path| is_program(path) && !is_test_file(path)) {
            let named = tests.of(path, tree);
            let twins = tree
                .named(&folded(stem(path)))
                .filter(|it| are_twins(path, it))
                .min_by_key(|it| distance(path, it));
            for other in named.iter().copied().chain(twins).filter(|it| changed.contains(*it)) {
                pairs.entry(path).or_default().insert(other);
                pairs.entry(other).or_default().insert(path);
            }
            let own = library
                .get(path)
                .filter(|it| it.language == "Rust" && has_inline_tests(&it.file.text));
            let using =
                [&self.users, &self.importers].map(|ties| nearest(path, ties.get(path.as_str())));
            let using = using.into_iter().flatten().filter(|it| is_test_file(it));
            let all =
                listed(own.map(Source::path).into_iter().chain(named).chain(using), MOST_TESTS);
            if let Some(file) = files.get_mut(path).filter(|_| !tree.is_gone(path)) {
                file.tests = Some(all).filter(|all| is_searchable || !all.is_empty());
            }
        }
        for (path, file) in files.iter_mut() {
            let path = path.as_str();
            file.imports = listed(nearest(path, self.imports.get(path)).into_iter(), LONGEST_LIST);
            file.imported_by =
                listed(nearest(path, self.importers.get(path)).into_iter(), LONGEST_LIST);
            let mut tied: Vec<_> = self.closeness.get(path).into_iter().flatten().collect();
            tied.sort_by_key(|(other, closeness)| (Reverse(**closeness), distance(path, other)));
            let tied = tied.into_iter().map(|(other, _)| *other).filter(|it| changed.contains(*it));
            file.kin = listed(nearest(path, pairs.get(path)).into_iter().chain(tied), LONGEST_LIST);
        }
    }
}

fn has_inline_tests(text: &str) -> bool {
    text.contains("#[cfg(test)]") && text.contains("test]")
}

fn nearest<'s>(path: &str, others: Option<&BTreeSet<&'s str>>) -> Vec<&'s str> {
    let mut others: Vec<_> = others.into_iter().flatten().copied().collect();
    others.sort_by_key(|other| distance(path, other));
    others
}

fn listed<'s>(paths: impl Iterator<Item = &'s str>, most: usize) -> Vec<String> {
    let mut seen = HashSet::new();
    paths.filter(|path| seen.insert(*path)).take(most).map(str::to_owned).collect()
}
