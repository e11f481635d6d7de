//! The diff reader agrees with git on random edits and on series of them.

use std::collections::BTreeMap;
use std::fs;

use conclave_core::change::Limits;
use conclave_core::diff::{FileDiff, FileStatus, LineKind, parse};
use fastrand::Rng;

use crate::scratch::Scratch;

type Tree = BTreeMap<String, Vec<String>>;

const NAMES: [&str; 6] = ["a/x", "b/b/y z", "año", "q\"uote", "t\tab", "plain"];
const LINES: [&str; 8] =
    ["", "-- a/x", "++ b/x", "@@ -1 +1 @@", "- ", "diff --git a b", "\\ x", "}"];

fn line(random: &mut Rng) -> String {
    if random.bool() {
        LINES[random.usize(..LINES.len())].to_owned()
    } else {
        random.u32(..).to_string()
    }
}

fn edit(tree: &mut Tree, random: &mut Rng) {
    for _ in 0..12 {
        let path = format!("{}{}", NAMES[random.usize(..NAMES.len())], random.u8(..2));
        match (tree.remove(&path), random.u8(..8)) {
            (None, _) => {
                drop(tree.insert(path, (0..random.usize(..40)).map(|_| line(random)).collect()))
            }
            (Some(_), 0) => {}
            (Some(lines), 1) => drop(tree.insert(format!("moved {}", random.u32(..)), lines)),
            (Some(mut lines), _) => {
                let start = random.usize(..=lines.len());
                let end = lines.len().min(start + random.usize(..4));
                lines.splice(start..end, (0..random.usize(..4)).map(|_| line(random)));
                tree.insert(path, lines);
            }
        }
    }
}

fn text(lines: &[String]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// A repository with a commit for each of the trees.
fn history(seed: u64, commits: usize) -> (Scratch, Vec<Tree>) {
    let (repo, mut random) = (Scratch::unborn(), Rng::with_seed(seed));
    let mut trees: Vec<Tree> = Vec::new();
    for _ in 0..commits {
        let mut tree = trees.last().cloned().unwrap_or_default();
        tree.keys().for_each(|path| fs::remove_file(repo.root.join(path)).expect("it was written"));
        edit(&mut tree, &mut random);
        tree.iter().for_each(|(path, lines)| repo.write(path, text(lines)));
        repo.commit("Edit", &[]);
        trees.push(tree);
    }
    (repo, trees)
}

fn read(repo: &Scratch, command: &str) -> Vec<FileDiff> {
    parse(&repo.sh(command), &Limits::default())
        .unwrap_or_else(|error| panic!("{command}: {error}"))
}

/// The files turn `old` into `new`, and each line has its right number on both sides.
fn assert_leads(files: &[FileDiff], old: &Tree, new: &Tree, case: &str) {
    let mut result: BTreeMap<_, _> =
        old.iter().map(|(path, lines)| (path.as_str(), text(lines))).collect();
    for file in
        files.iter().filter(|it| matches!(it.status, FileStatus::Deleted | FileStatus::Renamed))
    {
        result.remove(file.base_path());
    }
    for file in files {
        let before = if file.status == FileStatus::Added {
            String::new()
        } else {
            text(&old[file.base_path()])
        };
        let after = file.apply(&before).unwrap_or_else(|| panic!("{case}: {file:?}"));
        assert_eq!(file.revert(&after), Some(before), "{case}: {file:?}");
        if file.status != FileStatus::Deleted {
            result.insert(&file.path, after);
        }
    }
    assert_eq!(
        result,
        new.iter().map(|(path, lines)| (path.as_str(), text(lines))).collect(),
        "{case}"
    );
}

#[test]
fn one_diff_has_gits_statuses_counts_and_lines() {
    let (repo, trees) = history(1, 30);
    let options = [
        "",
        "-U0",
        "--no-prefix",
        "--color=always",
        "-U9 --src-prefix=src/old/ --dst-prefix=dst/new/",
    ];
    for (back, pair) in trees.windows(2).rev().enumerate() {
        let diff = format!("git diff HEAD~{} HEAD~{back}", back + 1);
        let case = format!("{diff} {}", options[back % options.len()]);
        let files = read(&repo, &case);
        assert_leads(&files, &pair[0], &pair[1], &case);
        let ours = files.iter().map(|file| {
            let letter = file.status.as_str()[..1].to_uppercase();
            format!("{letter} {}\t{}\n", file.count(LineKind::Added), file.count(LineKind::Deleted))
        });
        let gits = format!(
            "{diff} --name-status | cut -c1 >../s; {diff} --numstat | cut -f1,2 | paste -d' ' ../s -"
        );
        assert_eq!(ours.collect::<String>().as_bytes(), repo.sh(&gits), "{case}");
    }
}

#[test]
fn a_series_composes_to_the_change_from_its_first_tree_to_its_last() {
    for seed in 0..12 {
        let (repo, trees) = history(seed, 8);
        let commands = [
            "git format-patch --stdout -7",
            "git format-patch --stdout -U0 --no-renames -7",
            "git format-patch --stdout -C -C -7",
            "git log -p -7",
            "git log -p --oneline --reverse -U1 -7",
        ];
        for command in commands {
            assert_leads(
                &read(&repo, command),
                &trees[0],
                &trees[7],
                &format!("seed {seed}: {command}"),
            );
        }
    }
}
