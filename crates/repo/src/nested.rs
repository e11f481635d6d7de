//! The settings files of a repository's subfolders.

use std::collections::BTreeSet;
use std::path::Path;

use conclave_core::change::{Limits, SettingsFile, SettingsOrigin};
use conclave_core::paths;

use crate::RepoError;
use crate::checkout::Checkout;
use crate::git::{Git, records};
use crate::rules::settings_in;
use crate::snapshot::{Snapshot, folders_above};

/// A folder past either limit counts as one whose settings are broken.
const MOST_FILES: usize = 5_000;
const MOST_BYTES: usize = 16 << 20;

/// Those in the working directory: all that git does not ignore, and any above `paths`.
pub async fn read_nested_settings(
    root: &Path,
    paths: &[&str],
    limits: &Limits,
) -> Result<Vec<SettingsFile>, RepoError> {
    let mut folders = BTreeSet::new();
    if let Ok(checkout) = Checkout::find(root).await {
        // With the sandbox's empty index, every file counts as untracked.
        let sandbox = checkout.sandbox()?;
        let git = sandbox.git.clone().in_work_tree(root);
        folders = among(&git.run(&["ls-files", "-z", "--others", "--exclude-standard"]).await?);
    }
    in_work_tree(root, folders, paths, limits).await
}

pub(crate) async fn in_work_tree(
    root: &Path,
    mut folders: BTreeSet<String>,
    paths: &[&str],
    limits: &Limits,
) -> Result<Vec<SettingsFile>, RepoError> {
    folders.extend(paths.iter().flat_map(|path| folders_above(path).skip(1)).map(String::from));
    read(Snapshot::Folder(root), &folders, SettingsOrigin::WorkingDirectory, limits).await
}

/// The folders that have one in `commit`.
pub(crate) async fn committed(git: &Git, commit: &str) -> Result<BTreeSet<String>, RepoError> {
    Ok(among(&git.run(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", commit]).await?))
}

fn among(listing: &[u8]) -> BTreeSet<String> {
    let all = records(listing).filter_map(|path| str::from_utf8(path).ok());
    all.filter(|path| paths::is_nested_settings(path)).map(|it| paths::folder(it).into()).collect()
}

pub(crate) async fn read(
    snapshot: Snapshot<'_>,
    folders: &BTreeSet<String>,
    origin: SettingsOrigin,
    limits: &Limits,
) -> Result<Vec<SettingsFile>, RepoError> {
    let (mut files, mut bytes) = (Vec::new(), 0);
    for folder in folders {
        let is_over = files.len() >= MOST_FILES || bytes > MOST_BYTES;
        let limit = if is_over { 0 } else { limits.settings_bytes };
        let Some(mut file) = settings_in(snapshot, folder, limit).await? else { continue };
        if is_over {
            let mebibytes = MOST_BYTES >> 20;
            file.text = Err(format!(
                "the repository has over {MOST_FILES} settings files, or {mebibytes} MiB of them; keep fewer"
            ));
        }
        bytes += file.text.as_ref().map_or(0, String::len);
        files.push(SettingsFile { origin, ..file });
    }
    Ok(files)
}
