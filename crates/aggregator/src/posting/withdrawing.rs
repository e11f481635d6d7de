//! Takes back verdicts that no longer hold.

use conclave_core::posting::Stamp;
use conclave_core::pull_request::PullRequestId;
use conclave_core::report::{Action, Coverage, Report};
use conclave_core::state::State;
use conclave_forge::{Forge, ForgeError, OwnReview, ReviewState};
use conclave_store::{Post, Settled};

use super::{MARKER, Poster, Trouble};
use crate::Aggregator;

impl Aggregator {
    /// It follows each update of the check, so it also takes back a request that was being posted at the time.
    pub(crate) async fn withdraw_if_overridden(&self, post: &Post) -> Result<(), Trouble> {
        let (id, store) = (&post.destination.id, &self.store);
        let Some(by) = store.override_of(&post.destination).await?.filter(|_| post.is_current)
        else {
            return Ok(());
        };
        let forge = self.forge(&id.repo)?;
        let blocks = |it: &&OwnReview| {
            it.state == ReviewState::Submitted(Action::RequestChanges) && it.body.contains(MARKER)
        };
        for review in forge.own_reviews(id).await?.iter().filter(blocks) {
            // After a push, the request may be the next head's.
            if store.post(&post.review).await?.is_some_and(|it| it.is_current) {
                dismiss(forge.as_ref(), id, review, &format!("Overridden by {}.", by.who)).await?;
            }
        }
        Ok(())
    }
}

impl Poster<'_> {
    /// Dismisses the earlier verdicts that `report` overrules. Returns a note for each that the forge would not lift.
    pub(super) async fn withdraw_earlier(&self, report: &Report) -> Result<Vec<String>, Trouble> {
        let is_clean = matches!(report.coverage, Coverage::Complete | Coverage::Skipped)
            && report.blocking.is_empty()
            && report.action != Action::RequestChanges;
        let why_clean = match self.post.state {
            State::Done => "After a dismissal, a mark or a dispute, nothing blocks.",
            _ => "A later review has nothing that blocks.",
        };
        let mut notes = Vec::new();
        // The marker tells Conclave's reviews from those that a person made with the same login.
        for earlier in self
            .reviews
            .iter()
            .filter(|review| self.post.destination.is_official() && review.body.contains(MARKER))
        {
            let (message, what) = match earlier.state {
                ReviewState::Submitted(Action::RequestChanges) if is_clean => {
                    (why_clean, "request for changes")
                }
                ReviewState::Submitted(Action::Approve) if report.action != Action::Approve => {
                    ("A later review does not approve.", "approval")
                }
                _ => continue,
            };
            if !self.dismiss(earlier, message).await? {
                notes.push(format!("Conclave's earlier {what} no longer holds, but it may not dismiss it. Someone who may should."));
            }
        }
        notes.dedup();
        Ok(notes)
    }

    /// For a review that is not to be posted after all: leaves nothing of it pending, and no verdict of it standing.
    pub(super) async fn retract(&self, report: &Report) -> Result<Settled, Trouble> {
        if !self.is_person() {
            self.delete_strays(None).await?;
        }
        // One that has been posted comes here when a dismissal, a mark or a dispute has changed it.
        let is_posted = matches!(self.post.state, State::Done | State::Failed)
            && report.pull_request.as_ref().is_some_and(|pull| pull.posted.is_some());
        let mut notes = Vec::new();
        if (is_posted || self.post.state == State::Skipped) && self.post.is_current {
            notes = self.withdraw_earlier(report).await?;
        }
        if is_posted {
            self.refresh(report, &notes).await?;
        }
        let Some(posted) = self.find_posted(&self.reviews) else { return Ok(Settled::NotPosted) };
        if let Some(stamp) = Stamp::read(&posted.body) {
            let stored = self.store.said(&self.post.destination.id).await?;
            self.remember(&stored.recall([&stamp.ledger], &[]).beyond(&stored)).await?;
        }
        let is_verdict = matches!(
            posted.state,
            ReviewState::Submitted(Action::Approve | Action::RequestChanges)
        );
        if is_verdict && matches!(self.post.state, State::Superseded | State::Cancelled) {
            self.dismiss(posted, "This review was overtaken while it was being posted.").await?;
        }
        Ok(Settled::Posted(posted.url.clone()))
    }

    async fn dismiss(&self, review: &OwnReview, message: &str) -> Result<bool, Trouble> {
        if !self.store.may_write(self.errand, &self.post).await? {
            return Err(Trouble::Overtaken);
        }
        dismiss(self.forge, &self.post.destination.id, review, message).await
    }
}

/// Returns `false` where that is not allowed, as on a branch that limits who may dismiss.
async fn dismiss(
    forge: &dyn Forge,
    id: &PullRequestId,
    review: &OwnReview,
    message: &str,
) -> Result<bool, Trouble> {
    match forge.dismiss(id, review.id, message).await {
        Ok(()) => Ok(true),
        Err(error @ (ForgeError::Limited { .. } | ForgeError::Unclear(_))) => Err(error.into()),
        Err(error) => {
            tracing::warn!(pull_request = %id, "a stale verdict could not be dismissed: {error}");
            Ok(false)
        }
    }
}
