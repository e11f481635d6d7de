//! Wakes the callers who are watching a review, and only them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use conclave_core::job::ReviewId;
use conclave_queue::Notice;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, watch};

#[derive(Clone, Default)]
pub(crate) struct Watchers(Arc<Mutex<HashMap<ReviewId, watch::Sender<bool>>>>);

pub(crate) struct Watcher {
    /// Changes with each notice. It holds whether that notice was of the review's end.
    pub news: watch::Receiver<bool>,
    review: ReviewId,
    watchers: Watchers,
}

impl Watchers {
    pub(crate) fn watch(&self, review: &ReviewId) -> Watcher {
        let news = self.lock().entry(review.clone()).or_default().subscribe();
        Watcher { news, review: review.clone(), watchers: self.clone() }
    }

    pub(crate) async fn relay(&self, mut notices: broadcast::Receiver<Notice>) {
        loop {
            match notices.recv().await {
                Ok(notice) => {
                    if let Some(watchers) = self.lock().get(notice.review()) {
                        watchers.send_replace(matches!(notice, Notice::Ended(_)));
                    }
                }
                Err(RecvError::Lagged(_)) => {
                    self.lock().values().for_each(|watchers| watchers.send_modify(|_| ()))
                }
                Err(RecvError::Closed) => std::future::pending().await,
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<ReviewId, watch::Sender<bool>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
