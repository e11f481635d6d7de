//! Which change each target names.

use conclave_core::change::Limits;
use conclave_repo::{Target, load, working_root};

use crate::scratch::{Scratch, listing, load_from, numbered_lines};

/// On `feature`, two commits past a fork from which `main` has also moved on.
fn forked() -> Scratch {
    let repo = Scratch::with(&[("src/a.rs", "a\n"), ("src/b.rs", "b\n")]);
    repo.git("branch feature");
    repo.commit("Move on", &[("src/b.rs", "b2\n")]);
    repo.git("checkout feature");
    repo.commit("Edit a", &[("src/a.rs", "a2\n")]);
    repo.commit("Add c\n\nBecause.", &[("c", "c\n")]);
    repo
}

const BRANCH: [&str; 2] = ["added c", "modified src/a.rs"];

#[tokio::test]
async fn a_branch_starts_at_the_merge_base_however_it_is_named() {
    let repo = forked();
    for target in ["main..feature", "main...feature", "main..HEAD", "main..", "feature", ""] {
        let loaded = repo.load(target).await;
        assert_eq!(listing(&loaded), BRANCH, "{target}");
        let about = loaded.change.about;
        assert_eq!((&*about.title, &*about.description), ("feature", "- Edit a\n- Add c"));
        assert_eq!(about.base, Some(repo.git("rev-parse main~")));
        assert_eq!(about.head, Some(repo.git("rev-parse feature")));
        assert_eq!(about.base_branch.as_deref(), Some("main"));
    }
    repo.git("checkout --detach");
    assert_eq!(repo.files("").await, BRANCH);
    assert_eq!(repo.load("").await.what, "main..HEAD");
}

#[tokio::test]
async fn a_commit_is_compared_with_its_first_parent() {
    let repo = forked();
    repo.git("tag -a v1 -m Release");
    for target in ["HEAD", "v1", "feature~0", &repo.git("rev-parse --short HEAD")] {
        let loaded = repo.load(target).await;
        assert_eq!(listing(&loaded), ["added c"], "{target}");
        let about = loaded.change.about;
        assert_eq!((&*about.title, &*about.description), ("Add c", "Because."));
        assert_eq!(about.author.as_deref(), Some("Test Author"));
    }
    assert_eq!(repo.files("main~").await, ["added src/a.rs", "added src/b.rs"]);
    repo.git("checkout main; git merge feature -m Merge");
    for target in ["HEAD", "main", ""] {
        assert_eq!(repo.files(target).await, BRANCH, "{target}");
    }
}

#[tokio::test]
async fn the_default_branch_is_the_remotes_or_has_a_usual_name() {
    let repo = forked();
    for name in ["master", "trunk"] {
        repo.git(&format!("checkout @{{-1}}; git branch -m {name}; git checkout feature"));
        assert_eq!(repo.load("").await.what, format!("{name}..feature"));
    }
    repo.git("branch -m trunk stable");
    assert!(repo.error("feature").await.contains("no default branch"));
    assert_eq!(repo.files("").await, ["added c"]);
    repo.git("update-ref refs/remotes/origin/stable stable");
    repo.git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/stable");
    assert_eq!(repo.load("").await.what, "origin/stable..feature");
}

#[tokio::test]
async fn a_stale_copy_of_the_default_branch_adds_nothing() {
    let repo = forked();
    repo.git("rebase main; git update-ref refs/remotes/origin/main main~");
    assert_eq!(repo.files("").await, BRANCH);
    repo.git("update-ref refs/remotes/origin/main main; git branch -f main main~");
    assert_eq!(repo.files("").await, BRANCH);
}

#[tokio::test]
async fn a_missing_merge_base_is_refused_with_its_cure() {
    let repo = forked();
    let clone = Scratch::folder();
    clone.git(&format!("clone --depth 1 --no-single-branch 'file://{}' .", repo.root.display()));
    for target in ["origin/main..HEAD", "HEAD", ""] {
        assert!(clone.error(target).await.contains("--unshallow"), "{target}");
    }
    clone.git("fetch --deepen 2");
    assert_eq!(clone.files("origin/main..HEAD").await, BRANCH);
    repo.git("checkout --orphan pages; git commit -m Pages");
    assert!(repo.error("main..pages").await.contains("unrelated"));
}

#[tokio::test]
async fn a_subfolder_a_linked_worktree_and_a_bare_clone_see_the_same_change() {
    let repo = forked();
    repo.git("worktree add --detach ../linked; git clone --bare . ../bare");
    for dir in ["src", "../linked/src", "../bare"] {
        assert_eq!(
            listing(&load_from(&repo.root.join(dir), "main..feature").await.unwrap()),
            BRANCH
        );
    }
    repo.write("../linked/new", "new\n");
    assert_eq!(
        listing(&load_from(&repo.root.join("../linked/src"), "").await.unwrap()),
        ["added new"]
    );
    assert_eq!(working_root(&repo.root.join("src")).await, repo.root);
}

#[tokio::test]
async fn a_sha256_repository_is_read() {
    let repo = Scratch::folder();
    repo.git("init -b main --object-format=sha256");
    repo.commit("First", &[("src/a", "a\n"), ("empty", "")]);
    assert_eq!(repo.load("HEAD").await.change.head["src/a"], "a\n");
    repo.write("b", "b\n");
    assert_eq!(repo.files("").await, ["added b"]);
}

#[tokio::test]
async fn a_wrong_target_is_refused_by_kind() {
    let repo = forked();
    for target in ["12", "#12", "owner/repo#12", "https://example.com/owner/repo/pull/12"] {
        assert!(repo.error(target).await.contains("not supported yet"), "{target}");
    }
    for target in ["nope", "main..nope", "--all", "main..-p", "^main", "HEAD:c", "src/a.rs", "a\nb"]
    {
        assert!(repo.error(target).await.contains("is no commit"), "{target}");
    }
    repo.git("branch 12");
    assert_eq!(repo.files("12").await, BRANCH);
    assert!(Scratch::folder().error("").await.contains("--diff"));
}

#[tokio::test]
async fn a_change_past_a_limit_is_refused_by_name() {
    let repo = forked();
    repo.write("big", numbered_lines(50_000));
    repo.write("small", "x\n");
    let cases = [
        (Limits { diff_bytes: 2000, ..Limits::default() }, "limit of 2,000 bytes"),
        (Limits { files: 1, ..Limits::default() }, "more files than the limit of 1"),
    ];
    for (limits, message) in cases {
        let error = load(&repo.root, &Target::Default, &limits).await.unwrap_err();
        assert!(error.is_too_large() && error.to_string().contains(message), "{error}");
    }
}

#[tokio::test]
async fn a_partial_clone_is_not_fetched_into() {
    let repo = forked();
    repo.git("config uploadpack.allowFilter true");
    let clone = Scratch::folder();
    clone.git(&format!("clone --filter=blob:none 'file://{}' .", repo.root.display()));
    assert!(clone.error("HEAD~").await.contains("partial clone"));
    clone.git("diff HEAD~2 HEAD~");
    assert_eq!(clone.files("HEAD~").await, ["modified src/a.rs"]);
}

#[test]
fn loading_can_move_between_threads() {
    let (repo, limits) = (forked(), Limits::default());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let root = repo.root.clone();
    let task = runtime.spawn(async move {
        let loaded = load(&root, &Target::Default, &limits).await?;
        conclave_repo::load_patch(&root, loaded.patch, &limits).await
    });
    assert_eq!(listing(&runtime.block_on(task).unwrap().unwrap()), BRANCH);
}
