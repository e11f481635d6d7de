//! Remembers filters and outlines by what they were made from, so nothing in it is ever stale.
//!
//! It is never the truth about anything: whatever goes wrong with it costs only speed.

mod log;
mod outline;
mod shelf;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use conclave_core::codebase::Place;

pub(super) use self::shelf::Shelf;
use crate::Remote;

/// For the repositories that no codebase has open.
const MEMORY_BYTES: usize = 128 << 20;
const MOST_SHELVES: usize = 64;

/// Cheap to clone. It holds no code, and any number of processes may share its folder.
#[derive(Clone)]
pub struct Cache(Option<Arc<Shelves>>);

struct Shelves {
    folder: PathBuf,
    /// The one used last comes first.
    open: Mutex<Vec<(Key, Arc<Shelf>)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key([u8; 16]);

impl Cache {
    /// The folder is made when there is first something to keep, for its owner alone.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self(Some(Arc::new(Shelves { folder, open: Mutex::default() })))
    }

    /// Each codebase then remembers only for as long as it lives.
    pub fn off() -> Self {
        Self(None)
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// Forgets what it has of `repository`, and of any checkout, whose name it does not know. It waits for the disk.
    pub fn purge(&self, repository: &str) -> std::io::Result<()> {
        let Some(shelves) = &self.0 else { return Ok(()) };
        shelves.open.lock().unwrap_or_else(PoisonError::into_inner).clear();
        log::purge(&shelves.folder, repository)
    }

    pub(super) fn shelf(&self, place: Option<&Place>) -> Arc<Shelf> {
        let (Some(shelves), Some(place)) = (&self.0, place) else {
            return Arc::new(Shelf::new(None, shelf::BYTES));
        };
        let key = Key::of(&[match place {
            Place::Local { objects } => objects.as_os_str().as_encoded_bytes(),
            Place::Remote { url, .. } => url.as_bytes(),
        }]);
        let mut open = shelves.open.lock().unwrap_or_else(PoisonError::into_inner);
        let shelf = match open.iter().position(|(known, _)| *known == key) {
            Some(position) => open.remove(position).1,
            None => {
                let remote = match place {
                    Place::Local { .. } => None,
                    Place::Remote { url, .. } => Remote::parse(url).ok(),
                };
                let path = log::path(&shelves.folder, key, remote.as_ref().map(Remote::repository));
                Arc::new(Shelf::new(Some(path), shelf::BYTES))
            }
        };
        open.insert(0, (key, Arc::clone(&shelf)));
        open.truncate(MOST_SHELVES);
        let mut total = 0;
        open.retain(|(_, shelf)| {
            total += shelf.size();
            total <= MEMORY_BYTES
        });
        shelf
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Cache").field(&self.0.as_ref().map(|it| &it.folder)).finish()
    }
}

impl Key {
    pub(super) fn of(parts: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        for part in parts {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        let mut key = [0; 16];
        hasher.finalize_xof().fill(&mut key);
        Self(key)
    }
}
