//! Takes jobs from the queue, each under a lease, for as long as it has a free slot.

use std::sync::Arc;
use std::time::Duration;

use conclave_core::attempt::{Lease, Task, Ticket};
use conclave_core::command::QUESTION_PASS;
use conclave_core::job::{Outcome, Retry};
use conclave_model::Model;
use conclave_queue::{Answer, Delivery, JobResult, Question, Queue, Watcher, Watchers};
use conclave_telemetry::logs::unquoted;
use conclave_telemetry::traces::{Kind, Span};
use futures::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::allowance::Purse;
use crate::{Asker, Lookups};

const QUEUE_RETRY: Duration = Duration::from_millis(200);

pub struct Worker {
    pub queue: Arc<dyn Queue>,
    /// With none, jobs are reported as not read.
    pub model: Option<Model>,
    /// Jobs at once.
    pub slots: usize,
    /// How long the jobs in hand may run on after a stop, before they are handed back.
    pub drain: Duration,
}

impl Worker {
    /// Returns once `stop` is cancelled and every job in hand has been reported.
    pub async fn run(self, stop: CancellationToken) {
        let watchers = Watchers::default();
        // The notices come first, so that a job never hears of an end that came before its ticket.
        tokio::select! {
            biased;
            () = watchers.relay(self.queue.notices()) => {}
            () = self.take_jobs(&watchers, stop) => {}
        }
    }

    async fn take_jobs(self, watchers: &Watchers, stop: CancellationToken) {
        let slots = Arc::new(Semaphore::new(self.slots));
        let mut tickets = self.queue.tickets();
        let (worker, jobs) = (Arc::new(self), TaskTracker::new());
        let take = async {
            while let (Ok(mut slot), Some(ticket)) =
                (slots.clone().acquire_owned().await, tickets.next().await)
            {
                if ticket.message.alone
                    && let Ok(others) =
                        slots.clone().acquire_many_owned(worker.slots as u32 - 1).await
                {
                    slot.merge(others);
                }
                let (worker, stop) = (worker.clone(), stop.clone());
                let watcher = watchers.watch(&ticket.message.review);
                jobs.spawn(async move { worker.work_on(ticket, slot, watcher, stop).await });
            }
        };
        stop.run_until_cancelled(take).await;
        drop(tickets);
        jobs.close();
        jobs.wait().await;
    }

    async fn work_on(
        &self,
        Delivery { message: ticket, receipt }: Delivery<Ticket>,
        slot: OwnedSemaphorePermit,
        mut watcher: Watcher,
        stop: CancellationToken,
    ) {
        let lease = Lease {
            review: ticket.review,
            key: ticket.key,
            holder: uuid::Uuid::now_v7().to_string(),
        };
        let mut has_failed = false;
        let answer = loop {
            match self.queue.ask(Question::Claim(lease.clone())).await {
                Ok(answer) => break answer,
                Err(_) if stop.is_cancelled() => return,
                Err(error) => {
                    if !std::mem::replace(&mut has_failed, true) {
                        tracing::warn!(review.id = %lease.review, job = %lease.key, "a claim is waiting: {error}");
                    }
                    tokio::time::sleep(QUEUE_RETRY).await;
                }
            }
        };
        // From here the store knows whether the job is still to be run.
        receipt.acknowledge().await;
        let Answer::Granted(task, span) = answer else { return };

        let purse = Purse::new(self.queue.clone(), lease.clone(), task.allowance);
        let job = Span::start("job", Kind::Consumer, task.trace).about_job(&lease);
        // Unless it comes to an outcome.
        job.ends_in(Some("cancelled"));
        let drained = async {
            stop.cancelled().await;
            tokio::time::sleep(self.drain).await;
        };
        let outcome = tokio::select! {
            outcome = job.clone().around(self.attempt(&lease, task, span, &purse)) => outcome,
            () = drained => Outcome::failed("the worker was stopped", Retry::Wait { millis: 0 }),
            () = self.hold(&lease, span) => return job.around(self.give_up(&lease, &purse)).await,
            () = ended(&mut watcher, &lease) => return job.around(self.give_up(&lease, &purse)).await,
        };
        let outcome = purse.close(outcome);
        job.ends_in(outcome.failure.as_ref().map(|_| "failed"));
        if let Some(failure) = &outcome.failure {
            let reason = unquoted(&failure.reason);
            job.enter(|| tracing::info!(review.id = %lease.review, job = %lease.key, "an attempt failed: {reason}"));
        }
        let result = JobResult { lease, outcome, trace: job.trace() };
        drop(job);
        tokio::select! {
            () = Span::resume(result.trace).around(self.report(&result, span, slot, stop)) => {}
            () = self.hold(&result.lease, span) => {}
            () = ended(&mut watcher, &result.lease) => {}
        }
    }

    /// Says once what an attempt that nobody waits for has cost. If that is lost, it is charged in full.
    async fn give_up(&self, lease: &Lease, purse: &Purse) {
        let outcome =
            purse.close(Outcome::failed("the job was taken away", Retry::Wait { millis: 0 }));
        if purse.has_news() {
            let _ = self
                .queue
                .publish_result(&JobResult {
                    lease: lease.clone(),
                    outcome,
                    trace: Span::current().trace(),
                })
                .await;
        }
    }

    /// The queue may lose a result that has been paid for, so it is sent until the store has it,
    /// which `hold` learns from a refused lease.
    async fn report(
        &self,
        result: &JobResult,
        span: Duration,
        slot: OwnedSemaphorePermit,
        stop: CancellationToken,
    ) {
        while self.queue.publish_result(result).await.is_err() {
            tokio::time::sleep(QUEUE_RETRY).await;
        }
        drop(slot);
        while stop.run_until_cancelled(tokio::time::sleep(span / 2)).await.is_some() {
            let _ = self.queue.publish_result(result).await;
        }
    }

    /// In a task of its own, so that a panic fails one job. Dropping the future ends the model call.
    async fn attempt(&self, lease: &Lease, task: Task, span: Duration, purse: &Purse) -> Outcome {
        let Some(model) = self.model.clone() else {
            return Outcome { no_model: true, ..Outcome::default() };
        };
        let model = model.stewarded(Arc::new(purse.clone()));
        let (name, review) = (model.info().name.clone(), lease.review.clone());
        let lookups = Lookups::new(self.queue.clone(), lease.clone(), span);
        let pass = async move {
            let asker = Asker { model: &model, review: &review, lookups: Some(&lookups) };
            match (task.dossier.open(), task.brief.open()) {
                (Ok(dossier), Ok(brief)) => crate::fallback::run(asker, &dossier, &brief).await,
                (Err(damaged), _) | (_, Err(damaged)) => {
                    Outcome::failed(damaged.to_string(), Retry::Later)
                }
            }
        };
        let pass = AbortOnDropHandle::new(tokio::spawn(Span::current().around(pass)));
        let crashed = |_| {
            Outcome::failed(
                "the pass hit a bug in Conclave: please report it, with the log",
                Retry::Later,
            )
        };
        let mut outcome = pass.await.unwrap_or_else(crashed);
        outcome.model.get_or_insert(name);
        outcome
    }

    /// Returns when the lease is refused. An aggregator that cannot be reached refuses nothing.
    async fn hold(&self, lease: &Lease, span: Duration) {
        let mut pause = span / 3;
        loop {
            tokio::time::sleep(pause).await;
            pause = match tokio::time::timeout(
                span / 3,
                self.queue.ask(Question::Renew(lease.clone())),
            )
            .await
            {
                Ok(Ok(Answer::Refused)) => return,
                Ok(Ok(_)) => span / 3,
                _ => QUEUE_RETRY.min(span / 6),
            };
        }
    }
}

/// A question outlasts its review.
async fn ended(watcher: &mut Watcher, lease: &Lease) {
    match lease.key.pass == QUESTION_PASS {
        true => std::future::pending().await,
        false => watcher.ended().await,
    }
}
