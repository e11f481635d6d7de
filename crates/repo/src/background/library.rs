//! The files that have been read, as they are after the change, and their definitions by name.

use std::collections::{BTreeMap, HashMap};

use super::evidence::Bond;
use super::languages::distance;
use super::source::Source;
use super::symbol::Symbol;

const MOST_NAMESAKES: usize = 400;
const MOST_BONDS: usize = 24;
const MOST_HEIRS: usize = 64;

pub(super) struct Library<'s> {
    sources: BTreeMap<&'s str, &'s Source<'s>>,
    symbols: HashMap<&'s str, Vec<Symbol<'s>>>,
    /// The types whose headings name a type, by its name.
    heirs: HashMap<&'s str, Vec<&'s str>>,
}

impl<'s> Library<'s> {
    pub(super) fn new(sources: impl Iterator<Item = &'s Source<'s>>) -> Self {
        let sources: BTreeMap<_, _> = sources.map(|source| (source.path(), source)).collect();
        let mut symbols = HashMap::<_, Vec<_>>::new();
        let mut heirs = HashMap::<_, Vec<_>>::new();
        for symbol in sources.values().flat_map(|source| Symbol::all(source)) {
            for base in symbol.bases() {
                heirs.entry(base).or_default().push(symbol.name);
            }
            let namesakes = symbols.entry(symbol.name).or_default();
            if namesakes.len() < MOST_NAMESAKES {
                namesakes.push(symbol);
            }
        }
        Self { sources, symbols, heirs }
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

    /// `None` where `user` cannot use it.
    pub(super) fn bond(&self, user: &'s Source<'s>, symbol: Symbol<'s>) -> Option<Bond<'s>> {
        let heirs_of = |name: &str| self.heirs.get(name).into_iter().flatten().copied();
        let children = symbol.owner.into_iter().flat_map(heirs_of);
        let heirs = children.clone().chain(children.flat_map(heirs_of)).take(MOST_HEIRS);
        Bond::new(user, symbol, heirs.collect())
    }

    /// What `user` may mean by `name`. Of very many, the nearest.
    pub(super) fn bonds(&self, user: &'s Source<'s>, name: &str) -> Vec<Bond<'s>> {
        let mut symbols = self.named(name).to_vec();
        symbols
            .sort_by_cached_key(|it| (it.path() != user.path(), distance(it.path(), user.path())));
        symbols.into_iter().filter_map(|symbol| self.bond(user, symbol)).take(MOST_BONDS).collect()
    }
}
