//! `conclave usage`. It reads the store itself, as `conclave token` does.

use clap::ValueEnum;
use conclave_core::budget::{Day, dollars};
use conclave_core::time::Time;
use conclave_store::{BudgetUse, Grouping, Spend};
use serde_json::{Value, json};

use super::since::Since;
use super::table;
use crate::cli::ListFormat;
use crate::operator::Operator;
use crate::{local, terminal};

const UNKNOWN: &str = "unknown";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// From this day (UTC): 2026-03-01, 2026-03, or 7d for today and the six days before [default: this month]
    #[arg(long, value_name = "WHEN", value_parser = Since::read)]
    since: Option<Since>,
    /// What each row is of
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    by: By,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum By {
    #[default]
    Repository,
    #[value(alias = "organization")]
    Organisation,
    Day,
    Month,
    Model,
    Pass,
    /// By CODEOWNERS
    #[value(alias = "owner")]
    Team,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    Csv,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let (store, now) = (local::open_store_directly(operator).await?, Time::now());
    let since = args.since.map_or(Day::of(now).first_of_month(), |it| it.day(now));
    let (by, grouping) = match args.by {
        By::Repository => ("repository", Grouping::Repository),
        By::Organisation => ("organisation", Grouping::Organisation),
        By::Day => ("day", Grouping::Day),
        By::Month => ("month", Grouping::Month),
        By::Model => ("model", Grouping::Model),
        By::Pass => ("pass", Grouping::Pass),
        By::Team => ("team", Grouping::Team),
    };
    let (spend, budgets) = (store.spend(since, grouping).await?, store.budget_uses(now).await?);
    let mut total = Spend { name: "total".into(), ..Spend::default() };
    for row in &spend {
        total.usage += row.usage;
        total.presumed += row.presumed;
        total.lost_attempts += row.lost_attempts;
    }
    let money = args.format.money();
    let rows = || Vec::from_iter(spend.iter().map(|it| spend_row(by, it, money)));
    let uses = || Vec::from_iter(budgets.iter().map(|it| budget_row(it, money)));
    match args.format {
        Format::Json => {
            let report = json!({
                "since": since.to_string(), "by": by, "spend": rows(),
                "total": spend_row(by, &total, money), "budgets": uses(),
            });
            terminal::print(&serde_json::to_string_pretty(&report)?)?;
        }
        Format::Csv => {
            terminal::print(&csv(&spend_row(by, &total, money), &rows()))?;
        }
        Format::Text => {
            let mut rows = rows();
            rows.extend((spend.len() > 1).then(|| spend_row(by, &total, money)));
            table::print(&rows, ListFormat::Text, &format!("calls on record since {since}"))?;
            if !budgets.is_empty() {
                terminal::print("\n")?;
                table::print(&uses(), ListFormat::Text, "budgets")?;
            }
        }
    }
    Ok(0)
}

/// Writes billionths of a dollar, which are `None` where a price is unknown.
pub(super) type Money = fn(Option<u64>) -> Value;

impl Format {
    pub(super) fn money(self) -> Money {
        match self {
            Self::Json => |nano| json!(nano.map(|nano| nano as f64 / 1e9)),
            Self::Csv => |nano| {
                let exact =
                    |nano: u64| format!("{}.{:09}", nano / 1_000_000_000, nano % 1_000_000_000);
                nano.map_or(UNKNOWN.into(), exact).into()
            },
            Self::Text => |nano| nano.map_or(UNKNOWN.into(), dollars).into(),
        }
    }
}

fn spend_row(
    by: &str,
    Spend { name, usage, presumed, lost_attempts }: &Spend,
    money: Money,
) -> Value {
    json!({
        by: name, "calls": usage.calls, "input_tokens": usage.input_tokens, "cached_tokens": usage.cached_tokens,
        "output_tokens": usage.output_tokens, "cost_usd": money((!usage.unpriced).then_some(usage.nano_usd)),
        "presumed_usd": money(Some(*presumed)), "lost_attempts": lost_attempts,
    })
}

fn budget_row(used: &BudgetUse, money: Money) -> Value {
    let BudgetUse { account, limit, spent } = used;
    json!({
        "budget": account.kind.as_str(), "of": account.owner, "period": account.period,
        "limit_usd": money(Some(*limit)), "spent_usd": money(Some(*spent)),
        "percent": (used.share() * 1e3).floor() / 10.0,
    })
}

/// The header is the keys of `sample`, so that there is one even with no rows.
pub(super) fn csv(sample: &Value, rows: &[Value]) -> String {
    let text = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => field(text),
        other => other.to_string(),
    };
    let header = sample.as_object().map(|row| Vec::from_iter(row.keys().cloned()));
    let rows = rows.iter().filter_map(Value::as_object).map(|row| row.values().map(text).collect());
    header.into_iter().chain(rows).map(|cells| cells.join(",") + "\r\n").collect()
}

/// A spreadsheet runs a cell that starts like a formula, quoted or not, and some split cells at a semicolon or a tab.
fn field(text: &str) -> String {
    let (mut safe, mut at_start) = (String::new(), true);
    for next in text.chars() {
        if at_start && "=+-@＝＋－＠".contains(next) {
            safe.push('\'');
        }
        let is_blank = next.is_whitespace() || next.is_control();
        at_start = ",;\t\r\n".contains(next) || (at_start && (is_blank || next == '"'));
        safe.push(if next.is_control() { ' ' } else { next });
    }
    if safe.contains([',', ';', '"']) { format!("\"{}\"", safe.replace('"', "\"\"")) } else { safe }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_field_is_a_formula_or_leaves_its_cell() {
        for (text, written) in [
            ("acme/shop-two", "acme/shop-two"),
            ("=1+1", "'=1+1"),
            ("-2+3", "'-2+3"),
            ("+a", "'+a"),
            ("@SUM(A1)", "'@SUM(A1)"),
            ("＝1", "'＝1"),
            ("\t =1", "  '=1"),
            ("a\r\n=1", "a  '=1"),
            ("a;=1", "\"a;'=1\""),
            ("a\",\"=1", "\"a\"\",\"\"'=1\""),
        ] {
            assert_eq!(field(text), written);
        }
    }
}
