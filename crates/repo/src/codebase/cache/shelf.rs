//! What is remembered of one repository, in memory and in its log.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Key, log};

/// The most that one repository takes, in memory and on disk alike.
pub(super) const BYTES: usize = 64 << 20;
/// The folder is trimmed each time a log grows by this much.
const TRIM_STEP: usize = 1 << 20;

/// Its methods may wait for the disk.
pub(in crate::codebase) struct Shelf {
    log: Option<PathBuf>,
    limit: usize,
    /// Outside the lock, so that asking never waits for the disk.
    size: AtomicUsize,
    /// Read from the log when first needed.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_loaded: bool,
    /// Each value with the time of its last use.
    values: HashMap<Key, (u64, Arc<[u8]>)>,
    clock: u64,
    bytes: usize,
    unsaved: Vec<Key>,
    /// Records after damage could not be read, and those of evicted values should go.
    needs_rewrite: bool,
}

impl Shelf {
    pub(super) fn new(log: Option<PathBuf>, limit: usize) -> Self {
        Self { log, limit, size: AtomicUsize::new(0), state: Mutex::default() }
    }

    pub(super) fn size(&self) -> usize {
        self.size.load(Ordering::Relaxed)
    }

    pub(in crate::codebase) fn get(&self, key: Key) -> Option<Arc<[u8]>> {
        let state = &mut *self.loaded();
        let (used, value) = state.values.get_mut(&key)?;
        state.clock += 1;
        *used = state.clock;
        Some(Arc::clone(value))
    }

    pub(in crate::codebase) fn put(&self, key: Key, value: Arc<[u8]>) {
        let mut state = self.loaded();
        if state.insert(key, value) {
            state.unsaved.push(key);
        }
        if state.bytes > self.limit {
            state.evict(self.limit / 4 * 3);
        }
        self.size.store(state.bytes, Ordering::Relaxed);
    }

    /// Writes what is new to the log, if it can.
    pub(in crate::codebase) fn save(&self) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let unsaved = std::mem::take(&mut state.unsaved);
        let Some(path) = self.log.as_ref().filter(|_| !unsaved.is_empty()) else { return };
        let records = state.encode(&unsaved);
        let before = path.metadata().map_or(0, |it| it.len() as usize);
        let after = before.saturating_add(records.len());
        if std::mem::take(&mut state.needs_rewrite) || after > self.limit {
            log::replace(path, &state.encode(&state.oldest_first())).ok();
        } else {
            log::append(path, &records).ok();
        }
        if before == 0 || before / TRIM_STEP != after / TRIM_STEP {
            log::trim(path);
        }
    }

    fn loaded(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if !std::mem::replace(&mut state.is_loaded, true)
            && let Some(Ok(bytes)) = self.log.as_ref().map(|path| log::read(path, self.limit))
        {
            let mut rest = bytes.as_slice();
            while let Some((key, value)) = log::decode(&mut rest) {
                state.insert(key, value.into());
            }
            state.needs_rewrite = !rest.is_empty();
            self.size.store(state.bytes, Ordering::Relaxed);
        }
        state
    }
}

impl State {
    /// Whether the key is new.
    fn insert(&mut self, key: Key, value: Arc<[u8]>) -> bool {
        self.clock += 1;
        self.bytes += log::OVERHEAD + value.len();
        let old = self.values.insert(key, (self.clock, value));
        self.bytes -= old.as_ref().map_or(0, |(_, old)| log::OVERHEAD + old.len());
        old.is_none()
    }

    fn evict(&mut self, target: usize) {
        let mut keys = self.oldest_first().into_iter();
        while self.bytes > target
            && let Some((_, value)) = keys.next().and_then(|key| self.values.remove(&key))
        {
            self.bytes -= log::OVERHEAD + value.len();
        }
        self.needs_rewrite = true;
    }

    fn oldest_first(&self) -> Vec<Key> {
        let mut keys: Vec<_> = self.values.iter().map(|(key, (used, _))| (*used, *key)).collect();
        keys.sort_unstable_by_key(|(used, _)| *used);
        keys.into_iter().map(|(_, key)| key).collect()
    }

    fn encode(&self, keys: &[Key]) -> Vec<u8> {
        let mut records = Vec::new();
        for (key, (_, value)) in keys.iter().filter_map(|key| self.values.get_key_value(key)) {
            log::encode(*key, value, &mut records);
        }
        records
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::{Key, Shelf};

    fn shelf(folder: &Path) -> Shelf {
        Shelf::new(Some(folder.join("a.facts")), 2000)
    }

    fn put(shelf: &Shelf, number: u8) {
        shelf.put(Key::of(&[&[number]]), [number; 50].into());
        shelf.save();
    }

    fn has(shelf: &Shelf, number: u8) -> bool {
        let value = shelf.get(Key::of(&[&[number]]));
        value.inspect(|value| assert_eq!(**value, [number; 50])).is_some()
    }

    #[test]
    fn two_writers_share_a_log() {
        let folder = tempfile::tempdir().unwrap();
        let writers = [shelf(folder.path()), shelf(folder.path())];
        (0..10).for_each(|number| put(&writers[usize::from(number % 2)], number));
        assert!((0..10).all(|number| has(&shelf(folder.path()), number)));
    }

    #[test]
    fn damage_anywhere_gives_no_wrong_value_and_is_mended() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.facts");
        (0..2).for_each(|number| put(&shelf(folder.path()), number));
        let sound = fs::read(&path).unwrap();
        for position in 0..sound.len() {
            let mut flipped = sound.clone();
            flipped[position] ^= 0x80;
            for damaged in [&flipped[..], &sound[..position]] {
                fs::write(&path, damaged).unwrap();
                let first = shelf(folder.path());
                assert!(!has(&first, 1));
                (0..2).filter(|it| !has(&first, *it)).for_each(|it| put(&first, it));
                assert!((0..2).all(|number| has(&shelf(folder.path()), number)));
            }
        }
    }

    #[test]
    fn a_full_shelf_keeps_what_is_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let writer = shelf(folder.path());
        for number in 0..200 {
            put(&writer, number);
            assert!(has(&writer, 0) && writer.size() <= 2000);
            assert!(folder.path().join("a.facts").metadata().unwrap().len() <= 2000);
        }
        assert_eq!([0, 1, 199].map(|it| has(&shelf(folder.path()), it)), [true, false, true]);
    }
}
