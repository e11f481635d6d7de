//! Hides from the C and C++ grammars the macros that mislead them most.

use crate::{first_word, is_word};

/// How the names of macros that only decorate a declaration tend to end.
const DECORATIONS: [&str; 8] =
    ["API", "EXPORT", "_INLINE", "_EXTERN", "_PUBLIC", "_CONSTEXPR", "_NODISCARD", "CALL"];
/// Parts of the names of macros that stand alone on a line, with no semicolon.
const MARKERS: [&str; 6] = ["NAMESPACE", "_DECLS", "Q_OBJECT", "Q_GADGET", "EXTERN_C", "_NS_"];

/// `text` with spaces in their place, so that every position stays the same.
pub(crate) fn blanked(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if !line.trim_start().starts_with('#') {
            let (mut at, mut previous) = (0, "");
            while let Some(skipped) = line[at..].find(is_word) {
                at += skipped;
                let word = first_word(&line[at..]);
                if is_noise(previous, word, &line[at + word.len()..]) {
                    bytes[start + at..start + at + word.len()].fill(b' ');
                }
                at += word.len();
                previous = word;
            }
        }
        start += line.len();
    }
    bytes
}

fn is_noise(previous: &str, word: &str, rest: &str) -> bool {
    if word.len() < 3 || !word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
    {
        return false;
    }
    let rest = rest.trim_start();
    if rest.is_empty() {
        return previous.is_empty() && MARKERS.iter().any(|marker| word.contains(marker));
    }
    let next = first_word(rest);
    if next.is_empty() || next == "final" {
        return false;
    }
    match previous {
        "class" => true,
        "struct" => rest[next.len()..].trim_start().chars().next().is_none_or(|c| "{:".contains(c)),
        _ => DECORATIONS.iter().any(|end| word.ends_with(end)),
    }
}
