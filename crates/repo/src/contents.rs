//! Gives a change the whole text of its files, and says which lockfiles stand near them.

use std::collections::{BTreeMap, BTreeSet};

use conclave_core::change::{Change, Limits};
use conclave_core::diff::{FileDiff, FileStatus};
use conclave_core::paths::{LOCKFILES, is_lockfile, is_manifest};

use crate::RepoError;
use crate::snapshot::{Snapshot, folders_above, join};

pub(crate) async fn fill(
    change: &mut Change,
    base: Snapshot<'_>,
    head: Snapshot<'_>,
    limits: &Limits,
) -> Result<(), RepoError> {
    let mut room = Room::new(limits);
    for file in text_files(&change.files) {
        if needs_head(file) {
            let text = head.text(&file.path, room.for_one_file()).await?;
            room.keep(&mut change.head, &file.path, text);
        }
        if needs_base(file) {
            let text = base.text(file.base_path(), room.for_one_file()).await?;
            room.keep(&mut change.base, file.base_path(), text);
        }
    }
    change.lockfiles = lockfiles(&change.files, head).await?;
    Ok(())
}

/// Manifests come first and lockfiles last, in case the room runs out.
pub(crate) fn text_files(files: &[FileDiff]) -> Vec<&FileDiff> {
    let is_text = |file: &&FileDiff| !file.binary && !file.is_submodule() && !file.is_symlink();
    let mut files: Vec<_> = files.iter().filter(is_text).collect();
    files.sort_by_key(|file| (!is_manifest(&file.path), is_lockfile(&file.path)));
    files
}

pub(crate) fn needs_head(file: &FileDiff) -> bool {
    file.status != FileStatus::Deleted
}

pub(crate) fn needs_base(file: &FileDiff) -> bool {
    file.status != FileStatus::Added
        && (is_manifest(file.base_path()) || is_lockfile(file.base_path()))
}

/// `around` may be from before the change or after it, since the change has the last word.
pub(crate) async fn lockfiles(
    files: &[FileDiff],
    around: Snapshot<'_>,
) -> Result<BTreeSet<String>, RepoError> {
    let manifests = files.iter().filter(|file| is_manifest(&file.path));
    let folders: BTreeSet<_> = manifests.flat_map(|file| folders_above(&file.path)).collect();
    let renamed = files.iter().filter(|file| file.status == FileStatus::Renamed);
    let mut exists: BTreeMap<_, _> = renamed.map(|file| (file.base_path(), false)).collect();
    exists.extend(files.iter().map(|file| (file.path.as_str(), needs_head(file))));
    let mut found = BTreeSet::new();
    for folder in folders {
        for name in LOCKFILES {
            let path = join(folder, name);
            let is_there = match exists.get(path.as_str()) {
                Some(known) => *known,
                None => around.kind(&path).await?.is_some(),
            };
            found.extend(is_there.then_some(path));
        }
    }
    Ok(found)
}

/// Holds each text to its limit, and all of them together to the size allowed for a diff.
pub(crate) struct Room {
    each: usize,
    left: usize,
}

impl Room {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { each: limits.content_bytes, left: limits.diff_bytes }
    }

    pub(crate) fn for_one_file(&self) -> usize {
        self.each.min(self.left)
    }

    pub(crate) fn keep(
        &mut self,
        texts: &mut BTreeMap<String, String>,
        path: &str,
        text: Option<String>,
    ) {
        if let Some(text) = text.filter(|text| text.len() <= self.for_one_file()) {
            self.left -= text.len();
            texts.insert(path.to_owned(), text);
        }
    }
}
