//! One row for each finding of each change, kept in step with the change's newest report.

use std::collections::BTreeMap;

use conclave_core::learning::{self, Resolution, Resolved, Subject, Tally};
use conclave_core::owners::{Owners, UNOWNED};
use conclave_core::plan::Plan;
use conclave_core::posting::Mode;
use conclave_core::report::{Coverage, Report};
use conclave_core::state::State;
use conclave_core::time::Time;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::{ROWS_AT_ONCE, bind_subject, evidence, subject, text, values};
use crate::advance::Locked;
use crate::pull_requests::key;
use crate::{Result, Store, Tx, locking, posts};

/// The same findings, counted in two ways.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tallies {
    pub by_repository: BTreeMap<String, Tally>,
    pub by_pass: BTreeMap<String, Tally>,
}

/// Whose rows are being written.
pub(super) struct Change<'a> {
    /// The lineage, or the review that has none.
    pub name: &'a str,
    pub review: &'a str,
    pub repository: String,
    owners: &'a Owners,
}

struct Known {
    subject: Subject,
    status: Option<Resolution>,
    review: String,
    ending: String,
    ended_at: Option<i64>,
}

/// Called whenever a review is concluded, or concluded afresh. It writes only what has changed.
pub(crate) async fn concluded(
    tx: &mut Tx,
    review: &Locked,
    report: &Report,
    plan: &Plan,
    now: Time,
) -> Result<()> {
    if matches!(report.state, State::Cancelled | State::Superseded) {
        return Ok(());
    }
    let change = Change {
        name: plan.lineage.as_deref().unwrap_or(&review.id.0),
        review: &review.id.0,
        repository: text(&plan.repository).to_lowercase(),
        owners: &plan.owners,
    };
    let known = known(tx, change.name).await?;
    if known.values().any(|row| row.review.as_str() > change.review) {
        return Ok(());
    }
    // What a pass that failed did not repeat has not been withdrawn.
    let is_whole = matches!(report.coverage, Coverage::Complete | Coverage::Skipped);
    let changed = changed(&known, learning::resolve(plan, report), is_whole);
    if changed.is_empty() {
        return Ok(());
    }
    let post = if review.posts { posts::post(&mut **tx, &review.id).await? } else { None };
    let followed = post.map(|post| post.destination).filter(|it| it.terms.terminal.is_none());
    // Nobody was shown these, so nobody fixed them or merged over them.
    if followed.as_ref().is_some_and(|it| it.terms.mode == Mode::Shadow) {
        return Ok(());
    }
    let pull_request = followed.filter(|it| it.is_official()).map(|it| key(&it.id));
    write(tx, &change, &pull_request.unwrap_or_default(), known.values().next(), &changed, now)
        .await?;

    let was_dismissed =
        |it: &str| known.get(it).is_some_and(|row| row.status == Some(Resolution::Dismissed));
    let dismissed = changed
        .iter()
        .filter(|(it, now)| now.dismissal.is_some() && now.teaches && !was_dismissed(it));
    let undone = changed.iter().filter(|(it, now)| now.dismissal.is_none() && was_dismissed(it));
    let undone: Vec<&str> = undone.map(|(fingerprint, _)| fingerprint.as_str()).collect();
    evidence::weigh(tx, &change, &dismissed.collect::<Vec<_>>(), &undone, now).await
}

/// Locked in one order, so that two writers cannot wait for each other.
async fn known(tx: &mut Tx, change: &str) -> Result<BTreeMap<String, Known>> {
    let sql = "SELECT fingerprint, path, pass, category, rule, severity, status, review_id, ending, ended_at
               FROM resolutions WHERE change = $1 ORDER BY fingerprint FOR UPDATE";
    let query = sqlx::query(locking(tx.backend_name() == "PostgreSQL", sql)).bind(change);
    let known = |row: AnyRow| {
        let known = Known {
            subject: subject(&row)?,
            status: Resolution::named(row.try_get("status")?),
            review: row.try_get("review_id")?,
            ending: row.try_get("ending")?,
            ended_at: row.try_get("ended_at")?,
        };
        Ok((row.try_get("fingerprint")?, known))
    };
    query.fetch_all(&mut **tx).await?.into_iter().map(known).collect()
}

fn changed(
    known: &BTreeMap<String, Known>,
    mut resolved: BTreeMap<String, Resolved>,
    is_whole: bool,
) -> Vec<(String, Resolved)> {
    let open = known.iter().filter(|(_, row)| is_whole && row.status == Some(Resolution::Open));
    for (fingerprint, row) in open {
        resolved.entry(fingerprint.clone()).or_insert_with(|| Resolved {
            subject: row.subject.clone(),
            resolution: Resolution::Withdrawn,
            dismissal: None,
            title: String::new(),
            teaches: false,
            guidable: false,
        });
    }
    resolved.retain(|fingerprint, now| match known.get(fingerprint) {
        Some(row) => row.status != Some(now.resolution) || row.subject != now.subject,
        // What was suppressed from the start was never put to anyone.
        None => matches!(now.resolution, Resolution::Open | Resolution::Dismissed),
    });
    resolved.into_iter().collect()
}

/// A new row takes the ending of a `sibling`, as a retry may conclude after the merge.
/// A finding whose file has left the change keeps its teams.
async fn write(
    tx: &mut Tx,
    change: &Change<'_>,
    pull_request: &str,
    sibling: Option<&Known>,
    changed: &[(String, Resolved)],
    now: Time,
) -> Result<()> {
    for rows in changed.chunks(ROWS_AT_ONCE) {
        let values = values(rows.len(), 10, 7, ", $1, $2, $3, $4, $5, $6, NULLIF($7, -1)");
        let sql = format!(
            "INSERT INTO resolutions (fingerprint, path, pass, category, rule, severity, status, status_at, dismissed_by, teams,
                                      change, review_id, repository, pull_request, first_seen_at, ending, ended_at)
             VALUES {values}
             ON CONFLICT (change, fingerprint) DO UPDATE SET path = excluded.path, pass = excluded.pass,
                 category = excluded.category, rule = excluded.rule, severity = excluded.severity,
                 status_at = CASE WHEN resolutions.status = excluded.status THEN resolutions.status_at ELSE excluded.status_at END,
                 teams = CASE WHEN excluded.teams = '{UNOWNED}' THEN resolutions.teams ELSE excluded.teams END,
                 status = excluded.status, dismissed_by = excluded.dismissed_by, review_id = excluded.review_id"
        );
        let mut query = sqlx::query(AssertSqlSafe(sql))
            .bind(change.name)
            .bind(change.review)
            .bind(&change.repository)
            .bind(pull_request)
            .bind(now.0)
            .bind(sibling.map_or("", |row| &row.ending))
            .bind(sibling.and_then(|row| row.ended_at).unwrap_or(-1));
        for (fingerprint, Resolved { subject, resolution, dismissal, .. }) in rows {
            query = bind_subject(query.bind(fingerprint), subject)
                .bind(resolution.as_str())
                .bind(dismissal.as_ref().map_or(now, |it| it.at).0)
                .bind(text(dismissal.as_ref().map_or("", |it| &it.who)))
                .bind(change.owners.of(&subject.path).join(" "));
        }
        query.execute(&mut **tx).await?;
    }
    Ok(())
}

impl Store {
    /// What became of the findings that were first seen from `since` on, in the repositories that are wanted.
    pub async fn resolutions(
        &self,
        since: Time,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Tallies> {
        let query = sqlx::query_as(
            "SELECT repository, pass, resolution, COUNT(*), CAST(SUM(thumbs_up) AS BIGINT), CAST(SUM(thumbs_down) AS BIGINT)
             FROM resolutions WHERE first_seen_at >= $1 GROUP BY repository, pass, resolution",
        );
        let rows: Vec<(String, String, String, i64, i64, i64)> =
            query.bind(since.0).fetch_all(&self.pool).await?;
        let mut tallies = Tallies::default();
        for (repository, pass, resolution, count, up, down) in rows {
            let resolution = Resolution::named(&resolution);
            let Some(resolution) = resolution.filter(|_| is_wanted(&repository)) else {
                continue;
            };
            let mut tally = Tally::default();
            tally.add(resolution, count.unsigned_abs());
            (tally.thumbs_up, tally.thumbs_down) = (up.unsigned_abs(), down.unsigned_abs());
            *tallies.by_repository.entry(repository).or_default() += tally;
            *tallies.by_pass.entry(pass).or_default() += tally;
        }
        Ok(tallies)
    }
}
