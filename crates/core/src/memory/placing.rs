//! Finds a quote again, in code that has moved or been laid out anew.

use super::source::Lines;
use super::text::squeezed;

/// So that a quote such as `}` takes bounded time.
const MAX_MATCHES: usize = 1_000;

/// One side of a file, with all white space taken out.
pub(super) struct Haystack<'a> {
    lines: Lines<'a>,
    text: String,
    /// Where each line ends in `text`.
    ends: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub first: u32,
    pub last: u32,
    /// The whole lines, as they are now.
    pub code: String,
    /// They hold the quote and nothing more.
    pub is_exact: bool,
}

impl<'a> Haystack<'a> {
    pub(super) fn new(lines: Lines<'a>) -> Self {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for (_, line) in &lines {
            text.extend(line.split_whitespace());
            ends.push(text.len());
        }
        Self { lines, text, ends }
    }

    /// In the file's order.
    pub(super) fn find(&self, quote: &str) -> Vec<Place> {
        let quote = squeezed(quote);
        if quote.is_empty() {
            return Vec::new();
        }
        let place = |(start, _): (usize, _)| {
            let end = start + quote.len();
            let first = self.ends.partition_point(|it| *it <= start);
            let last = self.ends.partition_point(|it| *it < end);
            let opens = first.checked_sub(1).map_or(0, |above| self.ends[above]) == start;
            Some(Place { is_exact: opens && self.ends[last] == end, ..self.rows(first, last)? })
        };
        self.text.match_indices(&quote).take(MAX_MATCHES).filter_map(place).collect()
    }

    /// The lines from `first`, and `more` after it.
    pub(super) fn at(&self, first: u32, more: u32) -> Option<Place> {
        let row = self.lines.iter().position(|(number, _)| *number == first)?;
        self.rows(row, row + more as usize)
    }

    /// `None` if some line between them is not known.
    fn rows(&self, first: usize, last: usize) -> Option<Place> {
        let lines = self.lines.get(first..=last)?;
        let (start, end) = (lines.first()?.0, lines.last()?.0);
        (end.checked_sub(start)? as usize == last - first).then(|| Place {
            first: start,
            last: end,
            code: lines.iter().map(|(_, line)| *line).collect::<Vec<_>>().join("\n"),
            is_exact: true,
        })
    }
}
