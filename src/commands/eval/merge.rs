//! `conclave eval merge`: runs the merge on a file of findings, and scores it against their labels.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::hash::Hash;
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use conclave_aggregator::render::printable;
use conclave_core::encoding;
use conclave_core::finding::{Finding, Severity};
use conclave_core::text::counted;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cli::ListFormat;
use crate::terminal;

/// One line of the file.
#[derive(Deserialize)]
#[serde(expecting = "an object with `pr` and `findings`")]
struct Case {
    pr: Name,
    findings: Vec<Sample>,
}

#[derive(Deserialize)]
#[serde(expecting = "a finding with `id` and `text`")]
struct Sample {
    id: Name,
    text: String,
    source: Option<Name>,
    group: Option<Name>,
    file: Option<String>,
    line_start: Option<u32>,
    line_end: Option<u32>,
}

/// A string or a number, printed as it was given.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Value")]
struct Name(Value);

#[derive(Serialize)]
struct Evaluation<'a> {
    prs: Vec<Grouped<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scores: Option<Scores>,
}

#[derive(Serialize)]
struct Grouped<'a> {
    pr: &'a Name,
    groups: Vec<Vec<&'a Name>>,
}

/// Each is `None` where there is nothing to divide by.
#[derive(Serialize)]
struct Scores {
    precision: Option<f64>,
    recall: Option<f64>,
    f1: Option<f64>,
    merged_away: Option<f64>,
}

/// Of the findings that have a `group`, and of the pairs of them within a pull request.
#[derive(Default)]
struct Tally {
    findings: usize,
    kept: usize,
    true_pairs: usize,
    merged_pairs: usize,
    right_pairs: usize,
}

pub(super) fn run(file: &Path, format: ListFormat) -> anyhow::Result<u8> {
    let cases = read(file)?;
    let mut tally = Tally::default();
    let mut prs = Vec::new();
    for Case { pr, findings: samples } in &cases {
        let findings: Vec<Finding> = samples.iter().map(Sample::finding).collect();
        let groups = Finding::group_by_defect(&findings);
        tally.add(samples, &groups);
        let ids = |group: &Vec<usize>| group.iter().map(|index| &samples[*index].id).collect();
        prs.push(Grouped { pr, groups: groups.iter().map(ids).collect() });
    }
    let evaluation = Evaluation { prs, scores: tally.scores() };
    terminal::print(&match format {
        ListFormat::Json => serde_json::to_string_pretty(&evaluation)?,
        ListFormat::Text => evaluation.text()?,
    })?;
    Ok(0)
}

fn read(file: &Path) -> anyhow::Result<Vec<Case>> {
    let name = file.display();
    let bytes = std::fs::read(file).with_context(|| format!("{name} cannot be read"))?;
    let mut cases = Vec::new();
    for (line, number) in encoding::decode(&bytes).lines().zip(1_usize..) {
        // Files that were joined keep their byte-order marks.
        let line = line.trim_start_matches('\u{feff}');
        if !line.trim().is_empty() {
            cases.push(parse(line).with_context(|| format!("{name}, line {number}"))?);
        }
    }
    ensure!(!cases.is_empty(), "{name} is empty: give one pull request a line, as JSON");
    Ok(cases)
}

fn parse(line: &str) -> anyhow::Result<Case> {
    let case: Case = serde_json::from_str(line).map_err(|error| {
        // The parser sees one line, so its own line number would mislead.
        let cause = error.to_string().replace(" at line 1 column ", " at column ");
        anyhow!("{cause}. Each line is one JSON object with `pr` and `findings`")
    })?;
    let mut ids = HashSet::new();
    if let Some(again) = case.findings.iter().find(|sample| !ids.insert(&sample.id)) {
        bail!("two findings have the id {}: give each its own", again.id.0);
    }
    Ok(case)
}

impl TryFrom<Value> for Name {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let named = value.is_string() || value.is_number();
        named.then_some(Self(value)).ok_or("expected a string or a number")
    }
}

impl Sample {
    fn finding(&self) -> Finding {
        let (title, body) = Finding::title_and_body(&self.text);
        // Findings without any place are all on one line.
        let start = self.line_start.or(self.line_end).or(self.file.is_none().then_some(1));
        let end = self.line_end.or(start);
        Finding {
            pass: match &self.source {
                Some(source) => format!("source {}", source.0),
                None => format!("finding {}", self.id.0),
            },
            severity: Severity::MAJOR,
            file: self.file.clone(),
            line_start: start.min(end),
            line_end: start.max(end),
            title: title.into(),
            body: body.into(),
            ..Finding::default()
        }
    }
}

impl Tally {
    fn add(&mut self, samples: &[Sample], groups: &[Vec<usize>]) {
        let mut labels = Vec::new();
        for group in groups {
            let members: Vec<&Name> =
                group.iter().filter_map(|index| samples[*index].group.as_ref()).collect();
            self.kept += usize::from(!members.is_empty());
            self.merged_pairs += equal_pairs(members.iter().map(|_| ()));
            self.right_pairs += equal_pairs(&members);
            labels.extend(members);
        }
        self.findings += labels.len();
        self.true_pairs += equal_pairs(labels);
    }

    fn scores(&self) -> Option<Scores> {
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        let recall = share(self.right_pairs, self.true_pairs);
        (self.findings > 0).then(|| Scores {
            precision: share(self.right_pairs, self.merged_pairs),
            recall,
            f1: recall.and(share(2 * self.right_pairs, self.merged_pairs + self.true_pairs)),
            merged_away: share(self.findings - self.kept, self.findings),
        })
    }
}

fn equal_pairs<T: Eq + Hash>(items: impl IntoIterator<Item = T>) -> usize {
    let mut seen: HashMap<T, usize> = HashMap::new();
    items.into_iter().for_each(|item| *seen.entry(item).or_default() += 1);
    seen.into_values().map(|count| count * (count - 1) / 2).sum()
}

impl Evaluation<'_> {
    fn text(&self) -> anyhow::Result<String> {
        let mut text = String::new();
        for Grouped { pr, groups } in &self.prs {
            let pr = pr.0.as_str().map_or_else(|| pr.0.to_string(), Into::into);
            let findings = counted(groups.iter().map(Vec::len).sum(), "finding");
            writeln!(text, "{}: {findings} in {}", printable(&pr), counted(groups.len(), "group"))?;
        }
        if let Some(scores) = &self.scores {
            text.push('\n');
            for (name, score) in [
                ("pair precision", scores.precision),
                ("pair recall", scores.recall),
                ("pair F1", scores.f1),
                ("merged away", scores.merged_away),
            ] {
                let score = score.map_or("-".into(), |score| format!("{score:.3}"));
                writeln!(text, "{name:16}{score}")?;
            }
        }
        Ok(text)
    }
}
