//! Prometheus metrics.
//!
//! A label's value is a `&'static str` or the name that the operator gave a model, so none can hold
//! code, and their number is bounded. Each counter is made at zero before it is needed, since
//! Prometheus does not see the rise to a series' first value.

pub mod census;
pub mod forges;
pub mod models;
pub mod pipeline;

use std::sync::LazyLock;

use prometheus::core::Collector;
use prometheus::{
    CounterVec, GaugeVec, HistogramOpts, HistogramVec, IntCounter, Opts, Registry, TextEncoder,
};

use self::census::Census;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

const WELL_FORMED: &str = "each metric has a valid name of its own";

/// What this process has counted since it started.
static COUNTED: LazyLock<Registry> = LazyLock::new(Registry::new);

/// A process as it is at the moment of a scrape.
pub struct Vitals {
    pub role: &'static str,
    pub is_ready: bool,
    pub set_aside: u64,
    /// Of a worker.
    pub slots: Option<usize>,
    /// Of any other role.
    pub has_valid_policy: Option<bool>,
    /// Each model's name, and whether its breaker is open.
    pub breakers: Vec<(String, bool)>,
}

/// The gauges of one scrape. None outlives it, so none is ever stale.
#[derive(Default)]
pub struct Scrape(Registry);

/// Records its time when it is dropped.
pub struct Timer {
    _running: prometheus::HistogramTimer,
}

impl Scrape {
    pub fn of(
        Vitals { role, is_ready, set_aside, slots, has_valid_policy, breakers }: Vitals,
    ) -> Self {
        let scrape = Self::default();
        scrape.gauge(
            ("conclave_info", "The role and the version of this process."),
            ["role", "version"],
            [([role, env!("CARGO_PKG_VERSION")], 1.0)],
        );
        scrape.single(("conclave_ready", "1 while /readyz answers 200."), Some(is_ready.into()));
        scrape.single(
            ("conclave_worker_slots", "The jobs that this process can run at once."),
            slots.map(|slots| slots as f64),
        );
        scrape.single(
            (
                "conclave_policy_valid",
                "0 while the policy does not load, and the last good one is in force.",
            ),
            has_valid_policy.map(f64::from),
        );
        scrape.gauge(
            ("conclave_model_breaker_open", "1 while this worker passes the model over."),
            ["model"],
            breakers.iter().map(|(model, is_open)| ([model.as_str()], f64::from(*is_open))),
        );
        let undecoded = IntCounter::new(
            "conclave_queue_messages_set_aside_total",
            "Queue messages that this process could not decode.",
        );
        registered(&scrape.0, undecoded).inc_by(set_aside);
        forges::add_quotas(&scrape);
        scrape
    }

    /// With `None` the store's gauges are left out: a zero would scale the workers away.
    pub fn add_store(&self, census: Option<&Census>) {
        self.single(
            ("conclave_store_up", "1 if the store answered this scrape."),
            Some(census.is_some().into()),
        );
        census.inspect(|census| census.add_to(self));
    }

    pub fn into_text(self) -> String {
        let families = [self.0.gather(), COUNTED.gather()].concat();
        TextEncoder::new().encode_to_string(&families).expect(WELL_FORMED)
    }

    fn gauge<'a, const N: usize>(
        &self,
        (name, help): (&str, &str),
        labels: [&str; N],
        series: impl IntoIterator<Item = ([&'a str; N], f64)>,
    ) {
        let gauge = registered(&self.0, GaugeVec::new(Opts::new(name, help), &labels));
        for (values, value) in series {
            gauge.with_label_values(&values).set(value);
        }
    }

    fn single(&self, about: (&str, &str), value: Option<f64>) {
        self.gauge(about, [], value.map(|value| ([], value)));
    }
}

fn counter(name: &str, help: &str, labels: &[&str]) -> CounterVec {
    registered(&COUNTED, CounterVec::new(Opts::new(name, help), labels))
}

fn histogram(name: &str, help: &str, labels: &[&str], seconds: &[f64]) -> HistogramVec {
    let options = HistogramOpts::new(name, help).buckets(seconds.into());
    registered(&COUNTED, HistogramVec::new(options, labels))
}

fn registered<M: Collector + Clone + 'static>(to: &Registry, made: prometheus::Result<M>) -> M {
    let metric = made.expect(WELL_FORMED);
    to.register(Box::new(metric.clone())).expect(WELL_FORMED);
    metric
}

/// An enum whose variants are the only values of a label.
macro_rules! label {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$about])* $variant,)+
        }

        impl $name {
            const NAMES: &[&str] = &[$($text),+];

            fn as_str(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }
    };
}
use label;

label! {
    /// How a request to a model or a forge ended.
    Outcome {
        Ok = "ok",
        RateLimited = "rate_limited",
        Denied = "denied",
        /// Many are expected, such as a forge's 404 for a file that a repository need not have.
        Refused = "refused",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl Outcome {
    pub fn of_status(status: u16) -> Self {
        match status {
            ..=399 => Self::Ok,
            401 | 403 => Self::Denied,
            429 => Self::RateLimited,
            408 | 499.. => Self::Failed,
            _ => Self::Refused,
        }
    }
}

/// A request under way, counted when it is dropped: as cancelled, unless it has been ended.
pub struct Request {
    counts: &'static CounterVec,
    server: String,
    outcome: Outcome,
    _timer: Timer,
}

impl Request {
    pub fn end(mut self, outcome: Outcome) {
        self.outcome = outcome;
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.counts.with_label_values(&[self.server.as_str(), self.outcome.as_str()]).inc();
    }
}

/// The requests to the servers of one kind.
struct Requests {
    counts: CounterVec,
    times: HistogramVec,
}

impl Requests {
    fn new(kind: &str, seconds: &[f64]) -> Self {
        let help = format!("Requests to a {kind}, retries too.");
        let counts = counter(&format!("conclave_{kind}_requests_total"), &help, &[kind, "outcome"]);
        let name = format!("conclave_{kind}_request_duration_seconds");
        let help = format!("From a request to a {kind} until the end of its answer.");
        Self { counts, times: histogram(&name, &help, &[kind], seconds) }
    }

    fn expect(&self, server: &str) {
        self.times.with_label_values(&[server]);
        zero(&self.counts, &[server], Outcome::NAMES);
    }

    fn start(&'static self, server: &str) -> Request {
        let _timer = Timer::start(&self.times, &[server]);
        Request { counts: &self.counts, server: server.into(), outcome: Outcome::Cancelled, _timer }
    }
}

impl Timer {
    fn start(times: &HistogramVec, labels: &[&str]) -> Self {
        Self { _running: times.with_label_values(labels).start_timer() }
    }
}

/// Makes a series for each value of the last label.
fn zero(counter: &CounterVec, first: &[&str], last: &[&str]) {
    for value in last {
        counter.with_label_values(&[first, &[*value]].concat());
    }
}
