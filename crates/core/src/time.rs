//! Moments, as the store keeps them.

use std::ops::{Add, Sub};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Milliseconds since 1970. Only the roles read the clock: everything else is handed the time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        Self(0) + SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(millis(span)))
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(millis(span)))
    }
}

/// To the second, in UTC.
pub fn written(Time(millis): Time) -> String {
    jiff::Timestamp::from_second(millis / 1_000).map(|time| time.to_string()).unwrap_or_default()
}

/// The moment that a `Retry-After` header names, in seconds or as a date.
pub fn retry_at(value: &str, now: Time) -> Option<Time> {
    match value.trim().parse() {
        Ok(seconds) => Some(now + Duration::from_secs(seconds)),
        Err(_) => Some(Time(jiff::fmt::rfc2822::parse(value).ok()?.timestamp().as_millisecond())),
    }
}

fn millis(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}
