//! Ranks the files that are worth reading, from paths and the search alone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use conclave_core::background::Touch;
use conclave_core::paths::folder;
use conclave_syntax::same_family;

use super::changed::{Changed, Edit};
use super::habits::Neighbourhood;
use super::languages::{
    Scoping, are_twins, distance, is_header, is_index, is_under, module_name, scoping, stem,
};
use super::names::{folded, is_capitalised, is_named_after};
use super::search::{Search, Wanted, module_word};
use super::site::Qualifier;
use super::source::Source;
use super::testing::{TestNames, is_test_file};
use super::tree::{Module, Tree};

/// A need's weight, and how many files it may ask for.
struct Need(u32, usize);

const EXPOSED_CALLERS: Need = Need(2400, 16);
const STRANDED_IMPORTERS: Need = Need(1200, 8);
const CALLERS: Need = Need(180, 5);
const DEFINITION: Need = Need(150, 3);
const TESTS: Need = Need(150, 2);
const NEIGHBOURS: Need = Need(120, 4);
const IMPORTERS: Need = Need(40, 6);

/// Each need gives its weight to its first choice, half of it to its second, and so on.
struct Ballot<'s> {
    votes: BTreeMap<&'s str, u32>,
    read: HashSet<&'s str>,
}

impl<'s> Ballot<'s> {
    fn cast(&mut self, need: &Need, home: &str, promise: impl Iterator<Item = (i32, &'s str)>) {
        let mut ranked: Vec<_> = promise
            .filter(|(_, path)| !self.read.contains(path))
            .map(|(promise, path)| (Reverse(promise), distance(home, path), path))
            .collect();
        ranked.sort_unstable();
        for (place, (_, _, path)) in (1..).zip(ranked.into_iter().take(need.1)) {
            *self.votes.entry(path).or_default() += need.0 / place;
        }
    }
}

/// The best first. No changed file that has been read is among them.
pub(super) fn shortlist<'s>(
    changed: &'s [Changed<'s>],
    search: &Search<'s>,
    tree: &Tree<'s>,
    tests: &TestNames<'s>,
    neighbourhoods: &[Neighbourhood<'s>],
) -> Vec<&'s str> {
    let read = changed.iter().map(|it| it.diff.path.as_str()).collect();
    let mut ballot = Ballot { votes: BTreeMap::new(), read };
    for edit in search.sought.iter().filter(|edit| edit.touch != Touch::Added) {
        let (home, users) = (edit.symbol.path(), likely_users(edit, search));
        let is_exposed = edit.exposes_callers() && edit.moved_to.is_none();
        let in_tests =
            |wanted| users.iter().copied().filter(move |it| is_test_file(it.1) == wanted);
        ballot.cast(if is_exposed { &EXPOSED_CALLERS } else { &CALLERS }, home, in_tests(false));
        ballot.cast(if is_exposed { &CALLERS } else { &IMPORTERS }, home, in_tests(true));
    }
    for wanted in &search.wanted {
        if let Some(user) = &changed[wanted.file].after {
            ballot.cast(&DEFINITION, user.path(), likely_homes(wanted, user, search).into_iter());
        }
    }
    for file in changed {
        let (path, old_path) = (file.diff.path.as_str(), file.diff.base_path());
        let importers = |path: &'s str| {
            let holders = search.holders(module_word(path));
            holders.filter(move |it| same_family(path, it)).map(|it| (0, it))
        };
        if tree.is_gone(old_path) {
            ballot.cast(&STRANDED_IMPORTERS, old_path, importers(old_path));
        }
        if !is_test_file(path) {
            ballot.cast(&IMPORTERS, path, importers(path));
            ballot.cast(&TESTS, path, tests.of(path, tree).into_iter().map(|it| (0, it)));
        }
    }
    for place in neighbourhoods {
        // Those that are read anyway cost nothing.
        let files =
            place.neighbours.iter().map(|it| (i32::from(ballot.votes.contains_key(it)), *it));
        let files: Vec<_> =
            (0..).zip(files).map(|(at, (known, it))| (known * 4 - at, it)).collect();
        ballot.cast(&NEIGHBOURS, "", files.into_iter());
    }
    let mut ranked: Vec<_> = ballot.votes.into_iter().collect();
    ranked.sort_by_key(|(_, votes)| Reverse(*votes));
    ranked.into_iter().map(|(path, _)| path).collect()
}

fn likely_users<'s>(edit: &Edit<'s>, search: &Search<'s>) -> Vec<(i32, &'s str)> {
    let (symbol, home) = (&edit.symbol, edit.symbol.path());
    let (distinction, module) = (search.distinction(symbol.name), module_word(home));
    let sees = symbol.visibility();
    let promise = |path| {
        let has_owner = symbol.owner.is_some_and(|owner| search.holds(path, owner));
        3 * i32::from(has_owner)
            + 2 * i32::from(search.holds(path, module))
            + 2 * i32::from(folder(path) == folder(home))
    };
    (search.holders(symbol.name))
        .filter(|path| same_family(home, path) && sees(path))
        .map(|path| (promise(path), path))
        .filter(|(promise, _)| promise + distinction >= 2)
        .collect()
}

fn likely_homes<'s>(
    wanted: &Wanted<'s>,
    user: &Source<'s>,
    search: &Search<'s>,
) -> Vec<(i32, &'s str)> {
    let (name, here) = (wanted.name, user.path());
    let is_bare =
        wanted.sites.iter().all(|it| matches!(it.qualifier, Qualifier::None | Qualifier::Own));
    if is_bare && user.definitions().iter().any(|it| user.name(it) == name) {
        return Vec::new();
    }
    let qualifiers = wanted.sites.iter().filter_map(|site| match site.qualifier {
        Qualifier::Receiver(word) | Qualifier::Path(word) if !word.is_empty() => Some(word),
        _ => None,
    });
    let keys: Vec<_> = qualifiers.chain(is_bare.then_some(name)).collect();
    let binding: Vec<_> =
        user.imports.iter().filter(|it| keys.iter().any(|key| it.binds(key))).collect();
    let is_external = !binding.is_empty() && binding.iter().all(|it| it.modules.is_empty());
    let is_unbound = binding.is_empty()
        && scoping(user.language) == Scoping::Imported
        && wanted.sites.iter().all(|it| it.qualifier == Qualifier::None)
        && !user.imports.iter().any(|it| it.is_wildcard);
    let distinction = search.distinction(name);
    if is_unbound
        || (is_external && (distinction < 3 || scoping(user.language) != Scoping::Imported))
    {
        return Vec::new();
    }
    let leads_to = |module: Module<'_>, path: &str| match module {
        Module::File(file) if file == path || are_twins(file, path) => 2,
        Module::File(file) => i32::from(is_index(file) && is_under(path, folder(file))),
        Module::Folder(package) => 2 * i32::from(package == folder(path)),
    };
    let is_rare = distinction >= 2 && search.spread(name) <= 6;
    let promise = |path: &str| {
        let bound = binding.iter().flat_map(|it| &it.modules).map(|it| leads_to(*it, path)).max();
        let imported = user.modules().map(|it| leads_to(it, path)).max();
        let is_beside = folder(path) == folder(here) && scoping(user.language) != Scoping::Imported;
        let is_namesake = stem(path).len() >= name.len() && folded(stem(path)) == folded(name);
        let is_owner = !is_bare && keys.iter().any(|key| is_named_after(key, module_name(path)));
        // What an imported type inherits is often beside it.
        let is_beside_owner =
            |it: &Module<'_>| matches!(it, Module::File(file) if folder(file) == folder(path));
        let is_near = !is_bare && binding.iter().flat_map(|it| &it.modules).any(is_beside_owner);
        (4 * bound.unwrap_or(0)).max(3 * i32::from(is_near))
            + imported.unwrap_or(0).max(2 * i32::from(is_beside || are_twins(path, here)))
            + i32::from(is_namesake) * if is_capitalised(name) { 4 } else { 2 }
            + 3 * i32::from(is_owner)
            + 2 * i32::from(is_rare)
            + i32::from(is_header(path))
    };
    let mut homes: Vec<_> = (search.holders(name))
        .filter(|path| same_family(here, path) && (is_test_file(here) || !is_test_file(path)))
        .map(|path| (promise(path), path))
        .filter(|(promise, _)| promise + distinction >= 4)
        .collect();
    // Beside a likely home, a faint one is not worth reading.
    let best = homes.iter().map(|(promise, _)| *promise).max().unwrap_or_default();
    homes.retain(|(promise, _)| *promise >= 3.min(best - 1));
    homes
}
