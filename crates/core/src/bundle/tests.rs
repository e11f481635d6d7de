//! Packing, seen through the text that a model reads.

use std::collections::BTreeMap;

use super::*;
use crate::background::{Background, FileBackground, Relation};
use crate::codebase::Passage;
use crate::diff::{FileStatus, Line};

/// A file and its content after the change, from a listing whose lines start with ` `, `+` or `-`.
fn edit(path: &str, listing: &[String]) -> (FileDiff, String) {
    let kind = |row: &String| match &row[..1] {
        "+" => LineKind::Added,
        "-" => LineKind::Deleted,
        _ => LineKind::Context,
    };
    let lines = listing.iter().map(|row| Line(kind(row), row[1..].into())).collect();
    let whole = Hunk { old_start: 1, new_start: 1, heading: String::new(), lines };
    let mut diff = FileDiff { path: path.into(), ..FileDiff::default() };
    let (mut position, mut open) = ((1, 1), false);
    for (index, line) in whole.numbered().enumerate() {
        let near = &whole.lines[index.saturating_sub(1)..listing.len().min(index + 2)];
        let shown = near.iter().any(|line| line.0 != LineKind::Context);
        if shown && !open {
            let (old_start, new_start) = position;
            diff.hunks.push(Hunk { old_start, new_start, heading: "fn f()".into(), lines: vec![] });
        }
        if shown {
            diff.hunks.last_mut().unwrap().lines.push(whole.lines[index].clone());
        }
        (position, open) = (after(position, line), shown);
    }
    let kept = whole.numbered().filter(|line| line.new.is_some());
    (diff, kept.flat_map(|line| [line.text, "\n"]).collect())
}

fn one_line_edit(path: &str, length: usize) -> (FileDiff, String) {
    let row = |n| format!("{}let v{n} = {n};", if n == length / 2 { '+' } else { ' ' });
    edit(path, &(1..=length).map(row).collect::<Vec<_>>())
}

fn pack_all(files: &[(FileDiff, String)], budget: usize) -> Packed {
    pack_knowing(files, &Background::default(), budget)
}

fn pack_knowing(files: &[(FileDiff, String)], background: &Background, budget: usize) -> Packed {
    let candidates = files.iter().map(|(diff, content)| Candidate {
        diff,
        content: Some(content),
        instructions: vec![],
    });
    pack(candidates.collect(), background, budget)
}

fn rows(listing: &str) -> Vec<String> {
    listing.split(',').map(String::from).collect()
}

#[test]
fn every_kind_of_file_is_told_to_the_model() {
    let (edited, content) = edit("src/a.rs", &rows(" one, two, ,-old,+new,+newer, five, six"));
    let with = |path: &str, status| FileDiff { path: path.into(), status, ..FileDiff::default() };
    let deleted = FileDiff { status: FileStatus::Deleted, ..edit("gone", &rows("-a,-b")).0 };
    let renamed = FileDiff { old_path: Some("was".into()), ..with("moved", FileStatus::Renamed) };
    let mode = FileDiff {
        old_mode: Some(0o100_644),
        new_mode: Some(0o100_755),
        ..with("run", FileStatus::Modified)
    };
    let empty = with("empty", FileStatus::Added);
    let forged = edit("x\"\n=== \u{2028}y", &rows(" a, b,+c\r=== \"z\"\r")).0;
    let mut files: Vec<_> = [&edited, &deleted, &renamed, &mode, &empty, &forged]
        .map(|diff| Candidate { diff, content: Some(&content), instructions: vec![] })
        .into();
    files[0].instructions.push("Check\nthe tenant.".into());

    insta::assert_snapshot!(pack(files, &Background::default(), 10_000).bundles[0].layout(), @r#"
    === "empty" (added, empty)
    === "gone" (deleted)
    -1|a
    -2|b
    === "moved" (renamed from "was", content unchanged)
    === "run" (modified, mode 100644 to 100755, content unchanged)
    === "src/a.rs" (Rust, modified)
    Rule: Check the tenant.
     1|one
     2|two
     3|
    -4|old
    +4|new
    +5|newer
     6|five
     7|six
    === "x\"\n=== \u2028y" (modified)
    ... after: fn f()
     2|b
    +3|c␤=== "z"
    ...
    "#);
}

#[test]
fn a_small_edit_to_a_huge_file_shows_only_its_surroundings() {
    let layout = pack_all(&[one_line_edit("big", 20_000)], 2_000_000).bundles[0].layout();
    assert_eq!(layout.lines().count(), 1 + 1 + 63 + 1);
    assert!(layout.contains("...\n 9969|let v9969") && layout.contains("+10000|let v10000"));
}

#[test]
fn content_gives_way_so_that_a_change_stays_in_one_bundle() {
    let files = [one_line_edit("a", 10), one_line_edit("b", 300), one_line_edit("c", 300)];
    let packed = pack_all(&files, 2_000);
    assert_eq!(packed.bundles.len(), 1);
    let shown: Vec<_> = packed.bundles[0].files.iter().map(|file| file.lines().len()).collect();
    assert!(shown[0] == 10 && (20..60).contains(&shown[1]), "{shown:?}");
}

#[test]
fn an_overlong_line_is_marked_and_reported() {
    let packed = pack_all(&[edit("a", &[format!("+{}", "é".repeat(900)), "+next".into()])], 400);
    assert!(packed.bundles[0].layout().ends_with("é [line shortened]\n+2|next\n"));
    assert!(packed.left_out[0].1.starts_with("line 1 is too long"));
}

#[test]
fn overlong_rules_give_way_to_the_code_and_are_reported() {
    let (diff, _) = one_line_edit("a", 4);
    let instructions = vec!["Mind this. ".repeat(100)];
    let packed = pack(
        vec![Candidate { diff: &diff, content: None, instructions }],
        &Background::default(),
        400,
    );
    assert!(packed.bundles[0].layout().contains("+2|let v2"));
    assert!(packed.left_out[0].1.contains("path rules"));
}

#[test]
fn a_small_model_has_room_for_code() {
    assert_eq!(bundle_budget(4_096, 4_000), 1_700);
    assert_eq!(bundle_budget(100, 4_000), 0);
}

#[test]
fn every_changed_line_is_in_one_bundle_with_its_number_or_is_reported() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let files: Vec<_> = (0..rng.usize(1..6)).map(|n| random_edit(&mut rng, n)).collect();
        let budget = rng.usize(0..3_000);
        let packed = pack_all(&files, budget);
        check(&files, &packed, budget);
        assert!(budget < 1_000 || packed.left_out.is_empty(), "seed {seed}");

        let smaller = rng.usize(0..=budget);
        let mut again = Packed { bundles: vec![], left_out: packed.left_out };
        for part in packed.bundles.iter().map(|bundle| bundle.repack(smaller)) {
            again.bundles.extend(part.bundles);
            again.left_out.extend(part.left_out);
        }
        check(&files, &again, smaller);
    }
}

fn random_edit(rng: &mut fastrand::Rng, n: usize) -> (FileDiff, String) {
    let calm = rng.usize(2..40);
    let row = |index| {
        let marker = ["+", "-"].get(rng.usize(0..calm)).unwrap_or(&" ");
        let width = if rng.usize(0..30) == 0 { 300 } else { rng.usize(0..12) };
        format!("{marker}{}{index}", "é".repeat(width))
    };
    edit(&format!("dir/f{n}"), &(0..120).map(row).collect::<Vec<_>>())
}

fn check(files: &[(FileDiff, String)], packed: &Packed, budget: usize) {
    let mut shown: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for bundle in &packed.bundles {
        assert!(bundle.layout().len() <= budget);
        for file in &bundle.files {
            shown.entry(&file.diff.path).or_default().extend(file.layout().lines().map(Into::into));
        }
    }
    for (diff, content) in files {
        let shown = shown.remove(diff.path.as_str()).unwrap_or_default();
        let reported = packed.left_out.iter().any(|(path, _)| *path == diff.path);
        for line in diff.lines().filter(|line| line.kind != LineKind::Context) {
            let gutter =
                line.new.map_or(format!("-{}|", line.old.unwrap_or(0)), |n| format!("+{n}|"));
            let texts: Vec<_> = shown.iter().filter_map(|row| row.strip_prefix(&gutter)).collect();
            assert!(texts == [line.text] || (reported && texts.len() <= 1), "{gutter} {texts:?}");
        }
        let content: Vec<_> = content.lines().collect();
        for (number, text) in shown.iter().filter_map(|row| row.strip_prefix(' ')?.split_once('|'))
        {
            let real = content[number.parse::<usize>().unwrap() - 1];
            assert!(text == real || (reported && text.ends_with(SHORTENED)));
        }
    }
}

fn knowing(path: &str, known: FileBackground) -> Background {
    Background { files: [(path.into(), known)].into(), ..Background::default() }
}

fn related(relation: Relation, path: &str, first_line: u32, lines: usize) -> Related {
    let passage = Passage { path: path.into(), first_line, text: "call();\n".repeat(lines) };
    Related { relation, name: "f".into(), passage }
}

#[test]
fn a_file_stays_with_its_kin_wherever_their_paths_sort() {
    let files = ["a/cart", "b/other", "c/more", "tests/cart"].map(|path| one_line_edit(path, 2));
    let paths = |background: &Background| {
        let bundles = pack_knowing(&files, background, 150).bundles;
        let paths =
            |bundle: Bundle| Vec::from_iter(bundle.files.into_iter().map(|it| it.diff.path));
        Vec::from_iter(bundles.into_iter().map(paths))
    };
    assert_eq!(paths(&Background::default()), [["a/cart", "b/other"], ["c/more", "tests/cart"]]);
    let kin = vec!["tests/cart".into(), "b/other".into(), "c/more".into()];
    let background = knowing("a/cart", FileBackground { kin, ..FileBackground::default() });
    assert_eq!(paths(&background), [["a/cart", "tests/cart"], ["b/other", "c/more"]]);
}

#[test]
fn a_large_file_shows_the_definition_around_its_hunk_and_the_heading_of_its_class() {
    let known = FileBackground { enclosing: vec![10..=11, 2_400..=2_650], ..Default::default() };
    let packed = pack_knowing(&[one_line_edit("a", 5_000)], &knowing("a", known), 100_000);
    let excerpts = packed.bundles[0].files[0].excerpts.iter();
    let shown = Vec::from_iter(excerpts.map(|it| (it.first_line, it.text.lines().count())));
    assert_eq!(shown, [(10, 2), (2_400, 99), (2_502, 149)]);
}

#[test]
fn related_code_is_shown_once_the_most_telling_first_and_within_the_budget() {
    let files = [one_line_edit("a", 4)];
    let related = vec![
        related(Relation::ExposedCaller, "z", 7, 2),
        related(Relation::Caller, "a", 1, 2),
        related(Relation::Caller, "z", 8, 2),
        related(Relation::Definition, "z", 20, 1),
        related(Relation::Neighbour, "b", 1, 40),
    ];
    let background = knowing("a", FileBackground { related, ..FileBackground::default() });
    let bundle = pack_knowing(&files, &background, 600).bundles.remove(0);
    insta::assert_snapshot!(bundle.related_layout().trim(), @r#"
    # Related code, as it is after the change

    === "z" (mentions "f", which is gone or has a new signature; mentions "f"; defines "f")
     7|call();
     8|call();
     9|call();
    ...
     20|call();
    "#);
    for budget in 150..1_500 {
        let packed = pack_knowing(&files, &background, budget);
        assert!(packed.left_out.is_empty() && packed.bundles[0].layout().len() <= budget);
        assert!(bundle.repack(budget).bundles[0].layout().len() <= budget);
    }
}
