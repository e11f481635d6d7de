//! The texts and the rules that come with a change.

use conclave_core::change::{Document, Limits, SettingsOrigin};
use conclave_repo::{read_settings, read_settings_file};

use crate::scratch::{Scratch, listing, numbered_lines};

fn paths(documents: &[Document]) -> Vec<&str> {
    documents.iter().map(|document| document.path.as_str()).collect()
}

#[tokio::test]
async fn odd_files_are_all_accounted_for() {
    let repo = Scratch::with(&[("src/util.rs", &numbered_lines(400)), ("src/guard.rs", "guard\n")]);
    repo.git("mv src/util.rs src/text.rs; git rm src/guard.rs");
    repo.write("legacy/menu.c", b"one\ncaf\xe9\n");
    repo.write("logo.png", b"\x89PNG\0");
    repo.commit(
        "Odd",
        &[
            ("docs/año 2.md", "x\n"),
            ("tab\tand\nnewline", "y\n"),
            ("big", &numbered_lines(120_000)),
        ],
    );
    let loaded = repo.load("HEAD").await;
    let expected = [
        "added big",
        "added docs/año 2.md",
        "added legacy/menu.c",
        "added logo.png",
        "deleted src/guard.rs",
        "renamed src/text.rs",
        "added tab\tand\nnewline",
    ];
    assert_eq!(listing(&loaded), expected);
    let change = loaded.change;
    assert_eq!(change.files[2].added_lines().last(), Some((2, "caf\u{fffd}")));
    assert!(change.files[3].binary && change.files[5].hunks.is_empty());
    let with_text: Vec<_> = change.head.keys().collect();
    assert_eq!(with_text, ["docs/año 2.md", "legacy/menu.c", "src/text.rs", "tab\tand\nnewline"]);
}

#[tokio::test]
async fn settings_are_found_in_any_letter_case() {
    let repo = Scratch::with(&[(".Conclave.YML", "ignore: [a]\n")]);
    repo.write("a", "a\n");
    for (target, then) in [("", "add a; git commit -m Add"), ("HEAD", "status")] {
        let settings = repo.load(target).await.change.rules.settings.unwrap();
        assert_eq!(settings.text.as_deref(), Ok("ignore: [a]\n"), "{target}");
        repo.git(then);
    }
}

#[tokio::test]
async fn manifests_come_with_their_past_and_their_lockfiles() {
    let repo = Scratch::with(&[
        ("web/app/package.json", "old\n"),
        ("yarn.lock", "y\n"),
        ("web/bun.lock", "b\n"),
        ("other/go.sum", "g\n"),
    ]);
    repo.sh("echo new >web/app/package.json; rm web/bun.lock");
    for (target, then) in [("", "add ."), ("--staged", "commit -m Bump"), ("HEAD", "status")] {
        let change = repo.load(target).await.change;
        assert_eq!(change.base.into_values().collect::<Vec<_>>(), ["old\n", "b\n"], "{target}");
        assert_eq!(Vec::from_iter(change.lockfiles), ["yarn.lock"], "{target}");
        repo.git(then);
    }
}

#[tokio::test]
async fn rules_come_from_before_the_change() {
    let names = [
        ".conclave.yml",
        "Agents.md",
        ".github/contributing.md",
        ".gitattributes",
        "src/.gitattributes",
        "other/.gitattributes",
    ];
    let repo = Scratch::with(&names.map(|name| (name, name)));
    for name in &names[..5] {
        repo.write(name, "edited");
    }
    let cases = [
        ("", "edited", SettingsOrigin::WorkingDirectory),
        ("HEAD", names[0], SettingsOrigin::BaseCommit),
    ];
    for (target, text, origin) in cases {
        let rules = repo.load(target).await.change.rules;
        let settings = rules.settings.unwrap();
        assert_eq!((settings.text.as_deref(), settings.origin), (Ok(text), origin));
        assert_eq!(paths(&rules.guidelines), names[1..3]);
        assert_eq!(paths(&rules.attributes), names[3..5]);
        assert!(rules.guidelines.iter().chain(&rules.attributes).all(|it| it.text == it.path));
        repo.commit("Edit", &[]);
    }
}

#[tokio::test]
async fn a_linked_guideline_is_neither_a_duplicate_nor_an_escape() {
    let repo =
        Scratch::with(&[("AGENTS.md", "habits\n"), (".env", "KEY=1\n"), ("notes/how.md", "how\n")]);
    repo.sh("echo outside >../out.md; ln -s AGENTS.md CLAUDE.md; ln -s ../out.md REVIEW.md; ln -s .env CONTRIBUTING.md
        mkdir docs; ln -s ../notes/how.md docs/CONTRIBUTING.md");
    repo.commit("Link", &[]);
    repo.commit("Edit", &[("a", "a\n")]);
    let patch =
        conclave_repo::load_patch(&repo.root, Vec::new(), &Limits::default()).await.unwrap();
    for loaded in [repo.load("HEAD").await, patch] {
        assert_eq!(paths(&loaded.change.rules.guidelines), ["AGENTS.md", "notes/how.md"]);
    }
}

#[tokio::test]
async fn settings_that_cannot_be_read_say_why() {
    let cases = [
        ("head -c 1048577 /dev/zero | tr '\\0' x >.conclave.yml", "limit of 1 MiB"),
        ("printf 'abc\\0' >.conclave.yml", "not text"),
        ("mkdir .conclave.yml; touch .conclave.yml/x", "not a file"),
        ("touch ../out; ln -s ../out .conclave.yml", "link"),
        ("ln -s .conclave.yml .conclave.yml", "link"),
    ];
    for (script, why) in cases {
        let repo = Scratch::with(&[(".conclave.yaml", "")]);
        repo.sh(script);
        repo.commit("Settings", &[]);
        repo.commit("Next", &[]);
        for settings in [
            read_settings(&repo.root, &Limits::default()),
            repo.load("HEAD").await.change.rules.settings,
        ] {
            assert!(settings.unwrap().text.unwrap_err().contains(why), "{script}");
        }
    }
    let missing = Scratch::folder().root.join("missing.yml");
    assert!(read_settings_file(&missing, SettingsOrigin::Chosen, &Limits::default()).text.is_err());
}
