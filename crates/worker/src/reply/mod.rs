//! Reads a model's reply, which is untrusted: keeps what is good and records the rest.

mod answer;
mod claim;
mod extract;
mod fields;
mod json;
pub(crate) mod parts;
#[cfg(test)]
mod tests;
mod verdicts;
mod wrap;

use std::cmp::Reverse;
use std::collections::HashSet;

use conclave_core::codebase::Passage;
use conclave_core::finding::{Dropped, Finding, Label, Severity};
use conclave_core::job::{Brief, Dossier};
use conclave_core::parts::{Diagram, Slice};
use conclave_core::paths::file_name;
use conclave_core::profile::Part;

pub(crate) use self::answer::read_answer;
pub(crate) use self::claim::Claim;
pub(crate) use self::parts::is_same;
pub(crate) use self::verdicts::read_verdicts;
use crate::anchor::Code;
use crate::text::prose;

/// How many entries of one reply are checked against the code, the most severe first.
const MAX_FINDINGS: usize = 300;
/// How many of the rest are recorded one by one. The others are counted.
const MAX_RECORDED: usize = 300;
const SUMMARY_BYTES: usize = 2_000;

#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) summary: Option<String>,
    pub(crate) key_concern: Option<String>,
    pub(crate) findings: Vec<Finding>,
    /// Findings on real code whose label is unknown, so that they cannot be weighed.
    pub(crate) unlabelled: Vec<Finding>,
    pub(crate) dropped: Vec<Dropped>,
    /// Entries past the limit, and whether one of them could have changed the verdict.
    pub(crate) unchecked: usize,
    pub(crate) serious_unchecked: bool,
    /// The titles of the findings that gave several labels, and how many.
    pub(crate) overmarked: Vec<(String, usize)>,
    /// Each is `None` unless it was asked for and given.
    pub(crate) slices: Option<Vec<Slice>>,
    pub(crate) diagram: Option<Diagram>,
    pub(crate) flaw: Option<Flaw>,
}

/// Why a reply is not a whole answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    CutOff,
    Broken,
    NoList,
    NoEntry,
    NoSlices,
}

/// `seen` is what tools have shown, which a finding may stand on too.
pub(crate) fn read(
    reply: &str,
    cut_off: bool,
    dossier: &Dossier,
    seen: &[Passage],
    brief: &Brief,
) -> Reading {
    let cut_off = cut_off.then_some(Flaw::CutOff);
    let extract = extract::extract(reply).filter(|extract| brief.lists_only || !extract.listless);
    let Some(extract) = extract else {
        let flaw = if brief.lists_only { Flaw::NoSlices } else { Flaw::NoList };
        return Reading { flaw: cut_off.or(Some(flaw)), ..Reading::default() };
    };
    let said = |text: Option<String>| {
        text.map(|text| prose(&text, SUMMARY_BYTES)).filter(|text| !claim::is_blank(text))
    };
    let mut reading = Reading {
        summary: said(extract.summary),
        key_concern: said(extract.key_concern),
        ..Reading::default()
    };

    // A model that loops repeats itself word for word.
    let mut said = HashSet::new();
    let distinct = extract.entries.iter().filter(|entry| said.insert(entry.to_string()));
    let mut entries: Vec<_> = distinct.map(|e| (e, claim::label(e, &dossier.vocabulary))).collect();
    let weight = |label: Option<&Label>| label.map_or(Severity::MAJOR, |l| l.severity);
    if entries.len() > MAX_FINDINGS {
        entries.sort_by_key(|(entry, label)| Reverse((entry.is_object(), weight(*label))));
        reading.unchecked = entries.len() - MAX_FINDINGS;
        reading.serious_unchecked = weight(entries[MAX_FINDINGS].1) >= Severity::MAJOR;
        entries.truncate(MAX_FINDINGS + MAX_RECORDED);
    }

    let shown = dossier.bundle.widened(seen);
    let code = Code::new(&shown, dossier.bundle.files.len(), &dossier.shape);
    let asked = |part| brief.returns.contains(&part) || (brief.lists_only && part == Part::Slices);
    reading.slices =
        extract.slices.filter(|_| asked(Part::Slices)).and_then(|it| parts::slices(&it));
    reading.diagram =
        extract.diagram.filter(|_| asked(Part::Diagram)).and_then(|it| parts::diagram(&it, &code));
    let mut any_read = entries.is_empty();
    for (index, (entry, label)) in entries.into_iter().enumerate() {
        let claim = Claim::of(entry);
        let mut finding = claim::finding(entry, &claim, label, brief);
        fields::read(entry, &dossier.shape, &mut finding);
        finding.bug_pattern = fields::bug_pattern(entry, &dossier.patterns);
        if let marks @ 2.. = claim::marks(entry, &dossier.vocabulary).len() {
            reading.overmarked.push((finding.title.clone(), marks));
        }
        let readable = entry.is_object() && !finding.title.is_empty();
        any_read |= readable;
        let placed = if !readable {
            Err("the entry is not an object with a title or a body".into())
        } else if brief.lists_only {
            Err("its pass only lists slices".into())
        } else if index >= MAX_FINDINGS {
            Err(format!("the reply had more than {MAX_FINDINGS} findings"))
        } else {
            code.place(&claim, &mut finding)
                .or_else(|why| of_the_whole(&claim, &mut finding, &dossier.papers).ok_or(why))
        };
        match (placed, label) {
            (Err(reason), _) => reading.dropped.push(finding.dropped(reason)),
            (Ok(()), None) => reading.unlabelled.push(finding),
            (Ok(()), Some(_)) => reading.findings.push(finding),
        }
    }
    let broken = extract.broken.then_some(Flaw::Broken);
    let empty = match brief.lists_only {
        true => reading.slices.is_none().then_some(Flaw::NoSlices),
        false => (!any_read).then_some(Flaw::NoEntry),
    };
    reading.flaw = cut_off.or(broken).or(empty);
    reading
}

/// Held to a spec, a change can be at fault where it has no code: in the spec itself, or in a file that is missing.
fn of_the_whole(claim: &Claim, finding: &mut Finding, papers: &[String]) -> Option<()> {
    let path = finding.file.clone().filter(|_| !papers.is_empty())?;
    let is_paper = papers.iter().any(|paper| file_name(paper) == file_name(&path));
    (is_paper || claim.quote.is_none()).then(|| {
        finding.notes.push(format!("It was reported on {path}, at no line of the change."));
        (finding.file, finding.line_start, finding.line_end) = (None, None, None);
        (finding.quote, finding.suggestion) = (None, None);
    })
}

impl Flaw {
    /// Completes "the reply …".
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::CutOff => "was cut off at the output limit",
            Self::Broken => "was unfinished or invalid JSON",
            Self::NoList => "held no JSON object with a list of findings",
            Self::NoSlices => "held no JSON object with a list of slices",
            Self::NoEntry => "listed nothing that could be read as a finding",
        }
    }
}
