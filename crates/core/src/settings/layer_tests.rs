use serde_json::{Value, json};

use super::*;
use crate::change::{SettingsFile, SettingsOrigin};
use crate::exclusion::Exclusions;
use crate::glob::Globs;
use crate::policy::Charter;
use crate::profile::{DEFAULT, Library, Profile};

fn charter(mut block: Value) -> Charter {
    block["repositories"] = "*".into();
    Charter::read(&block).unwrap()
}

/// Each file is given by its folder and its text.
fn layers<'a>(charter: &'a Charter, files: &[(&str, &str)]) -> Layers<'a> {
    let layer = |(folder, text): &(&str, &str)| {
        let path = format!("{folder}.conclave.yml");
        let file = SettingsFile {
            path: path.clone(),
            text: Ok((*text).into()),
            origin: SettingsOrigin::BaseCommit,
        };
        let reading = Library::default().read_settings(&file);
        if folder.is_empty() { Layer::root(&path, reading) } else { Layer::nested(&path, reading) }
    };
    Layers::new(charter, files.iter().map(layer).collect())
}

#[test]
fn the_nearest_file_has_the_last_word_and_a_bad_value_has_none() {
    let charter = charter(json!({"defaults": {"max_nits": 1, "language": "de", "verify": false}}));
    let layers = layers(
        &charter,
        &[
            ("a/b/", "passes: {security: true}\nmax_nits: lots\nconfidence_floor: 0.2"),
            ("", "language: fr\nseverity_threshold: minor"),
            ("a/", "passes: {security: false}\nmax_nits: 7\nseverity_threshold: major"),
            ("a-b/", "max_nits: 9"),
        ],
    );
    let deep = layers.over(&["a/b/x", "a/b/c/y"]);
    assert_eq!(
        (deep.max_nits, &*deep.language, deep.verify, deep.confidence_floor),
        (7, "fr", false, 0.2)
    );
    assert!(deep.folders.is_empty() && deep.is_on("security", None));

    let wide = layers.over(&["a/b/x", "a/y", "ab/z"]);
    assert_eq!(wide.max_nits, 1);
    let at = |path| (wide.is_on("security", Some(path)), wide.threshold(Some(path)));
    assert_eq!(
        ["a/b/x", "a/y", "ab/z"].map(at),
        [(true, Severity::MAJOR), (false, Severity::MAJOR), (true, Severity::MINOR)]
    );
}

#[test]
fn a_nested_pattern_matches_what_it_would_from_its_own_folder() {
    let patterns = ["*.rs", "/x", "x/", "x/y", "x/**", "**/y", "**", "*.{rs,py}", "x/*.rs"];
    let paths = ["x", "x/y", "z/x/y", "z/x", "a.rs", "x/a.rs", "z/x/a.py"];
    let charter = Charter::default();
    for (folder, pattern) in
        ["a/", "a/[id] {b,c}/*!/"].iter().flat_map(|it| patterns.map(|pattern| (it, pattern)))
    {
        let text = format!("path_rules: [{{pattern: {pattern:?}, elevate_security: true}}]");
        let settings = layers(&charter, &[(folder, &text)]).over(&[folder]);
        let (rooted, own) =
            (Globs::new(&[&settings.path_rules[0].pattern]).unwrap(), Globs::checked(&[pattern]));
        for path in paths {
            assert_eq!(
                rooted.matches(&format!("{folder}{path}")),
                own.matches(path),
                "{folder} {pattern} {path}"
            );
            assert!(!rooted.matches(path) && !rooted.matches(&format!("b/{folder}{path}")));
        }
    }
}

#[test]
fn no_list_takes_back_what_another_ignores_and_only_the_policy_hides_a_protected_path() {
    let charter =
        charter(json!({"defaults": {"ignore": "*.pem"}, "mandatory": {"protected": "auth/**"}}));
    let settings = layers(
        &charter,
        &[
            ("", "ignore: ['*.log', 'auth/**', '!*.key', '!*.pem']"),
            ("far/", "ignore: ['*.key', '/top', '!*.log']"),
            ("auth/", "ignore: ['*']"),
            ("broken/", "ignore: [a"),
        ],
    )
    .over(&["elsewhere"]);
    let exclusions = Exclusions::new(&settings, &[]);
    for path in [
        "far/a.log",
        "far/x/a.key",
        "far/top",
        "auth/a.pem",
        "broken/x/a.rs",
        "broken/x/.conclave.yml",
    ] {
        assert!(exclusions.is_private(path), "{path}");
    }
    for path in
        ["a.key", "far/x/top", "auth/a.rs", "auth/a.log", "broken/.conclave.yml", "broken.rs"]
    {
        assert!(!exclusions.is_private(path), "{path}");
    }
}

#[test]
fn a_nearer_rule_replaces_its_namesake_unless_that_is_mandatory() {
    let charter = charter(json!({"mandatory": {"rules": {"id": "firm", "pattern": "policy"}}}));
    let layers = layers(
        &charter,
        &[
            ("", "custom_rules: [{id: todo, pattern: root}]"),
            ("a/", "custom_rules: [{id: TODO, pattern: near}, {id: firm, pattern: near}]"),
        ],
    );
    let rules = layers.over(&["a/x", "y"]).custom_rules;
    let rules: Vec<_> =
        rules.iter().map(|it| (&*it.pattern, it.include.concat(), it.exclude.concat())).collect();
    let (none, folder) = (String::new, || String::from("/a/"));
    assert_eq!(
        rules,
        [("policy", none(), none()), ("root", none(), folder()), ("near", folder(), none())]
    );
    assert!(
        layers.overruled(&["a/x"])[0]
            .starts_with("a/.conclave.yml:1: the rule `firm` is mandatory")
    );
    assert_eq!(layers.overruled(&["y"]), [""; 0]);
}

#[test]
fn with_every_key_locked_no_file_changes_anything_and_the_template_draws_no_warning() {
    let charter = charter(json!({"locked": keys::TOP}));
    let text = "profile: ship\npasses: {security: no}\nseverity_threshold: major\nmax_nits: 0\nconfidence_floor: 1\n\
        verify: no\nautonomous: no\nsafety_rail_threshold: 1\naction_override: APPROVE\nlarge_pr_threshold: 1\n\
        large_pr_strategy: proceed\nlanguage: de\nignore: [a]\npath_rules: [{pattern: a}]\nspec: a\nplan: a\n\
        custom_rules: [{id: a, pattern: a}]\nsuppressions: [{paths: a}]\nlabel_profiles: {a: trace}";
    let locked = layers(&charter, &[("", text), ("a/", text)]);
    assert_eq!(locked.over(&["a/x"]), Settings::default());
    assert_eq!(locked.overruled(&["a/x"]).len(), 2 * keys::TOP.len());
    assert_eq!(layers(&charter, &[("", TEMPLATE)]).overruled(&[]), [""; 0]);

    // Each key can be set from a folder, and is then explained as coming from there.
    let none = Charter::default();
    let four_pass = Profile::built_in(DEFAULT).unwrap();
    let chosen = Profile { name: "ship".into(), ..four_pass.clone() };
    let explained = layers(&none, &[("a/", text)]).explain("a/x", &chosen);
    let usual = layers(&none, &[]).explain("a/x", four_pass);
    let changed = explained.iter().zip(&usual).filter(|(row, usual)| row.value != usual.value);
    assert_eq!(
        changed.filter(|(row, _)| row.from.starts_with("a/.conclave.yml:")).count(),
        keys::TOP.len()
    );
}
