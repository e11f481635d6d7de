//! Python's rules of indentation, which its grammar lets slip.

use crate::{first_word, listed};

/// A logical line.
#[derive(Clone, Copy, Default)]
struct Statement<'a> {
    indent: &'a str,
    /// The first word, past `async`; `@` for a decorator.
    keyword: &'a str,
    opens_block: bool,
}

/// How many statements stand where Python would refuse them.
pub(crate) fn faults(text: &str) -> usize {
    let mut faults = 0;
    // The latest statement of each open block, the innermost last.
    let mut levels = vec![Statement::default()];
    for statement in statements(text).into_iter().chain([Statement::default()]) {
        let previous = levels.last().copied().unwrap_or_default();
        let indent = statement.indent;
        let is_deeper = indent.len() > previous.indent.len() && indent.starts_with(previous.indent);
        faults += usize::from(is_deeper != previous.opens_block);
        let mut sibling = Statement { indent, ..Statement::default() };
        while let Some(level) =
            levels.pop_if(|level| !is_deeper && level.indent.len() >= indent.len())
        {
            faults += usize::from(!may_follow(sibling_or_end(level, statement), level.keyword));
            sibling = level;
        }
        faults += usize::from(sibling.indent != indent);
        faults += usize::from(is_deeper && !may_follow(statement.keyword, ""));
        let is_within = |keywords| levels.iter().any(|level| listed(keywords, level.keyword));
        faults += usize::from(match statement.keyword {
            "return" | "yield" => !is_within("def"),
            "break" | "continue" => !is_within("for while"),
            _ => false,
        });
        levels.push(statement);
    }
    faults
}

/// What comes after `level` in its own block: empty if the block ends.
fn sibling_or_end<'a>(level: Statement<'_>, next: Statement<'a>) -> &'a str {
    if level.indent == next.indent { next.keyword } else { "" }
}

fn may_follow(keyword: &str, previous: &str) -> bool {
    match (previous, keyword) {
        ("@", _) => listed("@ def class", keyword),
        ("try", _) => listed("except finally", keyword),
        (_, "elif") => listed("if elif", previous),
        (_, "else") => listed("if elif for while except", previous),
        (_, "except") => previous == "except",
        (_, "finally") => listed("except else", previous),
        _ => true,
    }
}

fn statements(text: &str) -> Vec<Statement<'_>> {
    let mut statements = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let code = rest.trim_start_matches([' ', '\t']);
        let indent = &rest[..rest.len() - code.len()];
        let (length, last) = logical_line(code.as_bytes());
        if let Some(last) = last {
            let word = first_word(code.strip_prefix("async ").unwrap_or(code));
            let keyword = if code.starts_with('@') { "@" } else { word };
            statements.push(Statement { indent, keyword, opens_block: last == b':' });
        }
        rest = code.get(length..).unwrap_or_default();
    }
    statements
}

/// Its length with the line break, and its last byte of code.
fn logical_line(code: &[u8]) -> (usize, Option<u8>) {
    let (mut at, mut depth, mut last) = (0, 0_usize, None);
    while let Some(&byte) = code.get(at) {
        let rest = &code[at..];
        at += match byte {
            b'\n' if depth == 0 => return (at + 1, last),
            b'#' => rest.iter().take_while(|&&byte| byte != b'\n').count(),
            b'\\' => escape_length(rest),
            b'"' | b'\'' => string_length(rest, byte),
            _ => 1,
        };
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if byte != b'#' && !byte.is_ascii_whitespace() {
            last = Some(byte);
        }
    }
    (at, last)
}

fn escape_length(code: &[u8]) -> usize {
    if code.starts_with(b"\\\r\n") { 3 } else { 2 }
}

fn string_length(code: &[u8], quote: u8) -> usize {
    let fence = if code.starts_with(&[quote; 3]) { &code[..3] } else { &code[..1] };
    let mut at = fence.len();
    while let Some(&byte) = code.get(at) {
        match byte {
            b'\\' => at += escape_length(&code[at..]),
            b'\n' if fence.len() == 1 => break,
            _ if code[at..].starts_with(fence) => return at + fence.len(),
            _ => at += 1,
        }
    }
    at
}
