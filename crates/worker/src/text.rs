//! Makes a model's text safe to keep: no terminal escapes, no secrets, and a bounded length.

use std::iter::Peekable;
use std::str::Chars;

const ELLIPSIS: &str = "…";

/// Escapes go first, since one could sit inside a secret, and a cut comes last for the same reason.
pub(crate) fn clean(text: &str) -> String {
    conclave_checks::mask_text(&without_escapes(text)).into()
}

/// Cleaned, trimmed, and at most `bytes` long.
pub(crate) fn prose(text: &str, bytes: usize) -> String {
    clip(clean(text).trim(), bytes)
}

/// Whether the line opens with `-`, `*`, `+`, `•` or a number such as `1.`, and then a space.
pub(crate) fn is_bullet(line: &str) -> bool {
    let Some((mark, _)) = line.trim_start().split_once(' ') else { return false };
    let number = mark.strip_suffix(['.', ')']).filter(|number| (1..=2).contains(&number.len()));
    ["-", "*", "+", "•"].contains(&mark) || number.is_some_and(|it| it.parse::<u8>().is_ok())
}

/// At most `bytes` long, ending in an ellipsis if it was longer.
pub(crate) fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub(ELLIPSIS.len()));
    format!("{}{ELLIPSIS}", &text[..end])
}

/// What is inside a Markdown fence that wraps the whole text.
pub(crate) fn unfenced(text: &str) -> Option<&str> {
    let (_language, code) = text.trim().strip_prefix("```")?.split_once('\n')?;
    code.strip_suffix("```").map(str::trim_end).filter(|code| !code.contains("\n```"))
}

pub(crate) fn without_escapes(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\u{1b}' => match chars.next_if(char::is_ascii_graphic) {
                Some('[') => skip_sequence(&mut chars),
                Some(']' | 'P' | 'X' | '^' | '_') => skip_string(&mut chars),
                Some('!'..='/') => _ = chars.next_if(char::is_ascii_graphic),
                _ => {}
            },
            '\u{9b}' => skip_sequence(&mut chars),
            '\u{9d}' => skip_string(&mut chars),
            '\n' | '\t' => out.push(c),
            // These reorder the text around them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            _ if c.is_control() => {}
            _ => out.push(c),
        }
    }
    out
}

fn skip_sequence(chars: &mut Peekable<Chars<'_>>) {
    while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
    chars.next_if(|c| matches!(c, '@'..='~'));
}

/// Every terminator starts with a control character, which the caller then removes.
fn skip_string(chars: &mut Peekable<Chars<'_>>) {
    while chars.next_if(|c| !c.is_control()).is_some() {}
}
