//! Where a loaded change says that the rest of its code is.

use conclave_core::change::Limits;
use conclave_core::codebase::{Origin, Place, Scope};
use conclave_core::finding::Side;
use conclave_repo::load_patch;

use crate::asking::{Asker, assert_refused, assert_says, scope};
use crate::scratch::Scratch;

fn origin(repo: &Scratch, base: &str, head: Option<&str>) -> Option<Origin> {
    let id = |name| repo.git(&format!("rev-parse {name}"));
    let place = Place::Local { objects: repo.root.join(".git/objects") };
    Some(Origin { place, base: id(base), head: head.map(id) })
}

#[tokio::test]
async fn a_range_starts_at_its_merge_base_and_uncommitted_work_at_head() {
    let repo = Scratch::with(&[("a", "1\n")]);
    repo.git("switch -c side; git commit --allow-empty -m Side; git switch main");
    repo.commit("Go on", &[("a", "2\n")]);
    assert_eq!(repo.load("main..side").await.change.origin, origin(&repo, "main~", Some("side")));
    repo.sh("echo 3 >a; git add a");
    for target in ["", "--staged"] {
        assert_eq!(repo.load(target).await.change.origin, origin(&repo, "HEAD", None));
    }
    let unborn = Scratch::unborn();
    unborn.write("a", "1\n");
    assert_eq!(unborn.load("").await.change.origin, None);
}

#[tokio::test]
async fn a_patch_has_an_origin_only_if_a_modified_file_agrees() {
    let repo = Scratch::with(&[("a", "one\n")]);
    for (patch, belongs) in [
        ("--- a/a\n+++ b/a\n@@ -1 +1 @@\n-one\n+two\n", true),
        ("--- a/a\n+++ b/a\n@@ -1 +1 @@\n-uno\n+dos\n", false),
        ("--- a/a\n+++ b/a\n@@ -0,0 +1 @@\n+two\n", false),
        ("--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+two\n", false),
        ("--- a/b\n+++ /dev/null\n@@ -1 +0,0 @@\n-two\n", false),
    ] {
        let loaded = load_patch(&repo.root, patch.into(), &Limits::default()).await.unwrap();
        assert_eq!(
            loaded.change.origin,
            origin(&repo, "HEAD", None).filter(|_| belongs),
            "{patch}"
        );
    }
}

#[tokio::test]
async fn a_first_commit_is_read_with_either_hash() {
    for hash in ["sha1", "sha256"] {
        let repo = Scratch::folder();
        repo.git(&format!("init -b main --object-format={hash}"));
        repo.commit("First", &[("a", "1\n")]);
        let code = Asker::open(scope(&repo).await).await;
        assert_eq!(code.read("a").await, "a:1\n1\n");
        assert_refused(&code.side("a", Side::Old).await, "No file");
    }
}

#[tokio::test]
async fn the_overlay_lies_over_the_origin_or_stands_alone() {
    let repo = Scratch::with(&[("a.py", "old()\n"), ("b.py", "old()\n"), ("c.py", "old()\n")]);
    let overlay = [("a.py".into(), Some("new()\n".into())), ("b.py".into(), None)].into();
    let scope = Scope { origin: origin(&repo, "HEAD", None), overlay, ..Scope::default() };
    let code = Asker::open(scope.clone()).await;
    assert_eq!(code.references("new").await, "a.py:1\nnew()\n");
    assert_eq!(code.search("old", None).await, "c.py:1\nold()\n");
    assert_eq!(code.side("b.py", Side::Old).await, "b.py:1\nold()\n");
    let alone = Asker::open(Scope { origin: None, ..scope }).await;
    assert_eq!(alone.read("a.py").await, "a.py:1\nnew()\n");
    assert_says(&alone.search("old", None).await, "not the whole repository");
    assert_refused(&alone.side("a.py", Side::Old).await, "not at hand");
}

#[tokio::test]
async fn a_clone_that_lacks_a_file_has_the_others() {
    let repo = Scratch::with(&[("a.py", "tax(1)\n"), ("b.py", "tax(2)\n")]);
    let scope = scope(&repo).await;
    let id = repo.git("rev-parse HEAD:a.py");
    repo.sh(&format!("rm -f .git/objects/{}/{}", &id[..2], &id[2..]));
    let code = Asker::open(scope).await;
    assert_eq!(code.references("tax").await, "b.py:1\ntax(2)\n");
    assert_says(&code.search("tax", None).await, "Not searched: 1 file not fetched");
    assert_refused(&code.read("a.py").await, "partial clone");
}
