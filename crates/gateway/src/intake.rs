//! Checks a request, masks its secrets and stores it.

use conclave_checks::{mask_change, mask_text, read_sarif};
use conclave_core::change::Change;
use conclave_core::finding::Finding;
use conclave_core::job::ReviewId;
use conclave_core::sealed::Sealed;
use conclave_core::submission::{Choices, Masked, RemoteChange, Submission};
use conclave_core::time::Time;
use conclave_proto::v1;
use conclave_store::{Accepted, NewReview, RequestKey, StoreError};

use crate::Gateway;
use crate::planning::choices::check;
use crate::planning::rules;

/// Why a request was not taken. It names the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub(crate) String);

/// Refuses what the caller can mend at once. What it returns holds no detected secret.
pub fn admit(mut change: Change, choices: &Choices) -> Result<Masked, Refusal> {
    let secrets = mask_change(&mut change);
    check(&rules::resolve(&change, choices)?.profile, choices)?;
    Ok(Masked { change, secrets, ..Masked::default() })
}

/// Whether the review will read papers or carry marks, and so must be told where the change belongs.
pub fn reads_papers(change: &Change, choices: &Choices) -> bool {
    rules::resolve(change, choices).is_ok_and(|rules::Resolved { profile, .. }| {
        !profile.reads.is_empty() || !profile.needs.is_empty() || profile.release.is_some()
    })
}

/// The same as [`admit`] for a change that is yet to be fetched.
pub fn admit_remote(mut remote: RemoteChange, choices: &Choices) -> Result<RemoteChange, Refusal> {
    let settings = remote.settings.iter_mut().flat_map(|file| &mut file.text);
    for text in [&mut remote.title, &mut remote.description].into_iter().chain(settings) {
        *text = mask_text(text).into_owned();
    }
    rules::check_unfetched(remote.settings.as_ref(), choices)?;
    Ok(remote)
}

pub fn read_lints(files: &[v1::File], root: &str) -> Result<Vec<Finding>, Refusal> {
    let read = |file: &v1::File| {
        read_sarif(&file.content, root).map_err(|why| Refusal(format!("{}: {why}", file.path)))
    };
    Ok(files.iter().map(read).collect::<Result<Vec<_>, _>>()?.concat())
}

/// Ids sort by age.
pub fn new_id() -> ReviewId {
    ReviewId(uuid::Uuid::now_v7().to_string())
}

impl Gateway {
    /// Takes a change from this process's own terminal.
    pub async fn accept_local(
        &self,
        id: &ReviewId,
        repository: String,
        submission: Submission,
    ) -> Result<(), StoreError> {
        self.accept(self.seal(id.clone(), repository, None, submission)).await.map(drop)
    }

    pub(crate) fn seal(
        &self,
        id: ReviewId,
        repository: String,
        key: Option<RequestKey>,
        submission: Submission,
    ) -> NewReview {
        let (title, deadline) =
            (submission.source.title().into(), Time::now() + self.config.deadline);
        NewReview { id, repository, title, key, submission: Sealed::new(&submission), deadline }
    }

    pub(crate) async fn accept(&self, review: NewReview) -> Result<Accepted, StoreError> {
        let accepted = self.store.accept(review, self.config.max_backlog, Time::now()).await?;
        self.accepted.notify_one();
        Ok(accepted)
    }
}
