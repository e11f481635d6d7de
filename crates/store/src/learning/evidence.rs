//! Keeps dismissals as evidence, and writes the proposals that they give cause for.

use conclave_core::finding::Dismissal;
use conclave_core::job::ReviewId;
use conclave_core::learning::{self, Evidence, Form, Proposal, Resolved, Standing};
use conclave_core::time::Time;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::resolutions::Change;
use super::{ROWS_AT_ONCE, bind_subject, proposals, subject, text, values};
use crate::{Result, Tx, listed_title};

pub(super) const COLUMNS: &str = "fingerprint, path, pass, category, rule, severity, guidable, title, reason, \
                                  dismissed_by, dismissed_at, change, review_id, repository";

/// Bounds the work that one dismissal can cause.
const MOST_WEIGHED: usize = 500;

/// Takes in a change's new dismissals and those that were undone.
pub(super) async fn weigh(
    tx: &mut Tx,
    change: &Change<'_>,
    dismissed: &[&(String, Resolved)],
    undone: &[&str],
    now: Time,
) -> Result<()> {
    let repository = &change.repository;
    // Nothing tells one nameless repository from another.
    if repository.is_empty() || (dismissed.is_empty() && undone.is_empty()) {
        return Ok(());
    }
    proposals::lock(tx, repository).await?;
    add(tx, change, dismissed).await?;
    remove(tx, change, undone).await?;

    let mut standing = proposals::of(tx, repository).await?;
    // A guideline that is in force and still draws dismissals may be bettered.
    standing.retain(|it| match it.standing {
        Standing::Pending => true,
        Standing::Accepted => it.lesson.form == Form::Suppression,
        Standing::Rejected | Standing::Revoked => false,
    });
    let unfounded = |it: &mut Proposal| {
        !undone.is_empty() && it.standing == Standing::Pending && !learning::is_enough(&it.evidence)
    };
    for proposal in standing.extract_if(.., unfounded).collect::<Vec<_>>() {
        file_under(tx, "", &proposal.evidence).await?;
        let query = sqlx::query("DELETE FROM proposals WHERE id = $1");
        query.bind(&proposal.id).execute(&mut **tx).await?;
    }

    let mut unused = unused(tx, repository).await?;
    for proposal in &standing {
        let is_covered = |it: &mut Evidence| proposal.lesson.covers(&it.subject, &it.title);
        let covered: Vec<_> = unused.extract_if(.., is_covered).collect();
        file_under(tx, &proposal.id, &covered).await?;
        if proposal.standing == Standing::Accepted && !covered.is_empty() {
            forget_words(tx, proposal).await?;
        }
    }
    for proposal in learning::propose(repository, &unused, now) {
        proposals::insert(tx, &proposal).await?;
        file_under(tx, &proposal.id, &proposal.evidence).await?;
    }
    Ok(())
}

async fn add(tx: &mut Tx, change: &Change<'_>, dismissed: &[&(String, Resolved)]) -> Result<()> {
    for rows in dismissed.chunks(ROWS_AT_ONCE) {
        let values = values(rows.len(), 11, 3, ", $1, $2, $3");
        let sql =
            format!("INSERT INTO evidence ({COLUMNS}) VALUES {values} ON CONFLICT DO NOTHING");
        let query = sqlx::query(AssertSqlSafe(sql)).bind(change.name).bind(change.review);
        let mut query = query.bind(&change.repository);
        for (fingerprint, resolved) in rows {
            let Dismissal { who, at, reason } = resolved.dismissal.clone().unwrap_or_default();
            query = bind_subject(query.bind(fingerprint), &resolved.subject)
                .bind(i64::from(resolved.guidable))
                .bind(listed_title(&resolved.title))
                .bind(listed_title(&reason))
                .bind(text(&who))
                .bind(at.0);
        }
        query.execute(&mut **tx).await?;
    }
    Ok(())
}

/// What a decided proposal rested on stays, so that dismissing it again cannot bring the proposal back.
async fn remove(tx: &mut Tx, change: &Change<'_>, undone: &[&str]) -> Result<()> {
    for rows in undone.chunks(ROWS_AT_ONCE) {
        let sql = format!(
            "DELETE FROM evidence WHERE change = $1 AND fingerprint IN {}
             AND NOT EXISTS (SELECT 1 FROM proposals WHERE id = proposal AND standing <> 'pending')",
            values(1, rows.len(), 1, "")
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(change.name);
        rows.iter().fold(query, |query, it| query.bind(*it)).execute(&mut **tx).await?;
    }
    Ok(())
}

async fn unused(tx: &mut Tx, repository: &str) -> Result<Vec<Evidence>> {
    let sql = format!(
        "SELECT {COLUMNS} FROM evidence WHERE repository = $1 AND proposal = ''
         ORDER BY dismissed_at DESC LIMIT {MOST_WEIGHED}"
    );
    let rows = sqlx::query(AssertSqlSafe(sql)).bind(repository).fetch_all(&mut **tx).await?;
    rows.iter().map(read).collect()
}

async fn file_under(tx: &mut Tx, proposal: &str, evidence: &[Evidence]) -> Result<()> {
    for rows in evidence.chunks(ROWS_AT_ONCE) {
        let sql = format!(
            "UPDATE evidence SET proposal = $1 WHERE (change, fingerprint) IN (VALUES {})",
            values(rows.len(), 2, 1, "")
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(proposal);
        let query =
            rows.iter().fold(query, |query, it| query.bind(&it.change).bind(&it.fingerprint));
        query.execute(&mut **tx).await?;
    }
    Ok(())
}

/// Titles and reasons are kept only for whoever has to decide.
pub(super) async fn forget_words(tx: &mut Tx, proposal: &Proposal) -> Result<()> {
    let sql = "UPDATE evidence SET title = '', reason = '' WHERE repository = $1 AND proposal = $2";
    sqlx::query(sql).bind(&proposal.repository).bind(&proposal.id).execute(&mut **tx).await?;
    Ok(())
}

pub(super) fn read(row: &AnyRow) -> Result<Evidence> {
    Ok(Evidence {
        change: row.try_get("change")?,
        fingerprint: row.try_get("fingerprint")?,
        review: ReviewId(row.try_get("review_id")?),
        subject: subject(row)?,
        title: row.try_get("title")?,
        dismissal: Dismissal {
            who: row.try_get("dismissed_by")?,
            at: Time(row.try_get("dismissed_at")?),
            reason: row.try_get("reason")?,
        },
        guidable: row.try_get::<i64, _>("guidable")? != 0,
    })
}
