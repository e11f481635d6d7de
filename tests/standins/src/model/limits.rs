//! Requests and tokens a minute, enforced as a provider does: by buckets that hold a small burst.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use serde_json::json;

use super::call::Protocol;
use super::reply::Reply;

/// The seconds' worth that each bucket holds. So 60 requests a minute are one a second.
const REQUEST_BURST: f64 = 1.0;
const TOKEN_BURST: f64 = 2.0;

/// What got past the limits, and what did not.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    /// When each request came, and its tokens, in and out.
    pub served: Vec<(Instant, usize)>,
    pub refused: usize,
}

pub(super) struct Limits(Option<Mutex<State>>);

struct State {
    requests: Option<Bucket>,
    tokens: Option<Bucket>,
    traffic: Traffic,
}

struct Bucket {
    a_minute: f64,
    size: f64,
    /// Below zero after a request that is larger than the burst.
    level: f64,
    filled: Instant,
}

impl Limits {
    pub(super) fn new(requests: Option<u32>, tokens: Option<u32>) -> Self {
        let state = State {
            requests: requests.map(|limit| Bucket::full(limit, REQUEST_BURST)),
            tokens: tokens.map(|limit| Bucket::full(limit, TOKEN_BURST)),
            traffic: Traffic::default(),
        };
        Self(requests.or(tokens).map(|_| state.into()))
    }

    pub(super) fn traffic(&self) -> Traffic {
        let state = self.0.as_ref().expect("only a stand-in with a limit counts its traffic");
        state.lock().unwrap_or_else(PoisonError::into_inner).traffic.clone()
    }

    /// Charges a request, or gives the 429 that refuses it.
    pub(super) fn refusal(&self, protocol: Protocol, cost: usize) -> Option<Reply> {
        let mut state = self.0.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        let (State { requests, tokens, traffic }, now) = (&mut *state, Instant::now());
        if let Some(bucket) = tokens.as_ref().filter(|bucket| cost as f64 > bucket.a_minute) {
            traffic.refused += 1;
            let limit = bucket.a_minute;
            let message =
                format!("Request too large on tokens per min: Limit {limit}, Requested {cost}");
            return Some(too_many(protocol, &message));
        }
        let for_request = requests.as_mut().map_or(0.0, |bucket| bucket.wait(1.0, now));
        // A large request could never find all of its cost in the bucket.
        let needed = |bucket: &Bucket| (cost as f64).min(bucket.size / 2.0);
        let for_tokens = tokens.as_mut().map_or(0.0, |bucket| bucket.wait(needed(bucket), now));
        let seconds = for_request.max(for_tokens);
        if seconds > 0.0 {
            traffic.refused += 1;
            let what = if for_request > for_tokens { "requests" } else { "tokens" };
            let reply = too_many(protocol, &format!("Rate limit reached on {what} per min"));
            return Some(reply.header("retry-after", seconds.ceil()));
        }
        requests.iter_mut().for_each(|bucket| bucket.level -= 1.0);
        tokens.iter_mut().for_each(|bucket| bucket.level -= cost as f64);
        traffic.served.push((now, cost));
        None
    }
}

impl Bucket {
    fn full(limit: u32, seconds: f64) -> Self {
        let size = (f64::from(limit) * seconds / 60.0).max(1.0);
        Self { a_minute: limit.into(), size, level: size, filled: Instant::now() }
    }

    /// The seconds until it holds `needed`.
    fn wait(&mut self, needed: f64, now: Instant) -> f64 {
        let a_second = self.a_minute / 60.0;
        self.level = self.size.min(self.level + (now - self.filled).as_secs_f64() * a_second);
        self.filled = now;
        (needed - self.level).max(0.0) / a_second
    }
}

fn too_many(protocol: Protocol, message: &str) -> Reply {
    let error = json!({ "type": "rate_limit_error", "message": message });
    Reply::status(
        429,
        match protocol {
            Protocol::Anthropic => json!({ "type": "error", "error": error }),
            Protocol::OpenAi => json!({ "error": error }),
            Protocol::Ollama => json!({ "error": message }),
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_comes_too_soon_is_refused_and_told_how_long_to_wait() {
        for (limits, seconds) in
            [(Limits::new(Some(1), None), 60), (Limits::new(None, Some(600)), 49)]
        {
            assert!(limits.refusal(Protocol::OpenAi, 500).is_none());
            let Reply { raw, headers, .. } = limits.refusal(Protocol::OpenAi, 500).unwrap();
            assert_eq!((raw.unwrap().0, headers[0].0.as_str()), (429, "retry-after"));
            assert!((1..=seconds).contains(&headers[0].1.parse().unwrap()));
            let Traffic { served, refused } = limits.traffic();
            assert_eq!((served.len(), served[0].1, refused), (1, 500, 1));
        }
    }

    #[test]
    fn more_than_a_minute_s_tokens_is_too_large() {
        let reply = Limits::new(None, Some(600)).refusal(Protocol::Anthropic, 601).unwrap();
        assert!(reply.raw.unwrap().1.contains("Request too large") && reply.headers.is_empty());
    }
}
