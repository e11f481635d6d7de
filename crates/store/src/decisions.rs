//! Records a person's decision at the gate, and moves the review on by it.

use conclave_core::audit::Entry;
use conclave_core::conclusion::{conclude, record};
use conclave_core::gate::{Decided, Decision};
use conclave_core::job::ReviewId;
use conclave_core::posting::Mode;
use conclave_core::report::Report;
use conclave_core::sealed::Sealed;
use conclave_core::state::State;
use conclave_core::time::Time;

use crate::advance::{self, Advanced};
use crate::{Listed, Post, Result, Store, audit, documents, posts};

/// Why a decision was not taken. Each text says what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Undecided {
    /// The review is not at the gate.
    NotWaiting(String),
    /// Someone else decided first.
    Overtaken(String),
    Invalid(String),
    /// By the policy. It says who may, and is in the audit log.
    Forbidden(String),
}

impl Store {
    /// Whether a person could post it, edit it or run it again now.
    pub async fn is_at_the_gate(&self, review: &Listed, report: &Report) -> Result<bool> {
        let post = self.post(&review.id).await?;
        Ok(why_not_at_the_gate(review.state, post.as_ref(), report).is_none())
    }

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
        let Some(locked) = advance::lock(&mut tx, review).await? else {
            return not_waiting("the review has been deleted");
        };
        let post = posts::post(&mut *tx, review).await?;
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
        let refusal = match decided.decision.is_answer() {
            true => why_not_answer(locked.state),
            false => why_not_at_the_gate(locked.state, post.as_ref(), &report),
        };
        if let Some(why) = refusal {
            return not_waiting(&why);
        }
        let Some(mut plan) = advance::plan(&mut tx, &locked).await? else {
            return not_waiting(
                "the review could not be planned, so it has nothing to decide on: retry it",
            );
        };
        if let Err(why) = decided.decision.check(&plan, &report) {
            return Ok(Err(Undecided::Invalid(why)));
        }

        let entry = Entry::of_decision(&decided, &review.0);
        let author = post.as_ref().map_or("", |post| &post.destination.author);
        if let Some(warrant) = self.warrant_for(&locked)
            && let Err(why) = warrant.check_decision(&decided.decision, &plan, &report, author)
        {
            audit::record_on(&mut tx, review, entry.refused(&why)).await?;
            tx.commit().await?;
            return Ok(Err(Undecided::Forbidden(why)));
        }
        audit::record_on(&mut tx, review, entry).await?;

        let now = decided.at;
        let jobs = advance::jobs(&mut tx, &locked).await?;
        record(&mut plan, &jobs, decided.clone());
        documents::put(&mut tx, review, documents::PLAN, Sealed::new(&plan)).await?;
        if decided.decision.is_answer() {
            documents::put(&mut tx, review, documents::ANSWERED, Sealed::new(&report)).await?;
        }
        if let Decision::Rerun { .. } = decided.decision {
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
        }
        let advanced = if let Decision::Rerun { .. } | Decision::Dispute { .. } = decided.decision {
            crate::turns::hurry(&mut tx, review).await?;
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
            let report = conclude(review, &plan, &jobs, advance::ending(&jobs));
            advance::route(&mut tx, &locked, report, Some(&plan), Some(&decided.decision), now)
                .await?;
            Advanced::Ended
        };
        tx.commit().await?;
        Ok(Ok(advanced))
    }
}

fn why_not_answer(state: State) -> Option<String> {
    Some(match state {
        State::Held | State::Done | State::Failed => return None,
        State::Skipped => "the review was skipped, and has no open finding".into(),
        State::Cancelled => "the review was cancelled: retry it first".into(),
        State::Superseded => "the review was superseded: use the pull request's newest".into(),
        state => format!("the review is still {}: wait for it to end", state.as_str()),
    })
}

fn why_not_at_the_gate(state: State, post: Option<&Post>, report: &Report) -> Option<String> {
    let Some(post) = post else {
        return Some("the review is of no pull request, so there is nothing to post it to".into());
    };
    Some(match state {
        _ if post.destination.terms.mode == Mode::Shadow => {
            "the review was made in shadow mode".into()
        }
        _ if report.pull_request.as_ref().is_some_and(|it| it.posted.is_some()) => {
            "the review has been posted".into()
        }
        State::Superseded => "the pull request's head has moved since this review".into(),
        _ if post.is_outdated() => "the pull request has a newer review: decide on that one".into(),
        State::Held | State::Done | State::Failed => return None,
        state => format!("the review is {}, and is not waiting for a decision", state.as_str()),
    })
}
