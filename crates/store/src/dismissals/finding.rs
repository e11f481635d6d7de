//! Finds the finding that a person names, in their review or in one before it.

use conclave_core::conclusion::conclude;
use conclave_core::finding::{Finding, Status};
use conclave_core::job::ReviewId;
use conclave_core::plan::Plan;
use conclave_core::report::Report;

use crate::advance::{self, Locked};
use crate::{Result, Tx, Undecided, documents, posts};

/// How many earlier reviews are opened in search of a fingerprint.
const LOOK_BACK: i64 = 50;

pub(super) struct Found {
    pub plan: Plan,
    pub report: Report,
    pub finding: Finding,
}

/// The review that shows the finding, and the scope of its dismissals. It takes no lock.
pub(super) async fn locate(
    tx: &mut Tx,
    review: &ReviewId,
    name: &str,
) -> Result<std::result::Result<(ReviewId, String), Undecided>> {
    let own = shown(tx, review).await?;
    if own.as_ref().is_some_and(|report| named(report, name).is_some()) {
        return Ok(Ok((review.clone(), scope(tx, review).await?)));
    }
    let is_fixed = |report: &Report| {
        let mut dropped = report.dropped.iter().map(|it| &it.finding);
        dropped.any(|it| it.status == Status::Fixed && it.fingerprint == name)
    };
    let fixed = || Undecided::Invalid("that finding is fixed, and needs no dismissal".into());
    if own.as_ref().is_some_and(is_fixed) {
        return Ok(Err(fixed()));
    }
    for earlier in forerunners(tx, review).await? {
        let Some(report) = shown(tx, &earlier).await? else { continue };
        if report.findings.iter().any(|it| it.fingerprint == name) {
            let scope = scope(tx, &earlier).await?;
            return Ok(Ok((earlier, scope)));
        } else if is_fixed(&report) {
            return Ok(Err(fixed()));
        }
    }
    let name = &name[..name.floor_char_boundary(100)];
    let query = sqlx::query_scalar("SELECT state FROM reviews WHERE id = $1");
    let state: Option<String> = query.bind(&review.0).fetch_optional(&mut **tx).await?;
    Ok(Err(match (state, own) {
        (None, _) => Undecided::NotWaiting("the review has been deleted".into()),
        (Some(state), None) => {
            Undecided::NotWaiting(format!("the review is still {state}: wait for it to end"))
        }
        (_, Some(_)) => Undecided::Invalid(format!(
            "the review has no finding {name:?}: give the id or the fingerprint of one that it shows"
        )),
    }))
}

/// The finding as this release concludes it, which is how its dismissal will be matched.
pub(super) async fn read(tx: &mut Tx, review: &Locked, name: &str) -> Result<Option<Found>> {
    let shown = shown(tx, &review.id).await?;
    let seen = shown.as_ref().and_then(|report| named(report, name));
    let Some((seen, plan)) = seen.zip(advance::plan(tx, review).await?) else { return Ok(None) };
    let jobs = advance::jobs(tx, review).await?;
    let report = conclude(&review.id, &plan, &jobs, advance::ending(&jobs));
    let finding = named(&report, &seen.id).filter(|it| it.title == seen.title).cloned();
    Ok(finding.map(|finding| Found { plan, report, finding }))
}

fn named<'a>(report: &'a Report, name: &str) -> Option<&'a Finding> {
    report.findings.iter().find(|it| it.id == name || it.fingerprint == name)
}

/// Its report, or while a dispute is being judged the one that it had.
async fn shown(tx: &mut Tx, review: &ReviewId) -> Result<Option<Report>> {
    for name in [documents::REPORT, documents::ANSWERED] {
        if let Some(report) = documents::get::<Report>(&mut **tx, review, name).await? {
            return Ok(Some(report.open()?));
        }
    }
    Ok(None)
}

async fn lineage(tx: &mut Tx, review: &ReviewId) -> Result<Option<String>> {
    let query = sqlx::query_scalar("SELECT scope FROM dismissal_reviews WHERE review_id = $1");
    Ok(query.bind(&review.0).fetch_optional(&mut **tx).await?)
}

async fn scope(tx: &mut Tx, review: &ReviewId) -> Result<String> {
    Ok(lineage(tx, review).await?.unwrap_or_else(|| format!("review/{review}")))
}

/// Newest first. Until a review is planned, only its pull request or its change key tells them.
async fn forerunners(tx: &mut Tx, review: &ReviewId) -> Result<Vec<ReviewId>> {
    let (lineage, post) = (lineage(tx, review).await?, posts::post(&mut **tx, review).await?);
    let query = sqlx::query_scalar(match (&lineage, &post) {
        (Some(_), _) => {
            "SELECT earlier.review_id FROM dismissal_reviews own JOIN dismissal_reviews earlier USING (scope)
             WHERE own.review_id = $1 AND earlier.review_id < $1 ORDER BY 1 DESC LIMIT $2"
        }
        (None, Some(_)) => {
            "SELECT earlier.review_id FROM posts own JOIN posts earlier USING (pull_request)
             WHERE own.review_id = $1 AND earlier.review_id < $1 ORDER BY 1 DESC LIMIT $2"
        }
        (None, None) => {
            "SELECT earlier.id FROM reviews own JOIN reviews earlier USING (repository, change_key)
             WHERE own.id = $1 AND earlier.id < $1 ORDER BY 1 DESC LIMIT $2"
        }
    });
    let ids: Vec<String> = query.bind(&review.0).bind(LOOK_BACK).fetch_all(&mut **tx).await?;
    let ids = ids.into_iter().map(ReviewId);
    let (None, Some(post)) = (lineage, post) else { return Ok(ids.collect()) };
    // What a caller chose, or a terminal ran, is not what the check rests on.
    let kind = |it: &posts::Post| (it.destination.chosen, it.destination.terms.terminal.is_some());
    let mut alike = Vec::new();
    for id in ids {
        if posts::post(&mut **tx, &id).await?.is_some_and(|it| kind(&it) == kind(&post)) {
            alike.push(id);
        }
    }
    Ok(alike)
}
