//! One attempt at one message. It starts from what the store has, so it can run twice.

use conclave_core::posting::Mode;
use conclave_core::state::State;
use conclave_core::time::Time;
use conclave_forge::ForgeError;
use conclave_store::{Fate, MessageKind, Owed, Post, StoreError};

use super::news::News;
use super::{FixLoop, Messenger, wording};

pub(super) enum Step {
    /// It has been sent, or is not to be.
    Done,
    /// The review may yet turn out to be superseded.
    AfterPosting,
}

/// No text holds a credential, or an address that may be one.
#[derive(Debug, thiserror::Error)]
pub(super) enum Undelivered {
    /// It may have arrived all the same.
    #[error("{0}")]
    Away(String),
    #[error("its rate limit has been reached")]
    Limited(Time),
    /// Trying again will not help.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<ForgeError> for Undelivered {
    fn from(error: ForgeError) -> Self {
        match error {
            ForgeError::Limited { until } => Self::Limited(until),
            ForgeError::Unclear(why) => Self::Away(why),
            refusal => Self::Refused(refusal.to_string()),
        }
    }
}

impl Messenger {
    pub(super) fn is_set_up(&self, kind: MessageKind) -> bool {
        if kind == MessageKind::HandOff { self.fix_loop.is_some() } else { self.slack.is_some() }
    }

    /// The service `gives_up` on a message. A terminal never does, since a person can mend a setting and retry.
    pub(super) async fn deliver(&self, owed: &Owed, gives_up: bool) -> Result<Step, Undelivered> {
        if !self.is_set_up(owed.kind) {
            return Ok(Step::Done);
        }
        let Some(review) = self.store.review(&owed.review).await? else { return Ok(Step::Done) };
        // Only the service gives up, and only the service has modes.
        if gives_up && self.policy.mode(&review.repository, self.mode) == Mode::Shadow {
            return Ok(Step::Done);
        }
        if review.state == State::Posting {
            return Ok(Step::AfterPosting);
        }
        let Some(report) = self.store.report(&review.id).await? else { return Ok(Step::Done) };
        let post = self.store.post(&review.id).await?;
        let is_outdated = post.as_ref().is_some_and(Post::is_outdated);
        let destination = post.map(|post| post.destination);
        // A review that is held or reopened asks again at its next conclusion.
        let Some(news) = News::of(review.state, review.repository, report, destination) else {
            return Ok(Step::Done);
        };
        let warnings = self.fix_loop.as_ref().is_some_and(|fix_loop| fix_loop.warnings);
        let Some(id) = news.id(owed.kind, warnings) else {
            if owed.kind == MessageKind::HandOff && news.is_complete() {
                self.store.end_fix_loop(&review.id, &news.work()).await?;
            }
            return Ok(Step::Done);
        };
        // Nobody should fix a commit that a newer review has taken the place of.
        if (owed.kind == MessageKind::HandOff && is_outdated) || self.store.has_fate(&id).await? {
            return Ok(Step::Done);
        }
        let sent = match (owed.kind, &self.fix_loop, &self.slack) {
            (MessageKind::HandOff, Some(fix_loop), _) => self.hand_off(fix_loop, &news, &id).await,
            (kind, _, Some(slack)) => slack.send(kind, &news, &id).await.map(|()| true),
            _ => Ok(false),
        };
        let is_late = review.ended.is_some_and(|ended| ended + self.patience <= Time::now());
        let fate = match sent {
            Ok(true) => Fate::Sent,
            Ok(false) => return Ok(Step::Done),
            Err(why) if gives_up && (is_late || matches!(why, Undelivered::Refused(_))) => {
                let name = wording::name(owed.kind);
                tracing::error!(review.id = %review.id, message.id = id, "{name} is dropped: {why}");
                Fate::Dropped
            }
            Err(why) => return Err(why),
        };
        self.store.record_fate(&review.id, &id, fate).await?;
        Ok(Step::Done)
    }

    /// `false` if the loop has had all its rounds.
    async fn hand_off(&self, to: &FixLoop, news: &News, id: &str) -> Result<bool, Undelivered> {
        let review = &news.report.id;
        let round = self.store.take_round(review, id, &news.work(), Time::now()).await?;
        if round <= to.rounds {
            return to.send(news, id, round).await.map(|()| true);
        }
        let warning = format!(
            "The fix loop has had all its rounds (CONCLAVE_FIX_LOOP_ROUNDS is {}), so these findings were not handed off: a person must take them over.",
            to.rounds
        );
        self.store.cap_fix_loop(review, id, &warning, Time::now()).await?;
        tracing::warn!(review.id = %review, "{warning}");
        Ok(false)
    }
}
