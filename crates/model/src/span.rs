//! A span for each request to a model, by OpenTelemetry's conventions for GenAI.

use conclave_telemetry::traces::{Kind, Span, names};

use crate::endpoint::Endpoint;
use crate::exchange::Request;
use crate::reply::{Reply, Stop};
use crate::settings::Provider;
use crate::transport::Fault;
use crate::wire::Offer;

pub(crate) struct Chat(Span);

impl Chat {
    pub(crate) fn start(endpoint: &Endpoint, request: &Request<'_>) -> Self {
        let span = Span::child(format!("chat {}", endpoint.name), Kind::Client);
        let provider = match endpoint.provider {
            Provider::Anthropic => "anthropic",
            Provider::OpenAi => "openai",
            Provider::Azure => "azure.ai.openai",
            Provider::Ollama => "ollama",
        };
        span.text(names::OPERATION, "chat");
        span.text(names::PROVIDER, provider);
        span.text(names::MODEL, &endpoint.name);
        span.count(names::MAX_TOKENS, request.max_output_tokens as u64);
        // Unless `end` is reached.
        span.ends_in(Some("cancelled"));
        Self(span)
    }

    pub(crate) fn end(
        self,
        request: &Request<'_>,
        offer: Offer,
        reply: &Reply,
        fault: Option<&Fault>,
    ) {
        let Self(span) = self;
        if reply.began {
            let tokens = reply.charged_tokens(request, offer);
            span.count(names::INPUT_TOKENS, tokens.input);
            span.count(names::OUTPUT_TOKENS, tokens.output);
            span.count(names::CACHE_READ_TOKENS, tokens.cache_read);
            span.count(names::CACHE_WRITE_TOKENS, tokens.cache_write);
        }
        let Some(fault) = fault else {
            span.list(names::FINISH_REASONS, finish_reason(reply));
            return span.ends_in(None);
        };
        span.ends_in(Some(match fault {
            Fault::Rejected(rejection) => return span.ends_in(Some(&rejection.status.to_string())),
            Fault::Unreachable(_) => "unreachable",
            Fault::Untrusted(_) => "untrusted",
            Fault::Silent(_) => "timeout",
            Fault::Cut => "cut_off",
            Fault::Garbled(_) => "garbled",
            Fault::TooLarge => "too_large",
        }));
    }
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.stop {
        None if reply.calls.is_empty() => "stop",
        None | Some(Stop::Tools) => "tool_call",
        Some(Stop::OutputLimit | Stop::ContextFull) => "length",
        Some(Stop::Declined) => "content_filter",
        Some(Stop::Interrupted(_)) => "error",
    }
}
