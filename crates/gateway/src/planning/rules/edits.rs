//! Checks the settings and the profiles that a change would leave behind.

use conclave_core::change::{Change, Document, SettingsFile, SettingsOrigin};
use conclave_core::diff::{FileDiff, FileStatus};
use conclave_core::finding::{CHECKS_PASS, Finding, Severity};
use conclave_core::paths;
use conclave_core::profile::{Library, profile_file};
use conclave_core::settings::{Problem, Settings};
use conclave_core::submission::Choices;

#[derive(Default)]
pub(super) struct Edits {
    pub findings: Vec<Finding>,
    /// The profiles that would be broken, and that the settings or the caller would choose.
    pub still_needed: Vec<String>,
}

impl Edits {
    /// `old_problems` are those of the settings that rule this review.
    pub(super) fn check(
        change: &Change,
        choices: &Choices,
        old: &Library,
        old_problems: &[Problem],
    ) -> Self {
        let mut edits = Self::default();
        for file in change.files.iter().filter(|it| paths::is_nested_settings(&it.path)) {
            edits.read_edited(change, file, old);
        }
        let is_profile = |file: &&FileDiff| {
            profile_file(&file.path).is_some() || profile_file(file.base_path()).is_some()
        };
        let touched: Vec<_> = change.files.iter().filter(is_profile).collect();
        let edited: Vec<_> =
            change.files.iter().filter(|it| paths::is_settings(&it.path)).collect();
        if touched.is_empty() && edited.is_empty() {
            return edits;
        }
        let documents = documents_after(change, &touched);
        let mut new = Library::new(&documents, &[]);

        let mut settings = Settings::default();
        let ruling = change.rules.settings.as_ref().filter(|_| edited.is_empty());
        if let Some(file) = ruling.filter(|file| file.origin != SettingsOrigin::Chosen) {
            let reading = Library::new(&documents, &choices.profile_files).read_settings(file);
            let is_new = |problem: &&Problem| {
                old_problems
                    .iter()
                    .all(|old| (old.line, old.column) != (problem.line, problem.column))
            };
            let problems = reading.problems.iter().filter(is_new);
            edits.findings.extend(problems.map(|problem| settings_finding(problem, None)));
            settings = reading.settings;
        }
        for file in edited {
            settings = edits.read_edited(change, file, &new).unwrap_or(settings);
        }
        new.withhold(&documents, &settings);

        let labelled = settings.label_profiles.iter().map(|(_, name)| name);
        let ruled = settings.path_rules.iter().flat_map(|rule| &rule.profile);
        let needed: Vec<_> =
            labelled.chain(ruled).chain([&settings.profile]).chain(&choices.profile).collect();
        let mut faults: Vec<(Problem, bool)> = Vec::new();
        for folder in new.own() {
            let Some(Err(problems)) = new.load(folder.name) else { continue };
            let is_chosen =
                |name: &&&String| new.own_folder(name).is_some_and(|it| it.path == folder.path);
            let chosen_as: Vec<_> =
                needed.iter().filter(is_chosen).map(|name| (*name).clone()).collect();
            let is_needed = !chosen_as.is_empty();
            edits.still_needed.extend(chosen_as);
            let mut within = touched.iter().filter(|file| {
                file.path.starts_with(folder.path) || file.base_path().starts_with(folder.path)
            });
            let was_broken = matches!(old.load(folder.name), Some(Err(_)));
            let is_old_news = was_broken && within.clone().next().is_none();
            // A file whose new text is not at hand would be taken for a missing one.
            if is_old_news || within.any(|file| is_unread(change, file)) {
                continue;
            }
            for problem in problems {
                match faults.iter_mut().find(|(known, _)| *known == problem) {
                    Some((_, needed)) => *needed |= is_needed,
                    None => faults.push((problem, is_needed)),
                }
            }
        }
        edits.findings.extend(faults.iter().map(|(problem, is_needed)| {
            profile_finding(problem, change.head.get(&problem.path), *is_needed)
        }));
        edits
    }

    /// Reports the mistakes of a settings file as the change leaves it. `None` if its text is not at hand.
    fn read_edited(
        &mut self,
        change: &Change,
        file: &FileDiff,
        library: &Library,
    ) -> Option<Settings> {
        let text = change.head.get(&file.path)?;
        let (path, origin) = (file.path.clone(), SettingsOrigin::BaseCommit);
        let reading = library.read_settings(&SettingsFile { path, text: Ok(text.clone()), origin });
        self.findings.extend(reading.problems.iter().map(|it| settings_finding(it, Some(text))));
        Some(reading.settings)
    }

    /// Whether the change holds nothing but such files, and leaves them fit for use.
    pub(super) fn only_mends(&self, change: &Change, is_rule: impl Fn(&str) -> bool) -> bool {
        !change.files.is_empty()
            && change.files.iter().all(|file| is_rule(&file.path))
            && self.findings.iter().all(|finding| finding.severity < Severity::BLOCKER)
    }
}

fn is_unread(change: &Change, file: &FileDiff) -> bool {
    let name = file.path.to_ascii_lowercase();
    file.status != FileStatus::Deleted
        && [".md", ".yml", ".yaml"].iter().any(|ending| name.ends_with(ending))
        && !change.head.contains_key(&file.path)
}

fn documents_after(change: &Change, touched: &[&FileDiff]) -> Vec<Document> {
    let is_gone = |path: &str| {
        touched.iter().any(|file| match file.status {
            FileStatus::Deleted | FileStatus::Renamed if file.base_path() == path => true,
            _ => file.path == path && change.head.contains_key(path),
        })
    };
    let kept = change.rules.documents.iter().filter(|document| !is_gone(&document.path)).cloned();
    let written = touched.iter().filter_map(|file| {
        Some(Document { path: file.path.clone(), text: change.head.get(&file.path)?.clone() })
    });
    kept.chain(written).collect()
}

fn settings_finding(problem: &Problem, text: Option<&String>) -> Finding {
    let cost = match problem.may_leak {
        true if paths::is_nested_settings(&problem.path) => {
            (Severity::BLOCKER, "no change in its folder is reviewed until it is mended")
        }
        true => (Severity::BLOCKER, "every review fails until it is mended"),
        false => (Severity::MAJOR, "the setting has no effect"),
    };
    finding(problem, text, ("invalid-settings", "Mend the review settings"), cost)
}

fn profile_finding(problem: &Problem, text: Option<&String>, is_needed: bool) -> Finding {
    let severity = if is_needed { Severity::BLOCKER } else { Severity::MAJOR };
    let cost = (severity, "every review under this profile fails until it is mended");
    finding(problem, text, ("invalid-profile", "Mend the review profile"), cost)
}

/// `text` is the file's, if the change has it.
fn finding(
    problem: &Problem,
    text: Option<&String>,
    (rule, title): (&str, &str),
    (severity, cost): (Severity, &str),
) -> Finding {
    let quoted = problem
        .line
        .and_then(|line| Some((line, text?.lines().nth((line as usize).checked_sub(1)?)?)));
    let message = if text.is_some() { problem.message.clone() } else { problem.to_string() };
    Finding {
        pass: CHECKS_PASS.into(),
        severity,
        category: Some("settings".into()),
        rule: Some(rule.into()),
        file: text.map(|_| problem.path.clone()),
        line_start: quoted.map(|(line, _)| line),
        line_end: quoted.map(|(line, _)| line),
        quote: quoted.map(|(_, text)| text.chars().take(300).collect()),
        title: title.into(),
        body: format!("{}. Once this is merged, {cost}.", message.trim_end_matches('.')),
        confidence: 1.0,
        ..Finding::default()
    }
}
