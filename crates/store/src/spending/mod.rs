//! What attempts may spend, and what they have spent.
//!
//! A transaction locks the review, its job, the accounts in the order of their kinds, and then the
//! rows of `spend` and of `team_spend`. It locks nothing that it may have to wait for after that.

mod accounts;
mod charges;
mod reports;
mod reservations;
mod teams;

use std::sync::Arc;

use conclave_core::budget::{Account, Budgets, Day, Kind};
use conclave_core::job::ReviewId;
use conclave_core::owners::Shares;
use conclave_core::plan::Plan;

pub use self::reports::{BudgetPressure, BudgetUse, Grouping, Spend};
pub(crate) use self::teams::by_team;
use crate::advance::Locked;
use crate::{Result, Store, Tx};

/// Whose budgets an attempt counts against.
struct Payer {
    review: ReviewId,
    repository: String,
    day: Day,
}

impl Store {
    /// Claims through this handle are held to `budgets`.
    pub fn with_budgets(&self, budgets: Budgets) -> Self {
        Self { budgets: Arc::new(budgets), ..self.clone() }
    }
}

impl Payer {
    fn account(&self, kind: Kind) -> Account {
        Account::new(kind, &self.review.0, &self.repository, self.day)
    }
}

/// A local change is submitted under no repository, but its plan knows the checkout's.
pub(crate) async fn planned(tx: &mut Tx, review: &Locked, plan: &Plan) -> Result<()> {
    if !review.runner.is_empty() {
        let query =
            sqlx::query("UPDATE reviews SET billed_to = $2 WHERE id = $1 AND repository = ''");
        let repository = crate::listed_title(&plan.repository).to_ascii_lowercase();
        query.bind(&review.id.0).bind(repository).execute(&mut **tx).await?;
    }
    if !plan.owners.is_empty() {
        let query = sqlx::query("UPDATE reviews SET shares = $2 WHERE id = $1");
        let shares = crate::pull_requests::to_json(&Shares::of(plan));
        query.bind(&review.id.0).bind(shares).execute(&mut **tx).await?;
    }
    Ok(())
}

fn id(Account { kind, owner, period }: &Account) -> String {
    format!("{}:{period}:{owner}", kind.as_str())
}

fn signed(amount: u64) -> i64 {
    amount.try_into().unwrap_or(i64::MAX)
}

fn unsigned(amount: i64) -> u64 {
    amount.try_into().unwrap_or(0)
}
