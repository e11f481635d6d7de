//! Posts each review once, says each finding once, and withdraws the verdicts that have gone stale.
//!
//! Every run starts by looking at what the forge has, so it can follow a crash, a lost answer or
//! another aggregator at any step. docs/architecture.md says why no order of these posts twice.

mod placing;
mod recalling;
mod sending;
mod tidying;
mod updating;
mod withdrawing;

use std::sync::Arc;
use std::time::Duration;

use conclave_core::conclusion::Ending;
use conclave_core::pull_request::Repo;
use conclave_core::report::{Action, Report};
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_forge::{Forge, ForgeError, OwnReview, ReviewState};
use conclave_queue::Notice;
use conclave_store::{Errand, Next, Post, Settled, Store, StoreError};
use conclave_telemetry::logs::unquoted;
use conclave_telemetry::traces::{Kind, Span};

use self::sending::Letter;
use crate::Aggregator;

/// Every marker starts so. It is believed only on the reviewer's own reviews.
const MARKER: &str = "<!-- conclave:";
/// A refusal can be a race with another aggregator, so it is not taken at its word at once.
const TRIES_WHEN_REFUSED: u32 = 3;
/// Between looks at a pause. Its end usually wakes the errand sooner.
const WHILE_PAUSED: Duration = Duration::from_mins(1);
const TERMINAL_TRIES: u32 = 4;
const TERMINAL_PATIENCE: Duration = Duration::from_mins(2);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    #[error(transparent)]
    Forge(#[from] ForgeError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("another process is at work on the pull request")]
    Overtaken,
}

/// One run over one review.
struct Poster<'a> {
    store: &'a Store,
    forge: &'a dyn Forge,
    errand: &'a Errand,
    post: Post,
    marker: String,
    /// The reviewer's own, as they were when the run began.
    reviews: Vec<OwnReview>,
    /// The pull request was found closed during the run.
    closed: bool,
}

impl Aggregator {
    pub(crate) async fn post_reviews(&self, errand: Errand) -> Next {
        loop {
            let post = match self.store.unsettled_post(&errand).await {
                Ok(Some(post)) => post,
                Ok(None) => return Next::Done,
                Err(error) => return Next::Failed(error.to_string()),
            };
            match self.is_post_paused(&post).await {
                Ok(false) => {}
                Ok(true) => return errand.wait_until(Time::now() + WHILE_PAUSED),
                Err(error) => return Next::Failed(error.to_string()),
            }
            let span = span_for(&post);
            let settled = match span.clone().around(self.settle(&errand, post.clone())).await {
                Err(Trouble::Forge(error)) if gives_up(&error, &errand, &post) => {
                    span.ends_in(Some("refused"));
                    span.clone().around(self.give_up(&errand, &post, error)).await
                }
                settled => settled.inspect_err(|_| span.ends_in(Some("failed"))),
            };
            match settled {
                Ok(()) if post.state == State::Posting => {
                    self.queue.notify(Notice::Ended(post.review)).await
                }
                Ok(()) => {}
                Err(trouble) => return span.enter(|| trouble.next(&errand)),
            }
        }
    }

    /// If the review moves on meanwhile, it stays unsettled and is taken up again in its new state.
    async fn settle(&self, errand: &Errand, post: Post) -> Result<(), Trouble> {
        let forge = self.forge(&post.destination.id.repo)?.as_ref();
        let reviews = forge.own_reviews(&post.destination.id).await?;
        let marker = format!("{MARKER}review {}/{} -->", post.review, post.round);
        let mut poster =
            Poster { store: &self.store, forge, errand, post, marker, reviews, closed: false };
        let report = self.store.report(&poster.post.review).await?.unwrap_or_default();
        let settled = match poster.post.state {
            State::Posting => poster.publish(&report).await?,
            _ => Some(poster.retract(&report).await?),
        };
        if let Some(settled) = settled {
            self.store.settle(&poster.post, settled, Time::now()).await?;
        }
        Ok(())
    }

    async fn give_up(
        &self,
        errand: &Errand,
        seen: &Post,
        error: ForgeError,
    ) -> Result<(), Trouble> {
        tracing::error!(review.id = %seen.review, pull_request = errand.subject, "the review could not be posted: {}", unquoted(&error));
        // The run may have recorded a pending review since. The next post on the pull request deletes it.
        let pending = self.store.post(&seen.review).await?.and_then(|post| post.pending);
        self.store
            .settle(
                &Post { pending, ..seen.clone() },
                Settled::Failed(error.to_string()),
                Time::now(),
            )
            .await?;
        Ok(())
    }

    pub(crate) fn forge(&self, repo: &Repo) -> Result<&Arc<dyn Forge>, ForgeError> {
        let kind = repo.forge;
        let missing = || {
            ForgeError::Denied(format!("this aggregator has no credentials for {}", kind.as_str()))
        };
        // A review keeps the mode that it began under, but an operator who turns to shadow means at once.
        match self.is_in_shadow(&repo.name) {
            true => Err(ForgeError::Denied("the repository's mode is shadow".into())),
            false => self.config.forges.get(kind).ok_or_else(missing),
        }
    }
}

impl Poster<'_> {
    /// `None` if the review has been superseded, and so is to be retracted.
    async fn publish(&mut self, report: &Report) -> Result<Option<Settled>, Trouble> {
        let found = self.find_posted(&self.reviews).cloned();
        let scene = self.recall(report).await?;
        if found.is_none() && self.supersede_if_moved().await? {
            return Ok(None);
        }
        let mut outcome = self.outcome(&scene, report, found.is_none());
        if self.closed || self.store.override_of(&self.post.destination).await?.is_some() {
            outcome.stamp.verdict = Action::CommentOnly;
        }
        let (posted, is_own) = match found {
            // The store is from a backup, and this report would call the later findings fixed.
            Some(posted) if self.is_outrun_by(self.last_summary(&outcome.stamp)) => {
                let has_moved = self.supersede_if_moved().await?;
                return Ok((!has_moved).then_some(Settled::Posted(posted.url)));
            }
            Some(posted) => (posted, true),
            None => {
                let notes = &self.withdraw_earlier(report).await?;
                let letter =
                    Letter { report, notes, history: &scene.history, stamp: &outcome.stamp };
                match self.update_in_place(letter).await? {
                    Some(updated) => (updated, false),
                    None => (self.send(letter).await?, true),
                }
            }
        };
        self.remember(&outcome.changes).await?;
        // A comment on an old commit does no harm, so only a verdict is worth another request.
        let gave_verdict = is_own && posted.state != ReviewState::Submitted(Action::CommentOnly);
        if gave_verdict && self.supersede_if_moved().await? {
            return Ok(None);
        }
        self.tidy(&scene, &outcome, Some(&posted)).await?;
        Ok(Some(Settled::Posted(posted.url)))
    }

    fn find_posted<'r>(&self, reviews: &'r [OwnReview]) -> Option<&'r OwnReview> {
        let is_recorded = |review: &OwnReview| {
            self.post.pending.as_ref().is_some_and(|pending| pending.id == review.id)
        };
        reviews.iter().find(|review| {
            review.state != ReviewState::Pending
                && (review.body.contains(&self.marker) || is_recorded(review))
        })
    }

    /// The push's webhook may not have come yet.
    async fn supersede_if_moved(&mut self) -> Result<bool, Trouble> {
        let destination = &self.post.destination;
        let now = self.forge.pull_request(&destination.id).await?;
        self.closed = !now.open;
        let moved = now.revision() != destination.revision;
        if moved {
            self.store.ask_to_replace(&destination.id, &self.post.review, Time::now()).await?;
            self.store.stop(&self.post.review, Ending::Superseded, Time::now()).await?;
        }
        Ok(moved)
    }

    /// With a person's token, a pending review may be their own draft, and is never touched.
    fn is_person(&self) -> bool {
        self.post.destination.terms.terminal.is_some()
    }
}

impl Trouble {
    pub(crate) fn next(self, errand: &Errand) -> Next {
        match self {
            Self::Forge(ForgeError::Limited { until }) => errand.wait_until(until),
            Self::Forge(ForgeError::Unclear(reason)) => Next::Failed(reason),
            Self::Forge(error) if errand.failures > TRIES_WHEN_REFUSED => {
                tracing::error!(
                    subject = errand.subject,
                    "the forge refuses: {}",
                    unquoted(&error)
                );
                Next::Done
            }
            trouble => Next::Failed(trouble.to_string()),
        }
    }
}

/// One errand serves every review of its pull request, and each of those has its own trace.
fn span_for(post: &Post) -> Span {
    let errand = Span::current();
    let parent = match errand.trace().zip(post.trace) {
        Some((asked, accepted)) if asked.id != accepted.id => post.trace,
        _ => errand.about(&post.review).trace(),
    };
    Span::start("post", Kind::Client, parent).about(&post.review)
}

/// The service waits for a forge until the review's deadline. A person at a terminal does not.
fn gives_up(error: &ForgeError, errand: &Errand, post: &Post) -> bool {
    let in_terminal = post.destination.terms.terminal.is_some();
    match error {
        ForgeError::Limited { until } => in_terminal && *until > Time::now() + TERMINAL_PATIENCE,
        ForgeError::Unclear(_) => in_terminal && errand.failures >= TERMINAL_TRIES,
        _ => in_terminal || errand.failures >= TRIES_WHEN_REFUSED,
    }
}
