//! A patch, and what it may take from the working directory.

use conclave_core::change::{Change, Limits};
use conclave_repo::load_patch;

use crate::scratch::Scratch;

async fn load(folder: &Scratch, patch: &str) -> Change {
    load_patch(&folder.root, patch.into(), &Limits::default())
        .await
        .expect("the patch is sound")
        .change
}

#[tokio::test]
async fn an_added_file_is_its_hunk_even_when_saved_with_crlf() {
    let patch = "--- /dev/null\r\n+++ b/src/tax.rs\r\n@@ -0,0 +1,3 @@\r\n+a\r\n+b\r\n+c\r\n";
    let change = load(&Scratch::folder(), patch).await;
    assert_eq!(change.files[0].added_lines().collect::<Vec<_>>(), [(1, "a"), (2, "b"), (3, "c")]);
    assert_eq!(change.head["src/tax.rs"], "a\nb\nc\n");
}

#[tokio::test]
async fn a_file_is_used_only_if_it_agrees_with_one_side() {
    let cases = [
        ("@@ -2,2 +2,2 @@\n b\n-c\n+C\n", "a\nb\nc\nd\n", "a\nb\nC\nd\n"),
        ("@@ -2,2 +2 @@\n b\n-c\n", "a\nb\nc\n", "a\nb\n"),
        ("@@ -2 +2,2 @@\n b\n+c\n", "a\nb\n", "a\nb\nc\n"),
    ];
    let folder = Scratch::folder();
    for (hunk, old, new) in cases {
        let patch = format!("--- a/go.mod\n+++ b/go.mod\n{hunk}");
        for present in [old, new] {
            folder.write("go.mod", present);
            let change = load(&folder, &patch).await;
            assert_eq!((&*change.base["go.mod"], &*change.head["go.mod"]), (old, new));
        }
        folder.write("go.mod", "something\nelse\nentirely\n");
        assert!(load(&folder, &patch).await.head.is_empty());
    }
}

#[tokio::test]
async fn a_patch_reads_no_file_outside_and_none_that_it_merely_names() {
    let folder = Scratch::folder();
    folder.sh("mkdir .git; for f in ../out .git/config .env; do printf 'a\nsecret\n' >$f; done; ln -s ../out link; ln -s .. up");
    let absolute = folder.root.with_file_name("out").display().to_string();
    for path in ["../out", &absolute, "link", "up/out", ".git/config"] {
        let change = load(&folder, &format!("--- {path}\n+++ {path}\n@@ -1 +1 @@\n-a\n+b\n")).await;
        assert_eq!((change.files.len(), change.head.len()), (1, 0), "{path}");
    }
    assert!(load(&folder, "--- .env\n+++ .env\n@@ -0,0 +1 @@\n+b\n").await.head.is_empty());
}

#[tokio::test]
async fn a_mail_or_a_shown_commit_gives_its_message() {
    let title = "Greet the wörld, in a subject that is long enough to be folded by a mailer";
    let repo = Scratch::unborn();
    repo.commit(&format!("{title}\n\nBecause.\n\nAnd so."), &[("a", "a\n")]);
    for command in
        ["format-patch --stdout --root", "format-patch --stdout --root -p", "show --stat -p"]
    {
        let about = load(&repo, &repo.git(command)).await.about;
        assert_eq!(
            (&*about.title, &*about.description),
            (title, "Because.\n\nAnd so."),
            "{command}"
        );
        assert_eq!(about.author.as_deref(), Some("Test Author"));
    }
}
