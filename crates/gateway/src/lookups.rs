//! Opens the code around a change, and answers the jobs that ask about it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use conclave_checks::mask_text;
use conclave_core::codebase::{Found, Origin, Place, Scope};
use conclave_core::job::ReviewId;
use conclave_queue::{Asked, Inquiry};
use conclave_repo::{Access, Codebase, Credentials};
use conclave_store::within;
use conclave_telemetry::traces::{Kind, Span};
use futures::StreamExt;
use tokio::sync::OnceCell;
use tokio::task::{JoinSet, spawn_blocking};
use tokio_util::sync::CancellationToken;

use crate::{Gateway, GatewayConfig, PlanError};

/// Each holds a git process and a list of files.
const MAX_OPEN: usize = 16;
const IDLE: Duration = Duration::from_mins(2);
const LOOKUPS_AT_ONCE: usize = 32;

/// Opened by the first lookup that needs it.
type Opening = Arc<OnceCell<Codebase>>;

impl GatewayConfig {
    pub(crate) async fn open(&self, scope: Scope) -> Result<Codebase, PlanError> {
        let open = |scope, credentials: Option<Credentials>| async move {
            let access = Access {
                cache: &self.cache,
                mirrors: &self.mirrors,
                credentials: credentials.as_ref(),
                limits: &self.limits,
            };
            Codebase::open(scope, access).await
        };
        match &scope.origin {
            Some(Origin { place: Place::Remote { url, repo }, .. }) => {
                self.with_credentials(url, repo.as_ref(), |it| open(scope.clone(), it)).await
            }
            _ => Ok(open(scope, None).await?),
        }
    }
}

impl Gateway {
    /// Answers the workers' questions about code until `stop` is cancelled.
    pub async fn answer_lookups(self: Arc<Self>, stop: CancellationToken) {
        let mut inquiries = self.queue.inquiries();
        let mut open: HashMap<ReviewId, (Opening, Instant)> = HashMap::new();
        let mut answering = JoinSet::new();
        loop {
            tokio::select! {
                Some(asked) = inquiries.next(), if answering.len() < LOOKUPS_AT_ONCE => {
                    let entry = open.entry(asked.question.lease.review.clone());
                    let (opening, used) = entry.or_insert_with(|| (Opening::default(), Instant::now()));
                    *used = Instant::now();
                    let span = Span::start("lookup", Kind::Server, asked.question.trace).about_job(&asked.question.lease);
                    answering.spawn(span.around(self.clone().answer(asked, opening.clone())));
                }
                Some(_) = answering.join_next() => {}
                () = tokio::time::sleep(IDLE), if !open.is_empty() => {}
                () = self.purged.notified() => open.clear(),
                () = stop.cancelled() => return,
            }
            let oldest =
                open.values().map(|(_, used)| *used).min().filter(|_| open.len() > MAX_OPEN);
            open.retain(|_, (_, used)| used.elapsed() < IDLE && Some(*used) != oldest);
        }
    }

    async fn answer(self: Arc<Self>, asked: Asked<Inquiry, Found>, opening: Opening) {
        let found = match self.look_up(&asked.question, &opening).await {
            Ok(found) => found,
            Err(error) => {
                Span::current().ends_in(Some("failed"));
                let review = &asked.question.lease.review;
                tracing::warn!(review.id = %review, "a lookup failed: {error}");
                let reason = format!("the code cannot be read just now: {error}");
                Found::Refused(mask_text(&reason).into_owned())
            }
        };
        asked.answer(found).await;
    }

    /// The scope comes from the store and never from the asker, so a job sees its own review's code alone.
    async fn look_up(&self, inquiry: &Inquiry, opening: &Opening) -> Result<Found, PlanError> {
        let (Inquiry { lease, lookup, .. }, patience) = (inquiry, self.config.lease);
        if !within(patience, self.store.holds_job(lease)).await? {
            return Ok(Found::Refused("this job is not running".into()));
        }
        let open = || async {
            let scope = within(patience, self.store.scope(&lease.review)).await?;
            let scope = spawn_blocking(move || scope.map(|scope| scope.open()).transpose()).await?;
            let scope = scope.map_err(|damaged| PlanError::Final(damaged.to_string()))?;
            self.config.open(scope.unwrap_or_default()).await
        };
        Ok(opening.get_or_try_init(open).await?.answer(lookup.clone()).await?)
    }
}
