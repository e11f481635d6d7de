//! One model's requests and tokens a minute, as a ledger that every worker reads and writes.
//!
//! Calls leave evenly, a little under the limit, and each is paid for by the pause after it. So
//! size is no handicap. Moments are microseconds on one clock, which all workers are handed.

mod sizes;
#[cfg(test)]
mod tests;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::sizes::Sizes;
pub use self::sizes::{Size, Used};

const SECOND: u64 = 1_000_000;
/// A little over, since a call reaches the provider later than it leaves.
const MINUTE: u64 = 60 * SECOND + SECOND / 2;
/// The limit is spread over this, which is 95% of the rate. The rest absorbs uneven delays.
const SPREAD: u64 = 60 * SECOND * 100 / 95;
/// How much of a late start the next calls may make up for.
const REQUEST_SLACK: u64 = SECOND / 20;
const TOKEN_SLACK: u64 = SECOND / 2;
/// A worker in the line looks this often, since a settlement may bring its turn forward.
const LOOK: u64 = SECOND / 5;
const LEAST_LOOK: u64 = 2_000;
/// The first in line is taken for dead after this long without a sign.
const SILENCE: u64 = SECOND;
/// A ledger from further in the future was written by a clock that has since been set back.
const CLOCK_ERROR: u64 = 5 * SECOND;

/// A minute's worth of each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    pub requests: Option<u32>,
    pub tokens: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    born: Birth,
    /// What an earlier ledger let through is unknown, and counts until then.
    closed_until: u64,
    /// When the calls so far are paid for.
    requests_due: u64,
    tokens_due: u64,
    /// For each second of the last minute, its last call's moment and the tokens of all its calls.
    minute: Vec<(u64, u64)>,
    /// The workers that have a call waiting. Each has one place, and holds nothing else.
    line: Vec<u64>,
    /// The last sign from the first in line, or when it became the first.
    first_seen: u64,
    sizes: Sizes,
}

/// Tells a ledger from the one that replaced it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Birth(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Go(Booking),
    /// Ask again after this long.
    Wait(Duration),
}

/// What a call was charged as it left. If it is never settled, the charge runs out like any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Booking {
    ledger: Birth,
    at: u64,
    size: Size,
    /// Charged to the pace, where errors cancel out.
    likely: u64,
    /// Charged to the minute, where they must not.
    most: u64,
}

impl Rate {
    fn request_gap(self) -> u64 {
        self.requests.map_or(0, |limit| SPREAD.div_ceil(limit.max(1).into()))
    }

    fn time_for(self, tokens: u64) -> u64 {
        self.tokens.map_or(0, |limit| tokens.saturating_mul(SPREAD) / u64::from(limit.max(1)))
    }

    /// An absurd count must not hold the fleet up for hours.
    fn bounded(self, tokens: u64, minutes: u64) -> u64 {
        tokens.min(self.tokens.map_or(0, u64::from) * minutes)
    }
}

impl Ledger {
    /// The ledger to go on with. `known` is the one that this worker saw last: if that is gone,
    /// nothing leaves until all that it may have let through has run out.
    pub fn resume(stored: Option<Self>, known: Option<Birth>, rate: Rate, now: Duration) -> Self {
        let now = micros(now);
        let known = known.or(stored.as_ref().map(Self::born));
        let mut ledger = stored
            .filter(|stored| stored.first_seen <= now + CLOCK_ERROR)
            .unwrap_or_else(|| Self { born: Birth(now), first_seen: now, ..Self::default() });
        if known.is_some_and(|known| known != ledger.born) {
            let unknown = rate.request_gap().max(rate.tokens.map_or(0, |_| MINUTE));
            ledger.closed_until = ledger.closed_until.max(ledger.born.0 + unknown);
        }
        ledger
    }

    pub fn born(&self) -> Birth {
        self.born
    }

    /// Puts the worker in the line if it is not, and lets its call go if its turn has come.
    pub fn ask(&mut self, rate: Rate, worker: u64, size: Size, now: Duration) -> Turn {
        let now = micros(now);
        let place = self.place(worker, now);
        let likely = rate.bounded(self.sizes.likely(size), 1);
        let most = rate.bounded(self.sizes.most(size), 1);
        let paid = self.closed_until.max(self.requests_due).max(self.tokens_due);
        let wait = if place == 0 {
            paid.max(self.room_for(rate, most)).saturating_sub(now)
        } else {
            // A guess that errs early.
            let each = rate.request_gap().max(rate.time_for(likely)) / 2;
            (paid.saturating_sub(now) + place as u64 * each).max(LEAST_LOOK)
        };
        if wait > 0 {
            return Turn::Wait(Duration::from_micros(wait.min(LOOK)));
        }

        self.line.remove(0);
        self.first_seen = now;
        let gap = rate.request_gap();
        // Where the provider allows one call a second, no two may be closer.
        let slack = REQUEST_SLACK.min(SECOND.saturating_sub(gap) / 4);
        self.requests_due = self.requests_due.max(now.saturating_sub(slack)) + gap;
        self.charge_pace(rate.time_for(likely), now);
        let at = self.charge_minute(most, now);
        Turn::Go(Booking { ledger: self.born, at, size, likely, most })
    }

    /// Puts what a call really used in the place of what it was charged.
    pub fn settle(&mut self, rate: Rate, booking: Booking, used: Used, now: Duration) {
        let now = micros(now);
        let tokens = rate.bounded(self.sizes.count(booking.size, used), 2);
        if booking.ledger != self.born {
            return;
        }
        match tokens.checked_sub(booking.likely) {
            Some(more) => self.charge_pace(rate.time_for(more), now),
            None => {
                let back = rate.time_for(booking.likely - tokens);
                self.tokens_due = self.tokens_due.saturating_sub(back);
            }
        }
        if tokens > booking.most {
            self.charge_minute(tokens - booking.most, now);
        } else if let Some((_, charged)) =
            self.minute.iter_mut().find(|(at, _)| at / SECOND == booking.at / SECOND)
        {
            *charged = charged.saturating_sub(booking.most - tokens);
        }
    }

    fn place(&mut self, worker: u64, now: u64) -> usize {
        let silent = now.saturating_sub(self.first_seen);
        match self.line.first() {
            None => self.first_seen = now,
            Some(first) if *first == worker && silent > SILENCE / 3 => self.first_seen = now,
            Some(_) if silent > SILENCE => {
                self.line.remove(0);
                self.first_seen = now;
            }
            Some(_) => {}
        }
        self.line.iter().position(|waiting| *waiting == worker).unwrap_or_else(|| {
            self.line.push(worker);
            self.line.len() - 1
        })
    }

    /// When enough of the last minute's tokens will have run out.
    fn room_for(&self, rate: Rate, tokens: u64) -> u64 {
        let Some(limit) = rate.tokens else { return 0 };
        let mut total = tokens;
        let blocking = self.minute.iter().rev().find(|(_, charged)| {
            total = total.saturating_add(*charged);
            total > limit.into()
        });
        blocking.map_or(0, |(at, _)| at + MINUTE)
    }

    fn charge_pace(&mut self, time: u64, now: u64) {
        self.tokens_due = self.tokens_due.max(now.saturating_sub(TOKEN_SLACK)) + time;
    }

    /// Returns the moment that the tokens are filed under.
    fn charge_minute(&mut self, tokens: u64, now: u64) -> u64 {
        self.minute.retain(|(at, _)| at + MINUTE > now);
        match self.minute.last_mut() {
            Some((at, charged)) if *at / SECOND >= now / SECOND => {
                (*at, *charged) = (now.max(*at), *charged + tokens);
                return *at;
            }
            _ if tokens > 0 => self.minute.push((now, tokens)),
            _ => {}
        }
        now
    }
}

fn micros(moment: Duration) -> u64 {
    moment.as_micros() as u64
}
