//! The bug-pattern catalog: shapes of defect that a team wants every review to look for.

mod entries;
mod markdown;
mod proposal;
mod tally;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use self::entries::Entry;
pub use self::proposal::Proposal;
pub use self::tally::{ENOUGH_REVIEWS, Record, Standing, Tally, tally};
use crate::change::Document;
use crate::finding::Severity;

/// Where a repository keeps its catalog.
pub const FILE: &str = ".conclave/bug-patterns.md";

const BUILT_IN: &str = include_str!("../../../../profiles/bug-patterns.md");
/// For each file.
const MAX_PROBLEMS: usize = 20;
/// No text holds a NUL, so no catalog opens like this.
const UNREADABLE: &str = "\0unreadable: ";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pattern {
    /// `BP-` and a number.
    pub id: String,
    pub title: String,
    /// What to look for.
    pub shape: String,
    /// The most that a finding which cites it can weigh.
    pub cap: Option<Severity>,
    pub source: Source,
}

/// The catalog that had the last word on a pattern. A later one here beats an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    #[default]
    BuiltIn,
    Operator,
    Repository,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    Active,
    /// Capped at warning until a maintainer raises it.
    Proposed,
    Off,
}

/// The built-in patterns, the operator's and the repository's, as one.
#[derive(Debug, Default)]
pub struct Catalog {
    /// By number. A cap here is the severity as written, whatever the status.
    patterns: BTreeMap<u32, (Pattern, Status)>,
    pub problems: Vec<Problem>,
}

/// Why a part of a catalog is not used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub path: String,
    pub line: usize,
    pub message: String,
}

impl Catalog {
    pub fn read(operators: Option<&Document>, repositorys: Option<&Document>) -> Self {
        let mut catalog = Self::default();
        catalog.add("the built-in patterns", BUILT_IN, Source::BuiltIn);
        for (file, source) in [(operators, Source::Operator), (repositorys, Source::Repository)] {
            if let Some(Document { path, text }) = file {
                catalog.add(path, text, source);
            }
        }
        catalog
    }

    /// By id, with those that are turned off.
    pub fn all(&self) -> impl Iterator<Item = (Pattern, Status)> {
        self.patterns.values().cloned().map(|(mut pattern, status)| {
            if status == Status::Proposed {
                pattern.cap = Some(pattern.cap.unwrap_or(Severity::MAJOR).min(Severity::MAJOR));
            }
            (pattern, status)
        })
    }

    pub fn in_use(&self) -> Vec<Pattern> {
        self.all().filter(|(_, status)| *status != Status::Off).map(|(it, _)| it).collect()
    }

    fn add(&mut self, path: &str, text: &str, source: Source) {
        if text.contains('\0') {
            let cause = text.strip_prefix(UNREADABLE).unwrap_or("it is not text; save it as UTF-8");
            let message = format!("none of its patterns is used, as {cause:.200}");
            self.problems.push(Problem { path: path.into(), line: 1, message });
            return;
        }
        let (entries, mut faults) = entries::read(text);
        for entry in entries.into_iter().filter(|entry| entry.is_sound) {
            let line = entry.line;
            faults.extend(self.put(entry, source).err().map(|message| (line, message)));
        }
        faults.sort();
        if let Some(&(line, _)) = faults.get(MAX_PROBLEMS) {
            let more = faults.len() - MAX_PROBLEMS;
            faults.truncate(MAX_PROBLEMS);
            faults.push((line, format!("more mistakes from here on: {more}")));
        }
        let problem = |(line, message)| Problem { path: path.into(), line, message };
        self.problems.extend(faults.into_iter().map(problem));
    }

    /// An entry with a shape replaces an earlier catalog's. One without amends it.
    fn put(&mut self, entry: Entry, source: Source) -> Result<(), String> {
        let Entry { number, title, shape, severity, status, .. } = entry;
        let id = words::id(number);
        match self.patterns.get_mut(&number) {
            _ if !shape.is_empty() => {
                let pattern = Pattern { id, title, shape, cap: severity, source };
                self.patterns.insert(number, (pattern, status.unwrap_or_default()));
            }
            Some((pattern, earlier)) if severity.is_some() || status.is_some() => {
                (pattern.cap, pattern.source) = (severity.or(pattern.cap), source);
                *earlier = status.unwrap_or_default();
            }
            // It may turn off a pattern of an operator whose catalog is not at hand.
            None if status == Some(Status::Off) => {}
            _ => {
                return Err(format!(
                    "{id} is left out, as it has no shape: say under its heading what to look for"
                ));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.path, self.line, self.message)
    }
}

/// What stands for the text of a catalog that cannot be read, so that the cause reaches whoever plans the review.
pub fn unreadable(cause: &str) -> String {
    format!("{UNREADABLE}{cause}")
}

/// A cap in a word. The steps that every profile has go by the catalog's usual names.
pub fn cap_name(cap: Severity) -> &'static str {
    match cap.level() {
        0 => "note",
        1 => "info",
        2 => "minor",
        3 => "warning",
        4 => "critical",
        _ => "blocker",
    }
}
