//! Hashes of code that pass over what does not matter. They are stored, so changing one costs full reviews.

use serde::Serialize;

use crate::diff::{FileDiff, Line, LineKind};
use crate::paths;

/// The languages in which indentation has a meaning.
const INDENTED: [&str; 4] = ["Python", "YAML", "Haskell", "Make"];
/// A shorter word is too common to tie two pieces of code together.
const SHORTEST_NAME: usize = 3;

pub fn hash(value: &impl Serialize) -> String {
    blake3::hash(&serde_json::to_vec(value).unwrap_or_default()).to_hex()[..16].to_owned()
}

pub(super) fn number(text: &str) -> u64 {
    let hash = blake3::hash(text.as_bytes());
    hash.as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

pub(crate) fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

pub(super) fn line_hash(line: &str) -> u32 {
    number(&squeezed(line)) as u32
}

/// Of the added and deleted lines, with one line of context on each side and no line numbers.
pub(super) fn digest(file: &FileDiff) -> String {
    let mut kept: Vec<&Line> = Vec::new();
    for lines in file.hunks.iter().map(|hunk| &hunk.lines) {
        let is_changed =
            |index: usize| lines.get(index).is_some_and(|it| it.0 != LineKind::Context);
        let is_near = |index: &usize| (index.saturating_sub(1)..=index + 1).any(is_changed);
        kept.extend((0..lines.len()).filter(is_near).map(|index| &lines[index]));
    }
    let modes = file.old_mode.zip(file.new_mode).filter(|(old, new)| old != new);
    hash(&(kept, modes))
}

/// Of code however it is spaced and wrapped. Spaces in a string count, and so does nesting by indentation.
pub(super) fn gist<'a>(path: &str, lines: impl IntoIterator<Item = &'a str>) -> u64 {
    let nests = paths::language(path).is_some_and(|language| INDENTED.contains(&language));
    let (mut kept, mut indents, mut brackets) = (String::new(), Vec::new(), 0_usize);
    for line in lines.into_iter().filter(|line| !line.trim().is_empty()) {
        let mut rest = line.trim();
        if nests && brackets == 0 {
            let indent = line.len() - line.trim_start().len();
            indents.retain(|outer| *outer < indent);
            indents.push(indent);
            kept.extend(indents.iter().map(|_| '\n'));
        }
        while let Some(next) = rest.chars().next() {
            let string = matches!(next, '"' | '\'').then(|| rest[1..].find(next)).flatten();
            let (token, after) = rest.split_at(string.map_or(next.len_utf8(), |end| end + 2));
            match next {
                '(' | '[' | '{' => brackets += 1,
                ')' | ']' | '}' => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            kept += token;
            rest = after.trim_start();
        }
    }
    number(&kept)
}

/// The words of a line that could name a definition. A comment has none.
pub(super) fn names(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim_start();
    let is_comment = ["//", "# ", "/*", "* ", "-- "].iter().any(|mark| line.starts_with(mark));
    let words = line.split(|next: char| !next.is_alphanumeric() && next != '_');
    words.filter(move |word| !is_comment && word.len() >= SHORTEST_NAME)
}
