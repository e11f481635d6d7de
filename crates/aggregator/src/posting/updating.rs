//! Brings a summary that is on the forge up to date, which notifies nobody.

use conclave_core::posting::Stamp;
use conclave_core::report::Report;
use conclave_core::time::Time;
use conclave_forge::{ForgeError, OwnReview};

use super::recalling::summary;
use super::sending::Letter;
use super::{Poster, Trouble};
use crate::late::insist;

impl Poster<'_> {
    /// In place of a new review, if there is nothing new to say. `None` if one has to be posted.
    pub(super) async fn update_in_place(
        &self,
        letter: Letter<'_>,
    ) -> Result<Option<OwnReview>, Trouble> {
        // A recorded pending review may yet be submitted by a poster that was paused.
        if self.post.pending.is_some() || letter.history.unsaid(letter.report).next().is_some() {
            return Ok(None);
        }
        let place = letter.stamp.replaces(&self.summaries(), &self.post.destination.head);
        let Some(last) = place.map(|place| self.submitted()[place]) else { return Ok(None) };
        if !self.is_person() {
            self.delete_strays(None).await?;
        }
        Ok(self.rewrite(last, letter).await?.then(|| last.clone()))
    }

    /// For a review that has been posted, and has changed since or was covered by a late edit.
    pub(super) async fn refresh(&self, report: &Report, notes: &[String]) -> Result<(), Trouble> {
        let scene = self.recall(report).await?;
        let outcome = self.outcome(&scene, report, false);
        let last = self.last_summary(&outcome.stamp);
        if self.is_outrun_by(last) {
            return Ok(());
        }
        if let Some(last) = last {
            let letter = Letter { report, notes, history: &scene.history, stamp: &outcome.stamp };
            self.rewrite(last, letter).await?;
        }
        self.remember(&outcome.changes).await?;
        self.tidy(&scene, &outcome, last).await
    }

    /// Ids grow with time. What a later review has written is not this one's to change.
    pub(super) fn is_outrun_by(&self, last: Option<&OwnReview>) -> bool {
        let shown = last.and_then(|last| Stamp::read(&last.body));
        shown.is_some_and(|shown| shown.review.0 > self.post.review.0)
    }

    pub(super) fn last_summary(&self, stamp: &Stamp) -> Option<&OwnReview> {
        stamp.current(&self.summaries()).pop().map(|place| self.submitted()[place])
    }

    async fn rewrite(&self, review: &OwnReview, letter: Letter<'_>) -> Result<bool, Trouble> {
        // It keeps the marker of the review that gave its verdict, so that retracting this one leaves that alone.
        let summary = summary(review);
        let everything = self.all_but(letter, &[]);
        let draft = self.draft_marked(letter, &everything, summary.marker().unwrap_or_default());
        self.edit(review, &draft.body).await
    }

    /// Returns `false` if the review is gone, or may not be edited.
    pub(super) async fn edit(&self, review: &OwnReview, body: &str) -> Result<bool, Trouble> {
        if review.body == body {
            return Ok(true);
        }
        if !self.store.may_write(self.errand, &self.post).await? {
            return Err(Trouble::Overtaken);
        }
        let edited = self.forge.edit_review(&self.post.destination.id, review.id, body).await;
        let uncover = || self.store.uncover_summaries(self.errand, &self.post, Time::now());
        insist("a newer summary may be covered", uncover).await?;
        match edited {
            Ok(()) => Ok(true),
            Err(error @ (ForgeError::Limited { .. } | ForgeError::Unclear(_))) => Err(error.into()),
            Err(error) => {
                let pull_request = &self.errand.subject;
                tracing::warn!(pull_request, "a summary could not be updated: {error}");
                Ok(false)
            }
        }
    }
}
