//! Runs errands: claims them, keeps their leases, and records how each ended.

use std::time::Duration;

use conclave_core::job::ReviewId;
use conclave_core::time::Time;
use conclave_telemetry::logs::unquoted;
use conclave_telemetry::traces::{Kind, Span, names};
use futures::stream::{self, StreamExt};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Errand, ErrandKind, Next};
use crate::{Result, Store, within};

const AT_ONCE: usize = 16;

impl Store {
    /// Runs the errands of one kind until `stop` is cancelled and those in hand have ended.
    ///
    /// A handler whose lease is lost runs on, so that it can tidy up after itself.
    pub async fn run_errands<F: Future<Output = Next> + Send>(
        &self,
        kind: ErrandKind,
        lease: Duration,
        wake: &Notify,
        stop: &CancellationToken,
        handler: impl Fn(Errand) -> F + Sync,
    ) {
        let mut running = stream::FuturesUnordered::new();
        while !stop.is_cancelled() {
            // The runs in hand must be polled while the claim waits, or they could hold the connection that it needs.
            let has_room = running.len() < AT_ONCE;
            let mut claim = std::pin::pin!(async {
                if has_room {
                    within(lease, self.claim_errand(kind, lease, Time::now())).await.ok().flatten()
                } else {
                    None
                }
            });
            let mut any_ended = false;
            let claimed = loop {
                tokio::select! {
                    claimed = &mut claim => break claimed,
                    Some(()) = running.next() => any_ended = true,
                }
            };
            match claimed {
                Some(errand) => {
                    let span = errand.span();
                    running.push(span.around(self.run_errand(
                        errand.clone(),
                        lease,
                        handler(errand),
                    )))
                }
                None if any_ended => {}
                // The timer finds what has come due, and what another process asked for or left behind.
                None => tokio::select! {
                    _ = timeout((lease / 4).min(Duration::from_millis(500)), wake.notified()) => {}
                    Some(()) = running.next() => {}
                    () = stop.cancelled() => {}
                },
            }
        }
        while running.next().await.is_some() {}
    }

    async fn run_errand(&self, errand: Errand, lease: Duration, run: impl Future<Output = Next>) {
        let hold = async {
            loop {
                sleep(lease / 3).await;
                let sql = "UPDATE errands SET lease_until = $5 WHERE runner = $1 AND kind = $2 AND subject = $3 AND holder = $4";
                let _ = self
                    .on_errand(sql, &errand)
                    .bind((Time::now() + lease).0)
                    .execute(&self.pool)
                    .await;
            }
        };
        let next = tokio::select! {
            next = timeout(errand.kind.longest_run(), run) => next.unwrap_or_else(|_| Next::Failed("it took too long".into())),
            never = hold => never,
        };
        if let Next::Failed(reason) = &next {
            Span::current().ends_in(Some("failed"));
            // The others send findings, which a server may echo.
            let only_reads = matches!(errand.kind, ErrandKind::Read | ErrandKind::CatchUp);
            let reason = if only_reads { reason.clone() } else { unquoted(reason) };
            tracing::warn!(
                errand = errand.kind.as_str(),
                subject = errand.subject,
                "will be tried again: {reason}"
            );
        }
        if let Err(error) = within(lease, self.end_errand(&errand, &next, Time::now())).await {
            tracing::warn!("an errand will run again when its lease ends: {error}");
        }
    }

    /// Runs `work` under the lease for posting to the errand's pull request. `None` if a post is due or under way.
    pub async fn between_posts<T>(
        &self,
        errand: &Errand,
        lease: Duration,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>> {
        let post = errand.posting();
        let sql = "INSERT INTO errands (runner, kind, subject, holder, due_at, lease_until) VALUES ($1, $2, $3, $4, $5, $6)
                   ON CONFLICT DO NOTHING";
        let (now, mut done) = (Time::now(), None);
        let query = self.on_errand(sql, &post).bind(now.0).bind((now + lease).0);
        if query.execute(&self.pool).await?.rows_affected() > 0 {
            let run = async {
                done = Some(work.await);
                Next::Done
            };
            self.run_errand(post, lease, run).await;
        }
        Ok(done)
    }

    /// Whether the work of [`Self::between_posts`] still has its lease.
    pub async fn is_between_posts(&self, errand: &Errand) -> Result<bool> {
        self.holds_errand(&errand.posting()).await
    }
}

impl ErrandKind {
    /// A run that hangs would otherwise keep its lease for ever.
    fn longest_run(self) -> Duration {
        if self == Self::CatchUp { Duration::from_hours(4) } else { Duration::from_mins(10) }
    }
}

impl Errand {
    fn posting(&self) -> Self {
        Self { kind: ErrandKind::Post, asked: 1, failures: 0, mark: Time(0), ..self.clone() }
    }

    fn span(&self) -> Span {
        // These come round for ever, and what a search finds must not share one trace.
        if matches!(self.kind, ErrandKind::CatchUp | ErrandKind::Reactions) {
            return Span::resume(None);
        }
        let span =
            Span::start(format!("errand {}", self.kind.as_str()), Kind::Consumer, self.trace);
        span.count(names::ATTEMPT, u64::from(self.failures) + 1);
        match self.kind.review(&self.subject) {
            Some(review) => span.about(&ReviewId(review.into())),
            None => span,
        }
    }
}
