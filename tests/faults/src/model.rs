//! A model that finds what was planted, unless the weather is bad.

use std::sync::Arc;
use std::time::Duration;

use conclave_standins::{Call, ModelStandin, Reply, default_script};
use serde_json::{Value, json};

use crate::fleet::LEASE;
use crate::record::ModelCall;
use crate::site::Shared;
use crate::words::{change_of, mark, planted};

/// The line that holds it gets a blocker.
pub(crate) const DEFECT: &str = "range(1, ";
/// The security pass of a prompt that holds it is always refused.
pub(crate) const SILENCE: &str = "UNREADABLE_TO_THE_MODEL";
/// No file has so many revisions.
const INVENTED: usize = 999;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Weather {
    #[default]
    Fair,
    Slow,
    Garbage,
    Inventing,
    Unavailable,
}

pub(crate) struct Model {
    pub server: ModelStandin,
    state: Arc<Shared<State>>,
}

#[derive(Default)]
struct State {
    weather: Weather,
    calls: Vec<ModelCall>,
}

impl Model {
    pub(crate) fn start() -> Self {
        let state = Arc::new(Shared::<State>::default());
        let script_state = Arc::clone(&state);
        let server = ModelStandin::builder().unrecorded().start(move |call| {
            let mut state = script_state.lock();
            let answer = answer(call, state.weather, state.calls.len());
            let (pass, words) = (call.pass.clone(), planted(&call.body));
            state.calls.push(ModelCall { pass, words, is_answered: answer.is_ok() });
            answer.unwrap_or_else(|failure| *failure)
        });
        Self { server, state }
    }

    pub(crate) fn set(&self, weather: Weather) {
        self.state.lock().weather = weather;
    }

    pub(crate) fn count(&self) -> usize {
        self.state.lock().calls.len()
    }

    pub(crate) fn calls(&self) -> Vec<ModelCall> {
        self.state.lock().calls.clone()
    }
}

/// An error is a reply that no review may rest on.
fn answer(call: &Call, weather: Weather, nth: usize) -> Result<Reply, Box<Reply>> {
    if call.pass == "security" && call.prompt.contains(SILENCE) {
        return Err(Reply::status(400, "this cannot be read").into());
    }
    let mut findings = if call.pass == "correctness" { defects(&call.prompt) } else { Vec::new() };
    // Long enough for a fault to find calls in flight.
    let mut delay = Duration::from_millis(100 + nth as u64 % 5 * 75);
    match (weather, nth % 4) {
        (Weather::Fair, _) => {}
        (Weather::Slow, 0) => return Err(Reply::silence().into()),
        (Weather::Slow, _) => delay += LEASE,
        (Weather::Garbage, 0) => return Err(Reply::text("Looks good to me!").into()),
        (Weather::Garbage, 1) => return Err(Reply::text("{\"summary\": \"Fi").cut_off().into()),
        (Weather::Garbage, 2) => return Err(Reply::status(200, "<html>Proxy</html>").into()),
        (Weather::Garbage, _) => return Err(Reply::findings(findings).broken().into()),
        (Weather::Unavailable, 0) => {
            return Err(Reply::status(429, "slow down").header("retry-after", 1).into());
        }
        (Weather::Unavailable, _) => return Err(Reply::status(503, "overloaded").into()),
        (Weather::Inventing, _) => {
            findings.iter_mut().for_each(|finding| finding["line_start"] = 1.into());
            let change = planted(&call.prompt).iter().find_map(|word| change_of(word));
            let code = format!("launch({})", mark(change.unwrap_or_default(), INVENTED));
            findings.extend(["src/ghost.py", "src/cart0.py"].map(|path| blocker(path, 2, &code)));
        }
    }
    let reply =
        if call.pass == "verify" { default_script(call) } else { Reply::findings(findings) };
    Ok(reply.after(delay))
}

/// A file opens with `=== "PATH" (…)`, and an added line reads `+NUMBER|CODE`.
fn defects(prompt: &str) -> Vec<Value> {
    let mut path = "";
    let defect = |row| {
        if let Some(header) = str::strip_prefix(row, "=== \"") {
            path = header.split('"').next()?;
        }
        let (line, code) = str::strip_prefix(row, '+')?.split_once('|')?;
        let line = line.trim().parse().ok()?;
        code.contains(DEFECT).then(|| blocker(path, line, code.trim()))
    };
    prompt.lines().filter_map(defect).collect()
}

fn blocker(path: &str, line: u32, code: &str) -> Value {
    json!({
        "label": "blocker", "category": "logic", "file": path, "side": "new", "line_start": line,
        "line_end": null, "quote": code, "title": format!("Read all of {}", planted(code).concat()),
        "body": "The first item is skipped.", "suggestion": null, "confidence": 0.95,
    })
}
