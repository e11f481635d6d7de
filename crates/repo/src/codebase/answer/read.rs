//! Shows lines of a file, or what a folder holds.

use std::collections::BTreeSet;
use std::sync::Arc;

use conclave_core::codebase::{ANSWER_BYTES, Found};
use conclave_core::finding::Side;
use conclave_core::paths::file_name;

use super::{Answer, Stop, quote, refuse};
use crate::codebase::names::Sort;
use crate::codebase::source::{newlines, passage};
use crate::codebase::tree::{Entry, Lack, Other, Tree};
use crate::codebase::{Codebase, compute};

const DEFAULT_LINES: u32 = 500;
const MOST_LISTED: usize = 200;
const LISTING_BYTES: usize = 16 << 10;
const MOST_SUGGESTED: usize = 5;
const PATH_BYTES: usize = 1024;

impl Codebase {
    pub(super) async fn read(
        &self,
        path: &str,
        side: Side,
        first_line: Option<u32>,
        last_line: Option<u32>,
    ) -> Result<Found, Stop> {
        let path = self.admit(path)?;
        let tree = self.side(side).await?;
        let Some(entry) = tree.get(path) else {
            let (tree, path) = (Arc::clone(tree), path.to_owned());
            return compute(move || explain(&tree, &path)).await?;
        };
        let first = first_line.unwrap_or(1).max(1);
        let last = last_line.unwrap_or(first.saturating_add(DEFAULT_LINES - 1));
        if last < first {
            return refuse(format!("The last line, {last}, is before the first, {first}."));
        }
        let text = self.text(entry).await?;
        let total = text.lines().count() as u32;
        let mut answer = Answer::default();
        if total == 0 {
            answer.note("The file is empty.");
            return Ok(answer.finish());
        }
        if first > total {
            return refuse(format!("{} ends at line {total}; ask for earlier lines.", quote(path)));
        }
        let shown = passage(path, &text, first, last, ANSWER_BYTES);
        let next = first + newlines(shown.text.as_bytes());
        if next <= last_line.unwrap_or(total).min(total) {
            answer.note(format!("The file has {total} lines; read from line {next} for more."));
        }
        answer.show(shown);
        Ok(answer.finish())
    }

    /// The path as the tree would spell it, if it may be read. The root is the empty path.
    pub(super) fn admit<'a>(&self, asked: &'a str) -> Result<&'a str, Stop> {
        if asked.len() > PATH_BYTES {
            return refuse("The path is too long; give one from the repository's root.");
        }
        let path = asked.trim_start_matches("./");
        let path = path.strip_suffix('/').filter(|it| !it.is_empty()).unwrap_or(path);
        match self.names.objection(path) {
            _ if matches!(path, "" | ".") => Ok(""),
            Some(objection) => refuse(format!("{} {objection}.", quote(asked))),
            None => Ok(path),
        }
    }

    async fn side(&self, side: Side) -> Result<&Arc<Tree>, Stop> {
        match (side, &self.store) {
            (Side::New, _) => Ok(&self.tree),
            (Side::Old, Some(store)) => {
                let list = || async { store.tree_before(&self.names).await.map(Arc::new) };
                Ok(self.tree_before.get_or_try_init(list).await?)
            }
            (Side::Old, None) => refuse(
                "The code before the change is not at hand; the diff shows the lines it removes.",
            ),
        }
    }

    /// Masked, and fetched if need be.
    pub(super) async fn text(&self, entry: &Arc<Entry>) -> Result<String, Stop> {
        let mut text = self.scan(&[entry], u64::MAX, Entry::masked).await?.pop();
        if text == Some(Err(Lack::Absent))
            && let (Some(store), Some(id)) = (&self.store, entry.blob())
        {
            text = if entry.sort == Sort::Binary {
                Some(Err(Lack::Binary))
            } else {
                store.fetch(id).await?;
                self.scan(&[entry], u64::MAX, Entry::masked).await?.pop()
            };
        }
        let why = match text {
            Some(Ok(text)) => return Ok(text),
            Some(Err(Lack::Binary)) => "is binary".to_owned(),
            Some(Err(Lack::TooLarge)) => format!("is too large (over {} bytes)", self.file_bytes),
            Some(Err(Lack::Absent)) | None => "has no content in this partial clone".to_owned(),
        };
        refuse(format!("{} {why}; go on without it.", quote(&entry.path)))
    }
}

/// For a path that is no file.
fn explain(tree: &Tree, path: &str) -> Result<Found, Stop> {
    if let Some(listing) = listing(tree, path) {
        return Ok(Found::Code { passages: Vec::new(), note: Some(listing) });
    }
    let mut on_the_way = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
    refuse(match on_the_way.find_map(|part| tree.others.get_key_value(part)) {
        Some((link, Other::Link)) => format!(
            "{} is a symbolic link, which is not followed; read the file by its real path.",
            quote(link)
        ),
        Some((module, Other::Submodule)) => {
            format!(
                "{} is a submodule, whose code is not at hand; go on without it.",
                quote(module)
            )
        }
        None if tree.paths.is_empty() => {
            "No file is at hand on this side of the change.".to_owned()
        }
        None => format!(
            "There is no file {} on this side of the change. The nearest paths are: {}.",
            quote(path),
            nearest(&tree.paths, path).join(", ")
        ),
    })
}

fn listing(tree: &Tree, folder: &str) -> Option<String> {
    let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
    let names: BTreeSet<_> = (tree.paths.iter().chain(tree.others.keys()))
        .filter_map(|path| path.strip_prefix(&start)?.split_inclusive('/').next())
        .collect();
    let mut bytes = 0;
    let fits = |name: &&str| {
        bytes += name.len();
        bytes <= LISTING_BYTES
    };
    let listed: Vec<_> = names.iter().copied().take(MOST_LISTED).take_while(fits).collect();
    let rest = match names.len() - listed.len() {
        0 => String::new(),
        more => format!(", and {more} more"),
    };
    (!names.is_empty()).then(|| format!("This folder holds: {}{rest}", listed.join(", ")))
}

/// By the file's name first, since a guessed folder is the usual slip.
fn nearest<'a>(paths: &'a [String], wanted: &str) -> Vec<&'a str> {
    let short =
        |text: &str| text[text.ceil_char_boundary(text.len().saturating_sub(100))..].to_lowercase();
    let (name, whole) = (short(file_name(wanted)), short(wanted));
    let mut ranked: Vec<_> =
        paths.iter().map(|it| (strsim::levenshtein(&name, &short(file_name(it))), it)).collect();
    ranked.sort_unstable();
    ranked.truncate(1000);
    ranked.sort_by_cached_key(|(by_name, it)| (*by_name, strsim::levenshtein(&whole, &short(it))));
    let paths = ranked.into_iter().map(|(_, path)| path.as_str());
    paths.filter(|path| path.len() <= PATH_BYTES).take(MOST_SUGGESTED).collect()
}
