//! The folder of mirrors: where each one lies, and which of them go when it is full.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::lock::{Lock, Mode};

const KEY_DIGITS: usize = 32;
const IN_USE: &str = "use";

/// One mirror's files. Without the lock [`Place::in_use`], they may vanish at any time.
pub(super) struct Place(PathBuf);

impl Place {
    pub(super) fn new(folder: &Path, identity: &str) -> io::Result<Self> {
        let key = blake3::hash(identity.as_bytes()).to_hex();
        Ok(Self(std::path::absolute(folder)?.join(&key[..KEY_DIGITS])))
    }

    pub(super) fn root(&self) -> &Path {
        &self.0
    }

    pub(super) fn git_dir(&self) -> PathBuf {
        self.0.join("git")
    }

    pub(super) fn packs(&self) -> PathBuf {
        self.0.join("git/objects/pack")
    }

    /// Every load shares this lock. Its time is that of the last load.
    pub(super) fn in_use(&self) -> PathBuf {
        self.0.with_extension(IN_USE)
    }

    pub(super) fn writing(&self) -> PathBuf {
        self.0.join("writing")
    }

    /// Saves measuring every mirror after each fetch. It is absent from the start of a write until
    /// that write succeeds.
    pub(super) fn size_note(&self) -> PathBuf {
        self.0.join("size")
    }

    pub(super) fn size(&self) -> u64 {
        let noted = fs::read_to_string(self.size_note()).ok().and_then(|it| it.parse().ok());
        noted.unwrap_or_else(|| bytes_under(&self.git_dir().join("objects")))
    }

    pub(super) fn delete_if_idle(&self) -> io::Result<bool> {
        let Some(lock) = Lock::take(&self.in_use(), Mode::Exclusive)? else { return Ok(false) };
        remove(&self.0)?;
        lock.delete(&self.in_use())?;
        Ok(true)
    }
}

/// Deletes the idle mirrors that are empty, and then the least recently used until the rest fit.
/// What cannot be deleted now is tried again after the next fetch.
pub(super) async fn trim(folder: &Path, budget_bytes: u64) {
    let folder = folder.to_owned();
    let task = tokio::task::spawn_blocking(move || {
        let mut mirrors: Vec<_> = entries(&folder).filter_map(|it| survey(&it)).collect();
        mirrors.sort_by_key(|(used, size, _)| (*size > 0, *used));
        let mut total = mirrors.iter().fold(0, |total, (_, size, _)| size.saturating_add(total));
        for (_, size, place) in mirrors {
            if (size == 0 || total > budget_bytes) && place.delete_if_idle().unwrap_or(false) {
                total = total.saturating_sub(size);
            }
        }
    });
    task.await.ok();
}

pub(super) fn places(folder: &Path) -> impl Iterator<Item = Place> + use<> {
    entries(folder).filter_map(|entry| locked_by(&entry))
}

/// The last use and the size of the mirror whose lock is `entry`.
fn survey(entry: &fs::DirEntry) -> Option<(SystemTime, u64, Place)> {
    let place = locked_by(entry)?;
    Some((entry.metadata().ok()?.modified().ok()?, place.size(), place))
}

/// Other files are not ours to delete.
fn locked_by(entry: &fs::DirEntry) -> Option<Place> {
    let name = entry.file_name();
    let (key, IN_USE) = name.to_str()?.split_once('.')? else { return None };
    if key.len() != KEY_DIGITS || !key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some(Place(entry.path().with_extension("")))
}

fn bytes_under(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => bytes_under(&entry.path()),
        found => found.map_or(0, |found| found.len()),
    };
    entries(folder).map(size).sum()
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Removes a file or a whole folder, if it is there.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
