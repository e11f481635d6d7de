//! Turns what went wrong in one try into what is left to do, and words for the operator.

use std::time::Duration;

use crate::chain::Blame;
use crate::endpoint::Endpoint;
use crate::exchange::Trouble;
use crate::rejection::{Cause, Rejection};
use crate::reply::{Reply, Stop};
use crate::settings::Provider;
use crate::transport::{Fault, REPLY_LIMIT};

#[derive(Debug)]
pub(crate) struct Diagnosis {
    pub trouble: Trouble,
    pub blame: Blame,
    /// Worded to follow the model's name. It holds no credential.
    pub what: String,
    /// The least wait that the server asked for.
    pub retry_after: Option<Duration>,
}

const DECLARE_CONTEXT: &str =
    "Set CONCLAVE_CONTEXT_TOKENS to the context size that the server runs with";

impl Diagnosis {
    pub(crate) fn of_fault(fault: &Fault, endpoint: &Endpoint) -> Self {
        let what = match fault {
            Fault::Rejected(rejection) => return Self::of_rejection(rejection, endpoint),
            Fault::Untrusted(cause) => {
                let cause = endpoint.quote(cause);
                let what = format!(
                    "is not trusted ({cause}). Name its authority's certificate in SSL_CERT_FILE"
                );
                return Self::new(Trouble::Permanent, what);
            }
            Fault::TooLarge => {
                let what =
                    format!("sent a reply that is over the limit of {} MiB", REPLY_LIMIT >> 20);
                return Self { blame: Blame::Request, ..Self::new(Trouble::Permanent, what) };
            }
            Fault::Unreachable(cause) => format!(
                "could not be reached ({}). Check CONCLAVE_BASE_URL, and that the server is up",
                endpoint.quote(cause)
            ),
            Fault::Silent(time) => {
                format!(
                    "timed out after {time:?} of silence. For a slow model, raise CONCLAVE_MODEL_TIMEOUT"
                )
            }
            Fault::Cut => "ended its reply before the answer was complete".into(),
            Fault::Garbled(text) => format!(
                "sent something other than a model's reply ({}). Check CONCLAVE_BASE_URL",
                endpoint.quote(text)
            ),
        };
        Self::new(Trouble::Transient, what)
    }

    /// `None` for a reply that is an answer. `called` says that it began a call, and `uses_tools`
    /// that one was whole and allowed.
    pub(crate) fn of_reply(reply: &Reply, called: bool, uses_tools: bool) -> Option<Self> {
        let is_empty = reply.text.trim().is_empty();
        let (trouble, what) = match &reply.stop {
            Some(Stop::Declined) => (
                Trouble::Permanent,
                "declined to answer (a refusal or a content filter). Try another model".into(),
            ),
            Some(Stop::ContextFull) => (
                Trouble::ContextExceeded(None),
                format!("ran out of context while answering. {DECLARE_CONTEXT}"),
            ),
            Some(Stop::Interrupted(reason)) => {
                (Trouble::Transient, format!("stopped early ({reason})"))
            }
            _ if uses_tools => return None,
            Some(Stop::OutputLimit) if is_empty && called => {
                (Trouble::Transient, "ran into the output limit while calling a tool".into())
            }
            _ if is_empty && called => {
                (Trouble::Transient, "called a tool when it had to answer".into())
            }
            Some(Stop::Tools) if !called => {
                (Trouble::Transient, "stopped early, for a tool call that it did not make".into())
            }
            Some(Stop::OutputLimit) if is_empty => (
                Trouble::Transient,
                "gave an empty answer: its reasoning used up the output limit".into(),
            ),
            None if is_empty => (Trouble::Transient, "gave an empty answer".into()),
            Some(Stop::OutputLimit | Stop::Tools) | None => return None,
        };
        let blame = match reply.stop {
            Some(Stop::ContextFull) => Blame::Ours,
            Some(Stop::Interrupted(_)) => Blame::Down,
            _ => Blame::Request,
        };
        Some(Self { blame, ..Self::new(trouble, what) })
    }

    pub(crate) fn of_command(why: &str) -> Self {
        let what =
            format!("was not asked: its credential command {why}. Run it by hand to see why");
        Self::new(Trouble::Transient, what)
    }

    pub(crate) fn of_truncation(context_tokens: usize) -> Self {
        let what = format!(
            "read only about {context_tokens} tokens of a longer prompt. {DECLARE_CONTEXT}"
        );
        Self::new(Trouble::ContextExceeded(Some(context_tokens)), what)
    }

    pub(crate) fn of_pause(left: Duration) -> Self {
        Self::new(
            Trouble::RateLimited(left),
            format!("is rate limited for another {}s", left.as_secs()),
        )
    }

    fn of_rejection(rejection: &Rejection, endpoint: &Endpoint) -> Self {
        let permanent = |cure: &str| (Trouble::Permanent, cure.to_owned());
        let (trouble, cure) = match rejection.cause() {
            Cause::Outage => (Trouble::Transient, String::new()),
            Cause::RateLimit => (
                Trouble::RateLimited(rejection.retry_after.unwrap_or_default()),
                "That is a rate limit: lower CONCLAVE_CONCURRENCY, or try again later".into(),
            ),
            Cause::Overflow(size) => (
                Trouble::ContextExceeded(size),
                format!("The prompt does not fit. {DECLARE_CONTEXT}"),
            ),
            Cause::SpendCap => permanent(
                "The account is out of credit or at its spend limit: raise it with the provider",
            ),
            Cause::Key => match endpoint.key_setting {
                Some(setting) => {
                    permanent(&format!("Check {setting}, and that it may use this model"))
                }
                None => permanent(
                    "No key was sent: set CONCLAVE_API_KEY (ANTHROPIC_API_KEY and OPENAI_API_KEY go \
                     only to their providers' own hosts)",
                ),
            },
            Cause::NotFound => permanent(match endpoint.provider {
                Provider::Ollama => "Check CONCLAVE_MODEL, and fetch the model with `ollama pull`",
                Provider::OpenAi => "Check CONCLAVE_MODEL, and that CONCLAVE_BASE_URL includes /v1",
                Provider::Anthropic | Provider::Azure => {
                    "Check CONCLAVE_MODEL and CONCLAVE_BASE_URL"
                }
            }),
            Cause::Redirect => {
                permanent("Redirects are not followed: set CONCLAVE_BASE_URL to the final address")
            }
            Cause::Refused => permanent(""),
        };
        let mut what = format!("answered {}", rejection.status);
        let words = endpoint.quote(&rejection.message);
        if !words.is_empty() {
            what.extend([" (", &words, ")"]);
        }
        if !cure.is_empty() {
            what.extend([". ", &cure]);
        }
        let usual = Self { retry_after: rejection.retry_after, ..Self::new(trouble, what) };
        match rejection.cause() {
            Cause::SpendCap => Self { blame: Blame::Down, ..usual },
            Cause::Refused => Self { blame: Blame::Request, ..usual },
            _ => usual,
        }
    }

    fn new(trouble: Trouble, what: String) -> Self {
        let blame = match trouble {
            Trouble::Transient | Trouble::RateLimited(_) => Blame::Down,
            Trouble::ContextExceeded(_) | Trouble::Permanent => Blame::Ours,
        };
        Self { trouble, blame, what, retry_after: None }
    }
}
