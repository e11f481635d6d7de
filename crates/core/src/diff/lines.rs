//! A cursor over the lines of a diff, and the removal of a terminal's colours.

use std::borrow::Cow;

/// Only `\n` ends a line. Copy the cursor to look ahead.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    rest: &'a str,
    /// The number of the line that comes next.
    pub(super) number: usize,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, number: 1 }
    }

    /// The next line with its carriage returns, which may be what a hunk changes.
    pub(super) fn next_raw(&mut self) -> Option<&'a str> {
        if self.rest.is_empty() {
            return None;
        }
        let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        self.rest = rest;
        self.number += 1;
        Some(line)
    }

    pub(super) fn next(&mut self) -> Option<&'a str> {
        self.next_raw().map(|line| line.trim_end_matches('\r'))
    }

    pub(super) fn peek(mut self) -> Option<&'a str> {
        self.next()
    }

    pub(super) fn starts_with(&self, prefix: &str) -> bool {
        self.rest.starts_with(prefix)
    }

    /// Takes the next line if it begins with `prefix`, and gives the rest of it.
    pub(super) fn take(&mut self, prefix: &str) -> Option<&'a str> {
        if self.starts_with(prefix) { self.next()?.strip_prefix(prefix) } else { None }
    }

    pub(super) fn skip_while(mut self, skipped: impl Fn(&str) -> bool) -> Self {
        while self.peek().is_some_and(&skipped) {
            self.next();
        }
        self
    }

    pub(super) fn at_file_names(mut self) -> bool {
        self.take("--- ").is_some() && self.starts_with("+++ ")
    }
}

/// Escapes in a plain diff are content, so they go only when a header is coloured too.
pub(super) fn without_colour(text: &str) -> Cow<'_, str> {
    let is_coloured_header = |line: &str| {
        let mut rest = line;
        while let Some(after) = rest.strip_prefix('\x1b').and_then(after_colour) {
            rest = after;
        }
        rest.len() < line.len() && ["diff ", "--- ", "@@"].iter().any(|it| rest.starts_with(it))
    };
    if !text.contains('\x1b') || !text.split('\n').any(is_coloured_header) {
        return Cow::Borrowed(text);
    }
    let mut pieces = text.split('\x1b');
    let mut plain = String::with_capacity(text.len());
    plain.extend(pieces.next());
    for piece in pieces {
        match after_colour(piece) {
            Some(rest) => plain.push_str(rest),
            None => plain.extend(["\x1b", piece]),
        }
    }
    Cow::Owned(plain)
}

fn after_colour(text: &str) -> Option<&str> {
    let is_parameter = |c: char| c.is_ascii_digit() || c == ';' || c == ':';
    text.strip_prefix('[')?.trim_start_matches(is_parameter).strip_prefix(['m', 'K'])
}
