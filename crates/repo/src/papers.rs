//! Reads papers out of the working directory.

use std::collections::BTreeSet;
use std::path::Path;

use conclave_core::change::{Document, Limits};

use crate::snapshot::{Content, Kind, join, locate, names_on_disk};

/// More than any change has use for.
pub(crate) const MOST_PAPERS: usize = 64;

/// The wanted files in `folders`, through no link. One that is too large or is not text comes back empty.
pub fn read_papers(
    root: &Path,
    folders: &BTreeSet<&str>,
    is_wanted: impl Fn(&str) -> bool,
    limits: &Limits,
) -> Vec<Document> {
    let inside = |folder| names_on_disk(root, folder).into_iter().map(move |it| join(folder, &it));
    let read = |path: String| {
        let (_, file) = locate(root, &path).filter(|(kind, _)| *kind == Kind::File)?;
        let text = Content::of_file(&file, limits.content_bytes).into_text(limits.content_bytes);
        Some(Document { path, text: text.unwrap_or_default() })
    };
    let paths = folders.iter().copied().flat_map(inside).filter(|path| is_wanted(path));
    paths.filter_map(read).take(MOST_PAPERS).collect()
}
