//! Carries out one fault, and then lets its part recover.

use std::thread::sleep;
use std::time::{Duration, Instant};

use conclave_standins::{Fault as ForgeFault, Gate, Relay, Request};

use crate::fleet::{LEASE, Role};
use crate::model::Weather;
use crate::schedule::{Ambush, Fault, Harm, Kind, Trouble};
use crate::site::Site;

pub(crate) type Step = (&'static str, &'static str);

const DRAFT: Step = ("POST", "/reviews");
pub(crate) const SUBMIT: Step = ("POST", "/events");
/// The requests that an aggregator makes for every new review.
const STEPS: [Step; 6] = [
    ("POST", "/check-runs"),
    ("GET", "/reviews"),
    DRAFT,
    ("GET", "/reviews/{review_id}/comments"),
    SUBMIT,
    ("PATCH", "/check-runs/{check_run_id}"),
];
const WRITES: [&str; 4] = ["POST", "PATCH", "PUT", "DELETE"];
/// Another aggregator may be kept from taking over, by another fault or by the paused one's locks.
const LONGEST_TAKEOVER: Duration = Duration::from_secs(12);

impl Site<'_> {
    /// Returns whether it met anything.
    pub(crate) fn strike(&self, Fault { kind, lasting, pick, .. }: Fault) -> bool {
        let (fleet, wait) = (&self.fleet, || sleep(lasting));
        match kind {
            Kind::Role(role, Harm::Paused) => fleet.member(role, pick).paused(wait),
            Kind::Role(role, harm) => {
                let member = fleet.member(role, pick);
                if harm == Harm::Killed {
                    member.kill()
                } else {
                    member.stop()
                }
                wait();
                member.start();
            }
            Kind::Nats(_) | Kind::NatsNodeWiped => {
                let mut nats = fleet.nats.lock();
                let node = &mut nats.nodes()[pick % 3];
                match kind {
                    Kind::Nats(Harm::Paused) => node.freeze(),
                    Kind::Nats(Harm::Stopped) => node.stop(),
                    Kind::Nats(Harm::Killed) => node.kill(),
                    _ => node.delete_data(),
                }
                wait();
                if kind == Kind::Nats(Harm::Paused) { node.thaw() } else { node.restart() }
            }
            Kind::NatsWiped => fleet.wipe_nats(wait),
            Kind::NatsCut => cut(&fleet.nats_relays, lasting),
            Kind::Postgres(Harm::Paused) => fleet.postgres.lock().frozen(wait),
            Kind::Postgres(harm) => {
                let mut postgres = fleet.postgres.lock();
                if harm == Harm::Killed {
                    postgres.kill()
                } else {
                    postgres.stop()
                }
                wait();
                postgres.restart();
            }
            Kind::PostgresCut => cut(std::slice::from_ref(&fleet.postgres_relay), lasting),
            Kind::Model(weather) => return self.spoil_model(weather, lasting),
            Kind::Forge(trouble) => return self.spoil_forge(trouble, lasting),
            Kind::Poster(ambush) => return self.ambush(ambush, pick),
        }
        true
    }

    /// Has the forge hold every such request that comes before `armed` opens, and waits for the first.
    pub(crate) fn hold(&self, step: Step, fault: ForgeFault, armed: &Gate) -> Option<Request> {
        let since = Instant::now();
        self.github.inject(fault.until(armed));
        let is_held = |it: &Request| it.at > since && it.is_held && it.is(step.0, step.1);
        // A binary that never makes the request would keep the run going for ever.
        let is_in_vain = || since.elapsed() > self.options.patience;
        let held = || self.github.requests_where(is_held).pop();
        self.get(|| held().map(Some).or(is_in_vain().then_some(None))).flatten()
    }

    /// Its time counts from the first call that it meets.
    fn spoil_model(&self, weather: Weather, lasting: Duration) -> bool {
        self.model.set(weather);
        let before = self.model.count();
        let has_hit = self.until(|| self.model.count() > before);
        sleep(lasting);
        self.model.set(Weather::Fair);
        has_hit
    }

    fn spoil_forge(&self, trouble: Trouble, lasting: Duration) -> bool {
        let (github, over, since) = (&self.github, Gate::new(), Instant::now());
        let methods = match trouble {
            Trouble::Garbage => vec!["GET"],
            Trouble::AnswersLost => WRITES.into(),
            _ => [&["GET"][..], &WRITES].concat(),
        };
        for fault in methods.iter().map(|method| ForgeFault::on(method, "").until(&over)) {
            match trouble {
                Trouble::Slow => github.inject(fault.held_by(&over)),
                Trouble::Garbage => github.inject(fault.answer(200)),
                Trouble::AnswersLost => github.inject(fault.after_effect().answer(502)),
                Trouble::RateLimited => github.inject(fault.secondary_limit(lasting)),
                Trouble::Unavailable => github.inject(fault.answer(503)),
                Trouble::TokensExpired => github.expire_tokens(),
            }
        }
        github.set_git_unavailable(trouble == Trouble::Unavailable);
        let is_met = |it: &Request| it.at > since && methods.contains(&&*it.method);
        let has_hit = self.until(|| !github.requests_where(is_met).is_empty());
        sleep(lasting);
        github.set_git_unavailable(false);
        over.open();
        has_hit
    }

    /// The other aggregator is down until a request is held, so that it is known whose that is.
    fn ambush(&self, ambush: Ambush, pick: usize) -> bool {
        let [poster, other] = [pick, pick + 1].map(|it| self.fleet.member(Role::Aggregator, it));
        let (step, is_after_effect) = match ambush {
            Ambush::PausedAtDraft => (DRAFT, false),
            _ => (STEPS[pick / 4 % STEPS.len()], pick / 2 % 2 == 1),
        };
        other.stop();
        let (armed, released) = (Gate::new(), Gate::new());
        let fault = ForgeFault::on(step.0, step.1).held_by(&released);
        let fault = if is_after_effect { fault.after_effect() } else { fault };
        let held = self.hold(step, fault, &armed);
        if ambush == Ambush::Killed {
            poster.kill();
            [armed, released].iter().for_each(Gate::open);
            [poster, other].iter().for_each(|member| member.start());
            return held.is_some();
        }
        poster.paused(|| {
            armed.open();
            other.start();
            let paused_at = Instant::now();
            let path = held.as_ref().map_or("", |it| &it.path);
            // Past its lease, and at a draft until the other has posted that review.
            let posts = |it: &Request| {
                it.at > paused_at && it.is(SUBMIT.0, SUBMIT.1) && it.path.starts_with(path)
            };
            sleep(LEASE.mul_f64(1.5));
            self.until(|| {
                step != DRAFT
                    || paused_at.elapsed() > LONGEST_TAKEOVER
                    || self.github.requests_where(posts).iter().any(|it| it.status == Some(200))
            });
            released.open();
        });
        // A stop waits for it to take back its late writes. A kill would leave them: see docs/guarantees.md.
        poster.stop();
        poster.start();
        held.is_some()
    }
}

/// The connections are silent at first, and in the end are closed, as a network's would be.
fn cut(relays: &[Relay], lasting: Duration) {
    relays.iter().for_each(Relay::cut);
    sleep(lasting);
    relays.iter().for_each(Relay::reset);
}
