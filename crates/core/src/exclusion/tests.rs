//! Paths, and why each is or is not excluded.

use super::*;
use crate::settings::PathRule;

fn file(path: &str) -> FileDiff {
    FileDiff { path: path.into(), ..FileDiff::default() }
}

fn moved(from: &str, to: &str) -> FileDiff {
    FileDiff { old_path: Some(from.into()), ..file(to) }
}

/// Each case is the first word of the reason, empty for none, and the paths that get it.
fn check(settings: &Settings, attributes: &[(&str, &str)], cases: &[(&str, &str)]) {
    let document =
        |(path, text): &(&str, &str)| Document { path: (*path).into(), text: (*text).into() };
    let exclusions =
        Exclusions::new(settings, &attributes.iter().map(document).collect::<Vec<_>>());
    for (word, paths) in cases {
        for path in paths.split(", ") {
            let reason = exclusions.reason(&file(path)).unwrap_or_default();
            assert_eq!(reason.split(' ').next().unwrap(), *word, "{path}");
        }
    }
}

#[test]
fn built_in_patterns_take_only_what_nobody_writes_by_hand() {
    let cases = [
        ("lockfile", "Cargo.lock, web/yarn.lock"),
        ("vendored", "vendor/a.go, web/node_modules/a/b.js, api/vendor/github.com/a/b.go"),
        ("minified", "static/app.min.js"),
        ("generated", "api/a.pb.go, a_pb2.py, dist/app.js, src/__generated__/a.ts"),
        ("", "src/vendor/a.rb, vendor, vendors/a.go, my_node_modules/a.js, src/min.js"),
        ("", "build/a.sh, src/gen/a.rs, src/dist/a.js, dist/app.service, src/lock.rs"),
    ];
    check(&Settings::default(), &[], &cases);
}

#[test]
fn attributes_follow_gits_rules() {
    let root = "\u{feff}*.out linguist-generated\r\n\
        # *.rs linguist-generated\n\
        keep.out -linguist-generated\n\
        ext/** linguist-vendored=true\n\
        ext/ours/** linguist-vendored=false\n\
        whole linguist-generated\nslash/ linguist-generated\n!*.c binary\n\
        *.dat binary\n*.svg\t-diff\nplain.svg diff=xml\n*.bat -text\n\
        \"my docs/*\" linguist-generated\n*.{a,b} binary\n[ binary\n\
        [attr]made linguist-generated -text\n*.made made\n\
        vendor/ours/** -linguist-vendored\nours.pb.go linguist-generated=false\n";
    let nested = "/top.txt linguist-generated\n*.out !linguist-generated\n";
    let cases = [
        ("generated", "a.out, x/a.out, subway/a.out, my docs/a, a.made, sub/top.txt"),
        ("vendored", "ext/a/b.c, vendor/theirs/a.c"),
        ("binary", "a.dat, x/a.svg"),
        ("", "a.rs, keep.out, ext/ours/a.c, whole/a, slash/a, a.c, plain.svg, a.bat, x.a"),
        ("", "vendor/ours/a.c, ours.pb.go, sub/a.out, top.txt, sub/x/top.txt"),
    ];
    let attributes = [(".gitattributes", root), ("sub/.gitattributes", nested)];
    check(&Settings::default(), &attributes, &cases);
}

#[test]
fn a_path_rule_for_a_vendor_folder_has_it_reviewed() {
    let rule = |pattern: &str| PathRule { pattern: pattern.into(), ..PathRule::default() };
    let settings =
        Settings { path_rules: vec![rule("vendor/**"), rule("*.c")], ..Settings::default() };
    check(&settings, &[], &[("", "vendor/a.c"), ("vendored", "third_party/a.c")]);
}

#[test]
fn a_rename_neither_leaks_a_private_file_nor_hides_an_ordinary_one() {
    let settings = Settings { ignore: vec!["private/**".into()], ..Settings::default() };
    let exclusions = Exclusions::new(&settings, &[]);
    assert_eq!(exclusions.reason(&moved("private/a", "src/a")).unwrap(), "ignore");
    assert_eq!(exclusions.reason(&moved("src/a", "private/a")).unwrap(), "ignore");
    assert_eq!(exclusions.reason(&moved("src/a.js", "src/a.min.js")), None);
    assert_eq!(exclusions.reason(&moved("vendor/a.js", "src/a.js")), None);
}

#[test]
fn a_private_file_stays_so_when_a_patch_names_it_from_outside() {
    let settings = Settings { ignore: vec!["private/**".into()], ..Settings::default() };
    let cases = [
        ("ignore", "/srv/shop/private/a, ../shop/private/x/a"),
        ("", "/srv/shop/src/a, src/private/a"),
    ];
    check(&settings, &[], &cases);
}

#[test]
fn binaries_and_submodules_are_known_from_the_diff() {
    let exclusions = Exclusions::new(&Settings::default(), &[]);
    assert_eq!(exclusions.reason(&FileDiff { binary: true, ..file("a") }).unwrap(), "binary");
    let submodule = FileDiff { new_mode: Some(GITLINK), ..file("a") };
    assert_eq!(exclusions.reason(&submodule).unwrap(), "submodule");
    let was_code = FileDiff { old_mode: Some(0o100_644), ..submodule };
    assert_eq!(exclusions.reason(&was_code), None);
}

#[test]
fn patterns_that_do_not_compile_make_every_file_private() {
    let settings = Settings { ignore: vec!["[".into()], ..Settings::default() };
    assert!(Exclusions::new(&settings, &[]).is_private("src/a.rs"));
}
