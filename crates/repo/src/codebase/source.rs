//! One file's masked text with its outline, and the ways to find and quote things in it.

use std::ops::Range;

use conclave_core::codebase::Passage;
use conclave_core::text::is_word;
use conclave_syntax::{Kind, Outline};

const LINE_BYTES: usize = 1000;

pub(crate) struct SourceFile {
    pub(crate) path: String,
    /// Decoded and masked.
    pub(crate) text: String,
    pub(crate) outline: Outline,
}

impl SourceFile {
    /// The lines where `name` stands as a whole word outside prose, but for its definitions' names.
    pub(crate) fn uses(&self, name: &str) -> Vec<u32> {
        let Outline { definitions, prose, .. } = &self.outline;
        // `impl Name` uses the name, and does not define it.
        let mut defined: Vec<_> = (definitions.iter())
            .filter(|it| it.kind != Kind::Scope && self.slice(&it.name) == name)
            .map(|definition| definition.name.start)
            .collect();
        defined.sort_unstable();
        let (mut lines, mut line, mut counted) = (Vec::new(), 1, 0);
        for start in occurrences(&self.text, name) {
            let byte = start as u32;
            let around = prose.get(prose.partition_point(|range| range.end <= byte));
            if around.is_some_and(|it| it.contains(&byte)) || defined.binary_search(&byte).is_ok() {
                continue;
            }
            line += newlines(&self.text.as_bytes()[counted..start]);
            counted = start;
            if lines.last() != Some(&line) {
                lines.push(line);
            }
        }
        lines
    }

    /// Empty if the range is out of bounds.
    pub(crate) fn slice(&self, range: &Range<u32>) -> &str {
        self.text.get(range.start as usize..range.end as usize).unwrap_or_default()
    }

    /// Counted from 1.
    pub(crate) fn line_of(&self, byte: u32) -> u32 {
        1 + newlines(&self.text.as_bytes()[..self.text.len().min(byte as usize)])
    }

    /// Those of the lines that exist, the very long ones shortened.
    pub(crate) fn passage(&self, first_line: u32, last_line: u32) -> Passage {
        passage(&self.path, &self.text, first_line, last_line, usize::MAX)
    }
}

/// As many of the lines as fit in `room` bytes.
pub(super) fn passage(path: &str, text: &str, first: u32, last: u32, room: usize) -> Passage {
    let first_line = first.max(1);
    let mut shown = String::new();
    for line in text.lines().take(last as usize).skip(first_line as usize - 1) {
        let kept = &line[..line.floor_char_boundary(LINE_BYTES)];
        let ending = if kept.len() < line.len() { " [line shortened]\n" } else { "\n" };
        if shown.len() + kept.len() + ending.len() > room {
            break;
        }
        shown.extend([kept, ending]);
    }
    Passage { path: path.to_owned(), first_line, text: shown }
}

/// The bytes at which `name` starts as a whole word.
pub(super) fn occurrences<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let (opens, closes) = (name.starts_with(is_word), name.ends_with(is_word));
    let is_whole = move |start: &usize| {
        let is_joined = (opens && text[..*start].ends_with(is_word))
            || (closes && text[start + name.len()..].starts_with(is_word));
        !is_joined
    };
    memchr::memmem::find_iter(text.as_bytes(), name.as_bytes())
        .take_while(|_| !name.is_empty())
        .filter(is_whole)
}

pub(super) fn newlines(bytes: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', bytes).count() as u32
}

#[cfg(test)]
mod tests {
    use conclave_syntax::Outline;

    use super::SourceFile;

    fn file(text: &str) -> SourceFile {
        SourceFile { path: "a".to_owned(), text: text.to_owned(), outline: Outline::default() }
    }

    #[test]
    fn a_use_is_a_whole_word_outside_prose() {
        let mut file = file("tax(tax)\ntaxi étax _tax\n// tax\nx.tax");
        file.outline.prose.push(25..31);
        assert_eq!(file.slice(&(25..31)), "// tax");
        assert_eq!(file.uses("tax"), [1, 4]);
        assert!(file.uses("").is_empty());
    }

    #[test]
    fn positions_out_of_bounds_do_no_harm() {
        let file = file(&format!("a\r\n{}\nc", "é".repeat(600)));
        assert_eq!((file.slice(&(4..5)), file.slice(&(0..9999))), ("", ""));
        assert_eq!([0, 3, u32::MAX].map(|byte| file.line_of(byte)), [1, 2, 3]);
        let whole = file.passage(0, u32::MAX);
        assert_eq!(whole.first_line, 1);
        assert_eq!(whole.text, format!("a\n{} [line shortened]\nc\n", "é".repeat(500)));
        assert_eq!(file.passage(9, 2).text, "");
    }
}
