//! A team's profiles and bug patterns: the Markdown and YAML files of a folder.

use std::collections::VecDeque;
use std::path::Path;

use conclave_core::change::{Document, Limits};
use conclave_core::{catalog, paths};

use crate::RepoError;
use crate::snapshot::{Content, Destination, Kind, Snapshot, join, locate, names_on_disk};

const FOLDER: &str = ".conclave";
const MOST_FILES: usize = 500;
const MOST_FOLDERS: usize = 200;
/// All the files together may be this many times the limit for one.
const FULL_FILES: usize = 3;

/// The files under the working directory's `.conclave/`.
pub async fn read_documents(root: &Path, limits: &Limits) -> Result<Vec<Document>, RepoError> {
    gather(Snapshot::Folder(root), limits).await
}

/// A file that cannot be had as text is there but empty, so that whatever needs it says so.
/// A catalog may well be empty, so it carries the cause.
/// A linked file is there under its real path too, so that `ignore` still covers its text.
pub(crate) async fn gather(
    from: Snapshot<'_>,
    limits: &Limits,
) -> Result<Vec<Document>, RepoError> {
    let mut documents: Vec<Document> = Vec::new();
    let mut room = limits.settings_bytes.saturating_mul(FULL_FILES);
    let mut folders = VecDeque::from([FOLDER.to_owned()]);
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = folders.pop_front() else { break };
        let Destination::Inside(real) = from.follow(&folder).await? else { continue };
        for name in from.names(&real).await? {
            let path = join(&folder, &name);
            let real = match from.follow(&path).await? {
                Destination::Inside(real) => Some(real),
                _ => None,
            };
            if let Some(real) = &real
                && from.kind(real).await? == Some(Kind::Folder)
            {
                // Other folders must not use up the limits before the profiles are read.
                match path.to_ascii_lowercase().starts_with(".conclave/profiles") {
                    true => folders.push_front(path),
                    false => folders.push_back(path),
                }
            } else if is_document(&path) && documents.len() < MOST_FILES {
                let real = real.filter(|real| is_document(real));
                let limit = limits.settings_bytes.min(room);
                let text = match &real {
                    Some(real) => from.read(real, limit).await?.into_text(limit),
                    None => Err("it leads to no Markdown file of the repository".to_owned()),
                };
                for path in real.filter(|real| *real != path).into_iter().chain([path]) {
                    let text = match &text {
                        Err(cause) if path.eq_ignore_ascii_case(catalog::FILE) => {
                            catalog::unreadable(cause)
                        }
                        text => text.clone().unwrap_or_default(),
                    };
                    room = room.saturating_sub(text.len());
                    documents.push(Document { path, text });
                }
            }
        }
    }
    documents.sort_by(|one, other| one.path.cmp(&other.path));
    documents.dedup_by(|one, other| one.path == other.path);
    Ok(documents)
}

/// The files of a profile, named as its folder names them. `path` is the folder or its profile.yml.
pub fn read_profile_folder(path: &Path, limits: &Limits) -> Result<Vec<Document>, String> {
    let is_main = |name: &str| {
        ["profile.yml", "profile.yaml"].iter().any(|main| main.eq_ignore_ascii_case(name))
    };
    let refusal =
        |cause: &str| format!("{} {cause}; name a folder that holds a profile.yml", path.display());
    let root = match path.file_name().and_then(|name| name.to_str()) {
        _ if path.is_dir() => path,
        _ if !path.exists() => return Err(refusal("does not exist")),
        Some(name) if is_main(name) => {
            path.parent().filter(|folder| folder.is_dir()).unwrap_or(Path::new("."))
        }
        _ => return Err(refusal("is not a profile")),
    };
    let root =
        &root.canonicalize().map_err(|error| refusal(&format!("cannot be read ({error})")))?;
    if !names_on_disk(root, "").iter().any(|name| is_main(name)) {
        return Err(refusal("has no profile.yml"));
    }
    let mut documents = Vec::new();
    let mut room = limits.settings_bytes.saturating_mul(FULL_FILES);
    let mut folders = VecDeque::from([String::new()]);
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = folders.pop_front() else { break };
        for name in names_on_disk(root, &folder) {
            let name = join(&folder, &name);
            match locate(root, &name) {
                Some((Kind::Folder, _)) => folders.push_back(name),
                Some((_, file)) if is_document(&name) && documents.len() < MOST_FILES => {
                    let limit = limits.settings_bytes.min(room);
                    let text = match file.canonicalize() {
                        Ok(real) if real.starts_with(root) && real.is_file() => {
                            Content::of_file(&real, limit).into_text(limit)
                        }
                        _ => Err("it leads to no file in the profile's folder".to_owned()),
                    };
                    let text = match text {
                        Err(cause) if is_main(&name) => {
                            return Err(format!("{}: {cause}", file.display()));
                        }
                        text => text.unwrap_or_default(),
                    };
                    room = room.saturating_sub(text.len());
                    documents.push(Document { path: name, text });
                }
                _ => {}
            }
        }
    }
    Ok(documents)
}

fn is_document(path: &str) -> bool {
    let name = paths::file_name(path).to_ascii_lowercase();
    [".md", ".yml", ".yaml"].iter().any(|ending| name.ends_with(ending))
}
