//! An organisation on GitHub with the App installed, and a `conclave serve` for it.

use std::ops::Deref;

pub(super) use conclave_standins::{Call, Fault, Gate, GitRepo, Reply, Review};
use conclave_standins::{GithubStandin, Webhook, free_port};
use sqlx::{Connection, SqliteConnection};

pub(super) use crate::support::process::{Process, eventually};
pub(super) use crate::support::*;

pub(crate) const REPO: &str = "acme/shop";
pub(super) const SECRET: &str = "a secret of the test's";
pub(super) const ENFORCE: (&str, &str) = ("CONCLAVE_MODE", "enforce");
pub(super) const ADVISORY: (&str, &str) = ("CONCLAVE_MODE", "advisory");

/// What the service has yet to do by itself. A search for missed events, and a look at a merge queue, always come again.
pub(crate) const WORK_LEFT: &str = "SELECT (SELECT COUNT(*) FROM reviews WHERE ended_at IS NULL AND state <> 'held')
    + (SELECT COUNT(*) FROM errands WHERE kind <> 'catch-up' AND NOT (kind = 'merge-group' AND mark > 0))";

pub(crate) struct Organisation(GithubStandin);

pub(super) struct Site {
    pub serve: Process,
    pub github: Organisation,
    pub world: World,
    /// That of [`REPO`].
    pub git: GitRepo,
}

impl Organisation {
    pub(crate) fn start() -> Self {
        Self(GithubStandin::start())
    }

    /// For a gateway or an aggregator.
    pub(crate) fn settings(&self) -> Vec<(&'static str, String)> {
        vec![
            ("CONCLAVE_GITHUB_URL", self.api_url()),
            ("CONCLAVE_GITHUB_APP_ID", self.app_id().to_string()),
            ("CONCLAVE_GITHUB_APP_KEY", self.app_key().into()),
            ("CONCLAVE_WEBHOOK_SECRET", SECRET.into()),
            ("CONCLAVE_GITHUB_WRITE_GAP", "1ms".into()),
            ("CONCLAVE_PUSH_SETTLE", "1ms".into()),
        ]
    }

    /// Sends the event for a pull request as it is now.
    #[track_caller]
    pub(crate) fn tell(&self, gateway: &Process, action: &str, repo: &str, number: u64) {
        assert_eq!(send(&self.webhook("pull_request", action, repo, number), gateway), 202);
    }

    /// The App's reviews, none of which may be left pending.
    #[track_caller]
    pub(crate) fn posted(&self, repo: &str, number: u64) -> Vec<Review> {
        let mut reviews = self.reviews(repo, number);
        reviews.retain(|review| review.login == self.app_login());
        assert!(!reviews.iter().any(Review::is_pending), "{repo}: {reviews:#?}");
        reviews
    }

    /// What branch protection sees on a commit: the newest run's conclusion, `pending` or `none`.
    pub(super) fn check(&self, head: &str) -> String {
        let newest = self.checks(head).pop();
        newest.map_or("none".into(), |run| run.conclusion.unwrap_or("pending".into()))
    }

    pub(super) fn count(&self, method: &str, route: &str) -> usize {
        self.requests().iter().filter(|request| request.is(method, route)).count()
    }
}

impl Deref for Organisation {
    type Target = GithubStandin;

    fn deref(&self) -> &GithubStandin {
        &self.0
    }
}

impl Site {
    /// With a model that finds the bug.
    pub(super) fn start(settings: &[(&str, &str)]) -> Self {
        Self::with_model(finds_the_bug, settings)
    }

    /// The same, once the gate is open.
    pub(super) fn held_by(gate: &Gate, settings: &[(&str, &str)]) -> Self {
        let gate = gate.clone();
        Self::with_model(move |call| finds_the_bug(call).held_by(&gate), settings)
    }

    pub(super) fn with_model(
        script: impl Fn(&Call) -> Reply + Send + Sync + 'static,
        settings: &[(&str, &str)],
    ) -> Self {
        let github = Organisation::start();
        let mut all = github.settings();
        all.extend(settings.iter().map(|(name, value)| (*name, (*value).to_owned())));
        Self::on(github, World::new(script), all)
    }

    pub(super) fn on(github: Organisation, world: World, settings: Vec<(&str, String)>) -> Self {
        let git = github.repository(REPO, 7);
        let mut command = world.command(&["serve"]);
        command.env("CONCLAVE_GRPC", format!("127.0.0.1:{}", free_port()));
        command.envs(settings);
        let mut serve = Process::start(command);
        serve.ready();
        Self { serve, github, world, git }
    }

    /// Opens a pull request, sends its event, and returns its number.
    #[track_caller]
    pub(super) fn open(&self, change: impl FnOnce(&GitRepo)) -> u64 {
        let number = self.github.open_pull_request(REPO, change);
        self.tell("opened", number);
        number
    }

    /// Pushes, sends the event, and returns the new head.
    #[track_caller]
    pub(super) fn push(&self, number: u64, change: impl FnOnce(&GitRepo)) -> String {
        let head = self.github.push(REPO, number, change);
        self.tell("synchronize", number);
        head
    }

    #[track_caller]
    pub(super) fn tell(&self, action: &str, number: u64) {
        self.github.tell(&self.serve, action, REPO, number);
    }

    pub(super) fn head(&self, number: u64) -> String {
        self.github.pull_request(REPO, number).head
    }

    /// Waits until the service has nothing left to do, so that what is not on GitHub by then never will be.
    #[track_caller]
    pub(super) fn settle(&self) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let database = self.world.path("home/conclave.db");
        let store = runtime.block_on(SqliteConnection::connect(database.to_str().unwrap()));
        let mut store = store.unwrap();
        eventually("the service is idle", || {
            let left = sqlx::query_scalar::<_, i64>(WORK_LEFT).fetch_one(&mut store);
            runtime.block_on(left).unwrap() == 0
        });
        assert_eq!(self.github.violations(), [""; 0]);
    }

    /// The App's reviews, once the service has settled.
    #[track_caller]
    pub(super) fn reviews(&self, number: u64) -> Vec<Review> {
        self.settle();
        self.github.posted(REPO, number)
    }

    #[track_caller]
    pub(super) fn states(&self, number: u64) -> Vec<String> {
        self.reviews(number).into_iter().map(|review| review.state).collect()
    }

    /// The only review, which must be of the head.
    #[track_caller]
    pub(super) fn only_review(&self, number: u64) -> Review {
        let [review] = self.reviews(number).try_into().unwrap();
        assert_eq!(review.commit, self.head(number));
        review
    }

    /// How many reviews have called the model. None may have paid twice for a pass.
    #[track_caller]
    pub(super) fn paid_reviews(&self) -> usize {
        let calls = self.world.model.calls();
        assert!(calls.iter().all(|call| call.nth == 0));
        std::collections::HashSet::<&str>::from_iter(calls.iter().map(|it| &*it.review)).len()
    }
}

#[track_caller]
pub(super) fn send(webhook: &Webhook, gateway: &Process) -> u16 {
    webhook.send(&gateway.url("/webhooks/github"), SECRET)
}

/// Reports a blocker for [`buggy`], and nothing for anything else.
pub(super) fn finds_the_bug(call: &Call) -> Reply {
    match call.pass == "correctness" && call.prompt.contains("range(1, len(items))") {
        true => Reply::findings(vec![off_by_one("blocker")]),
        false if call.pass == "verify" => conclave_standins::default_script(call),
        false => Reply::clean(),
    }
}

pub(super) fn buggy(git: &GitRepo) {
    git.write("src/cart.py", CART);
}

pub(super) fn fixed(git: &GitRepo) {
    git.write("src/cart.py", CART.replace("range(1, ", "range("));
}
