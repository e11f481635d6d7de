//! Keeps the check on a pull request's head, and on a merge queue's commit, true to the store.

use std::time::Duration;

use conclave_core::job::ReviewId;
use conclave_core::posting::{Check, CheckStatus};
use conclave_core::pull_request::{MergeGroup, PullRequestId};
use conclave_core::report::Report;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_forge::{CheckRun, CheckUpdate, ForgeError};
use conclave_store::{Errand, ErrandKind, Next, Post};

use crate::Aggregator;
use crate::late::insist;
use crate::posting::Trouble;
use crate::render::check_summary;

const MAY_BE_COVERED: &str = "a newer check may be covered";
/// About a day, with the pauses between them.
const TRIES_WHEN_DENIED: u32 = 300;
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
        if !post.destination.is_official() {
            return Ok(());
        }
        let sharing = self.store.posts_on_head(&post.destination).await?;
        let has_left = !sharing.iter().any(|other| other.review == review);
        let written = self.write_own_check(errand, &post, &sharing).await?;
        for other in sharing.iter().filter(|other| other.review != review) {
            if has_left && post.replaced_by.is_none() {
                self.store.restore_check(&other.review, Time::now()).await?;
            } else if written {
                self.store.ask(ErrandKind::Check, &other.review.0, Time::now()).await?;
            }
        }
        self.withdraw_if_overridden(&post).await
    }

    /// Returns `false` if there was nothing to write.
    async fn write_own_check(
        &self,
        errand: &Errand,
        post: &Post,
        sharing: &[Post],
    ) -> Result<bool, Trouble> {
        let review = &post.review;
        let (check, report) = self.shared_check(post, sharing).await?;
        let check = match (check, post.check_run) {
            (Some(Check { status: CheckStatus::Superseded, .. }) | None, None) => return Ok(false),
            (Some(check), _) => check,
            (None, Some(_)) if post.state.is_final() => {
                Check { status: CheckStatus::Neutral, title: "Not reviewed".into() }
            }
            (None, Some(_)) => return Ok(false),
        };
        if post.check_shown.as_ref() == Some(&check) {
            return Ok(false);
        }
        let destination = &post.destination;
        let forge = self.forge(&destination.id.repo)?;
        self.store.doubt_check(post).await?;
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
        match &written {
            Err(ForgeError::Unclear(_)) => {
                let record = || self.store.record_unclear_check(errand, review, Time::now());
                insist(MAY_BE_COVERED, record).await?
            }
            // The run was written once, so the credential may be mended. Until then it would stay pending.
            Err(ForgeError::Denied(why))
                if matches!(update.run, CheckRun::Known(_))
                    && errand.failures < TRIES_WHEN_DENIED =>
            {
                return Err(ForgeError::Unclear(why.clone()).into());
            }
            _ => {}
        }
        let run = written?;
        let record = || self.store.record_check(errand, review, run, &check, Time::now());
        insist(MAY_BE_COVERED, record).await?;
        Ok(true)
    }

    /// A forge keeps one check for a commit, so it is the worst of the open pull requests that have it as their head.
    async fn shared_check(
        &self,
        post: &Post,
        sharing: &[Post],
    ) -> Result<(Option<Check>, Option<Report>), Trouble> {
        let mut worst = self.check_of(post).await?;
        let Some(own) = worst
            .0
            .as_ref()
            .map(|check| check.status)
            .filter(|own| *own != CheckStatus::Superseded)
        else {
            return Ok(worst);
        };
        let mut to_beat = sharing.iter().any(|other| other.review == post.review).then_some(own);
        for other in sharing.iter().filter(|other| other.review != post.review) {
            let (Some(check), report) = self.check_of(other).await? else { continue };
            let check = on_behalf_of(other.destination.id.number, check);
            if Some(check.status) > to_beat {
                to_beat = Some(check.status);
                worst = (Some(check), report);
            }
        }
        Ok(worst)
    }

    async fn check_of(&self, post: &Post) -> Result<(Option<Check>, Option<Report>), Trouble> {
        let report = self.store.report(&post.review).await?;
        let overridden = self.store.override_of(&post.destination).await?;
        if let Some(check) =
            overridden.and_then(|by| post.destination.overridden_check(post.state, &by))
        {
            return Ok((Some(check), report));
        }
        let paused = self.paused_check(post).await?;
        let check = paused.or_else(|| post.destination.check(post.state, report.as_ref()));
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
        if self.is_in_shadow(&group.repo.name)
            || (!first && errand.mark + MERGE_GROUP_PATIENCE < now)
        {
            return Next::Done;
        }
        let write = async {
            let forge = self.forge(&group.repo)?;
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
        let check = match post {
            Some(post) => match self.check_of(&post).await?.0 {
                Some(check) => check,
                None if post.state.is_final() => {
                    Check { status: CheckStatus::Neutral, title: "Not reviewed".into() }
                }
                None => under_way(),
            },
            None => under_way(),
        };
        Ok(on_behalf_of(id.number, check))
    }
}

/// A pull request's check, as it is shown for another one or for a merge queue.
fn on_behalf_of(number: u64, check: Check) -> Check {
    let check = if check.status == CheckStatus::Superseded { under_way() } else { check };
    Check { title: format!("#{number}: {}", check.title), ..check }
}

fn under_way() -> Check {
    Check { status: CheckStatus::Pending, title: "The review is under way".into() }
}
