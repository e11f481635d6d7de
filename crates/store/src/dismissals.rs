//! Dismissals, which outlast the review that they were made on.
//!
//! Planning and dismissing both lock the scope's row, after the reviews' rows. So a plan is stored either
//! before a dismissal, which then finds its review, or after it, and then has it.

mod amending;
mod finding;

use std::borrow::Cow;
use std::time::Duration;

use conclave_core::audit::{Entry, Kind};
use conclave_core::conclusion::dismissals::{dismiss, fingerprints};
use conclave_core::dismissal::Dismissed;
use conclave_core::finding::Dismissal;
use conclave_core::job::ReviewId;
use conclave_core::plan::Plan;
use conclave_core::policy::Lift;
use conclave_core::sealed::Sealed;
use conclave_core::time::Time;

use self::finding::Found;
use crate::advance::{self, Locked};
use crate::{Result, Store, Tx, Undecided, audit, posts};

/// After a lineage's last review, or its last dismissal.
const KEPT: Duration = Duration::from_hours(90 * 24);
/// It bounds a plan's size.
const MAX_DISMISSALS: usize = 1_000;

type Amended = std::result::Result<Vec<ReviewId>, Undecided>;

impl Store {
    /// Dismisses a finding, named by its id in `review` or by its fingerprint, there and in every later review
    /// of the change. Returns the reviews that were concluded afresh, for the caller to announce as ended.
    /// Dismissing it again changes nothing. A fingerprint that `review` does not show yet is looked for in the
    /// reviews before it.
    pub async fn dismiss(
        &self,
        review: &ReviewId,
        finding: &str,
        dismissal: Dismissal,
    ) -> Result<Amended> {
        let entry = Entry::new(Kind::Dismissal, &dismissal.who, &review.0, dismissal.at);
        self.amend(review, finding, entry.because(&dismissal.reason), |found, standing| {
            let Found { plan, report, finding } = found;
            let own = fingerprints(finding, &report.findings, &report.dropped);
            let stands = |it: &Dismissed| {
                Some(&it.dismissal) == finding.dismissal.as_ref() && own.iter().any(|own| it.names(own))
            };
            if standing.iter().any(stands) {
                return Ok(());
            }
            let new = dismiss(plan, report, finding, dismissal.clone())?;
            // An old review must not weaken the dismissal that a newer one was given.
            let covers = |it: &Dismissed| (it.blocked, it.severity) >= (new.blocked, new.severity);
            match standing.iter().position(|it| it.fingerprint == new.fingerprint) {
                Some(place) if covers(&standing[place]) => {}
                Some(place) => standing[place] = new,
                None if standing.len() < MAX_DISMISSALS => standing.push(new),
                None => {
                    return Err(format!(
                        "the change has {MAX_DISMISSALS} dismissals, which is the limit: suppress these findings in the settings"
                    ));
                }
            }
            Ok(())
        })
        .await
    }

    /// Takes a dismissal back, wherever [`Self::dismiss`] would reach. For an open finding it changes nothing.
    pub async fn undo_dismissal(
        &self,
        review: &ReviewId,
        finding: &str,
        now: Time,
    ) -> Result<Amended> {
        let who = self.warrant.as_ref().map_or("conclave", |it| &it.actor.name);
        let entry = Entry::new(Kind::Reopening, who, &review.0, now);
        self.amend(review, finding, entry, |Found { report, finding, .. }, standing| {
            let own = fingerprints(finding, &report.findings, &report.dropped);
            standing.retain(|it| !own.iter().any(|own| it.names(own)));
            Ok(())
        })
        .await
    }

    async fn amend(
        &self,
        review: &ReviewId,
        name: &str,
        entry: Entry,
        change: impl Fn(&Found, &mut Vec<Dismissed>) -> std::result::Result<(), String>,
    ) -> Result<Amended> {
        let now = entry.at;
        loop {
            let mut tx = self.begin().await?;
            let (source, scope) = match finding::locate(&mut tx, review, name).await? {
                Ok(located) => located,
                Err(why) => return Ok(Err(why)),
            };
            let ids = reached(&mut tx, &scope, &source).await?;
            let mut reviews = Vec::new();
            for id in &ids {
                reviews.extend(advance::lock(&mut tx, id).await?);
            }
            let before = lock_scope(&mut tx, &scope, now).await?;
            // A review that was planned meanwhile is locked in its turn, or two transactions could wait for each other.
            if reached(&mut tx, &scope, &source).await? != ids {
                tx.rollback().await?;
                continue;
            }
            let locked = reviews.iter().find(|it| it.id == source);
            let found = match locked {
                Some(source) => finding::read(&mut tx, source, name).await?,
                None => None,
            };
            let Some(found) = found else {
                let why = "the review has changed since: look at it again";
                return Ok(Err(Undecided::Overtaken(why.into())));
            };
            let mut standing = before.clone();
            if let Err(why) = change(&found, &mut standing) {
                return Ok(Err(Undecided::Invalid(why)));
            }
            standing.sort_by(|a, b| a.fingerprint.cmp(&b.fingerprint));
            let changed =
                standing.len() != before.len() || standing.iter().any(|it| !before.contains(it));
            if changed {
                let entry = entry.clone().about(&found.finding);
                let warrant = locked.and_then(|it| self.warrant_for(it));
                if let Some(warrant) = warrant.filter(|_| entry.kind == Kind::Dismissal) {
                    let post = posts::post(&mut *tx, &source).await?;
                    let author = post.as_ref().map_or("", |post| &post.destination.author);
                    let lift = Lift::of(&found.plan, &found.report, &found.finding);
                    if let Err(why) =
                        warrant.check(lift, author, entry.details.contains_key("reason"))
                    {
                        audit::record_on(&mut tx, &source, entry.refused(&why)).await?;
                        tx.commit().await?;
                        return Ok(Err(Undecided::Forbidden(why)));
                    }
                }
                audit::record_on(&mut tx, &source, entry).await?;
            }
            write(&mut tx, &scope, &before, &standing).await?;
            let mut concluded = Vec::new();
            for review in reviews {
                if amending::apply(&mut tx, &review, &standing, now).await? {
                    concluded.push(review.id);
                }
            }
            tx.commit().await?;
            return Ok(Ok(concluded));
        }
    }
}

/// Called as a plan is stored. Returns it with the dismissals that stand in its lineage.
pub(crate) async fn planned<'a>(
    tx: &mut Tx,
    review: &Locked,
    plan: &'a Plan,
    now: Time,
) -> Result<Cow<'a, Plan>> {
    let Some(lineage) = &plan.lineage else { return Ok(Cow::Borrowed(plan)) };
    let dismissed = lock_scope(tx, lineage, now).await?;
    let sql = "INSERT INTO dismissal_reviews (review_id, scope) VALUES ($1, $2)";
    sqlx::query(sql).bind(&review.id.0).bind(lineage).execute(&mut **tx).await?;
    Ok(match dismissed == plan.dismissed {
        true => Cow::Borrowed(plan),
        false => Cow::Owned(Plan { dismissed, ..plan.clone() }),
    })
}

/// Keeps the scope for another while, and returns its dismissals.
async fn lock_scope(tx: &mut Tx, scope: &str, now: Time) -> Result<Vec<Dismissed>> {
    let query = sqlx::query(
        "INSERT INTO dismissal_scopes (name, expires_at) VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET expires_at = $2",
    );
    query.bind(scope).bind((now + KEPT).0).execute(&mut **tx).await?;
    let query =
        sqlx::query_scalar("SELECT body FROM dismissals WHERE scope = $1 ORDER BY fingerprint");
    let bodies: Vec<Vec<u8>> = query.bind(scope).fetch_all(&mut **tx).await?;
    // One that cannot be read leaves its finding open, which is the safe side.
    Ok(bodies.into_iter().filter_map(|body| Sealed::from_bytes(body).open().ok()).collect())
}

/// `source`, the reviews after it, and any before it that have yet to end. Oldest first.
async fn reached(tx: &mut Tx, scope: &str, source: &ReviewId) -> Result<Vec<ReviewId>> {
    let query = sqlx::query_scalar(
        "SELECT id FROM dismissal_reviews JOIN reviews ON id = review_id
         WHERE scope = $1 AND (id > $2 OR ended_at IS NULL)
         UNION SELECT id FROM reviews WHERE id = $2 ORDER BY 1",
    );
    let ids: Vec<String> = query.bind(scope).bind(&source.0).fetch_all(&mut **tx).await?;
    Ok(ids.into_iter().map(ReviewId).collect())
}

async fn write(tx: &mut Tx, scope: &str, before: &[Dismissed], after: &[Dismissed]) -> Result<()> {
    for gone in before.iter().filter(|it| !after.contains(it)) {
        let query = sqlx::query("DELETE FROM dismissals WHERE scope = $1 AND fingerprint = $2");
        query.bind(scope).bind(&gone.fingerprint).execute(&mut **tx).await?;
    }
    for new in after.iter().filter(|it| !before.contains(it)) {
        let query = sqlx::query(
            "INSERT INTO dismissals (scope, fingerprint, body) VALUES ($1, $2, $3)
             ON CONFLICT (scope, fingerprint) DO UPDATE SET body = $3",
        );
        let query = query.bind(scope).bind(&new.fingerprint).bind(Sealed::new(new).into_bytes());
        query.execute(&mut **tx).await?;
    }
    Ok(())
}
