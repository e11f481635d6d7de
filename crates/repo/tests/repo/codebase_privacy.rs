//! What no lookup may reveal.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use conclave_core::change::MASK;
use conclave_core::codebase::Scope;
use conclave_core::finding::Side;
use conclave_repo::Cache;

use crate::asking::{Asker, assert_refused, assert_says, scope};
use crate::forge::files_under;
use crate::scratch::Scratch;

fn token() -> String {
    let mut random = fastrand::Rng::with_seed(3);
    format!("ghp_{}", (0..36).map(|_| random.alphanumeric()).collect::<String>())
}

#[tokio::test]
async fn a_private_file_is_out_of_reach_by_every_route() {
    let hidden = ["vault/a.py", "moved.py", ".env", "tls/site.pem", "id_rsa"];
    let repo = Scratch::with(&hidden.map(|path| (path, "def classified():\n    classified()\n")));
    repo.commit(
        "More",
        &[(".env.example", "A=\n"), (&format!("{}.py", token()), "classified()\n")],
    );
    let code = Asker::open(Scope {
        ignore: vec!["vault/".into()],
        private: vec!["moved.py".into()],
        overlay: [("vault/b.py".into(), Some("classified()\n".into()))].into(),
        ..scope(&repo).await
    })
    .await;
    for side in [Side::New, Side::Old] {
        for path in hidden.into_iter().chain(["vault/b.py", "./vault/a.py", "vault//a.py", "vault"])
        {
            let answer = code.side(path, side).await;
            assert!(answer.starts_with("Refused") && !answer.contains("classified"), "{answer}");
            assert_eq!(code.parses(path, 1, "x").await, "None");
        }
    }
    assert_eq!(code.read(".").await, "This folder holds: .env.example");
    assert_says(&code.read("a.py").await, "nearest paths are: .env.example.");
    assert_says(&code.search("classified", None).await, "No line matches in 1 file.");
    assert_says(&code.definition("classified").await, "No source file mentions");
    assert_says(&code.references("classified").await, "No use");
}

#[tokio::test]
async fn a_right_guess_at_a_secret_gets_the_answer_of_a_wrong_one() {
    let (right, wrong) = (token(), token().to_lowercase());
    let text = format!("key = \"{right}\"\nuse(key)\n");
    let repo = Scratch::with(&[("a.py", &text)]);
    let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    repo.write("wide.py", wide);
    repo.commit("Wide", &[]);
    let code = Asker::open(scope(&repo).await).await;
    for path in ["a.py", "wide.py"] {
        assert_eq!(code.lines(path, 1, 1).await, format!("{path}:1\nkey = \"{MASK}\"\n"));
    }
    let mut answers = Vec::new();
    for guess in [right, wrong] {
        let all = [
            code.search(&guess[..12], None).await,
            code.search(&format!("{guess}|masked"), None).await,
            code.definition(&guess).await,
            code.references(&guess).await,
            code.references(&format!("{guess}.key")).await,
        ];
        answers.push(all.map(|answer| answer.replace(&guess, "GUESS")));
    }
    assert_eq!(answers[0], answers[1]);
}

#[tokio::test]
async fn only_regular_text_files_of_the_repository_are_read() {
    let repo =
        Scratch::with(&[("src/a.rs", "a\n"), ("blob", "\0\0\0"), ("big", &"a\n".repeat(1 << 20))]);
    repo.sh("ln -s src/a.rs link; ln -s src folder; git add -A");
    repo.git(&format!(
        "update-index --add --cacheinfo 160000,{},lib; git commit -m Odd",
        "1".repeat(40)
    ));
    let code = Asker::open(scope(&repo).await).await;
    for (path, cause) in [
        (&*repo.root.join("src/a.rs").display().to_string(), "absolute"),
        ("src/../src/a.rs", "`..`"),
        (".GIT/config", "git's own"),
        ("link", "symbolic link"),
        ("folder/a.rs", "`folder` is a symbolic link"),
        ("lib/a.rs", "submodule"),
        ("blob", "binary"),
        ("big", "too large"),
        ("src/a.rs\nHEAD", "control character"),
        (&"a/".repeat(5000), "too long"),
        ("source/a.rs", "nearest paths are: src/a.rs, "),
    ] {
        assert_refused(&code.read(path).await, cause);
    }
    assert_eq!(code.read("./src/a.rs").await, "src/a.rs:1\na\n");
}

#[tokio::test]
async fn the_cache_holds_no_code_and_serves_the_next_reader() {
    let repo =
        Scratch::with(&[("a.py", "def distinctive():\n    pass\n"), ("b.py", "distinctive()\n")]);
    let (scope, folder) = (scope(&repo).await, repo.root.with_file_name("cache"));
    let ask = async |folder: &std::path::Path| {
        let code = Asker::cached(scope.clone(), &Cache::in_folder(folder.to_owned())).await;
        code.definition("distinctive").await + &code.references("distinctive").await
    };
    let cold = ask(&folder).await;
    assert_says(&cold, "b.py:1\n");
    let [log] = &files_under(&folder)[..] else { panic!("one file for one repository") };
    let kept = fs::read(log).unwrap();
    assert!(!String::from_utf8_lossy(&kept).contains("distinctive"));
    assert_eq!([&folder, log].map(|it| it.metadata().unwrap().permissions().mode() & 0o77), [0, 0]);
    assert_eq!(ask(&folder).await, cold);
    assert_eq!(fs::read(log).unwrap(), kept, "nothing was worked out again");
    fs::write(log, "damaged").unwrap();
    assert_eq!(ask(&folder).await, cold);
    assert_eq!(ask(&log.join("no folder can be here")).await, cold);
}
