use super::*;
use crate::change::Document;
use crate::diff::FileStatus;
use crate::plan::PlannedBundle;
use crate::report::FileSummary;

fn read(place: &str, text: &str, paths: &[&str]) -> (Owners, Option<String>) {
    Owners::read(&Document { path: place.into(), text: text.into() }, paths)
}

#[track_caller]
fn check(place: &str, text: &str, expected: &[(&str, &str)]) -> Option<String> {
    let (owners, warning) = read(place, text, &Vec::from_iter(expected.iter().map(|it| it.0)));
    for (path, teams) in expected {
        assert_eq!(owners.of(path).join(" "), *teams, "{path} under {text:?}");
    }
    warning
}

#[test]
fn patterns_match_as_on_github() {
    let cases: [(&str, &[&str], &[&str]); 15] = [
        ("*", &["a", "a/b/.c"], &[]),
        ("*.js", &["a.js", "x/y/a.js"], &["a.jsx", "a.JS", "ajs"]),
        ("/build/logs/", &["build/logs/a", "build/logs/x/a"], &["x/build/logs/a", "build/logs"]),
        ("docs/*", &["docs/a.md"], &["docs/x/a.md", "x/docs/a.md"]),
        ("/*", &["a"], &["x/a"]),
        ("apps/", &["apps/a", "x/apps/y/a"], &["apps", "myapps/a"]),
        ("**/logs", &["logs/a", "x/y/logs/z/a"], &["blogs/a"]),
        ("/apps/github", &["apps/github", "apps/github/a"], &["apps/github2"]),
        ("a/**/b", &["a/b", "a/x/y/b"], &["ab"]),
        ("a/**", &["a/b/c"], &["a", "x/a/b"]),
        ("app/[id]/", &["app/[id]/a"], &["app/i/a"]),
        (r"my\ año/?.c", &["my año/a.c"], &["my año/ab.c"]),
        ("C#/", &["C#/a"], &["C/a"]),
        ("./src/", &["src/a"], &["x/src/a"]),
        ("Dockerfile.*", &["x/Dockerfile.dev"], &["Dockerfiles"]),
    ];
    for (pattern, hits, misses) in cases {
        let hits = hits.iter().map(|it| (*it, "@a"));
        let expected: Vec<_> = hits.chain(misses.iter().map(|it| (*it, UNOWNED))).collect();
        assert_eq!(check("CODEOWNERS", &format!("{pattern} @a"), &expected), None);
    }
}

#[test]
fn the_last_line_wins_however_the_file_was_saved_and_a_broken_one_is_skipped() {
    let text = "* @Acme/All # everyone\n\n  /pay/\t@acme/pay, ann@example.com#too\n/pay/free\n\
                /pay/ nobody\n!/pay/x @b\n# /pay/ @c\n";
    let expected =
        [("a", "@acme/all"), ("pay/x", "@acme/pay ann@example.com"), ("pay/free/a", UNOWNED)];
    for ending in ["\n", "\r\n", "\r", " \u{a0}\n"] {
        let text = format!("\u{feff}{}", text.replace('\n', ending));
        let warning = check("docs/CODEOWNERS", &text, &expected).unwrap();
        assert!(warning.starts_with("docs/CODEOWNERS: skipped line 5, and 1 more."), "{warning}");
    }
}

#[test]
fn on_gitea_every_expression_that_matches_adds_its_owners() {
    let text = r".*\\.go @go # a comment
                 web/.* @acme/web ann
                 !(web|cmd)/.* @rest
                 docs?/with\ space @docs
                 ( @broken";
    let expected = [
        ("cmd/a.go", "@go"),
        ("cmd/ago", UNOWNED),
        ("web/x/a.go", "@acme/web @ann @go"),
        ("x/web/a", "@rest"),
        ("doc/with space", "@docs @rest"),
    ];
    for place in [".gitea/CODEOWNERS", "CODEOWNERS"] {
        assert!(check(place, text, &expected).unwrap().contains("line 5."));
    }
    check(".github/CODEOWNERS", ".* @a", &[(".env", "@a"), ("env", UNOWNED)]);
    check("CODEOWNERS", "* @a\n.* @b", &[(".env", "@b"), ("env", "@a")]);
}

#[test]
fn the_shares_follow_the_lines_that_are_read_and_add_up_exactly() {
    let files = [("a", 30), ("both", 20), ("free", 10), ("unread", 1000)];
    let mut plan = Plan {
        owners: read("CODEOWNERS", "a @a\nboth @a @b\nunread @c", &files.map(|it| it.0)).0,
        bundles: vec![PlannedBundle {
            paths: ["a", "both", "free"].map(Into::into).into(),
            passes: vec!["security".into()],
        }],
        ..Plan::default()
    };
    plan.change.files.extend(files.map(|(path, lines)| FileSummary {
        path: path.into(),
        old_path: None,
        status: FileStatus::Modified,
        added: Some(lines),
        deleted: Some(0),
    }));
    let shares = Shares::of(&plan);
    assert_eq!(Vec::from_iter(shares.teams()), [UNOWNED, "@a", "@b"]);
    let mut calls = 0;
    for seed in 0..600 {
        assert_eq!(shares.split(600, seed), [100, 400, 100]);
        for amount in [0, 1, seed, 1 << 48] {
            assert_eq!(shares.split(amount, seed).iter().sum::<u64>(), amount);
        }
        calls += shares.split(1, seed)[1];
    }
    assert!((390..410).contains(&calls), "{calls}");
}
