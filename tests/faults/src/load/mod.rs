//! A steady stream of pull requests and patches.

pub(crate) mod api;
pub(crate) mod plot;
pub(crate) mod story;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, ScopedJoinHandle, sleep};
use std::time::Duration;

use self::plot::Plot;
use self::story::Story;
use crate::site::Site;

pub(crate) struct Load<'a> {
    site: &'a Site<'a>,
    changes: AtomicUsize,
    versions: AtomicUsize,
}

impl<'a> Load<'a> {
    pub(crate) fn new(site: &'a Site<'a>) -> Self {
        Self { site, changes: AtomicUsize::new(0), versions: AtomicUsize::new(0) }
    }

    /// How many reviews the changes begun so far will ask for.
    pub(crate) fn sent(&self) -> usize {
        self.versions.load(Ordering::Relaxed)
    }

    pub(crate) fn next_change(&self) -> usize {
        self.changes.fetch_add(1, Ordering::Relaxed)
    }

    /// Begins changes at the run's rate, while there is room for them. Returns when all have ended.
    pub(crate) fn keep_up(&self, with_dismissals: bool, goes_on: impl Fn() -> bool) {
        let site = self.site;
        thread::scope(|scope| {
            let mut open = Vec::<ScopedJoinHandle<()>>::new();
            while goes_on() && !site.is_stuck() {
                let mut plot = Plot::drawn(site.options.seed, self.next_change());
                plot.dismissal.take_if(|_| !with_dismissals);
                self.versions.fetch_add(plot.versions.len(), Ordering::Relaxed);
                let pause = Duration::from_secs(plot.versions.len() as u64) / site.options.rate;
                open.push(scope.spawn(|| Story::new(site, plot).tell()));
                sleep(pause);
                site.until(|| {
                    open.retain(|story| !story.is_finished());
                    open.len() < site.options.most_open || !goes_on()
                });
            }
        });
    }
}
