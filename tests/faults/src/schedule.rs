//! Which fault strikes when: a pure function of the seed.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;

use crate::fleet::{LEASE, Role};
use crate::model::Weather;

pub const KINDS_OF_FAULT: usize = KINDS.len();

const KINDS: [Kind; 32] = [
    Kind::Role(Role::Gateway, Harm::Killed),
    Kind::Role(Role::Gateway, Harm::Stopped),
    Kind::Role(Role::Gateway, Harm::Paused),
    Kind::Role(Role::Worker, Harm::Killed),
    Kind::Role(Role::Worker, Harm::Stopped),
    Kind::Role(Role::Worker, Harm::Paused),
    Kind::Role(Role::Aggregator, Harm::Killed),
    Kind::Role(Role::Aggregator, Harm::Stopped),
    Kind::Role(Role::Aggregator, Harm::Paused),
    Kind::Poster(Ambush::PausedAtDraft),
    Kind::Poster(Ambush::Paused),
    Kind::Poster(Ambush::Killed),
    Kind::Nats(Harm::Killed),
    Kind::Nats(Harm::Stopped),
    Kind::Nats(Harm::Paused),
    Kind::NatsNodeWiped,
    Kind::NatsWiped,
    Kind::NatsCut,
    Kind::Postgres(Harm::Killed),
    Kind::Postgres(Harm::Stopped),
    Kind::Postgres(Harm::Paused),
    Kind::PostgresCut,
    Kind::Model(Weather::Slow),
    Kind::Model(Weather::Garbage),
    Kind::Model(Weather::Inventing),
    Kind::Model(Weather::Unavailable),
    Kind::Forge(Trouble::Slow),
    Kind::Forge(Trouble::Garbage),
    Kind::Forge(Trouble::AnswersLost),
    Kind::Forge(Trouble::RateLimited),
    Kind::Forge(Trouble::Unavailable),
    Kind::Forge(Trouble::TokensExpired),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Role(Role, Harm),
    /// An aggregator, while the forge holds one of its requests.
    Poster(Ambush),
    /// One node.
    Nats(Harm),
    NatsNodeWiped,
    NatsWiped,
    NatsCut,
    Postgres(Harm),
    PostgresCut,
    Model(Weather),
    Forge(Trouble),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Harm {
    Killed,
    Stopped,
    Paused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ambush {
    /// Where only the fence stands between it and a second review.
    PausedAtDraft,
    Paused,
    Killed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trouble {
    Slow,
    Garbage,
    AnswersLost,
    RateLimited,
    Unavailable,
    TokensExpired,
}

/// Faults of one part follow each other. Those of different parts overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Role(Role),
    Nats,
    Postgres,
    Model,
    Forge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub kind: Kind,
    /// Later, if its part has yet to get over the last one.
    pub at: Duration,
    pub lasting: Duration,
    /// Chooses among the processes, or among the steps of posting.
    pub pick: usize,
}

/// Deals every kind once before it deals any again.
pub(crate) fn schedule(seed: u64, faults: usize, span: Duration) -> Vec<Fault> {
    let (mut random, mut deck) = (Rng::with_seed(seed), Vec::new());
    let deal = |place: usize| {
        if deck.is_empty() {
            deck.extend(KINDS);
            random.shuffle(&mut deck);
        }
        let kind = deck.pop()?;
        let leases = if kind.outlasts_a_lease() { 1.25 } else { 0.1 } + random.f64() * 0.75;
        let at = span.mul_f64((place as f64 + random.f64()) / faults as f64);
        Some(Fault { kind, at, lasting: LEASE.mul_f64(leases), pick: random.u16(..).into() })
    };
    (0..faults).filter_map(deal).collect()
}

impl Kind {
    pub(crate) fn part(self) -> Part {
        match self {
            Self::Role(role, _) => Part::Role(role),
            Self::Poster(_) => Part::Role(Role::Aggregator),
            Self::Nats(_) | Self::NatsNodeWiped | Self::NatsWiped | Self::NatsCut => Part::Nats,
            Self::Postgres(_) | Self::PostgresCut => Part::Postgres,
            Self::Model(_) => Part::Model,
            Self::Forge(_) => Part::Forge,
        }
    }

    fn outlasts_a_lease(self) -> bool {
        matches!(
            self,
            Self::Role(_, Harm::Paused)
                | Self::Nats(Harm::Paused)
                | Self::Postgres(Harm::Paused)
                | Self::NatsCut
                | Self::PostgresCut
                | Self::Forge(Trouble::Slow)
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |it: &dyn fmt::Debug| format!("{it:?}").to_lowercase();
        let (part, what) = match self {
            Self::Role(role, harm) => (role.name(), word(harm)),
            Self::Poster(Ambush::PausedAtDraft) => ("aggregator", "paused at its draft".into()),
            Self::Poster(ambush) => ("aggregator", word(ambush) + " while it posts"),
            Self::Nats(harm) => ("NATS", format!("one node {}", word(harm))),
            Self::NatsNodeWiped => ("NATS", "one node's data deleted".into()),
            Self::NatsWiped => ("NATS", "all data deleted".into()),
            Self::NatsCut => ("NATS", "connections cut".into()),
            Self::Postgres(harm) => ("PostgreSQL", word(harm)),
            Self::PostgresCut => ("PostgreSQL", "connections cut".into()),
            Self::Model(weather) => ("model", word(weather)),
            Self::Forge(Trouble::AnswersLost) => ("forge", "writes land, answers lost".into()),
            Self::Forge(Trouble::RateLimited) => ("forge", "rate limited".into()),
            Self::Forge(Trouble::TokensExpired) => ("forge", "tokens expired".into()),
            Self::Forge(trouble) => ("forge", word(trouble)),
        };
        write!(f, "{part}: {what}")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_seed_gives_one_schedule_which_has_every_kind_before_any_repeats() {
        let span = Duration::from_secs(100);
        let faults = schedule(7, 2 * KINDS_OF_FAULT, span);
        assert_eq!(faults, schedule(7, 2 * KINDS_OF_FAULT, span));
        assert_ne!(faults, schedule(8, 2 * KINDS_OF_FAULT, span));
        for deck in faults.chunks(KINDS_OF_FAULT) {
            let names: HashSet<_> = deck.iter().map(|it| it.kind.to_string()).collect();
            assert_eq!(names.len(), KINDS_OF_FAULT);
        }
        assert!(faults.is_sorted_by_key(|it| it.at) && faults.iter().all(|it| it.at < span));
        assert!(faults.iter().all(|it| it.lasting > LEASE || !it.kind.outlasts_a_lease()));
    }
}
