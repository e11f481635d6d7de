//! Hides from the C and C++ grammars the macros and conditionals that mislead them most.

use std::ops::Range;

use conclave_core::text::is_word;

use crate::first_word;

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
    for range in uneven_conditionals(text) {
        bytes[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    bytes
}

struct Conditional {
    opening: Range<usize>,
    /// How many braces were open before it.
    depth: isize,
    /// Where its second branch starts, and how many braces were open there.
    rest: Option<(usize, isize)>,
}

/// All but the first branch of each `#if` that opens or closes a brace, as around `extern "C" {`.
fn uneven_conditionals(text: &str) -> Vec<Range<usize>> {
    let (mut hidden, mut open) = (Vec::<Range<usize>>::new(), Vec::new());
    let (mut end, mut depth) = (0, 0);
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let comment = ["//", "/*"].iter().filter_map(|mark| line.find(mark)).min();
        let code_end = start + comment.unwrap_or(line.len());
        let code = text[start..code_end].trim();
        match code.strip_prefix('#').map(|directive| first_word(directive.trim_start())) {
            Some("if" | "ifdef" | "ifndef") => {
                open.push(Conditional { opening: start..code_end, depth, rest: None });
            }
            Some("else" | "elif") => {
                if let Some(last) = open.last_mut() {
                    last.rest.get_or_insert((start, depth));
                }
            }
            Some("endif") => {
                let Some(conditional) = open.pop() else { continue };
                let rest;
                (rest, depth) = conditional.rest.unwrap_or((start, depth));
                if depth != conditional.depth {
                    while hidden.pop_if(|inner| inner.start >= rest).is_some() {}
                    hidden.extend([conditional.opening, rest..code_end]);
                }
            }
            // A comment's line, or a macro's.
            _ if code.starts_with("* ") || code.starts_with('#') || code.ends_with('\\') => {}
            _ => depth += braces(code, '{') - braces(code, '}'),
        }
    }
    hidden
}

/// Outside quotes, roughly.
fn braces(code: &str, brace: char) -> isize {
    code.split(['"', '\'']).step_by(2).map(|part| part.matches(brace).count() as isize).sum()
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
