//! Sends a review that the forge does not have yet.

use conclave_core::posting::{Draft, History, Stamp};
use conclave_core::pull_request::ForgeKind;
use conclave_core::report::{Action, Report};
use conclave_forge::{ForgeError, OwnReview, ReviewState};
use conclave_store::Pending;

use super::{Poster, Trouble};
use crate::late::{insist, may_pass};
use crate::render::{DraftOptions, Sequel, draft_after};

/// A report, and what its summary has to add.
#[derive(Clone, Copy)]
pub(super) struct Letter<'a> {
    pub report: &'a Report,
    pub notes: &'a [String],
    pub history: &'a History,
    pub stamp: &'a Stamp,
}

impl Poster<'_> {
    pub(super) async fn send(&mut self, letter: Letter<'_>) -> Result<OwnReview, Trouble> {
        let action = letter.stamp.verdict;
        if self.is_person() {
            self.send_in_one_call(letter, action).await
        } else {
            self.send_behind_fence(letter, action).await
        }
    }

    /// Only the pending review whose id is in the store is ever submitted, and a forge submits a review only once.
    async fn send_behind_fence(
        &mut self,
        letter: Letter<'_>,
        action: Action,
    ) -> Result<OwnReview, Trouble> {
        let id = &self.post.destination.id.clone();
        self.delete_strays(self.post.pending.as_ref().map(|pending| pending.id)).await?;
        let pending = match self.post.pending.clone() {
            Some(pending) => pending,
            None => self.create_and_record(letter).await?,
        };
        let Draft { body, comments } = self.draft(letter, &pending.demoted);
        match self.forge.count_comments(id, pending.id).await {
            Ok(count) if count == comments.len() => {}
            // A server may not list a pending review's comments. GitHub takes all of them or none.
            Err(ForgeError::NotFound(_))
                if self.forge.kind() == ForgeKind::Github
                    && self.is_pending(pending.id).await? => {}
            // Gitea adds comments one by one, and merges two aggregators' pending reviews into one.
            Ok(_) | Err(ForgeError::NotFound(_)) => {
                self.store.set_pending(self.errand, &self.post, None).await?;
                return Err(ForgeError::Unclear(
                    "the pending review is not as it was sent, and is made again".into(),
                )
                .into());
            }
            Err(error) => return Err(error.into()),
        }
        if !self.store.may_write(self.errand, &self.post).await? {
            return Err(Trouble::Overtaken);
        }
        match self.forge.submit(id, pending.id, action, &body).await {
            // An organisation can forbid a verdict, which must not cost the findings.
            Err(ForgeError::Refused(_)) if action != Action::CommentOnly => {
                Ok(self.forge.submit(id, pending.id, Action::CommentOnly, &body).await?)
            }
            submitted => Ok(submitted?),
        }
    }

    /// A failure may leave a pending review that the store does not know. The next run deletes that, if there is one.
    async fn create_and_record(&mut self, letter: Letter<'_>) -> Result<Pending, Trouble> {
        let recorded = match self.create_pending(letter).await {
            Ok(pending) => self.record(pending).await,
            failed => failed,
        };
        if recorded.as_ref().is_err_and(may_pass) {
            let disown = || self.disown_if_overtaken();
            insist("a pending review may be left over", disown).await.ok();
        }
        recorded
    }

    /// The loser of the compare-and-set deletes its own pending review.
    async fn record(&mut self, pending: Pending) -> Result<Pending, Trouble> {
        if self.store.set_pending(self.errand, &self.post, Some(&pending)).await? {
            return Ok(self.post.pending.insert(pending).clone());
        }
        // Gitea hands a second creator the first one's pending review, which must then be left alone.
        let recorded = self.store.post(&self.post.review).await?.and_then(|post| post.pending);
        let id = &self.post.destination.id;
        if recorded.is_none_or(|recorded| recorded.id != pending.id)
            && self.is_pending(pending.id).await?
        {
            self.forge.delete_pending(id, pending.id).await?;
        }
        Err(Trouble::Overtaken)
    }

    async fn disown_if_overtaken(&self) -> Result<(), Trouble> {
        if self.store.holds_errand(self.errand).await? {
            return Ok(());
        }
        let id = &self.post.destination.id;
        let reviews = self.forge.own_reviews(id).await?;
        let recorded = self.store.post(&self.post.review).await?.and_then(|post| post.pending);
        let is_own = |it: &&OwnReview| {
            it.state == ReviewState::Pending
                && it.body.contains(&self.marker)
                && recorded.as_ref().is_none_or(|recorded| recorded.id != it.id)
        };
        for review in reviews.iter().filter(is_own) {
            self.forge.delete_pending(id, review.id).await?;
        }
        Ok(())
    }

    async fn is_pending(&self, id: u64) -> Result<bool, Trouble> {
        let reviews = self.forge.own_reviews(&self.post.destination.id).await?;
        Ok(reviews.iter().any(|review| review.id == id && review.state == ReviewState::Pending))
    }

    /// Deletes the pending reviews that were there when the run began, but for `kept`.
    ///
    /// While this process holds the lease, their creators have lost it, and so can never have them submitted.
    pub(super) async fn delete_strays(&self, kept: Option<u64>) -> Result<(), Trouble> {
        for stray in self
            .reviews
            .iter()
            .filter(|review| review.state == ReviewState::Pending && Some(review.id) != kept)
        {
            if !self.store.may_write(self.errand, &self.post).await? {
                return Err(Trouble::Overtaken);
            }
            self.forge.delete_pending(&self.post.destination.id, stray.id).await?;
        }
        Ok(())
    }

    /// Guarded by the marker alone. Each refusal gives something up: misplaced comments, then all, then the verdict.
    async fn send_in_one_call(
        &self,
        letter: Letter<'_>,
        action: Action,
    ) -> Result<OwnReview, Trouble> {
        let destination = &self.post.destination;
        let all = self.commented(letter, &[]);
        let (mut demoted, mut action) = (Vec::new(), action);
        loop {
            let refusal = match self
                .forge
                .post(&destination.id, &destination.head, action, &self.draft(letter, &demoted))
                .await
            {
                Err(refusal @ ForgeError::Refused(_)) => refusal,
                posted => return Ok(posted?),
            };
            let reviews = self.forge.own_reviews(&destination.id).await?;
            if let Some(posted) = self.find_posted(&reviews) {
                return Ok(posted.clone());
            }
            if reviews.iter().any(|review| review.state == ReviewState::Pending) {
                let cure = "you have a pending review of your own there: submit or discard it, then post this one with `conclave gate`";
                return Err(ForgeError::Refused(cure.into()).into());
            }
            let misplaced = if demoted.is_empty() && !all.is_empty() {
                self.misplaced(letter).await?
            } else {
                Vec::new()
            };
            if !misplaced.is_empty() {
                demoted = misplaced;
            } else if demoted.len() < all.len() {
                demoted = self.all_but(letter, &[]);
            } else if action != Action::CommentOnly {
                action = Action::CommentOnly;
            } else {
                return Err(refusal.into());
            }
        }
    }

    pub(super) fn draft(&self, letter: Letter<'_>, demoted: &[String]) -> Draft {
        self.draft_marked(letter, demoted, &self.marker)
    }

    pub(super) fn draft_marked(
        &self,
        letter: Letter<'_>,
        demoted: &[String],
        marker: &str,
    ) -> Draft {
        let Letter { report, notes, history, stamp } = letter;
        let marker = &format!("{}\n{marker}", stamp.marker());
        let options = DraftOptions { forge: self.forge.kind(), marker, demoted, notes };
        let sequel = Sequel { history, after: &stamp.ledger, takes_commands: !self.is_person() };
        draft_after(report, &options, sequel)
    }
}
