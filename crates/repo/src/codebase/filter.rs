//! A Bloom filter of the identifiers in a file.

use std::sync::Arc;

use conclave_core::text::is_word;

/// Part of the cache's key. It changes whenever the same text would give other bits.
pub(super) const FORMAT: &[u8] = b"filter 1";

/// With these, about one file in seven thousand is a false hit.
const BITS_PER_WORD: usize = 20;
const PROBES: u32 = 8;
const FEWEST_BYTES: usize = 32;

pub(super) struct Filter(pub(super) Arc<[u8]>);

/// The hash of each identifier in a name, of which `Get-Item` has two and `valid?` has one.
pub(super) struct Word(Vec<u64>);

impl Word {
    pub(super) fn new(name: &str) -> Self {
        Self(identifiers(name).map(hash).collect())
    }
}

impl Filter {
    pub(super) fn of(text: &str) -> Self {
        // Most words are repeats, and this keeps them out of the sort.
        let mut recent = [0; 1024];
        let is_new =
            |hash: &u64| std::mem::replace(&mut recent[*hash as usize % 1024], *hash) != *hash;
        let mut hashes: Vec<_> = identifiers(text).map(hash).filter(is_new).collect();
        hashes.sort_unstable();
        hashes.dedup();
        let length = FEWEST_BYTES.max(hashes.len() * BITS_PER_WORD / 8);
        let mut bits = vec![0; length];
        for (byte, bit) in hashes.into_iter().flat_map(|hash| probes(hash, length)) {
            bits[byte] |= bit;
        }
        Self(bits.into())
    }

    pub(super) fn may_hold(&self, word: &Word) -> bool {
        let is_set = |(byte, bit): (usize, u8)| self.0.get(byte).is_some_and(|it| it & bit != 0);
        !word.0.is_empty() && word.0.iter().all(|hash| probes(*hash, self.0.len()).all(is_set))
    }
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_word(character)).filter(|word| !word.is_empty())
}

/// FNV-1a, never zero. It need not resist an author, who gains only a false hit by a collision.
fn hash(word: &str) -> u64 {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    stir(word.bytes().fold(0xcbf2_9ce4_8422_2325, step)).max(1)
}

fn stir(hash: u64) -> u64 {
    let hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    hash ^ (hash >> 29)
}

/// Each as a byte's position and a bit in it.
fn probes(mut hash: u64, length: usize) -> impl Iterator<Item = (usize, u8)> {
    (0..PROBES).map(move |_| {
        let probe = ((((hash >> 32) * length as u64) >> 32) as usize, 1 << (hash & 7));
        hash = stir(hash);
        probe
    })
}

#[cfg(test)]
mod tests {
    use super::{Filter, Word};

    #[test]
    fn it_never_misses_and_seldom_errs() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut false_hits = 0;
        for count in [1, 10, 300, 5000] {
            let words: Vec<_> = (0..count).map(|_| format!("é_{}", random.u32(..))).collect();
            let filter = Filter::of(&words.join("(“"));
            assert!(words.iter().all(|word| filter.may_hold(&Word::new(word))));
            let others = (0..10_000).map(|number| Word::new(&format!("other_{number}")));
            false_hits += others.filter(|word| filter.may_hold(word)).count();
        }
        assert!(false_hits < 20, "{false_hits}");
    }

    #[test]
    fn a_name_may_have_signs_in_it() {
        let filter = Filter::of("Get-Item $path if valid?");
        let holds = |name| filter.may_hold(&Word::new(name));
        assert_eq!(["Get-Item", "$path", "valid?"].map(holds), [true; 3]);
        assert_eq!(["Get-Other", "pat", "?", ""].map(holds), [false; 4]);
    }
}
