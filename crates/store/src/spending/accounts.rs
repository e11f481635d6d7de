//! An account counts what has been spent against one budget, and its row's lock orders the reservations.

use std::time::Duration;

use conclave_core::attempt::Lease;
use conclave_core::budget::{Account, Balance, Budget, Day, Kind, is_nearly_spent};
use conclave_core::job::ReviewId;
use conclave_core::time::Time;

use super::{Payer, id, reports, signed, unsigned};
use crate::leases::on_job;
use crate::{ErrandKind, Result, Store, Tx, errands, locking};

/// A terminal that is killed keeps its lease for a day, so its reservations are waited for only this long.
const OTHER_RUNNER_PATIENCE: Duration = Duration::from_mins(2);
/// More than one, so that a budget that has run out ends its waiting jobs quickly.
const WOKEN_BY_A_RESULT: i64 = 4;

impl Store {
    /// Locks the accounts of `budgets`, and reads them without the attempt of `lease`.
    pub(super) async fn balances(
        &self,
        tx: &mut Tx,
        payer: &Payer,
        budgets: &[Budget],
        lease: &Lease,
        now: Time,
    ) -> Result<Vec<Balance>> {
        let mut balances = Vec::new();
        for &Budget { kind, limit, .. } in budgets {
            balances.push(Balance {
                kind,
                limit,
                gone: open(tx, payer, kind, limit).await?,
                reserved: 0,
            });
        }
        let sql = "SELECT review_id, repository, began_at, allowance,
                       CAST(CASE WHEN state = 'running' AND (runner = $6 OR granted_at > $7) THEN 1 ELSE 0 END AS BIGINT)
                   FROM attempts WHERE state <> 'charged'
                       AND NOT (review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4 AND holder = $5)";
        let query = on_job(sql, lease).bind(&lease.holder).bind(&self.runner);
        let accounts: Vec<Account> = budgets.iter().map(|it| payer.account(it.kind)).collect();
        for row in query.bind((now - OTHER_RUNNER_PATIENCE).0).fetch_all(&mut **tx).await? {
            let (review, repository, began, allowance, is_running): (
                String,
                String,
                i64,
                i64,
                i64,
            ) = sqlx::FromRow::from_row(&row)?;
            let other = Payer { review: ReviewId(review), repository, day: Day::of(Time(began)) };
            for (balance, account) in balances.iter_mut().zip(&accounts) {
                if other.account(account.kind) == *account {
                    let part =
                        if is_running == 1 { &mut balance.reserved } else { &mut balance.gone };
                    *part = part.saturating_add(unsigned(allowance));
                }
            }
        }
        Ok(balances)
    }

    /// Adds to whichever of the payer's accounts there are, since a budget may be lifted and set again.
    pub(super) async fn debit(
        &self,
        tx: &mut Tx,
        payer: &Payer,
        amount: i64,
        now: Time,
    ) -> Result<()> {
        let accounts = Kind::ALL.map(|kind| payer.account(kind));
        let mut query =
            sqlx::query_scalar("SELECT id FROM budget_accounts WHERE id IN ($1, $2, $3, $4, $5)");
        for account in &accounts {
            query = query.bind(id(account));
        }
        let known: Vec<String> = query.fetch_all(&mut **tx).await?;
        let budgets = self.budgets.of(&payer.repository);
        for account in accounts.iter().filter(|account| known.contains(&id(account))) {
            let limit = budgets.iter().find(|it| it.kind == account.kind).map_or(0, |it| it.limit);
            let query = sqlx::query_as(
                "UPDATE budget_accounts SET spent = spent + $2, ceiling = $3 WHERE id = $1 RETURNING spent, alerted",
            );
            let query = query.bind(id(account)).bind(amount).bind(signed(limit));
            let (spent, alerted): (i64, i64) = query.fetch_one(&mut **tx).await?;
            if alerted == 0 && limit > 0 && is_nearly_spent(unsigned(spent), limit) {
                self.alert(tx, account, now).await?;
            }
            self.wake(tx, account).await?;
        }
        Ok(())
    }

    /// Once in a period, and never for a review's budget. The account is locked.
    pub(super) async fn alert(&self, tx: &mut Tx, account: &Account, now: Time) -> Result<()> {
        let sql =
            "UPDATE budget_accounts SET alerted = 1 WHERE id = $1 AND alerted = 0 AND period <> ''
                   RETURNING kind, owner, period, ceiling, spent";
        let row = sqlx::query_as(sql).bind(id(account)).fetch_optional(&mut **tx).await?;
        if let Some(used) = row.and_then(reports::budget_use) {
            errands::ask(&mut **tx, &self.runner, ErrandKind::BudgetAlert, &id(account), now)
                .await?;
            tracing::warn!("{}", used.warning());
        }
        Ok(())
    }

    async fn wake(&self, tx: &mut Tx, account: &Account) -> Result<()> {
        let sql = "UPDATE jobs SET due_at = 0, waits_for = NULL
                   WHERE (review_id, pass, bundle, round) IN (
                       SELECT review_id, pass, bundle, round FROM jobs WHERE waits_for = $1 AND state = 'waiting'
                       ORDER BY review_id, bundle LIMIT $2 FOR UPDATE SKIP LOCKED)";
        let query = sqlx::query(locking(self.postgres, sql)).bind(id(account));
        Ok(query.bind(WOKEN_BY_A_RESULT).execute(&mut **tx).await.map(drop)?)
    }
}

/// Locks the account and returns what it has spent. A new one starts from what its period has cost so far.
async fn open(tx: &mut Tx, payer: &Payer, kind: Kind, limit: u64) -> Result<u64> {
    let account = payer.account(kind);
    let query =
        sqlx::query_scalar("UPDATE budget_accounts SET ceiling = $2 WHERE id = $1 RETURNING spent");
    if let Some(spent) =
        query.bind(id(&account)).bind(signed(limit)).fetch_optional(&mut **tx).await?
    {
        return Ok(unsigned(spent));
    }
    let query = sqlx::query_scalar(
        "INSERT INTO budget_accounts (id, ceiling, kind, owner, period, review_id, spent)
         SELECT $1, $2, $3, $4, $5, CASE WHEN $5 = '' THEN $4 END, CAST(COALESCE(SUM(nano_usd), 0) AS BIGINT) FROM spend
         WHERE organisation = $6 AND day >= $5 AND day < $7 AND (repository = $4 OR $8 = 1)
         ON CONFLICT (id) DO UPDATE SET ceiling = excluded.ceiling RETURNING spent",
    );
    let query = query.bind(id(&account)).bind(signed(limit)).bind(kind.as_str());
    let query = query.bind(&account.owner).bind(&account.period);
    let query = query
        .bind(conclave_core::budget::organisation(&payer.repository))
        .bind(kind.resets(payer.day).map(|next| next.to_string()).unwrap_or_default())
        .bind(i64::from(kind.is_of_organisation()));
    Ok(unsigned(query.fetch_one(&mut **tx).await?))
}
