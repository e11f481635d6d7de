//! What came of each case, and the pooled figures. Its JSON form is `--format json`.

use std::collections::{BTreeMap, BTreeSet};

use conclave_core::finding::Finding;
use conclave_core::report::{Coverage, PassStatus, Report, UsageReport};
use conclave_core::state::State;
use serde::Serialize;

use super::case::Expected;
use super::matching::Pair;
use super::statistics::{Estimate, MIN_CASES};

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
    categories: BTreeMap<String, Counts>,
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

#[derive(Serialize)]
pub(super) struct Pooled {
    pub by_place: PooledScore,
    pub by_judge: Option<PooledScore>,
    pub blocking: Sum,
    pub usage: PooledUsage,
    pub judge_usage: Option<PooledUsage>,
}

#[derive(Serialize)]
pub(super) struct PooledScore {
    pub cases: usize,
    pub found: usize,
    pub expected: usize,
    pub matched: usize,
    pub precision: Estimate,
    pub recall: Estimate,
    pub f1: Estimate,
    pub categories: BTreeMap<String, Category>,
}

#[derive(Serialize)]
pub(super) struct Category {
    #[serde(flatten)]
    pub counts: Counts,
    pub recall: Estimate,
}

#[derive(Serialize)]
pub(super) struct PooledUsage {
    pub calls: Sum,
    pub input_tokens: Sum,
    pub cached_tokens: Sum,
    pub output_tokens: Sum,
    /// `None` where a price is unknown.
    pub cost_usd: Option<Sum<f64>>,
}

#[derive(Serialize)]
pub(super) struct Sum<T = u64> {
    pub total: T,
    pub per_case: Estimate,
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

impl Pooled {
    fn of(cases: &[&CaseResult]) -> Option<Self> {
        let reports = || cases.iter().filter_map(|case| case.report.as_ref());
        Some(Self {
            by_place: PooledScore::of(cases.iter().flat_map(|case| &case.by_place).collect())?,
            by_judge: PooledScore::of(cases.iter().flat_map(|case| &case.by_judge).collect()),
            blocking: Sum::of(reports().map(|report| report.blocking.len() as u64)),
            usage: PooledUsage::of(reports().map(|report| report.usage).collect())?,
            judge_usage: PooledUsage::of(cases.iter().filter_map(|it| it.judge_usage).collect()),
        })
    }
}

impl PooledScore {
    fn of(scores: Vec<&Score>) -> Option<Self> {
        let pooled = |ratio: &dyn Fn(&Score) -> (usize, usize)| {
            let ratios = scores.iter().map(|score| ratio(score));
            Estimate::pooled(ratios.map(|(part, whole)| (part as f64, whole as f64)))
        };
        let sum = |count: &dyn Fn(&Score) -> usize| scores.iter().map(|score| count(score)).sum();
        let category = |name: &String| {
            let own = |score: &Score| score.categories.get(name).copied().unwrap_or_default();
            let counts = Counts {
                expected: sum(&|it| own(it).expected),
                matched: sum(&|it| own(it).matched),
            };
            let recall = pooled(&|it| (own(it).matched, own(it).expected));
            (name.clone(), Category { counts, recall })
        };
        let names: BTreeSet<_> = scores.iter().flat_map(|score| score.categories.keys()).collect();
        (!scores.is_empty()).then(|| Self {
            cases: scores.len(),
            found: sum(&|it| it.found),
            expected: sum(&|it| it.expected),
            matched: sum(&|it| it.matched),
            precision: pooled(&|it| (it.matched, it.found)),
            recall: pooled(&|it| (it.matched, it.expected)),
            f1: pooled(&|it| (2 * it.matched, it.found + it.expected)),
            categories: names.into_iter().map(category).collect(),
        })
    }
}

impl PooledUsage {
    fn of(cases: Vec<UsageReport>) -> Option<Self> {
        let sum = |count: fn(&UsageReport) -> u64| Sum::of(cases.iter().map(count));
        let costs: Option<Vec<f64>> = cases.iter().map(|usage| usage.cost_usd).collect();
        (!cases.is_empty()).then(|| Self {
            calls: sum(|usage| usage.calls),
            input_tokens: sum(|usage| usage.input_tokens),
            cached_tokens: sum(|usage| usage.cached_tokens),
            output_tokens: sum(|usage| usage.output_tokens),
            cost_usd: costs.map(|costs| Sum {
                total: costs.iter().sum(),
                per_case: Estimate::pooled(costs.iter().map(|cost| (*cost, 1.0))),
            }),
        })
    }
}

impl Sum {
    fn of(counts: impl Iterator<Item = u64> + Clone) -> Self {
        Self {
            total: counts.clone().fold(0, u64::saturating_add),
            per_case: Estimate::pooled(counts.map(|count| (count as f64, 1.0))),
        }
    }
}
