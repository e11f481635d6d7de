//! What each changed file, and each definition in one, depends on.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::source::{Definition, Source};
use super::text::{self, hash};
use super::{Basis, Region};
use crate::background::{Background, Relation};

/// A name that more of the changed files define, such as `new`, ties none of them to another.
const MOST_HOMES: usize = 3;
/// For one file. It bounds a plan's size.
const MAX_REGIONS: usize = 200;

pub struct Study<'a> {
    pub(super) sources: Vec<Source<'a>>,
    pub(super) gists: Vec<u64>,
    /// For each source, those that it depends on.
    needs: Vec<BTreeSet<usize>>,
    /// Itself, those, and those that depend on it.
    ties: Vec<BTreeSet<usize>>,
    indexes: Vec<Index>,
}

/// By name, the sum of the gists of the definitions that have it, and of those that use it.
/// A definition's gist is of its own lines, without those of the ones inside it.
#[derive(Default)]
struct Index {
    defines: HashMap<String, u64>,
    uses: HashMap<String, u64>,
    /// The names outside every definition, where the imports are.
    loose: HashSet<String>,
}

impl<'a> Study<'a> {
    pub fn new(sources: Vec<Source<'a>>, background: &Background) -> Self {
        let needs = needs(&sources, background);
        let mut ties = needs.clone();
        for (user, homes) in needs.iter().enumerate() {
            for home in homes.iter().chain([&user]) {
                ties[*home].insert(user);
            }
        }
        let indexes = sources.iter().map(Index::of).collect();
        Self { gists: sources.iter().map(Source::gist).collect(), sources, needs, ties, indexes }
    }

    /// The sources that some pass reads.
    fn read(&self) -> impl Iterator<Item = usize> {
        (0..self.sources.len()).filter(|index| !self.sources[*index].passes.is_empty())
    }

    pub(super) fn whole(&self) -> Basis {
        self.basis(self.read())
    }

    /// Of the whole change, with its paths.
    pub(super) fn digest(&self) -> String {
        let files = self.read().map(|index| &self.sources[index]);
        hash(&files.map(|it| (&it.diff.path, &it.digest)).collect::<BTreeSet<_>>())
    }

    pub(super) fn file_basis(&self, index: usize) -> Basis {
        self.basis(self.ties[index].iter().copied())
    }

    /// Of the changes that a source depends on.
    pub(super) fn needed(&self, index: usize) -> String {
        self.basis(self.needs[index].iter().copied()).change
    }

    /// Paths are left out, so that a rename changes nothing.
    fn basis(&self, indexes: impl Iterator<Item = usize>) -> Basis {
        let (mut digests, mut gists): (Vec<&String>, Vec<u64>) =
            indexes.map(|index| (&self.sources[index].digest, self.gists[index])).unzip();
        digests.sort_unstable();
        gists.sort_unstable();
        Basis { change: hash(&digests), code: hash(&gists) }
    }

    /// Each rests on `shared`, if that is given.
    pub(super) fn regions(&self, index: usize, shared: Option<&String>) -> Vec<Region> {
        let region = |definition: &Definition| Region {
            name: definition.full_name(),
            first_line: definition.first_line,
            last_line: definition.last_line,
            code: shared.cloned().unwrap_or_else(|| self.code(index, definition)),
        };
        self.sources[index].reached().take(MAX_REGIONS).map(region).collect()
    }

    /// Of a definition, those that it names and those that name it.
    fn code(&self, index: usize, definition: &Definition) -> String {
        let source = &self.sources[index];
        let lines = || source.lines[source.span(definition)].iter().map(|(_, line)| *line);
        let named: HashSet<&str> =
            lines().flat_map(text::names).chain(definition.owner.as_deref()).collect();
        let imported = named.iter().filter(|name| self.indexes[index].loose.contains(**name));
        let mut around = imported.map(|name| text::number(name)).fold(0, u64::wrapping_add);
        for Index { defines, uses, .. } in self.ties[index].iter().map(|tie| &self.indexes[*tie]) {
            let gists = named.iter().filter_map(|name| defines.get(*name));
            around =
                gists.chain(uses.get(&definition.name)).copied().fold(around, u64::wrapping_add);
        }
        hash(&(text::gist(&source.diff.path, lines()), around))
    }
}

impl Index {
    fn of(source: &Source) -> Self {
        let mut index = Self::default();
        if source.passes.is_empty() {
            return index;
        }
        let loose = source.definitions.len();
        let mut owners = vec![loose; source.lines.len()];
        for (place, definition) in source.definitions.iter().enumerate() {
            owners[source.span(definition)].fill(place);
        }
        let mut own = vec![Vec::new(); loose + 1];
        source.lines.iter().zip(owners).for_each(|((_, line), owner)| own[owner].push(*line));
        for (place, lines) in own.into_iter().enumerate() {
            let gist = text::gist(&source.diff.path, lines.iter().copied());
            let add = |sums: &mut HashMap<String, u64>, name: &str| match sums.get_mut(name) {
                Some(sum) => *sum = sum.wrapping_add(gist),
                None => _ = sums.insert(name.into(), gist),
            };
            let names: HashSet<&str> = lines.into_iter().flat_map(text::names).collect();
            names.iter().for_each(|name| add(&mut index.uses, name));
            match source.definitions.get(place) {
                Some(Definition { owner: Some(owner), is_constructor: true, .. }) => {
                    add(&mut index.defines, owner);
                }
                Some(definition) => add(&mut index.defines, &definition.name),
                None => index.loose = names.into_iter().map(Into::into).collect(),
            }
        }
        index
    }
}

/// What the background knows of a whole file is believed. Of a bare patch, names are all that there is.
fn needs(sources: &[Source], background: &Background) -> Vec<BTreeSet<usize>> {
    let read = || sources.iter().enumerate().filter(|(_, source)| !source.passes.is_empty());
    let mut places: HashMap<&str, usize> = HashMap::new();
    let mut homes: HashMap<&str, BTreeSet<usize>> = HashMap::new();
    for (index, source) in read() {
        places.entry(source.diff.base_path()).or_insert(index);
        places.insert(&source.diff.path, index);
        let known = background.files.get(&source.diff.path).into_iter().flat_map(|it| &it.touched);
        let known = known.filter_map(|touched| touched.name.rsplit(['.', ':']).next());
        for name in source.touched.iter().map(String::as_str).chain(known) {
            homes.entry(name).or_default().insert(index);
        }
    }
    let studied =
        |source: &Source| background.files.get(&source.diff.path).filter(|_| source.is_whole);
    let mut needs = vec![BTreeSet::new(); sources.len()];
    for (user, source) in read() {
        if let Some(known) = background.files.get(&source.diff.path) {
            let place = |path: &String| places.get(path.as_str()).copied();
            needs[user].extend(known.imports.iter().filter_map(place));
            for importer in known.imported_by.iter().filter_map(place) {
                needs[importer].insert(user);
            }
            for related in &known.related {
                match (related.relation, place(&related.passage.path)) {
                    (Relation::Neighbour, _) | (_, None) => {}
                    (Relation::Definition, Some(home)) => _ = needs[user].insert(home),
                    (_, Some(caller)) => _ = needs[caller].insert(user),
                }
            }
        }
        let own: HashSet<&str> = source.definitions.iter().map(|it| it.name.as_str()).collect();
        let names = source.changed_names();
        let named = names.difference(&own).filter_map(|name| homes.get(name));
        let may_see = |home: &&usize| match studied(source).zip(studied(&sources[**home])) {
            Some((known, _)) => known.kin.contains(&sources[**home].diff.path),
            None => true,
        };
        needs[user].extend(named.filter(|it| it.len() <= MOST_HOMES).flatten().filter(may_see));
    }
    for (user, homes) in needs.iter_mut().enumerate() {
        homes.remove(&user);
    }
    needs
}
