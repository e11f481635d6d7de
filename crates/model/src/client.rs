//! The model as the rest of the program sees it: ask, and get an answer or a reason.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use conclave_core::job::Usage;

use crate::diagnosis::Diagnosis;
use crate::dialect::Dialect;
use crate::endpoint::Endpoint;
use crate::exchange::{Answer, ModelError, Request, Trouble};
use crate::pacing::{LONGEST_WAIT, Pause, backoff};
use crate::rejection::{Cause, Rejection};
use crate::reply::{Reply, Stop};
use crate::settings::{ModelInfo, ModelSettings, SetupError};
use crate::transport::{Fault, Transport};
use crate::wire::{Outgoing, Protocol};

const TRIES: u32 = 3;
const RATE_LIMIT_WAITS: u32 = 6;

/// Clones share their connections, their rate-limit pause and what they learn about the server.
#[derive(Clone)]
pub struct Model(Arc<Shared>);

struct Shared {
    info: ModelInfo,
    context_is_declared: bool,
    first_backoff: Duration,
    endpoint: Endpoint,
    transport: Transport,
    dialect: Mutex<Dialect>,
    pause: Pause,
}

impl Model {
    pub fn new(settings: ModelSettings) -> Result<Self, SetupError> {
        let info = settings.info()?;
        let endpoint = Endpoint::new(&settings)?;
        Ok(Self(Arc::new(Shared {
            info,
            context_is_declared: settings.context_tokens.is_some(),
            first_backoff: settings.first_backoff,
            transport: Transport::new(&endpoint, settings.timeout)?,
            endpoint,
            dialect: Mutex::default(),
            pause: Pause::default(),
        })))
    }

    pub fn info(&self) -> &ModelInfo {
        &self.0.info
    }

    /// Tries again where that can help. Dropping the future closes the connection.
    pub async fn ask(&self, request: Request<'_>) -> Result<Answer, ModelError> {
        let Shared { info, endpoint, pause, first_backoff, .. } = &*self.0;
        let mut usage = Usage::default();
        let (mut failures, mut waits) = (0, 0);
        let Diagnosis { trouble, what, .. } = loop {
            let mut diagnosis = match self.0.try_once(&request, &mut usage).await {
                Ok(Reply { text, stop, .. }) => {
                    return Ok(Answer {
                        text,
                        tool_use: None,
                        cut_off: stop == Some(Stop::OutputLimit),
                        usage,
                    });
                }
                Err(diagnosis) => diagnosis,
            };
            let asked = diagnosis.retry_after.unwrap_or_default();
            match diagnosis.trouble {
                Trouble::RateLimited(least) => {
                    let doublings = if asked.is_zero() { waits } else { 0 };
                    let wait = least.max(backoff(*first_backoff, doublings));
                    pause.extend(wait);
                    if wait > LONGEST_WAIT || waits == RATE_LIMIT_WAITS {
                        diagnosis.trouble = Trouble::RateLimited(wait);
                        break diagnosis;
                    }
                    waits += 1;
                    tracing::info!(
                        pass = request.pass,
                        ?wait,
                        "waiting out the model's rate limit"
                    );
                }
                Trouble::Transient if asked > LONGEST_WAIT => {
                    diagnosis.trouble = Trouble::RateLimited(asked);
                    break diagnosis;
                }
                Trouble::Transient if failures + 1 < TRIES => {
                    tracing::info!(
                        pass = request.pass,
                        "trying again: the model {}",
                        diagnosis.what
                    );
                    tokio::time::sleep(asked.max(backoff(*first_backoff, failures))).await;
                    failures += 1;
                }
                _ => break diagnosis,
            }
        };
        let message = format!("{} at {} {what}", info.name, endpoint.origin());
        Err(ModelError { trouble, message, usage })
    }
}

impl Shared {
    /// Rewording a request for the server is part of the same try. It ends, as a dialect only narrows.
    async fn try_once(&self, request: &Request<'_>, usage: &mut Usage) -> Result<Reply, Diagnosis> {
        loop {
            self.pause.pass().await.map_err(Diagnosis::of_pause)?;
            let dialect = *self.dialect();
            let outgoing = self.outgoing(dialect, request);
            let mut reply = Reply::default();
            let outcome = self.transport.exchange(&outgoing, &mut reply).await;
            if reply.began {
                *usage += reply.charged_tokens(request).usage(self.info.price);
            }
            match outcome {
                Ok(()) => return self.check(reply, outgoing.protocol, request),
                Err(Fault::Rejected(rejection))
                    if !reply.began && self.learn(&rejection, dialect, &outgoing, request) => {}
                Err(fault) => return Err(Diagnosis::of_fault(&fault, &self.endpoint)),
            }
        }
    }

    fn check(
        &self,
        reply: Reply,
        protocol: Protocol,
        request: &Request<'_>,
    ) -> Result<Reply, Diagnosis> {
        let may_truncate =
            protocol == Protocol::OpenAi && !self.endpoint.is_official && !self.context_is_declared;
        if may_truncate && let Some(context_tokens) = reply.truncated_to(request) {
            return Err(Diagnosis::of_truncation(context_tokens));
        }
        Diagnosis::of_reply(&reply).map_or(Ok(reply), Err)
    }

    /// Whether the rejection showed how to word the request differently.
    fn learn(
        &self,
        rejection: &Rejection,
        dialect: Dialect,
        sent: &Outgoing,
        request: &Request<'_>,
    ) -> bool {
        if matches!(rejection.cause(), Cause::Overflow(_) | Cause::SpendCap) {
            return false;
        }
        let remedies = dialect.remedies(rejection, sent.protocol, request.max_output_tokens);
        let Some(remedy) =
            remedies.into_iter().find(|remedy| self.outgoing(*remedy, request) != *sent)
        else {
            return false;
        };
        tracing::debug!(
            reason = self.endpoint.quote(&rejection.message),
            "rewording a refused request"
        );
        self.dialect().merge(remedy);
        true
    }

    fn outgoing(&self, dialect: Dialect, request: &Request<'_>) -> Outgoing {
        Outgoing::new(&self.endpoint, self.info.context_tokens, dialect, request)
    }

    fn dialect(&self) -> MutexGuard<'_, Dialect> {
        self.dialect.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Model").field(&self.0.info.name).finish()
    }
}
