//! Attempts at a job: who holds one, and what follows when it ends.

use std::time::Duration;

use crate::job::{Brief, Dossier, JobKey, Outcome, Retry, ReviewId};
use crate::sealed::Sealed;
use crate::trace::Trace;

/// Tells a worker that a job is there to be claimed. It holds no code, and a repeat of it is harmless.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub review: ReviewId,
    pub key: JobKey,
    /// Counts the times that the job has been offered, to tell a new offer from a repeat.
    pub offer: u32,
    /// Workers have been lost while they ran it. It is run with no other job, so that it takes none down with it.
    pub alone: bool,
}

/// One worker's hold on a job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub review: ReviewId,
    pub key: JobKey,
    /// Made up by the worker for each ticket, so that a repeated claim is known for the same one.
    pub holder: String,
}

/// All that a worker needs to run a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub dossier: Sealed<Dossier>,
    pub brief: Sealed<Brief>,
    /// Its review's.
    pub trace: Option<Trace>,
    /// What the attempt may spend, in billionths of a dollar. `None` where no budget holds.
    pub allowance: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AttemptPolicy {
    /// How long a silent job is left before it is given out again.
    pub lease: Duration,
    pub max_attempts: u32,
    /// The pause after a first failure. It doubles, up to the lease.
    pub backoff: Duration,
    /// A service outlasts a rate limit. A person at a terminal is better told of it.
    pub waits_out_limits: bool,
}

/// What becomes of a job after an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Done,
    /// It ends as an error of its pass.
    Dead,
    Again {
        after: Duration,
        uses_attempt: bool,
    },
}

impl AttemptPolicy {
    /// `attempts` counts the one that has just ended.
    pub fn fate(&self, outcome: &Outcome, attempts: u32) -> Fate {
        match outcome.failure.as_ref().map(|failure| failure.retry) {
            None => Fate::Done,
            // Its next claim finds whether it still has to wait.
            Some(_) if outcome.needs.is_some() => {
                Fate::Again { after: Duration::ZERO, uses_attempt: false }
            }
            Some(Retry::Wait { millis }) if self.waits_out_limits => {
                Fate::Again { after: Duration::from_millis(millis), uses_attempt: false }
            }
            Some(Retry::Later) if attempts < self.max_attempts => {
                let after =
                    self.backoff.saturating_mul(2u32.saturating_pow(attempts.saturating_sub(1)));
                Fate::Again { after: after.min(self.lease), uses_attempt: true }
            }
            Some(_) => Fate::Dead,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failure_decides_the_fate() {
        let seconds = Duration::from_secs;
        let policy = AttemptPolicy {
            lease: seconds(5),
            max_attempts: 4,
            backoff: seconds(2),
            waits_out_limits: true,
        };
        let fate = |retry, attempts| policy.fate(&Outcome::failed("no", retry), attempts);
        let again = |after, uses_attempt| Fate::Again { after: seconds(after), uses_attempt };

        assert_eq!(policy.fate(&Outcome::default(), 4), Fate::Done);
        assert_eq!(fate(Retry::Never, 1), Fate::Dead);
        let later: Vec<_> = (1..=4).map(|attempts| fate(Retry::Later, attempts)).collect();
        assert_eq!(later, [again(2, true), again(4, true), again(5, true), Fate::Dead]);
        assert_eq!(fate(Retry::Wait { millis: 90_000 }, 4), again(90, false));

        let impatient = AttemptPolicy { waits_out_limits: false, ..policy };
        assert_eq!(
            impatient.fate(&Outcome::failed("no", Retry::Wait { millis: 1 }), 1),
            Fate::Dead
        );
    }
}
