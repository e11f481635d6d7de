//! Lets one call write a bundle's prefix to the provider's cache, while the others wait to read it.
//!
//! A provider's entry can be read only once the first response has begun, so calls that leave together all miss.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use conclave_core::tokens;
use conclave_model::{Admission, Call, Denial, Settlement, Steward};
use conclave_queue::Board;
use futures::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

/// Below this the saving is a fraction of a cent, and some models cache nothing.
const LEAST_TOKENS: usize = 4_000;
/// Anthropic keeps an entry for five minutes.
const STAYS_WARM: Duration = Duration::from_mins(4);
/// Prefixes share this many keys, so the board never grows. A collision costs one miss.
const SLOTS: u64 = 4_096;
/// A board that is away must not hold a call up for long.
const BOARD_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Warming {
    board: Arc<dyn Board>,
    longest_wait: Duration,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Slot {
    prefix: u64,
    is_warm: bool,
    /// By the board's clock.
    until: Duration,
}

enum Part {
    Write,
    Read,
    Wait(Duration),
    /// Another call wrote the slot first.
    LookAgain,
}

/// The one call that the others wait for.
struct Writer {
    warming: Warming,
    prefix: u64,
    has_told: AtomicBool,
}

struct Reader;

#[async_trait]
impl Steward for Warming {
    async fn admit(&self, call: &mut Call<'_>) -> Result<Box<dyn Admission>, Denial> {
        if let Some(prefix) = prefix(call)
            && let Ok(Some(Part::Write)) = timeout(self.longest_wait, self.turn(prefix)).await
        {
            let has_told = AtomicBool::new(false);
            return Ok(Box::new(Writer { warming: self.clone(), prefix, has_told }));
        }
        Ok(Box::new(Reader))
    }
}

impl Warming {
    pub fn new(board: Arc<dyn Board>, longest_wait: Duration) -> Self {
        Self { board, longest_wait }
    }

    async fn turn(&self, prefix: u64) -> Option<Part> {
        let key = key(prefix);
        let announced = timeout(BOARD_PATIENCE, self.board.announcements()).await.ok()?;
        let mut news = announced.filter(|announced| std::future::ready(*announced == key));
        loop {
            match timeout(BOARD_PATIENCE, self.look(prefix)).await.ok()?? {
                Part::Wait(left) => {
                    if let Ok(None) = timeout(left, news.next()).await {
                        return None;
                    }
                }
                Part::LookAgain => {}
                part => return Some(part),
            }
        }
    }

    async fn look(&self, prefix: u64) -> Option<Part> {
        let (revision, slot, now) = self.read(prefix).await?;
        Some(match slot.filter(|slot| slot.until > now) {
            Some(slot) if slot.is_warm => Part::Read,
            Some(slot) => Part::Wait(slot.until - now),
            None => {
                let slot = Slot { prefix, is_warm: false, until: now + self.longest_wait };
                if self.write(revision, slot).await? { Part::Write } else { Part::LookAgain }
            }
        })
    }

    /// A writer whose call came to nothing frees the slot, and one of those that wait takes its place.
    async fn tell(self, prefix: u64, is_warm: bool) -> Option<()> {
        let (revision, slot, now) = self.read(prefix).await?;
        if !slot.is_some_and(|slot| slot.is_warm && slot.until > now) {
            let until = if is_warm { now + STAYS_WARM } else { Duration::ZERO };
            self.write(revision, Slot { prefix, is_warm, until }).await?;
        }
        self.board.announce(&key(prefix)).await;
        Some(())
    }

    /// The key's revision, what it holds if that is about `prefix`, and the time.
    async fn read(&self, prefix: u64) -> Option<(Option<u64>, Option<Slot>, Duration)> {
        let entry = self.board.read(&key(prefix)).await.ok()?;
        let slot = entry.as_ref().and_then(|it| serde_json::from_slice::<Slot>(&it.value).ok());
        let slot = slot.filter(|slot| slot.prefix == prefix);
        Some((entry.map(|entry| entry.revision), slot, self.board.now().await.ok()?))
    }

    async fn write(&self, revision: Option<u64>, slot: Slot) -> Option<bool> {
        self.board.write(&key(slot.prefix), revision, serde_json::to_vec(&slot).ok()?).await.ok()
    }
}

impl Writer {
    fn tell(&self, is_warm: bool) {
        if !self.has_told.swap(true, Ordering::Relaxed)
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(self.warming.clone().tell(self.prefix, is_warm));
        }
    }
}

#[async_trait]
impl Admission for Writer {
    fn began(&self) {
        self.tell(true);
    }

    async fn settle(self: Box<Self>, settlement: Settlement) {
        self.tell(matches!(settlement, Settlement::Answered(_)));
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.tell(false);
    }
}

#[async_trait]
impl Admission for Reader {
    async fn settle(self: Box<Self>, _: Settlement) {}
}

/// A hash of what the passes over a bundle share. `None` where waiting would save nothing.
fn prefix(call: &Call<'_>) -> Option<u64> {
    let Call { model, request, .. } = call;
    let pays = model.name.starts_with("anthropic/")
        || model.price.is_some_and(|price| price.cache_read < price.input);
    let is_long = tokens::estimate(request.system.len() + request.shared.len()) >= LEAST_TOKENS;
    (pays && is_long && request.turns.is_empty()).then(|| {
        let mut hasher = DefaultHasher::new();
        (&model.name, request.system, request.shared, request.schema, request.tools.len())
            .hash(&mut hasher);
        hasher.finish()
    })
}

fn key(prefix: u64) -> String {
    format!("prefix{}", prefix % SLOTS)
}
