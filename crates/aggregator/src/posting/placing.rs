//! Finds the comments that a forge will not take. GitHub refuses a whole review for one, and does not say which.

use conclave_forge::{ForgeError, ReviewState};
use conclave_store::Pending;

use super::sending::Letter;
use super::{Poster, Trouble};

/// Each costs up to two writes. This many find one bad comment among a hundred.
const MAX_PROBES: usize = 14;

impl Poster<'_> {
    /// With as many of its comments as the forge will take. The others go into the summary.
    pub(super) async fn create_pending(&self, letter: Letter<'_>) -> Result<Pending, Trouble> {
        if let Some(pending) = self.try_create(letter, Vec::new()).await? {
            return Ok(pending);
        }
        let misplaced = self.misplaced(letter).await?;
        // Also with none misplaced, since the refusal may have been for a pending review that is gone by now.
        if let Some(pending) = self.try_create(letter, misplaced.clone()).await? {
            return Ok(pending);
        }
        let taken = self.probe(letter, self.commented(letter, &misplaced)).await?;
        let demoted = self.all_but(letter, &taken);
        let destination = &self.post.destination;
        Ok(Pending {
            id: self
                .forge
                .create_pending(&destination.id, &destination.head, &self.draft(letter, &demoted))
                .await?,
            demoted,
        })
    }

    /// Halves a set of comments that was refused, until the parts are taken. What is still in doubt counts as refused.
    async fn probe(
        &self,
        letter: Letter<'_>,
        refused: Vec<String>,
    ) -> Result<Vec<String>, Trouble> {
        let halves = |ids: &[String]| {
            ids.chunks(ids.len().div_ceil(2).max(1))
                .filter(|_| ids.len() > 1)
                .map(<[_]>::to_vec)
                .collect::<Vec<_>>()
        };
        let (mut taken, mut doubtful) =
            (Vec::new(), std::collections::VecDeque::from(halves(&refused)));
        for _ in 0..MAX_PROBES {
            let Some(ids) = doubtful.pop_front() else { break };
            match self.try_create(letter, self.all_but(letter, &ids)).await? {
                Some(probe) => {
                    self.forge.delete_pending(&self.post.destination.id, probe.id).await?;
                    taken.extend(ids);
                }
                None => doubtful.extend(halves(&ids)),
            }
        }
        Ok(taken)
    }

    /// `None` if the forge refuses the comments.
    async fn try_create(
        &self,
        letter: Letter<'_>,
        demoted: Vec<String>,
    ) -> Result<Option<Pending>, Trouble> {
        let destination = &self.post.destination;
        if !self.store.may_write(self.errand, &self.post).await? {
            return Err(Trouble::Overtaken);
        }
        match self
            .forge
            .create_pending(&destination.id, &destination.head, &self.draft(letter, &demoted))
            .await
        {
            Ok(id) => Ok(Some(Pending { id, demoted })),
            // The same refusal comes when there is a pending review already, even the one just sent.
            Err(ForgeError::Refused(_)) => {
                let reviews = self.forge.own_reviews(&destination.id).await?;
                let is_taken = reviews.iter().any(|review| review.state == ReviewState::Pending)
                    || self.find_posted(&reviews).is_some();
                if is_taken { Err(Trouble::Overtaken) } else { Ok(None) }
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The findings that lie outside the forge's own hunks, which can differ from git's.
    pub(super) async fn misplaced(&self, letter: Letter<'_>) -> Result<Vec<String>, Trouble> {
        let hunks = match self.forge.hunks(&self.post.destination.id).await {
            Err(limited @ ForgeError::Limited { .. }) => return Err(limited.into()),
            Err(_) => return Ok(Vec::new()),
            Ok(hunks) => hunks,
        };
        let comments = self.draft(letter, &[]).comments.into_iter().filter(|comment| {
            let mut ranges = hunks.get(&(comment.path.clone(), comment.side)).into_iter().flatten();
            !ranges.any(|lines| {
                lines.contains(&comment.line_start) && lines.contains(&comment.line_end)
            })
        });
        Ok(comments.map(|comment| comment.finding).collect())
    }

    /// The ids of the findings that get a comment.
    pub(super) fn commented(&self, letter: Letter<'_>, demoted: &[String]) -> Vec<String> {
        self.draft(letter, demoted).comments.into_iter().map(|comment| comment.finding).collect()
    }

    pub(super) fn all_but(&self, letter: Letter<'_>, kept: &[String]) -> Vec<String> {
        let inline = letter
            .report
            .open_findings()
            .filter(|finding| finding.inline && !kept.contains(&finding.id));
        inline.map(|finding| finding.id.clone()).collect()
    }
}
