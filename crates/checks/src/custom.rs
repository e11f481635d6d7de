//! A repository's own rules: a pattern that no added line may match.

use std::time::{Duration, Instant};

use conclave_core::change::Change;
use conclave_core::diff::{FileDiff, FileStatus};
use conclave_core::glob::Globs;
use conclave_core::paths;
use conclave_core::settings::{CustomRule, user_pattern};

use crate::findings::{Findings, Place, Rule};

/// How many lines may exhaust the backtracking budget before the rule is given up.
const OVERRUNS: usize = 5;
/// The budget is for one line, so a pattern that stays just under it needs a limit of its own.
const TIME_PER_RULE: Duration = Duration::from_secs(10);

/// The error is a warning: the rule did not see every line. What it found stands.
pub(crate) fn check(
    custom: &CustomRule,
    change: &Change,
    findings: &mut Findings,
) -> Result<(), String> {
    let id = &custom.id;
    let (include, exclude) = (Globs::checked(&custom.include), Globs::checked(&custom.exclude));
    let covers =
        |path: &str| (custom.include.is_empty() || include.matches(path)) && !exclude.matches(path);
    let rule = Rule { id, category: "custom-rule", severity: custom.severity };
    // A move adds no line, so it could bring in what the rule has never seen.
    let is_brought_in = |file: &FileDiff| custom.mandatory && !covers(file.base_path());
    let files = || change.files.iter().filter(|file| covers(&file.path));
    let lacks_text = |file: &&FileDiff| match file.binary {
        true => file.status != FileStatus::Deleted && paths::language(&file.path).is_some(),
        false => {
            let is_text = !file.is_submodule() && !file.is_symlink();
            is_text && is_brought_in(file) && !change.head.contains_key(&file.path)
        }
    };
    for file in files().filter(|_| custom.mandatory).filter(lacks_text) {
        findings.add(rule, Place { file: &file.path, line: None, quoted: &[] }, || unread(id));
    }
    let mut lines = files()
        .flat_map(|file| {
            let whole = change.head.get(&file.path).filter(|_| is_brought_in(file));
            let added = file.added_lines().filter(move |_| whole.is_none());
            let all = whole.into_iter().flat_map(|text| (1..).zip(text.lines()));
            added.chain(all).map(|(number, text)| (&file.path, number, text))
        })
        .peekable();
    if lines.peek().is_none() {
        return Ok(());
    }
    let pattern = user_pattern(&custom.pattern)
        .map_err(|error| format!("The custom rule `{id}` was not applied: {error}"))?;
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

fn unread(id: &str) -> (String, String) {
    let body = format!(
        "The mandatory rule `{id}` could not read this file, so it is not known that the change keeps it. \
         Save it as UTF-8 with no NUL byte. If it was moved here, delete it in one change and add it in another."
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
