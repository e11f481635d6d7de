//! Whole backgrounds of small repositories that exist only as an overlay.

mod callers;
mod edits;
mod languages;
mod surroundings;

use std::collections::BTreeMap;
use std::path::PathBuf;

use conclave_core::background::{Background, FileBackground, Relation};
use conclave_core::change::Limits;
use conclave_core::codebase::Scope;
use conclave_core::diff::{FileDiff, FileStatus, Hunk, Line, LineKind};

use crate::{Access, Cache, Codebase, Mirrors, background};

#[derive(Default)]
struct Repository {
    files: BTreeMap<String, Option<String>>,
    diffs: Vec<FileDiff>,
}

impl Repository {
    fn new(files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|(path, text)| (path.to_string(), Some(text.to_string())));
        Self { files: files.collect(), diffs: Vec::new() }
    }

    fn edit(mut self, path: &str, old: &str, new: &str) -> Self {
        let before = self.take(path);
        assert!(before.contains(old), "{path} lacks {old:?}");
        self.put(path, FileStatus::Modified, &before, &before.replacen(old, new, 1))
    }

    fn create(self, path: &str, text: &str) -> Self {
        self.put(path, FileStatus::Added, "", text)
    }

    fn delete(mut self, path: &str) -> Self {
        let before = self.take(path);
        self = self.put(path, FileStatus::Deleted, &before, "");
        self.take(path);
        self
    }

    fn rename(mut self, old: &str, new: &str) -> Self {
        let text = self.take(old);
        self = self.put(new, FileStatus::Renamed, &text, &text);
        self.diffs.last_mut().unwrap().old_path = Some(old.to_owned());
        self
    }

    fn take(&mut self, path: &str) -> String {
        self.files.remove(path).flatten().unwrap()
    }

    /// With one hunk, from the first line that differs to the last.
    fn put(mut self, path: &str, status: FileStatus, before: &str, after: &str) -> Self {
        let [old, new] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
        let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let (old, new) = (&old[start..], &new[start..]);
        let end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let lines = [(LineKind::Deleted, old), (LineKind::Added, new)].into_iter().flat_map(
            |(kind, lines)| {
                lines[..lines.len() - end].iter().map(move |line| Line(kind, line.to_string()))
            },
        );
        let start = start as u32 + 1;
        let hunk =
            Hunk { old_start: start, new_start: start, lines: lines.collect(), ..Hunk::default() };
        self.diffs.push(FileDiff {
            path: path.to_owned(),
            status,
            hunks: vec![hunk],
            ..FileDiff::default()
        });
        self.files.insert(path.to_owned(), Some(after.to_owned()));
        self
    }

    async fn background(&self) -> Background {
        let (cache, mirrors) = (Cache::off(), Mirrors::new(PathBuf::new(), 0));
        let access = Access {
            cache: &cache,
            mirrors: &mirrors,
            credentials: None,
            limits: &Limits::default(),
        };
        let scope = Scope { overlay: self.files.clone(), ..Scope::default() };
        let codebase = Codebase::open(scope, access).await.unwrap();
        let diffs = self.diffs.clone();
        // Spawned, as a planner does it.
        let task = async move { background(&codebase, &diffs.iter().collect::<Vec<_>>()).await };
        tokio::spawn(task).await.unwrap().unwrap()
    }

    /// Of the file that was changed first.
    async fn first(&self) -> FileBackground {
        self.background().await.files.remove(&self.diffs[0].path).unwrap()
    }
}

/// The files with such passages, in order.
fn related(file: &FileBackground, relation: Relation) -> Vec<&str> {
    let related = file.related.iter().filter(|it| it.relation == relation);
    let mut paths: Vec<_> = related.map(|it| it.passage.path.as_str()).collect();
    paths.dedup();
    paths
}
