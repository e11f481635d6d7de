//! What the tests share: outlines written out as text.

mod bad_input;
mod grammars;
mod plain;
mod validity;

use std::ops::Range;

use crate::{Outline, is_keyword, outline, same_family};

fn cut<'a>(text: &'a str, range: &Range<u32>) -> &'a str {
    &text[range.start as usize..range.end as usize]
}

/// A line for each import, then `Kind holder/owner::name lines doc | signature` for each definition.
fn render(text: &str, outline: &Outline) -> String {
    let imports = outline.imports.iter().map(|import| format!("import {}\n", cut(text, import)));
    let definitions = outline.definitions.iter().map(|definition| {
        let holder = definition.parent.map(|index| &outline.definitions[index as usize].name);
        format!(
            "{:?} {}{}{} {}-{}{} | {}\n",
            definition.kind,
            holder.map_or(String::new(), |name| format!("{}/", cut(text, name))),
            definition
                .owner
                .as_ref()
                .map_or(String::new(), |name| format!("{}::", cut(text, name))),
            cut(text, &definition.name),
            definition.first_line,
            definition.last_line,
            if definition.documented { " doc" } else { "" },
            cut(text, &definition.signature).split_whitespace().collect::<Vec<_>>().join(" "),
        )
    });
    imports.chain(definitions).collect()
}

/// The outline, once it is known to keep the promises that its type makes.
#[track_caller]
fn sound_outline(path: &str, text: &str) -> Outline {
    let outline = outline(path, text);
    let lines = text.split('\n').count() as u32;
    let is_sound = |range: &Range<u32>| !cut(text, range).is_empty();
    for (index, definition) in outline.definitions.iter().enumerate() {
        let ranges = [&definition.name, &definition.signature];
        assert!(
            ranges.into_iter().chain(&definition.owner).all(is_sound),
            "{path}: {definition:?}"
        );
        assert!((1..=definition.last_line).contains(&definition.first_line), "{path}");
        assert!(definition.last_line <= lines, "{path}");
        assert!(definition.parent.is_none_or(|parent| (parent as usize) < index), "{path}");
    }
    assert!(outline.imports.iter().chain(&outline.prose).all(is_sound), "{path}");
    assert!(outline.prose.windows(2).all(|pair| pair[0].end <= pair[1].start), "{path}");
    outline
}

/// A case is a file's text, a line of `---`, and its outline. In the text, `SEEN` marks code and
/// `HIDDEN` prose. Windows line endings and a byte order mark must make no difference.
#[track_caller]
fn check(path: &str, parsed: bool, case: &str) {
    let (text, expected) = case.split_once("\n---\n").unwrap();
    for text in [text.to_owned(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))] {
        let outline = sound_outline(path, &text);
        let actual = render(&text, &outline);
        assert!(actual == expected, "{path} has the outline\n{actual}");
        assert_eq!(outline.parsed, parsed, "{path}");
        for (mark, is_prose) in [("SEEN", false), ("HIDDEN", true)] {
            for (at, _) in text.match_indices(mark) {
                let found = outline.prose.iter().any(|range| range.contains(&(at as u32)));
                assert_eq!(found, is_prose, "{path}: {}", &text[at..]);
            }
        }
    }
}

#[test]
fn languages_that_call_each_other_are_one_family() {
    for (path, other, expected) in [
        ("a.c", "b.hpp", true),
        ("a.cu", "b.h", true),
        ("a.svelte", "b.ts", true),
        ("a.kt", "B.java", true),
        ("a.py", "b.pyi", true),
        ("a.nim", "b.nim", true),
        ("a.nim", "b.pl", false),
        ("a.java", "b.js", false),
        ("a.c", "b.cs", false),
    ] {
        assert_eq!(same_family(path, other), expected, "{path} {other}");
    }
}

#[test]
fn keywords_depend_on_the_language() {
    for (path, word, expected) in [
        ("a.rs", "usize", true),
        ("a.rs", "new", false),
        ("a.java", "new", true),
        ("a.c", "class", false),
        ("a.h", "class", true),
        ("a.kt", "fun", true),
        ("a.py", "", false),
    ] {
        assert_eq!(is_keyword(path, word), expected, "{path} {word}");
    }
}
