//! Records a person's decision at the gate, and moves the review on by it.

use conclave_core::conclusion::{Ending, conclude};
use conclave_core::gate::{Decided, Decision};
use conclave_core::job::ReviewId;
use conclave_core::posting::Mode;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::time::Time;

use crate::advance::{self, Advanced};
use crate::{Result, Store, documents, posts};

/// Why a decision was not taken. Each text says what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Undecided {
    /// The review is not at the gate.
    NotWaiting(String),
    /// Someone else decided first.
    Overtaken(String),
    Invalid(String),
}

impl Store {
    /// `seen` is how many decisions the review had when the person looked. A rerun has until `deadline`.
    pub async fn decide(
        &self,
        review: &ReviewId,
        decided: Decided,
        seen: Option<u32>,
        deadline: Time,
    ) -> Result<std::result::Result<Advanced, Undecided>> {
        let not_waiting = |why: &str| Ok(Err(Undecided::NotWaiting(why.into())));
        let mut tx = self.begin().await?;
        let locked = advance::lock(&mut tx, review).await?;
        let Some((locked, post)) = locked.zip(posts::post(&mut *tx, review).await?) else {
            return not_waiting(
                "the review is of no pull request, so there is nothing to post it to",
            );
        };
        let report = documents::get::<Report>(&mut *tx, review, documents::REPORT).await?;
        let report = report.map(|report| report.open()).transpose()?.unwrap_or_default();
        if let Some(last) = report
            .decisions
            .last()
            .filter(|_| seen.is_some_and(|seen| report.decisions.len() > seen as usize))
        {
            return Ok(Err(Undecided::Overtaken(format!(
                "{} has decided on this review since: look at it again",
                last.who
            ))));
        }
        match locked.state {
            _ if post.destination.terms.mode == Mode::Shadow => {
                return not_waiting("the review was made in shadow mode");
            }
            _ if report.pull_request.as_ref().is_some_and(|it| it.posted.is_some()) => {
                return not_waiting("the review has been posted");
            }
            State::Superseded => {
                return not_waiting("the pull request's head has moved since this review");
            }
            _ if post.is_outdated() => {
                return not_waiting("the pull request has a newer review: decide on that one");
            }
            State::Held | State::Done | State::Failed => {}
            state => {
                return not_waiting(&format!(
                    "the review is {}, and is not waiting for a decision",
                    state.as_str()
                ));
            }
        }
        let Some(mut plan) = advance::plan(&mut tx, &locked).await? else {
            return not_waiting(
                "the review could not be planned, so it has nothing to decide on: retry it",
            );
        };
        if let Err(why) = decided.decision.check(&plan, &report) {
            return Ok(Err(Undecided::Invalid(why)));
        }

        let now = decided.at;
        plan.decisions.push(decided.clone());
        documents::put(&mut tx, review, documents::PLAN, Sealed::new(&plan)).await?;
        let jobs = advance::jobs(&mut tx, &locked).await?;
        let advanced = if let Decision::Rerun { .. } = decided.decision {
            // A retry must not bring back the round that this one replaces.
            for pass in
                plan.profile.passes.iter().filter(|pass| decided.decision.reruns(&pass.name))
            {
                let sql = "UPDATE jobs SET state = 'replaced' WHERE review_id = $1 AND pass = $2 AND state IN ('dead', 'stopped')";
                sqlx::query(sql).bind(&review.0).bind(&pass.name).execute(&mut *tx).await?;
            }
            // What a deadline stopped in the other passes would otherwise be waited for in vain.
            let sql = "UPDATE jobs SET state = 'waiting', due_at = 0, attempts = 0 WHERE review_id = $1 AND state = 'stopped'";
            sqlx::query(sql).bind(&review.0).execute(&mut *tx).await?;
            advance::reopen(&mut tx, &locked, State::Running, deadline, now).await?;
            advance::next_stage(
                &mut tx,
                &advance::Locked { state: State::Running, ..locked },
                &plan,
                &jobs,
                now,
            )
            .await?
        } else {
            let ending =
                if jobs.values().all(Option::is_some) { Ending::Finished } else { Ending::Overdue };
            let report = conclude(review, &plan, &jobs, ending);
            advance::route(&mut tx, &locked, report, Some(&plan), Some(&decided.decision), now)
                .await?;
            Advanced::Ended
        };
        tx.commit().await?;
        Ok(Ok(advanced))
    }
}
