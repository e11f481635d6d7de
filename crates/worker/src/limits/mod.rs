//! Holds each call to its model's rate limits, which all workers share through the board.

mod pace;
mod quiet;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use conclave_core::rate::{Booking, Rate, Size, Used};
use conclave_core::tokens::reply_allowance;
use conclave_model::{Admission, Call, Denial, ModelInfo, Settlement, Steward, Trouble};
use conclave_queue::Board;
use tokio_util::task::AbortOnDropHandle;

use self::pace::Pace;
use self::quiet::Quiet;

/// How long a job waits for a limit before it is handed back, to free its slot for other work.
const PATIENCE: Duration = Duration::from_secs(60);
/// A job that has been paid for in part would be paid for again, so it waits this much longer.
const PAID_PATIENCE: u32 = 10;
const PAID_PASSES_KEPT: usize = 1024;

/// It must be the last steward to be asked, so that a call leaves when its turn comes.
pub struct Limits {
    models: HashMap<String, Arc<Limit>>,
    hands_back: bool,
    patience: Duration,
    _listener: AbortOnDropHandle<()>,
}

struct Limit {
    quiet: Arc<Quiet>,
    /// `None` where no limit is set.
    pace: Option<Pace>,
    /// The passes that were answered last, by the hash of their review and name.
    paid: Mutex<VecDeque<u64>>,
}

#[derive(Clone, Copy)]
struct Patience {
    /// Behind this worker's other calls. `None` is for as long as it takes.
    for_turn: Option<Duration>,
    /// With a provider that asks for quiet, or a board that is away.
    for_others: Duration,
}

struct Admitted {
    limit: Arc<Limit>,
    booking: Option<Booking>,
    pass: u64,
}

impl Limits {
    /// `rates` has every model in use, by name. `hands_back` is for a service, where a job that
    /// has waited long can be given out again.
    pub fn new(
        board: Arc<dyn Board>,
        rates: impl IntoIterator<Item = (String, Rate)>,
        hands_back: bool,
    ) -> Self {
        let limit = |(model, rate): (String, Rate)| {
            let quiet = Arc::new(Quiet::new(board.clone(), &model));
            let pace = (rate != Rate::default()).then(|| Pace::new(board.clone(), &model, rate));
            (model, Arc::new(Limit { quiet, pace, paid: Mutex::default() }))
        };
        let models: HashMap<_, _> = rates.into_iter().map(limit).collect();
        let quiets = models.values().map(|limit| limit.quiet.clone()).collect();
        let _listener = AbortOnDropHandle::new(tokio::spawn(quiet::listen(board, quiets)));
        Self { models, hands_back, patience: PATIENCE, _listener }
    }

    fn patience(&self, is_paid: bool) -> Patience {
        let factor = if self.hands_back && is_paid { PAID_PATIENCE } else { 1 };
        let for_turn = (self.hands_back && !is_paid).then_some(self.patience);
        Patience { for_turn, for_others: self.patience * factor }
    }
}

#[async_trait]
impl Steward for Limits {
    async fn admit(&self, call: &mut Call<'_>) -> Result<Box<dyn Admission>, Denial> {
        let limit = self.models.get(&call.model.name).cloned().ok_or_else(|| Denial {
            trouble: Trouble::Permanent,
            what: "is not among the models that this worker's settings name".into(),
        })?;
        if let Some(tokens) = self.token_limit(call.model) {
            fit(call, tokens)?;
        }
        let mut hasher = DefaultHasher::new();
        (&call.request.review.0, call.request.pass).hash(&mut hasher);
        let pass = hasher.finish();
        let patience = self.patience(lock(&limit.paid).contains(&pass));

        limit.quiet.pass(patience.for_others).await?;
        let size = Size { input: call.input_tokens as u64, reply: call.max_output_tokens as u64 };
        let booking = match &limit.pace {
            Some(pace) => Some(pace.turn(size, &limit.quiet, patience).await?),
            None => None,
        };
        Ok(Box::new(Admitted { limit, booking, pass }))
    }

    fn token_limit(&self, model: &ModelInfo) -> Option<usize> {
        Some(self.models.get(&model.name)?.pace.as_ref()?.rate.tokens? as usize)
    }
}

#[async_trait]
impl Admission for Admitted {
    /// The board is told in the background, so that an answer never waits for it.
    async fn settle(self: Box<Self>, settlement: Settlement) {
        let Self { limit, booking, pass } = *self;
        let used = match settlement {
            Settlement::Answered(usage) => {
                let mut paid = lock(&limit.paid);
                paid.push_front(pass);
                paid.truncate(PAID_PASSES_KEPT);
                Used::Tokens { input: usage.input_tokens, reply: usage.output_tokens }
            }
            Settlement::RateLimited(wait) => {
                limit.quiet.begin(wait);
                Used::Nothing
            }
            Settlement::Unsent => Used::Nothing,
            Settlement::Failed => Used::Input,
        };
        if let Some(booking) = booking {
            tokio::spawn(async move {
                if let Some(pace) = &limit.pace {
                    pace.settle(booking, used).await;
                }
            });
        }
    }
}

/// The cure for work that cannot be split to fit a token limit.
pub(crate) fn raise(limit: usize) -> String {
    format!(
        "a call may take no more than the limit of {limit} tokens a minute: \
         raise CONCLAVE_TPM, or the model's tpm"
    )
}

/// A provider refuses a call that could pass its whole limit, however long it has waited.
fn fit(call: &mut Call<'_>, limit: usize) -> Result<(), Denial> {
    let needed = call.input_tokens + call.max_output_tokens.min(reply_allowance(limit));
    if needed > limit {
        let what = format!("was not asked: the call needs {needed} tokens, and {}", raise(limit));
        return Err(Denial { trouble: Trouble::ContextExceeded(Some(limit)), what });
    }
    call.max_output_tokens = call.max_output_tokens.min(limit - call.input_tokens);
    Ok(())
}

/// It hands the job back, at the cost of no attempt.
fn held(wait: Duration, what: String) -> Denial {
    Denial { trouble: Trouble::RateLimited(wait), what }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
