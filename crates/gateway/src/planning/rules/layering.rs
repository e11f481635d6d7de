//! Reads the root's settings and each folder's, and holds them and the caller to the policy.

use conclave_checks::mask_text;
use conclave_core::change::{Change, Rules, SettingsFile, SettingsOrigin};
use conclave_core::paths;
use conclave_core::policy::Charter;
use conclave_core::profile::Library;
use conclave_core::settings::{Layers, Problem, Reading, Settings, unread_warning};
use conclave_core::submission::Choices;

use super::vet;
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
        let (mut problems, mut warnings, mut broken) = (Vec::new(), Vec::new(), Vec::new());
        let check = |file: &SettingsFile, folder: &str, reading: Reading| {
            if !folder.is_empty() && !changed.iter().any(|path| path.starts_with(folder)) {
                return Ok::<_, Refusal>(reading);
            }
            let reading = vet(file, reading)?;
            warnings.extend(reading.problems.iter().map(|it| format!("in the base commit, {it}")));
            if folder.is_empty() {
                problems.clone_from(&reading.problems);
            } else if let Some(problem) = reading.problems.iter().find(|it| it.may_leak) {
                let reason = format!(
                    "its folder's settings are broken, so private files could leak to a model ({problem}); \
                     mend them in a change of their own"
                );
                broken.push(BrokenFolder { folder: folder.into(), reason });
            }
            Ok(reading)
        };
        let root = rules.settings.as_ref();
        let layers = Layers::read(&rules.charter, library, root, &rules.nested, check)?;
        warnings.extend(unread_warnings(rules));
        warnings.extend(layers.overruled(&changed));
        Ok(Self { settings: layers.over(&changed), problems, warnings, broken })
    }
}

/// A file that the caller chose takes the place of both of the root's.
pub fn unread_warnings(rules: &Rules) -> impl Iterator<Item = String> {
    let is_chosen = rules.settings.as_ref().is_some_and(|it| it.origin == SettingsOrigin::Chosen);
    let matters = move |path: &&String| !is_chosen || paths::is_nested_settings(path);
    rules.unread.iter().filter(matters).map(|path| mask_text(&unread_warning(path)).into_owned())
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
