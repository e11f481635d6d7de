//! A repository's own rules: a pattern that no added line may match.

use std::time::{Duration, Instant};

use conclave_core::diff::FileDiff;
use conclave_core::glob::Globs;
use conclave_core::settings::{CustomRule, user_pattern};

use crate::findings::{Findings, Place, Rule};

/// How many lines may exhaust the backtracking budget before the rule is given up.
const OVERRUNS: usize = 5;
/// The budget is for one line, so a pattern that stays just under it needs a limit of its own.
const TIME_PER_RULE: Duration = Duration::from_secs(10);

/// The error is a warning: the rule did not see every line. What it found stands.
pub(crate) fn check(
    custom: &CustomRule,
    files: &[FileDiff],
    findings: &mut Findings,
) -> Result<(), String> {
    let id = &custom.id;
    let (include, exclude) = (Globs::checked(&custom.include), Globs::checked(&custom.exclude));
    let mut lines = files
        .iter()
        .filter(|file| custom.include.is_empty() || include.matches(&file.path))
        .filter(|file| !exclude.matches(&file.path))
        .flat_map(|file| file.added_lines().map(|(number, text)| (&file.path, number, text)))
        .peekable();
    if lines.peek().is_none() {
        return Ok(());
    }
    let pattern = user_pattern(&custom.pattern)
        .map_err(|error| format!("The custom rule `{id}` was not applied: {error}"))?;
    let rule = Rule { id, category: "custom-rule", severity: custom.severity };
    let started = Instant::now();
    let mut unchecked = Vec::new();
    let mut stopped = "";
    for (file, number, text) in lines {
        if unchecked.len() >= OVERRUNS || started.elapsed() > TIME_PER_RULE {
            unchecked.push((file, number));
            stopped = ", and was stopped before the end of the change";
            break;
        }
        match pattern.is_match(text) {
            Ok(false) => {}
            Ok(true) => {
                let at = Place { file, line: Some(number), quoted: &[text] };
                findings.add(rule, at, || describe(custom));
            }
            Err(_) => unchecked.push((file, number)),
        }
    }
    if custom.mandatory {
        // Or a line that is made to exhaust the budget would switch the rule off.
        for (file, number) in &unchecked {
            let at = Place { file, line: Some(*number), quoted: &[] };
            findings.add(rule, at, || untried(id));
        }
    }
    unchecked.first().map_or(Ok(()), |(file, number)| {
        Err(format!(
            "The custom rule `{id}` ran past its backtracking budget at {file}:{number}{stopped}. \
             Simplify its pattern, or exclude that file from it."
        ))
    })
}

fn untried(id: &str) -> (String, String) {
    let body = format!(
        "The mandatory rule `{id}` ran past its budget here, so it is not known that the change keeps it. \
         Shorten the line, or ask the operator to simplify the rule."
    );
    (format!("Let the rule {id} be checked"), body)
}

fn describe(CustomRule { id, message, mandatory, .. }: &CustomRule) -> (String, String) {
    let message = message.trim();
    let title =
        message.lines().next().map_or_else(|| format!("Follow the rule {id}"), String::from);
    let whose = if *mandatory { "mandatory" } else { "repository's" };
    let body = format!("{message}\n\nThis line matches the {whose} rule `{id}`.");
    (title, body.trim_start().to_owned())
}
