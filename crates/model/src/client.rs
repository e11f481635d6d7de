//! Asks a server, and tries again where that can help.

pub(crate) mod probe;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use conclave_core::job::Usage;
use conclave_telemetry::logs::unquoted;
use conclave_telemetry::metrics::Outcome;
use conclave_telemetry::metrics::models::Meter;

use crate::chain::Blame;
use crate::credential::Token;
use crate::diagnosis::Diagnosis;
use crate::dialect::{Dialect, Feature};
use crate::endpoint::Endpoint;
use crate::exchange::{Answer, ModelError, Request, Trouble};
use crate::pacing::{LONGEST_WAIT, Pause, backoff};
use crate::rejection::{Cause, Rejection};
use crate::reply::{Reply, Stop, estimated_input};
use crate::settings::{ModelInfo, ModelSettings, SetupError, for_table};
use crate::span::Chat;
use crate::steward::{Admissions, Call, Denial, Settlement, Steward};
use crate::transport::{Fault, Transport};
use crate::wire::{Offer, Outgoing, Protocol};

const TRIES: u32 = 3;
const RATE_LIMIT_WAITS: u32 = 6;

pub(crate) struct Client {
    pub info: ModelInfo,
    context_is_declared: bool,
    is_in_table: bool,
    first_backoff: Duration,
    endpoint: Endpoint,
    transport: Transport,
    dialect: Mutex<Dialect>,
    pause: Pause,
    meter: Meter,
}

/// Why a try gave no answer. A steward's denial is not tried again.
enum Miss {
    Failed(Diagnosis),
    Denied(Denial),
}

impl From<Diagnosis> for Miss {
    fn from(diagnosis: Diagnosis) -> Self {
        Self::Failed(diagnosis)
    }
}

impl Fault {
    /// A redirect is no success.
    fn counts_as(&self) -> Outcome {
        match self {
            Self::Rejected(it) if it.status >= 400 => Outcome::of_status(it.status),
            _ => Outcome::Failed,
        }
    }
}

impl Client {
    pub(crate) fn new(settings: ModelSettings) -> Result<Self, SetupError> {
        let info = settings.info()?;
        let endpoint = Endpoint::new(&settings)?;
        let dialect = Dialect::default();
        let dialect = if settings.tools { dialect } else { dialect.without(Feature::Tools) };
        Ok(Self {
            meter: Meter::new(&info.name),
            info,
            context_is_declared: settings.context_tokens.is_some(),
            is_in_table: settings.is_in_table,
            first_backoff: settings.first_backoff,
            transport: Transport::new(&endpoint, settings.timeout)?,
            endpoint,
            dialect: Mutex::new(dialect),
            pause: Pause::default(),
        })
    }

    pub(crate) fn has_tools(&self) -> bool {
        self.dialect().has(Feature::Tools)
    }

    pub(crate) async fn ask(
        &self,
        request: Request<'_>,
        stewards: &[&Arc<dyn Steward>],
    ) -> Result<Answer, (ModelError, Blame)> {
        let Self { info, endpoint, pause, first_backoff, .. } = self;
        let mut usage = Usage::default();
        let (mut failures, mut waits) = (0, 0);
        let Diagnosis { trouble, blame, what, .. } = loop {
            let mut diagnosis = match self.try_once(&request, stewards, &mut usage).await {
                Ok(answer) => return Ok(answer),
                Err(Miss::Failed(diagnosis)) => diagnosis,
                Err(Miss::Denied(Denial { trouble, what })) => {
                    let is_held = matches!(trouble, Trouble::RateLimited(_));
                    let blame = if is_held { Blame::Held } else { Blame::Ours };
                    let message = format!("{} {what}", info.name);
                    return Err((ModelError { trouble, message, usage }, blame));
                }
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
                        unquoted(&diagnosis.what)
                    );
                    tokio::time::sleep(asked.max(backoff(*first_backoff, failures))).await;
                    failures += 1;
                }
                _ => break diagnosis,
            }
        };
        let what = if self.is_in_table { for_table(&what) } else { what };
        let message = format!("{} at {} {what}", info.name, endpoint.origin());
        Err((ModelError { trouble, message, usage }, blame))
    }

    /// Rewording a request for the server is part of the same try. It ends, as a dialect only narrows.
    async fn try_once(
        &self,
        request: &Request<'_>,
        stewards: &[&Arc<dyn Steward>],
        usage: &mut Usage,
    ) -> Result<Answer, Miss> {
        let request = &mut { *request };
        let mut may_renew = true;
        loop {
            // Before the stewards, or the calls that wait for a slow command would leave together.
            let mut token = self.token().await?;
            let was_valid = token.as_ref().is_some_and(Token::is_valid);
            let waiting = self.meter.waiting();
            self.pause.pass().await.map_err(Diagnosis::of_pause)?;
            let dialect = *self.dialect();
            let offer = Offer::new(request, dialect, self.endpoint.provider);
            let mut call = Call {
                model: &self.info,
                request,
                input_tokens: estimated_input(request, offer),
                max_output_tokens: request.max_output_tokens,
            };
            let admissions = Admissions::ask(stewards, &mut call).await.map_err(Miss::Denied)?;
            request.max_output_tokens = call.max_output_tokens;
            drop(waiting);

            // Their wait may have outlasted it.
            if was_valid && !token.as_ref().is_some_and(Token::is_valid) {
                token = match self.token().await {
                    Ok(token) => token,
                    Err(diagnosis) => {
                        admissions.settle(Settlement::Unsent).await;
                        return Err(diagnosis.into());
                    }
                };
            }
            let admissions = admissions.leave().await.map_err(Miss::Denied)?;
            let outgoing = self.outgoing(dialect, request);
            let headers = self.endpoint.sign(&outgoing.headers, token.as_ref());
            let (mut reply, chat) = (Reply::default(), Chat::start(&self.endpoint, request));
            let metered = self.meter.request();
            let outcome = self
                .transport
                .exchange(&outgoing, headers, &mut reply, &|| admissions.began())
                .await;
            metered.end(outcome.as_ref().err().map_or(Outcome::Ok, Fault::counts_as));
            chat.end(request, offer, &reply, outcome.as_ref().err());
            let settlement = self.settlement(request, offer, &reply, outcome.as_ref().err());
            if let Settlement::Answered(used) = settlement {
                *usage += used;
            }
            if reply.is_uncounted(outcome.as_ref().err()) {
                admissions.uncounted();
            }
            admissions.settle(settlement).await;
            if let (Err(Fault::Rejected(rejection)), Some(command), Some(token)) =
                (&outcome, &self.endpoint.command, &token)
                && rejection.status == 401
                && std::mem::take(&mut may_renew)
            {
                command.discard(token).await;
                continue;
            }
            match outcome {
                // A small model that is held to no shape may say nothing at all.
                Ok(()) if outgoing.offer.callable && !outgoing.offer.shaped && reply.is_blank() => {
                    request.must_answer = true;
                }
                // Some servers let a model call tools whatever the request says, unless it has none.
                Ok(())
                    if request.must_answer
                        && !request.tools.is_empty()
                        && !reply.calls.is_empty()
                        && reply.text.trim().is_empty() =>
                {
                    request.tools = &[];
                }
                Ok(()) => return Ok(self.answer(reply, outgoing, request, *usage)?),
                Err(Fault::Rejected(rejection))
                    if !reply.began && self.learn(&rejection, dialect, &outgoing, request) => {}
                Err(fault) => return Err(Diagnosis::of_fault(&fault, &self.endpoint).into()),
            }
        }
    }

    async fn token(&self) -> Result<Option<Token>, Diagnosis> {
        let Some(command) = &self.endpoint.command else { return Ok(None) };
        command.token().await.map(Some).map_err(|why| Diagnosis::of_command(&why))
    }

    fn settlement(
        &self,
        request: &Request<'_>,
        offer: Offer,
        reply: &Reply,
        fault: Option<&Fault>,
    ) -> Settlement {
        if reply.began {
            let tokens = reply.charged_tokens(request, offer);
            let usage = tokens.usage(self.info.price);
            self.meter.used(usage, tokens.cache_write);
            return Settlement::Answered(usage);
        }
        match fault.map(|fault| Diagnosis::of_fault(fault, &self.endpoint).trouble) {
            Some(Trouble::RateLimited(least)) => {
                Settlement::RateLimited(least.max(self.first_backoff))
            }
            _ => Settlement::Failed,
        }
    }

    fn answer(
        &self,
        mut reply: Reply,
        Outgoing { protocol, offer, .. }: Outgoing,
        request: &Request<'_>,
        usage: Usage,
    ) -> Result<Answer, Diagnosis> {
        let may_truncate =
            protocol == Protocol::OpenAi && !self.endpoint.is_official && !self.context_is_declared;
        if may_truncate && let Some(context_tokens) = reply.truncated_to(request, offer) {
            return Err(Diagnosis::of_truncation(context_tokens));
        }
        let called = !reply.calls.is_empty();
        let tool_use = protocol.tool_use(&mut reply, request.turns).filter(|_| offer.callable);
        if let Some(diagnosis) = Diagnosis::of_reply(&reply, called, tool_use.is_some()) {
            return Err(diagnosis);
        }
        let cut_off = reply.stop == Some(Stop::OutputLimit);
        Ok(Answer { text: reply.text, tool_use, cut_off, usage })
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
        let Some(remedy) = remedies
            .into_iter()
            .find(|remedy| !self.outgoing(*remedy, request).reads_the_same(sent))
        else {
            return false;
        };
        tracing::debug!(status = rejection.status, "rewording a refused request");
        let mut known = self.dialect();
        if known.has(Feature::Tools) && !remedy.has(Feature::Tools) {
            tracing::warn!(
                status = rejection.status,
                "the model's server refuses tools, so reviews go on without them"
            );
        }
        known.merge(remedy);
        true
    }

    fn outgoing(&self, dialect: Dialect, request: &Request<'_>) -> Outgoing {
        Outgoing::new(&self.endpoint, self.info.context_tokens, dialect, request)
    }

    fn dialect(&self) -> MutexGuard<'_, Dialect> {
        self.dialect.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
