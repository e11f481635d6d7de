//! The clock, and all that is on its way. It alone holds the dice.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use conclave_core::attempt::Task;

use crate::support::*;

/// Faults end here, so whatever is still open later was forgotten.
pub(super) const CALM: Time = at(150);
const SHOWN_LINES: usize = 60;

#[derive(Clone)]
pub(super) enum Event {
    Push(u32),
    Webhook,
    /// What the store knew, and then the head that the forge showed.
    Reading(Box<Tracked>, u32),
    Plan(Rc<PlanLease>),
    Stop(ReviewId, Ending),
    Planned,
    Ended(ReviewId),
    Ticket(Ticket),
    Question(Question, Lease),
    /// `Ok` grants a claim, and `Err` refuses a question.
    Answer(String, Result<Task, Question>),
    Result(Lease, Box<Outcome>),
    Heartbeat(String),
    Sweep(usize),
    /// With the time at which the sweep began.
    Expire(Lease, Time),
    /// With the number of the errand's claim.
    Post((u32, Errand), Box<Post>),
    WorkerDies(u32),
    WorkerFreezes(u32),
    AggregatorDies(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Claim,
    Renew,
}

/// The chance of each fault, in hundredths.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weather {
    pub lost: u32,
    pub repeated: u32,
    pub late: u32,
    pub model_fails: u32,
    /// For each death, cancellation and further push that a run may have.
    pub upset: u32,
}

pub(super) struct Network {
    pub now: Time,
    pub weather: Weather,
    pub trace: Vec<String>,
    seed: u64,
    dice: fastrand::Rng,
    /// By time, and then in the order of sending.
    due: BTreeMap<(Time, u64), Event>,
    sent: u64,
}

impl Network {
    /// Some faults are rare or absent in each run, since the common ones would otherwise hide them.
    pub(super) fn new(seed: u64) -> Self {
        let mut net = Self::with(seed, Weather::default());
        let mut chance = || net.dice.choice([0, 5, 15, 35]).unwrap();
        net.weather = Weather {
            lost: chance(),
            repeated: chance(),
            late: chance(),
            model_fails: chance(),
            upset: 15 + chance(),
        };
        net
    }

    pub(super) fn with(seed: u64, weather: Weather) -> Self {
        let dice = fastrand::Rng::with_seed(seed);
        Self { now: START, weather, trace: Vec::new(), seed, dice, due: BTreeMap::new(), sent: 0 }
    }

    pub(super) fn next(&mut self) -> Option<Event> {
        let ((time, _), event) = self.due.pop_first()?;
        self.now = time;
        Some(event)
    }

    /// Nothing is on its way but the sweeps.
    pub(super) fn is_idle(&self) -> bool {
        self.due.values().all(|event| matches!(event, Event::Sweep(_)))
    }

    pub(super) fn after(&mut self, millis: i64, event: Event) {
        self.sent += 1;
        self.due.insert((Time(self.now.0 + millis), self.sent), event);
    }

    /// Over the queue. For a role's own next step, a loss is its death and lateness a pause.
    pub(super) fn send(&mut self, event: Event) {
        if self.strikes(self.weather.repeated) {
            self.deliver(event.clone());
        }
        if !self.strikes(self.weather.lost) {
            self.deliver(event);
        }
    }

    /// It arrives once, though perhaps after several leases.
    pub(super) fn deliver(&mut self, event: Event) {
        let longest = if self.strikes(self.weather.late) { 75_000 } else { 200 };
        let delay = self.roll(1..longest);
        self.after(delay, event);
    }

    pub(super) fn strikes(&mut self, chance: u32) -> bool {
        self.now < CALM && self.dice.u32(..100) < chance
    }

    pub(super) fn roll(&mut self, range: Range<i64>) -> i64 {
        self.dice.i64(range)
    }

    pub(super) fn note(&mut self, line: String) {
        self.trace.push(format!("{:>7} {line}", self.now.0));
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let last = &self.trace[self.trace.len().saturating_sub(SHOWN_LINES)..];
            let (seed, weather) = (self.seed, self.weather);
            eprintln!("{}\n{weather:?}", last.join("\n"));
            eprintln!("seed {seed} failed: repeat it with SIMULATION_SEEDS={seed}..{}", seed + 1);
        }
    }
}
