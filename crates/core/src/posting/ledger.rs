//! What has been said on a pull request, as the store and each summary record it.

use std::collections::BTreeMap;

use super::OwnThread;
use crate::finding::Finding;

/// In bytes, for the entries in one summary. The store has those that do not fit.
const LONGEST_LIST: usize = 6_000;

/// By fingerprint. Its numbers only grow, so copies of any age can be merged in any order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger(pub BTreeMap<String, Said>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Said {
    /// 1 once it is said, 2 once it is called fixed, 3 once it is said again, and so on.
    pub turn: u32,
    /// The last turn in which its thread was resolved or answered.
    pub closed: u32,
}

impl Said {
    /// It has been said, and not called fixed since.
    pub fn stands(self) -> bool {
        self.turn % 2 == 1
    }

    pub fn is_closed(self) -> bool {
        self.closed >= self.turn
    }
}

impl Ledger {
    pub fn of(&self, fingerprint: &str) -> Said {
        self.0.get(fingerprint).copied().unwrap_or_default()
    }

    pub fn has_said(&self, finding: &Finding) -> bool {
        self.of(&finding.fingerprint).stands()
    }

    /// The store's record, with all that the forge shows beyond it.
    pub fn recall<'a>(
        &self,
        summaries: impl IntoIterator<Item = &'a Ledger>,
        threads: &[OwnThread],
    ) -> Self {
        let mut known = self.clone();
        for (fingerprint, said) in summaries.into_iter().flat_map(|ledger| &ledger.0) {
            // A summary is written before its threads are closed, so the store knows better.
            let closed = if self.0.contains_key(fingerprint) { 0 } else { said.closed };
            known.raise(fingerprint, Said { closed, ..*said });
        }
        let mut counts = BTreeMap::<&str, u32>::new();
        for thread in threads {
            let Some(fingerprint) = thread.finding.as_deref() else { continue };
            let count = counts.entry(fingerprint).or_default();
            *count += 1;
            let said = match thread.is_answered {
                true => Said { turn: 2 * *count, closed: 2 * *count },
                false => Said { turn: 2 * *count - 1, closed: 0 },
            };
            known.raise(fingerprint, said);
        }
        known
    }

    /// The entries that `other` lacks, or has otherwise.
    pub fn beyond(&self, other: &Self) -> Self {
        let differing = self.0.iter().filter(|(fingerprint, said)| other.of(fingerprint) != **said);
        Self(differing.map(|(fingerprint, said)| (fingerprint.clone(), *said)).collect())
    }

    pub(super) fn raise(&mut self, fingerprint: &str, to: Said) {
        let said = self.0.entry(fingerprint.into()).or_default();
        *said = Said { turn: said.turn.max(to.turn), closed: said.closed.max(to.closed) };
    }

    /// Words such as `0f3a:1`, with a full stop after one whose thread is closed.
    pub(super) fn words(&self) -> impl Iterator<Item = String> {
        let mut room = LONGEST_LIST;
        self.0.iter().map_while(move |(fingerprint, said)| {
            let stop = if said.is_closed() { "." } else { "" };
            let word = format!("{fingerprint}:{}{stop}", said.turn);
            room = room.checked_sub(word.len() + 1)?;
            Some(word)
        })
    }

    /// Anyone who may edit a summary can damage its words, so those that make no sense are passed over.
    pub(super) fn from_words<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let entry = |word: &str| {
            let (fingerprint, turn) = word.rsplit_once(':')?;
            let is_closed = turn.ends_with('.');
            let turn = u32::from(turn.trim_end_matches('.').parse::<u16>().ok()?);
            let said = Said { turn, closed: if is_closed { turn } else { 0 } };
            (turn > 0 && is_fingerprint(fingerprint)).then(|| (fingerprint.to_owned(), said))
        };
        Self(words.filter_map(entry).collect())
    }
}

/// Whether it can stand in a marker.
pub(super) fn is_fingerprint(text: &str) -> bool {
    (1..=128).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
