//! Wakes those who are watching a review, and only them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use conclave_core::job::ReviewId;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

use crate::Notice;

#[derive(Clone, Default)]
pub struct Watchers(Arc<Mutex<HashMap<ReviewId, watch::Sender<bool>>>>);

pub struct Watcher {
    /// Changes with each notice. It holds whether that notice was of the review's end.
    pub news: watch::Receiver<bool>,
    review: ReviewId,
    watchers: Watchers,
}

impl Watchers {
    pub fn watch(&self, review: &ReviewId) -> Watcher {
        let news = self.lock().entry(review.clone()).or_default().subscribe();
        Watcher { news, review: review.clone(), watchers: self.clone() }
    }

    pub async fn relay(&self, mut notices: broadcast::Receiver<Notice>) {
        loop {
            match notices.recv().await {
                Ok(notice) => {
                    if let Some(watchers) = self.lock().get(notice.review()) {
                        watchers.send_replace(matches!(notice, Notice::Ended(_)));
                    }
                }
                Err(RecvError::Lagged(_)) => {
                    self.lock().values().for_each(|watchers| _ = watchers.send_replace(false))
                }
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ReviewId, watch::Sender<bool>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watcher {
    /// Waits for a notice of the review's end, which may be lost.
    pub async fn ended(&mut self) {
        while self.news.changed().await.is_ok() && !*self.news.borrow_and_update() {}
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let mut watchers = self.watchers.lock();
        // This one's own receiver is still counted.
        if watchers.get(&self.review).is_some_and(|sender| sender.receiver_count() == 1) {
            watchers.remove(&self.review);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_watcher_hears_only_of_an_end_of_its_own_review_that_comes_after_it_began() {
        let (watchers, notices) = (Watchers::default(), broadcast::Sender::new(8));
        let mut relay = std::pin::pin!(watchers.relay(notices.subscribe()));
        let [own, other] = ["own", "other"].map(|id| ReviewId(id.into()));
        let mut first = watchers.watch(&own);
        let mut tell = |notice| {
            notices.send(notice).unwrap();
            assert!(relay.as_mut().now_or_never().is_none());
        };
        tell(Notice::Ended(other));
        tell(Notice::Progressed(own.clone()));
        assert!(first.ended().now_or_never().is_none());
        tell(Notice::Ended(own.clone()));
        assert!(watchers.watch(&own).ended().now_or_never().is_none());
        assert!(first.ended().now_or_never().is_some());
        drop(first);
        assert!(watchers.lock().is_empty());
    }
}
