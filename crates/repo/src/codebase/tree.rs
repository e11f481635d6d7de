//! The list of the files that may be read, on one side of a change.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use conclave_checks::mask_file;
use conclave_core::paths;

use super::names::{Names, Sort};
use crate::git::records;
use crate::snapshot::{Content, folders_above};

#[derive(Default)]
pub(super) struct Tree {
    /// Sorted.
    pub(super) paths: Vec<String>,
    /// One for each path.
    pub(super) entries: Vec<Arc<Entry>>,
    /// What stands in the tree but is no file.
    pub(super) others: BTreeMap<String, Other>,
}

pub(super) struct Entry {
    pub(super) path: String,
    pub(super) body: Body,
    pub(super) sort: Sort,
    pub(super) is_excluded: bool,
    /// Set once masking has found nothing, which spares the next search the work.
    is_clean: AtomicBool,
    /// It has not been fetched, and git is slow to say that a file is missing.
    is_far: AtomicBool,
}

pub(super) enum Body {
    Blob(String),
    Text(String),
}

#[derive(Clone, Copy)]
pub(super) enum Other {
    Link,
    Submodule,
}

/// Why a file has no text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lack {
    Absent,
    Binary,
    TooLarge,
}

impl Tree {
    /// From the output of `git ls-tree -r -z`, whose records are `MODE TYPE ID\tPATH`.
    pub(super) fn parse(listing: &[u8], names: &Names) -> Self {
        let fields = |record| {
            let (label, path) = str::from_utf8(record).ok()?.split_once('\t')?;
            Some((path.to_owned(), (label.get(..2)?, label.rsplit(' ').next()?)))
        };
        let mut listed: Vec<_> = records(listing).filter_map(fields).collect();
        names.keep_readable(&mut listed);
        let (mut entries, mut others) = (Vec::new(), BTreeMap::new());
        for (path, (mode, id)) in listed {
            if mode == "10" {
                entries.push(Entry::new(path, Body::Blob(id.to_owned()), names));
            } else {
                others.insert(path, if mode == "12" { Other::Link } else { Other::Submodule });
            }
        }
        Self::new(entries, others)
    }

    pub(super) fn under(self, overlay: BTreeMap<String, Option<String>>, names: &Names) -> Self {
        if overlay.is_empty() {
            return self;
        }
        let Self { mut entries, mut others, .. } = self;
        entries.retain(|entry| !overlay.contains_key(&entry.path));
        others.retain(|path, _| !overlay.contains_key(path));
        let mut texts: Vec<_> =
            overlay.into_iter().filter_map(|(path, text)| Some((path, text?))).collect();
        names.keep_readable(&mut texts);
        entries.extend(texts.into_iter().map(|(path, it)| Entry::new(path, Body::Text(it), names)));
        Self::new(entries, others)
    }

    fn new(mut entries: Vec<Arc<Entry>>, others: BTreeMap<String, Other>) -> Self {
        entries.sort_by(|one, other| one.path.cmp(&other.path));
        entries.dedup_by(|one, other| one.path == other.path);
        Self { paths: entries.iter().map(|entry| entry.path.clone()).collect(), entries, others }
    }

    pub(super) fn get(&self, path: &str) -> Option<&Arc<Entry>> {
        self.entries.get(self.paths.binary_search_by(|known| known.as_str().cmp(path)).ok()?)
    }

    /// The files that a search reads: source before other text, and in each the tests last.
    pub(super) fn searchable(&self) -> Vec<&Arc<Entry>> {
        let is_searchable = |entry: &&Arc<Entry>| !entry.is_excluded && entry.sort != Sort::Binary;
        let mut entries: Vec<_> = self.entries.iter().filter(is_searchable).collect();
        entries.sort_by_cached_key(|entry| (entry.sort, paths::is_test(&entry.path)));
        entries
    }

    /// The `most` searchable files that share most of their path with a folder of `focus`. The others are marked as far.
    /// Among equals the choice is the same for every change, so a mirror has most of them already.
    pub(super) fn keep_near(&self, focus: &BTreeSet<String>, most: usize) -> Vec<&Arc<Entry>> {
        let mut entries = self.searchable();
        if entries.len() > most {
            let above = focus.iter().flat_map(|it| folders_above(it).chain([it.as_str()]));
            let near: HashSet<&str> = above.collect();
            entries.sort_by_cached_key(|it| {
                Reverse(folders_above(&it.path).take_while(|it| near.contains(it)).count())
            });
            entries.drain(most..).for_each(|entry| entry.is_far.store(true, Ordering::Relaxed));
        }
        entries
    }
}

impl Entry {
    fn new(path: String, body: Body, names: &Names) -> Arc<Self> {
        let (sort, is_excluded) = (Sort::of(&path), names.is_excluded(&path));
        Arc::new(Self {
            path,
            body,
            sort,
            is_excluded,
            is_clean: false.into(),
            is_far: false.into(),
        })
    }

    pub(super) fn is_source(&self) -> bool {
        self.sort == Sort::Source && !self.is_excluded
    }

    pub(super) fn is_far(&self) -> bool {
        self.is_far.load(Ordering::Relaxed)
    }

    pub(super) fn blob(&self) -> Option<&str> {
        let Body::Blob(id) = &self.body else { return None };
        Some(id)
    }

    /// The one way from this file's content to text that may be matched or shown.
    pub(super) fn masked(&self, content: Content) -> Result<String, Lack> {
        let text = match content {
            Content::Bytes(_) => content.into_text(0).map_err(|_| Lack::Binary)?,
            Content::TooLarge => return Err(Lack::TooLarge),
            Content::Absent | Content::Unreadable(_) => return Err(Lack::Absent),
        };
        if !self.is_clean.load(Ordering::Relaxed) {
            let masked = mask_file(&self.path, &text);
            if masked != text {
                return Ok(masked.into_owned());
            }
            self.is_clean.store(true, Ordering::Relaxed);
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use conclave_core::codebase::Scope;

    use super::*;

    #[test]
    fn of_too_many_files_those_nearest_to_the_change_are_kept() {
        let paths = ["a/one.rs", "b/two.rs", "z/deep/own.rs", "z/other/cousin.rs", "zz/far.rs"];
        let listing: String = paths.iter().map(|path| format!("100644 blob 0\t{path}\0")).collect();
        let tree = Tree::parse(listing.as_bytes(), &Names::new(&Scope::default()));
        let near = tree.keep_near(&["z/deep".into()].into(), 3);
        assert_eq!(
            near.iter().map(|it| &it.path).collect::<Vec<_>>(),
            [paths[2], paths[3], paths[0]]
        );
        assert!(tree.entries.iter().map(|it| it.is_far()).eq([false, true, false, false, true]));
    }
}
