//! The work tree and the index.

use crate::scratch::{Scratch, numbered_lines};

#[tokio::test]
async fn uncommitted_work_is_staged_unstaged_and_untracked_and_nothing_is_written() {
    let repo =
        Scratch::with(&[("a", "a\n"), ("b", "b\n"), ("same", "s\n"), (".gitignore", "*.log\n")]);
    repo.sh("echo staged >a; git add a; echo later >a; rm b; touch same empty x.log local
        echo local >.git/info/exclude; mkdir new; echo n >'new/[n] *'; echo i >intent; git add -N intent");
    let fingerprint = "find .git -type f -exec ls -l --full-time {} + | sort";
    let before = repo.sh(fingerprint);
    let expected = ["modified a", "deleted b", "added empty", "added intent", "added new/[n] *"];
    assert_eq!(repo.files("").await, expected);
    assert_eq!(repo.load("").await.change.head["a"], "later\n");
    assert_eq!(repo.files("--staged").await, ["modified a"]);
    assert_eq!(repo.load("--staged").await.change.head["a"], "staged\n");
    assert_eq!(repo.sh(fingerprint), before);
}

#[tokio::test]
async fn before_the_first_commit_every_file_is_new() {
    let repo = Scratch::unborn();
    assert!(repo.files("").await.is_empty());
    repo.sh("echo a >a; echo b >b; git add a");
    assert_eq!(repo.files("").await, ["added a", "added b"]);
    assert_eq!(repo.files("--staged").await, ["added a"]);
}

#[tokio::test]
async fn moves_and_changes_of_kind_are_seen_without_staging() {
    let long = numbered_lines(40);
    let repo = Scratch::with(&[
        ("old", &long),
        ("file", "f\n"),
        ("dir/x", "x\n"),
        ("link", "l\n"),
        ("run", "r\n"),
    ]);
    repo.sh("mv old new; rm -r file dir link; mkdir file; echo y >file/y; echo d >dir; ln -s new link; chmod +x run");
    let expected = [
        "added dir",
        "deleted dir/x",
        "deleted file",
        "added file/y",
        "type_changed link",
        "renamed new",
        "modified run",
    ];
    assert_eq!(repo.files("").await, expected);
    assert!(!repo.load("").await.change.head.contains_key("link"));
}

#[tokio::test]
async fn a_conflict_is_shown_in_the_work_tree_and_refused_in_the_index() {
    let repo = Scratch::with(&[("a", "a\n")]);
    repo.sh("git branch side; echo ours >a; git commit -am Ours; git checkout side; echo theirs >a
        git commit -am Theirs; git checkout main; ! git merge side");
    assert_eq!(repo.files("").await, ["modified a"]);
    assert!(repo.load("").await.change.head["a"].starts_with("<<<<<<<"));
    assert!(repo.error("--staged").await.contains("merge conflicts"));
}

#[tokio::test]
async fn other_repositories_count_only_as_submodule_commits() {
    let repo = Scratch::with(&[("a", "a\n")]);
    repo.sh("git init sub; git -C sub commit --allow-empty -m One; git add sub
        printf '[submodule \"sub\"]\npath = sub\nignore = all\n' >.gitmodules; git add .; git commit -m Sub
        git init nested; echo x >nested/x; echo dirty >sub/dirty; echo a2 >a");
    assert_eq!(repo.files("").await, ["modified a"]);
    repo.git("-C sub commit --allow-empty -m Two");
    assert_eq!(repo.files("").await, ["modified a", "modified sub"]);
    assert!(repo.load("").await.change.files[1].is_submodule());
}

#[tokio::test]
async fn a_checkout_in_another_form_does_not_look_modified() {
    let forms = [
        "git config core.autocrlf true; rm a; git checkout a; touch -d 2001-01-01 a",
        "git config core.filemode false; chmod +x a",
        "git update-index --split-index",
        "git sparse-checkout set --cone --sparse-index other",
    ];
    for form in forms {
        let repo = Scratch::with(&[("a", "a\nb\n"), ("dir/b", "b\n")]);
        repo.sh(form);
        repo.write("new", "new\n");
        assert_eq!(repo.files("").await, ["added new"], "{form}");
    }
}

#[tokio::test]
async fn an_lfs_file_is_changed_only_when_its_pointer_no_longer_fits() {
    let pointer = "version https://git-lfs.github.com/spec/v1\n\
        oid sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\nsize 3\n";
    let repo = Scratch::with(&[
        (".gitattributes", "*.dat filter=lfs\n"),
        ("same.dat", pointer),
        ("other.dat", pointer),
    ]);
    repo.sh("printf abc >same.dat; printf abd >other.dat; git config filter.lfs.clean false");
    assert_eq!(repo.files("").await, ["modified other.dat"]);
}
