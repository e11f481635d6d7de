//! What a script can answer, whichever protocol the call came in.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;

#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// A status and a body to send as they are, in place of an answer.
    pub(super) raw: Option<(u16, String)>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) text: Option<String>,
    pub(super) reasoning: Option<String>,
    /// The name and the arguments of each tool call.
    pub(super) calls: Vec<(String, Value)>,
    pub(super) stop: Stop,
    pub(super) usage: Usage,
    pub(super) delivery: Delivery,
    pub(super) delay: Duration,
    pub(super) gate: Option<Gate>,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Stop {
    #[default]
    Finished,
    CutOff,
    Declined,
    Named(String),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Usage {
    #[default]
    Counted,
    Fixed {
        input: usize,
        output: usize,
    },
    Missing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Delivery {
    #[default]
    AsAsked,
    Unstreamed,
    Broken,
    Stalled,
    LeftOpen,
    KeptAlive,
}

impl Reply {
    /// A review with no findings.
    pub fn clean() -> Self {
        Self::findings(Vec::new())
    }

    pub fn findings(findings: Vec<Value>) -> Self {
        let review =
            json!({ "summary": "Read the change.", "key_concern": null, "findings": findings });
        Self::json(review)
    }

    pub fn json(value: Value) -> Self {
        Self::text(value.to_string())
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    /// Calls a tool, whether or not the request allows it.
    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::default().and_tool(name, arguments)
    }

    /// Adds a call to the same turn. A string for `arguments` is sent as it is, JSON or not.
    pub fn and_tool(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.into(), arguments));
        self
    }

    /// Null content, with text only where the protocol puts reasoning.
    pub fn only_reasoning(reasoning: impl Into<String>) -> Self {
        Self::default().reasoning(reasoning)
    }

    /// This status and body as they are, whatever the protocol.
    pub fn status(code: u16, body: impl ToString) -> Self {
        Self { raw: Some((code, body.to_string())), ..Self::default() }
    }

    /// Never answers, not even with a status.
    pub fn silence() -> Self {
        Self::clean().held_by(&Gate::new())
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    pub fn reasoning(self, reasoning: impl Into<String>) -> Self {
        Self { reasoning: Some(reasoning.into()), ..self }
    }

    /// Says that the text ran into the output limit.
    pub fn cut_off(self) -> Self {
        Self { stop: Stop::CutOff, ..self }
    }

    /// Says that a safety filter stopped the text.
    pub fn declined(self) -> Self {
        Self { stop: Stop::Declined, ..self }
    }

    pub fn stop_reason(self, reason: &str) -> Self {
        Self { stop: Stop::Named(reason.into()), ..self }
    }

    /// Reports these token counts, in place of one token for every four bytes.
    pub fn usage(self, input: usize, output: usize) -> Self {
        Self { usage: Usage::Fixed { input, output }, ..self }
    }

    pub fn without_usage(self) -> Self {
        Self { usage: Usage::Missing, ..self }
    }

    /// Sends one JSON document although a stream was asked for.
    pub fn unstreamed(self) -> Self {
        Self { delivery: Delivery::Unstreamed, ..self }
    }

    /// Sends half of the body, then drops the connection.
    pub fn broken(self) -> Self {
        Self { delivery: Delivery::Broken, ..self }
    }

    /// Sends half of the body, then nothing.
    pub fn stalled(self) -> Self {
        Self { delivery: Delivery::Stalled, ..self }
    }

    /// Sends blank lines for ever, and no answer.
    pub fn keep_alives() -> Self {
        Self { delivery: Delivery::KeptAlive, ..Self::default() }
    }

    /// Sends the whole body but never ends it.
    pub fn left_open(self) -> Self {
        Self { delivery: Delivery::LeftOpen, ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn held_by(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }
}

/// Holds replies back until a test opens it. Clones are the same gate.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets the held replies go, and all later ones.
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub(crate) fn is_open(&self) -> bool {
        *self.0.borrow()
    }

    pub(crate) async fn opened(&self) {
        self.0.subscribe().wait_for(|open| *open).await.ok();
    }
}
