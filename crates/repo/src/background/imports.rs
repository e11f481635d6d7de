//! Reads a file's imports: the modules that each names, and the names that it brings in.

use std::ops::{Range, RangeInclusive};

use super::languages::language;
use super::names::words;
use super::source::Source;
use super::tree::{Module, Tree};

const MOST_IMPORTS: usize = 300;
const LONGEST_STATEMENT: u32 = 100;
const MOST_NAMES: usize = 200;
const KEYWORDS: [&str; 9] =
    ["import", "from", "use", "using", "require", "include", "const", "type", "pub"];

pub(super) struct Import<'a> {
    pub(super) written: String,
    /// Empty for what is not in the repository.
    pub(super) modules: Vec<Module<'a>>,
    /// The other words of its statement, in order, aliases among them.
    pub(super) names: Vec<String>,
    pub(super) is_wildcard: bool,
    pub(super) lines: RangeInclusive<u32>,
}

impl Import<'_> {
    pub(super) fn binds(&self, name: &str) -> bool {
        self.names.iter().any(|it| it == name)
    }

    /// `b`, in `import {a as b}`.
    pub(super) fn alias_of(&self, name: &str) -> Option<&str> {
        self.names.windows(3).find(|it| it[0] == name && it[1] == "as").map(|it| it[2].as_str())
    }
}

pub(super) fn read<'a>(source: &Source<'_>, tree: &Tree<'a>) -> Vec<Import<'a>> {
    let ranges = source.file.outline.imports.iter().take(MOST_IMPORTS);
    ranges.filter_map(|range| one(source, range, tree)).collect()
}

fn one<'a>(source: &Source<'_>, range: &Range<u32>, tree: &Tree<'a>) -> Option<Import<'a>> {
    let (path, language) = (source.path(), language(source.path()));
    let written = source.file.slice(range);
    let lines = statement(source, source.line_of(range.start as usize));
    let span = source.span(&lines);
    let before = source.file.text.get(span.start..range.start as usize)?;
    let after = source.file.text.get(range.end as usize..span.end).unwrap_or_default();
    // Within a module of the file's own, this names the file itself.
    if language == "Rust"
        && before.starts_with([' ', '\t'])
        && written.split("::").all(|it| it == "super")
    {
        return None;
    }

    let is_from = before.trim_start().starts_with("from ");
    // `from . import x` is read once, by its module.
    if is_from && before.contains("import") {
        return None;
    }
    let is_wildcard = language != "JavaScript" && (written.contains('*') || after.contains('*'));
    let binds_module =
        !is_from && !is_wildcard && !matches!(language, "JavaScript" | "C" | "C#" | "Ruby");
    let is_version = |word: &str| word.strip_prefix('v').is_some_and(|it| it.parse::<u8>().is_ok());
    let own_name =
        words(written).map(|(_, word)| word).filter(|it| binds_module && !is_version(it)).last();
    let own_name = own_name.unwrap_or_default();
    let names: Vec<String> = [before, own_name, after]
        .into_iter()
        .flat_map(words)
        .map(|(_, word)| word)
        .filter(|word| !KEYWORDS.contains(word))
        .take(MOST_NAMES)
        .map(str::to_owned)
        .collect();

    let mut modules = Vec::from_iter(tree.resolve(path, written));
    // A name in the list may be a module too.
    let separator = match language {
        "Python" if is_from => Some(if written.ends_with('.') { "" } else { "." }),
        "Rust" if after.contains('{') => Some("::"),
        _ => None,
    };
    if let Some(separator) = separator {
        for name in names.iter().filter(|name| name.starts_with(char::is_lowercase)) {
            let inner = tree.resolve(path, &format!("{written}{separator}{name}"));
            modules.extend(inner.filter(|it| !modules.contains(it)));
        }
    }
    Some(Import { written: written.to_owned(), modules, names, is_wildcard, lines })
}

/// The lines around `line` over which its brackets balance.
fn statement(source: &Source<'_>, line: u32) -> RangeInclusive<u32> {
    let depth = |line| {
        let text = source.line(line);
        text.matches(['{', '(']).count() as isize - text.matches(['}', ')']).count() as isize
    };
    let (mut first, mut last, mut open) = (line, line, depth(line));
    while open != 0 {
        if last - first >= LONGEST_STATEMENT || (open < 0 && first == 1) {
            return line..=line;
        }
        if open < 0 {
            first -= 1;
            open += depth(first);
        } else {
            last += 1;
            open += depth(last);
        }
    }
    first..=last
}
