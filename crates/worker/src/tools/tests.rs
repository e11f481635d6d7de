use conclave_core::codebase::Passage;
use conclave_core::finding::Side;
use conclave_model::ToolCall;

use super::*;

fn read(name: &str, arguments: &str) -> Result<Lookup, String> {
    lookup_of(&ToolCall { id: "1".into(), name: name.into(), arguments: arguments.into() })
}

#[test]
fn a_call_is_read_however_it_is_dressed() {
    let wanted =
        Lookup::Read { path: "a.py".into(), side: Side::New, first_line: Some(3), last_line: None };
    for arguments in [
        r#"{"path": "a.py", "line_start": 3}"#,
        r#"{"path": "a.py", "line_start": "3", "line_end": null, "side": "new", "why": "to see"}"#,
        r#""{\"path\": \"a.py\", \"line_start\": 3}""#,
    ] {
        assert_eq!(read("read_file", arguments), Ok(wanted.clone()), "{arguments}");
    }
    let search = Lookup::Search { pattern: "x".into(), glob: None };
    assert_eq!(read("search", r#"{"pattern": "x", "glob": ""}"#), Ok(search));
}

#[test]
fn a_bad_call_is_told_what_to_mend() {
    let long = format!(r#"{{"pattern": "{}"}}"#, "a".repeat(5_000));
    for (name, arguments, words) in [
        ("bash", "{}", "there are read_file, search, find_definition, find_references"),
        ("search", "{\"pattern\": ", "must be a JSON object"),
        ("search", "[]", "must be a JSON object"),
        ("search", &long, "longer than 4096 bytes"),
        ("find_references", r#"{"name": 7}"#, "needs `name`"),
        ("read_file", r#"{"path": "a", "line_end": -1}"#, "`line_end` must be a line number"),
    ] {
        let error = read(name, arguments).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn an_answer_keeps_to_its_room_and_says_what_it_lacks() {
    let passage = Passage { path: "a.py".into(), first_line: 9, text: "é = 1\n".repeat(500) };
    for bytes in 250..300 {
        let text = shown(std::slice::from_ref(&passage), &["3 more files match."], bytes);
        assert!(text.len() <= bytes && text.starts_with("=== \"a.py\"\n 9|é = 1\n"), "{text}");
        assert!(text.ends_with(
            "1\n[the rest is left out for want of room: ask for less]\n3 more files match."
        ));
    }
}
