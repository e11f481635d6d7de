//! Sends the messages that reviews owe to Slack and the fix loop, at least once each.
//!
//! A message's id is made from what it says, and its fate is recorded under that id. So a review that
//! is concluded afresh sends only what has changed.

mod budget;
mod delivery;
mod endpoint;
mod fix_loop;
mod news;
mod slack;
#[cfg(test)]
mod tests;
mod wording;

use std::time::Duration;

use conclave_core::policy::Policy;
use conclave_core::posting::Mode;
use conclave_core::time::Time;
use conclave_store::{Errand, ErrandKind, Next, Owed, Store, StoreError};
use futures::FutureExt;
use futures::future::join_all;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::delivery::{Step, Undelivered};
pub use self::endpoint::Endpoint;
pub use self::fix_loop::{FixLoop, Receiver};
pub use self::slack::Slack;
use crate::LONGEST_ERRAND_LEASE;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
const TERMINAL_PATIENCE: Duration = Duration::from_secs(8);
const TERMINAL_TRIES: u32 = 3;

pub struct Messenger {
    pub store: Store,
    pub slack: Option<Slack>,
    pub fix_loop: Option<FixLoop>,
    /// How long after a review's end the service goes on trying.
    pub patience: Duration,
    /// Where the policy names none.
    pub mode: Mode,
    pub policy: Policy,
}

impl Messenger {
    /// Runs until `stop` is cancelled. With nothing set up, it only clears the errands away.
    pub async fn run(self, lease: Duration, stop: CancellationToken) {
        let (lease, never) = (lease.min(LONGEST_ERRAND_LEASE), Notify::new());
        // Each kind has its own slots, so one receiver that hangs never holds the other back.
        let lanes = [ErrandKind::FixLoop, ErrandKind::Slack].map(|kind| {
            self.store
                .run_errands(kind, lease, &never, &stop, |errand| self.attempt(errand).boxed())
        });
        let alerts =
            self.store.run_errands(ErrandKind::BudgetAlert, lease, &never, &stop, |errand| {
                self.attempt_alert(errand).boxed()
            });
        tokio::join!(join_all(lanes), alerts);
    }

    async fn attempt(&self, errand: Errand) -> Next {
        let Some(owed) = Owed::named(&errand.subject) else { return Next::Done };
        match self.deliver(&owed, true).await {
            Ok(Step::Done) => Next::Done,
            // The mark is when the wait began, and the pauses grow with it.
            Ok(Step::AfterPosting) => {
                let now = Time::now();
                let mark = if errand.mark == Time(0) { now } else { errand.mark };
                let at = Time(now.0 + (now.0 - mark.0) / 4) + FIRST_PAUSE;
                Next::Again { at: at.min(now + LONGEST_PAUSE), mark }
            }
            Err(Undelivered::Limited(until)) => {
                errand.wait_until(until.min(Time::now() + self.patience))
            }
            Err(failure) => Next::Failed(failure.to_string()),
        }
    }

    /// Sends what a terminal's review owes, waiting only briefly. Returns how many messages were due, and why
    /// each that is still owed failed.
    pub async fn flush(&self) -> Result<(usize, Vec<String>), StoreError> {
        self.flush_alerts().await?;
        let (mut tried, mut failures) = (Vec::new(), Vec::new());
        // A hand-off that meets the cap gives cause for one more message.
        while self.slack.is_some() || self.fix_loop.is_some() {
            let mut due = self.store.owed().await?;
            due.retain(|owed| self.is_set_up(owed.kind) && !tried.contains(owed));
            if due.is_empty() {
                break;
            }
            let failed = join_all(due.iter().map(|owed| async move {
                let sent = timeout(TERMINAL_PATIENCE, self.insist(owed)).await;
                let sent = sent.unwrap_or(Err(Undelivered::Away("no answer came in time".into())));
                sent.err().map(|why| format!("{} was not sent: {why}", wording::name(owed.kind)))
            }));
            failures.extend(failed.await.into_iter().flatten());
            tried.extend(due);
        }
        Ok((tried.len(), failures))
    }

    async fn insist(&self, owed: &Owed) -> Result<(), Undelivered> {
        let (mut tries, latest) = (0, Time::now() + TERMINAL_PATIENCE / 2);
        loop {
            tries += 1;
            let pause = match self.deliver(owed, false).await {
                Ok(Step::Done) => return Ok(self.store.discharge(owed).await?),
                Ok(Step::AfterPosting) => return Ok(()),
                Err(Undelivered::Away(_)) if tries < TERMINAL_TRIES => FIRST_PAUSE * tries,
                Err(Undelivered::Limited(until)) if tries < TERMINAL_TRIES && until < latest => {
                    Duration::from_millis((until.0 - Time::now().0).try_into().unwrap_or(0))
                }
                Err(failure) => return Err(failure),
            };
            sleep(pause).await;
        }
    }
}
