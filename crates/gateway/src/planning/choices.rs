//! Holds a caller's choices against the profile, and settles the tier.

use conclave_core::diff::{FileDiff, LineKind};
use conclave_core::profile::{Paper, Profile};
use conclave_core::submission::Choices;

use super::papers::uses;
use crate::Refusal;

/// Refuses a choice that would have no effect.
pub(crate) fn check(profile: &Profile, choices: &Choices) -> Result<(), Refusal> {
    let useless = |flag: &str, lack: &str, example: &str| {
        Err(Refusal(format!(
            "the profile {} {lack}: leave out {flag}, or choose a profile that has a use for it, such as --profile {example}",
            profile.name
        )))
    };
    if let Some(tier) = &choices.tier {
        let names: Vec<&str> = profile.tiers.iter().map(|tier| tier.name.as_str()).collect();
        if names.is_empty() {
            return useless("--tier", "has no tiers", "trace");
        }
        if !names.iter().any(|name| name.eq_ignore_ascii_case(tier)) {
            let (profile, names) = (&profile.name, names.join(", "));
            return Err(Refusal(format!(
                "the profile {profile} has no tier {tier:?}: choose from {names}"
            )));
        }
    }
    for (paper, noun, given) in
        [(Paper::Spec, "spec", &choices.spec), (Paper::Plan, "plan", &choices.plan)]
    {
        let Some(document) = given else { continue };
        if !uses(profile, paper) {
            return useless(&format!("--{noun}"), &format!("reads no {noun}"), "ship");
        }
        // Where it is needed, the review is blocked instead.
        if document.text.trim().is_empty() && !profile.needs.contains(&paper) {
            return Err(Refusal(format!(
                "the {noun} {:?} is missing, empty or not text: pass --{noun} a file that holds it",
                document.path
            )));
        }
    }
    if choices.verified.is_some() && !uses(profile, Paper::Verification) {
        return useless("--verify-status", "asks for no verification", "ship");
    }
    Ok(())
}

/// The caller's, else the first that the files fit, else the last.
pub(super) fn tier(profile: &Profile, chosen: Option<&str>, files: &[&FileDiff]) -> Option<String> {
    let size = |file: &&FileDiff| file.count(LineKind::Added) + file.count(LineKind::Deleted);
    let lines: usize = files.iter().map(size).sum();
    let tier = profile.tiers.iter().find(|tier| match chosen {
        Some(name) => tier.name.eq_ignore_ascii_case(name),
        None => tier.max_lines.is_none_or(|most| lines <= most as usize),
    });
    tier.or(profile.tiers.last()).map(|tier| tier.name.clone())
}
