//! Charges each attempt once, whether or not a budget holds for it.

use conclave_core::attempt::Lease;
use conclave_core::budget::{Bill, Day, organisation};
use conclave_core::time::Time;
use sqlx::FromRow;

use super::{Payer, signed, teams, unsigned};
use crate::leases::on_job;
use crate::{Result, Store, Tx, advance, listed_title, sweep};

/// No attempt comes near it. A server's absurd count would otherwise overflow a sum, and the result never be stored.
const LARGEST_COUNT: u64 = 1 << 48;

impl Store {
    /// Charges in full the attempts whose jobs have gone on without them, as after a cancellation.
    /// Until then their allowances stay reserved.
    pub async fn charge_abandoned(&self, now: Time) -> Result<()> {
        let query = sqlx::query_as(
            "SELECT review_id, pass, bundle, round, holder FROM attempts a WHERE state <> 'charged' AND NOT EXISTS (
                 SELECT 1 FROM jobs j WHERE j.review_id = a.review_id AND j.pass = a.pass AND j.bundle = a.bundle
                     AND j.round = a.round AND j.holder = a.holder AND j.state = 'leased')
             LIMIT 200",
        );
        for lease in query.fetch_all(&self.pool).await?.into_iter().map(sweep::lease) {
            let mut tx = self.begin().await?;
            advance::lock(&mut tx, &lease.review).await?;
            self.charge(&mut tx, &lease, Bill::LOST, now).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    /// Frees the attempt's allowance and records its bill, unless it has been charged. The review is locked.
    pub(crate) async fn charge(
        &self,
        tx: &mut Tx,
        lease: &Lease,
        bill: Bill,
        now: Time,
    ) -> Result<()> {
        // A silent worker that had no allowance is charged nothing, so its own bill may still follow.
        let sql = "INSERT INTO attempts (review_id, pass, bundle, round, holder, runner, repository, state, began_at)
                   SELECT id, $2, $3, $4, $5, runner, COALESCE(billed_to, repository), 'charged', $6 FROM reviews WHERE id = $1
                   ON CONFLICT (review_id, pass, bundle, round, holder) DO UPDATE SET state = 'charged'
                       WHERE attempts.state <> 'charged'
                   RETURNING repository, began_at, allowance, (SELECT COALESCE(shares, '') FROM reviews WHERE id = $1),
                       (SELECT COUNT(*) FROM (SELECT 1 FROM budget_accounts LIMIT 1) AS any_account)";
        let query = on_job(sql, lease).bind(&lease.holder).bind(now.0);
        let Some(row) = query.fetch_optional(&mut **tx).await? else { return Ok(()) };
        let (repository, began, allowance, shares, accounts): (String, i64, i64, String, i64) =
            FromRow::from_row(&row)?;
        if bill == Bill::LOST && allowance == 0 {
            let sql = "DELETE FROM attempts WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4 AND holder = $5";
            on_job(sql, lease).bind(&lease.holder).execute(&mut **tx).await?;
        }

        let payer = Payer { review: lease.review.clone(), repository, day: Day::of(Time(began)) };
        let count = |number: u64| signed(number.min(LARGEST_COUNT));
        let Bill { mut charges, lost } = bill.against(unsigned(allowance));
        if accounts > 0 {
            self.debit(tx, &payer, charges.iter().map(|it| count(it.total())).sum(), now).await?;
        }
        let last = charges.last().map(|charge| charge.model.clone());
        charges.sort_by(|a, b| a.model.cmp(&b.model));
        let mut in_all = [0; 8];
        for charge in charges {
            let amounts = [
                count(charge.usage.calls),
                count(charge.usage.input_tokens),
                count(charge.usage.cached_tokens),
                count(charge.usage.output_tokens),
                count(charge.total()),
                count(charge.presumed),
                i64::from(charge.usage.unpriced),
                i64::from(lost && last.as_ref() == Some(&charge.model)),
            ];
            let query = sqlx::query(
                "INSERT INTO spend (day, repository, model, pass, organisation, calls, input_tokens, cached_tokens,
                                    output_tokens, nano_usd, presumed, unpriced, lost)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
                 ON CONFLICT (day, repository, model, pass) DO UPDATE SET calls = spend.calls + $6,
                     input_tokens = spend.input_tokens + $7, cached_tokens = spend.cached_tokens + $8,
                     output_tokens = spend.output_tokens + $9, nano_usd = spend.nano_usd + $10,
                     presumed = spend.presumed + $11, unpriced = spend.unpriced + $12, lost = spend.lost + $13",
            )
            .bind(payer.day.to_string())
            .bind(&payer.repository)
            .bind(listed_title(&charge.model))
            .bind(&lease.key.pass)
            .bind(organisation(&payer.repository));
            amounts
                .iter()
                .fold(query, |query, amount| query.bind(*amount))
                .execute(&mut **tx)
                .await?;
            in_all.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount);
        }
        if in_all != [0; 8] {
            teams::charge(tx, &payer, &shares, in_all, now).await?;
        }
        Ok(())
    }
}
