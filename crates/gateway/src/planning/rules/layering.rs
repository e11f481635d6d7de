//! Reads the root's settings and each folder's, and holds them and the caller to the policy.

use conclave_core::change::Change;
use conclave_core::paths;
use conclave_core::policy::Charter;
use conclave_core::profile::{DEFAULT, Library, Profile};
use conclave_core::settings::{Layer, Layers, Problem, Settings};
use conclave_core::submission::Choices;

use super::{read_settings, vet};
use crate::Refusal;

pub(super) struct Layered {
    pub settings: Settings,
    /// The root's.
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
    pub broken: Vec<BrokenFolder>,
}

/// One that the change touches, and whose private files are not known.
pub(crate) struct BrokenFolder {
    /// With a closing `/`.
    pub folder: String,
    pub reason: String,
}

impl Layered {
    pub(super) fn of(change: &Change, library: &Library) -> Result<Self, Refusal> {
        let (rules, changed) = (&change.rules, change.paths());
        let root = read_settings(rules.settings.as_ref(), library)?;
        let warning = |problem: &Problem| format!("in the base commit, {problem}");
        let (problems, mut broken) = (root.problems.clone(), Vec::new());
        let mut warnings: Vec<_> = problems.iter().map(warning).collect();
        let mut layers = vec![Layer::root(rules.settings.as_ref().map_or("", |it| &it.path), root)];
        for (file, mut reading) in rules.nested.iter().zip(library.read_each(&rules.nested)) {
            let folder = format!("{}/", paths::folder(&file.path));
            if changed.iter().any(|path| path.starts_with(&folder)) {
                reading = vet(file, reading)?;
                warnings.extend(reading.problems.iter().map(warning));
                broken.extend(reading.problems.iter().find(|it| it.may_leak).map(|problem| {
                    let reason = format!(
                        "its folder's settings are broken, so private files could leak to a model ({problem}); \
                         mend them in a change of their own"
                    );
                    BrokenFolder { folder, reason }
                }));
            }
            layers.push(Layer::nested(&file.path, reading));
        }
        let layers = Layers::new(&rules.charter, layers);
        warnings.extend(layers.overruled(&changed));
        Ok(Self { settings: layers.over(&changed), problems, warnings, broken })
    }
}

pub(super) fn check_locks(
    charter: &Charter,
    settings: &Settings,
    choices: &Choices,
) -> Result<(), Refusal> {
    let is_other = |name: &String| !name.eq_ignore_ascii_case(&settings.profile);
    let has_profile =
        choices.profile.as_ref().is_some_and(is_other) || !choices.profile_files.is_empty();
    for (key, flag, is_chosen) in [
        ("profile", "--profile", has_profile),
        ("verify", "--no-verify", choices.no_verify && settings.verify),
    ] {
        if let Some(block) = charter.locker(key).filter(|_| is_chosen) {
            return Err(Refusal(format!("`{key}` is locked by {block}: leave out {flag}")));
        }
    }
    Ok(())
}

/// `profile` with the mandatory passes, or the default one where it cannot be trusted with them.
pub(super) fn under_mandate(
    mut profile: Profile,
    settings: &Settings,
    warnings: &mut Vec<String>,
) -> Profile {
    let passes = settings.mandatory_passes();
    if passes.is_empty() {
        return profile;
    }
    if !profile.weighs_as_built_in() {
        warnings.push(format!(
            "{DEFAULT} stands in for the profile {}: the policy makes {} mandatory, so a profile can change \
             its passes, and not how findings are asked for and weighed",
            profile.name,
            passes.join(" and ")
        ));
        profile = Profile::built_in(DEFAULT).cloned().unwrap_or_default();
    }
    profile.mandate(passes);
    profile
}
