//! `PauseReviews`, `ResumeReviews` and `ListPauses`.

use conclave_checks::mask_text;
use conclave_core::access::{Access, Repositories};
use conclave_core::time::Time;
use conclave_proto::timestamp;
use conclave_proto::v1::{self, PauseReviewsRequest, ResumeReviewsResponse};
use conclave_store::Pause;
use tonic::Status;

use super::submit::invalid;
use super::unavailable;
use crate::Gateway;

const MAX_REASON_CHARS: usize = 200;

impl Gateway {
    pub(super) async fn pause_reviews(
        &self,
        access: &Access,
        PauseReviewsRequest { repositories, reason }: PauseReviewsRequest,
    ) -> Result<(), Status> {
        if reason.chars().count() > MAX_REASON_CHARS || reason.contains(char::is_control) {
            return Err(invalid(format!(
                "the reason must be one line of at most {MAX_REASON_CHARS} characters, since the check shows it"
            )));
        }
        for glob in permitted_globs(access, &repositories)?.globs() {
            let (glob, who) = (glob.clone(), access.name.clone());
            let pause =
                Pause { glob, reason: mask_text(reason.trim()).into(), who, at: Time::now() };
            self.store.add_pause(&pause).await.map_err(unavailable)?;
        }
        Ok(())
    }

    pub(super) async fn resume_reviews(
        &self,
        access: &Access,
        repositories: &str,
    ) -> Result<ResumeReviewsResponse, Status> {
        let (named, mut response) =
            (permitted_globs(access, repositories)?, ResumeReviewsResponse::default());
        for pause in self.store.pauses().await.map_err(unavailable)? {
            if contains(&named, &pause.glob) {
                self.store
                    .end_pause(&pause.glob, &access.name, Time::now())
                    .await
                    .map_err(unavailable)?;
                response.ended.push(shown(pause));
            } else if is_over(&pause, &named) {
                response.remaining.push(shown(pause));
            }
        }
        self.accepted.notify_one();
        Ok(response)
    }

    pub(super) async fn list_pauses(&self, access: &Access) -> Result<Vec<v1::Pause>, Status> {
        let (own, mut pauses) =
            (&access.repositories, self.store.pauses().await.map_err(unavailable)?);
        pauses.retain(|pause| contains(own, &pause.glob) || is_over(pause, own));
        Ok(pauses.into_iter().map(shown).collect())
    }

    /// A caller is better told than left to wait for as long as a pause lasts.
    pub(super) async fn refuse_if_paused(&self, repository: &str) -> Result<(), Status> {
        let pause = self.store.pause_of(repository).await.map_err(unavailable)?;
        let Some(Pause { glob, reason, .. }) = pause else { return Ok(()) };
        let reason = if reason.is_empty() { reason } else { format!(" ({reason})") };
        Err(Status::failed_precondition(format!(
            "the operator has paused the reviews of {glob}{reason}: try again after `conclave resume`"
        )))
    }
}

fn permitted_globs(access: &Access, text: &str) -> Result<Repositories, Status> {
    let named: Repositories = text.parse().map_err(invalid)?;
    match named.globs().iter().find(|glob| !contains(&access.repositories, glob)) {
        Some(glob) => Err(Status::permission_denied(format!(
            "{glob} reaches beyond the token's repositories, {}",
            access.repositories
        ))),
        None => Ok(named),
    }
}

/// Whether `globs` match all that `inner` does. Its star is tried as no text, and as more than any `?`s can match.
fn contains(globs: &Repositories, inner: &str) -> bool {
    [0, 256].iter().all(|length| globs.include(&inner.replace('*', &"*".repeat(*length))))
}

fn is_over(pause: &Pause, named: &Repositories) -> bool {
    pause.glob.parse().is_ok_and(|wide| named.globs().iter().any(|glob| contains(&wide, glob)))
}

fn shown(Pause { glob, reason, who, at }: Pause) -> v1::Pause {
    v1::Pause { repositories: glob, reason, who, create_time: Some(timestamp(at)) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_glob_is_contained_only_if_all_its_matches_are() {
        for (outer, inner, is_contained) in [
            ("*", "*", true),
            ("acme/*", "acme/*", true),
            ("acme/*,b/x", "acme/pay-?*", true),
            ("acme/s?op", "acme/s?op", true),
            ("acme/*", "*", false),
            ("acme/*", "acme*", false),
            ("acme/?", "acme/*", false),
            ("acme/a?*", "acme/a*", false),
            ("acme/shop", "acme/s?op", false),
        ] {
            assert_eq!(
                super::contains(&outer.parse().unwrap(), inner),
                is_contained,
                "{outer} {inner}"
            );
        }
    }
}
