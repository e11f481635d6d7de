//! The files that steer a review: settings, policy, profiles, catalogs, owners, globs and papers.

use conclave_core::catalog::{self, Catalog, Proposal, Status};
use conclave_core::change::{About, SettingsFile, SettingsOrigin};
use conclave_core::conclusion::{Ending, conclude};
use conclave_core::exclusion::Exclusions;
use conclave_core::glob::Globs;
use conclave_core::job::{Outcome, ReviewId};
use conclave_core::owners::{Owners, PLACES};
use conclave_core::papers::{self, Contract, Mentions};
use conclave_core::parts::Slice;
use conclave_core::plan::{Plan, PlannedBundle};
use conclave_core::policy::Charter;
use conclave_core::profile::{Library, Profile};
use conclave_core::sealed::Sealed;
use conclave_core::settings::{self, Known, Layer, Layers, Settings, user_pattern};
use conclave_core::stage::{self, Jobs, Stage};

use crate::{document, parts, text};

const PATHS: [&str; 4] = ["a.md", "src/a.rs", "src/auth/key.pem", "docs/año 1/b.md"];
const KNOWN: Known = Known {
    profiles: &["four-pass", "trace"],
    passes: &["security", "conventions"],
    is_partial: false,
};

/// The parts are the root's file and a folder's. Whatever is kept of them compiles, and can be stored.
pub fn settings(input: &[u8]) {
    let [root, nested] = parts(input);
    let read = |path: &str, text: String| {
        let file =
            SettingsFile { path: path.into(), text: Ok(text), origin: SettingsOrigin::BaseCommit };
        let reading = settings::read(&file, &KNOWN);
        assert!(reading.problems.iter().all(|it| !it.message.is_empty() && it.line != Some(0)));
        reading
    };
    let (top, inner) = (".conclave.yml", "src/.conclave.yml");
    let files = vec![Layer::root(top, read(top, root)), Layer::nested(inner, read(inner, nested))];
    assert_is_usable(&Layers::new(&Charter::default(), files));
}

/// A policy, as JSON, that is taken reads the same once written, and gives usable settings.
pub fn policy(input: &[u8]) {
    let Ok(written) = serde_json::from_slice(input) else { return };
    match Charter::read(&written) {
        Ok(charter) => {
            assert_eq!(Charter::read(&charter.written()).as_ref(), Ok(&charter));
            Charter::read(&charter.published()).unwrap();
            assert_is_usable(&Layers::new(&charter, Vec::new()));
        }
        Err(mistakes) => assert!(!mistakes.is_empty()),
    }
}

fn assert_is_usable(layers: &Layers) {
    let settings = layers.over(&PATHS);
    assert!((0.0..=1.0).contains(&settings.confidence_floor));
    Globs::new(&settings.ignore).unwrap();
    for rule in &settings.path_rules {
        Globs::new(&[&rule.pattern]).unwrap();
    }
    for rule in &settings.custom_rules {
        user_pattern(&rule.pattern).unwrap();
    }
    assert!(Sealed::new(&settings).open().unwrap() == settings);
    assert!(!layers.explain(PATHS[1], Profile::built_in("four-pass").unwrap()).is_empty());
}

/// A profile that loads can be stored, and a review under it comes to an end in each of its tiers.
pub fn profile(input: &[u8]) {
    let files = [document("profile.yml", &text(input)), document("p.md", "Review it.")];
    let profile = match Library::new(&[], &files).load_brought().unwrap() {
        Ok(profile) => profile,
        Err(problems) => return assert!(!problems.is_empty()),
    };
    assert!(Sealed::new(&profile).open().unwrap() == profile);
    for tier in profile.tiers.iter().map(|tier| Some(tier.name.clone())).chain([None]) {
        let passes = profile.passes.iter().map(|pass| pass.name.clone()).collect();
        let bundles = vec![PlannedBundle { paths: vec![PATHS[0].into()], passes }];
        let plan = Plan { profile: profile.clone(), tier, bundles, ..Plan::default() };
        let listing = Outcome { slices: vec![Slice::default()], ..Outcome::default() };
        let mut jobs = Jobs::new();
        while let Stage::Run(ready) = stage::next(&plan, &jobs) {
            for (key, _) in ready {
                assert!(jobs.insert(key, Some(listing.clone())).is_none());
            }
        }
        let report = conclude(&ReviewId::default(), &plan, &jobs, Ending::Finished);
        assert_eq!(report.unreviewed, [], "a pass never started");
    }
}

/// The parts are a catalog, and a title and a shape to propose. A proposal adds one pattern and changes no other.
pub fn catalog(input: &[u8]) {
    let [text, title, shape] = parts(input);
    let read = |text: &str| Catalog::read(None, Some(&document(catalog::FILE, text)));
    let before = read(&text);
    assert!(before.in_use().iter().all(|it| it.id.starts_with("BP-") && !it.shape.is_empty()));
    let proposal = Proposal { title, shape, ..Proposal::default() };
    // With a NUL it is not text, and is not read at all.
    let added = proposal.addition(&before, &text).ok().filter(|_| !text.contains('\0'));
    let Some((id, addition)) = added else { return };
    let (new, old): (Vec<_>, Vec<_>) =
        read(&(text + &addition)).all().partition(|it| it.0.id == id);
    assert!(matches!(new[..], [(_, Status::Proposed)]), "{addition}");
    assert_eq!(old, before.all().collect::<Vec<_>>(), "{addition}");
}

/// In both dialects, a file's owners do not depend on the other files of the change.
pub fn owners(input: &[u8]) {
    for place in [PLACES[0], PLACES[3]] {
        let file = document(place, &text(input));
        let ((all, warning), path) =
            (Owners::read(&file, &PATHS), PATHS[input.len() % PATHS.len()]);
        assert!(all.of(path).iter().all(|it| !it.is_empty() && !it.contains(char::is_whitespace)));
        if warning.is_none() {
            assert_eq!(Owners::read(&file, &[path]).0.of(path), all.of(path));
        }
    }
}

/// The parts are the lines of `ignore`, a `.gitattributes` and a path. No attribute shows a model a private file.
pub fn globs(input: &[u8]) {
    let [ignore, attributes, path] = parts(input);
    let ignore: Vec<String> = ignore.lines().map(Into::into).collect();
    let Ok(globs) = Globs::new(&ignore) else { return };
    let settings = Settings { ignore, ..Settings::default() };
    let exclusions = Exclusions::new(&settings, &[document(".gitattributes", &attributes)]);
    for path in PATHS.into_iter().chain([&*path]) {
        let reason = exclusions.reason(&crate::changes::between(path, "", "a"));
        assert_eq!(reason.is_some_and(|it| it.starts_with("ignore")), exclusions.is_private(path));
    }
    assert!(PATHS.iter().all(|path| !globs.matches(path) || exclusions.is_private(path)));
}

/// One text as a contract, a description, a `repos.yml` and a manifest. No id that it names leads out of its folder.
pub fn papers(input: &[u8]) {
    let text = text(input);
    let (contract, mistake) = Contract::read("SHOP-1", &text);
    assert!(contract.deadline.is_none() || mistake.is_none());

    let about =
        About { description: text.clone(), head_branch: Some(text.clone()), ..About::default() };
    let mentions = Mentions::of(&about);
    assert!(mentions.guess().is_none_or(|id| !id.contains(['/', '\\']) && !id.starts_with('.')));
    let path = format!("{}/SHOP-1.md", papers::CONTRACTS);
    assert!(mentions.rank(&path).is_none_or(|(_, id)| id == "SHOP-1"));
    let path = papers::plain_path(papers::labelled(&text, "spec").unwrap_or_default());
    assert!(!path.starts_with('/') && !path.contains('\\'), "{path}");

    let stack = papers::declared_stack(&text, "acme/shop").unwrap_or_default();
    assert!(stack.iter().all(|name| !name.is_empty()));
    assert!(
        papers::inferred_stack(&["a.py"], &[("pyproject.toml", &text)]).contains(&"Python".into())
    );
}
