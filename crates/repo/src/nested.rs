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

/// Those in the working directory: all that git tracks or does not ignore, and any above `paths`.
pub async fn read_nested_settings(
    root: &Path,
    paths: &[&str],
    limits: &Limits,
) -> Result<Vec<SettingsFile>, RepoError> {
    in_work_tree(Checkout::find(root).await.ok().as_ref(), root, paths, limits).await
}

/// One that is not committed yet holds too, as the root's does.
pub(crate) async fn in_work_tree(
    checkout: Option<&Checkout>,
    root: &Path,
    paths: &[&str],
    limits: &Limits,
) -> Result<Vec<SettingsFile>, RepoError> {
    let mut folders = BTreeSet::new();
    if let Some(checkout) = checkout {
        // With a new sandbox's empty index, every file counts as untracked.
        let sandbox = checkout.sandbox()?;
        let git = sandbox.git.clone().in_work_tree(root);
        folders = among(&git.run(&["ls-files", "-z", "--others", "--exclude-standard"]).await?);
        if let Some(head) = checkout.commit("HEAD").await? {
            folders.extend(committed(&sandbox.git, &head).await?);
        }
    }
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
