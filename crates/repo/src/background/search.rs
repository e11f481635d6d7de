//! What is searched for, and what the search found.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use conclave_core::background::Touch;
use conclave_syntax::{Kind, is_keyword};

use super::changed::{Changed, Edit};
use super::languages::module_name;
use super::names::{distinction, is_capitalised, words};
use super::site::{Qualifier, Site};
use super::testing::is_test_file;

const MOST_SOUGHT: usize = 240;
const MOST_WANTED: usize = 480;
const WANTED_IN_A_FILE: usize = 60;
const MOST_MODULES: usize = 120;

/// A name that a file's added lines use.
pub(super) struct Wanted<'s> {
    pub(super) file: usize,
    pub(super) name: &'s str,
    pub(super) sites: Vec<Site<'s>>,
}

pub(super) struct Search<'s> {
    /// The edits whose users are looked for, those that expose callers first.
    pub(super) sought: Vec<Edit<'s>>,
    pub(super) wanted: Vec<Wanted<'s>>,
    holders: HashMap<String, HashSet<&'s str>>,
}

impl<'s> Search<'s> {
    pub(super) fn new(changed: &'s [Changed<'s>], edits: &[Edit<'s>]) -> Self {
        let mut turns = HashMap::new();
        let mut sought: Vec<_> = (edits.iter().copied())
            .filter(|it| {
                it.exposes_callers() || !(it.symbol.is_private() || is_test_file(it.symbol.path()))
            })
            .map(|edit| {
                let urgency = match edit.touch {
                    _ if edit.exposes_callers() && edit.moved_to.is_none() => 0,
                    Touch::Added => 2,
                    _ => 1,
                };
                let rank =
                    (urgency, edit.symbol.is_private(), edit.symbol.definition.kind == Kind::Value);
                let turn = turns.entry((edit.file, rank)).or_insert(0);
                *turn += 1;
                ((rank, *turn), edit)
            })
            .collect();
        sought.sort_by_key(|(rank, _)| *rank);
        let mut wanted: Vec<_> = (changed.iter().enumerate())
            .flat_map(|(file, changed)| wanted_by(file, changed).into_iter().enumerate())
            .collect();
        wanted.sort_by_key(|(turn, _)| *turn);
        Self {
            sought: sought.into_iter().take(MOST_SOUGHT).map(|(_, edit)| edit).collect(),
            wanted: wanted.into_iter().take(MOST_WANTED).map(|(_, wanted)| wanted).collect(),
            holders: HashMap::new(),
        }
    }

    pub(super) fn words(&self, changed: &[Changed<'_>]) -> Vec<String> {
        let mut all = BTreeSet::new();
        for Edit { symbol, .. } in &self.sought {
            all.extend([symbol.name, symbol.owner.unwrap_or_default(), module_word(symbol.path())]);
        }
        all.extend(self.wanted.iter().map(|wanted| wanted.name));
        for file in changed.iter().take(MOST_MODULES) {
            all.extend([module_word(&file.diff.path), module_word(file.diff.base_path())]);
        }
        all.into_iter().filter(|word| !word.is_empty()).map(str::to_owned).collect()
    }

    pub(super) fn record(&mut self, words: Vec<String>, holders: Vec<Vec<&'s str>>) {
        self.holders.extend(words.into_iter().zip(holders.into_iter().map(HashSet::from_iter)));
    }

    /// In no order.
    pub(super) fn holders(&self, word: &str) -> impl Iterator<Item = &'s str> {
        self.holders.get(word).into_iter().flatten().copied()
    }

    pub(super) fn holds(&self, path: &str, word: &str) -> bool {
        self.holders.get(word).is_some_and(|paths| paths.contains(path))
    }

    pub(super) fn spread(&self, word: &str) -> usize {
        self.holders.get(word).map_or(0, HashSet::len)
    }

    pub(super) fn distinction(&self, word: &str) -> i32 {
        distinction(word, self.spread(word))
    }
}

/// A word that any import of the file holds.
pub(super) fn module_word(path: &str) -> &str {
    words(module_name(path)).map(|(_, word)| word).max_by_key(|word| word.len()).unwrap_or_default()
}

/// The most promising first.
fn wanted_by<'s>(file: usize, changed: &'s Changed<'s>) -> Vec<Wanted<'s>> {
    let Some(source) = &changed.after else { return Vec::new() };
    let mut by_name = BTreeMap::<&str, Vec<Site<'s>>>::new();
    for (line, _) in changed.diff.added_lines().filter(|(line, _)| !source.is_import(*line)) {
        for site in source.sites_on(line).filter(|site| site.name.len() > 1) {
            let sites = by_name.entry(site.name).or_default();
            if sites.len() < 4
                && sites
                    .iter()
                    .all(|it| (it.qualifier, it.is_call()) != (site.qualifier, site.is_call()))
            {
                sites.push(site);
            }
        }
    }
    let mut ranked = Vec::new();
    for (name, sites) in by_name {
        let is_imported = source.imports.iter().any(|it| !it.modules.is_empty() && it.binds(name));
        let is_called = sites.iter().any(Site::is_call);
        let is_member = sites.iter().any(|site| site.qualifier != Qualifier::None);
        let distinction = distinction(name, 0);
        let may_be_shared = is_imported
            || is_called
            || is_capitalised(name)
            || distinction > 1 && (is_member || matches!(source.language, "Go" | "Ruby" | "C"));
        if may_be_shared && (is_member || !is_keyword(source.path(), name)) {
            let promise = distinction + 3 * i32::from(is_imported) + 2 * i32::from(is_called);
            ranked.push((-promise, Wanted { file, name, sites }));
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(WANTED_IN_A_FILE).map(|(_, wanted)| wanted).collect()
}
