//! Keeps the check on a pull request's head, and on a merge queue's commit, true to the store.

use std::time::Duration;

use conclave_core::job::ReviewId;
use conclave_core::posting::{Check, CheckStatus, Mode};
use conclave_core::pull_request::{MergeGroup, PullRequestId};
use conclave_core::report::Report;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_forge::{CheckRun, CheckUpdate, ForgeError};
use conclave_store::{Errand, Next, Post};

use crate::Aggregator;
use crate::posting::Trouble;
use crate::render::check_summary;

const MERGE_GROUP_PAUSE: Duration = Duration::from_secs(2);
/// A merge queue has timed its check out long before.
const MERGE_GROUP_PATIENCE: Duration = Duration::from_hours(12);

impl Aggregator {
    pub(crate) async fn update_check(&self, errand: Errand) -> Next {
        self.write_check(&errand)
            .await
            .map_or_else(|trouble| trouble.next(&errand), |()| Next::Done)
    }

    async fn write_check(&self, errand: &Errand) -> Result<(), Trouble> {
        let review = ReviewId(errand.subject.clone());
        // The check of a commit belongs to its newest review. An earlier one only ends what it left pending.
        let may_write = |post: &Post| post.replaced_by.is_none() || post.state == State::Superseded;
        let Some(post) = self.store.post(&review).await?.filter(may_write) else { return Ok(()) };
        let (check, report) = self.check_of(&post).await?;
        let check = match (check, post.check_run) {
            (Some(Check { status: CheckStatus::Superseded, .. }) | None, None) => return Ok(()),
            (Some(check), _) => check,
            (None, Some(_)) if post.state.is_final() => {
                Check { status: CheckStatus::Neutral, title: "Not reviewed".into() }
            }
            (None, Some(_)) => return Ok(()),
        };
        if post.check_shown.as_ref() == Some(&check) {
            return Ok(());
        }
        let destination = &post.destination;
        let forge = self.forge(destination.id.repo.forge)?;
        self.store.doubt_check(&post).await?;
        let update = CheckUpdate {
            repo: &destination.id.repo,
            head: &destination.head,
            key: &review.0,
            run: post
                .check_run
                .map_or(CheckRun::None, |run| run.map_or(CheckRun::Unknown, CheckRun::Known)),
            summary: &report.as_ref().map(check_summary).unwrap_or_default(),
            check: &check,
        };
        let written = forge.set_check(update).await;
        if let Err(ForgeError::Unclear(_)) = written {
            self.store.record_unclear_check(errand, &review, Time::now()).await?;
        }
        let run = written?;
        Ok(self.store.record_check(errand, &review, run, &check, Time::now()).await?)
    }

    async fn check_of(&self, post: &Post) -> Result<(Option<Check>, Option<Report>), Trouble> {
        let report = self.store.report(&post.review).await?;
        let check = post.destination.check(post.state, report.as_ref());
        let has_verdict = check.as_ref().is_some_and(|check| {
            !matches!(check.status, CheckStatus::Pending | CheckStatus::Superseded)
        });
        Ok((check, report.filter(|_| has_verdict)))
    }

    /// The errand's mark is when the check was first set to pending.
    pub(crate) async fn check_merge_group(&self, errand: Errand) -> Next {
        let Ok(group) = serde_json::from_str::<MergeGroup>(&errand.subject) else {
            return Next::Done;
        };
        let (now, first) = (Time::now(), errand.mark == Time(0));
        if self.config.mode == Mode::Shadow || (!first && errand.mark + MERGE_GROUP_PATIENCE < now)
        {
            return Next::Done;
        }
        let write = async {
            let forge = self.forge(group.repo.forge)?;
            let mut checks = Vec::new();
            for number in forge.members(&group).await? {
                checks.push(
                    self.check_of_member(PullRequestId { repo: group.repo.clone(), number }, first)
                        .await?,
                );
            }
            let Some(check) = checks.into_iter().max_by_key(|check| check.status) else {
                return Ok(false);
            };
            let pending = check.status == CheckStatus::Pending;
            if first || !pending {
                let (repo, head) = (&group.repo, group.head.as_str());
                forge
                    .set_check(CheckUpdate {
                        repo,
                        head,
                        key: head,
                        run: CheckRun::Unknown,
                        check: &check,
                        summary: "",
                    })
                    .await?;
            }
            Ok::<_, Trouble>(pending)
        };
        match write.await {
            // Each look costs a request, so the pauses grow with the wait.
            Ok(true) if first => Next::Again { at: now + MERGE_GROUP_PAUSE, mark: now },
            Ok(true) => {
                errand.wait_until(Time(now.0 + (now.0 - errand.mark.0) / 4) + MERGE_GROUP_PAUSE)
            }
            Ok(false) => Next::Done,
            Err(trouble) => trouble.next(&errand),
        }
    }

    /// A pull request whose review is missing, as after the retention period, is reviewed now.
    async fn check_of_member(&self, id: PullRequestId, may_ask: bool) -> Result<Check, Trouble> {
        let post = match self.store.tracked(&id).await?.current {
            Some(review) => self.store.post(&review).await?,
            None => None,
        };
        if post.is_none() && may_ask {
            self.store.ask_to_read(&id, true, Time::now()).await?;
        }
        let pending =
            || Check { status: CheckStatus::Pending, title: "The review is under way".into() };
        let check = match post {
            Some(post) => match self.check_of(&post).await?.0 {
                Some(Check { status: CheckStatus::Superseded, .. }) => pending(),
                Some(check) => check,
                None if post.state.is_final() => {
                    Check { status: CheckStatus::Neutral, title: "Not reviewed".into() }
                }
                None => pending(),
            },
            None => pending(),
        };
        Ok(Check { title: format!("#{}: {}", id.number, check.title), ..check })
    }
}
