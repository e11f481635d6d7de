//! What the deterministic checks read: any text for secrets, manifests and lockfiles, and a linter's results.

use conclave_checks::{mask_change, mask_file, mask_text, place_lints, read_sarif};
use conclave_core::change::{Change, MASK};
use conclave_core::finding::Finding;

use crate::changes::between;
use crate::parts;

/// In two halves, so that no scanner takes it for a real one.
const TOKEN: [&str; 2] = ["ghp_", "q7Zr2LmX9vKc4TbN8wYd3HsF6jPa5GuE1oRi"];

/// The parts are a path and two texts. Masking keeps every line in its place, and a token between the texts goes.
pub fn secrets(input: &[u8]) {
    let [path, before, after] = parts(input);
    let text = format!("{before}\n{}\n{after}", TOKEN.concat());
    for masked in [mask_text(&text), mask_file(&path, &text)] {
        assert!(!masked.contains(TOKEN[1]), "{masked}");
        assert_eq!(masked.split('\n').count(), text.split('\n').count(), "{masked}");
        for (masked, line) in masked.split('\n').zip(text.split('\n')) {
            assert!(masked == line || masked.contains(MASK), "{line:?} became {masked:?}");
        }
    }

    let mut change = Change { files: vec![between(&path, &before, &text)], ..Change::default() };
    change.head.extend((input.len().is_multiple_of(2)).then(|| (path.clone(), text.clone())));
    let findings = mask_change(&mut change);
    assert!(!format!("{change:?} {findings:?}").contains(TOKEN[1]), "{change:?} {findings:?}");
    assert!(change.head.values().all(|it| it.lines().count() == text.lines().count()));
    findings.iter().for_each(|finding| assert_is_on_the_change(finding, &change));
}

/// The parts are a path, its old text and its new one, and then the same for a second file, such as its lockfile.
pub fn manifest(input: &[u8]) {
    let parts: [String; 6] = parts(input);
    let (mut bare, mut whole) = (Change::default(), Change::default());
    for [path, old, new] in parts.as_chunks().0 {
        if whole.head.insert(path.clone(), new.clone()).is_some() {
            return;
        }
        whole.base.insert(path.clone(), old.clone());
        bare.files.push(between(path, old, new));
    }
    whole.files = bare.files.clone();
    let without_base = Change { base: Default::default(), ..whole.clone() };
    for change in [bare, without_base, whole] {
        let checked = conclave_checks::run(&change, &[]);
        checked.findings.iter().for_each(|finding| assert_is_on_the_change(finding, &change));
        for dependency in checked.added {
            let new = change.files.iter().position(|file| file.path == dependency.file).unwrap();
            let lines = 1..=parts[3 * new + 2].len() as u32;
            assert!(dependency.line.is_none_or(|line| lines.contains(&line)), "{dependency:?}");
        }
    }
}

/// A linter's result is placed on an added line or counted, and a findings file is judged with a reason.
pub fn sarif(input: &[u8]) {
    if let Ok(file) = serde_json::from_slice(input) {
        let judged = conclave_aggregator::render::validate(&file);
        assert!(judged.err().is_none_or(|faults| !faults.is_empty()));
    }
    let Ok(lints) = read_sarif(input, "/home/ci/shop") else { return };
    let files = vec![between("src/a.py", "one\ntwo\nthree\n", "one\n2\n2.5\nthree\nfour\n")];
    let count = lints.len();
    let (placed, elsewhere) = place_lints(lints, &files);
    assert_eq!(placed.len() + elsewhere, count);
    let change = Change { files, ..Change::default() };
    placed.iter().for_each(|finding| assert_is_on_the_change(finding, &change));
}

fn assert_is_on_the_change(finding: &Finding, change: &Change) {
    assert!(!finding.title.is_empty(), "{finding:?}");
    assert_eq!(finding.line_start.is_some(), finding.line_end.is_some(), "{finding:?}");
    assert!(finding.line_start <= finding.line_end, "{finding:?}");
    let Some(path) = &finding.file else { return };
    let file = change.files.iter().find(|file| file.path == *path).expect(path);
    let is_shown = |number| file.lines().any(|line| line.new == Some(number));
    let is_known = change.head.contains_key(path) || finding.line_start.is_none_or(is_shown);
    assert!(is_known, "{finding:?}");
}
