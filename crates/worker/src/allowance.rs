//! Keeps an attempt's bill, and holds the attempt to its allowance over all its calls and models.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use conclave_core::attempt::Lease;
use conclave_core::budget::{Bill, Need, Plea, Reply};
use conclave_core::job::{Failure, Outcome, Retry, Usage};
use conclave_model::{Admission, Call, Denial, Price, Request, Settlement, Steward, Trouble};
use conclave_queue::{Answer, Question, Queue};

/// With less, a reply would mostly be cut off and paid for in vain.
const LEAST_OUTPUT_TOKENS: usize = 2_000;
/// What a server adds: the marks around messages, and its own words on formats and tools.
const FRAMING_TOKENS: usize = 1_000;
const PLEA_PAUSE: Duration = Duration::from_millis(250);
const WAITS: &str = "must wait for room in a budget, which other jobs have reserved";

/// Clones are the same purse. An attempt makes its calls one after another.
#[derive(Clone)]
pub(crate) struct Purse {
    queue: Arc<dyn Queue>,
    lease: Lease,
    ledger: Arc<Mutex<Ledger>>,
}

#[derive(Default)]
struct Ledger {
    /// `None` where no budget holds.
    allowance: Option<u64>,
    bill: Bill,
    /// The calls that have left and are not settled: the model, and the most that each can cost.
    calling: Vec<(String, u64)>,
    pleas: u32,
    /// Why the last call was denied.
    stopped: Option<Stopped>,
    is_closed: bool,
}

enum Stopped {
    Needs(Need),
    Spent(String),
}

/// The most that a call can cost, in billionths of a dollar.
#[derive(Clone, Copy)]
struct Quote {
    input: u64,
    per_output_token: f64,
}

struct Admitted {
    purse: Purse,
    model: String,
    /// 0 where no budget holds.
    worst: u64,
    is_uncounted: AtomicBool,
}

impl Purse {
    pub(crate) fn new(queue: Arc<dyn Queue>, lease: Lease, allowance: Option<u64>) -> Self {
        Self {
            queue,
            lease,
            ledger: Arc::new(Mutex::new(Ledger { allowance, ..Ledger::default() })),
        }
    }

    /// Whether the store must hear of the attempt even if nobody wants its result.
    pub(crate) fn has_news(&self) -> bool {
        let ledger = self.ledger();
        ledger.allowance.is_some() || !ledger.bill.charges.is_empty() || !ledger.calling.is_empty()
    }

    /// Admits no more calls, and adds the bill to what came of the attempt.
    pub(crate) fn close(&self, mut outcome: Outcome) -> Outcome {
        let mut ledger = self.ledger();
        ledger.is_closed = true;
        let mut bill = ledger.bill.clone();
        for (model, _) in &ledger.calling {
            bill.of_model(model);
            bill.lost = true;
        }
        outcome.bill = Some(bill);
        match (ledger.stopped.take(), &mut outcome.failure) {
            (Some(Stopped::Needs(need)), Some(failure)) => {
                // For an aggregator that knows of no budgets.
                failure.retry = Retry::Wait { millis: 1_000 };
                outcome.needs = Some(need);
            }
            (Some(Stopped::Spent(reason)), Some(failure)) => {
                *failure = Failure { reason, paths: failure.paths.take(), retry: Retry::Never };
                outcome.out_of_budget = true;
            }
            _ => {}
        }
        outcome
    }

    /// Returns the most that the call can cost, which fits the allowance.
    async fn afford(&self, call: &mut Call<'_>, allowance: u64) -> Result<u64, Denial> {
        let price = call.model.price.ok_or_else(|| {
            denial("has no known price, so no budget can hold it: set CONCLAVE_PRICE, or the model's price in conclave.toml, on the workers")
        })?;
        let (quote, spent) = (Quote::new(price, call.request), self.ledger().spent());
        let with = |tokens| spent.saturating_add(quote.cost(tokens));
        let least = with(call.max_output_tokens.min(LEAST_OUTPUT_TOKENS));
        let need = Need { least, wanted: with(call.max_output_tokens) };
        let allowance =
            if need.wanted <= allowance { allowance } else { self.plead(spent, need).await? };
        if allowance < need.wanted {
            call.max_output_tokens = quote.output_tokens_within(allowance.saturating_sub(spent));
        }
        Ok(quote.cost(call.max_output_tokens))
    }

    /// An attempt that has paid for something waits here, since starting again would pay twice.
    async fn plead(&self, spent: u64, need: Need) -> Result<u64, Denial> {
        loop {
            let turn = {
                let mut ledger = self.ledger();
                (ledger.pleas, ledger.allowance) = (ledger.pleas + 1, Some(spent));
                ledger.pleas
            };
            let question = Question::Plead(self.lease.clone(), Plea { turn, spent, need });
            let (stopped, denial) = match self.queue.ask(question).await {
                Ok(Answer::Ruled(Reply::Granted(allowance))) => {
                    self.ledger().allowance = Some(allowance);
                    return Ok(allowance);
                }
                Ok(Answer::Ruled(Reply::Spent(reason))) => {
                    let denial = denial(&format!("was not asked: {reason}"));
                    (Stopped::Spent(reason), denial)
                }
                Ok(Answer::Ruled(Reply::Wait)) if spent == 0 => {
                    (Stopped::Needs(need), denial(WAITS))
                }
                Ok(Answer::Ruled(Reply::Closed) | Answer::Refused) => {
                    (Stopped::Needs(need), denial(WAITS))
                }
                _ => {
                    tokio::time::sleep(PLEA_PAUSE).await;
                    continue;
                }
            };
            self.ledger().stopped = Some(stopped);
            return Err(denial);
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Steward for Purse {
    async fn admit(&self, call: &mut Call<'_>) -> Result<Box<dyn Admission>, Denial> {
        let allowance = {
            let mut ledger = self.ledger();
            ledger.stopped = None;
            ledger.allowance
        };
        let worst = match allowance {
            Some(allowance) => self.afford(call, allowance).await?,
            None => 0,
        };
        let model = call.model.name.clone();
        Ok(Box::new(Admitted { purse: self.clone(), model, worst, is_uncounted: false.into() }))
    }
}

#[async_trait]
impl Admission for Admitted {
    /// Until now the call has only waited, for a rate limit or a cached prefix, and cannot have cost anything.
    fn leaves(&self) -> Result<(), Denial> {
        let mut ledger = self.purse.ledger();
        if ledger.is_closed {
            return Err(denial("was not asked, since the attempt has ended"));
        }
        ledger.calling.push((self.model.clone(), self.worst));
        Ok(())
    }

    fn uncounted(&self) {
        self.is_uncounted.store(true, Ordering::Relaxed);
    }

    async fn settle(self: Box<Self>, settlement: Settlement) {
        let used = match settlement {
            Settlement::Unsent => return,
            Settlement::Answered(used) => used,
            Settlement::RateLimited(_) | Settlement::Failed => Usage::default(),
        };
        let presumed = match self.is_uncounted.load(Ordering::Relaxed) {
            true => self.worst.saturating_sub(used.nano_usd),
            false => 0,
        };
        let mut ledger = self.purse.ledger();
        if let Some(index) = ledger.calling.iter().rposition(|(model, _)| *model == self.model) {
            ledger.calling.remove(index);
        }
        if used != Usage::default() || presumed > 0 {
            let charge = ledger.bill.of_model(&self.model);
            charge.usage += used;
            charge.presumed = charge.presumed.saturating_add(presumed);
        }
    }
}

impl Ledger {
    fn spent(&self) -> u64 {
        self.calling.iter().map(|(_, worst)| *worst).fold(self.bill.total(), u64::saturating_add)
    }
}

impl Quote {
    /// A price for a million tokens, in dollars, is a thousandth of that for one, in billionths.
    fn new(price: Price, request: &Request<'_>) -> Self {
        let dearest = price.input.max(price.cache_write).max(price.cache_read);
        let input = (most_input_tokens(request) as f64 * dearest * 1e3).ceil() as u64;
        Self { input, per_output_token: price.output * 1e3 }
    }

    fn cost(self, output_tokens: usize) -> u64 {
        self.input.saturating_add((output_tokens as f64 * self.per_output_token).ceil() as u64)
    }

    fn output_tokens_within(self, amount: u64) -> usize {
        (amount.saturating_sub(self.input) as f64 / self.per_output_token) as usize
    }
}

/// No token is shorter than a byte. The usual estimate is no bound: dense text passes it.
fn most_input_tokens(request: &Request<'_>) -> usize {
    let Request { system, shared, own, turns, schema, tools, .. } = request;
    let rest = serde_json::to_vec(&(turns, schema, tools)).map_or(0, |bytes| bytes.len());
    system.len() + shared.len() + own.len() + rest + FRAMING_TOKENS
}

fn denial(what: &str) -> Denial {
    Denial { trouble: Trouble::Permanent, what: what.into() }
}
