//! Fits anyone's text into a drawing, where it can pass for neither a mark nor a line.

use conclave_core::text::one_line;
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};
use unicode_width::UnicodeWidthStr;

use crate::render::visible::printable;

const MOST_ROWS: usize = 3;
/// In characters. Those of no width could otherwise make a row of any length.
const LONGEST: usize = 1_000;

/// One visible line, without the characters that marks and lines are made of.
pub(in crate::render) fn unmarked(text: &str) -> String {
    let letters = text.chars().take(LONGEST).filter_map(|next| match next {
        '✕'..='✘' => Some('x'),
        '✓' | '✔' | '▼' => Some('v'),
        '►' => Some('>'),
        '│' => Some('|'),
        '─'..='╿' => Some('-'),
        // Terminals disagree on the width of what these join or restyle.
        '\u{200d}' | '\u{fe0e}' | '\u{fe0f}' => None,
        _ => Some(next),
    });
    let text: String = letters.collect();
    printable(&one_line(&text)).into_owned()
}

/// Rows of at most `room` columns, broken at spaces where there are any.
pub(super) fn wrapped(text: &str, room: usize) -> Vec<String> {
    let options = Options::new(room)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    let rows = textwrap::wrap(text, options).into_iter().filter(|row| !row.is_empty());
    // Some scripts are wider as words than letter by letter.
    rows.map(|row| if row.width() > room { cut(&row, room) } else { row.into_owned() }).collect()
}

/// Anyone's text in a few rows.
pub(super) fn brief(text: &str, room: usize) -> Vec<String> {
    let mut rows = wrapped(&unmarked(text), room);
    if rows.len() > MOST_ROWS {
        rows.truncate(MOST_ROWS);
        rows[MOST_ROWS - 1] = cut(&rows[MOST_ROWS - 1], room);
    }
    rows
}

fn cut(text: &str, room: usize) -> String {
    let mut kept = text.to_owned();
    while kept.width() >= room && kept.pop().is_some() {}
    kept + "…"
}

/// The end of a path, which says the most.
pub(super) fn tail(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    let ends = text.char_indices().rev().map(|(start, _)| &text[start..]);
    format!("…{}", ends.take_while(|end| end.width() < room).last().unwrap_or(""))
}
