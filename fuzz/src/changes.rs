//! Diffs, series of patches, and source files.

use std::collections::HashSet;
use std::ops::Range;

use conclave_core::change::Limits;
use conclave_core::diff::LineKind::{Added, Context, Deleted};
use conclave_core::diff::{self, FileDiff, Hunk, Line, LineKind};

use crate::{CUT, parts, text};

/// A diff that is read has one entry for each path, reads the same once printed, and applies to the file that it shows.
pub fn diff(input: &[u8]) {
    let about = conclave_repo::fuzzing::read_message(input);
    assert!(!about.title.contains('\r') && !about.description.contains('\r'));

    let Ok(files) = diff::parse(input, &Limits::default()) else { return };
    let mut paths = HashSet::new();
    for file in &files {
        assert!(!file.path.is_empty() && paths.insert(&file.path), "{file:?}");
        assert!(file.lines().all(|line| !line.text.contains('\n')), "{file:?}");

        let quoted: String = file.path.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        let copy = format!("diff --git a/x b/y\ncopy from \"{quoted}~\"\ncopy to \"{quoted}\"\n");
        assert_eq!(parsed(&copy).path, file.path);

        // A series can move a hunk past the greatest number that a diff may hold.
        let is_near = |hunk: &Hunk| hunk.old_start.max(hunk.new_start) < 10_000;
        if !file.hunks.is_empty() && file.hunks.iter().all(is_near) {
            assert_eq!(parsed(&printed("a/f", "b/f", &file.hunks)).hunks, file.hunks);
            applies_to_what_it_shows(file);
        }
    }
}

fn applies_to_what_it_shows(file: &FileDiff) {
    let mut old = Vec::new();
    for hunk in &file.hunks {
        assert!(old.len() < hunk.old_start as usize, "hunks overlap: {file:?}");
        old.resize(hunk.old_start as usize - 1, "unseen");
        old.extend(hunk.lines.iter().filter(|line| line.0 != Added).map(|line| line.1.as_str()));
    }
    let new = file.apply(&joined(&old)).unwrap();
    assert_eq!(new.matches('\n').count() + file.count(Deleted), old.len() + file.count(Added));
}

/// The parts are versions of one file. Their patches, read as one series, lead from the first to the last and back.
pub fn series(input: &[u8]) {
    let text = text(input).replace('\r', "");
    let versions: Vec<Vec<&str>> = text.split(CUT).map(|it| it.lines().collect()).collect();
    let (context, is_mailed) = (input.len() % 4, input.len() % 8 < 4);
    let mut patches = String::new();
    for pair in versions.windows(2).filter(|pair| pair[0] != pair[1]) {
        if is_mailed {
            patches += "From 1234567 Mon Sep 17 00:00:00 2001\nSubject: [PATCH] Edit\n\n---\n";
        }
        let name = |lines: &[&str], name| if lines.is_empty() { "/dev/null" } else { name };
        let hunks = hunks(&edit(&pair[0], &pair[1]), context);
        patches += &printed(name(&pair[0], "a/f"), name(&pair[1], "b/f"), &hunks);
    }
    let files = diff::parse(patches.as_bytes(), &Limits::default()).expect(&patches);
    assert!(files.len() <= 1, "{patches}");
    let whole = files.into_iter().next().unwrap_or_default();
    let (first, last) = (joined(&versions[0]), joined(versions.last().unwrap()));
    assert_eq!(whole.apply(&first).as_ref(), Some(&last), "{patches}");
    assert_eq!(whole.revert(&last), Some(first), "{patches}");
}

/// The parts are a path and its text. Every range of the outline lies in the text, between characters.
pub fn outline(input: &[u8]) {
    let [path, text] = parts(input);
    let outline = conclave_syntax::outline(&path, &text);
    let is_inside =
        |range: &Range<u32>| text.get(range.start as usize..range.end as usize).is_some();
    assert!(outline.imports.iter().chain(&outline.prose).all(is_inside), "{outline:?}");
    assert!(outline.prose.is_sorted_by_key(|range| range.start), "{outline:?}");
    let lines = text.split('\n').count() as u32;
    for (index, found) in (0..).zip(&outline.definitions) {
        assert!([&found.name, &found.signature].into_iter().chain(&found.owner).all(is_inside));
        assert!([1, found.first_line, found.last_line, lines].is_sorted(), "{found:?}");
        assert!(found.parent.is_none_or(|parent| parent < index), "{found:?}");
    }
    assert_ne!(conclave_syntax::still_parses(&path, &text, &text), Some(false));
}

/// The change from `old` to `new`, with three lines of context.
pub(crate) fn between(path: &str, old: &str, new: &str) -> FileDiff {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    FileDiff { path: path.into(), hunks: hunks(&edit(&old, &new), 3), ..FileDiff::default() }
}

/// Every line of both, though not by the shortest edit.
fn edit(mut old: &[&str], mut new: &[&str]) -> Vec<Line> {
    let mut lines = Vec::new();
    loop {
        let (kind, text) = match (old.first(), new.first()) {
            (None, None) => return lines,
            (Some(gone), Some(come)) if gone == come => (Context, gone),
            (Some(gone), _) if !new.iter().take(8).any(|it| it == gone) => (Deleted, gone),
            _ => (Added, &new[0]),
        };
        lines.push(Line(kind, (*text).into()));
        (old, new) = (&old[usize::from(kind != Added)..], &new[usize::from(kind != Deleted)..]);
    }
}

fn hunks(lines: &[Line], context: usize) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let (mut old_start, mut new_start, mut is_open) = (1, 1, false);
    for (at, line) in lines.iter().enumerate() {
        let near = &lines[at.saturating_sub(context)..lines.len().min(at + context + 1)];
        let is_shown = near.iter().any(|line| line.0 != Context);
        if is_shown {
            hunks.extend((!is_open).then(|| Hunk { old_start, new_start, ..Hunk::default() }));
            hunks.last_mut().unwrap().lines.push(line.clone());
        }
        is_open = is_shown;
        old_start += u32::from(line.0 != Added);
        new_start += u32::from(line.0 != Deleted);
    }
    hunks
}

fn printed(old_name: &str, new_name: &str, hunks: &[Hunk]) -> String {
    let mut text = format!("--- {old_name}\n+++ {new_name}\n");
    for hunk in hunks {
        let span = |start: u32, other: LineKind| {
            let count = hunk.lines.iter().filter(|line| line.0 != other).count();
            format!("{},{count}", start - u32::from(count == 0))
        };
        let (old, new) = (span(hunk.old_start, Added), span(hunk.new_start, Deleted));
        text += &format!("@@ -{old} +{new} @@ {}\n", hunk.heading);
        for Line(kind, line) in &hunk.lines {
            let mark = match kind {
                Context => " ",
                Added => "+",
                Deleted => "-",
            };
            text.extend([mark, line, "\n"]);
        }
    }
    text
}

fn parsed(text: &str) -> FileDiff {
    let files = diff::parse(text.as_bytes(), &Limits::default()).expect(text);
    let [file] = files.try_into().expect(text);
    file
}

fn joined(lines: &[&str]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}
