//! The user's git settings change nothing and run nothing.

use std::process::Command;

use crate::scratch::{Scratch, listing, load_from, numbered_lines};

/// `../tool` records that it ran.
const PERSONAL: &str = "[color]\nui = always\n[core]\npager = ../tool\nfsmonitor = ../tool\nquotepath = false
abbrev = 20\nbigFileThreshold = 1\n[diff]\nexternal = ../tool\nnoprefix = true\ncontext = 0\nrenames = false
algorithm = patience\nrelative = true\norderFile = missing\n[diff \"x\"]\ntextconv = ../tool\ncommand = ../tool
[filter \"x\"]\nclean = ../tool\nsmudge = ../tool\nprocess = ../tool\nrequired = true\n[log]\nshowSignature = true
[i18n]\nlogOutputEncoding = UTF-16\n[gpg]\nprogram = ../tool\n";

const TARGETS: [&str; 4] = ["", "--staged", "main~..main", "HEAD"];

fn busy_repository() -> Scratch {
    let long = numbered_lines(30);
    let repo = Scratch::with(&[
        (".gitattributes", "* diff=x filter=x\n"),
        ("año", &long),
        ("old", "old\n"),
    ]);
    repo.git("mv old new");
    repo.commit("Second", &[("año", &long.replace("line 9", "nine"))]);
    repo.sh("echo staged >>año; git add .; echo more >>año; echo u >untracked
        printf '#!/bin/sh\ntouch \"$0.ran\"\n' >../tool; chmod +x ../tool");
    repo
}

#[tokio::test]
async fn the_repositorys_own_settings_change_nothing_and_run_nothing() {
    let repo = busy_repository();
    let mut plain = Vec::new();
    for target in TARGETS {
        plain.push(repo.load(target).await);
    }
    repo.write("../personal", PERSONAL);
    repo.sh("git replace HEAD HEAD~; cat ../personal >>.git/config; echo '* -diff' >.git/info/attributes
        ln -s ../../../tool .git/hooks/post-index-change");
    for (target, plain) in TARGETS.into_iter().zip(plain) {
        let loaded = repo.load(target).await;
        assert_eq!((loaded.patch, loaded.change), (plain.patch, plain.change), "{target}");
    }
    assert!(!repo.root.join("../tool.ran").exists());
}

#[tokio::test]
async fn a_change_cannot_call_its_text_binary() {
    let repo = Scratch::with(&[("a.rs", "a\n")]);
    repo.sh("echo '*.rs binary' >.gitattributes; echo '*.py -diff' >>.gitattributes; echo b >a.rs; echo c >c.py");
    for (target, then) in [("", "add ."), ("--staged", "commit -m Hide"), ("HEAD", "status")] {
        let change = repo.load(target).await.change;
        assert_eq!(
            change.files.iter().filter(|file| !file.hunks.is_empty()).count(),
            3,
            "{target}"
        );
        assert_eq!(change.rules.attributes, [], "{target}");
        repo.git(then);
    }
}

/// A process cannot safely change its own environment, so the test starts itself with another.
#[tokio::test]
async fn of_the_environment_only_the_index_and_the_ignore_file_count() {
    if let Some(root) = std::env::var_os("REPOSITORY_UNDER_TEST") {
        let loaded = load_from(root.as_ref(), "").await.unwrap();
        assert_eq!(loaded.patch, std::fs::read("../expected").unwrap());
        assert_eq!(
            listing(&load_from(root.as_ref(), "--staged").await.unwrap()),
            ["added untracked"]
        );
        return;
    }
    let repo = busy_repository();
    repo.write("../expected", repo.load("").await.patch);
    repo.write("../.gitconfig", format!("{PERSONAL}[core]\nexcludesFile = ~/ignored\n"));
    repo.sh("echo '*.secret' >../ignored; touch key.secret
        export GIT_INDEX_FILE=.git/next-index; git read-tree HEAD; git add untracked");
    let output = Command::new(std::env::current_exe().unwrap())
        .arg("of_the_environment_only_the_index_and_the_ignore_file_count")
        .current_dir(&repo.root)
        .env("REPOSITORY_UNDER_TEST", &repo.root)
        .env("HOME", repo.root.parent().unwrap())
        .env_remove("GIT_CONFIG_GLOBAL")
        .env("TMPDIR", &repo.root)
        .envs([
            ("GIT_EXTERNAL_DIFF", "../tool"),
            ("GIT_DIFF_OPTS", "-u0"),
            ("GIT_INDEX_FILE", ".git/next-index"),
        ])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
    assert!(!repo.root.join("../tool.ran").exists());
}
