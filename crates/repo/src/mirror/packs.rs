//! Keeps a mirror's packs few and whole. Only the holder of its write lock may call these.

use std::cmp::Reverse;
use std::path::Path;
use std::{fs, io};

use super::cache::{entries, remove};
use crate::RepoError;
use crate::git::{Git, bound};

/// Each fetch adds a pack, and each pack slows every lookup.
const MOST_PACKS: usize = 24;
const SPARED_PACKS: usize = 4;
const NAME_BYTES: usize = 1024;

/// Removes what a killed git has left.
pub(super) fn sweep(folder: &Path) -> io::Result<()> {
    for entry in entries(folder) {
        let path = entry.path();
        let is_whole = entry.file_name().as_encoded_bytes().starts_with(b"pack-")
            && path.extension().is_some_and(|extension| extension != "keep")
            && ["pack", "idx"].iter().all(|part| path.with_extension(part).exists());
        if !is_whole {
            remove(&path)?;
        }
    }
    Ok(())
}

/// Merges all but the largest packs. `git repack` would rewrite the whole of a partial clone.
pub(super) async fn merge_if_many(git: &Git, folder: &Path) -> Result<(), RepoError> {
    let mut packs: Vec<_> = entries(folder)
        .filter_map(|entry| {
            let name = entry.file_name().to_str()?.strip_suffix(".pack")?.to_owned();
            Some((Reverse(entry.metadata().ok()?.len()), name))
        })
        .collect();
    if packs.len() <= MOST_PACKS {
        return Ok(());
    }
    packs.sort();
    let (spared, merged) = packs.split_at(SPARED_PACKS);
    let list = (spared.iter().map(|(_, name)| format!("^{name}.pack\n")))
        .chain(merged.iter().map(|(_, name)| format!("{name}.pack\n")))
        .collect::<String>();
    let args =
        ["pack-objects", "--stdin-packs", "--delta-base-offset", "-q", "git/objects/pack/pack"];
    let id = git.exchange(&args, list.as_bytes(), |output| bound(output, NAME_BYTES)).await?;
    let new = format!("pack-{}", String::from_utf8_lossy(&id).trim());
    let replace = || {
        // The mark tells git that the files which this pack lacks can be fetched.
        fs::write(folder.join(format!("{new}.promisor")), "")?;
        for (_, old) in merged.iter().filter(|(_, old)| *old != new) {
            remove(&folder.join(format!("{old}.idx")))?;
        }
        sweep(folder)
    };
    replace().map_err(RepoError::io("merge a mirror's packs"))
}
