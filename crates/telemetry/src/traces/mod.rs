//! One trace for each review, whichever processes work on it.
//!
//! Spans are apart from the log, so no log line and no dependency can add to what is exported.
//! They have ids with no collector too, since the log shows those.

mod export;
pub mod names;
mod settings;

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use conclave_core::attempt::Lease;
use conclave_core::job::ReviewId;
use conclave_core::trace::Trace;
use opentelemetry::trace::{SpanContext, SpanId, Status, TraceFlags, TraceId, TraceState};
use opentelemetry::{Array, InstrumentationScope, KeyValue, Value};
use opentelemetry_sdk::trace::SpanData;

pub use opentelemetry::trace::SpanKind as Kind;

pub use self::export::Exporter;
use self::names::Name;
pub use self::settings::{Settings, WrongSetting};

tokio::task_local! {
    static CURRENT: Span;
}

/// It ends when its last clone is dropped.
#[derive(Clone)]
pub struct Span(Arc<Open>);

struct Open {
    trace: Option<Trace>,
    review: Mutex<Option<ReviewId>>,
    /// Only if it is to be exported.
    record: Option<(export::Outlet, Mutex<SpanData>)>,
}

impl Span {
    /// With no parent, it begins a trace.
    pub fn start(name: impl Into<Cow<'static, str>>, kind: Kind, parent: Option<Trace>) -> Self {
        let id = parent.map_or_else(|| fastrand::u128(1..), |parent| parent.id);
        let (sampled, outlet) = export::sample(id, parent);
        let trace = Trace { id, span: fastrand::u64(1..), sampled };
        let record = outlet.map(|it| (it, Mutex::new(begin(name.into(), kind, trace, parent))));
        Self(Arc::new(Open { trace: Some(trace), review: Mutex::default(), record }))
    }

    /// A step of the current span, about the same review. Outside any trace, it is nothing.
    pub fn child(name: impl Into<Cow<'static, str>>, kind: Kind) -> Self {
        let current = Self::current();
        let span = match current.trace() {
            None => Self::resume(None),
            parent => Self::start(name, kind, parent),
        };
        *lock(&span.0.review) = current.review();
        span
    }

    /// Stands for a span that has ended or is in another process. It is not exported.
    pub fn resume(trace: Option<Trace>) -> Self {
        Self(Arc::new(Open { trace, review: Mutex::default(), record: None }))
    }

    /// A task that is spawned has none, until it is given one.
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_else(|_| Self::resume(None))
    }

    pub fn trace(&self) -> Option<Trace> {
        self.0.trace
    }

    pub(crate) fn review(&self) -> Option<ReviewId> {
        lock(&self.0.review).clone()
    }

    /// Names the review on this span, on its children and on the lines logged within it.
    pub fn about(self, review: &ReviewId) -> Self {
        *lock(&self.0.review) = Some(review.clone());
        self
    }

    pub fn about_job(self, Lease { review, key, .. }: &Lease) -> Self {
        self.text(names::PASS, &key.pass);
        self.count(names::BUNDLE, key.bundle.into());
        self.count(names::ROUND, key.round.into());
        self.about(review)
    }

    /// For a name or a word from a fixed list, never for what a person, a model or a server wrote.
    pub fn text(&self, name: Name, text: &str) {
        self.set(name, || text.to_owned().into());
    }

    pub fn list(&self, name: Name, word: &'static str) {
        self.set(name, || Value::Array(Array::String(vec![word.into()])));
    }

    pub fn count(&self, name: Name, count: u64) {
        self.set(name, || i64::try_from(count).unwrap_or(i64::MAX).into());
    }

    /// Says what kind of error it ends in, or that it ends in none. An error's own text may quote code.
    pub fn ends_in(&self, error: Option<&str>) {
        self.edit(|data| {
            data.status = error.map_or(Status::Unset, |_| Status::error(""));
            data.attributes.retain(|attribute| attribute.key.as_str() != names::ERROR_TYPE.0);
            data.attributes
                .extend(error.map(|it| KeyValue::new(names::ERROR_TYPE.0, it.to_owned())));
        });
    }

    /// Makes it the current span of `work`.
    pub fn around<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }

    /// The same for work that does not wait, such as a line of the log.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self.clone(), work)
    }

    fn set(&self, name: Name, value: impl FnOnce() -> Value) {
        self.edit(|data| data.attributes.push(KeyValue::new(name.0, value())));
    }

    fn edit(&self, edit: impl FnOnce(&mut SpanData)) {
        if let Some((_, data)) = &self.0.record {
            edit(&mut lock(data));
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let Some((outlet, data)) = self.record.take() else { return };
        let mut data = data.into_inner().unwrap_or_else(PoisonError::into_inner);
        data.end_time = SystemTime::now().max(data.start_time);
        let review = lock(&self.review).take();
        data.attributes.extend(review.map(|review| KeyValue::new(names::REVIEW.0, review.0)));
        outlet.send(data);
    }
}

fn begin(name: Cow<'static, str>, kind: Kind, trace: Trace, parent: Option<Trace>) -> SpanData {
    let (id, span, now) = (TraceId::from(trace.id), SpanId::from(trace.span), SystemTime::now());
    SpanData {
        span_context: SpanContext::new(id, span, TraceFlags::SAMPLED, false, TraceState::default()),
        parent_span_id: parent.map_or(SpanId::INVALID, |parent| parent.span.into()),
        parent_span_is_remote: parent.is_some() && matches!(kind, Kind::Server | Kind::Consumer),
        span_kind: kind,
        name,
        start_time: now,
        end_time: now,
        attributes: Vec::new(),
        dropped_attributes_count: 0,
        events: Default::default(),
        links: Default::default(),
        status: Status::Unset,
        instrumentation_scope: InstrumentationScope::builder("conclave").build(),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
