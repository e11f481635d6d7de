//! Mistakes in a settings file, and how they are worded.

use std::cell::RefCell;
use std::fmt;

/// A file of nothing but mistakes must not flood the review.
const MOST_LISTED: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub path: String,
    /// From 1, as is `column`.
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// Names the key, the cause and the cure.
    pub message: String,
    /// Which files are private is in doubt, so nothing may go to a model.
    pub may_leak: bool,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path, self.message),
            None => write!(f, "{}: {}", self.path, self.message),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub line: u32,
    pub column: u32,
}

/// Gathers the problems of one file.
pub(crate) struct Problems<'a> {
    path: &'a str,
    found: RefCell<Vec<Problem>>,
    /// Whether the file is one that can hold `ignore`.
    pub(super) is_settings: bool,
}

impl<'a> Problems<'a> {
    pub(super) fn new(path: &'a str) -> Self {
        Self { path, found: RefCell::default(), is_settings: true }
    }

    pub(crate) fn of_profile(path: &'a str) -> Self {
        Self { is_settings: false, ..Self::new(path) }
    }

    pub(crate) fn add(&self, at: Option<Position>, message: String, may_leak: bool) {
        let (line, column) = at.map(|at| (at.line, at.column)).unzip();
        let path = self.path.to_owned();
        self.found.borrow_mut().push(Problem { path, line, column, message, may_leak });
    }

    pub(crate) fn count(&self) -> usize {
        self.found.borrow().len()
    }

    /// In the order of the file.
    pub(crate) fn finish(self) -> Vec<Problem> {
        let mut found = self.found.into_inner();
        found.sort_by_key(|problem| (problem.line, problem.column));
        found.dedup();
        if found.len() > MOST_LISTED {
            let rest = found.split_off(MOST_LISTED);
            found.push(Problem {
                message: format!("{} more from here on; mend the problems above first", rest.len()),
                may_leak: rest.iter().any(|problem| problem.may_leak),
                ..rest[0].clone()
            });
        }
        found
    }
}

/// A key or value in a message. Only the start of a long one is shown, since it may be a secret.
pub(crate) fn quoted(text: &str) -> String {
    let long = text.chars().nth(32).is_some();
    let mut shown = String::new();
    for next in text.chars().take(if long { 12 } else { 32 }) {
        match is_invisible(next) {
            true => shown.extend(next.escape_default()),
            false => shown.push(next),
        }
    }
    format!("`{shown}{}`", if long { "…" } else { "" })
}

/// Names what a word processor or a web page leaves in pasted text, with the cure.
pub(super) fn pasted(text: &str) -> Option<&'static str> {
    if text.contains(['\u{a0}', '\u{202f}', '\u{3000}']) {
        Some("has a no-break space; type a plain space instead")
    } else if text.contains(['“', '”', '‘', '„']) || text.starts_with('’') {
        Some("has curly quotes; type straight ones instead")
    } else if text.chars().any(|next| is_invisible(next) && !next.is_control()) {
        Some("has an invisible character; type it again")
    } else {
        None
    }
}

fn is_invisible(next: char) -> bool {
    next.is_control()
        || (next.is_whitespace() && next != ' ')
        || matches!(next, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(next, '\u{2060}'..='\u{2069}' | '\u{feff}')
}
