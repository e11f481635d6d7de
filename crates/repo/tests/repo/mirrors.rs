//! What a mirror gives for a range or a pull request, and what it asks of the server.

use std::fs;
use std::process::Command;

use conclave_core::change::{Change, Limits};
use conclave_repo::{Loaded, Wanted};

use crate::forge::{Forge, pull_request, range};
use crate::scratch::{Scratch, listing, load_from};

/// Each fetch opens with a request, lists refs unless it has only ids, and asks for a pack.
const REQUESTS_WHEN_COLD: usize = 6;

fn settings(loaded: &Loaded) -> Option<&str> {
    loaded.change.rules.settings.as_ref()?.text.as_deref().ok()
}

#[tokio::test]
async fn a_range_is_the_same_as_in_a_checkout_with_or_without_filters() {
    for is_old in [false, true] {
        let forge = Forge::start();
        let repo = &forge.repo;
        repo.git(&["switch", "main"]);
        repo.write("docs/habits.md", "Be brief.\n").write("src/.gitattributes", "*.pb binary\n");
        std::os::unix::fs::symlink("docs/habits.md", repo.path().join("AGENTS.md")).unwrap();
        repo.write("Cargo.toml", "[package]\n").write("old.txt", "moved\n").commit("Add rules");
        repo.git(&["switch", "-c", "wide"]);
        repo.git(&["mv", "old.txt", "new.txt"]);
        repo.write("Cargo.toml", "[workspace]\n").write("src/é b.rs", "fn b() {}\n");
        repo.write("logo.png", b"\0\x01").commit("Change much");
        let submodule = format!("160000,{},vendor", "1".repeat(40));
        repo.git(&["update-index", "--add", "--cacheinfo", &submodule]);
        repo.git(&["commit", "-m", "Add a submodule"]);
        if is_old {
            forge.server.act_old();
        }
        let remote = forge.load(&range("main", "wide")).await;
        let local = load_from(repo.path(), "main..wide").await.unwrap();
        assert_eq!(remote.change.rules.guidelines[0].text, "Be brief.\n");
        assert_eq!(Change { origin: local.change.origin.clone(), ..remote.change }, local.change);
        assert_eq!((remote.patch, remote.what), (local.patch, local.what));
    }
}

#[tokio::test]
async fn every_kind_of_name_leads_to_its_commit() {
    let forge = Forge::start();
    forge.repo.git(&["tag", "--annotate", "-m", "Release", "v1"]);
    forge.repo.git(&["switch", "main"]);
    let upper = forge.head.to_uppercase();
    let names = [
        ("feature", Some("feature")),
        ("refs/heads/feature", Some("feature")),
        ("v1", None),
        ("refs/tags/v1", None),
        (&upper, None),
    ];
    for (name, branch) in names {
        let wanted = Wanted::Range { base: None, head: name.to_owned() };
        let about = forge.load(&wanted).await.change.about;
        assert_eq!(about.base.as_ref(), Some(&forge.base), "{name}");
        assert_eq!(about.head.as_ref(), Some(&forge.head), "{name}");
        assert_eq!(about.head_branch.as_deref(), branch, "{name}");
    }
}

#[tokio::test]
async fn a_pull_request_follows_a_force_push_unless_its_head_is_given() {
    let forge = Forge::start();
    forge.repo.git(&["update-ref", "refs/pull/7/head", "HEAD"]);
    assert_eq!(forge.load(&pull_request(None)).await.change.head["a.txt"], "two\n");
    forge.repo.git(&["reset", "--hard", "main"]);
    let unseen = forge.repo.write("a.txt", "three\n").commit("Count again");
    forge.repo.git(&["reset", "--hard", "main"]);
    forge.repo.write("a.txt", "four\n").commit("Count once more");
    forge.repo.git(&["update-ref", "refs/pull/7/head", "HEAD"]);
    let heads = [(None, "four\n"), (Some(&*forge.head), "two\n"), (Some(&unseen), "three\n")];
    for (head, text) in heads {
        assert_eq!(forge.load(&pull_request(head)).await.change.head["a.txt"], text);
    }
}

#[tokio::test]
async fn a_head_that_is_not_served_by_id_comes_through_its_pull_request() {
    let forge = Forge::start();
    forge.server.act_old();
    forge.repo.write("a.txt", "three\n").commit("Count further");
    forge.repo.git(&["update-ref", "refs/pull/7/head", "HEAD"]);
    assert_eq!(forge.load(&pull_request(Some(&forge.head))).await.change.head["a.txt"], "two\n");
}

#[tokio::test]
async fn the_diff_starts_at_the_merge_base_and_the_rules_come_from_the_tip() {
    let forge = Forge::start();
    forge.repo.write(".conclave.yml", "the author's\n").commit("Loosen the rules");
    forge.repo.git(&["update-ref", "refs/pull/7/head", "HEAD"]);
    assert_eq!(settings(&forge.load(&pull_request(None)).await), Some("first\n"));
    forge.repo.git(&["switch", "main"]);
    forge.repo.write(".conclave.yml", "second\n").write("b.txt", "b\n").commit("Move on");
    let local = load_from(forge.repo.path(), "main..feature").await.unwrap();
    // A tag must not stand in for the branch of the same name.
    forge.repo.git(&["tag", "main", "feature"]);
    for loaded in [forge.load(&pull_request(None)).await, local] {
        assert_eq!(listing(&loaded), ["modified .conclave.yml", "modified a.txt"]);
        assert_eq!(loaded.change.about.base.as_ref(), Some(&forge.base));
        assert_eq!(settings(&loaded), Some("second\n"));
    }
}

#[tokio::test]
async fn three_thousand_files_come_in_one_batch_and_a_change_past_the_limit_in_none() {
    let forge = Forge::start();
    for number in 0..3000 {
        forge.repo.write(&format!("src/{}/{number}.txt", number % 50), format!("{number}\n"));
    }
    forge.repo.commit("Add many");
    let (wanted, limits) = (range("main", "feature"), Limits { files: 100, ..Limits::default() });
    let refused = forge.mirrors().load(&forge.remote("acme/shop"), None, &wanted, &limits).await;
    assert!(refused.unwrap_err().is_too_large());
    assert_eq!(forge.cached(".pack").len(), 1);
    let before = forge.server.requests();
    let change = forge.load(&wanted).await.change;
    assert_eq!((change.files.len(), change.head.len()), (3001, 3001));
    assert!(forge.server.requests() - before <= REQUESTS_WHEN_COLD);
}

#[tokio::test]
async fn only_what_the_change_needs_is_fetched() {
    let forge = Forge::start();
    forge.repo.git(&["tag", "--annotate", "-m", "Release", "v1"]);
    forge.repo.git(&["switch", "-c", "other"]);
    forge.repo.commit("Elsewhere");
    forge.load(&range("main", "feature")).await;
    assert!(forge.server.requests() <= REQUESTS_WHEN_COLD);
    let mut list = Command::new("git");
    list.arg("--git-dir").arg(forge.git_dir());
    let held = list.args(["cat-file", "--batch-all-objects", "--batch-check"]).output().unwrap();
    let held = String::from_utf8(held.stdout).unwrap();
    let names =
        [("main:a.txt", true), ("main:untouched.txt", false), ("other", false), ("v1", false)];
    for (name, is_held) in names {
        assert_eq!(held.contains(forge.repo.git(&["rev-parse", name]).trim()), is_held, "{name}");
    }
}

#[tokio::test]
async fn held_ids_need_no_network_but_only_in_the_mirror_that_fetched_them() {
    let forge = Forge::start();
    let cold = forge.load(&range("main", "feature")).await;
    let requests = forge.server.requests();
    assert_eq!(forge.load(&forge.ids()).await.patch, cold.patch);
    assert_eq!(forge.server.requests(), requests);
    conclave_standins::GitRepo::create(&forge.served("acme/other"));
    let other = forge.remote("acme/other");
    let outcome = forge.mirrors().load(&other, None, &forge.ids(), &Limits::default()).await;
    assert!(outcome.unwrap_err().to_string().contains("no such branch, tag, commit"));
}

#[tokio::test]
async fn a_bare_repository_with_sha256_ids_is_loaded_by_name_and_by_id() {
    let (forge, repo) = (Forge::start(), Scratch::folder());
    repo.git("init -b main --object-format=sha256");
    repo.commit("First", &[("a.txt", "one\n")]);
    repo.git("switch -c feature");
    repo.commit("Second", &[("a.txt", "two\n")]);
    fs::rename(repo.root.join(".git"), forge.served("acme/long.git")).unwrap();
    let (mirrors, remote) = (forge.mirrors(), forge.remote("acme/long"));
    let load = async |wanted| mirrors.load(&remote, None, &wanted, &Limits::default()).await;
    let change = load(range("main", "feature")).await.unwrap().change;
    assert_eq!(change.head["a.txt"], "two\n");
    let by_id = range(&change.about.base.unwrap(), &change.about.head.unwrap());
    assert_eq!(load(by_id).await.unwrap().change.files, change.files);
}
