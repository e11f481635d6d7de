//! The requests that the stand-in has seen.

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::tools::ToolResult;

#[derive(Clone, Debug)]
pub struct Call {
    pub protocol: Protocol,
    /// With the query.
    pub path: String,
    pub review: String,
    pub pass: String,
    /// How many calls of this review and pass came before: 0 for the first.
    pub nth: usize,
    /// The system prompt and every message and tool result, joined by line breaks.
    pub prompt: String,
    /// The names of the tools that the request defines.
    pub tools: Vec<String>,
    /// There are tools, and the request does not forbid calling them.
    pub may_call_tools: bool,
    /// Of every round so far, in order.
    pub tool_results: Vec<ToolResult>,
    /// As it was sent.
    pub body: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    /// The client's end of the connection.
    pub peer: SocketAddr,
    /// Starts and ends are numbered by one counter, so they can be put in order without a clock.
    pub started: u64,
    pub ended: Option<u64>,
    pub started_at: Instant,
    pub ended_at: Option<Instant>,
    /// The client left before the reply was complete.
    pub hung_up: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Anthropic,
    OpenAi,
    Ollama,
}

impl Call {
    /// The body, or null where it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

pub(super) struct Log {
    keeps_calls: bool,
    entries: Mutex<Entries>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct Entries {
    pub calls: Vec<Call>,
    pub violations: Vec<String>,
    counts: HashMap<(String, String), usize>,
    events: u64,
}

/// A call under way. Dropped without [`Self::finish`], it records a hang-up.
pub(super) struct OpenCall {
    log: Arc<Log>,
    index: usize,
    hung_up: bool,
}

impl Log {
    pub(super) fn new(keeps_calls: bool) -> Self {
        Self { keeps_calls, entries: Mutex::default(), changed: Condvar::new() }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Numbers the call and records it.
    pub(super) fn open(self: &Arc<Self>, call: &mut Call) -> OpenCall {
        let mut entries = self.lock();
        let count = entries.counts.entry((call.review.clone(), call.pass.clone())).or_default();
        call.nth = *count;
        *count += 1;
        entries.events += 1;
        call.started = entries.events;
        let index = entries.calls.len();
        if self.keeps_calls {
            entries.calls.push(call.clone());
        }
        self.changed.notify_all();
        OpenCall { log: Arc::clone(self), index, hung_up: true }
    }

    pub(super) fn wait(
        &self,
        deadline: Duration,
        condition: impl Fn(&[Call]) -> bool,
    ) -> Vec<Call> {
        let waited =
            self.changed.wait_timeout_while(self.lock(), deadline, |log| !condition(&log.calls));
        waited.unwrap_or_else(PoisonError::into_inner).0.calls.clone()
    }
}

impl OpenCall {
    pub(super) fn finish(mut self) {
        self.hung_up = false;
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        let mut entries = self.log.lock();
        entries.events += 1;
        let event = entries.events;
        if let Some(call) = entries.calls.get_mut(self.index) {
            (call.ended, call.ended_at, call.hung_up) =
                (Some(event), Some(Instant::now()), self.hung_up);
        }
        self.log.changed.notify_all();
    }
}
