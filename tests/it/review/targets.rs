//! Which change gets reviewed. The repo crate's tests cover git's corners.

use std::fs::File;

use conclave_standins::Reply;
use serde_json::Value;

use crate::support::*;

#[test]
fn each_target_names_its_own_change() {
    let world = World::new(|_| Reply::clean());
    let repo = &world.repo;
    let files = |args: &[&str]| column(&world.review(args, 0)["change"]["files"], "path");
    repo.git(&["switch", "--create", "feature"]);
    let first = repo.write("first.py", "a = 1\n").commit("First");
    repo.write("second.py", "b = 2\n").commit("Second");
    repo.git(&["switch", "main"]);
    repo.write("later.py", "c = 3\n").commit("Main moves on");
    assert_eq!(files(&[]), ["later.py"]);
    assert_eq!(files(&[&first]), ["first.py"]);
    for target in ["feature", "main..feature", "main...feature"] {
        assert_eq!(files(&[target]), ["first.py", "second.py"]);
    }

    repo.git(&["switch", "feature"]);
    assert_eq!(files(&[]), ["first.py", "second.py"]);
    repo.write("staged.py", "d = 4\n").write("untracked.py", "e = 5\n").git(&["add", "staged.py"]);
    assert_eq!(files(&["--staged"]), ["staged.py"]);
    assert_eq!(files(&[]), ["staged.py", "untracked.py"]);
}

#[test]
fn the_commands_own_input_and_output_are_not_reviewed_in_place_of_the_branch() {
    let world = World::new(|_| Reply::clean());
    let (repo, path) = (&world.repo, |name| world.repo.path().join(name));
    repo.git(&["switch", "--create", "feature"]);
    repo.write("cart.py", "a = 1\n").commit("Work");
    repo.write("ruff.sarif", r#"{"version": "2.1.0", "runs": []}"#);
    let files = |sarif: &[&str]| {
        let mut review = world.command(&["review", "--format=json"]);
        review.args(sarif).stdin(File::open(path("ruff.sarif")).unwrap());
        review.stdout(File::create(path("report.json")).unwrap());
        review.stderr(File::create(path("review.log")).unwrap()).run().exited(0);
        let report: Value =
            serde_json::from_reader(File::open(path("report.json")).unwrap()).unwrap();
        column(&report["change"]["files"], "path")
    };
    assert_eq!(files(&["--sarif=./ruff.sarif"]), ["cart.py"]);
    assert_eq!(files(&["--sarif=-"]), ["cart.py"]);
    assert_eq!(files(&[]), ["ruff.sarif"]);
    repo.write("new.py", "b = 2\n");
    assert_eq!(files(&["--sarif=ruff.sarif"]), ["new.py"]);
}

#[test]
fn empty_new_files_alone_are_not_reviewed_in_place_of_the_branch() {
    let world = World::new(|_| Reply::clean());
    world.repo.git(&["switch", "--create", "feature"]);
    world.repo.write("cart.py", "a = 1\n").commit("Work");
    let files = || column(&world.review(&[], 0)["change"]["files"], "path");
    world.repo.write("report.txt", "");
    assert_eq!(files(), ["cart.py"]);
    world.repo.write("new.py", "b = 2\n");
    assert_eq!(files(), ["new.py", "report.txt"]);
}

#[test]
fn every_odd_entry_is_accounted_for() {
    let world = World::new(|_| Reply::clean());
    let repo = &world.repo;
    let util: String = (0..400).map(|n| format!("const MOVED_{n}: u32 = {n};\n")).collect();
    repo.write("src/guard.rs", "fn guard() {}\n").write("src/util.rs", util).commit("Before");
    repo.git(&["rm", "src/guard.rs"]);
    repo.write("legacy/menu.c", b"// caf\xe9\nint x;\n")
        .write("logo.png", b"\x89PNG\0\0")
        .write("docs/año\t2.md", "x\n");
    std::fs::create_dir_all(repo.path().join("src")).unwrap();
    repo.git(&["mv", "src/util.rs", "src/text.rs"]);

    let report = world.review(&[], 0);
    let files = &report["change"]["files"];
    assert_eq!(
        column(files, "path"),
        ["docs/año\t2.md", "legacy/menu.c", "logo.png", "src/guard.rs", "src/text.rs"]
    );
    assert_eq!(column(files, "status"), ["added", "added", "added", "deleted", "renamed"]);
    assert_eq!(column(&report["excluded"], "path"), ["logo.png"]);
    let prompt = &world.model.calls()[0].prompt;
    assert!(
        prompt.contains("fn guard() {}")
            && prompt.contains("+2|int x;")
            && !prompt.contains("MOVED_"),
        "{prompt}"
    );
}

#[test]
fn a_patch_needs_no_repository_however_it_was_saved() {
    let world = World::with_cart(only("correctness", Reply::findings(vec![off_by_one("major")])));
    world.repo.commit("Add the cart");
    let patch = world.repo.git(&["diff", "HEAD~"]);
    let utf16 =
        [0xFEFF].into_iter().chain(patch.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 4] = [
        patch.clone().into(),
        patch.replace('\n', "\r\n").into(),
        format!("\u{feff}{patch}").into(),
        utf16,
    ];
    let review = |patch: Vec<u8>| {
        let mut command =
            world.command(&["review", "--diff", "-", "--format", "json", "--no-cache"]);
        command.current_dir(world.path("")).run_with_input(&patch).report(0)["findings"].clone()
    };
    let findings = saved.map(review);
    assert_eq!(column(&findings[0], "line_start"), ["3"]);
    assert!(findings.iter().all(|found| *found == findings[0]));
}

#[test]
fn an_empty_change_is_skipped() {
    let world = World::new(|_| Reply::clean());
    let report = world.review(&["main..main"], 0);
    assert_eq!(
        [&report["state"], &report["coverage"], &report["action"]],
        ["skipped", "skipped", "COMMENT_ONLY"]
    );
    assert!(world.model.calls().is_empty());
}

#[test]
fn bad_usage_and_bad_input_exit_with_1_before_any_call() {
    let world = World::with_cart(|_| Reply::clean());
    world.repo.write("b.py", "b = 1\n");
    world.run(&["review", "--fromat", "json"]).refused(&["--format"]);
    world.run(&["review", "main", "--staged"]).refused(&["--staged"]);
    world.run(&["review", "no-such-branch"]).refused(&["no-such-branch"]);
    world.run(&["review", "--diff", "missing.diff"]).refused(&["missing.diff"]);
    world.run(&["review", "--diff", "src/cart.py"]).refused(&["src/cart.py"]);
    world.run(&["review", "--diff", "/dev/zero"]).refused(&["64 MiB"]);
    world.run(&["review", "--post"]).refused(&["pull request"]);
    world.command(&["review"]).env("CONCLAVE_MAX_FILES", "1").run().refused(&["limit"]);
    world.command(&["review"]).current_dir(world.path("")).run().refused(&["repository", "--diff"]);
    assert!(world.model.calls().is_empty());
}
