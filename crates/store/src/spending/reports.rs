//! What has been spent, for people, alerts and metrics.

use conclave_core::budget::{Account, Day, Kind, dollars, is_nearly_spent};
use conclave_core::job::Usage;
use conclave_core::time::Time;
use sqlx::AssertSqlSafe;

use super::{teams, unsigned};
use crate::{ErrandKind, Result, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    Repository,
    Organisation,
    Day,
    Month,
    Model,
    Pass,
    Team,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spend {
    /// Empty where nobody knows it.
    pub name: String,
    pub usage: Usage,
    /// The part of the cost that no server reported.
    pub presumed: u64,
    pub lost_attempts: u64,
}

/// A day's or a month's budget, as it was when it was last used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BudgetUse {
    pub account: Account,
    pub limit: u64,
    pub spent: u64,
}

/// The budgets of one kind in the current period. It names no owner, so it can label a metric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BudgetPressure {
    pub kind: Kind,
    /// From 0 to 1.
    pub highest_share: f64,
    /// How many are at 80% or more.
    pub nearly_spent: usize,
}

type UseRow = (String, String, String, i64, i64);
type SpendRow = (String, i64, i64, i64, i64, i64, i64, i64, i64);

impl BudgetUse {
    pub fn share(&self) -> f64 {
        self.spent as f64 / self.limit as f64
    }

    pub fn warning(&self) -> String {
        let Self { account, limit, spent } = self;
        let sequel = match is_nearly_spent(*spent, *limit) {
            true => "Reviews will be left incomplete when it runs out",
            false => "The rest is too little for some calls, so reviews are left incomplete",
        };
        format!(
            "{} ({:.0}%) of {} is spent in {}. {sequel}: see `conclave usage`.",
            dollars(*spent),
            (self.share() * 100.0).floor(),
            account.budget_of(*limit),
            account.period
        )
    }
}

impl Store {
    /// In the order of their names.
    pub async fn spend(&self, since: Day, by: Grouping) -> Result<Vec<Spend>> {
        let name = match by {
            Grouping::Repository => "repository",
            Grouping::Organisation => "organisation",
            Grouping::Day => "day",
            Grouping::Month => "substr(day, 1, 7)",
            Grouping::Model => "model",
            Grouping::Pass => "pass",
            Grouping::Team => "team",
        };
        let table = if by == Grouping::Team { teams::by_team() } else { "spend".into() };
        let sums = teams::AMOUNTS.map(|column| format!("CAST(SUM({column}) AS BIGINT)")).join(", ");
        let sql = format!("SELECT {name}, {sums} FROM {table} WHERE day >= $1 GROUP BY 1");
        let query = sqlx::query_as(AssertSqlSafe(sql)).bind(since.to_string());
        let mut rows: Vec<SpendRow> = query.fetch_all(&self.pool).await?;
        rows.retain(|row| by != Grouping::Team || *row != (row.0.clone(), 0, 0, 0, 0, 0, 0, 0, 0));
        rows.sort();
        let spend =
            |(name, calls, input, cached, output, cost, presumed, unpriced, lost): SpendRow| {
                Spend {
                    name,
                    usage: Usage {
                        calls: unsigned(calls),
                        input_tokens: unsigned(input),
                        cached_tokens: unsigned(cached),
                        output_tokens: unsigned(output),
                        nano_usd: unsigned(cost),
                        unpriced: unpriced > 0,
                    },
                    presumed: unsigned(presumed),
                    lost_attempts: unsigned(lost),
                }
            };
        Ok(rows.into_iter().map(spend).collect())
    }

    /// Of this day and this month, the most used first.
    pub async fn budget_uses(&self, now: Time) -> Result<Vec<BudgetUse>> {
        let query = sqlx::query_as(
            "SELECT kind, owner, period, ceiling, spent FROM budget_accounts WHERE period IN ($1, $2) ORDER BY id",
        );
        let query = query.bind(Day::of(now).to_string()).bind(Day::of(now).month());
        let rows = query.fetch_all(&self.pool).await?;
        let mut uses: Vec<BudgetUse> = rows.into_iter().filter_map(budget_use).collect();
        uses.sort_by(|a, b| b.share().total_cmp(&a.share()));
        Ok(uses)
    }

    /// One for each kind of budget that has a period, in use or not.
    pub async fn budget_pressure(&self, now: Time) -> Result<Vec<BudgetPressure>> {
        let uses = self.budget_uses(now).await?;
        let pressure = |kind| {
            let own = || uses.iter().filter(move |it| it.account.kind == kind);
            BudgetPressure {
                kind,
                highest_share: own().map(BudgetUse::share).fold(0.0, f64::max),
                nearly_spent: own().filter(|it| is_nearly_spent(it.spent, it.limit)).count(),
            }
        };
        Ok(Kind::ALL.into_iter().filter(|kind| kind.span().is_some()).map(pressure).collect())
    }

    /// What an errand of the kind [`ErrandKind::BudgetAlert`] is about.
    pub async fn budget_use(&self, subject: &str) -> Result<Option<BudgetUse>> {
        let query = sqlx::query_as(
            "SELECT kind, owner, period, ceiling, spent FROM budget_accounts WHERE id = $1",
        );
        Ok(query.bind(subject).fetch_optional(&self.pool).await?.and_then(budget_use))
    }

    /// For a terminal, which sends its own alerts: takes their errands, and returns the subjects.
    pub async fn take_budget_alerts(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "DELETE FROM errands WHERE runner = $1 AND kind = $2 RETURNING subject",
        );
        let query = query.bind(&self.runner).bind(ErrandKind::BudgetAlert.as_str());
        Ok(query.fetch_all(&self.pool).await?)
    }
}

/// `None` for a budget that has been lifted, or of a later release's kind.
pub(super) fn budget_use((kind, owner, period, limit, spent): UseRow) -> Option<BudgetUse> {
    let account = Account { kind: Kind::named(&kind)?, owner, period };
    (limit > 0).then(|| BudgetUse { account, limit: unsigned(limit), spent: unsigned(spent) })
}
