//! The figures over all the cases that were scored.

use std::collections::{BTreeMap, BTreeSet};

use conclave_core::report::UsageReport;
use serde::Serialize;

use super::results::{CaseResult, Counts, Score};
use super::statistics::Estimate;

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

impl Pooled {
    pub(super) fn of(cases: &[&CaseResult]) -> Option<Self> {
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
