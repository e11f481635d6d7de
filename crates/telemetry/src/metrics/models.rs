//! What is asked of each model, and what that costs.

use std::sync::LazyLock;

use conclave_core::job::Usage;
use prometheus::{CounterVec, HistogramVec};

use super::{Request, Requests, Timer, counter, histogram};

const SECONDS: [f64; 10] = [0.1, 1.0, 2.5, 5.0, 10.0, 20.0, 40.0, 80.0, 160.0, 320.0];

static MODELS: LazyLock<Models> = LazyLock::new(|| Models {
    requests: Requests::new("model", &SECONDS),
    waits: histogram(
        "conclave_model_wait_seconds",
        "How long a request waited for a rate limit, a budget or a cached prefix.",
        &["model"],
        &SECONDS,
    ),
    tokens: counter(
        "conclave_model_tokens_total",
        "Tokens used. No token is of two kinds.",
        &["model", "kind"],
    ),
    cost: counter("conclave_model_cost_usd_total", "The price of those tokens.", &["model"]),
    unpriced: counter(
        "conclave_model_unpriced_requests_total",
        "Answers that are missing from the cost, since no price is known.",
        &["model"],
    ),
});

struct Models {
    requests: Requests,
    waits: HistogramVec,
    tokens: CounterVec,
    cost: CounterVec,
    unpriced: CounterVec,
}

/// The metrics of one of the models that the operator has named.
pub struct Meter(String);

impl Meter {
    pub fn new(model: &str) -> Self {
        let meter = Self(model.into());
        MODELS.requests.expect(model);
        MODELS.waits.with_label_values(&[model]);
        meter.used(Usage::default(), 0);
        meter
    }

    pub fn waiting(&self) -> Timer {
        Timer::start(&MODELS.waits, &[&self.0])
    }

    pub fn request(&self) -> Request {
        MODELS.requests.start(&self.0)
    }

    /// `cache_write` is a part of the usage's input.
    pub fn used(&self, usage: Usage, cache_write: u64) {
        let uncached = usage.input_tokens.saturating_sub(usage.cached_tokens);
        let (model, cache_write) = (self.0.as_str(), cache_write.min(uncached));
        for (kind, tokens) in [
            ("input", uncached - cache_write),
            ("cache_read", usage.cached_tokens),
            ("cache_write", cache_write),
            ("output", usage.output_tokens),
        ] {
            MODELS.tokens.with_label_values(&[model, kind]).inc_by(tokens as f64);
        }
        MODELS.cost.with_label_values(&[model]).inc_by(usage.nano_usd as f64 / 1e9);
        MODELS.unpriced.with_label_values(&[model]).inc_by(usage.unpriced.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::{Outcome, Scrape};

    #[test]
    fn each_token_and_each_request_is_counted_once() {
        let meter = Meter::new("a/\"b\"");
        let usage = Usage { input_tokens: 100, cached_tokens: 60, ..Usage::default() };
        meter.used(Usage { output_tokens: 7, unpriced: true, ..usage }, 30);
        meter.request().end(Outcome::of_status(529));
        drop(meter.request());

        let text = Scrape::default().into_text().replace(r#"model="a/\"b\"""#, "_");
        for line in [
            r#"tokens_total{kind="input",_} 10"#,
            r#"tokens_total{kind="cache_read",_} 60"#,
            r#"tokens_total{kind="cache_write",_} 30"#,
            r#"tokens_total{kind="output",_} 7"#,
            r#"requests_total{_,outcome="ok"} 0"#,
            r#"requests_total{_,outcome="failed"} 1"#,
            r#"requests_total{_,outcome="cancelled"} 1"#,
            "unpriced_requests_total{_} 1",
        ] {
            assert!(text.contains(&format!("\nconclave_model_{line}\n")), "{line} in {text}");
        }
    }
}
