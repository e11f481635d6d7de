//! `dismiss` and `dispute`.

use conclave_checks::mask_text;
use conclave_core::command::opens_with_name;
use conclave_core::finding::{Dismissal, Finding};
use conclave_core::gate::{Decided, Decision};
use conclave_core::report::Report;
use conclave_core::time::Time;
use conclave_queue::Notice;
use conclave_store::{Advanced, Effect, Noted, Undecided};

use super::{Step, Turn};
use crate::PlanError;

/// What a command needs, or else what it comes to.
type Found<T> = Result<Result<T, Step>, PlanError>;

impl Turn<'_> {
    pub(super) async fn dismiss(
        &self,
        name: Option<&str>,
        reason: &str,
    ) -> Result<Step, PlanError> {
        let (report, finding) = match self.target(name, reason).await? {
            Ok(target) => target,
            Err(step) => return Ok(step),
        };
        let (gateway, who) = (self.gateway, &self.noted.author);
        // One by the same person may be this command's own, from before a crash.
        if let Some(earlier) = finding.dismissal.as_ref().filter(|it| it.who != *who) {
            return Ok(Step::reply(format!("{} has dismissed this finding already.", earlier.who)));
        }
        let dismissal =
            Dismissal { who: who.clone(), at: Time::now(), reason: mask_text(reason).into() };
        let (warrant, doubt) = self.warrant(&self.charter().dismissers()).await?;
        let store = gateway.store.with_warrant(warrant);
        match store.dismiss(&report.id, &finding.fingerprint, dismissal).await? {
            Ok(concluded) => gateway.announce_stopped(concluded).await,
            Err(why) => return self.undecided(why, &doubt).await,
        }
        let after = gateway.store.report(&report.id).await?;
        let is_clear =
            after.is_some_and(|it| it.blocking.is_empty()) && !report.blocking.is_empty();
        let more = if is_clear { " No finding blocks now." } else { "" };
        Ok(Step::reply(format!(
            "Dismissed “{}”. It will not be reported again here.{more}",
            finding.title
        )))
    }

    /// The decision's place is stored before it is made, so that a run after a crash can tell whether it was.
    pub(super) async fn dispute(
        &self,
        name: Option<&str>,
        objection: &str,
    ) -> Result<Step, PlanError> {
        let (gateway, noted) = (self.gateway, self.noted);
        if let Some((review, place)) = &noted.job
            && let Some(plan) = gateway.store.plan_of(review).await?
            && let Some(Decided { who, decision: Decision::Dispute { .. }, .. }) =
                plan.decisions.get(*place as usize)
            && *who == noted.author
        {
            return Ok(Step::Await(noted.job.clone(), Effect::None));
        }
        let (report, finding) = match self.target(name, objection).await? {
            Ok(target) => target,
            Err(step) => return Ok(step),
        };
        if finding.suppressed {
            return Ok(Step::reply("This finding is not open, so there is nothing to dispute."));
        }
        if gateway.store.tracked(&noted.id).await?.current.as_ref() != Some(&report.id) {
            return Ok(Step::reply(
                "The newest commit has no review to dispute: `/conclave review` makes one.",
            ));
        }
        let (now, place) = (Time::now(), report.decisions.len() as u32);
        let intent = Noted { job: Some((report.id.clone(), place)), ..noted.clone() };
        if !gateway.store.move_command(noted.stage, &intent, Effect::None, now).await? {
            return Ok(Step::Ignore);
        }
        let decision =
            Decision::Dispute { finding: finding.id, objection: mask_text(objection).into() };
        let decided = Decided { who: noted.author.clone(), at: now, decision };
        let (warrant, doubt) = self.warrant(&self.charter().dismissers()).await?;
        match gateway
            .store
            .with_warrant(warrant)
            .decide(&report.id, decided, Some(place), now + gateway.config.deadline)
            .await?
        {
            Ok(Advanced::Ready | Advanced::Stored) => {
                gateway.queue.notify(Notice::Planned(report.id)).await
            }
            Ok(_) => gateway.queue.notify(Notice::Ended(report.id)).await,
            Err(why @ (Undecided::Invalid(_) | Undecided::Forbidden(_))) => {
                return self.undecided(why, &doubt).await;
            }
            // The next run reads the intent, in case it was another process with this command that came first.
            Err(Undecided::Overtaken(why) | Undecided::NotWaiting(why)) => {
                return Err(PlanError::Final(why));
            }
        }
        Ok(Step::Await(intent.job, Effect::None))
    }

    /// The last review with findings, once no other is under way.
    pub(super) async fn last_report(&self) -> Found<Report> {
        let (store, id) = (&self.gateway.store, &self.noted.id);
        if store.is_in_flux(id).await? {
            return Ok(Err(Step::Wait));
        }
        Ok(match store.last_reviewed(id, true).await? {
            Some(review) => store.report(&review).await?.ok_or(Step::Wait),
            None => Err(Step::reply(
                "No review of this pull request is stored: `/conclave review` makes one.",
            )),
        })
    }

    /// The finding that is named, or else the thread's. `words` are what follows.
    async fn target(&self, name: Option<&str>, words: &str) -> Found<(Report, Finding)> {
        let report = match self.last_report().await? {
            Ok(report) => report,
            Err(step) => return Ok(Err(step)),
        };
        // An id belongs to one review, and a later one may give it to another finding.
        let seen = match self.noted.seen.as_ref().filter(|seen| **seen != report.id) {
            Some(seen) => self.gateway.store.report(seen).await?,
            None => None,
        };
        let named = |text: &str| {
            let by_id = seen
                .as_ref()
                .unwrap_or(&report)
                .findings
                .iter()
                .find(|it| opens_with_name(text, &it.id));
            let all = || seen.iter().chain([&report]).flat_map(|it| &it.findings);
            by_id
                .or_else(|| all().find(|it| opens_with_name(text, &it.fingerprint)))
                .map(|it| &it.fingerprint)
        };
        let own = self.heard.thread.as_ref().map(|(fingerprint, _)| fingerprint);
        let Some(fingerprint) = name.map_or(own, named) else {
            return Ok(Err(Step::reply(
                "The review has no finding with that id or fingerprint. Name one first, or reply in its thread.",
            )));
        };
        if name.is_none() && named(words).is_some_and(|other| other != fingerprint) {
            return Ok(Err(refusal("this thread is about another finding than the one named")));
        }
        Ok(match report.findings.iter().find(|it| it.fingerprint == *fingerprint).cloned() {
            Some(finding) => Ok((report, finding)),
            None => Err(Step::reply("This finding is no longer open, so nothing was done.")),
        })
    }

    async fn undecided(&self, why: Undecided, doubt: &str) -> Result<Step, PlanError> {
        match why {
            Undecided::Forbidden(why) => {
                Ok(Step::reply(format!("Nothing was done: {why}.{doubt}")))
            }
            Undecided::Invalid(why) => Ok(refusal(&why)),
            _ if self.gateway.store.is_in_flux(&self.noted.id).await? => Ok(Step::Wait),
            Undecided::NotWaiting(why) | Undecided::Overtaken(why) => Err(PlanError::Final(why)),
        }
    }
}

fn refusal(why: &str) -> Step {
    Step::reply(format!("Nothing was done: {why}."))
}
