//! Shows the characters that would otherwise steer a terminal or reorder what a person reads.

use std::borrow::Cow;

use serde::Serialize;

/// `text` as one line that is safe for a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    reveal(text, &[])
}

/// As `printable`, but lines and tabs stay.
pub(super) fn printable_lines(text: &str) -> String {
    reveal(&text.replace("\r\n", "\n"), &['\n', '\t']).into_owned()
}

/// JSON that holds the exact text and is still safe to print.
pub fn printable_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("our types have string keys");
    let mut safe = String::with_capacity(json.len() + 1);
    for next in json.chars() {
        if next != '\n' && steers(next) {
            safe.push_str(&format!("\\u{:04x}", u32::from(next)));
        } else {
            safe.push(next);
        }
    }
    safe + "\n"
}

fn reveal<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let is_hidden = |next: char| steers(next) && !kept.contains(&next);
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for next in text.chars() {
        if is_hidden(next) {
            shown.extend(next.escape_default());
        } else {
            shown.push(next);
        }
    }
    Cow::Owned(shown)
}

/// Controls, line separators, bidirectional marks and zero-width spaces. Joiners are left alone,
/// because emoji and several scripts need them.
fn steers(next: char) -> bool {
    next.is_control()
        || matches!(next, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(next, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{206f}')
}
