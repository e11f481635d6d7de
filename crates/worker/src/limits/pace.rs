//! This worker's part in one model's ledger: one call at a time waits in the fleet's line.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conclave_core::rate::{Birth, Booking, Ledger, Rate, Size, Turn, Used};
use conclave_model::Denial;
use conclave_queue::{Board, QueueError};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::quiet::Quiet;
use super::{Patience, held};

const BOARD_RETRY: Duration = Duration::from_millis(200);
/// How long a job that is handed back stays out of the queue.
const HANDED_BACK_FOR: Duration = Duration::from_secs(5);
/// A turn that is learned of later than this would run into the next ones.
const STALE: Duration = Duration::from_millis(500);
const MOST_MISSED: u32 = 10;

const UNSHARED: &str = "is not called while its limits cannot be shared";

pub(super) struct Pace {
    pub(super) rate: Rate,
    board: Arc<dyn Board>,
    key: String,
    worker: u64,
    /// Held by the call that has this worker's place in the line. It is given in order of arrival.
    /// Inside is since when the board has been away.
    front: Mutex<Option<Instant>>,
    /// Held for each change, so that a worker does not race itself.
    known: Mutex<Option<Birth>>,
    /// Keeps this worker's calls apart where the board's answers come in a bunch.
    smoother: Option<DefaultDirectRateLimiter>,
}

impl Pace {
    pub(super) fn new(board: Arc<dyn Board>, model: &str, rate: Rate) -> Self {
        let smoother = rate.requests.and_then(NonZeroU32::new).map(|requests| {
            let half_a_second = NonZeroU32::new(requests.get() / 120).unwrap_or(NonZeroU32::MIN);
            RateLimiter::direct(Quota::per_minute(requests).allow_burst(half_a_second))
        });
        Self {
            rate,
            board,
            key: format!("pace/{model}"),
            worker: uuid::Uuid::now_v7().as_u64_pair().1,
            front: Mutex::default(),
            known: Mutex::default(),
            smoother,
        }
    }

    /// A call that has reached the line stays in it, or a big one might never leave.
    pub(super) async fn turn(
        &self,
        size: Size,
        quiet: &Quiet,
        patience: Patience,
    ) -> Result<Booking, Denial> {
        let mut away_since = match patience.for_turn {
            None => self.front.lock().await,
            Some(longest) => timeout(longest, self.front.lock()).await.map_err(|_| {
                let what = "has more calls waiting than CONCLAVE_RPM and CONCLAVE_TPM let through";
                held(HANDED_BACK_FOR, what.into())
            })?,
        };
        let mut missed = 0;
        loop {
            quiet.pass(patience.for_others).await?;
            let ask = |ledger: &mut Ledger, now| ledger.ask(self.rate, self.worker, size, now);
            let fault = match self.change(ask).await {
                Ok((Turn::Wait(wait), decided)) => {
                    *away_since = None;
                    sleep(wait.saturating_sub(decided.elapsed())).await;
                    continue;
                }
                Ok((Turn::Go(booking), decided)) if decided.elapsed() <= STALE => {
                    *away_since = None;
                    if let Some(smoother) = &self.smoother {
                        smoother.until_ready().await;
                    }
                    return Ok(booking);
                }
                Ok((Turn::Go(booking), _)) => {
                    self.settle(booking, Used::Nothing).await;
                    missed += 1;
                    if missed < MOST_MISSED {
                        continue;
                    }
                    return Err(held(HANDED_BACK_FOR, format!("{UNSHARED}: NATS is too slow")));
                }
                Err(error) => error,
            };
            let since = away_since.get_or_insert_with(|| {
                tracing::warn!("a model {UNSHARED}: {fault}");
                Instant::now()
            });
            if since.elapsed() >= patience.for_others {
                return Err(held(HANDED_BACK_FOR, format!("{UNSHARED}: {fault}")));
            }
            sleep(BOARD_RETRY).await;
        }
    }

    /// If the board is away, the reservation stands. Trying again could give it back twice.
    pub(super) async fn settle(&self, booking: Booking, used: Used) {
        if self.rate.tokens.is_some() {
            let _ = self.change(|ledger, now| ledger.settle(self.rate, booking, used, now)).await;
        }
    }

    /// Also says when it was decided. A race is lost only to a worker that has got on.
    async fn change<T>(
        &self,
        decide: impl Fn(&mut Ledger, Duration) -> T,
    ) -> Result<(T, Instant), QueueError> {
        let mut known = self.known.lock().await;
        loop {
            let entry = self.board.read(&self.key).await?;
            let (now, decided) = (self.board.now().await?, Instant::now());
            let stored: Option<Ledger> =
                entry.as_ref().and_then(|entry| serde_json::from_slice(&entry.value).ok());
            let mut ledger = Ledger::resume(stored.clone(), *known, self.rate, now);
            let answer = decide(&mut ledger, now);
            let is_kept = stored.as_ref() == Some(&ledger) || {
                let value = serde_json::to_vec(&ledger).expect("a ledger holds only numbers");
                self.board.write(&self.key, entry.map(|entry| entry.revision), value).await?
            };
            if is_kept {
                if known.replace(ledger.born()).is_some_and(|known| known != ledger.born()) {
                    tracing::warn!(
                        "the count of a model's calls was lost, so its limit is taken as used up"
                    );
                }
                return Ok((answer, decided));
            }
        }
    }
}
