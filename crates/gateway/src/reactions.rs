//! Reads the thumbs on a pull request's findings, for which a forge sends no webhook.

use conclave_core::posting::marked_finding;
use conclave_core::time::Time;
use conclave_forge::Reactions;
use conclave_store::{Errand, Next};

use crate::{Gateway, PlanError};

/// Nothing waits for reactions, so they are not worth many requests.
const TRIES: u32 = 5;

impl Gateway {
    pub(crate) async fn follow_reactions(&self, errand: Errand) -> Next {
        match self.read_reactions(&errand.subject).await {
            Ok(()) => Next::Done,
            Err(PlanError::Limited(until)) => errand.wait_until(until),
            Err(error) if matches!(error, PlanError::Final(_)) || errand.failures >= TRIES => {
                tracing::warn!(
                    pull_request = errand.subject,
                    "reactions could not be read: {error}"
                );
                Next::Done
            }
            Err(error) => Next::Failed(error.to_string()),
        }
    }

    async fn read_reactions(&self, pull_request: &str) -> Result<(), PlanError> {
        let began = Time::now();
        let mut findings = self.store.unread_reactions(pull_request, began).await?;
        let tracked = self.store.tracked_as(pull_request).await?;
        let Some(id) = tracked.filter(|_| !findings.is_empty()).map(|it| it.id) else {
            return Ok(());
        };
        let forge = self.config.forges.get(id.repo.forge).ok_or_else(|| {
            PlanError::Final("this gateway has no credentials for the forge".into())
        })?;
        for thread in forge.threads(&id).await? {
            let own = thread.comments.first().filter(|comment| comment.is_own);
            let Some(thumbs) = own.and_then(|it| findings.get_mut(marked_finding(&it.body)?))
            else {
                continue;
            };
            let Reactions { up, down } = forge.reactions(&id, &thread).await?;
            // A finding that was fixed and came back has two threads.
            let (ups, downs) = thumbs.get_or_insert_default();
            (*ups, *downs) = (ups.saturating_add(up), downs.saturating_add(down));
        }
        Ok(self.store.record_reactions(pull_request, &findings, began).await?)
    }
}
