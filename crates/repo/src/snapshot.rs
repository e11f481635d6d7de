//! The files of a commit, the index or a folder, read alike and never from outside.

use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use conclave_core::encoding::decode;
use conclave_core::paths;

use crate::RepoError;
use crate::objects::Objects;

/// Keeps the work for a made-up path in proportion to its length.
const MAX_DEPTH: usize = 64;
const MAX_LINKS: usize = 8;
const PATH_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub(crate) enum Snapshot<'a> {
    Commit(&'a Objects, &'a str),
    /// Lists no folders, and takes every entry for a file.
    Index(&'a Objects),
    Folder(&'a Path),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    Other,
}

pub(crate) enum Content {
    Bytes(Vec<u8>),
    Absent,
    TooLarge,
    Unreadable(String),
}

/// Where a path leads once its links are followed.
pub(crate) enum Destination {
    Inside(String),
    Nowhere,
    Outside,
}

impl Snapshot<'_> {
    /// The content of a regular file that is reached through no link.
    pub(crate) async fn read(self, path: &str, limit: usize) -> Result<Content, RepoError> {
        Ok(match self {
            Self::Commit(objects, commit) => match entry(objects, commit, path).await? {
                Some((Kind::File, id)) => objects.read(&id, limit).await?,
                _ => Content::Absent,
            },
            Self::Index(objects) => objects.read(&format!(":0:{path}"), limit).await?,
            Self::Folder(root) => match locate(root, path) {
                Some((Kind::File, file)) => Content::of_file(&file, limit),
                _ => Content::Absent,
            },
        })
    }

    pub(crate) async fn text(self, path: &str, limit: usize) -> Result<Option<String>, RepoError> {
        Ok(self.read(path, limit).await?.into_text(limit).ok())
    }

    pub(crate) async fn kind(self, path: &str) -> Result<Option<Kind>, RepoError> {
        Ok(match self {
            Self::Commit(objects, commit) => {
                entry(objects, commit, path).await?.map(|(kind, _)| kind)
            }
            Self::Index(_) => {
                (!matches!(self.read(path, 0).await?, Content::Absent)).then_some(Kind::File)
            }
            Self::Folder(root) => locate(root, path).map(|(kind, _)| kind),
        })
    }

    /// The names in a folder, sorted. The root is the empty path.
    pub(crate) async fn names(self, folder: &str) -> Result<Vec<String>, RepoError> {
        let mut names = Vec::new();
        match self {
            Self::Commit(objects, commit) => {
                if let Some((Kind::Folder, id)) = entry(objects, commit, folder).await? {
                    names.extend(objects.tree(&id).await?.keys().cloned());
                }
            }
            Self::Index(_) => {}
            Self::Folder(root) => names = names_on_disk(root, folder),
        }
        Ok(names)
    }

    pub(crate) async fn follow(self, path: &str) -> Result<Destination, RepoError> {
        let mut ahead: Vec<_> = path.rsplit('/').map(str::to_owned).collect();
        let (mut here, mut links) = (String::new(), 0);
        while let Some(part) = ahead.pop() {
            match part.as_str() {
                "" | "." => {}
                ".." if here.is_empty() => return Ok(Destination::Outside),
                ".." => here.truncate(paths::folder(&here).len()),
                name => {
                    let next = join(&here, name);
                    match self.kind(&next).await? {
                        None => return Ok(Destination::Nowhere),
                        Some(Kind::Link) => match self.link_target(&next).await? {
                            Some(target) if !target.starts_with('/') && links < MAX_LINKS => {
                                links += 1;
                                ahead.extend(target.rsplit('/').map(str::to_owned));
                            }
                            _ => return Ok(Destination::Outside),
                        },
                        Some(_) => here = next,
                    }
                }
            }
        }
        Ok(Destination::Inside(here))
    }

    async fn link_target(self, path: &str) -> Result<Option<String>, RepoError> {
        Ok(match self {
            Self::Commit(objects, commit) => match entry(objects, commit, path).await? {
                Some((_, id)) => objects.read(&id, PATH_BYTES).await?.into_text(PATH_BYTES).ok(),
                None => None,
            },
            Self::Index(_) => None,
            Self::Folder(root) => fs::read_link(root.join(path))
                .ok()
                .and_then(|it| it.into_os_string().into_string().ok()),
        })
    }
}

impl Content {
    pub(crate) fn of_file(path: &Path, limit: usize) -> Self {
        let mut bytes = Vec::new();
        let bound = (limit as u64).saturating_add(1);
        match fs::File::open(path).and_then(|file| file.take(bound).read_to_end(&mut bytes)) {
            Ok(size) if size > limit => Self::TooLarge,
            Ok(_) => Self::Bytes(bytes),
            Err(error) => Self::Unreadable(error.to_string()),
        }
    }

    /// The text, or why there is none.
    pub(crate) fn into_text(self, limit: usize) -> Result<String, String> {
        match self {
            Self::Bytes(bytes) => match decode(&bytes) {
                text if text.contains('\0') => Err("it is not text; save it as UTF-8".to_owned()),
                text => Ok(text.into_owned()),
            },
            Self::Absent => Err("it is not a file, or its content is not in this clone".to_owned()),
            Self::TooLarge if limit.is_multiple_of(1 << 20) => {
                Err(format!("it is larger than the limit of {} MiB", limit >> 20))
            }
            Self::TooLarge => Err(format!("it is larger than the limit of {limit} bytes")),
            Self::Unreadable(why) => Err(format!("it cannot be read: {why}")),
        }
    }
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The root and each folder on the way down to `path`.
pub(crate) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    [""].into_iter().chain(path.match_indices('/').map(|(end, _)| &path[..end])).take(MAX_DEPTH)
}

async fn entry(
    objects: &Objects,
    commit: &str,
    path: &str,
) -> Result<Option<(Kind, String)>, RepoError> {
    let mut entry = (Kind::Folder, commit.to_owned());
    for name in path.split_terminator('/') {
        if entry.0 != Kind::Folder {
            return Ok(None);
        }
        let Some(next) = objects.tree(&entry.1).await?.get(name).cloned() else { return Ok(None) };
        entry = next;
    }
    Ok(Some(entry))
}

/// Finds `path` under `root`, refusing `..`, absolute paths, git's own folder and linked folders.
pub(crate) fn locate(root: &Path, path: impl AsRef<Path>) -> Option<(Kind, PathBuf)> {
    let (mut kind, mut here) = (Kind::Folder, root.to_owned());
    for component in path.as_ref().components() {
        match component {
            Component::Normal(name)
                if kind == Kind::Folder && !name.eq_ignore_ascii_case(".git") =>
            {
                here.push(name)
            }
            _ => return None,
        }
        kind = match here.symlink_metadata().ok()?.file_type() {
            found if found.is_file() => Kind::File,
            found if found.is_dir() => Kind::Folder,
            found if found.is_symlink() => Kind::Link,
            _ => Kind::Other,
        };
    }
    Some((kind, here))
}

/// The names in a folder of the work tree, sorted.
pub(crate) fn names_on_disk(root: &Path, folder: &str) -> Vec<String> {
    let found = locate(root, folder).filter(|(kind, _)| *kind == Kind::Folder);
    let entries = found.and_then(|(_, folder)| fs::read_dir(folder).ok()).into_iter().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    names.sort();
    names
}
