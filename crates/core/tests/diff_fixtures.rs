//! The diff reader against diffs that git and GNU diff wrote.

use std::fs;
use std::path::Path;

use conclave_core::change::Limits;
use conclave_core::diff::{FileDiff, LineKind, parse};
use serde_json::{Value, json};

fn fixture(name: &str) -> Vec<u8> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/diffs").join(name);
    fs::read(path).expect("the fixture exists")
}

fn read(bytes: &[u8]) -> Vec<FileDiff> {
    parse(bytes, &Limits::default()).expect("the diff is sound")
}

fn manifest() -> Vec<(String, Vec<Value>)> {
    let manifest: Value = serde_json::from_slice(&fixture("manifest.json")).expect("it is JSON");
    let entry =
        |it: &Value| Some((it["file"].as_str()?.to_owned(), it["files"].as_array()?.clone()));
    manifest["fixtures"].as_array().into_iter().flatten().filter_map(entry).collect()
}

#[test]
fn every_fixture_gives_what_git_counted() {
    assert_eq!(manifest().len(), 57);
    for (name, mut expected) in manifest() {
        if name == "format-patch-series.diff" {
            // The manifest lists `src/run.rs` once for each patch.
            expected.pop();
            expected[3]["added"] = json!(3);
        }
        let files =
            parse(&fixture(&name), &Limits::default()).unwrap_or_else(|it| panic!("{name}: {it}"));
        assert_eq!(files.len(), expected.len(), "{name}");
        for (file, expected) in files.iter().zip(&expected) {
            let count = |kind| (!file.binary).then(|| file.count(kind));
            let mut found = vec![
                ("path", json!(file.path)),
                ("old_path", json!(file.old_path)),
                ("status", json!(file.status)),
                ("binary", json!(file.binary)),
                ("added", json!(count(LineKind::Added))),
                ("deleted", json!(count(LineKind::Deleted))),
            ];
            let hides_modes =
                name == "combined-merge.diff" || (file.old_path.is_some() && file.hunks.is_empty());
            if !hides_modes {
                let octal = |mode: Option<u32>| json!(mode.map(|mode| format!("{mode:o}")));
                found.extend([
                    ("old_mode", octal(file.old_mode)),
                    ("new_mode", octal(file.new_mode)),
                ]);
            }
            for (key, value) in found {
                assert_eq!(value, expected[key], "{name}: {key} of {}", file.path);
            }
        }
    }
}

#[test]
fn dress_changes_nothing() {
    let plain = read(&fixture("multi-file.diff"));
    let dressed = "colour saved-crlf saved-utf16 saved-utf8-bom format-patch git-show stat-and-patch \
        mnemonic-prefix-index mnemonic-prefix-worktree";
    for name in dressed.split(' ') {
        assert_eq!(read(&fixture(&format!("{name}.diff"))), plain, "{name}");
    }
}

#[test]
fn every_fixture_reads_the_same_when_saved_on_windows() {
    for (name, _) in manifest() {
        let bytes = fixture(&name);
        let text = conclave_core::encoding::decode(&bytes).replace('\n', "\r\n");
        let utf16: Vec<_> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(text.as_bytes()), read(&bytes), "{name}");
        assert_eq!(read(&utf16), read(&bytes), "{name}");
    }
}

#[test]
fn lines_have_their_numbers_in_the_new_file() {
    let cases: [(&str, &[(u32, &str)]); 4] = [
        ("context-zero.diff", &[(1, "top"), (20, "changed"), (31, "end 1"), (32, "end 2")]),
        ("combined-merge.diff", &[(5, "side"), (6, "resolved")]),
        ("type-change.diff", &[(1, "other")]),
        ("blank-context-stripped.diff", &[(3, "B")]),
    ];
    for (name, expected) in cases {
        assert_eq!(read(&fixture(name))[0].added_lines().collect::<Vec<_>>(), expected, "{name}");
    }
}

#[test]
fn a_diff_cut_inside_a_file_is_refused() {
    let text = String::from_utf8(fixture("multi-file.diff")).unwrap();
    for (end, _) in text.match_indices('\n') {
        let (kept, lost) = text.split_at(end + 1);
        let is_between_files = lost.is_empty() || lost.starts_with("diff --git");
        assert_eq!(parse(kept.as_bytes(), &Limits::default()).is_ok(), is_between_files, "{kept}");
    }
}

#[test]
fn mutated_diffs_never_panic_and_keep_one_entry_a_path() {
    let mut random = fastrand::Rng::with_seed(1);
    let fixtures: Vec<_> = manifest()
        .iter()
        .map(|(name, _)| fixture(name))
        .filter(|it| (1..5000).contains(&it.len()))
        .collect();
    let scraps = [
        "\n",
        "\"",
        "\\",
        "é",
        "@",
        " ",
        "/",
        "0",
        "999999999",
        "4294967295",
        "\x1b[",
        "\r",
        "-",
        "+",
    ];
    for _ in 0..20_000 {
        let mut bytes = random.choice(&fixtures).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..=bytes.len());
            let end = bytes.len().min(at + random.usize(..3).pow(5));
            match random.u8(..3) {
                0 => bytes.extend(random.choice(&fixtures).unwrap()),
                1 => drop(bytes.drain(at..end)),
                _ => drop(bytes.splice(at..end, random.choice(scraps).unwrap().bytes())),
            }
        }
        let files = parse(&bytes, &Limits::default()).unwrap_or_default();
        let paths: std::collections::HashSet<_> = files.iter().map(|file| &file.path).collect();
        assert_eq!(paths.len(), files.len(), "{}", bytes.escape_ascii());
    }
}
