//! The diff reader on odd, damaged and oversized input.

use conclave_core::change::Limits;
use conclave_core::diff::{DiffError, Fault, FileDiff, LineKind, parse};

const NAMES: &str = "--- a/x\n+++ b/x\n";
const EDIT: &str = "@@ -1 +1 @@\n-a\n+b\n";

/// One line for each file, with its changed lines and their numbers.
fn summary(diff: &str) -> String {
    let describe = |file: &FileDiff| {
        let from = file.old_path.as_ref().map(|path| format!("{path} > ")).unwrap_or_default();
        let lines = file.lines().filter_map(|line| match line.kind {
            LineKind::Added => Some(format!(" +{}:{}", line.new?, line.text)),
            LineKind::Deleted => Some(format!(" -{}:{}", line.old?, line.text)),
            LineKind::Context => None,
        });
        format!("{} {from}{}{}", file.status.as_str(), file.path, lines.collect::<String>())
    };
    let files =
        parse(diff.as_bytes(), &Limits::default()).unwrap_or_else(|it| panic!("{diff}\n{it}"));
    files.iter().map(describe).collect::<Vec<_>>().join("\n")
}

#[test]
fn names_lose_their_prefixes_and_dates() {
    let cases = [
        ("src/x.c.orig", "src/x.c", "src/x.c"),
        ("a/src/x.orig", "b/src/x", "src/x"),
        ("proj-1.0/src/x", "proj-1.1/src/x", "src/x"),
        ("/tmp/old/src/x", "/tmp/new/src/x", "src/x"),
        ("/tmp/x", "src/x", "src/x"),
        ("./x", "./x", "x"),
        ("a/x  ", "b/x ", "x"),
        ("a/x \t", "b/x \t", "x "),
        ("src://lib/x", "dst://lib/x", "lib/x"),
        ("x\t(revision 4)", "x\t(working copy)", "x"),
        ("a/x y  2024-01-02 03:04:05 +0000", "b/x y  2024-01-02 03:04:06 +0000", "x y"),
        ("a/x\t1970-01-01 00:00:00", "b/x\t1970-01-01 00:00:00", "x"),
    ];
    for (old, new, path) in cases {
        assert_eq!(
            summary(&format!("--- {old}\n+++ {new}\n{EDIT}")),
            format!("modified {path} -1:a +1:b")
        );
    }
}

#[test]
fn odd_input_is_read_whole() {
    let mail = "From 1234567 Mon Sep 17 00:00:00 2001\nSubject: x\n\n";
    let quoted = "diff --git a/q b/q\n--- a/q\n+++ b/q\n@@ -1,9 +1,9 @@\n-q\n";
    let latin = |byte| format!("--- \"a/\\{byte}\"\n+++ \"b/\\{byte}\"\n{EDIT}");
    let cases = [
        (" \r\n\n".to_owned(), ""),
        (format!("Try this:\n```diff\n{NAMES}{EDIT}```\nThanks"), "modified x -1:a +1:b"),
        (format!("{NAMES}{}", EDIT.trim_end()), "modified x -1:a +1:b"),
        (format!("{NAMES}@@ -1 +1 @@\n-a\n+\x1b[1mb\n"), "modified x -1:a +1:\x1b[1mb"),
        (
            format!("{mail}{quoted}---\n 1 file changed\n\ndiff --git a/x b/x\n{NAMES}{EDIT}"),
            "modified x -1:a +1:b",
        ),
        (
            format!("commit 1234567\n\n    Files that differ\n\n{NAMES}{EDIT}"),
            "modified x -1:a +1:b",
        ),
        (
            format!("{}{quoted}{mail}{NAMES}{EDIT}", mail.replace('x', "[PATCH v2 00/10] x")),
            "modified x -1:a +1:b",
        ),
        ("Submodule lib 1234567..89abcde:\n  > Subject\n".to_owned(), "modified lib"),
        (
            "diff --git a/x b/x  \nnew file mode 100644  \n--- /dev/null  \n+++ b/x  \n@@ -0,0 +1 @@\n+a\n"
                .to_owned(),
            "added x +1:a",
        ),
        ("diff --git a/x  b/x \nold mode 100644\nnew mode 100755\n".to_owned(), "modified x "),
        (latin(351) + &latin(350), "modified \u{fffd} -1:a +1:b\nmodified \\xe8 -1:a +1:b"),
    ];
    for (diff, expected) in cases {
        assert_eq!(summary(&diff), expected);
    }
}

#[test]
fn a_series_gives_one_entry_for_each_path() {
    let edit = |path: &str, hunk: &str| format!("--- a/{path}\n+++ b/{path}\n{hunk}");
    let add = |text: &str| format!("--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+{text}\n");
    let delete =
        |path: &str, text: &str| format!("--- a/{path}\n+++ /dev/null\n@@ -1 +0,0 @@\n-{text}\n");
    let rename = |from: &str, to: &str| {
        format!("diff --git a/{from} b/{to}\nrename from {from}\nrename to {to}\n")
    };
    let commit = |id: &str| format!("commit {}\n\n", id.repeat(40));
    let cases = [
        (vec![edit("x", EDIT), edit("x", "@@ -0,0 +1 @@\n+top\n")], "modified x -1:a +1:top +2:b"),
        (vec![edit("x", EDIT), edit("x", "@@ -1 +1 @@\n-b\n+a\n")], ""),
        (vec![edit("x", EDIT), edit("x", "@@ -1 +1 @@\n-b\n+a\r\n")], "modified x -1:a +1:a"),
        (vec![add("a"), edit("x", EDIT)], "added x +1:b"),
        (vec![add("a"), delete("x", "a")], ""),
        (vec![delete("x", "a"), add("b")], "modified x -1:a +1:b"),
        (vec![edit("x", EDIT), rename("x", "y"), rename("y", "z")], "renamed x > z -1:a +1:b"),
        (vec![rename("x", "y"), delete("y", "a")], "deleted x -1:a"),
        (vec![rename("x", "y"), add("b")], "renamed x > y\nadded x +1:b"),
        (vec![commit("2"), edit("x", EDIT), commit("1"), add("a")], "added x +1:b"),
        (vec![commit("1"), add("a"), commit("2"), edit("x", EDIT)], "added x +1:b"),
    ];
    for (series, expected) in cases {
        assert_eq!(summary(&series.concat()), expected);
    }
}

#[test]
fn damaged_input_is_refused_at_its_line() {
    let hunk = |text: &str| format!("{NAMES}{text}");
    let cases = [
        (hunk("@@ -1,2 +1,2 @@\n-a\n+b\n"), 5, Fault::ShortHunk),
        (hunk("@@ -1,2 +1,2 @@\n-a\n+b\n@@ -9 +9 @@\n"), 6, Fault::ShortHunk),
        (hunk("@@ -1 +1 @@\n-a\n+b\n+c\n"), 6, Fault::LongHunk),
        (hunk("@@ -1 +1 @@\n-a\n+b\n\n-c\n"), 7, Fault::LongHunk),
        (hunk("@@ -1 +1 @@\n-a\n-b\n+c\n"), 5, Fault::LongHunk),
        (hunk("@@ -1 +1 @@\n[-a-]{+b+}\n"), 4, Fault::Unmarked),
        (hunk("@@ -1 +1 @@\n  [-a-]{+b+}\n"), 3, Fault::Unchanged),
        (hunk("@@ -1 +4294967295,2 @@\n"), 3, Fault::Numbers),
        (hunk("@@ -0,1 +0,1 @@\n-a\n+b\n"), 3, Fault::Numbers),
        (hunk("@@ ... @@\n-a\n+b\n"), 3, Fault::Numbers),
        (hunk(&EDIT.repeat(2)), 6, Fault::Overlap),
        (hunk(EDIT).repeat(2), 6, Fault::OutOfSeries),
        (hunk(""), 1, Fault::Bodiless),
        (hunk(EDIT).replace('\n', "\r"), 1, Fault::CarriageReturns),
        (
            format!("diff --git a/x b/x\n{NAMES}{EDIT}").replace('\n', "\r") + "\n",
            1,
            Fault::CarriageReturns,
        ),
        (EDIT.to_owned(), 1, Fault::Nameless),
        (format!("--- a/x\n+++ /dev/null\n{EDIT}"), 1, Fault::Header),
        ("*** a/x\n--- b/x\n***************\n*** 1 ****\n".to_owned(), 3, Fault::ContextFormat),
        (hunk(EDIT) + "Only in new: y\n", 6, Fault::LeftOut),
        (hunk(EDIT) + "diff -r a/y b/y\n1c1\n< a\n---\n> b\n", 7, Fault::NormalFormat),
        (hunk(EDIT) + "diff --g", 6, Fault::Bodiless),
    ];
    for (diff, line, fault) in cases {
        let outcome = parse(diff.as_bytes(), &Limits::default());
        assert_eq!(outcome, Err(DiffError::Malformed { line, fault }), "{diff}");
    }
    for text in ["hello\n", "<html>Not Found</html>", "\0\u{1}"] {
        assert_eq!(parse(text.as_bytes(), &Limits::default()), Err(DiffError::NoDiff));
    }
}

#[test]
fn limits_are_exact_and_named() {
    let files =
        |count| (0..count).map(|it| format!("--- a/{it}\n+++ b/{it}\n{EDIT}")).collect::<String>();
    assert_eq!(parse(files(10_000).as_bytes(), &Limits::default()).unwrap().len(), 10_000);
    for (bytes, limit) in
        [(files(10_001).into_bytes(), "10,000"), (vec![0; (64 << 20) + 1], "64 MiB")]
    {
        let error = parse(&bytes, &Limits::default()).unwrap_err();
        assert!(error.is_too_large() && error.to_string().contains(limit), "{error}");
    }
}
