//! A circuit breaker: after some failures in a row a model is passed over, until one probe succeeds.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BreakerPolicy {
    /// The calls that must fail in a row, each after its own tries.
    pub failures: u32,
    /// How long the model is then passed over.
    pub pause: Duration,
}

impl Default for BreakerPolicy {
    fn default() -> Self {
        Self { failures: 3, pause: Duration::from_secs(30) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Breaker {
    Closed {
        failures: u32,
    },
    Open {
        since: Instant,
    },
    /// One job is finding out whether the model is back.
    Probing {
        since: Instant,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Leave {
    Free,
    Probe,
}

impl Breaker {
    pub(crate) const CLOSED: Self = Self::Closed { failures: 0 };

    pub(crate) fn admit(&mut self, policy: BreakerPolicy, now: Instant) -> Option<Leave> {
        match *self {
            Self::Closed { .. } => Some(Leave::Free),
            Self::Open { since } if now.saturating_duration_since(since) >= policy.pause => {
                *self = Self::Probing { since };
                Some(Leave::Probe)
            }
            Self::Open { .. } | Self::Probing { .. } => None,
        }
    }

    pub(crate) fn succeed(&mut self) {
        *self = Self::CLOSED;
    }

    pub(crate) fn fail(&mut self, policy: BreakerPolicy, now: Instant) {
        *self = match *self {
            Self::Closed { failures } if failures + 1 < policy.failures => {
                Self::Closed { failures: failures + 1 }
            }
            _ => Self::Open { since: now },
        };
    }

    /// The probe ended without learning anything, so the next job may probe.
    pub(crate) fn abandon(&mut self) {
        if let Self::Probing { since } = *self {
            *self = Self::Open { since };
        }
    }

    pub(crate) fn is_closed(self) -> bool {
        matches!(self, Self::Closed { .. })
    }
}
