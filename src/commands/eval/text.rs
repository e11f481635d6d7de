//! An evaluation as it is printed. Whatever a case or a model wrote stays text.

use conclave_aggregator::render::printable;
use conclave_core::text::counted;
use console::{Alignment, measure_text_width, pad_str};

use super::pooled::{Pooled, PooledScore, PooledUsage, Sum};
use super::results::{CaseResult, Evaluation, Score};
use super::statistics::Estimate;

type Row = Vec<String>;

pub(super) fn text(evaluation: &Evaluation) -> String {
    let Evaluation { model, plain, judge, pooled, notes, cases } = evaluation;
    let how = if *plain { "One plain prompt" } else { "The full review" };
    let judged = judge.as_ref().map(|judge| format!(", judged by {judge}")).unwrap_or_default();
    let mut parts = vec![printable(&format!("{how} with {model}{judged}")).into_owned()];
    if let Some(pooled) = pooled {
        parts.extend(scores("By place", &pooled.by_place, cases, |case| case.by_place.as_ref()));
        if let Some(by_judge) = &pooled.by_judge {
            parts.extend(scores("By the judge", by_judge, cases, |case| case.by_judge.as_ref()));
        }
        parts.push(costs(pooled, cases));
    }
    let problems = cases.iter().filter_map(|case| {
        let what = if case.by_place.is_some() { "judged" } else { "scored" };
        Some(printable(&format!("{} was not {what}: {}", case.name, case.problem.as_ref()?)).into())
    });
    parts.push(problems.collect::<Vec<String>>().join("\n"));
    parts.push(notes.iter().map(|note| printable(note)).collect::<Vec<_>>().join("\n"));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn scores(
    title: &str,
    pooled: &PooledScore,
    cases: &[CaseResult],
    score: fn(&CaseResult) -> Option<&Score>,
) -> [String; 2] {
    let line = |name: &str, counts: [usize; 3], shares: [Option<f64>; 3]| {
        row(name, counts.map(|it| it.to_string()).into_iter().chain(shares.map(|it| number(it, 3))))
    };
    let mut rows = vec![row(title, ["found", "expected", "matched", "precision", "recall", "F1"])];
    for (case, it) in cases.iter().filter_map(|case| Some((case, score(case)?))) {
        let shares = [it.precision, it.recall, it.f1];
        rows.push(line(&case.name, [it.found, it.expected, it.matched], shares));
    }
    let shares = [pooled.precision, pooled.recall, pooled.f1];
    rows.push(line(
        &format!("pooled, {}", counted(pooled.cases, "case")),
        [pooled.found, pooled.expected, pooled.matched],
        shares.map(|it| it.value),
    ));
    if shares.iter().any(|it| it.interval.is_some()) {
        let blanks = [""; 3].map(String::from).into_iter();
        rows.push(row("95% interval", blanks.chain(shares.map(|it| interval(it, 2)))));
    }

    let heading = format!("{title}, each category");
    let mut categories = vec![row(&heading, ["expected", "matched", "recall", "95% interval"])];
    for (name, it) in &pooled.categories {
        let (expected, matched) = (it.counts.expected.to_string(), it.counts.matched.to_string());
        categories.push(row(
            name,
            [expected, matched, number(it.recall.value, 3), interval(it.recall, 2)],
        ));
    }
    [table(&rows), if pooled.categories.is_empty() { String::new() } else { table(&categories) }]
}

fn costs(pooled: &Pooled, cases: &[CaseResult]) -> String {
    let heading = ["blocking", "calls", "tokens in", "cached", "tokens out", "cost in USD"];
    let mut rows = vec![row("Verdict and cost", heading)];
    for case in cases.iter().filter(|case| case.by_place.is_some()) {
        let Some(report) = &case.report else { continue };
        let (blocking, it) = (report.blocking.len() as u64, report.usage);
        let counts = [blocking, it.calls, it.input_tokens, it.cached_tokens, it.output_tokens];
        let cells = counts.map(|count| count.to_string()).into_iter();
        rows.push(row(&case.name, cells.chain([number(it.cost_usd, 4)])));
    }
    let total = |name, blocking, usage: &PooledUsage| {
        let cost = number(usage.cost_usd.as_ref().map(|cost| cost.total), 4);
        let totals = sums(usage).map(|sum| sum.total.to_string());
        row(name, [blocking].into_iter().chain(totals).chain([cost]))
    };
    let per_case = |name, show: fn(Estimate, usize) -> String| {
        let [calls, tokens @ ..] = sums(&pooled.usage);
        let cost = pooled.usage.cost_usd.as_ref().map_or("-".into(), |it| show(it.per_case, 4));
        let few = [&pooled.blocking, calls].map(|sum| show(sum.per_case, 1));
        row(name, few.into_iter().chain(tokens.map(|sum| show(sum.per_case, 0))).chain([cost]))
    };
    rows.push(total("total", pooled.blocking.total.to_string(), &pooled.usage));
    rows.push(per_case("mean per case", |mean, decimals| number(mean.value, decimals)));
    if pooled.blocking.per_case.interval.is_some() {
        rows.push(per_case("95% interval", interval));
    }
    rows.extend(pooled.judge_usage.iter().map(|it| total("the judge, besides", String::new(), it)));
    table(&rows)
}

fn sums(usage: &PooledUsage) -> [&Sum; 4] {
    [&usage.calls, &usage.input_tokens, &usage.cached_tokens, &usage.output_tokens]
}

fn number(value: Option<f64>, decimals: usize) -> String {
    value.map_or("-".into(), |value| format!("{value:.decimals$}"))
}

fn interval(estimate: Estimate, decimals: usize) -> String {
    estimate
        .interval
        .map_or("-".into(), |[low, high]| format!("{low:.decimals$}–{high:.decimals$}"))
}

fn row(name: &str, cells: impl IntoIterator<Item = impl Into<String>>) -> Row {
    [printable(name).into_owned()].into_iter().chain(cells.into_iter().map(Into::into)).collect()
}

/// Every row has as many cells as the first.
fn table(rows: &[Row]) -> String {
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    let line = |row: &Row| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            pad_str(
                cell,
                *width,
                if column == 0 { Alignment::Left } else { Alignment::Right },
                None,
            )
        });
        cells.collect::<Vec<_>>().join("  ")
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
