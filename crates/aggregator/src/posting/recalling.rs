//! Gathers what the pull request has been told, from the forge and from the store.

use conclave_core::posting::{FIXED_MARKER, History, Ledger, OwnSummary, OwnThread, Stamp, Voice};
use conclave_core::report::Report;
use conclave_core::time::Time;
use conclave_forge::{OwnReview, ReviewState, Thread};

use super::{Poster, Trouble};

/// The pull request, as a run found it.
pub(super) struct Scene {
    pub history: History,
    /// The forge's side of the history's threads, in the same order.
    pub threads: Vec<Thread>,
    pub voice: Voice,
}

impl Poster<'_> {
    pub(super) async fn recall(&self, report: &Report) -> Result<Scene, Trouble> {
        let destination = &self.post.destination;
        let summaries = self.summaries();
        // Every comment on the diff belongs to a review, so a first review need not ask.
        let mut threads = match summaries.is_empty() {
            true => Vec::new(),
            false => self.forge.threads(&destination.id).await?,
        };
        threads.retain(|thread| thread.comments.first().is_some_and(|first| first.is_own));

        let stored = self.store.said(&destination.id).await?;
        let shown: Vec<_> = self.shown().collect();
        let own = threads.iter().map(own_thread).collect();
        let mut history = History { threads: own, ..History::default() };
        let identify = |history: &mut History| {
            OwnThread::identify(&mut history.threads, report, &history.earlier);
            history.ledger = stored.recall(&shown, &history.threads);
        };
        identify(&mut history);
        if history.goes_beyond(report) || history.threads.iter().any(OwnThread::is_unmarked) {
            history.earlier = self.store.earlier_reports(&self.post).await?;
            identify(&mut history);
        }
        self.remember(&history.ledger.beyond(&stored)).await?;

        let voice = match summaries.iter().any(OwnSummary::is_official) {
            _ if destination.is_official() => Voice::Official,
            true => Voice::Aside,
            false => Voice::Alone,
        };
        Ok(Scene { history, threads, voice })
    }

    pub(super) async fn remember(&self, more: &Ledger) -> Result<(), Trouble> {
        Ok(self.store.record_said(&self.post.destination.id, more, Time::now()).await?)
    }

    /// The reviewer's reviews that others can see, in the order of [`Self::summaries`].
    pub(super) fn submitted(&self) -> Vec<&OwnReview> {
        self.reviews.iter().filter(|review| review.state != ReviewState::Pending).collect()
    }

    pub(super) fn summaries(&self) -> Vec<OwnSummary<'_>> {
        self.submitted().into_iter().map(summary).collect()
    }

    /// What each summary records.
    fn shown(&self) -> impl Iterator<Item = Ledger> {
        let stamps = self.submitted().into_iter().filter_map(|review| Stamp::read(&review.body));
        stamps.map(|stamp| stamp.ledger)
    }
}

pub(super) fn summary(review: &OwnReview) -> OwnSummary<'_> {
    let action = match review.state {
        ReviewState::Submitted(action) => Some(action),
        ReviewState::Pending | ReviewState::Dismissed => None,
    };
    OwnSummary { body: &review.body, action, commit: review.commit.as_deref() }
}

fn own_thread(Thread { place, comments, .. }: &Thread) -> OwnThread {
    let first = comments.first();
    let mut replies = comments.iter().skip(1).filter(|reply| reply.is_own);
    OwnThread {
        finding: None,
        body: first.map(|first| first.body.clone()).unwrap_or_default(),
        url: first.map(|first| first.url.clone()).unwrap_or_default(),
        commit: place.commit.clone(),
        path: place.path.clone(),
        side: place.side,
        line: place.line,
        is_answered: replies.any(|reply| reply.body.trim_end().ends_with(FIXED_MARKER)),
    }
}
