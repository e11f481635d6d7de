//! What calls really use, learned from their answers. Estimates alone would waste most of a limit.

use serde::{Deserialize, Serialize};

/// A call, as it is known before it leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Estimated from its bytes.
    pub input: u64,
    /// The most that the reply may take.
    pub reply: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Used {
    Nothing,
    /// There was no answer, but the provider may have counted the prompt.
    Input,
    Tokens {
        input: u64,
        reply: u64,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Sizes {
    /// Real tokens for each thousand that were estimated.
    input: Option<Gauge>,
    reply: Option<Gauge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Gauge {
    mean: u64,
    /// It rises at once, and falls slowly.
    peak: u64,
}

impl Sizes {
    pub(super) fn likely(&self, size: Size) -> u64 {
        self.input(size, |gauge| gauge.mean) + self.reply(size, |gauge| gauge.mean)
    }

    pub(super) fn most(&self, size: Size) -> u64 {
        self.input(size, |gauge| gauge.peak) + self.reply(size, |gauge| gauge.peak * 5 / 4)
    }

    /// The call's tokens, which it also learns from.
    pub(super) fn count(&mut self, size: Size, used: Used) -> u64 {
        match used {
            Used::Nothing => 0,
            Used::Input => self.input(size, |gauge| gauge.mean),
            Used::Tokens { input, reply } => {
                // No tokeniser is outside these, but a gateway's count can be.
                let ratio =
                    (input.saturating_mul(1000).div_ceil(size.input.max(1))).clamp(250, 3000);
                self.input = Some(Gauge::after(self.input, ratio));
                self.reply = Some(Gauge::after(self.reply, reply.min(size.reply)));
                input.saturating_add(reply)
            }
        }
    }

    fn input(&self, size: Size, read: fn(Gauge) -> u64) -> u64 {
        (size.input * self.input.map_or(1000, read)).div_ceil(1000)
    }

    fn reply(&self, size: Size, read: fn(Gauge) -> u64) -> u64 {
        self.reply.map_or(size.reply, read).min(size.reply)
    }
}

impl Gauge {
    fn after(before: Option<Self>, sample: u64) -> Self {
        let Self { mean, peak } = before.unwrap_or(Self { mean: sample, peak: sample });
        Self { mean: (3 * mean + sample + 2) / 4, peak: sample.max((15 * peak + sample) / 16) }
    }
}
