//! Manifests and lockfiles.

use conclave_checks::run;

use crate::{added, brief, patch, whole};

#[test]
fn only_a_version_with_no_bound_floats() {
    // The file, its text around the requirement, then floating and bounded requirements.
    let cases = [
        (
            "package.json",
            "{\"dependencies\": {\n\"a\": \"§\"}}",
            "*|latest|x|>=1|o/r|git+https://h/r#main",
            "^1.2.3|~1.2|1.x|>=1 <2|workspace:*|o/r#v1.2",
        ),
        (
            "Cargo.toml",
            "[dependencies]\na = §",
            "\"*\"|\">=1\"|{ git = \"u\" }|{ git = \"u\", branch = \"b\" }",
            "\"1\"|{ path = \"a\" }|{ workspace = true }|{ git = \"u\", tag = \"v1\" }",
        ),
        (
            "requirements.txt",
            "# x\n§",
            "a|a[b]>=1|git+https://h/o/r.git",
            "a==1.2|a~=1.2|a>=1,<2|-r b.txt|-e .",
        ),
        (
            "pyproject.toml",
            "[project]\ndependencies = [\"§\"]",
            "a|a>=1",
            "a==1.2; os_name == 'nt'",
        ),
        (
            "pyproject.toml",
            "[tool.poetry.dependencies]\n§",
            "a = \"*\"",
            "a = \"^1\"|python = \">=3.9\"",
        ),
        ("go.mod", "require (\nh.io/a §\n)", "latest|master", "v1.2.3 // indirect"),
        (
            "build.gradle",
            "dependencies {\nimplementation 'g:a§'\n}",
            ":+|:1.+|:latest.release|:[1.0,)",
            ":1.2|:$v|",
        ),
        (
            "pom.xml",
            "<dependency><groupId>g</groupId>\n<artifactId>a</artifactId>§</dependency>",
            "<version>LATEST</version>",
            "<version>1.2</version>|<!-- <version>LATEST</version> -->|",
        ),
        (
            "pubspec.yaml",
            "dependencies:\n  a:§",
            " any||\n    git: u",
            " ^1.0.0|\n    sdk: flutter",
        ),
        ("Podfile", "# x\npod 'A'§", "|, :git => 'u'", ", '~> 1.2'|, :path => '../a'"),
        (
            "Gemfile",
            "# x\ngem 'a'§",
            "|, '>= 1'|, require: false|, github: 'o/r'",
            ", '~> 1', '>= 1.2'|, git: 'u', tag: 'v1'",
        ),
    ];
    for (path, template, floating, bounded) in cases {
        for (requirements, expected) in [(floating, "floating-version:2"), (bounded, "")] {
            for text in requirements
                .split('|')
                .map(|requirement| added(&template.replace('§', requirement)))
            {
                assert_eq!(brief(&run(&whole(&[(path, &text)]), &[]).findings), expected, "{text}");
            }
        }
    }
}

#[test]
fn a_piece_of_a_manifest_raises_no_false_alarm() {
    let cases = [
        ("package.json", "  \"a\": \"^1.0.0\",\n+ \"b\": \"*\"\n }", "floating-version:21"),
        ("package.json", "+ \"node\": \">=18\"\n }", ""),
        ("package.json", " \"peerDependencies\": {\n+ \"b\": \"*\"", ""),
        ("Cargo.toml", " a = \"1\"\n+b = \"*\"", "floating-version:21"),
        ("pyproject.toml", "+requires-python = \">=3.9\"\n+  \"keyword\",", ""),
    ];
    for (path, text, expected) in cases {
        assert_eq!(brief(&run(&patch(20, &[(path, text)]), &[]).findings), expected, "{text}");
    }
}

#[test]
fn a_lockfile_has_to_follow_only_a_change_of_dependencies() {
    let gains = " {\"dependencies\": {\n+\"a\": \"^1.0.0\"\n }}";
    let cases = [
        ("package.json", gains, "yarn.lock", "lockfile-not-updated:2"),
        ("packages/a/package.json", gains, "pnpm-lock.yaml", "lockfile-not-updated:2"),
        ("examples/a/package.json", gains, "yarn.lock", ""),
        ("package.json", gains, "Cargo.lock", ""),
        ("package.json", " {\"scripts\": {\n+\"a\": \"1\"\n }}", "yarn.lock", ""),
        ("Cargo.toml", " [dependencies]\n-a = \"1\"", "Cargo.lock", "lockfile-not-updated:0"),
        ("Cargo.toml", " [dependencies]\n-a = \"1\"\n+a = { version = \"1.2\" }", "Cargo.lock", ""),
        (
            "Cargo.toml",
            " [dependencies]\n-a = \"1\"\n+a = \"2\"",
            "Cargo.lock",
            "lockfile-not-updated:2",
        ),
    ];
    for (path, text, lockfile, expected) in cases {
        let mut change = whole(&[(path, text)]);
        change.lockfiles.insert(lockfile.into());
        assert_eq!(brief(&run(&change, &[]).findings), expected, "{path} {text}");
    }
}

#[test]
fn the_exact_version_comes_from_the_lockfile() {
    let npm = ("package.json", " {\"dependencies\": {\n+\"a\": \"^1.0.0\"\n }}");
    let cases = [
        (npm, "package-lock.json", "    \"node_modules/a\": {\n      \"version\": \"1.4.2\","),
        (npm, "yarn.lock", "a@^1.0.0:\n  version \"1.4.2\""),
        (npm, "pnpm-lock.yaml", "packages:\n  a@1.4.2:"),
        (
            ("Cargo.toml", " [dependencies]\n+a = \"1\""),
            "Cargo.lock",
            "name = \"a\"\nversion = \"1.4.2\"",
        ),
        (("Gemfile", "+gem 'a', '~> 1'"), "Gemfile.lock", "    a (1.4.2)"),
    ];
    for (manifest, path, text) in cases {
        let checked = run(&whole(&[manifest, (path, &added(text))]), &[]);
        assert_eq!(
            (checked.added[0].version.as_deref(), checked.findings),
            (Some("1.4.2"), vec![]),
            "{path}"
        );
    }
}

#[test]
fn a_lockfile_may_change_alone_unless_it_gains_a_direct_dependency() {
    let check = |text| brief(&run(&whole(&[("Gemfile.lock", text)]), &[]).findings);
    assert_eq!(check(" GEM\n-    a (1.0)\n+    a (1.1)\n+    b (1.0)\n DEPENDENCIES\n   a"), "");
    assert_eq!(check(" DEPENDENCIES\n   a\n+  b (~> 1)"), "manifest-not-updated:3");
}
