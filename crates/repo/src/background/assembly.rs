//! Puts each changed file's background together from what has been read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use conclave_core::background::{FileBackground, Relation, Touch};
use conclave_core::diff::{FileDiff, LineKind};
use conclave_core::paths::folder;

use super::callers::{Use, uses};
use super::changed::{Changed, Edit};
use super::definitions::definitions;
use super::graph::Graph;
use super::library::Library;
use super::passages::Passages;
use super::search::Search;
use super::testing::is_test_file;
use super::tree::{Module, Tree};

const MOST_TOUCHED: usize = 200;

pub(super) struct Assembly<'s, 'r> {
    pub(super) changed: &'s [Changed<'s>],
    pub(super) edits: &'r [Edit<'s>],
    pub(super) search: &'r Search<'s>,
    pub(super) library: &'r Library<'s>,
    pub(super) tree: &'r Tree<'s>,
}

impl<'s> Assembly<'s, '_> {
    /// All but the ties between files, which go to `graph`.
    pub(super) fn files(&self, graph: &mut Graph<'s>) -> BTreeMap<String, FileBackground> {
        for source in self.library.sources() {
            graph.add_imports(source, self.tree);
        }
        let added: HashSet<_> = (self.changed.iter())
            .flat_map(|it| it.diff.added_lines().map(|(line, _)| (it.diff.path.as_str(), line)))
            .collect();
        let mut files = BTreeMap::new();
        for (at, changed) in self.changed.iter().enumerate() {
            let mut edits: Vec<_> = self.edits.iter().filter(|edit| edit.file == at).collect();
            for to in edits.iter().filter_map(|edit| edit.moved_to) {
                graph.add_use(
                    &changed.diff.path,
                    &self.changed[to].diff.path,
                    Relation::ExposedCaller,
                );
            }
            edits.sort_by_key(|edit| edit.touch);
            let mut passages = Passages::default();
            let mut callers = self.callers(at, &added, graph);
            let milder =
                callers.split_off(callers.partition_point(|it| it.0 == Relation::ExposedCaller));
            for (relation, name, Use { user, line }) in callers {
                passages.offer_use(relation, &name, user, line);
            }
            self.offer_stranded(changed.diff, &mut passages);
            self.offer_definitions(at, &mut passages, graph);
            for (relation, name, Use { user, line }) in milder {
                passages.offer_use(relation, &name, user, line);
            }
            let background = FileBackground {
                enclosing: changed.enclosing(),
                touched: edits.iter().filter_map(|it| it.touched()).take(MOST_TOUCHED).collect(),
                related: passages.finish(),
                ..FileBackground::default()
            };
            files.insert(changed.diff.path.clone(), background);
        }
        files
    }

    /// The most telling first. Definitions take turns, and so do the files that use each.
    fn callers(
        &self,
        file: usize,
        added: &HashSet<(&str, u32)>,
        graph: &mut Graph<'s>,
    ) -> Vec<(Relation, String, Use<'s>)> {
        let diff = self.changed[file].diff;
        let in_hunks: BTreeSet<_> = diff
            .lines()
            .filter(|it| it.kind != LineKind::Deleted)
            .filter_map(|it| it.new)
            .collect();
        let mut ranked = Vec::new();
        for edit in self.search.sought.iter().filter(|edit| edit.file == file) {
            let mut seen = HashMap::new();
            let mut own = Vec::new();
            for found in uses(edit, self.library, self.search) {
                let path = found.user.path();
                let (is_home, is_test) = (path == diff.path, is_test_file(path));
                let relation = match edit.exposes_callers() {
                    true => Relation::ExposedCaller,
                    false if is_test => Relation::Test,
                    false => Relation::Caller,
                };
                graph.add_use(path, &diff.path, relation);
                let is_updated = added.contains(&(path, found.line));
                let is_telling = match is_home {
                    true => edit.exposes_callers() && !in_hunks.contains(&found.line),
                    false => edit.touch != Touch::Added || relation == Relation::Test,
                };
                let repeat = seen.entry(path).and_modify(|it| *it += 1).or_insert(0);
                if is_telling && *repeat < if edit.exposes_callers() { 4 } else { 2 } {
                    own.push(((relation, is_updated, is_home), (*repeat, is_test), found));
                }
            }
            own.sort_by_key(|(class, order, _)| (*class, *order));
            let mut turns = BTreeMap::new();
            for (class, _, found) in own {
                let turn = *turns.entry(class).and_modify(|it| *it += 1).or_insert(0);
                if class.0 == Relation::ExposedCaller || turn < 4 {
                    ranked.push(((class, turn), edit.symbol.full_name(), found));
                }
            }
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        ranked
            .into_iter()
            .map(|(((relation, ..), _), name, found)| (relation, name, found))
            .collect()
    }

    /// The imports that still name a file that was deleted or renamed.
    fn offer_stranded(&self, diff: &FileDiff, passages: &mut Passages<'s>) {
        let old = diff.base_path();
        if !self.tree.is_gone(old) {
            return;
        }
        let is_stranded = |module: &Module<'_>| match *module {
            Module::File(file) => file == old,
            Module::Folder(package) => {
                package == folder(old) && self.tree.in_folder(package).next().is_none()
            }
        };
        for source in self.library.sources() {
            for import in source.imports.iter().filter(|it| it.modules.iter().any(is_stranded)) {
                passages.offer_use(Relation::ExposedCaller, old, source, *import.lines.end());
            }
        }
    }

    fn offer_definitions(&self, file: usize, passages: &mut Passages<'s>, graph: &mut Graph<'s>) {
        let Some(user) = &self.changed[file].after else { return };
        let mut found: Vec<_> = (self.search.wanted.iter().filter(|wanted| wanted.file == file))
            .flat_map(|wanted| definitions(wanted, user, self.library, self.search))
            .collect();
        found.sort_by_key(|(weight, _)| Reverse(*weight));
        for (_, symbol) in found {
            graph.add_use(user.path(), symbol.path(), Relation::Definition);
            passages.offer_definition(&symbol);
        }
    }
}
