//! A bundle as a model reads it: for each file a header, then one numbered listing.
//!
//! Code always follows a gutter, paths are quoted, and neither can start a new line, so a change
//! cannot forge a header or a line number.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Bundle, BundleFile, Excerpt, Stretch, ends};
use crate::diff::{FileStatus, Hunk, LineKind, NumberedLine};
use crate::paths;

/// Ends a line that was too long to show whole.
pub const SHORTENED: &str = " [line shortened]";

/// Shown for a character, such as a lone carriage return, that would break a line in two.
pub const LINE_BREAK: char = '␤';

pub(super) const GAP: &str = "...";
const HEADING_BYTES: usize = 80;

impl Bundle {
    pub fn layout(&self) -> String {
        self.files.iter().map(BundleFile::layout).chain([self.related_layout()]).collect()
    }
}

impl BundleFile {
    pub(super) fn layout(&self) -> String {
        let mut out = self.header(!self.diff.hunks.is_empty());
        let mut next = 1;
        for (index, stretch) in self.stretches().enumerate() {
            match stretch {
                Stretch::Changed(hunk) => {
                    if hunk.new_start > next || (index == 0 && hunk.old_start > 1) {
                        out += &gap_before(hunk);
                    }
                    hunk.numbered().for_each(|line| push_row(&mut out, line));
                    next = ends(hunk).1;
                }
                Stretch::Unchanged(excerpt) => {
                    if excerpt.first_line > next {
                        out.extend([GAP, "\n"]);
                    }
                    for (new, text) in excerpt.numbered() {
                        push_row(&mut out, unchanged(new, text));
                        next = new.saturating_add(1);
                    }
                }
            }
        }
        let whole = matches!(self.diff.status, FileStatus::Added | FileStatus::Deleted);
        let more = self.line_count.map_or(!whole || self.partial, |count| next <= count);
        if more && !self.diff.hunks.is_empty() {
            out.extend([GAP, "\n"]);
        }
        out
    }

    /// The most that a file with hunks takes beside its rows and the gaps before them.
    pub(super) fn frame_bytes(&self) -> usize {
        self.header(true).len() + GAP.len() + 1
    }

    fn header(&self, has_hunks: bool) -> String {
        let diff = &self.diff;
        let mut facts: Vec<String> =
            paths::language(&diff.path).map(Into::into).into_iter().collect();
        let status = diff.status.as_str().replace('_', " ");
        facts.push(match &diff.old_path {
            Some(old) => format!("{status} from {}", quoted(old)),
            None => status,
        });
        if let Some((old, new)) = diff.old_mode.zip(diff.new_mode).filter(|(old, new)| old != new) {
            facts.push(format!("mode {old:o} to {new:o}"));
        } else if diff.new_mode.or(diff.old_mode) == Some(0o120_000) {
            facts.push("symbolic link".into());
        }
        if !has_hunks {
            let empty = matches!(diff.status, FileStatus::Added | FileStatus::Deleted);
            let content = if empty { "empty" } else { "content unchanged" };
            facts.push(if diff.binary { "binary" } else { content }.into());
        }
        if self.partial {
            facts.push("one part; the rest is reviewed separately".into());
        }
        let mut out = format!("=== {} ({})\n", quoted(&diff.path), facts.join(", "));
        for rule in &self.instructions {
            out += "Rule:";
            rule.split_whitespace().for_each(|word| out.extend([" ", word]));
            out.push('\n');
        }
        out
    }
}

pub(super) fn push_excerpts(out: &mut String, excerpts: &[Excerpt]) {
    for (index, excerpt) in excerpts.iter().enumerate() {
        if index > 0 {
            out.extend([GAP, "\n"]);
        }
        excerpt.numbered().for_each(|(new, text)| push_row(out, unchanged(new, text)));
    }
}

pub(super) fn unchanged(new: u32, text: &str) -> NumberedLine<'_> {
    NumberedLine { kind: LineKind::Context, old: None, new: Some(new), text }
}

/// Marks skipped lines, naming the definition that the hunk is in.
pub(super) fn gap_before(hunk: &Hunk) -> String {
    let heading = hunk.heading.trim();
    let mut out = String::from(GAP);
    if !heading.is_empty() {
        out += " after: ";
        out += &visible(&heading[..heading.floor_char_boundary(HEADING_BYTES)]);
    }
    out + "\n"
}

fn push_row(out: &mut String, line: NumberedLine<'_>) {
    let marker = match line.kind {
        LineKind::Context => ' ',
        LineKind::Added => '+',
        LineKind::Deleted => '-',
    };
    let _ = write!(out, "{marker}{}|", number(line));
    out.push_str(&visible(line.text));
    out.push('\n');
}

pub(super) fn row_bytes(line: NumberedLine<'_>) -> usize {
    let digits = number(line).checked_ilog10().unwrap_or(0) as usize + 1;
    digits + "+|\n".len() + visible(line.text).len()
}

/// The start of a line, marked as such, whose row takes at most `bytes`.
pub(super) fn shortened(line: NumberedLine<'_>, bytes: usize) -> String {
    let mut room = bytes.saturating_sub(row_bytes(NumberedLine { text: SHORTENED, ..line }));
    let fits = |c: &char| room.checked_sub(c.len_utf8()).inspect(|left| room = *left).is_some();
    visible(line.text).chars().take_while(fits).chain(SHORTENED.chars()).collect()
}

pub(super) fn number(line: NumberedLine<'_>) -> u32 {
    line.new.or(line.old).unwrap_or(0)
}

fn visible(text: &str) -> Cow<'_, str> {
    let text = text.strip_suffix('\r').unwrap_or(text);
    // Nearly every line is plain, and a fold with no early exit is vectorised.
    if text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b'\t' | b' '..=b'~')) {
        return text.into();
    }
    text.chars().map(|c| if breaks_line(c) { LINE_BREAK } else { c }).collect()
}

fn breaks_line(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// A JSON string, which a model can copy into its reply as it is.
pub(super) fn quoted(path: &str) -> String {
    let mut out = String::new();
    for c in serde_json::Value::from(path).to_string().chars() {
        if breaks_line(c) {
            let _ = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
    }
    out
}
