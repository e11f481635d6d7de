//! Lines of styled, wrapped text for a terminal.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use textwrap::{Options, WordSplitter};
use unicode_width::UnicodeWidthStr;

use crate::render::visible::printable_lines;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();
pub(super) const GUTTER: Style = AnsiColor::BrightBlue.on_default().bold();

/// Longer lines of prose are hard to read, however wide the terminal.
const WIDEST_PROSE: usize = 100;
/// Even where nothing else wraps, a line of minified code must not fill a log.
const PIPED_CODE: usize = 200;
const NARROWEST_COLUMN: usize = 20;

pub(super) struct Page {
    text: String,
    width: usize,
}

impl Page {
    pub(super) fn new(width: usize) -> Self {
        Self { text: String::new(), width }
    }

    pub(super) fn finish(self) -> String {
        self.text
    }

    /// The columns left after `used`.
    pub(super) fn room(&self, used: usize) -> usize {
        let width = if self.width == 0 { PIPED_CODE } else { self.width };
        width.saturating_sub(used).max(NARROWEST_COLUMN)
    }

    /// The columns that prose may take after `used`.
    pub(super) fn prose_room(&self, used: usize) -> usize {
        match self.width {
            0 => usize::MAX,
            width => width.min(WIDEST_PROSE).saturating_sub(used).max(NARROWEST_COLUMN),
        }
    }

    /// Adds a line that is already safe to print.
    pub(super) fn line(&mut self, line: &str) {
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }

    /// Ends a section.
    pub(super) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Adds any text after `lead`, which is safe to print, and wraps it to the end of the lead.
    pub(super) fn wrap(&mut self, lead: &str, text: &str, style: Style) {
        let used = textwrap::core::display_width(lead);
        let room = self.prose_room(used);
        let (mut lead, indent) = (lead, " ".repeat(used));
        for line in expand_tabs(&printable_lines(text.trim())).split('\n') {
            let hang = " ".repeat(hanging(line).min(room / 2));
            // Paths and addresses stay whole, but scripts of wide characters have no spaces.
            let options = Options::new(room)
                .break_words(line.width() > line.chars().count())
                .subsequent_indent(&hang)
                .word_splitter(WordSplitter::NoHyphenation);
            for row in textwrap::wrap(line, options) {
                self.line(&format!("{lead}{}", paint(style, row)));
                lead = &indent;
            }
        }
    }

    /// Adds the first `most` rows of any text.
    pub(super) fn excerpt(&mut self, indent: &str, text: &str, most: usize) {
        let mut whole = Self::new(if self.width == 0 { WIDEST_PROSE } else { self.width - 1 });
        whole.wrap(indent, text, PLAIN);
        let rows: Vec<_> = whole.text.lines().filter(|row| !row.is_empty()).collect();
        for (index, row) in rows.iter().take(most).enumerate() {
            let is_cut = index + 1 == most && rows.len() > most;
            self.line(&format!("{row}{}", if is_cut { "…" } else { "" }));
        }
    }
}

pub(super) fn paint(style: Style, text: impl Display) -> String {
    match text.to_string() {
        text if text.is_empty() => text,
        text => format!("{style}{text}{style:#}"),
    }
}

pub(super) fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

pub(super) fn expand_tabs(text: &str) -> String {
    text.replace('\t', "    ")
}

/// The width of a line's indentation and list marker.
fn hanging(line: &str) -> usize {
    let text = line.trim_start_matches(' ');
    let marker = text.split_once(' ').map_or("", |(first, _)| first);
    let is_number =
        marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
    let is_marker = is_number || matches!(marker, "-" | "*" | "+");
    line.len() - text.len() + if is_marker { marker.len() + 1 } else { 0 }
}
