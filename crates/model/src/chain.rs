//! Several models behind one: which to ask for a pass, and which next when that one fails.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use conclave_core::routing::Routing;

use crate::breaker::{Breaker, BreakerPolicy, Leave};
use crate::model::Model;

/// Every model in use, the main one too.
pub struct Roster {
    pub(crate) routing: Routing,
    members: BTreeMap<String, Member>,
}

struct Member {
    model: Model,
    fallbacks: Vec<String>,
    circuit: Arc<Circuit>,
}

struct Circuit {
    model: String,
    policy: BreakerPolicy,
    breaker: Mutex<Breaker>,
}

/// One of the models that a job may go to.
pub struct Candidate {
    pub(crate) model: Model,
    circuit: Option<Arc<Circuit>>,
}

/// One job's use of one model.
pub struct Trial {
    model: Model,
    watch: Arc<Watch>,
}

/// Whose fault a failed call was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blame {
    /// The model serves nobody for now: an outage, a long rate limit or a spend cap.
    Down,
    /// It is up, and would not or could not answer this request.
    Request,
    /// A steward holds it back for its rate limit.
    Held,
    /// Another model is no cure: a wrong setting, a budget, or a prompt that is to be split.
    Ours,
}

pub(crate) struct Watch {
    circuit: Option<Arc<Circuit>>,
    state: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    is_probing: bool,
    blame: Option<Blame>,
}

impl Roster {
    /// Each model comes with the names of those that it falls back to, in order.
    pub fn new(routing: Routing, models: Vec<(Model, Vec<String>)>, policy: BreakerPolicy) -> Self {
        let member = |(model, fallbacks): (Model, _)| {
            let name = model.info().name.clone();
            let circuit = Circuit { model: name.clone(), policy, breaker: Breaker::CLOSED.into() };
            (name, Member { model, fallbacks, circuit: Arc::new(circuit) })
        };
        Self { routing, members: models.into_iter().map(member).collect() }
    }

    pub(crate) fn chain(&self, first: &str) -> Vec<Candidate> {
        let Some(first) = self.members.get(first) else { return Vec::new() };
        let fallbacks = first.fallbacks.iter().filter_map(|name| self.members.get(name));
        let candidate = |member: &Member| Candidate {
            model: member.model.clone(),
            circuit: Some(member.circuit.clone()),
        };
        std::iter::once(first).chain(fallbacks).map(candidate).collect()
    }

    pub(crate) fn breakers(&self) -> Vec<(String, bool)> {
        let is_open = |member: &Member| !lock(&member.circuit.breaker).is_closed();
        self.members.iter().map(|(name, member)| (name.clone(), is_open(member))).collect()
    }
}

impl Candidate {
    pub(crate) fn alone(model: Model) -> Self {
        Self { model, circuit: None }
    }

    pub fn name(&self) -> &str {
        &self.model.info().name
    }

    /// `None` while its breaker is open.
    pub fn admit(&self) -> Option<Trial> {
        let leave = match &self.circuit {
            Some(circuit) => lock(&circuit.breaker).admit(circuit.policy, Instant::now())?,
            None => Leave::Free,
        };
        Some(self.trial(leave))
    }

    /// Whatever its breaker says.
    pub fn insist(&self) -> Trial {
        self.trial(Leave::Free)
    }

    fn trial(&self, leave: Leave) -> Trial {
        let seen = Seen { is_probing: leave == Leave::Probe, blame: None };
        let watch = Arc::new(Watch { circuit: self.circuit.clone(), state: seen.into() });
        Trial { model: self.model.clone().watched(watch.clone()), watch }
    }
}

impl Trial {
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Whether its last call failed in a way that another model might not.
    pub fn calls_for_fallback(&self) -> bool {
        lock(&self.watch.state).blame.is_some_and(|blame| blame != Blame::Ours)
    }
}

impl Watch {
    /// `None` for a call that was answered.
    pub(crate) fn note(&self, blame: Option<Blame>) {
        let mut seen = lock(&self.state);
        seen.blame = blame;
        let Some(circuit) = &self.circuit else { return };
        let mut breaker = lock(&circuit.breaker);
        let was_closed = breaker.is_closed();
        match blame {
            None | Some(Blame::Request) => breaker.succeed(),
            Some(Blame::Down) => breaker.fail(circuit.policy, Instant::now()),
            Some(Blame::Held | Blame::Ours) => return,
        }
        seen.is_probing = false;
        match (was_closed, breaker.is_closed()) {
            (true, false) => tracing::warn!("{} keeps failing: its breaker is open", circuit.model),
            (false, true) => tracing::info!("{} answers again", circuit.model),
            _ => {}
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let (true, Some(circuit)) = (lock(&self.state).is_probing, &self.circuit) {
            lock(&circuit.breaker).abandon();
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
