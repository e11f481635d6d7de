//! Once a summary is on the forge, folds the earlier ones away and closes the threads that are over.

use conclave_core::posting::{Closing, Ledger, Said, Stamp};
use conclave_core::report::Report;
use conclave_core::time::Time;
use conclave_forge::{ForgeError, OwnReview, Thread};

use super::recalling::Scene;
use super::{Poster, TRIES_WHEN_REFUSED, Trouble};
use crate::render::{fixed_reply, replaced};

/// In one run. Only a pull request from before summaries were folded has more than one.
const MOST_FOLDED: usize = 10;

/// What follows from putting a report's summary on the forge.
pub(super) struct Outcome {
    pub stamp: Stamp,
    /// For the store, once the summary is there.
    pub changes: Ledger,
    closings: Vec<Closing>,
}

impl Poster<'_> {
    /// Only a review that is posted `says` what is new.
    pub(super) fn outcome(&self, scene: &Scene, report: &Report, says: bool) -> Outcome {
        let mut after = scene.history.after(report, scene.voice, says);
        let changes = after.beyond(&scene.history.ledger);
        let closings = scene.history.closings(report, &after);
        // A later run with no store must not resolve again what a person has opened since.
        after.0.extend(closings.iter().map(closed));
        Outcome { stamp: Stamp::new(&self.post.destination, report, after), changes, closings }
    }

    /// The review is on the forge, and must not fail over this. The next one takes up what is left.
    pub(super) async fn tidy(
        &self,
        scene: &Scene,
        outcome: &Outcome,
        current: Option<&OwnReview>,
    ) -> Result<(), Trouble> {
        if let Some(current) = current {
            let (summaries, reviews) = (self.summaries(), self.submitted());
            let earlier = outcome.stamp.current(&summaries).into_iter().map(|it| reviews[it]);
            // On Gitea, one that was deleted has no address.
            let is_shown = |it: &&OwnReview| it.id < current.id && !it.url.is_empty();
            for review in earlier.filter(is_shown).rev().take(MOST_FOLDED) {
                let folded = self.edit(review, &replaced(&review.body, &current.url)).await;
                self.excuse(folded.map(drop))?;
            }
        }
        for closing in &outcome.closings {
            self.excuse(self.close(closing, &scene.threads[closing.thread]).await)?;
        }
        Ok(())
    }

    async fn close(&self, closing: &Closing, thread: &Thread) -> Result<(), Trouble> {
        let (id, head) = (&self.post.destination.id, &self.post.destination.head);
        if !self.store.may_write(self.errand, &self.post).await? {
            return Err(Trouble::Overtaken);
        }
        let is_resolved = thread.resolved == Some(true) || self.forge.resolve(id, thread).await?;
        if closing.is_fixed && !is_resolved {
            if !self.store.claim_answer(id, closing, Time::now()).await? {
                return Ok(());
            }
            let url = thread.comments.first().map_or("", |first| &first.url);
            if let Err(error) = self.forge.reply(id, thread, &fixed_reply(head, url)).await {
                self.store.release_answer(id, closing).await?;
                return Err(error.into());
            }
        }
        self.remember(&Ledger([closed(closing)].into())).await
    }

    /// Lets through only the errors that are worth another run.
    fn excuse(&self, outcome: Result<(), Trouble>) -> Result<(), Trouble> {
        let Err(Trouble::Forge(error)) = outcome else { return outcome };
        match error {
            ForgeError::Limited { .. } if !self.is_person() => Err(error.into()),
            ForgeError::Unclear(_) if self.errand.failures < TRIES_WHEN_REFUSED => {
                Err(error.into())
            }
            _ => {
                let pull_request = &self.errand.subject;
                tracing::warn!(pull_request, "an earlier comment is left as it was: {error}");
                Ok(())
            }
        }
    }
}

fn closed(closing: &Closing) -> (String, Said) {
    (closing.fingerprint.clone(), Said { turn: closing.turn, closed: closing.turn })
}
