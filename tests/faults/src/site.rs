//! Everything that a run has started, and its clock.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use conclave_standins::{GitRepo, GithubStandin};

use crate::fleet::Fleet;
use crate::load::api::Api;
use crate::model::Model;
use crate::record::{Blow, Record};

/// Each is a repository, an installation of the App and a token.
pub(crate) const TENANTS: [&str; 4] = ["ash/shop", "birch/shop", "cedar/shop", "dogwood/shop"];
/// May write to each of them.
pub(crate) const MAINTAINER: &str = "dana";

const SOONEST_LOOK: Duration = Duration::from_millis(100);
const LATEST_LOOK: Duration = Duration::from_secs(2);

pub struct Options {
    /// The `conclave` to try.
    pub binary: PathBuf,
    pub seed: u64,
    /// Reviews a second.
    pub rate: u32,
    /// Changes under way at once. Without a limit, a slow machine falls ever further behind.
    pub most_open: usize,
    /// Once nothing has ended for this long, what is left counts as lost.
    pub patience: Duration,
    /// A folder for the roles' logs.
    pub logs: PathBuf,
}

pub(crate) struct Site<'a> {
    pub options: &'a Options,
    pub fleet: Fleet,
    pub api: Api,
    pub github: GithubStandin,
    pub repositories: HashMap<&'static str, GitRepo>,
    pub model: Model,
    /// What is known so far. The forge and the model are read at the end.
    pub record: Shared<Record>,
    started: Instant,
    last_progress: Shared<Instant>,
}

/// A lock that outlives a panic, so that the first one is what a failed run shows.
#[derive(Default)]
pub(crate) struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Site<'a> {
    /// Returns once every role is ready.
    pub(crate) fn start(options: &'a Options, binary: &Path) -> Self {
        let (github, model) = (GithubStandin::start(), Model::start());
        let mut repositories = HashMap::new();
        for (installation, repository) in (1..).zip(TENANTS) {
            repositories.insert(repository, github.repository(repository, installation));
            github.grant_write(repository, MAINTAINER);
        }
        let fleet = Fleet::start(binary, &options.logs, &github, &model.server);
        let site = Self {
            options,
            api: Api::new(&fleet),
            fleet,
            github,
            repositories,
            model,
            record: Shared::new(Record { seed: options.seed, ..Record::default() }),
            started: Instant::now(),
            last_progress: Shared::new(Instant::now()),
        };
        site.await_fleet();
        site
    }

    pub(crate) fn await_fleet(&self) {
        for member in self.fleet.members() {
            let is_ready = self.until(|| member.has_ended() || self.api.is_ready(&member.http));
            let log = member.log();
            assert!(is_ready && !member.has_ended(), "a role is not ready: see {}", log.display());
        }
    }

    /// Milliseconds since the run began.
    pub(crate) fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// Records a fault. `strike` says whether it met anything.
    pub(crate) fn note(&self, kind: impl ToString, strike: impl FnOnce() -> bool) {
        let (began, has_hit) = (self.now(), strike());
        let blow = Blow { kind: kind.to_string(), during: began..self.now(), has_hit };
        self.record.lock().faults.push(blow);
    }

    pub(crate) fn made_progress(&self) {
        *self.last_progress.lock() = Instant::now();
    }

    pub(crate) fn is_stuck(&self) -> bool {
        self.last_progress.lock().elapsed() > self.options.patience
    }

    /// Tries until it gets something, or the whole run is stuck.
    pub(crate) fn get<T>(&self, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        let began = Instant::now();
        loop {
            match attempt() {
                // Hundreds may wait, and their looks must not slow down the fleet that they wait for.
                None if !self.is_stuck() => {
                    sleep((began.elapsed() / 8).clamp(SOONEST_LOOK, LATEST_LOOK))
                }
                outcome => return outcome,
            }
        }
    }

    pub(crate) fn until(&self, mut is_so: impl FnMut() -> bool) -> bool {
        self.get(|| is_so().then_some(())).is_some()
    }
}
