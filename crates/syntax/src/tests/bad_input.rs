//! Text that no one would write.

use super::{grammars, plain, render, sound_outline};
use crate::still_parses;

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    let all = grammars::CASES.iter().chain(plain::CASES);
    all.map(|(path, case)| (*path, case.split_once("\n---\n").unwrap().0))
}

#[test]
fn damaged_files_give_sound_outlines() {
    let splinters =
        ["é", "\u{3000}", "\"", "'", "\\", "{", ")", "\n", "/*", "\0", "\u{feff}", "$", ""];
    for (path, text) in cases() {
        for (turn, (at, _)) in text.char_indices().step_by(7).enumerate() {
            let (head, tail) = text.split_at(at);
            let splinter = splinters[turn % splinters.len()];
            for damaged in [format!("{head}{splinter}{tail}"), format!("{head}{splinter}")] {
                sound_outline(path, &damaged);
                sound_outline("a.unknown", &damaged);
            }
        }
    }
}

#[test]
fn deep_nesting_overflows_nothing() {
    let (open, close) = ("(\n".repeat(20_000), ")\n".repeat(20_000));
    for (path, head) in [("a.js", "const x ="), ("a.py", "x ="), ("a.rs", "const x: u8 =")] {
        let text = format!("{head} {open}1{close};\n").replace("\n;", ";");
        assert_eq!(sound_outline(path, &text).definitions.len(), 1, "{path}");
        assert_eq!(still_parses(path, &text, &text), Some(true), "{path}");
    }
    let modules = format!("{}{}", "mod a {\n".repeat(5000), "}\n".repeat(5000));
    assert_eq!(sound_outline("a.rs", &modules).definitions[4999].parent, Some(4998));
}

#[test]
fn a_huge_line_is_passed_over() {
    for piece in ["var a=1;", "\\\"", "'é' "] {
        let text = format!("{}\nfunction last() {{}}\n", piece.repeat((1 << 20) / piece.len()));
        let outline = sound_outline("a.js", &text);
        assert!(!outline.parsed);
        assert_eq!(render(&text, &outline), "Function last 2-2 | function last()\n");
        assert_eq!(still_parses("a.js", &text, &text), None);
    }
}

#[test]
fn a_file_of_errors_is_read_as_text_and_spoils_no_later_one() {
    let text = format!("{}func last() {{\n", "?? @@ ?? ##\n".repeat(500));
    let outline = sound_outline("a.go", &text);
    assert!(!outline.parsed);
    assert_eq!(render(&text, &outline), "Function last 501-501 | func last()\n");
    assert!(sound_outline("a.go", "package a\n").parsed);
}
