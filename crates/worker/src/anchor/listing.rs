//! One side of a file, prepared for finding code in it whatever its spacing.

use std::ops::Range;

use conclave_core::bundle::LINE_BREAK;
use conclave_core::diff::{LineKind, NumberedLine};
use conclave_core::finding::Side;
use conclave_core::text::is_word;

pub(super) struct Listing<'a> {
    pub(super) rows: Vec<Row<'a>>,
    /// The rows, squeezed and run together, with a newline wherever lines are skipped.
    pub(super) text: String,
}

pub(super) struct Row<'a> {
    pub(super) number: u32,
    pub(super) text: &'a str,
    /// Where it is in the listing's text.
    pub(super) span: Range<usize>,
    /// How many changed rows there are up to and including this one.
    changes: usize,
    changed: bool,
}

impl<'a> Listing<'a> {
    pub(super) fn new(lines: &[NumberedLine<'a>], side: Side) -> Self {
        let (mut rows, mut text) = (Vec::<Row>::new(), String::new());
        let mut changes = 0;
        for line in lines {
            let Some(number) = (if side == Side::New { line.new } else { line.old }) else {
                continue;
            };
            if rows.last().is_some_and(|last| last.number.checked_add(1) != Some(number)) {
                text.push('\n');
            }
            let squeezed = squeeze(line.text);
            if text.ends_with(is_word) && squeezed.starts_with(is_word) {
                text.push(' ');
            }
            let span = text.len()..text.len() + squeezed.len();
            text += &squeezed;
            let changed = line.kind != LineKind::Context;
            changes += usize::from(changed);
            rows.push(Row { number, text: line.text, span, changes, changed });
        }
        Self { rows, text }
    }

    pub(super) fn index_of(&self, number: u32) -> Option<usize> {
        self.rows.binary_search_by_key(&number, |row| row.number).ok()
    }

    /// The rows that a stretch of the text, which is not empty, lies in.
    pub(super) fn rows_at(&self, span: &Range<usize>) -> &[Row<'a>] {
        let first = self.rows.partition_point(|row| row.span.end <= span.start);
        let end = self.rows.partition_point(|row| row.span.start < span.end);
        self.rows.get(first..end).unwrap_or_default()
    }

    /// The rows from `start` on, up to `end` or to the first line that is not shown.
    pub(super) fn run(&self, start: u32, end: u32) -> &[Row<'a>] {
        let rows = self.index_of(start).map_or(&[][..], |first| &self.rows[first..]);
        &rows[..rows.iter().zip(start..=end).take_while(|(row, n)| row.number == *n).count()]
    }
}

pub(super) fn any_changed(rows: &[Row]) -> bool {
    rows.first().zip(rows.last()).is_some_and(|(a, b)| a.changed || a.changes != b.changes)
}

/// Without spacing, except for one space between two words.
pub(super) fn squeeze(code: &str) -> String {
    let blank =
        |c: char| c.is_whitespace() || c.is_control() || [LINE_BREAK, '\u{feff}'].contains(&c);
    let mut out = String::with_capacity(code.len());
    for piece in code.split(blank) {
        if out.ends_with(is_word) && piece.starts_with(is_word) {
            out.push(' ');
        }
        out += piece;
    }
    out
}
