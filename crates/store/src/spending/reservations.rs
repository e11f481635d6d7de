//! An attempt's allowance: reserved with its claim, and changed at its worker's plea.

use std::time::Duration;

use conclave_core::attempt::{Lease, Task};
use conclave_core::budget::{Day, Need, Plea, Reply, Ruling, opening, rule};
use conclave_core::time::Time;
use sqlx::FromRow;

use super::{Payer, id, signed, unsigned};
use crate::leases::{lease_job, on_job};
use crate::{Result, Store, Tx, advance, locking};

/// A result wakes the jobs that wait for its room. This is for those that none wakes.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

/// A job that its claimant may have.
struct Claimable {
    payer: Payer,
    need: Option<Need>,
    /// Of an earlier try at the same claim.
    allowance: Option<u64>,
}

impl Store {
    /// `None` also for a job that goes back to wait for room, which costs it no attempt.
    pub(crate) async fn claim_within_budgets(
        &self,
        lease: &Lease,
        until: Time,
        noted: Option<Time>,
    ) -> Result<Option<Task>> {
        let (mut tx, now) = (self.begin().await?, noted.unwrap_or_else(Time::now));
        let Some(Claimable { payer, need, mut allowance }) =
            self.claimable(&mut tx, lease, now).await?
        else {
            return Ok(tx.rollback().await.map(|()| None)?);
        };
        let budgets = self.budgets.of(&payer.repository);
        if allowance.is_none() && !budgets.is_empty() {
            let balances = self.balances(&mut tx, &payer, &budgets, lease, now).await?;
            let amount = match need.map(|need| rule(&balances, need)) {
                Some(Ruling::Granted(amount)) => amount,
                Some(Ruling::Wait(index)) => {
                    put_back(&mut tx, lease, Some(id(&payer.account(budgets[index].kind))), now)
                        .await?;
                    return Ok(tx.commit().await.map(|()| None)?);
                }
                // Its first plea ends it, unless this attempt needs less than the last.
                Some(Ruling::Spent(_)) | None => opening(&balances),
            };
            let sql = "INSERT INTO attempts (review_id, pass, bundle, round, holder, runner, repository, state,
                                             allowance, began_at, granted_at)
                       VALUES ($1, $2, $3, $4, $5, $6, $7, 'running', $8, $9, $9)";
            let query = on_job(sql, lease).bind(&lease.holder).bind(&self.runner);
            query
                .bind(&payer.repository)
                .bind(signed(amount))
                .bind(now.0)
                .execute(&mut *tx)
                .await?;
            allowance = Some(amount);
        }
        let task = lease_job(&mut *tx, lease, until, noted).await?;
        // A job that is paused must reserve nothing.
        if task.is_some() {
            tx.commit().await?
        } else {
            tx.rollback().await?
        }
        Ok(task.map(|task| Task { allowance, ..task }))
    }

    /// For a worker that would ignore an allowance: if a budget holds for the job, it goes back to wait for another.
    pub async fn withhold(&self, lease: &Lease, now: Time) -> Result<bool> {
        if self.budgets.is_empty() {
            return Ok(false);
        }
        let mut tx = self.begin().await?;
        let job = self.claimable(&mut tx, lease, now).await?;
        let is_held = job.is_some_and(|job| !self.budgets.of(&job.payer.repository).is_empty());
        if is_held {
            put_back(&mut tx, lease, None, now).await?;
        }
        tx.commit().await?;
        Ok(is_held)
    }

    /// Sets a running attempt's allowance anew. Unless more is granted, it keeps only what it has spent.
    pub async fn plead(&self, lease: &Lease, plea: Plea, now: Time) -> Result<Reply> {
        let mut tx = self.begin().await?;
        let reply = self.hear(&mut tx, lease, plea, now).await?;
        tx.commit().await?;
        Ok(reply)
    }

    async fn hear(&self, tx: &mut Tx, lease: &Lease, plea: Plea, now: Time) -> Result<Reply> {
        let review = advance::lock(tx, &lease.review).await?;
        let sql = "SELECT repository, began_at, state, turn FROM attempts
                   WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4 AND holder = $5";
        let row = on_job(sql, lease).bind(&lease.holder).fetch_optional(&mut **tx).await?;
        let Some(row) = row.filter(|_| review.is_some_and(|it| it.awaits(&lease.key))) else {
            return Ok(Reply::Closed);
        };
        let (repository, began, state, turn): (String, i64, String, i64) = FromRow::from_row(&row)?;
        if state == "charged" {
            return Ok(Reply::Closed);
        }
        if i64::from(plea.turn) <= turn {
            return Ok(Reply::Wait);
        }
        let budgets = self.budgets.of(&repository);
        let payer = Payer { review: lease.review.clone(), repository, day: Day::of(Time(began)) };
        let balances = self.balances(tx, &payer, &budgets, lease, now).await?;
        let (reply, state, allowance) = match rule(&balances, plea.need) {
            Ruling::Granted(amount) => (Reply::Granted(amount), "running", amount),
            Ruling::Wait(_) => (Reply::Wait, "waiting", plea.spent),
            Ruling::Spent(index) => {
                let account = payer.account(budgets[index].kind);
                // A budget that is small beside one call runs out before it reaches 80%.
                self.alert(tx, &account, now).await?;
                (Reply::Spent(budgets[index].refusal(&account, payer.day)), "waiting", plea.spent)
            }
        };
        let sql = "UPDATE attempts SET state = $6, allowance = $7, turn = $8, granted_at = $9
                   WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4 AND holder = $5";
        let query = on_job(sql, lease).bind(&lease.holder).bind(state).bind(signed(allowance));
        query.bind(i64::from(plea.turn)).bind(now.0).execute(&mut **tx).await?;
        Ok(reply)
    }

    /// Locks the review and the job.
    async fn claimable(&self, tx: &mut Tx, lease: &Lease, now: Time) -> Result<Option<Claimable>> {
        let sql = "SELECT COALESCE(billed_to, repository) FROM reviews WHERE id = $1 FOR UPDATE";
        let query = sqlx::query_scalar(locking(self.postgres, sql)).bind(&lease.review.0);
        let Some(repository) = query.fetch_optional(&mut **tx).await? else { return Ok(None) };
        let sql = "UPDATE jobs SET waits_for = NULL
                   WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4
                       AND (state = 'offered' OR (state = 'leased' AND holder = $5))
                   RETURNING COALESCE(needs_least, -1), COALESCE(needs_wanted, -1),
                       COALESCE((SELECT allowance FROM attempts WHERE review_id = $1 AND pass = $2 AND bundle = $3
                                     AND round = $4 AND holder = $5), -1)";
        let row = on_job(sql, lease).bind(&lease.holder).fetch_optional(&mut **tx).await?;
        let Some(row) = row else { return Ok(None) };
        let (least, wanted, allowance): (i64, i64, i64) = FromRow::from_row(&row)?;
        Ok(Some(Claimable {
            payer: Payer { review: lease.review.clone(), repository, day: Day::of(now) },
            need: least.try_into().ok().map(|least| Need { least, wanted: unsigned(wanted) }),
            allowance: allowance.try_into().ok(),
        }))
    }

    /// Notes what the job's next claim is to reserve.
    pub(crate) async fn note_need(&self, tx: &mut Tx, lease: &Lease, need: Need) -> Result<()> {
        let sql = "UPDATE jobs SET needs_least = $5, needs_wanted = $6
                   WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4";
        let query = on_job(sql, lease).bind(signed(need.least)).bind(signed(need.wanted));
        Ok(query.execute(&mut **tx).await.map(drop)?)
    }
}

async fn put_back(tx: &mut Tx, lease: &Lease, account: Option<String>, now: Time) -> Result<()> {
    let sql = "UPDATE jobs SET state = 'waiting', due_at = $5, waits_for = NULLIF($6, '')
               WHERE review_id = $1 AND pass = $2 AND bundle = $3 AND round = $4";
    let query = on_job(sql, lease).bind((now + LOOK_AGAIN).0).bind(account.unwrap_or_default());
    Ok(query.execute(&mut **tx).await.map(drop)?)
}
