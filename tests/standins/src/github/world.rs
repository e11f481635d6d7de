//! All that the stand-in knows, behind one lock.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::apps::Token;
use super::fault::{Fault, Limit};
use super::http::{Answer, Call, Request};
use super::{CheckRun, Comment, CommitStatus, PullRequest, Review, ReviewComment, Thread};
use crate::GitRepo;

/// Real ids no longer fit 32 bits.
const FIRST_ID: u64 = 5_000_000_000;

#[derive(Default)]
pub(super) struct Shared {
    world: Mutex<World>,
    changed: Condvar,
}

type Predicate = Box<dyn Fn(&ReviewComment) -> bool + Send>;

#[derive(Default)]
pub(super) struct World {
    pub web_url: String,
    /// By name, in lower case.
    pub repositories: BTreeMap<String, Repository>,
    pub tokens: HashMap<String, Token>,
    pub token_lifetime: Option<Duration>,
    pub faults: Vec<Fault>,
    /// By lane.
    pub limits: HashMap<String, Limit>,
    pub refused_comments: Vec<Predicate>,
    pub is_dismissal_forbidden: bool,
    pub is_git_unavailable: bool,
    pub may_write_contents: bool,
    /// The manifest's permissions and events that the App lacks, or with its number an installation.
    pub withheld: Vec<(Option<u64>, String)>,
    pub suspended: Vec<u64>,
    /// Of a classic token, by login. Other people's tokens are fine-grained.
    pub scopes: HashMap<String, String>,
    /// Each a team, as `ORG/SLUG`, and the login of one of its members.
    pub memberships: Vec<(String, String)>,
    pub requests: Vec<Request>,
    pub violations: Vec<String>,
    ids: u64,
    changes: u64,
}

pub(super) struct Repository {
    pub id: u64,
    pub name: String,
    pub installation: u64,
    pub git: GitRepo,
    pub pulls: BTreeMap<u64, PullRequest>,
    /// Title and body.
    pub issues: BTreeMap<u64, (String, String)>,
    pub reviews: Vec<Review>,
    /// Those beside the diff.
    pub comments: Vec<Comment>,
    pub threads: Vec<Thread>,
    /// Each a pull request's number and a body.
    pub notifications: Vec<(u64, String)>,
    /// Logins, in lower case.
    pub writers: HashSet<String>,
    pub admins: HashSet<String>,
    pub checks: Vec<CheckRun>,
    pub statuses: Vec<CommitStatus>,
    /// By git's arguments.
    answers: RefCell<HashMap<String, String>>,
}

impl Shared {
    pub(super) fn lock(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the world, and wakes those who wait.
    pub(super) fn change<T>(&self, change: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.lock();
        world.changes += 1;
        self.changed.notify_all();
        change(&mut world)
    }

    /// Whether `condition` came true in time. It is asked without the lock, so that it may look at the world.
    pub(super) fn wait(&self, patience: Duration, condition: impl Fn() -> bool) -> bool {
        let deadline = Instant::now() + patience;
        loop {
            let seen = self.lock().changes;
            if condition() {
                return true;
            }
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { return false };
            drop(self.changed.wait_timeout_while(self.lock(), left, |it| it.changes == seen));
        }
    }
}

impl World {
    pub(super) fn next_id(&mut self) -> u64 {
        self.ids += 1;
        FIRST_ID + self.ids
    }

    /// The repository that a test names.
    pub(super) fn named(&mut self, name: &str) -> &mut Repository {
        self.repositories.get_mut(&name.to_lowercase()).expect("the test created this repository")
    }

    /// The repository in a request's path. One that the caller may not see does not exist.
    pub(super) fn addressed(&mut self, call: &Call) -> Result<&mut Repository, Answer> {
        let found = self.repositories.get_mut(&call.repository());
        found.filter(|it| call.caller.may_see(it)).ok_or_else(Answer::not_found)
    }
}

impl Repository {
    pub(super) fn new(id: u64, name: &str, installation: u64, git: GitRepo) -> Self {
        Self {
            id,
            name: name.into(),
            installation,
            git,
            pulls: BTreeMap::new(),
            issues: BTreeMap::new(),
            reviews: Vec::new(),
            comments: Vec::new(),
            threads: Vec::new(),
            notifications: Vec::new(),
            writers: HashSet::new(),
            admins: HashSet::new(),
            checks: Vec::new(),
            statuses: Vec::new(),
            answers: RefCell::default(),
        }
    }

    /// Issues and pull requests share their numbers.
    pub(super) fn next_number(&self) -> u64 {
        (self.pulls.len() + self.issues.len()) as u64 + 1
    }

    pub(super) fn owner(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// The commit that a branch or an id names.
    pub(super) fn resolve(&self, revision: &str) -> Option<String> {
        let branch =
            std::fs::read_to_string(self.git.path().join(format!(".git/refs/heads/{revision}")));
        let revision = branch.as_deref().map_or(revision, str::trim);
        let args = ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        let is_id = revision.len() == 40 && revision.bytes().all(|it| it.is_ascii_hexdigit());
        let found = if is_id { self.recall(&args) } else { self.git.try_git(&args) };
        found.ok().map(|id| id.trim().to_owned())
    }

    /// For a question about commits named by their ids. Git is asked once, since every request waits for it.
    pub(super) fn recall(&self, args: &[&str]) -> Result<String, String> {
        let (key, mut answers) = (args.join(" "), self.answers.borrow_mut());
        if !answers.contains_key(&key) {
            answers.insert(key.clone(), self.git.try_git(args)?);
        }
        Ok(answers[&key].clone())
    }

    /// Runs `work` with `start` checked out, and then goes back to where the test was.
    pub(super) fn detached<T>(&self, start: &str, work: impl FnOnce(&GitRepo) -> T) -> T {
        self.git.git(&["checkout", "--detach", start]);
        let outcome = work(&self.git);
        self.git.git(&["checkout", "-"]);
        outcome
    }

    pub(super) fn api_url(&self, web_url: &str) -> String {
        format!("{web_url}{}/repos/{}", super::server::API_PREFIX, self.name)
    }

    pub(super) fn json(&self, web_url: &str) -> Value {
        json!({
            "id": self.id,
            "name": self.name.rsplit('/').next(),
            "full_name": self.name,
            "owner": { "login": self.owner() },
            "private": true,
            "default_branch": "main",
            "url": self.api_url(web_url),
            "html_url": format!("{web_url}/{}", self.name),
            "clone_url": format!("{web_url}/{}.git", self.name),
        })
    }
}
