//! Reads pull requests, and starts a generation when one has changed.
//!
//! A webhook is only a hint to read, so repeated, late and reordered events need no special case.

use std::sync::Arc;
use std::time::Duration;

use conclave_checks::mask_text;
use conclave_core::change::SettingsFile;
use conclave_core::job::ReviewId;
use conclave_core::papers;
use conclave_core::posting::{Destination, Terms};
use conclave_core::pull_request::{PullRequest, PullRequestId, Repo};
use conclave_core::sealed::Sealed;
use conclave_core::submission::{Choices, RemoteChange, Revisions, Source, Submission};
use conclave_core::time::Time;
use conclave_core::turns::Priority;
use conclave_forge::Forge;
use conclave_queue::Notice;
use conclave_store::{Errand, ErrandKind, NewReview, Next, Observed, PlanLease};
use conclave_telemetry::traces::Span;
use futures::FutureExt;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{Gateway, GatewayConfig, PlanError, new_id, relabelling};

/// A forge may serve a pull request's old head for a moment after it has told of the new one.
const REPLICA_LAG: Duration = Duration::from_secs(5);
/// Enough for a repository that is still being set up, and for a credential that is being replaced.
const TRIES_WHEN_REFUSED: u32 = 10;

impl Gateway {
    /// Returns once `stop` is cancelled and the readings under way are stored.
    pub async fn follow_pull_requests(self: Arc<Self>, stop: CancellationToken) {
        if self.config.forges.is_empty() {
            return stop.cancelled().await;
        }
        let (store, lease, never) = (&self.store, self.config.lease, Notify::new());
        // A search of a large organisation is not worth waiting for at a stop.
        let catch_up = async {
            self.ask_to_catch_up().await;
            store
                .run_errands(ErrandKind::CatchUp, lease, &never, &stop, |errand| {
                    self.catch_up(errand).boxed()
                })
                .await;
        };
        let read = store.run_errands(ErrandKind::Read, lease, &self.hinted, &stop, |errand| {
            self.read(errand).boxed()
        });
        let await_ci = store.run_errands(ErrandKind::AwaitCi, lease, &never, &stop, |errand| {
            self.await_ci(errand).boxed()
        });
        let reactions = store.run_errands(ErrandKind::Reactions, lease, &never, &stop, |errand| {
            self.follow_reactions(errand).boxed()
        });
        let obey =
            store.run_errands(ErrandKind::Command, lease, &self.commented, &stop, |errand| {
                self.obey(errand).boxed()
            });
        let find_replies =
            store.run_errands(ErrandKind::FindReplies, lease, &self.replied, &stop, |errand| {
                self.find_replies(errand).boxed()
            });
        tokio::join!(
            read,
            reactions,
            await_ci,
            obey,
            find_replies,
            stop.run_until_cancelled(catch_up)
        );
    }

    async fn read(&self, errand: Errand) -> Next {
        match self.observe(&errand).await {
            Ok(next) => next,
            Err(PlanError::Limited(until)) => errand.wait_until(until),
            Err(PlanError::Final(reason)) if errand.failures >= TRIES_WHEN_REFUSED => {
                tracing::error!(
                    pull_request = errand.subject,
                    "it will not be reviewed until its next event: {reason}"
                );
                Next::Done
            }
            Err(error) => Next::Failed(error.to_string()),
        }
    }

    async fn observe(&self, errand: &Errand) -> Result<Next, PlanError> {
        let Some(before) = self.store.tracked_as(&errand.subject).await? else {
            return Ok(Next::Done);
        };
        let forge = self.config.forges.get(before.id.repo.forge);
        let forge = forge.ok_or_else(|| {
            PlanError::Final("this gateway has no credentials for the forge".into())
        })?;
        let pull_request =
            PullRequest { id: before.id.clone(), ..forge.pull_request(&before.id).await? };
        let lags = !before.hinted_head.is_empty() && before.hinted_head != pull_request.head;
        let (now, generation) = (Time::now(), self.config.generation(&pull_request));

        let mut started = None;
        let observed = if !pull_request.open {
            if pull_request.merged { Observed::Merged } else { Observed::Closed }
        } else if !before.is_forced()
            && self.config.is_current(&before.generation, &pull_request).await?
        {
            Observed::Unchanged
        } else {
            let destination = self.destination(forge.as_ref(), &pull_request, false).await?;
            let skip = match before.order() {
                Some(_) => self.config.filters.reason_to_refuse(&pull_request),
                None => self.config.filters.reason_to_skip(&pull_request),
            };
            let is_push = before.current.is_some() && !before.is_forced();
            let plan_at = if is_push { now + self.config.settle } else { now };
            let afresh = before.order().cloned().unwrap_or_default();
            let submission =
                submission(pull_request, None, Choices { afresh, ..Choices::default() });
            let review = self.seal(
                started.insert(new_id()).clone(),
                before.id.repo.name.clone(),
                None,
                submission,
            );
            let priority = if before.is_forced() { Priority::Interactive } else { review.priority };
            let review = NewReview { priority, ..review };
            Observed::Changed { generation, destination, review, plan_at, skip }
        };
        let Some(stopped) = self.store.observe(&before, observed, now).await? else {
            return Ok(errand.wait_until(now));
        };
        self.announce_stopped(stopped).await;
        if let Some(review) = started {
            Span::current().about(&review);
            tracing::info!(review.id = %review, pull_request = %before.id, "a review has been started");
            self.accepted.notify_one();
            self.queue.notify(Notice::Planned(review)).await;
        }
        Ok(if lags { errand.wait_until(now + REPLICA_LAG) } else { Next::Done })
    }

    /// Ties a caller's review of a pull request to the commits that it has now. Any other source is returned as it is.
    pub(crate) async fn identify(
        &self,
        lease: &PlanLease,
        source: Source,
        choices: &Choices,
    ) -> Result<Source, PlanError> {
        let Source::Remote(remote) = &source else { return Ok(source) };
        let Some((forge, id)) = self.config.pull_request_named(remote) else { return Ok(source) };
        let names_paper = |label| papers::labelled(&remote.description, label).is_some();
        let chosen = remote.settings.is_some()
            || *choices != Choices::default()
            || ["spec", "plan"].into_iter().any(names_paper);
        loop {
            let before = self.store.tracked(&id).await?;
            let pull_request = remote.describe(PullRequest {
                id: before.id.clone(),
                ..forge.pull_request(&before.id).await?
            });
            let (generation, destination) = (
                self.config.generation(&pull_request),
                self.destination(forge, &pull_request, chosen).await?,
            );
            let submission = submission(pull_request, remote.settings.clone(), choices.clone());
            let observed = Observed::Requested {
                generation,
                destination,
                lease,
                submission: Sealed::new(&submission),
            };
            if let Some(stopped) = self.store.observe(&before, observed, Time::now()).await? {
                self.announce_stopped(stopped).await;
                return Ok(submission.source);
            }
        }
    }

    async fn destination(
        &self,
        forge: &dyn Forge,
        pull_request: &PullRequest,
        chosen: bool,
    ) -> Result<Destination, PlanError> {
        let terms = self.config.terms_for(&pull_request.id.repo.name);
        let login = match forge.login(&pull_request.id.repo).await {
            // A public pull request can be reviewed in a terminal with no token at all.
            Err(conclave_forge::ForgeError::Denied(_)) if terms.terminal.is_some() => String::new(),
            login => login?,
        };
        Ok(Destination {
            id: pull_request.id.clone(),
            url: pull_request.url.clone(),
            head: pull_request.head.clone(),
            revision: pull_request.revision(),
            closed: !pull_request.open,
            own: !login.is_empty() && login.eq_ignore_ascii_case(&pull_request.author),
            chosen,
            author: pull_request.author.clone(),
            terms,
        })
    }

    pub(crate) async fn announce_stopped(&self, reviews: Vec<ReviewId>) {
        for review in reviews {
            self.queue.notify(Notice::Ended(review)).await;
        }
    }
}

impl GatewayConfig {
    /// The modes are the service's, so the policy changes nothing for a terminal.
    pub(crate) fn terms_for(&self, repository: &str) -> Terms {
        match self.terms.terminal {
            Some(_) => self.terms,
            None => Terms { mode: self.policy.mode(repository, self.terms.mode), ..self.terms },
        }
    }

    /// A label can take a pull request into the filters, or out of them, or choose its profile, with no new commit.
    pub(crate) fn generation(&self, pull_request: &PullRequest) -> String {
        let skipped = self.filters.reason_to_skip(pull_request).is_some();
        let labels = relabelling::suffix(&pull_request.labels);
        format!("{}{}{labels}", pull_request.revision(), if skipped { " skipped" } else { "" })
    }

    /// `None` for a range, and for a host that is only fetched from.
    pub(crate) fn pull_request_named(
        &self,
        remote: &RemoteChange,
    ) -> Option<(&dyn Forge, PullRequestId)> {
        let Revisions::PullRequest { number } = remote.revisions else { return None };
        let (forge, name) = self.forges.serving(&remote.url)?;
        Some((
            forge.as_ref(),
            PullRequestId { repo: Repo { forge: forge.kind(), name, installation: None }, number },
        ))
    }
}

pub(crate) fn submission(
    mut pull_request: PullRequest,
    settings: Option<SettingsFile>,
    choices: Choices,
) -> Submission {
    let PullRequest { title, description, head_branch, labels, .. } = &mut pull_request;
    [title, description, head_branch]
        .into_iter()
        .chain(labels)
        .for_each(|text| *text = mask_text(text).into_owned());
    Submission {
        source: Source::PullRequest { pull_request: pull_request.into(), settings },
        choices,
    }
}
