//! The files that have been read, as they are after the change, and their definitions by name.

use std::collections::{BTreeMap, HashMap};

use super::evidence::Bond;
use super::languages::distance;
use super::source::Source;
use super::symbol::Symbol;

const MOST_BONDS: usize = 24;

pub(super) struct Library<'s> {
    sources: BTreeMap<&'s str, &'s Source<'s>>,
    symbols: HashMap<&'s str, Vec<Symbol<'s>>>,
}

impl<'s> Library<'s> {
    pub(super) fn new(sources: impl Iterator<Item = &'s Source<'s>>) -> Self {
        let sources: BTreeMap<_, _> = sources.map(|source| (source.path(), source)).collect();
        let mut symbols = HashMap::<_, Vec<_>>::new();
        for symbol in sources.values().flat_map(|source| Symbol::all(source)) {
            symbols.entry(symbol.name).or_default().push(symbol);
        }
        Self { sources, symbols }
    }

    pub(super) fn get(&self, path: &str) -> Option<&'s Source<'s>> {
        self.sources.get(path).copied()
    }

    /// By path.
    pub(super) fn sources(&self) -> impl Iterator<Item = &'s Source<'s>> {
        self.sources.values().copied()
    }

    pub(super) fn named(&self, name: &str) -> &[Symbol<'s>] {
        self.symbols.get(name).map_or(&[], Vec::as_slice)
    }

    /// What `user` may mean by `name`. Of very many, the nearest.
    pub(super) fn bonds(&self, user: &'s Source<'s>, name: &str) -> Vec<Bond<'s>> {
        let mut symbols = self.named(name).to_vec();
        symbols.sort_by_key(|it| (it.path() != user.path(), distance(it.path(), user.path())));
        symbols.into_iter().filter_map(|symbol| Bond::new(user, symbol)).take(MOST_BONDS).collect()
    }
}
