//! Settles the profile, the settings and the passes of a review, and what a mistake in them costs.

mod edits;
mod layering;

use conclave_core::change::{Change, MASK, SettingsFile, SettingsOrigin};
use conclave_core::finding::{CHECKS_PASS, Finding};
use conclave_core::paths;
use conclave_core::profile::{DEFAULT, Library, Profile, profile_file};
use conclave_core::settings::{Problem, Reading, Settings};
use conclave_core::submission::Choices;

use self::edits::Edits;
pub(crate) use self::layering::BrokenFolder;
use self::layering::Layered;
pub use self::layering::unread_warnings;
use crate::Refusal;

pub(crate) struct Resolved {
    pub profile: Profile,
    pub settings: Settings,
    pub chosen: Option<Vec<String>>,
    pub warnings: Vec<String>,
    /// Mistakes that the change brings into the settings or a profile.
    pub findings: Vec<Finding>,
    pub privacy: Privacy,
    pub broken: Vec<BrokenFolder>,
}

/// Whether it is known which files must stay away from a model.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Privacy {
    Known,
    /// It is not, but the change only mends the settings, so it can be read without anything else.
    BeingMended,
    /// It is not, or the profile is broken, so no model is asked. Holds the reason.
    Unknown(String),
}

pub(crate) fn resolve(change: &Change, choices: &Choices) -> Result<Resolved, Refusal> {
    let documents = &change.rules.documents;
    let mut library = Library::new(documents, &choices.profile_files);
    let Layered { mut settings, problems, mut warnings, broken } = Layered::of(change, &library)?;
    layering::check_locks(&change.rules.charter, &settings, choices)?;
    settings.verify &= !choices.no_verify;
    library.withhold(documents, &settings);

    let edits = Edits::check(change, choices, &library, &problems);
    let mut privacy = match problems.iter().find(|problem| problem.may_leak) {
        None => Privacy::Known,
        Some(_) if edits.only_mends(change, paths::is_settings) => Privacy::BeingMended,
        Some(problem) => Privacy::Unknown(format!(
            "the base commit's settings are broken, so private files could leak to a model ({problem}); \
             mend them in a change of their own, or pass --config"
        )),
    };

    let by_settings = || settings.profile_for(&change.about.labels, &change.paths()).to_owned();
    let name = choices.profile.clone().unwrap_or_else(by_settings);
    let is_own = choices.profile_files.is_empty() && library.own_folder(&name).is_some();
    let loaded = library.load_brought().or_else(|| library.load(&name));
    let profile = match loaded.ok_or_else(|| Refusal(library.lacks(&name)))? {
        // Its prompts may be among the private files.
        Ok(_) if is_own && privacy == Privacy::BeingMended => None,
        Ok(profile) => Some(profile),
        Err(problems) if is_own && is_from_base(change) => {
            let problem = problems.first().map(Problem::to_string).unwrap_or_default();
            let is_rule = |path: &str| paths::is_settings(path) || profile_file(path).is_some();
            let is_mended =
                edits.only_mends(change, is_rule) && !edits.still_needed.contains(&name);
            if !is_mended && !matches!(privacy, Privacy::Unknown(_)) {
                privacy = Privacy::Unknown(format!(
                    "the base commit's profile {name} is broken ({problem}); mend it in a change \
                     of its own, or pass --profile"
                ));
                // With no pass left on, nothing would show as unreviewed.
                settings.passes.clear();
                settings.path_rules.clear();
                settings.folders.clear();
            }
            warnings
                .extend(problems.iter().map(|problem| format!("in the base commit, {problem}")));
            None
        }
        Err(problems) => return Err(refusal(&problems)),
    };
    let (chosen, profile) = match profile {
        Some(profile) => {
            let profile = profile.under_mandate(settings.mandatory_passes(), &mut warnings);
            (chosen(&profile, choices)?, profile)
        }
        None => {
            warnings
                .push(format!("{DEFAULT} stands in for the profile {name}, which cannot be used"));
            (None, Profile::built_in(DEFAULT).cloned().unwrap_or_default())
        }
    };
    Ok(Resolved { profile, settings, chosen, warnings, findings: edits.findings, privacy, broken })
}

/// Refuses what is wrong whatever profiles the repository turns out to have.
pub(crate) fn check_unfetched(
    settings: Option<&SettingsFile>,
    choices: &Choices,
) -> Result<(), Refusal> {
    let library = Library::unfetched(&choices.profile_files);
    settings.map(|file| vet(file, library.read_settings(file))).transpose()?;
    match library.load_brought().or_else(|| library.load(choices.profile.as_ref()?)) {
        Some(Ok(profile)) => chosen(&profile, choices).map(drop),
        Some(Err(problems)) if !problems.is_empty() => Err(refusal(&problems)),
        _ => Ok(()),
    }
}

/// Refuses the mistakes that the caller can mend at once.
fn vet(file: &SettingsFile, mut reading: Reading) -> Result<Reading, Refusal> {
    let masked = |line: u32| {
        file.text
            .iter()
            .flat_map(|text| text.lines().nth((line as usize).saturating_sub(1)))
            .any(|text| text.contains(MASK))
    };
    for problem in reading.problems.iter_mut().filter(|problem| problem.line.is_some_and(masked)) {
        problem.message += " (a secret on this line was masked: take it out)";
    }
    if file.origin != SettingsOrigin::BaseCommit && !reading.problems.is_empty() {
        return Err(refusal(&reading.problems));
    }
    Ok(reading)
}

fn refusal(problems: &[Problem]) -> Refusal {
    Refusal(problems.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
}

/// Profiles come from where the repository's own settings do. Only a range has a head commit.
fn is_from_base(change: &Change) -> bool {
    match change.rules.settings.as_ref().map(|file| file.origin) {
        Some(SettingsOrigin::BaseCommit) => true,
        Some(SettingsOrigin::WorkingDirectory) => false,
        Some(SettingsOrigin::Chosen) | None => change.about.head.is_some(),
    }
}

/// In the profile's order and spelling.
fn chosen(profile: &Profile, choices: &Choices) -> Result<Option<Vec<String>>, Refusal> {
    let names =
        || [CHECKS_PASS].into_iter().chain(profile.passes.iter().map(|pass| pass.name.as_str()));
    if let Some(unknown) =
        choices.passes.iter().find(|pass| !names().any(|name| name.eq_ignore_ascii_case(pass)))
    {
        let names = names().collect::<Vec<_>>().join(", ");
        return Err(Refusal(format!(
            "the profile {} has no pass {unknown:?}: choose from {names}",
            profile.name
        )));
    }
    let chosen =
        names().filter(|name| choices.passes.iter().any(|pass| pass.eq_ignore_ascii_case(name)));
    Ok((!choices.passes.is_empty()).then(|| chosen.map(Into::into).collect()))
}

#[cfg(test)]
mod tests {
    use conclave_core::diff::FileDiff;

    use super::*;

    fn settings(text: &str, origin: SettingsOrigin) -> SettingsFile {
        SettingsFile { path: ".conclave.yml".into(), text: Ok(text.into()), origin }
    }

    #[test]
    fn the_caller_beats_a_label_which_beats_a_path_rule_which_beats_the_default() {
        let text = "profile: defects\nlabel_profiles: {release: ship}\n\
                    path_rules: [{pattern: b, profile: trace}, {pattern: a, profile: ship}]";
        let name = |caller: Option<&str>, label: &str, paths: &[&str]| {
            let mut change = Change::default();
            change.rules.settings = Some(settings(text, SettingsOrigin::BaseCommit));
            change.about.labels = vec![label.into()];
            let file = |path: &&str| FileDiff { path: (*path).into(), ..FileDiff::default() };
            change.files = paths.iter().map(file).collect();
            let choices = Choices { profile: caller.map(Into::into), ..Choices::default() };
            resolve(&change, &choices).unwrap().profile.name
        };
        assert_eq!(name(Some("four-pass"), "release", &["b"]), "four-pass");
        assert_eq!(name(None, "Release", &["b"]), "ship");
        assert_eq!(name(None, "bug", &["a", "b"]), "trace");
        assert_eq!(name(None, "bug", &["c"]), "defects");
    }

    #[test]
    fn an_unfetched_repository_may_have_any_profile() {
        let check = |text: &str, profile: &str| {
            let (profile, passes) = (Some(profile.into()), vec!["a11y".into()]);
            let choices = Choices { profile, passes, ..Choices::default() };
            check_unfetched(Some(&settings(text, SettingsOrigin::Chosen)), &choices).is_ok()
        };
        assert!(check("profile: web\npasses: {a11y: false}", "web"));
        assert!(!check("max_nit: 1", "web") && !check("", "four-pass"));
    }
}
