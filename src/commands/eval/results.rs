//! What came of each case, and of the evaluation. Its JSON form is `--format json`.

use std::collections::BTreeMap;

use conclave_core::finding::Finding;
use conclave_core::report::{Coverage, PassStatus, Report, UsageReport};
use conclave_core::state::State;
use serde::Serialize;

use super::case::Expected;
use super::matching::{self, Pair};
use super::pooled::Pooled;
use super::statistics::MIN_CASES;

const NO_CATEGORY: &str = "(none)";

#[derive(Serialize)]
pub(super) struct Evaluation {
    pub model: String,
    pub plain: bool,
    pub judge: Option<String>,
    /// `None` if no case was scored.
    pub pooled: Option<Pooled>,
    pub notes: Vec<String>,
    pub cases: Vec<CaseResult>,
}

#[derive(Default, Serialize)]
pub(super) struct CaseResult {
    pub name: String,
    pub status: Status,
    /// The cause and the cure, for any status but `scored`.
    pub problem: Option<String>,
    pub source: Option<&'static str>,
    pub by_place: Option<Score>,
    pub by_judge: Option<Score>,
    pub judge_usage: Option<UsageReport>,
    pub expected_findings: Vec<Expected>,
    pub report: Option<Report>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Status {
    Scored,
    /// Scored by place, but the judge failed.
    Unjudged,
    Incomplete,
    #[default]
    Failed,
}

#[derive(Serialize)]
pub(super) struct Score {
    pub found: usize,
    pub expected: usize,
    pub matched: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    matches: Vec<Match>,
    pub categories: BTreeMap<String, Counts>,
}

/// By their ids.
#[derive(Serialize)]
struct Match {
    expected: String,
    found: String,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Counts {
    pub expected: usize,
    pub matched: usize,
}

impl Evaluation {
    pub(super) fn new(
        model: String,
        plain: bool,
        judge: Option<String>,
        cases: Vec<CaseResult>,
    ) -> Self {
        let scored: Vec<_> = cases.iter().filter(|case| case.by_place.is_some()).collect();
        let mut notes = Vec::new();
        if scored.len() < cases.len() {
            let (left_out, all) = (cases.len() - scored.len(), cases.len());
            notes.push(format!("Not scored, and in no pooled figure: {left_out} of {all} cases."));
        }
        notes.extend(scored.iter().filter_map(|case| case.strays()));
        let pooled = Pooled::of(&scored);
        if pooled.is_some() {
            notes.push(
                "The expected lists are incomplete: a finding outside them may be right, so precision is a floor."
                    .into(),
            );
            notes.push(match scored.len() {
                ..MIN_CASES => format!("There are too few cases for intervals, which need {MIN_CASES}."),
                _ => format!(
                    "Intervals are 95%, by resampling cases. A figure that rests on fewer than {MIN_CASES} has none."
                ),
            });
        }
        Self { model, plain, judge, pooled, notes, cases }
    }

    pub(super) fn exit_code(&self) -> u8 {
        let all = |status| self.cases.iter().all(|case| case.status == status);
        match (all(Status::Scored), all(Status::Failed)) {
            (true, _) => 0,
            (_, true) => 1,
            _ => 3,
        }
    }
}

impl CaseResult {
    /// A mistyped path would otherwise pass for the reviewer's miss.
    fn strays(&self) -> Option<String> {
        let changed = &self.report.as_ref()?.change.files;
        let is_stray = |it: &&Expected| !changed.iter().any(|file| matching::is_in(it, &file.path));
        let ids: Vec<&str> =
            self.expected_findings.iter().filter(is_stray).map(|it| &*it.id).collect();
        let (name, listed) = (&self.name, ids.join(", "));
        (!ids.is_empty())
            .then(|| format!("{name}: in no changed file, so never matched by place: {listed}."))
    }
}

/// Why a review cannot be scored. Leaving passes out on purpose is no reason.
pub(super) fn shortfall(report: &Report) -> Option<(Status, String)> {
    let failed = report.passes.iter().find(|pass| pass.status == PassStatus::Error);
    if report.coverage == Coverage::Failed || report.state == State::Failed {
        Some((Status::Failed, report.reason.clone()))
    } else if report.coverage == Coverage::Skipped {
        let cure = "check the case's change, and the settings";
        Some((Status::Failed, format!("nothing was reviewed ({}): {cure}", report.reason)))
    } else if let Some(gap) = report.unreviewed.first() {
        Some((
            Status::Incomplete,
            format!("{} did not read {}: {}", gap.pass, gap.path, gap.reason),
        ))
    } else if let Some(pass) = failed {
        let cause = pass.error.as_deref().unwrap_or_default();
        Some((Status::Incomplete, format!("{} failed: {cause}", pass.name)))
    } else {
        (report.exit_code() == 3).then(|| (Status::Incomplete, report.reason.clone()))
    }
}

impl Score {
    pub(super) fn new(expected: &[Expected], found: &[&Finding], pairs: &[Pair]) -> Self {
        let category = |it: &Expected| it.category.as_deref().unwrap_or(NO_CATEGORY).to_owned();
        let mut categories = BTreeMap::<_, Counts>::new();
        expected.iter().for_each(|it| categories.entry(category(it)).or_default().expected += 1);
        let mut matches = Vec::new();
        for &(wanted, finding) in pairs {
            let wanted = &expected[wanted];
            categories.entry(category(wanted)).or_default().matched += 1;
            matches.push(Match { expected: wanted.id.clone(), found: found[finding].id.clone() });
        }
        let (found, expected, matched) = (found.len(), expected.len(), pairs.len());
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        Self {
            found,
            expected,
            matched,
            precision: share(matched, found),
            recall: share(matched, expected),
            f1: share(2 * matched, found + expected),
            matches,
            categories,
        }
    }
}
