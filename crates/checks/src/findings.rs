//! Builds the checks' findings and bounds their number and size.

use std::collections::BTreeMap;

use conclave_core::finding::{CHECKS_PASS, Finding, Severity};

const FINDINGS_PER_RULE: usize = 50;
const TITLE_CHARS: usize = 80;
const QUOTED_LINE_CHARS: usize = 240;

/// The findings so far. Those past a rule's limit become one finding that counts them.
#[derive(Default)]
pub(crate) struct Findings {
    kept: Vec<Finding>,
    tallies: BTreeMap<(&'static str, String), (usize, Severity)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Rule<'a> {
    pub id: &'a str,
    pub category: &'static str,
    pub severity: Severity,
}

pub(crate) struct Place<'a> {
    pub file: &'a str,
    /// The number of the first quoted line; `None` for the whole file.
    pub line: Option<u32>,
    pub quoted: &'a [&'a str],
}

impl Findings {
    /// `describe` gives the title and the body.
    pub(crate) fn add(
        &mut self,
        rule: Rule,
        at: Place,
        describe: impl FnOnce() -> (String, String),
    ) {
        let key = (rule.category, rule.id.to_owned());
        let (count, _) = self.tallies.entry(key).or_insert((0, rule.severity));
        *count += 1;
        if *count > FINDINGS_PER_RULE {
            return;
        }
        let (title, body) = describe();
        let quoted: Vec<_> = at.quoted.iter().map(|line| cut(line, QUOTED_LINE_CHARS)).collect();
        let further = u32::try_from(quoted.len().saturating_sub(1)).unwrap_or(0);
        self.kept.push(Finding {
            file: Some(at.file.to_owned()),
            line_start: at.line,
            line_end: at.line.map(|line| line.saturating_add(further)),
            quote: (!quoted.is_empty()).then(|| quoted.join("\n")),
            ..rule.finding(&title, body)
        });
    }

    pub(crate) fn finish(mut self) -> Vec<Finding> {
        for ((category, id), (count, severity)) in self.tallies {
            if count > FINDINGS_PER_RULE {
                let rest = count - FINDINGS_PER_RULE;
                let body = format!(
                    "The rule `{id}` matched {count} times, and only the first \
                     {FINDINGS_PER_RULE} are listed. Mend those and review again to see the rest."
                );
                let title = format!("Mend {rest} more of the matches of {id}");
                self.kept.push(Rule { id: &id, category, severity }.finding(&title, body));
            }
        }
        self.kept
    }
}

impl Rule<'_> {
    fn finding(self, title: &str, body: String) -> Finding {
        Finding {
            pass: CHECKS_PASS.into(),
            severity: self.severity,
            category: Some(self.category.into()),
            rule: Some(self.id.into()),
            title: cut(title, TITLE_CHARS),
            body,
            confidence: 1.0,
            ..Finding::default()
        }
    }
}

/// At most `limit` characters, the last of them an ellipsis if any were left out.
pub(crate) fn cut(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit - 1).chain(['…']).collect()
}
