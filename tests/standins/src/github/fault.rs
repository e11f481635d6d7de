//! Failures that a test asks for, and the rate limits among them.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::http::{Answer, Call, Request};
use super::world::World;
use crate::Gate;

/// Requests an hour.
const QUOTA: usize = 5000;

/// Another request that arrives this soon after a limit began may have been on its way already.
const IN_FLIGHT: Duration = Duration::from_millis(500);

/// What happens to the next request of a kind.
#[derive(Clone, Debug, Default)]
pub struct Fault {
    method: String,
    route: String,
    /// How its path starts.
    prefix: String,
    skipped: usize,
    is_lasting: bool,
    end: Option<Gate>,
    refusal: Option<Refusal>,
    pub(super) is_after_effect: bool,
    pub(super) is_unanswered: bool,
    pub(super) gate: Option<Gate>,
}

#[derive(Clone, Copy, Debug)]
enum Refusal {
    Status(u16),
    Limit(LimitKind, Duration),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LimitKind {
    Primary,
    Secondary,
}

pub(super) struct Limit {
    kind: LimitKind,
    began: Instant,
    until: Timestamp,
    /// The request that met it first.
    met_by: String,
}

impl Fault {
    /// `route` is the end of a route, such as `/reviews` or `/check-runs/{check_run_id}`.
    pub fn on(method: &str, route: &str) -> Self {
        Self { method: method.into(), route: route.into(), ..Self::default() }
    }

    /// Applies in this repository alone.
    pub fn within(self, repo: &str) -> Self {
        Self { prefix: format!("/repos/{repo}/"), ..self }
    }

    /// Lets this many through first.
    pub fn skip(self, requests: usize) -> Self {
        Self { skipped: requests, ..self }
    }

    /// Applies to every such request, and not just to one.
    pub fn always(self) -> Self {
        Self { is_lasting: true, ..self }
    }

    /// Applies to every such request that comes before the gate opens.
    pub fn until(self, gate: &Gate) -> Self {
        Self { end: Some(gate.clone()), ..self.always() }
    }

    pub fn answer(self, status: u16) -> Self {
        Self { refusal: Some(Refusal::Status(status)), ..self }
    }

    /// A 403 with `retry-after`. A call by the same installation or person before it ends is a violation.
    pub fn secondary_limit(self, lasting: Duration) -> Self {
        Self { refusal: Some(Refusal::Limit(LimitKind::Secondary, lasting)), ..self }
    }

    /// A 403 with no quota left, and the time of its reset. Calls before then are violations too.
    pub fn primary_limit(self, lasting: Duration) -> Self {
        Self { refusal: Some(Refusal::Limit(LimitKind::Primary, lasting)), ..self }
    }

    /// Waits for the gate, and only then goes on, whether or not the sender is still there.
    pub fn held_by(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// The request takes effect first, and only its answer is held or replaced.
    pub fn after_effect(self) -> Self {
        Self { is_after_effect: true, ..self }
    }

    /// The request takes effect once it is let through, and its answer is a 504.
    pub fn unanswered(self) -> Self {
        Self { is_unanswered: true, ..self.answer(504) }
    }

    /// The fault for `request`, or one that does nothing.
    pub(super) fn take(faults: &mut Vec<Self>, request: &Request) -> Self {
        faults.retain(|it| !it.end.as_ref().is_some_and(Gate::is_open));
        let matches =
            |it: &Self| request.is(&it.method, &it.route) && request.path.starts_with(&it.prefix);
        let Some(at) = faults.iter().position(matches) else {
            return Self::default();
        };
        if faults[at].skipped > 0 {
            faults[at].skipped -= 1;
            return Self::default();
        }
        if faults[at].is_lasting { faults[at].clone() } else { faults.remove(at) }
    }

    pub(super) fn strike(&self, world: &mut World, call: &Call) -> Result<(), Answer> {
        match self.refusal {
            None => Ok(()),
            Some(Refusal::Status(403)) => {
                Err(Answer::error(403, "Resource not accessible by integration"))
            }
            Some(Refusal::Status(status)) => Err(Answer::error(status, "The request failed")),
            Some(Refusal::Limit(kind, lasting)) => {
                let (until, met_by) = (Timestamp::now() + lasting, call.request.to_string());
                let limit = Limit { kind, began: Instant::now(), until, met_by };
                let answer = limit.answer();
                world.limits.insert(call.caller.lane(), limit);
                Err(answer)
            }
        }
    }
}

impl Limit {
    fn answer(&self) -> Answer {
        let seconds = |milliseconds: i64| (milliseconds + 999) / 1000;
        let until = self.until.as_millisecond();
        match self.kind {
            LimitKind::Primary => {
                quota(Answer::error(403, "API rate limit exceeded"), 0, seconds(until))
            }
            LimitKind::Secondary => {
                let answer = Answer::error(403, "You have exceeded a secondary rate limit");
                let wait = seconds(until - Timestamp::now().as_millisecond()).max(1);
                quota(answer, QUOTA / 2, in_an_hour()).with("retry-after", wait)
            }
        }
    }
}

impl World {
    pub(super) fn enforce_limit(&mut self, call: &Call) -> Result<(), Answer> {
        let limit = self.limits.get(&call.caller.lane()).filter(|it| Timestamp::now() < it.until);
        let Some(limit) = limit else { return Ok(()) };
        let request = call.request.to_string();
        if request == limit.met_by || limit.began.elapsed() > IN_FLIGHT {
            self.violations.push(format!("{request}: sent during a rate limit"));
        }
        Err(limit.answer())
    }

    /// The quota counts down, but only a fault uses it up.
    pub(super) fn with_quota(&self, answer: Answer) -> Answer {
        quota(answer, QUOTA.saturating_sub(self.requests.len()).max(QUOTA / 2), in_an_hour())
    }
}

fn quota(answer: Answer, remaining: usize, reset: i64) -> Answer {
    answer
        .with("x-ratelimit-limit", QUOTA)
        .with("x-ratelimit-remaining", remaining)
        .with("x-ratelimit-used", QUOTA - remaining)
        .with("x-ratelimit-reset", reset)
        .with("x-ratelimit-resource", "core")
}

fn in_an_hour() -> i64 {
    Timestamp::now().as_second() + 3600
}
