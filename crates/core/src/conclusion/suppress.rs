//! Marks the findings that the repository's settings ask not to hear about.

use fancy_regex::Regex;

use super::identity::fingerprint;
use crate::finding::{Finding, Severity};
use crate::glob::Globs;
use crate::plan::Plan;
use crate::settings::{Settings, Suppression, user_pattern};

pub(super) fn mark<'a>(
    plan: &Plan,
    findings: impl IntoIterator<Item = &'a mut Finding>,
    warnings: &mut Vec<String>,
) {
    let (settings, series) = (&plan.settings, plan.profile.id_prefix.as_deref());
    let mut own = Sieve::new(settings, series);
    let mut of_policy = settings.mandate.as_ref().map(|it| Sieve::new(&it.settings, series));
    for finding in findings {
        let mut reason = own.reason(finding, warnings);
        if let Some(policy) = of_policy.as_mut().filter(|_| finding.mandatory) {
            reason = reason.and_then(|_| policy.reason(finding, warnings));
        }
        (finding.suppressed, finding.suppressed_by) = (reason.is_some(), reason);
    }
}

/// All that one set of settings suppresses.
struct Sieve<'a> {
    settings: &'a Settings,
    floors: Vec<(Severity, Globs, &'a String)>,
    matchers: Vec<Matcher<'a>>,
}

impl<'a> Sieve<'a> {
    fn new(settings: &'a Settings, series: Option<&'a str>) -> Self {
        let floors = settings.path_rules.iter().filter_map(|rule| {
            Some((rule.suppress_below?, Globs::checked(&[&rule.pattern]), &rule.pattern))
        });
        let matchers = settings.suppressions.iter().map(|it| Matcher::new(it, series));
        Self { settings, floors: floors.collect(), matchers: matchers.collect() }
    }

    fn reason(&mut self, finding: &Finding, warnings: &mut Vec<String>) -> Option<String> {
        let (path, severity) = (finding.file.as_deref(), finding.severity);
        let on = |globs: &Globs| path.is_some_and(|path| globs.matches(path));
        let floor = self.floors.iter().find(|(floor, globs, _)| severity < *floor && on(globs));
        let below_threshold =
            Severity::REMARK < severity && severity < self.settings.threshold(path);
        floor
            .map(|(_, _, pattern)| format!("suppress_below on {pattern}"))
            .or_else(|| self.matchers.iter_mut().find_map(|it| it.reason(finding, warnings)))
            .or_else(|| below_threshold.then(|| "severity_threshold".into()))
    }
}

struct Matcher<'a> {
    suppression: &'a Suppression,
    /// The prefix of all ids, where the profile has one.
    series: Option<&'a str>,
    paths: Globs,
    /// Taken away once it has run out of budget.
    message: Option<Regex>,
}

impl<'a> Matcher<'a> {
    fn new(suppression: &'a Suppression, series: Option<&'a str>) -> Self {
        let message = suppression
            .message_pattern
            .as_ref()
            .and_then(|text| user_pattern(&format!("(?i){text}")).ok());
        Self { suppression, series, paths: Globs::checked(&suppression.paths), message }
    }

    fn reason(&mut self, finding: &Finding, warnings: &mut Vec<String>) -> Option<String> {
        let Suppression { id, paths, message_pattern, reason } = self.suppression;
        let in_paths = finding.file.as_deref().is_some_and(|path| self.paths.matches(path));
        // Ids start again in every review, so alone they would name an arbitrary finding.
        let names_id = |id: &str| {
            let prefix = id.trim_end_matches('-');
            finding.id == id
                || finding.id.starts_with(&format!("{prefix}-"))
                || self.series == Some(prefix)
        };
        let names = |id: &String| {
            finding.rule.as_ref() == Some(id)
                || finding.bug_pattern.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(id))
                || finding.fingerprint == *id
                || (id.len() == finding.fingerprint.len() && fingerprint(finding) == *id)
                || (in_paths && names_id(id))
        };
        if !(paths.is_empty() || in_paths) || !id.as_ref().is_none_or(names) {
            return None;
        }
        if let Some(pattern) = message_pattern {
            let regex = self.message.as_ref()?;
            match regex
                .is_match(&finding.title)
                .and_then(|found| Ok(found || regex.is_match(&finding.body)?))
            {
                Ok(true) => {}
                Ok(false) => return None,
                Err(_) => {
                    warnings.push(format!("the suppression `{pattern}` backtracks too much and was not applied: simplify it"));
                    self.message = None;
                    return None;
                }
            }
        }
        Some(
            reason
                .as_ref()
                .map_or("suppressions".into(), |reason| format!("suppressions: {reason}")),
        )
    }
}
