//! Settles the profile, the settings and the passes of a review, and what a mistake in them costs.

use conclave_core::change::{Change, MASK, SettingsFile, SettingsOrigin};
use conclave_core::diff::FileDiff;
use conclave_core::finding::{CHECKS_PASS, Finding, Severity};
use conclave_core::paths;
use conclave_core::profile::Profile;
use conclave_core::settings::{self, Problem, Settings};
use conclave_core::submission::Choices;

use crate::Refusal;

pub(crate) struct Resolved {
    pub profile: Profile,
    pub settings: Settings,
    pub chosen: Option<Vec<String>>,
    pub warnings: Vec<String>,
    /// Mistakes that the change brings into the settings.
    pub findings: Vec<Finding>,
    pub privacy: Privacy,
}

/// Whether it is known which files must stay away from a model.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Privacy {
    Known,
    /// It is not, but the change only mends the settings, so it can be read without anything else.
    BeingMended,
    /// Holds the reason.
    Unknown(String),
}

pub(crate) fn resolve(change: &Change, choices: &Choices) -> Result<Resolved, Refusal> {
    let known = Profile::known();
    let (mut settings, problems) = match &change.rules.settings {
        Some(file) => {
            let mut reading = settings::read(file, &known);
            let masked = |line: u32| {
                file.text
                    .iter()
                    .flat_map(|text| text.lines().nth((line as usize).saturating_sub(1)))
                    .any(|text| text.contains(MASK))
            };
            for problem in
                reading.problems.iter_mut().filter(|problem| problem.line.is_some_and(masked))
            {
                problem.message += " (a secret on this line was masked: take it out)";
            }
            if file.origin != SettingsOrigin::BaseCommit && !reading.problems.is_empty() {
                return Err(Refusal(
                    reading.problems.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"),
                ));
            }
            (reading.settings, reading.problems)
        }
        None => Default::default(),
    };
    settings.verify &= !choices.no_verify;

    let name = choices.profile.as_ref().unwrap_or(&settings.profile);
    let profile = Profile::built_in(name).ok_or_else(|| {
        Refusal(format!("there is no profile {name:?}: choose from {}", known.profiles.join(", ")))
    })?;

    let is_settings = |file: &&FileDiff| paths::is_settings(&file.path);
    let brought: Vec<Finding> =
        change.files.iter().filter(is_settings).flat_map(|file| check(change, file)).collect();
    let only_mends = !change.files.is_empty()
        && change.files.iter().all(|file| is_settings(&file))
        && brought.iter().all(|finding| finding.severity < Severity::BLOCKER);
    let privacy = match problems.iter().find(|problem| problem.may_leak) {
        None => Privacy::Known,
        Some(_) if only_mends => Privacy::BeingMended,
        Some(problem) => Privacy::Unknown(format!(
            "the base commit's settings are broken, so private files could leak to a model ({problem}); \
             mend them in a change of their own, or pass --config"
        )),
    };
    let warnings =
        problems.iter().map(|problem| format!("in the base commit, {problem}")).collect();
    Ok(Resolved {
        profile: profile.clone(),
        settings,
        chosen: chosen(profile, choices)?,
        warnings,
        findings: brought,
        privacy,
    })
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

/// Checks the version of a settings file that the change would leave behind.
fn check(change: &Change, file: &FileDiff) -> Vec<Finding> {
    let Some(text) = change.head.get(&file.path) else { return Vec::new() };
    let edited = SettingsFile {
        path: file.path.clone(),
        text: Ok(text.clone()),
        origin: SettingsOrigin::BaseCommit,
    };
    let finding = |problem: Problem| {
        let quoted = problem
            .line
            .and_then(|line| Some((line, text.lines().nth((line as usize).checked_sub(1)?)?)));
        let (severity, cost) = match problem.may_leak {
            true => {
                (Severity::BLOCKER, "Once this is merged, every review fails until it is mended.")
            }
            false => (Severity::MAJOR, "Once this is merged, the setting has no effect."),
        };
        Finding {
            pass: CHECKS_PASS.into(),
            severity,
            category: Some("settings".into()),
            rule: Some("invalid-settings".into()),
            file: Some(file.path.clone()),
            line_start: quoted.map(|(line, _)| line),
            line_end: quoted.map(|(line, _)| line),
            quote: quoted.map(|(_, text)| text.chars().take(300).collect()),
            title: "Mend the review settings".into(),
            body: format!("{}. {cost}", problem.message.trim_end_matches('.')),
            confidence: 1.0,
            ..Finding::default()
        }
    };
    settings::read(&edited, &Profile::known()).problems.into_iter().map(finding).collect()
}
