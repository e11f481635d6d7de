//! How long to wait between tries, and the pause that all calls to one model share.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use tokio::time::{Instant, sleep};

/// A longer wait is the caller's to schedule, so that it holds no slot meanwhile.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(60);
const A_DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Holds every call back while the server has asked for quiet.
#[derive(Default)]
pub(crate) struct Pause {
    until: Mutex<Option<Instant>>,
}

impl Pause {
    pub(crate) fn extend(&self, wait: Duration) {
        let mut until = self.until.lock().unwrap_or_else(PoisonError::into_inner);
        *until = (*until).max(Some(Instant::now() + wait.min(A_DAY)));
    }

    /// Fails at once, with the time left, where that is too long to wait here.
    pub(crate) async fn pass(&self) -> Result<(), Duration> {
        loop {
            let until = *self.until.lock().unwrap_or_else(PoisonError::into_inner);
            let left = until
                .map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()));
            if left.is_zero() {
                return Ok(());
            }
            if left > LONGEST_WAIT {
                return Err(left);
            }
            // The jitter keeps the held calls from leaving as one burst.
            sleep(left + left.mul_f64(fastrand::f64() / 20.0)).await;
        }
    }
}

/// Doubles with each earlier wait, less a random part of up to a quarter.
pub(crate) fn backoff(first: Duration, earlier_waits: u32) -> Duration {
    let full = first.saturating_mul(1 << earlier_waits.min(16)).min(LONGEST_WAIT);
    full.mul_f64(1.0 - fastrand::f64() / 4.0)
}

pub(crate) fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str| text(name)?.parse::<f64>().ok().filter(|number| *number >= 0.0);
    let date =
        |name: &str| DateTimeParser::new().relaxed_weekday(true).parse_timestamp(text(name)?).ok();
    let seconds = number("retry-after-ms")
        .map(|millis| millis / 1e3)
        .or_else(|| number("retry-after"))
        .or_else(|| {
            // The server's own clock, where it gives it, since ours may differ.
            let millis = date("retry-after")?.as_millisecond()
                - date("date").unwrap_or(now).as_millisecond();
            Some(millis.max(0) as f64 / 1e3)
        })?;
    Some(Duration::from_secs_f64(seconds.min(A_DAY.as_secs_f64())))
}
