//! One repository's file in the cache: records of `LENGTH KEY VALUE CHECKSUM`, one after another.
//!
//! There are no locks. A file is only appended to or replaced whole, and a race at worst loses records.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Key;
use crate::mirror::create_private;

/// The bytes of a record beside its value.
pub(super) const OVERHEAD: usize = 4 + 16 + CHECKSUM_BYTES;
const CHECKSUM_BYTES: usize = 8;
const ENDING: &str = ".facts";
const FOLDER_BYTES: u64 = 512 << 20;

/// `name` is the repository's, where it is known, so that a purge can tell the file from others.
pub(super) fn path(folder: &Path, repository: Key, name: Option<&str>) -> PathBuf {
    let tag = name.map(tag).unwrap_or_default();
    folder.join(format!("{tag}{:032x}{ENDING}", u128::from_be_bytes(repository.0)))
}

/// Deletes the logs of the repository `name`, and those that could be anybody's.
pub(super) fn purge(folder: &Path, name: &str) -> io::Result<()> {
    let tag = tag(name);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let file = entry.file_name().to_string_lossy().into_owned();
        if file.ends_with(ENDING) && (file.starts_with(&tag) || !file.contains('-')) {
            fs::remove_file(entry.path()).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => Ok(()),
                _ => Err(error),
            })?;
        }
    }
    Ok(())
}

/// From the last two parts of a name, since a forge may be served from a folder of its host.
fn tag(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let parts: Vec<&[u8]> = name.rsplit('/').take(2).map(str::as_bytes).collect();
    format!("{:016x}-", u128::from_be_bytes(Key::of(&parts).0) >> 64)
}

pub(super) fn encode(key: Key, value: &[u8], log: &mut Vec<u8>) {
    let start = log.len();
    log.extend((value.len() as u32).to_le_bytes());
    log.extend(key.0);
    log.extend(value);
    let checksum = blake3::hash(&log[start..]);
    log.extend(&checksum.as_bytes()[..CHECKSUM_BYTES]);
}

/// Takes the first record off `log`, unless it is damaged.
pub(super) fn decode<'a>(log: &mut &'a [u8]) -> Option<(Key, &'a [u8])> {
    let length = u32::from_le_bytes(*log.first_chunk()?) as usize;
    let (record, rest) = log.split_at_checked(length.checked_add(OVERHEAD)?)?;
    let (body, checksum) = record.split_last_chunk::<CHECKSUM_BYTES>()?;
    let (key, value) = body[4..].split_first_chunk()?;
    blake3::hash(body).as_bytes().starts_with(checksum).then(|| {
        *log = rest;
        (Key(*key), value)
    })
}

/// Reading counts as a use, which keeps the file when the folder is trimmed.
pub(super) fn read(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    file.set_modified(SystemTime::now()).ok();
    let mut log = Vec::with_capacity(file.metadata()?.len().min(limit as u64) as usize);
    file.take(limit as u64).read_to_end(&mut log)?;
    Ok(log)
}

pub(super) fn append(path: &Path, records: &[u8]) -> io::Result<()> {
    create_private(folder(path))?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)?.write_all(records)
}

pub(super) fn replace(path: &Path, records: &[u8]) -> io::Result<()> {
    create_private(folder(path))?;
    // With this ending, one that a crash leaves behind is trimmed in its turn.
    let mut file = tempfile::Builder::new().suffix(ENDING).tempfile_in(folder(path))?;
    file.write_all(records)?;
    file.persist(path)?;
    Ok(())
}

/// Deletes the least recently used of the logs beside `path` until the rest fit.
pub(super) fn trim(path: &Path) {
    trim_to(folder(path), FOLDER_BYTES);
}

fn trim_to(folder: &Path, budget: u64) {
    let survey = |entry: fs::DirEntry| {
        let is_ours = entry.file_name().to_str()?.ends_with(ENDING);
        let metadata = entry.metadata().ok().filter(|_| is_ours)?;
        Some((Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    };
    let mut logs: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(survey).collect();
    logs.sort();
    let mut total = 0;
    for (_, size, path) in logs {
        total += size;
        if total > budget {
            fs::remove_file(path).ok();
        }
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::{Duration, SystemTime};

    #[test]
    fn a_full_folder_loses_its_oldest_logs_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["other", "old.facts", "new.facts"].map(|name| folder.path().join(name));
        for (seconds, path) in (1..).zip(&paths) {
            fs::write(path, [0; 100]).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            File::open(path).unwrap().set_modified(time).unwrap();
        }
        super::trim_to(folder.path(), 150);
        assert_eq!(paths.map(|path| path.exists()), [true, false, true]);
    }
}
