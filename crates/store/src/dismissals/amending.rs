//! Brings one review in line with its lineage's dismissals, and leaves it in the state that it is in.

use conclave_core::conclusion::{Ending, conclude};
use conclave_core::dismissal::Dismissed;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::time::Time;

use crate::advance::{self, Locked};
use crate::{ErrandKind, Result, Tx, documents, errands, posts};

/// Returns whether its report changed. One that is running has none, and is concluded from its plan in time.
pub(super) async fn apply(
    tx: &mut Tx,
    review: &Locked,
    standing: &[Dismissed],
    now: Time,
) -> Result<bool> {
    let Some(mut plan) = advance::plan(tx, review).await? else { return Ok(false) };
    if plan.dismissed != standing {
        plan.dismissed = standing.to_vec();
        documents::put(tx, &review.id, documents::PLAN, Sealed::new(&plan)).await?;
    }
    let before = documents::get::<Report>(&mut **tx, &review.id, documents::REPORT).await?;
    let Some(before) = before.map(|it| it.open()).transpose()? else { return Ok(false) };
    let jobs = advance::jobs(tx, review).await?;
    let was_closed = || before.unreviewed.iter().any(|it| it.reason == Ending::Closed.reason());
    let ending = match review.state {
        State::Superseded => Ending::Superseded,
        State::Cancelled if was_closed() => Ending::Closed,
        State::Cancelled => Ending::Cancelled,
        _ => advance::ending(&jobs),
    };
    let mut report = conclude(&review.id, &plan, &jobs, ending);
    if report.dismissed_findings().eq(before.dismissed_findings()) {
        return Ok(false);
    }
    // Posting and the fix loop have had their say in these.
    (report.state, report.warnings) = (before.state, before.warnings.clone());
    let post = posts::post(&mut **tx, &review.id).await?;
    if let Some(post) = &post {
        post.destination.stay(&mut report, Some(&plan), before);
    }
    documents::put(tx, &review.id, documents::REPORT, Sealed::new(&report)).await?;
    let query = sqlx::query("UPDATE reviews SET action = $2, findings = $3 WHERE id = $1");
    let query = query.bind(&review.id.0).bind(report.action.as_str());
    query.bind(report.open_findings().count() as i64).execute(&mut **tx).await?;

    if let Some(post) = post.filter(|it| it.destination.terms.terminal.is_none()) {
        // The check's summary changes even where its title does not.
        let query = sqlx::query("UPDATE posts SET check_shown = '' WHERE review_id = $1");
        query.bind(&review.id.0).execute(&mut **tx).await?;
        errands::ask(&mut **tx, &review.runner, ErrandKind::Check, &review.id.0, now).await?;
        let is_posted = report.pull_request.as_ref().is_some_and(|it| it.posted.is_some());
        if is_posted || review.state == State::Posting {
            let query = sqlx::query("UPDATE posts SET amended = unsettled WHERE review_id = $1");
            query.bind(&review.id.0).execute(&mut **tx).await?;
            posts::unsettle(tx, review, &post.destination, now).await?;
        }
    }
    advance::concluded(tx, review, &report, Some(&plan), now).await?;
    Ok(true)
}
