//! Settings files as people write them.

use serde_json::Value;

use super::*;
use crate::change::{MASK, SettingsFile, SettingsOrigin};

const KNOWN: Known = Known {
    profiles: &["four-pass", "defects", "trace"],
    passes: &["architecture", "correctness", "security", "conventions"],
    is_partial: false,
};

fn reading(text: &str) -> Reading {
    let (path, origin) = (".conclave.yml".into(), SettingsOrigin::BaseCommit);
    read(&SettingsFile { path, text: Ok(text.into()), origin }, &KNOWN)
}

fn sound(text: &str) -> Settings {
    let Reading { settings, problems, .. } = reading(text);
    assert_eq!(problems, [], "{text}");
    settings
}

/// The template with its examples turned on.
fn examples() -> String {
    TEMPLATE.replace("  # ", "  ")
}

/// A file, and a plainer one that means the same.
const SPELLINGS: &[(&str, &str)] = &[
    ("# only a comment\n", ""),
    ("---\n...\n", ""),
    ("\u{feff}", ""),
    ("ignore:\nmax_nits: ~\npasses: {checks: true}", ""),
    ("\u{feff}ignore:\r\n  - a/**\r\nverify: false\r\n", "{ignore: [a/**], verify: false}"),
    ("ignore:\r  - a/**\r", "ignore: [a/**]"),
    ("---\nmax_nits:\t5\n---\n", "max_nits: 5"),
    ("Max-Nits: '5'\nconfidenceFloor: \"0.5\"", "max_nits: 5\nconfidence_floor: .5"),
    ("IGNORE: a/**", "ignore: [a/**]"),
    ("ignore: [./a, '!./a/b']", "ignore: [/a, '!/a/b']"),
    ("verify: Off\nautonomous: YES", "verify: false\nautonomous: true"),
    ("passes: {Security: no}", "passes: {security: false}"),
    ("profile: Four_Pass\naction_override: comment-only", "action_override: COMMENT_ONLY"),
    ("language: no", "language: 'no'"),
    ("severity_threshold: Should-Fix", "severity_threshold: major"),
    ("severity_threshold: 🔴", "severity_threshold: blocker"),
    ("path_rules: {pattern: a}", "path_rules: [{pattern: a}]"),
    ("ignore: &a [x]\nsuppressions: [{paths: *a}]", "ignore: x\nsuppressions: [{paths: x}]"),
    (
        "path_rules:\n- &a {pattern: a, skip_passes: security}\n- {<<: *a, pattern: b}",
        "path_rules: [{pattern: a, skip_passes: [security]}, {pattern: b, skip_passes: security}]",
    ),
];

#[test]
fn other_spellings_give_the_same_settings() {
    for (text, plain) in SPELLINGS {
        assert_eq!(sound(text), sound(plain), "{text}");
    }
}

#[test]
fn unusual_but_meaningful_patterns_are_kept() {
    let patterns = [
        "My Documents/**",
        "*.{pem,key}",
        "*.[ch]",
        "[Bb]in/",
        "[ab].txt",
        r"app/\[id\]/**",
        r"\#notes",
        r"a\,b",
        "(admin)/**",
        "2024",
        ".*",
        "Ana’s/**",
    ];
    assert_eq!(sound(&format!("ignore: ['{}']", patterns.join("', '"))).ignore, patterns);
}

/// A file, the line of its first problem, and part of the message.
type Mistake = (&'static str, u32, &'static str);

const LEAKS: &[Mistake] = &[
    ("verify: true\nignroe: [a]", 2, "unknown key `ignroe`: did you mean `ignore`?"),
    ("ignore_paths: [a]", 1, "did you mean `ignore`?"),
    ("paths-ignore: a", 1, "did you mean `ignore`?"),
    ("exclude: [a]", 1, "did you mean `ignore`?"),
    ("skip_files: [a]", 1, "did you mean `ignore`?"),
    ("review:\n  files:\n    ignore: [a]", 1, "belongs at the top level"),
    ("passes:\n  security: true\n  ignore: [a]", 3, "belongs at the top level"),
    ("verify:\n  ignore: [a]", 2, "belongs at the top level"),
    ("path_rules:\n- pattern: a\n  ignore: true", 3, "belongs at the top level"),
    ("ignore: [a]\nIgnore: [b]", 2, "`ignore` is set twice"),
    ("ignore: true", 1, "`ignore` must be a path pattern"),
    ("ignore: 5", 1, "`ignore` must be a path pattern"),
    ("ignore: {a: b}", 1, "`ignore` must be a path pattern"),
    ("ignore:\n  - a\n  - [b]", 3, "not a list"),
    ("ignore:\n  - #a", 2, "starts a comment"),
    ("ignore:\n  - a\n  - !a/b", 3, "needs quotes"),
    ("ignore:\n  - *.ts", 2, "in quotes"),
    ("ignore: [**/a]", 1, "in quotes"),
    ("ignore: ['a[']", 1, "unclosed character class"),
    ("ignore: ['a/{b']", 1, "unmatched brace"),
    ("ignore: ['*.ts{,x}']", 1, "empty alternative"),
    ("ignore: ['']", 1, "names nothing"),
    ("ignore: ['!src/**']", 1, "only takes back"),
    ("ignore: ['#a']", 1, "comment"),
    ("ignore: ['private\\keys']", 1, "backslash"),
    ("ignore: ['private\\**']", 1, "backslash"),
    ("ignore: [\"private\\tools\"]", 1, "backslash"),
    ("ignore: [\"private\\keys\"]", 1, "backslash"),
    ("ignore: ['.*\\.pem$']", 1, "regular expression"),
    ("ignore: '[a/**]'", 1, "brackets outside the quotes"),
    ("ignore: [../a]", 1, "leaves the repository"),
    ("ignore: ['C:/a']", 1, "leaves the repository"),
    ("ignore: [a//b]", 1, "empty or `.` folder"),
    ("ignore: ['app/[id]/**']", 1, "match one character"),
    ("ignore: a/**, b/**", 1, "looks like several"),
    ("ignore: '*.pem *.key'", 1, "looks like several"),
    ("ignore:\n  a\n  b", 2, "spans lines"),
    ("ignore:\n  - a\n    - b", 2, "spans lines"),
    ("ignore: |\n  a\n  b\n", 2, "spans lines"),
    ("ignore:\n  -a/**", 2, "starts with a dash"),
    ("ignore: [“a/**”]", 1, "curly quotes"),
    ("ignore: [a/**\u{200b}]", 1, "invisible"),
    ("ignore:\n  -\u{a0}a/**", 2, "no-break space"),
    ("ignore:\u{a0}[a]", 1, "no-break space"),
    ("\u{a0}ignore: [a]", 1, "no-break space"),
    ("ignore:[a]", 1, "with a space after"),
    ("- a", 1, "`key: value`"),
    ("passes:\n\tsecurity: false", 2, "not tabs"),
    ("verify: true\n---\nignore: [a]", 3, "second YAML document"),
    ("verify: true\n\0ignore: [a]", 2, "NUL"),
    ("ignore: &a [*a]", 1, "refers to itself"),
];

const SLIPS: &[Mistake] = &[
    ("max_nit: 1", 1, "unknown key `max_nit`: did you mean `max_nits`?"),
    ("confidence: 1", 1, "the nearest known key is `confidence_floor`"),
    ("review:\n  max_nits: 1", 1, "`max_nits` belongs at the top level"),
    ("paths: [a/**]", 1, "list them under `ignore`"),
    ("custom_rules:\n- id: a\n  pattern: é #\\d+", 3, "starts a comment"),
    ("ignore_drafts: true", 1, "unknown key"),
    ("passes:\n  securty: false", 2, "in `passes`: did you mean `security`?"),
    ("passes: {verify: false}", 1, "`verify` belongs at the top level"),
    ("passes: {checks: false}", 1, "cannot turn off `checks`"),
    ("passes: [security]", 1, "like {conventions: false}"),
    ("max_nits: -1", 1, "`max_nits` must be a whole number"),
    ("max_nits: 1\nmax_nits: 2", 2, "set twice"),
    ("confidence_floor: 70", 1, "from 0 to 1"),
    ("confidence_floor: NaN", 1, "from 0 to 1"),
    ("verify: maybe", 1, "true or false, not `maybe`"),
    ("language: “de”", 1, "curly quotes"),
    ("profile: five-pass", 1, "one of four-pass, defects"),
    ("severity_threshold: high", 1, "blocker, critical"),
    ("path_rules:\n- skip_passes: [security]", 2, "has no `pattern`"),
    ("path_rules: [{pattern: '!a'}]", 1, "alone matches nothing"),
    ("custom_rules:\n- id: a\n  pattern: '('", 3, "not a regular expression"),
    ("custom_rules: [{id: a, pattern: \"\\bx\"}]", 1, "use single quotes"),
    ("custom_rules: [{id: a, pattern: x, include: ['[']}]", 1, "`custom_rules.include`"),
    ("suppressions: [{reason: noisy}]", 1, "no condition"),
    ("suppressions: [{id: conv-}]", 1, "add `paths`"),
    ("suppressions: [{id: sec-001, paths: []}]", 1, "add `paths`"),
    ("suppressions: [{id: a, path: [b]}]", 1, "did you mean `paths`?"),
    ("suppressions: [{id: a, paths: ['[']}]", 1, "bad pattern"),
];

fn check(mistakes: &[Mistake], may_leak: bool) {
    let wrong = mistakes.iter().filter_map(|(text, line, message)| {
        let Reading { settings, problems, .. } = reading(text);
        let right = problems.first().is_some_and(|first| {
            first.line == Some(*line)
                && first.message.contains(message)
                && first.may_leak == may_leak
        });
        let right = right && (may_leak || settings == Settings::default());
        (!right).then(|| format!("{text:?}: {problems:?}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn any_doubt_about_ignore_may_leak() {
    check(LEAKS, true);
}

#[test]
fn any_other_mistake_is_named_and_leaves_the_default() {
    check(SLIPS, false);
}

#[test]
fn every_problem_is_listed_and_costs_only_its_own_entry() {
    let Reading { settings, problems, .. } = reading(
        "custom_rules:\n- {id: a, pattern: x, excludes: [b]}\n- {id: a, pattern: y}\n\
         path_rules: [{pattern: a, skip_passes: [checks, security, style]}]\nmax_nits: 9",
    );
    let places: Vec<_> = problems.iter().map(|it| (it.line.unwrap(), it.may_leak)).collect();
    assert_eq!(places, [(2, false), (3, false), (4, false), (4, false)]);
    assert_eq!(
        problems[1].to_string(),
        ".conclave.yml:3: an entry of `custom_rules` repeats the id `a`; give each rule its own"
    );
    assert_eq!((settings.custom_rules.len(), settings.max_nits), (1, 9));
    assert_eq!(settings.path_rules[0].skip_passes, ["security"]);
}

#[test]
fn the_operators_keys_are_refused_without_their_values() {
    for key in ["model", "base_url", "api_key", "OPENAI_API_KEY", "endpoint", "github_token"] {
        let message = reading(&format!("{key}: hunter2")).problems[0].to_string();
        assert!(message.contains("operator") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_file_past_a_limit_is_refused_by_name() {
    let laughs = (1..30).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    let cases = [
        ("#".repeat((16 << 20) + 1), "16 MiB"),
        (format!("ignore: [{}]", "a, ".repeat(2_001)), "2,000"),
        (format!("ignore: [{}]", format!("{}, ", "a".repeat(1_000)).repeat(66)), "64 KiB"),
        (format!("suppressions: [{}]", "{message_pattern: a}, ".repeat(501)), "500"),
        (format!("suppressions: [{}]", r"{message_pattern: '\w{99}'}, ".repeat(99)), "64 MiB"),
        (format!("suppressions: {{message_pattern: '{}'}}", r"(?=\w)".repeat(50_000)), "64 MiB"),
        (format!("a: {}{}", "[".repeat(32), "]".repeat(32)), "32"),
        ("[".repeat(100_000), "32"),
        (format!("k0: &a0 x\n{}", laughs.collect::<String>()), "aliases"),
        ((0..500).map(|n| format!("k{n}: 1\n")).collect::<String>() + "ignroe: a", "401 more"),
        ((0..50_000).map(|n| format!("k{n}: 1\n")).collect(), "901 more"),
    ];
    for (text, limit) in cases {
        let last = reading(&text).problems.pop().unwrap();
        assert!(last.may_leak && last.message.contains(limit), "{last}");
    }
}

#[test]
fn a_file_that_the_operator_allows_is_read_whatever_the_usual_limit() {
    assert_eq!(sound(&format!("max_nits: 5\n{}", "#".repeat(2 << 20))).max_nits, 5);
}

#[test]
fn many_ordinary_patterns_fit_the_budget() {
    let entries = r"- message_pattern: '\bTODO(?!.*#\d+)'".to_owned() + "\n";
    let text = format!("suppressions:\n{}- message_pattern: '\\w{{40}}'", entries.repeat(200));
    assert_eq!(sound(&text).suppressions.len(), 201);
}

#[test]
fn a_pattern_whose_secret_was_masked_is_not_applied() {
    let text = format!("ignore: ['{MASK}']\ncustom_rules: {{id: old-key, pattern: '{MASK}'}}");
    let Reading { settings, problems, .. } = reading(&text);
    assert_eq!(settings, Settings::default());
    let said: Vec<_> =
        problems.iter().map(|it| (it.message.contains("masked"), it.may_leak)).collect();
    assert_eq!(said, [(true, true), (true, false)]);
}

#[test]
fn a_markdown_fence_is_named() {
    let problems = reading("```yaml\nmax_nits: 1\n```\n").problems;
    assert!(problems[0].message.contains("Markdown fence"), "{problems:?}");
}

#[test]
fn damaged_files_never_give_settings_that_do_not_compile() {
    let mut random = fastrand::Rng::with_seed(7);
    let marks: Vec<char> = "\n\t :-[]{}*&!#'\"\\|>,é\u{a0}".chars().collect();
    let whole: Vec<char> = examples().chars().collect();
    for _ in 0..100 {
        let mut text = whole.clone();
        for _ in 0..4 {
            text[random.usize(..whole.len())] = marks[random.usize(..marks.len())];
        }
        let settings = reading(&String::from_iter(text)).settings;
        assert!(crate::glob::Globs::new(&settings.ignore).is_ok());
        assert!(settings.custom_rules.iter().all(|rule| user_pattern(&rule.pattern).is_ok()));
    }
}

#[test]
fn the_template_has_every_key_at_its_default() {
    assert_eq!(sound(TEMPLATE), Settings::default());
    for key in [keys::TOP, keys::PATH_RULE, keys::CUSTOM_RULE, keys::SUPPRESSION].concat() {
        assert!(TEMPLATE.contains(&format!("{key}:")), "{key}");
    }
    let settings = sound(&examples());
    assert_eq!(settings.path_rules[1].suppress_below, Some(Severity::MAJOR));
    assert_eq!(settings.custom_rules[0].pattern, r"TODO(?!.*#\d+)");
    assert_eq!(settings.suppressions[0].paths, ["legacy/**"]);
}

#[test]
fn the_schema_has_the_readers_keys_and_defaults() {
    let schema = schema(&KNOWN);
    let names = |map: &Value| map.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let top = &schema["properties"];
    assert_eq!(names(top), keys::TOP);
    assert_eq!(names(&serde_json::to_value(Settings::default()).unwrap()), keys::TOP);
    assert_eq!(names(&top["path_rules"]["items"]["properties"]), keys::PATH_RULE);
    assert_eq!(names(&top["custom_rules"]["items"]["properties"]), keys::CUSTOM_RULE);
    assert_eq!(names(&top["suppressions"]["items"]["properties"]), keys::SUPPRESSION);
    for key in keys::TOP {
        assert_eq!(sound(&format!("{key}: {}", top[key]["default"])), Settings::default());
        for choice in top[key]["enum"].as_array().into_iter().flatten() {
            sound(&format!("{key}: {choice}"));
        }
    }
    let validator = jsonschema::validator_for(&schema).unwrap();
    let accepts = |text: &str| validator.is_valid(&serde_saphyr::from_str(text).unwrap());
    assert!(accepts(TEMPLATE) && accepts(&examples()));
    assert!(!accepts("ignroe: [a]") && !accepts("suppressions: [{reason: a}]"));
}

#[test]
fn labels_and_paths_choose_profiles_and_papers_stay_in_the_repository() {
    let settings = sound(
        "label_profiles: {Quick fix: Defects}\nspec: .\\docs\\spec.md\npath_rules: {pattern: a, profile: defects}",
    );
    assert_eq!(settings.label_profiles, [("Quick fix".to_owned(), "defects".to_owned())]);
    assert_eq!(settings.spec.as_deref(), Some("docs/spec.md"));
    assert_eq!(settings.path_rules[0].profile.as_deref(), Some("defects"));
    for text in
        ["plan: ../plan.md", "spec: /spec.md", "label_profiles: {a: b}", "label_profiles: [a]"]
    {
        assert_eq!(reading(text).problems.len(), 1, "{text}");
    }
}
