//! `FindReview`: the review of a pull request, or of the change with a key.

use conclave_core::access::{Access, repository_name};
use conclave_core::job::ReviewId;
use conclave_core::pull_request::Mention;
use conclave_proto::v1::find_review_request::Subject;
use conclave_proto::v1::{FindReviewRequest, PullRequest};
use tonic::Status;

use super::submit::invalid;
use super::unavailable;
use crate::Gateway;
use crate::choices::change_key;

impl Gateway {
    /// A repository that the caller may not see is told apart from one without reviews by nothing.
    pub(super) async fn review_of(
        &self,
        access: &Access,
        FindReviewRequest { subject, repository }: FindReviewRequest,
    ) -> Result<ReviewId, Status> {
        let repository = match repository.as_str() {
            "" => access.repositories.only().unwrap_or_default().to_owned(),
            named => repository_name(named).map_err(invalid)?,
        };
        let (found, what) = match subject {
            Some(Subject::PullRequest(named)) => {
                (self.of_pull_request(access, repository, named).await?, "pull request")
            }
            Some(Subject::ChangeKey(key)) => {
                let key = change_key(&key)?.ok_or_else(|| invalid("change_key is empty"))?;
                let found =
                    self.store.newest_version(&repository, &key).await.map_err(unavailable)?;
                (found.filter(|_| access.repositories.include(&repository)), "change")
            }
            None => return Err(invalid("give a pull_request or a change_key")),
        };
        found.ok_or_else(|| {
            Status::not_found(format!(
                "there is no review of that {what}, or it is older than the retention period"
            ))
        })
    }

    async fn of_pull_request(
        &self,
        access: &Access,
        repository: String,
        PullRequest { url, number }: PullRequest,
    ) -> Result<Option<ReviewId>, Status> {
        let (home, repository, number) = match Mention::parse(&url) {
            Some(Mention { url: Some(home), repository: Some(named), number }) => {
                (Some(home), repository_name(&named).map_err(invalid)?, number)
            }
            _ if url.is_empty() && number > 0 && !repository.is_empty() => {
                (None, repository, number)
            }
            _ => {
                return Err(invalid(
                    "name the pull request by its web address, or by its repository and number, as in acme/shop#12",
                ));
            }
        };
        if !access.repositories.include(&repository) {
            return Ok(None);
        }
        let mut found = Vec::new();
        for id in
            self.store.reviews_of_pull_request(&repository, number).await.map_err(unavailable)?
        {
            let Some(post) = self.store.post(&id).await.map_err(unavailable)? else { continue };
            // A forge may give out another address than the one that it is reached at.
            let is_there = |home: &String| {
                let served = self.config.forges.serving(home).map(|(forge, _)| forge.kind());
                let stored = Mention::parse(&post.destination.url).and_then(|it| it.url);
                served == Some(post.destination.id.repo.forge)
                    || stored.is_some_and(|stored| stored.eq_ignore_ascii_case(home))
            };
            if home.as_ref().is_none_or(is_there) {
                found.push(id);
            }
        }
        if found.len() > 1 {
            return Err(invalid("two forges have such a pull request: give its web address"));
        }
        Ok(found.pop())
    }
}
