//! Other people's text, shown so that it can neither act nor hide anything.

use maud::{Markup, html};
use url::Url;

/// For an element's content. A character that would reorder or hide text is shown by its number.
pub(crate) fn text(text: &str) -> Markup {
    html! {
        @for (shown, hidden) in runs(text) {
            (shown)
            @if let Some(hidden) = hidden {
                span.control title="A hidden character" { (number(hidden)) }
            }
        }
    }
}

/// The same where no element can go: a title, an option or an attribute.
pub(crate) fn plain(text: &str) -> String {
    let mut plain = String::new();
    for (shown, hidden) in runs(text) {
        plain += shown;
        plain.extend(hidden.map(|hidden| format!("[{}]", number(hidden))));
    }
    plain
}

/// The only form in which a stored address may become an `href`.
pub(crate) fn web_address(text: &str) -> Option<String> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(String::from)
}

/// A link needs words.
pub(crate) fn title(title: &str) -> &str {
    if title.trim().is_empty() { "Untitled change" } else { title }
}

/// The project's errors are worded to follow a colon.
pub(crate) fn sentence(text: &str) -> String {
    let stop = if text.is_empty() || text.ends_with(['.', '?', '!']) { "" } else { "." };
    format!("{}{stop}", capitalized(text))
}

pub(crate) fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// Each run of visible text, with the hidden character that ends it.
fn runs(text: &str) -> Vec<(&str, Option<char>)> {
    let (mut runs, mut start, mut before) = (Vec::new(), 0, ' ');
    for (at, next) in text.char_indices() {
        if is_hidden(next, before) {
            runs.push((&text[start..at], Some(next)));
            start = at + next.len_utf8();
        }
        before = next;
    }
    runs.push((&text[start..], None));
    runs
}

fn is_hidden(letter: char, before: char) -> bool {
    match letter {
        '\n' | '\t' => false,
        // Emoji, Persian and the scripts of India are written with joiners.
        '\u{200c}' | '\u{200d}' => before.is_ascii(),
        '\u{ad}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{3164}' | '\u{feff}' => {
            true
        }
        '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}' => true,
        _ => letter.is_control(),
    }
}

fn number(letter: char) -> String {
    format!("U+{:04X}", u32::from(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_would_hide_or_reorder_text_is_shown() {
        assert_eq!(plain("a\u{202e}b\0\u{1b}[0m"), "a[U+202E]b[U+0000][U+001B][0m");
        assert_eq!(plain("is\u{200d}Admin\r"), "is[U+200D]Admin[U+000D]");
        for whole in ["", "a\tb\n", "می\u{200c}خواهم", "👩\u{200d}💻"] {
            assert_eq!(plain(whole), whole);
        }
    }

    #[test]
    fn only_the_web_is_linked_to() {
        assert_eq!(web_address("HTTPS://a.test/b c").unwrap(), "https://a.test/b%20c");
        for other in
            ["javascript:x", " java\tscript:x", "data:text/html,x", "//a.test", "/sign-out"]
        {
            assert_eq!(web_address(other), None, "{other}");
        }
    }
}
