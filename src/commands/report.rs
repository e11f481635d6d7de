//! `conclave report`. It reads the store itself, as `conclave usage` does.

use conclave_core::access::Repositories;
use conclave_core::budget::Day;
use conclave_core::scorecard::Score;
use conclave_core::time::Time;
use serde_json::{Value, json};

use super::since::Since;
use super::table;
use super::usage::{Format, Money, csv};
use crate::cli::ListFormat;
use crate::operator::Operator;
use crate::{local, terminal};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// From this day (UTC): 2026-03-01, 2026-03, or 7d for today and the six days before [default: all on record]
    #[arg(long, value_name = "WHEN", value_parser = Since::read)]
    since: Option<Since>,
    /// Only these repositories, such as acme/shop or 'acme/*', with commas between
    #[arg(long, value_name = "GLOBS")]
    repo: Option<Repositories>,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let store = local::open_store_directly(operator).await?;
    let since = args.since.map(|it| it.day(Time::now()));
    let is_wanted = |name: &str| args.repo.as_ref().is_none_or(|globs| globs.include(name));
    let card = store.scorecard(since.unwrap_or(Day::of(Time(0))), is_wanted, Time::now()).await?;
    let money = args.format.money();
    let (mut rows, mut totals) = (Vec::new(), Vec::new());
    for (name, month) in &card.0 {
        rows.extend(month.teams.iter().map(|(team, score)| row(name, team, score, money)));
        let total = row(name, "total", &month.total, money);
        match args.format {
            Format::Text if month.teams.len() > 1 => rows.push(total),
            _ => totals.push(total),
        }
    }
    match args.format {
        Format::Text => {
            return table::print(&rows, ListFormat::Text, "outcomes or spend on record");
        }
        Format::Csv => terminal::print(&csv(&row("", "", &Score::default(), money), &rows))?,
        Format::Json => {
            let since = since.map(|day| day.to_string());
            let report = json!({"since": since, "teams": rows, "totals": totals});
            terminal::print(&serde_json::to_string_pretty(&report)?)?;
        }
    }
    Ok(0)
}

fn row(month: &str, team: &str, score: &Score, money: Money) -> Value {
    let each =
        (score.fixed_major > 0).then(|| money(score.cost().map(|it| it / score.fixed_major)));
    json!({
        "month": month, "team": team, "fixed": score.fixed, "fixed_major": score.fixed_major,
        "dismissed": score.dismissed, "cost_usd": money(score.cost()), "usd_per_fixed_major": each,
        "blocked_hours": (score.blocked_millis as f64 / 36_000.0).round() / 100.0,
    })
}
