//! Profiles as teams write them.

use super::*;
use crate::change::Document;
use crate::settings::Settings;

const OURS: &str = ".conclave/profiles/ours/";

fn documents(folder: &str, files: &[(&str, &str)]) -> Vec<Document> {
    let document = |(name, text): &(&str, &str)| Document {
        path: format!("{folder}{name}"),
        text: (*text).into(),
    };
    files.iter().map(document).collect()
}

fn outcome(library: &Library, name: &str) -> Result<Profile, String> {
    let lines = |problems: Vec<_>| problems.iter().map(ToString::to_string).collect::<Vec<_>>();
    let loaded: Result<_, Vec<crate::settings::Problem>> = library.load(name).unwrap();
    loaded.map_err(|problems| lines(problems).join("\n"))
}

fn load(yaml: &str) -> Result<Profile, String> {
    let files =
        [("profile.yml", yaml), ("a.md", "\u{feff}Look.\r\nTwice.\r\n"), ("empty.md", " \n")];
    outcome(&Library::new(&documents(OURS, &files), &[]), "ours")
}

fn names(profile: &Profile) -> Vec<&str> {
    profile.passes.iter().map(|pass| pass.name.as_str()).collect()
}

#[test]
fn a_built_in_profile_loads_as_it_is_written_and_so_does_a_copy() {
    for (name, files) in FOLDERS {
        let profile = Profile::built_in(name).unwrap();
        let text =
            |name: &str| files.iter().find(|file| file.0 == name).unwrap().1.trim().to_owned();
        let mut plain: Profile = serde_saphyr::from_str(&text("profile.yml")).unwrap();
        let prompts = plain.passes.iter_mut().map(|pass| &mut pass.prompt);
        let others = plain.verify.iter_mut().map(|it| &mut it.prompt).chain(&mut plain.dispute);
        prompts.chain(others).chain([&mut plain.instructions]).for_each(|it| *it = text(it));
        for pass in plain.passes.iter_mut().filter(|pass| pass.id_prefix.is_empty()) {
            pass.id_prefix.clone_from(&pass.name);
        }
        assert_eq!(*profile, plain);

        let (own, brought) = (documents(OURS, files), documents("", files));
        let library = Library::new(&own, &brought);
        assert_eq!(library.load_brought().unwrap().unwrap(), plain);
        assert_eq!(outcome(&library, "ours").unwrap(), Profile { name: "ours".into(), ..plain });
    }
}

#[test]
fn every_field_of_a_profile_has_a_key() {
    let check = |value: serde_json::Value, keys: &[&str]| {
        value.as_object().unwrap().keys().for_each(|key| assert!(keys.contains(&&**key), "{key}"));
    };
    check(serde_json::json!(Profile::default()), read::TOP);
    check(serde_json::json!(Pass::default()), passes::PASS);
    check(serde_json::json!(Shape::default()), read::REPLY);
    check(serde_json::json!(Field::default()), read::FIELD);
    check(serde_json::json!(Limits::default()), read::LIMITS);
}

#[test]
fn an_added_pass_comes_before_the_nit_pass_which_sees_it() {
    let profile = load(
        "extends: four-pass\npasses: [{name: a11y, prompt: a.md}, {name: last, prompt: a.md, sees: conventions}]",
    )
    .unwrap();
    assert_eq!(names(&profile)[3..], ["a11y", "conventions", "last"]);
    assert_eq!(profile.passes[4].sees, ["architecture", "correctness", "security", "a11y"]);
    assert_eq!(profile.passes[4].after, profile.passes[4].sees);
    assert_eq!(
        (&*profile.passes[3].prompt, &*profile.passes[3].id_prefix),
        ("Look.\nTwice.", "a11y")
    );
}

#[test]
fn keys_lie_over_the_extended_profile() {
    let base = Profile::built_in("four-pass").unwrap();
    let yaml = "Extends: Four_Pass\r\nverify: {from: critical}\r\nnits: false\r\npasses:\r\n- {name: Security, prompt: .\\A.md, cap: 4}";
    let profile = load(yaml).unwrap();
    let security = Pass {
        prompt: "Look.\nTwice.".into(),
        cap: Some(Severity::CRITICAL),
        ..base.passes[2].clone()
    };
    assert_eq!((&profile.passes[2], &profile.nits), (&security, &None));
    assert_eq!(
        profile.verify,
        Some(Verify { from: Severity::CRITICAL, ..base.verify.clone().unwrap() })
    );
    let relabelled =
        load("extends: defects\nlabels: [minor, {name: stop, severity: blocker}]").unwrap();
    assert_eq!(relabelled.labels.name_for(Severity::BLOCKER), "stop");
    assert!(relabelled.reply.limits.words.is_empty());
}

#[test]
fn a_profile_of_its_own_has_defaults_and_passes_in_any_order() {
    let profile = load(
        "passes:\n- {name: c, prompt: a.md, each: {of: B, at_most: 3}}\n- {name: b, prompt: a.md, lists_only: yes}",
    )
    .unwrap();
    let base = Profile::built_in("four-pass").unwrap();
    assert_eq!((&profile.instructions, &profile.labels), (&base.instructions, &base.labels));
    assert_eq!(
        (names(&profile), &profile.passes[1].after),
        (vec!["b", "c"], &vec!["b".to_owned()])
    );
    assert_eq!(profile.reply.parts, [Part::Slices]);
}

/// What follows `extends: four-pass` on the first line, the line of its mistake, and words of the message.
const MISTAKES: &[(&str, u32, &str)] = &[
    ("pases: []", 2, "did you mean `passes`?"),
    ("passes:\n\t- a", 3, "not tabs"),
    (
        "passes:\n- {name: a, prompt: a.md, after: b}\n- {name: b, prompt: a.md, sees: a}",
        3,
        "a -> b -> a",
    ),
    ("passes:\n- {name: a, prompt: a.md, after: a}", 3, "a -> a"),
    ("passes:\n- {name: security, after: conventions}", 3, "security -> conventions -> security"),
    ("passes:\n- name: a\n  prompt: a.md\n  after: [securty]", 5, "unknown pass `securty`"),
    ("passes:\n- {name: a, prompt: a.md, sees: b}", 3, "`sees` names the unknown pass"),
    ("passes:\n- {name: a, prompt: a.md, each: {of: b, at_most: 2}}", 3, "unknown pass `b`"),
    ("passes:\n- {name: a, prompt: a.md, each: {of: security, at_most: 2}}", 3, "lists no slices"),
    ("passes:\n- {name: a, prompt: a.md, each: {of: security}}", 3, "has no `at_most`"),
    ("passes:\n- {name: a, prompt: a.md, each: {of: security, at_most: 999}}", 3, "from 1 to 32"),
    ("merge: {led_by: b}", 2, "unknown pass `b`"),
    ("nits: {pass: b}", 2, "unknown pass `b`"),
    ("nits: {uncounted: [meh]}", 2, "unknown label `meh`"),
    ("passes:\n- name: a", 3, "has no `prompt`"),
    ("passes:\n- name: a\n  prompt: b.md", 4, "b.md, which is missing"),
    ("instructions: empty.md", 2, "is empty"),
    ("instructions: Be kind.", 2, "a Markdown file"),
    ("dispute: ../other/a.md", 2, "leaves the profile's folder"),
    ("dispute: /a.md", 2, "leaves the profile's folder"),
    ("passes:\n- {name: a, prompt: a.md}\n- {name: A, prompt: a.md}", 4, "repeats the name"),
    ("passes: [{name: Verify, prompt: a.md}]", 2, "keeps for itself"),
    ("passes: [{name: \"a: b\", prompt: a.md}]", 2, "ASCII letters"),
    ("passes: [{name: a, prompt: a.md, tiers: hard}]", 2, "unknown tier `hard`"),
    ("passes: [{name: security, category_caps: {injektion: 2}}]", 2, "unknown category"),
    ("passes: [{name: security, cap: 6}]", 2, "from 0 to 5"),
    ("rank_by: origin", 2, "unknown field"),
    ("reply: {title: gist}", 2, "unknown field `gist`"),
    ("reply: {body: '{gist}'}", 2, "unknown field `gist`"),
    ("reply: {fields: [title]}", 2, "every finding has"),
    ("reply: {fields: [{name: a, choices: [x], otherwise: y}]}", 2, "one of x"),
    ("reply: {bounces: 1000}", 2, "from 0 to 5"),
];

#[test]
fn a_mistake_is_refused_with_its_file_and_line() {
    for (yaml, line, words) in MISTAKES {
        let error = load(&format!("extends: four-pass\n{yaml}")).unwrap_err();
        let place = format!("{OURS}profile.yml:{line}: ");
        assert!(error.starts_with(&place) && error.contains(words), "{yaml}: {error}");
        assert_eq!(error.lines().count(), 1, "{error}");
    }
    let many: String = (0..17).map(|n| format!("\n- {{name: p{n}, prompt: a.md}}")).collect();
    assert!(load(&format!("passes:{many}")).unwrap_err().contains(":18: the passes are past"));
    assert!(load("about: Nothing.").unwrap_err().contains("no pass reviews"));
    assert!(load("").unwrap_err().contains(":1: the file is empty"));
    assert!(load("\nextends: theirs").unwrap_err().contains(":2: `extends` must be one of"));
}

#[test]
fn profiles_extend_each_other_but_never_in_a_cycle_or_under_a_built_in_name() {
    let files = [
        ("a/profile.yml", "extends: b"),
        ("b/profile.yaml", "extends: defects\nmax_findings: 3"),
        ("c/profile.yml", "extends: d"),
        ("d/profile.yml", "extends: c"),
        ("Trace/profile.yml", "extends: defects"),
    ];
    let documents = documents(PROFILES_FOLDER, &files);
    let library = Library::new(&documents, &[]);
    assert_eq!(outcome(&library, "A").unwrap().max_findings, Some(3));
    assert!(outcome(&library, "c").unwrap_err().contains("c -> d -> c"));
    assert!(outcome(&library, "trace").unwrap_err().contains("is a built-in profile"));
    let brought = self::documents("", &[("profile.yml", "name: ship\nextends: a")]);
    let profile = Library::new(&documents, &brought).load_brought().unwrap().unwrap();
    assert_eq!(profile.name, "ship-custom");
}

#[test]
fn a_prompt_that_is_or_links_to_an_ignored_file_is_refused() {
    let mut all =
        documents(OURS, &[("profile.yml", "extends: ship\ndispute: a.md"), ("a.md", "Plans.")]);
    all.extend(documents("private/", &[("plans.md", "Plans.")]));
    for pattern in ["a.md", "private/**"] {
        let mut library = Library::new(&all, &[]);
        library.withhold(&all, &Settings { ignore: vec![pattern.into()], ..Settings::default() });
        assert!(outcome(&library, "ours").unwrap_err().contains("a.md, which is under `ignore`"));
    }
}
