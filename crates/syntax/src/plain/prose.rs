//! Finds comments and strings by the marks that most languages share.

use std::ops::Range;

use crate::first_word;

/// Each an opening and a closing mark.
type Comments = &'static [(&'static str, &'static str)];

const SLASHES: Comments = &[("//", "\n"), ("/*", "*/")];

fn comments(language: Option<&str>) -> Comments {
    match language {
        Some("Python" | "Ruby" | "Shell" | "Elixir" | "Make") => &[("#", "\n")],
        Some("PowerShell") => &[("<#", "#>"), ("#", "\n")],
        Some("Lua") => &[("--[[", "]]"), ("--", "\n")],
        Some("Haskell") => &[("{-", "-}"), ("--", "\n")],
        Some("SQL") => &[("--", "\n"), ("/*", "*/")],
        Some("Svelte" | "Vue") => &[("<!--", "-->"), ("//", "\n"), ("/*", "*/")],
        Some("PHP" | "Terraform") | None => &[("# ", "\n"), ("//", "\n"), ("/*", "*/")],
        Some(_) => SLASHES,
    }
}

pub(super) fn find(language: Option<&str>, text: &str) -> Vec<Range<usize>> {
    let comments = comments(language);
    let is_markup = matches!(language, Some("Svelte" | "Vue"));
    let has_templates = is_markup || matches!(language, Some("JavaScript" | "TypeScript" | "Go"));
    let mut prose = Vec::new();
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        // Not in `$#`, `${#list}` or `https://`.
        let comment = comments.iter().find(|(open, _)| {
            rest.starts_with(open)
                && !before.ends_with(if first == '#' { &['$', '{'][..] } else { &[':'] })
        });
        let is_quote = match first {
            // In markup, an attribute's value is often code.
            '"' | '\'' if is_markup && before.ends_with('=') => {
                at += string_length(rest).unwrap_or(1);
                continue;
            }
            '"' => true,
            '\'' => !before.ends_with(char::is_alphanumeric),
            '`' => has_templates,
            _ => false,
        };
        if let Some((open, close)) = comment {
            let kept = close.trim().len();
            let length =
                rest[open.len()..].find(close).map_or(rest.len(), |end| open.len() + end + kept);
            prose.push(at..at + length);
            at += length;
        } else if is_quote && let Some(length) = string_length(rest) {
            literal_parts(&rest[..length], at, &mut prose);
            at += length;
        } else if first == '\\' {
            at += rest.chars().take(2).map(char::len_utf8).sum::<usize>();
        } else {
            at += first.len_utf8();
        }
    }
    prose
}

/// `None` if it is not closed: then the quote was something else.
fn string_length(text: &str) -> Option<usize> {
    let long = ["\"\"\"", "'''", "`"].into_iter().find(|fence| text.starts_with(fence));
    let fence = long.unwrap_or(&text[..1]).as_bytes();
    let bytes = text.as_bytes();
    let mut at = fence.len();
    loop {
        match bytes.get(at)? {
            b'\\' => at += 2,
            b'\n' if long.is_none() => return None,
            _ if bytes[at..].starts_with(fence) => return Some(at + fence.len()),
            _ => at += 1,
        }
    }
}

/// Leaves out `$name`, `${…}`, `$(…)`, `#{…}` and `\(…)`.
fn literal_parts(string: &str, offset: usize, prose: &mut Vec<Range<usize>>) {
    let mut start = 0;
    for (at, mark) in string.match_indices(['$', '#', '\\']) {
        if at < start {
            continue;
        }
        let rest = &string[at + 1..];
        let through = |close| rest.find(close).map_or(rest.len(), |end| end + 1);
        let length = match (mark, rest.chars().next()) {
            ("$" | "#", Some('{')) => through('}'),
            ("$" | "\\", Some('(')) => through(')'),
            ("$", _) => first_word(rest).len(),
            _ => 0,
        };
        if length > 0 {
            prose.push(offset + start..offset + at + 1);
            start = at + 1 + length;
        }
    }
    if start < string.len() {
        prose.push(offset + start..offset + string.len());
    }
}
