//! The workers: each claims a ticket's job, keeps its lease, and sends the result until the lease is refused.

use conclave_core::attempt::Task;

use super::network::{Event, Question};
use super::{World, script};
use crate::support::*;

pub(super) const WORKERS: u32 = 3;
const HEARTBEAT: i64 = LEASE.as_millis() as i64 / 3;

pub(super) struct Attempt {
    lease: Lease,
    worker: u32,
    frozen_until: Time,
    /// From the claim's answer on: what the model will have said, and when.
    outcome: Option<(Time, Outcome)>,
}

impl World {
    pub(super) fn take(&mut self, ticket: Ticket) {
        let worker = self.net.roll(0..WORKERS.into()) as u32;
        let holder = format!("w{worker}.{}", self.new_id());
        let attempt =
            Attempt { lease: lease(&ticket, &holder), worker, frozen_until: START, outcome: None };
        self.attempts.insert(holder.clone(), attempt);
        self.beat(holder);
    }

    pub(super) fn beat(&mut self, holder: String) {
        let Some(Attempt { lease, frozen_until, outcome, .. }) = self.attempts.get(&holder) else {
            return;
        };
        if *frozen_until <= self.net.now {
            let question = if outcome.is_some() { Question::Renew } else { Question::Claim };
            self.net.send(Event::Question(question, lease.clone()));
            if let Some((_, outcome)) = outcome.as_ref().filter(|(due, _)| *due <= self.net.now) {
                self.net.send(Event::Result(lease.clone(), outcome.clone().into()));
            }
        }
        self.net.after(HEARTBEAT, Event::Heartbeat(holder));
    }

    pub(super) fn hear(&mut self, holder: &str, answer: Result<Task, Question>) {
        let Some(attempt) = self.attempts.get_mut(holder) else { return };
        match (answer, &attempt.outcome) {
            (Ok(task), None) => {
                let outcome = match self.net.strikes(self.net.weather.model_fails) {
                    true => failure(match self.net.roll(0..10) {
                        0 => Retry::Never,
                        1..4 => Retry::Wait { millis: 5_000 },
                        _ => Retry::Later,
                    }),
                    false => script::answer(&task.brief.open().unwrap(), attempt.lease.key.bundle),
                };
                attempt.outcome = Some((Time(self.net.now.0 + self.net.roll(0..20_000)), outcome));
                if self.net.strikes(self.net.weather.late) {
                    self.net.after(1, Event::WorkerFreezes(attempt.worker));
                }
            }
            (Err(Question::Claim), None) | (Err(Question::Renew), _) => {
                self.attempts.remove(holder);
            }
            // It answers a claim that was asked again.
            (_, Some(_)) => {}
        }
    }

    /// It drops the review's jobs, as a worker does at the notice of its end.
    pub(super) fn drop_jobs(&mut self, review: &ReviewId) {
        self.attempts.retain(|_, it| it.outcome.is_none() || it.lease.review != *review);
    }

    pub(super) fn kill_worker(&mut self, worker: u32) {
        self.net.note(format!("worker {worker} dies"));
        self.attempts.retain(|_, attempt| attempt.worker != worker);
    }

    /// It goes on afterwards, with no idea that its leases may have run out.
    pub(super) fn freeze_worker(&mut self, worker: u32) {
        let until = Time(self.net.now.0 + self.net.roll(20_000..90_000));
        self.net.note(format!("worker {worker} freezes until {}", until.0));
        let own = self.attempts.values_mut().filter(|attempt| attempt.worker == worker);
        own.for_each(|attempt| attempt.frozen_until = until);
    }
}
