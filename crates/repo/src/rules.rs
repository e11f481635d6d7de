//! The files that steer a review: settings, guidelines and attributes.

use std::collections::BTreeSet;
use std::path::Path;

use conclave_core::change::{Document, Limits, Rules, SettingsFile, SettingsOrigin};
use conclave_core::owners;
use conclave_core::paths::{self, GUIDELINE_FILES, SETTINGS_FILES};

use crate::snapshot::{Content, Destination, Snapshot, folders_above, join, names_on_disk};
use crate::{RepoError, documents};

/// A prompt has room for little of each if there are more.
const MOST_GUIDELINES: usize = 50;
const BAD_LINK: &str =
    "it is a link that leads to no file in the repository; put the file itself there";

/// The working directory's settings file, if it has one.
pub fn read_settings(root: &Path, limits: &Limits) -> Option<SettingsFile> {
    let name = &SETTINGS_FILES.into_iter().find_map(|wanted| {
        let exact = root.join(wanted).symlink_metadata().map(|_| wanted.to_owned());
        exact.ok().or_else(|| spelling(wanted, &names_on_disk(root, paths::folder(wanted))))
    })?;
    let text = match (root.join(name).canonicalize(), root.canonicalize()) {
        (Ok(file), Ok(root)) if file.starts_with(&root) && file.is_file() => {
            read_text(&file, limits)
        }
        (Ok(file), _) if file.is_dir() => Content::Absent.into_text(0),
        _ => Err(BAD_LINK.to_owned()),
    };
    Some(SettingsFile { path: name.to_owned(), text, origin: SettingsOrigin::WorkingDirectory })
}

/// A file that is missing, too large or not text comes back with the reason in place of its text.
pub fn read_settings_file(path: &Path, origin: SettingsOrigin, limits: &Limits) -> SettingsFile {
    SettingsFile { path: path.display().to_string(), text: read_text(path, limits), origin }
}

fn read_text(path: &Path, limits: &Limits) -> Result<String, String> {
    Content::of_file(path, limits.settings_bytes).into_text(limits.settings_bytes)
}

pub(crate) async fn base_settings(
    base: Snapshot<'_>,
    limits: &Limits,
) -> Result<Option<SettingsFile>, RepoError> {
    settings_in(base, "", limits.settings_bytes).await
}

/// `folder` is empty for the root.
pub(crate) async fn settings_in(
    base: Snapshot<'_>,
    folder: &str,
    limit: usize,
) -> Result<Option<SettingsFile>, RepoError> {
    for wanted in within(folder, &SETTINGS_FILES) {
        let spelt = spelling(&wanted, &base.names(paths::folder(&wanted)).await?);
        let name = spelt.as_deref().unwrap_or(&wanted);
        let text = match base.follow(name).await? {
            Destination::Inside(path) => base.read(&path, limit).await?.into_text(limit),
            _ if base.kind(name).await?.is_none() => continue,
            _ => Err(BAD_LINK.to_owned()),
        };
        return Ok(Some(SettingsFile {
            path: name.to_owned(),
            text,
            origin: SettingsOrigin::BaseCommit,
        }));
    }
    Ok(None)
}

/// The paths of those in the working directory that give way to one of `files`.
pub async fn unread_settings(
    root: &Path,
    files: impl Iterator<Item = &SettingsFile>,
) -> Result<Vec<String>, RepoError> {
    unread_beside(Snapshot::Folder(root), files.collect()).await
}

/// Adds those that give way to the settings above a changed file. `source` is where the settings were read.
pub(crate) async fn with_unread(
    rules: Rules,
    source: Snapshot<'_>,
    changed: &[&str],
) -> Result<Rules, RepoError> {
    let is_touched = |file: &&SettingsFile| {
        let folder = paths::folder_prefix(&file.path);
        changed.iter().any(|path| path.starts_with(&folder))
    };
    let files = rules.settings.iter().chain(rules.nested.iter().filter(is_touched)).collect();
    Ok(Rules { unread: unread_beside(source, files).await?, ..rules })
}

async fn unread_beside(
    source: Snapshot<'_>,
    files: Vec<&SettingsFile>,
) -> Result<Vec<String>, RepoError> {
    let [first, second, _] = SETTINGS_FILES;
    let mut unread = Vec::new();
    for file in files {
        if paths::file_name(&file.path).eq_ignore_ascii_case(first) {
            let folder = paths::folder(&file.path);
            unread.extend(spelling(&join(folder, second), &source.names(folder).await?));
        }
    }
    Ok(unread)
}

/// The paths that `folder` can have of these. Only the root has those that lie in a folder of their own.
fn within(folder: &str, names: &[&str]) -> Vec<String> {
    let names = names.iter().filter(|name| folder.is_empty() || !name.contains('/'));
    names.map(|name| join(folder, name)).collect()
}

/// The path `wanted` as its folder's `names` spell it. The exact letter case comes first.
fn spelling(wanted: &str, names: &[String]) -> Option<String> {
    let file = paths::file_name(wanted);
    let alike = names.iter().filter(|name| name.eq_ignore_ascii_case(file));
    Some(join(paths::folder(wanted), alike.min_by_key(|name| *name != file)?))
}

pub(crate) async fn gather(
    base: Snapshot<'_>,
    settings: Option<SettingsFile>,
    changed: &[&str],
    limits: &Limits,
) -> Result<Rules, RepoError> {
    // A folder sorts before those inside it.
    let folders: BTreeSet<_> = changed.iter().copied().flat_map(folders_above).collect();
    Ok(Rules {
        settings,
        guidelines: guidelines(base, &folders, limits).await?,
        attributes: attributes(base, &folders, limits).await?,
        documents: documents::gather(base, limits).await?,
        owners: code_owners(base).await?,
        ..Rules::default()
    })
}

async fn code_owners(base: Snapshot<'_>) -> Result<Option<Document>, RepoError> {
    for path in owners::PLACES {
        if let Some(text) = base.text(path, owners::LARGEST_BYTES).await? {
            return Ok(Some(Document { path: path.into(), text }));
        }
    }
    Ok(None)
}

async fn guidelines(
    base: Snapshot<'_>,
    folders: &BTreeSet<&str>,
    limits: &Limits,
) -> Result<Vec<Document>, RepoError> {
    let mut documents: Vec<Document> = Vec::new();
    let mut all_wanted = within("", &GUIDELINE_FILES);
    for folder in folders.iter().filter(|folder| !folder.is_empty()) {
        all_wanted.extend(within(folder, &GUIDELINE_FILES));
    }
    for wanted in &all_wanted {
        if documents.len() == MOST_GUIDELINES {
            break;
        }
        let Some(name) = spelling(wanted, &base.names(paths::folder(wanted)).await?) else {
            continue;
        };
        // A linked file goes by its real path, so that `ignore` still covers it.
        let Destination::Inside(path) = base.follow(&name).await? else { continue };
        // Guidelines go to a model, so a link may lead to other prose but not to `.env`.
        if !path.to_ascii_lowercase().ends_with(".md") {
            continue;
        }
        // One that repeats a sibling folder's is still needed for its own files.
        let is_over_it = |known: &&Document| {
            GUIDELINE_FILES.contains(&wanted.as_str())
                || folders_above(&path).any(|it| it == paths::folder(&known.path))
        };
        if let Some(text) = base.text(&path, limits.content_bytes).await?
            && documents.iter().filter(is_over_it).all(|known| known.text != text)
        {
            documents.push(Document { path, text });
        }
    }
    Ok(documents)
}

async fn attributes(
    base: Snapshot<'_>,
    folders: &BTreeSet<&str>,
    limits: &Limits,
) -> Result<Vec<Document>, RepoError> {
    let mut documents = Vec::new();
    let mut room = limits.diff_bytes;
    for folder in folders {
        let path = join(folder, ".gitattributes");
        if let Some(text) = base.text(&path, limits.settings_bytes.min(room)).await? {
            room = room.saturating_sub(text.len());
            documents.push(Document { path, text });
        }
    }
    Ok(documents)
}
