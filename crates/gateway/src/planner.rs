//! Takes accepted reviews from the store, one lease each, and plans them.

use std::sync::Arc;
use std::time::Duration;

use conclave_core::diff::FileDiff;
use conclave_core::sealed::Sealed;
use conclave_core::submission::Submission;
use conclave_core::time::Time;
use conclave_queue::Notice;
use conclave_store::{Advanced, PlanLease, within};
use conclave_telemetry::traces::{Kind, Span, names};
use tokio::sync::{OnceCell, Semaphore};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use crate::planning::{Planned, Survey};
use crate::{Gateway, PlanError};

/// The longest that a person at a terminal is kept waiting for a forge's rate limit.
const TERMINAL_PATIENCE: Duration = Duration::from_mins(1);
/// Between attempts, where the lease would make it longer.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// Each may hold a whole change in memory.
const PLANS_AT_ONCE: u32 = 4;

type Diff = Sealed<Vec<FileDiff>>;

impl Gateway {
    /// Returns once `stop` is cancelled and the plans under way are saved.
    pub async fn plan_reviews(self: Arc<Self>, stop: CancellationToken) {
        let slots = Arc::new(Semaphore::new(PLANS_AT_ONCE as usize));
        while let Some(Ok(slot)) = stop.run_until_cancelled(slots.clone().acquire_owned()).await {
            let claim = self.store.claim_planning(self.config.lease, Time::now());
            match within(self.config.lease, claim).await {
                Ok(Some(lease)) => {
                    let gateway = self.clone();
                    let span =
                        Span::start("plan", Kind::Consumer, lease.trace).about(lease.review());
                    span.count(names::ATTEMPT, lease.attempt().into());
                    tokio::spawn(async move {
                        span.around(gateway.plan_under(lease)).await;
                        drop(slot);
                    });
                    continue;
                }
                Ok(None) => {}
                Err(error) => tracing::warn!("no review can be planned for now: {error}"),
            }
            // Intake wakes this at once. The timer finds what another gateway left behind.
            let patience = (self.config.lease / 4).min(Duration::from_millis(500));
            stop.run_until_cancelled(tokio::time::timeout(patience, self.accepted.notified()))
                .await;
        }
        drop(slots.acquire_many(PLANS_AT_ONCE).await);
    }

    async fn plan_under(&self, lease: PlanLease) {
        let review = lease.review().clone();
        let planned = tokio::select! {
            planned = self.plan(&lease) => planned,
            () = self.hold(&lease) => return,
        };
        Span::current().ends_in(planned.as_ref().err().map(|_| "failed"));
        let save = async {
            match planned {
                Ok((diff, Planned { plan, dossiers, scope })) => {
                    let (diff, now) = (Some(diff), Time::now());
                    self.store.save_plan_and_diff(&lease, &plan, dossiers, scope, diff, now).await
                }
                Err(PlanError::Transient(reason)) if lease.attempt() < self.config.max_attempts => {
                    tracing::warn!(review.id = %review, "planning will start again: {reason}");
                    let again =
                        Time::now() + (self.config.lease / 2).min(LONGEST_PAUSE) * lease.attempt();
                    self.store.hold_planning(&lease, again).await.map(|_| Advanced::Not)
                }
                Err(PlanError::Limited(until))
                    if self.config.terms.terminal.is_none()
                        || until < Time::now() + TERMINAL_PATIENCE =>
                {
                    self.store.defer_planning(&lease, until).await.map(|()| Advanced::Not)
                }
                Err(PlanError::Store(error)) => Err(error),
                Err(error) => {
                    self.store.fail_planning(&lease, &error.to_string(), Time::now()).await
                }
            }
        };
        match within(self.config.lease, save).await {
            Ok(Advanced::Not) => {}
            Ok(Advanced::Ended) => self.queue.notify(Notice::Ended(review)).await,
            Ok(_) => self.queue.notify(Notice::Planned(review)).await,
            Err(error) => {
                tracing::warn!(review.id = %review, "planning will start again when its lease ends: {error}")
            }
        }
    }

    /// Returns when the lease is lost.
    async fn hold(&self, lease: &PlanLease) {
        loop {
            tokio::time::sleep(self.config.lease / 3).await;
            let renew = self.store.hold_planning(lease, Time::now() + self.config.lease);
            if let Ok(false) = within(self.config.lease, renew).await {
                return;
            }
        }
    }

    async fn plan(&self, lease: &PlanLease) -> Result<(Diff, Planned), PlanError> {
        if lease.attempt() > self.config.max_attempts {
            return Err(PlanError::Final(
                "planning was cut short at every attempt: see the gateway's log".into(),
            ));
        }
        let sealed = within(self.config.lease, self.store.submission(lease))
            .await?
            .ok_or(PlanError::Final("the submission is gone".into()))?;
        let submission = spawn_blocking(move || sealed.open())
            .await?
            .map_err(|error| PlanError::Final(error.to_string()))?;
        self.plan_submission(lease, submission).await
    }

    async fn plan_submission(
        &self,
        lease: &PlanLease,
        Submission { source, choices }: Submission,
    ) -> Result<(Diff, Planned), PlanError> {
        let source = self.identify(lease, source, &choices).await?;
        let masked = self.config.fetch(source, &choices).await?;
        let mut survey = spawn_blocking(move || Survey::new(masked, &choices)).await??;
        if let Some(osv) = &self.config.osv {
            let (change, dependencies) = survey.dependencies();
            let advisories = osv.look_up(change, &dependencies).await;
            survey.add_advisories(advisories);
        }
        let audience = self.config.audience.clone();
        if audience.is_some() {
            self.config.study(&mut survey).await;
        } else {
            self.config.read_papers(&mut survey, &OnceCell::new()).await;
        }
        self.config.recall(&mut survey, &self.store, lease.review()).await?;
        Ok(spawn_blocking(move || (survey.diff(), survey.plan(audience.as_ref()))).await?)
    }
}
