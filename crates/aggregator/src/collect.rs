//! Answers the workers and stores what they report.

use std::sync::Once;
use std::sync::atomic::Ordering;
use std::time::Duration;

use conclave_core::time::Time;
use conclave_queue::{Answer, Asked, Delivery, JobResult, Notice, Question};
use conclave_store::{StoreError, within};
use conclave_telemetry::traces::{Kind, Span};

use crate::Aggregator;

const STORE_RETRY: Duration = Duration::from_millis(250);

static OLD_WORKER: Once = Once::new();

impl Aggregator {
    pub(crate) async fn answer(&self, asked: Asked) {
        match within(self.config.attempts.lease, self.decide(&asked.question)).await {
            Ok(answer) => {
                if answer == Answer::Refused {
                    self.follow_budgets();
                }
                let trace = if let Answer::Granted(task, ..) = &answer { task.trace } else { None };
                Span::resume(trace).around(asked.answer(answer)).await
            }
            Err(error) => tracing::warn!("a worker will have to ask again: {error}"),
        }
    }

    async fn decide(&self, question: &Question) -> Result<Answer, StoreError> {
        let span = self.config.attempts.lease;
        match question {
            Question::Renew(lease) => {
                let held = self.store.renew(lease, Time::now() + span).await?;
                Ok(if held { Answer::Renewed } else { Answer::Refused })
            }
            Question::Plead(lease, plea) => {
                Ok(Answer::Ruled(self.store.plead(lease, *plea, Time::now()).await?))
            }
            Question::UnboundedClaim(lease) if self.store.withhold(lease, Time::now()).await? => {
                OLD_WORKER.call_once(|| {
                    tracing::warn!("a worker is too old to keep to a budget, so it gets no job that has one: upgrade it")
                });
                Ok(Answer::Refused)
            }
            Question::Claim(lease) | Question::UnboundedClaim(lease) => {
                let now = Time::now();
                let task = self.store.claim_at(lease, now + span, Some(now)).await?;
                // There is room in the window now, also if the job has been stopped meanwhile.
                self.claims.fetch_add(1, Ordering::Relaxed);
                self.outbox.notify_one();
                let Some(task) = task else { return Ok(Answer::Refused) };
                self.queue.notify(Notice::Progressed(lease.review.clone())).await;
                Ok(Answer::Granted(task, span))
            }
        }
    }

    pub(crate) async fn collect(&self, result: Delivery<JobResult>) {
        let JobResult { lease, trace, .. } = &result.message;
        let span = Span::start("collect", Kind::Consumer, *trace).about_job(lease);
        span.around(self.store_result(result)).await;
    }

    /// A result has been paid for, so this waits for the store for as long as it takes.
    async fn store_result(&self, Delivery { message, receipt }: Delivery<JobResult>) {
        let JobResult { lease, outcome, .. } = message;
        let policy = &self.config.attempts;
        for tries in 0u64.. {
            let record = self.store.record(&lease, outcome.clone(), policy, Time::now());
            match within(policy.lease, record).await {
                Ok(advanced) => self.announce(&lease.review, advanced).await,
                Err(error @ StoreError::Database(_)) => {
                    if tries == 0 {
                        tracing::warn!(review.id = %lease.review, job = %lease.key, "a result is waiting: {error}");
                    }
                    tokio::time::sleep(STORE_RETRY).await;
                    continue;
                }
                Err(error) => {
                    Span::current().ends_in(Some("lost"));
                    tracing::error!(review.id = %lease.review, job = %lease.key, "a result is lost: {error}")
                }
            }
            break;
        }
        self.follow_budgets();
        receipt.acknowledge().await;
    }

    /// A job that goes back to wait for a budget leaves room in the window, and a result may wake it.
    fn follow_budgets(&self) {
        if !self.config.budgets.is_empty() {
            self.outbox.notify_one();
        }
    }
}
