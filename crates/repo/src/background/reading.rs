//! Reads the changed files and the shortlist, within bounds.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use conclave_core::diff::{FileDiff, FileStatus, LineKind};

use super::changed::{Changed, edits_only_bodies, text_from_hunks};
use super::languages::is_data;
use super::source::Source;
use super::testing::is_test_file;
use super::tree::Tree;
use crate::RepoError;
use crate::codebase::{Codebase, SourceFile};

const MOST_CHANGED: usize = 400;
const CHANGED_BYTES: usize = 3 << 20;
/// Other files: this many, and some more for each changed one.
const OTHERS: usize = 44;
const OTHERS_FOR_EACH: usize = 3;
const MOST_OTHERS: usize = 200;
const OTHER_BYTES: usize = 2 << 20;
/// Sizes are known only after reading, so the bytes are counted between batches.
const BATCH: usize = 20;

pub(super) async fn read_changed<'a>(
    codebase: &Codebase,
    files: &[&'a FileDiff],
    tree: &Tree<'a>,
) -> Result<Vec<Changed<'a>>, RepoError> {
    let mut files = files.to_vec();
    files.retain(|it| !it.binary && !it.is_symlink() && !it.is_submodule() && !is_data(&it.path));
    files.sort_by_cached_key(|&it| (is_test_file(&it.path), Reverse(danger(it)), &it.path));
    files.truncate(MOST_CHANGED);
    let (mut changed, mut bytes) = (Vec::new(), 0);
    for batch in files.chunks(BATCH) {
        if bytes > CHANGED_BYTES {
            break;
        }
        let paths: Vec<_> = batch.iter().map(|file| file.path.as_str()).collect();
        let read = codebase.files(&paths).await?;
        let read: HashMap<_, _> = read.iter().map(|file| (file.path.as_str(), file)).collect();
        for diff in batch {
            let file = both_sides(codebase, diff, read.get(diff.path.as_str()).copied(), tree);
            bytes += [&file.before, &file.after]
                .into_iter()
                .flatten()
                .map(|it| it.file.text.len())
                .sum::<usize>();
            changed.push(file);
            // Outlining holds the thread.
            tokio::task::yield_now().await;
        }
    }
    Ok(changed)
}

/// How likely the change is to break a caller, by a glance at what it deletes.
fn danger(diff: &FileDiff) -> u8 {
    let is_heading = |text: &str| {
        let code = text.trim();
        text.len() - text.trim_start().len() <= 4
            && code.contains('(')
            && (code.ends_with(['{', ':', '(', ','])
                || !text.starts_with([' ', '\t'])
                || code.starts_with("def "))
    };
    let mut deleted = diff.lines().filter(|line| line.kind == LineKind::Deleted);
    match diff.status {
        FileStatus::Added => 0,
        _ if deleted.any(|line| is_heading(line.text)) => 3,
        FileStatus::Deleted | FileStatus::Renamed => 2,
        _ => 1,
    }
}

fn both_sides<'a>(
    codebase: &Codebase,
    diff: &'a FileDiff,
    read: Option<&Arc<SourceFile>>,
    tree: &Tree<'a>,
) -> Changed<'a> {
    let source = |path: &str, text: String, is_whole| {
        let outline = codebase.outline(path, &text);
        Source::new(Arc::new(SourceFile { path: path.to_owned(), text, outline }), is_whole, tree)
    };
    let from_hunks = |path, side, is_whole| source(path, text_from_hunks(diff, side), is_whole);
    let whole = read.and_then(|file| Some((file, diff.revert(&file.text)?)));
    let (before, after) = match (diff.status, whole) {
        (FileStatus::Deleted, _) => (Some(from_hunks(&diff.path, LineKind::Deleted, true)), None),
        (status, Some((file, old))) => {
            let after = Source::new(file.clone(), true, tree);
            if status == FileStatus::Modified && edits_only_bodies(diff, &after) {
                return Changed { diff, before: None, after: Some(after), edits_only_bodies: true };
            }
            (
                (status != FileStatus::Added).then(|| source(diff.base_path(), old, true)),
                Some(after),
            )
        }
        (FileStatus::Added, None) => (None, Some(from_hunks(&diff.path, LineKind::Added, true))),
        (_, None) => (
            Some(from_hunks(diff.base_path(), LineKind::Deleted, false)),
            Some(from_hunks(&diff.path, LineKind::Added, false)),
        ),
    };
    Changed { diff, before, after, edits_only_bodies: false }
}

pub(super) async fn read_others<'a>(
    codebase: &Codebase,
    shortlist: &[&str],
    changed: usize,
    tree: &Tree<'a>,
) -> Result<Vec<Source<'a>>, RepoError> {
    let (mut sources, mut bytes) = (Vec::new(), 0);
    let most = (OTHERS + OTHERS_FOR_EACH * changed).min(MOST_OTHERS).min(shortlist.len());
    for batch in shortlist[..most].chunks(BATCH) {
        if bytes > OTHER_BYTES {
            break;
        }
        for file in codebase.files(batch).await? {
            bytes += file.text.len();
            sources.push(Source::new(file, true, tree));
        }
    }
    Ok(sources)
}
