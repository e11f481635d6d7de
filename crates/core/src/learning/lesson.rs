//! A lesson, what it applies to, and how a repository's settings would say the same.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Subject;
use crate::conclusion::is_telling;
use crate::finding::{Dropped, Finding, Severity};
use crate::plan::Plan;
use crate::profile::Pass;
use crate::security::is_security_blocker;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lesson {
    pub form: Form,
    /// A lesson is about a rule, or else about a category of a pass. What it is not about is empty.
    pub rule: String,
    pub pass: String,
    pub category: String,
    /// Ends in a slash, or is empty for the whole repository.
    pub folder: String,
    /// The gravest that was dismissed. A suppression leaves anything graver alone.
    pub up_to: Severity,
    /// A guideline's text, or the words that a suppressed title has, with spaces between.
    pub wording: String,
}

/// The names are part of the stored format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    #[default]
    Suppression,
    Guideline,
}

/// A lesson that a maintainer has accepted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Learned {
    pub proposal: String,
    pub accepted_by: String,
    pub lesson: Lesson,
}

/// Runs after merging and carrying over, so that it sees every finding and all that each stands for.
pub(crate) fn suppress(plan: &Plan, findings: &mut [Finding], dropped: &[Dropped]) {
    for finding in findings.iter_mut().filter(|it| !it.suppressed && !it.mandatory) {
        let mut suppressions = plan.lessons.iter().filter(|it| it.lesson.form == Form::Suppression);
        if let Some(Learned { proposal, accepted_by, .. }) =
            suppressions.find(|it| it.lesson.covers(&Subject::from(&*finding), &finding.title))
            && !is_security_blocker(plan, finding, dropped)
        {
            finding.suppressed = true;
            finding.suppressed_by = Some(format!("proposal {proposal}, accepted by {accepted_by}"));
        }
    }
}

impl Lesson {
    /// Whether such a finding is what it is about.
    pub fn covers(&self, subject: &Subject, title: &str) -> bool {
        let is_kind = self.rule == subject.rule
            && (!self.rule.is_empty()
                || (self.pass == subject.pass && self.category == subject.category));
        let is_worded = || {
            let words = words(title);
            self.wording.split_whitespace().all(|word| words.contains(word))
        };
        is_kind
            && subject.path.starts_with(&self.folder)
            && (self.form == Form::Guideline || (subject.severity <= self.up_to && is_worded()))
    }

    /// Whether `pass` is to be shown it. No pass that looks for security problems is.
    pub fn guides(&self, pass: &Pass) -> bool {
        self.form == Form::Guideline && self.pass == pass.name && !pass.covers_security()
    }

    /// What accepting it does, as one sentence.
    pub fn summary(&self) -> String {
        let kind = match (self.rule.as_str(), self.category.as_str()) {
            ("", "") => format!("the {} pass's findings", self.pass),
            ("", category) => format!("the {} pass's {category} findings", self.pass),
            (rule, _) => format!("the rule {rule}"),
        };
        let place = if self.folder.is_empty() { "the whole repository" } else { &self.folder };
        let words: Vec<_> = self.wording.split_whitespace().map(|it| format!("“{it}”")).collect();
        match self.form {
            Form::Guideline => format!("Give a guideline for {kind} in {place}"),
            Form::Suppression if words.is_empty() => format!("Suppress {kind} in {place}"),
            Form::Suppression => format!("Suppress {kind} about {} in {place}", words.join(" + ")),
        }
    }

    /// Settings know no category, and make no exception for security.
    pub(super) fn as_settings(&self) -> String {
        let escaped = |c: char| r"\*?[]{}".contains(c).then_some('\\').into_iter().chain([c]);
        let folder: String = self.folder.chars().flat_map(escaped).collect();
        // A JSON string is a YAML one.
        let glob = json!(format!("/{folder}**"));
        if self.form == Form::Guideline {
            let text = json!(self.wording);
            return format!("path_rules:\n  - pattern: {glob}\n    instructions: {text}\n");
        }
        let ahead = |word| [r"(?=.*\b", word, r"s?\b)"];
        let pattern: String = self.wording.split_whitespace().flat_map(ahead).collect();
        let mut lines = vec![match self.rule.is_empty() {
            true => format!("message_pattern: '^{pattern}'"),
            false => format!("id: {}", json!(self.rule)),
        }];
        lines.extend((!folder.is_empty()).then(|| format!("paths: [{glob}]")));
        format!("suppressions:\n  - {}\n", lines.join("\n    "))
    }
}

/// The words of a title that tell what it is about, in lower case and in the singular.
pub(super) fn words(title: &str) -> BTreeSet<String> {
    let singular = |word: &str| match word.strip_suffix('s') {
        Some(bare) if bare.len() > 2 && !bare.ends_with(['s', 'u', 'i']) => bare.to_owned(),
        _ => word.to_owned(),
    };
    let title = title.to_lowercase();
    let words = title.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|it| it.contains(char::is_alphabetic) && is_telling(it)).map(singular).collect()
}

impl Form {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Suppression => "suppression",
            Self::Guideline => "guideline",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Suppression, Self::Guideline].into_iter().find(|it| it.as_str() == name)
    }
}
