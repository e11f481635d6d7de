//! A strict GitHub that keeps state. Its API is under `/api/v3` and git beside it, as on Enterprise Server.

mod apps;
mod browsing;
mod checks;
mod comments;
mod description;
mod diff;
mod dispatches;
mod fault;
mod graphql;
mod http;
mod pulls;
mod reviews;
mod server;
mod talk;
mod webhook;
mod world;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tempfile::TempDir;

pub use self::checks::{CheckRun, CommitStatus};
pub use self::comments::{Comment, Thread};
pub use self::fault::Fault;
pub use self::http::Request;
pub use self::pulls::PullRequest;
pub use self::reviews::{Review, ReviewComment};
pub use self::webhook::{SignedWebhook, Webhook};
use self::world::{Repository, Shared};
use crate::GitRepo;
use crate::loopback::Loopback;

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(60);

/// Serves on a loopback port, from a thread of its own, until it is dropped.
///
/// Every repository is private. Nothing here sends a webhook by itself: a test makes one and sends it.
pub struct GithubStandin {
    loopback: Loopback,
    shared: Arc<Shared>,
    root: TempDir,
}

/// Addresses and credentials.
impl GithubStandin {
    pub fn start() -> Self {
        description::load();
        let root = tempfile::tempdir().expect("a temporary folder");
        let shared = Arc::new(Shared::default());
        let loopback = Loopback::serve(server::router(root.path(), &shared));
        shared.lock().web_url = loopback.url();
        Self { loopback, shared, root }
    }

    pub fn api_url(&self) -> String {
        format!("{}{}", self.web_url(), server::API_PREFIX)
    }

    pub fn web_url(&self) -> String {
        self.loopback.url()
    }

    pub fn app_id(&self) -> u64 {
        apps::APP_ID
    }

    /// In PKCS #1 PEM, as GitHub hands it out.
    pub fn app_key(&self) -> &'static str {
        apps::private_key()
    }

    /// The login that the App posts under.
    pub fn app_login(&self) -> &'static str {
        apps::APP_LOGIN
    }

    /// A person's token, good for every repository.
    pub fn user_token(&self, login: &str) -> String {
        self.shared.lock().issue_user_token(login)
    }

    /// An installation's token without its App's key, as a workflow is given.
    pub fn installation_token(&self, installation: u64) -> String {
        self.shared.lock().issue_installation_token(installation, None).0
    }

    /// Every token that was ever issued.
    pub fn tokens(&self) -> Vec<String> {
        self.shared.lock().tokens.keys().cloned().collect()
    }

    /// Ends the installation tokens issued so far, ahead of the time that they were promised for.
    pub fn expire_tokens(&self) {
        for token in self.shared.lock().tokens.values_mut() {
            token.expires = token.expires.map(|_| Timestamp::UNIX_EPOCH);
        }
    }

    /// For the installation tokens issued from now on, in place of an hour.
    pub fn set_token_lifetime(&self, lifetime: Duration) {
        self.shared.lock().token_lifetime = Some(lifetime);
    }
}

/// What people do.
impl GithubStandin {
    /// Creates `owner/name`, with `main` checked out. What is committed there is served at once.
    pub fn repository(&self, name: &str, installation: u64) -> GitRepo {
        let git = GitRepo::create(&self.root.path().join(name));
        let mut world = self.shared.lock();
        let repository = Repository::new(world.next_id(), name, installation, git.clone());
        world.repositories.insert(name.to_lowercase(), repository);
        git
    }

    /// Commits what `change` writes on a new branch from `main`, and returns the pull request's number.
    pub fn open_pull_request(&self, repo: &str, change: impl FnOnce(&GitRepo)) -> u64 {
        self.shared.lock().named(repo).open(false, change)
    }

    /// For a commit that is there already.
    pub fn open_at(&self, repo: &str, head: &str) -> u64 {
        self.shared.lock().named(repo).open_at(false, head.into())
    }

    /// The repository has its commits under `refs/pull/N/head` alone, and the fork is already deleted.
    pub fn open_from_fork(&self, repo: &str, change: impl FnOnce(&GitRepo)) -> u64 {
        self.shared.lock().named(repo).open(true, change)
    }

    /// Commits what `change` writes on top of the head, and returns the new head.
    pub fn push(&self, repo: &str, number: u64, change: impl FnOnce(&GitRepo)) -> String {
        let parent = self.pull_request(repo, number).head;
        let head = self.shared.lock().named(repo).commit_on(&parent, change);
        self.force_push(repo, number, &head);
        head
    }

    pub fn force_push(&self, repo: &str, number: u64, head: &str) {
        self.shared.lock().named(repo).move_head(number, head);
    }

    /// Changes what the API shows, and no ref.
    pub fn edit(&self, repo: &str, number: u64, edit: impl FnOnce(&mut PullRequest)) {
        edit(self.shared.lock().named(repo).touch(number));
    }

    /// Adds a pull request like this one, closed just now without a merge. It costs no commit.
    pub fn copy_as_closed(&self, repo: &str, original: u64) {
        let mut world = self.shared.lock();
        let repository = world.named(repo);
        let (number, original) = (repository.next_number(), repository.pulls[&original].clone());
        let updated = Timestamp::now();
        repository.pulls.insert(
            number,
            PullRequest { number, open: false, merged: false, updated, ..original },
        );
    }

    /// Returns its number.
    pub fn open_issue(&self, repo: &str, title: &str, body: &str) -> u64 {
        let mut world = self.shared.lock();
        let repository = world.named(repo);
        let number = repository.next_number();
        repository.issues.insert(number, (title.into(), body.into()));
        number
    }

    /// Another App's check run, which is still in progress if it has no conclusion.
    pub fn add_check(
        &self,
        repo: &str,
        head: &str,
        name: &str,
        conclusion: Option<&str>,
        title: &str,
    ) {
        let mut world = self.shared.lock();
        let run = CheckRun::foreign(world.next_id(), head, name, conclusion, title);
        world.named(repo).checks.push(run);
    }

    pub fn add_status(&self, repo: &str, status: CommitStatus) {
        self.shared.lock().named(repo).statuses.push(status);
    }

    /// A review of the head, in a state such as `PENDING` or `CHANGES_REQUESTED`. Returns its id.
    pub fn add_review(&self, repo: &str, number: u64, login: &str, state: &str, body: &str) -> u64 {
        let commit = self.pull_request(repo, number).head;
        let mut world = self.shared.lock();
        let id = world.next_id();
        let (login, state, body) = (login.into(), state.into(), body.into());
        let review = Review { id, number, login, state, body, commit, ..Review::default() };
        world.named(repo).reviews.push(review);
        id
    }

    /// As a maintainer may, with anyone's review.
    pub fn rewrite_review(&self, repo: &str, id: u64, body: &str) {
        let mut world = self.shared.lock();
        let review = world.named(repo).reviews.iter_mut().find(|review| review.id == id);
        review.expect("such a review").body = body.into();
    }

    /// Queues the pull requests for `main`, each on the one before. Returns the last commit, and its webhook.
    pub fn merge_group(&self, repo: &str, numbers: &[u64]) -> (String, Webhook) {
        webhook::merge_group(&mut self.shared.lock(), repo, numbers)
    }

    /// An event about the pull request as it is now: `pull_request`, or `check_run` or `check_suite` for its head.
    pub fn webhook(&self, event: &str, action: &str, repo: &str, number: u64) -> Webhook {
        webhook::about(&mut self.shared.lock(), event, action, repo, number)
    }
}

/// What goes wrong.
impl GithubStandin {
    /// Of the faults that match a request, the oldest applies.
    pub fn inject(&self, fault: Fault) {
        self.shared.lock().faults.push(fault);
    }

    pub fn clear_faults(&self) {
        self.shared.lock().faults.clear();
    }

    /// Answers every fetch with a 503 while it is set.
    pub fn set_git_unavailable(&self, is_unavailable: bool) {
        self.shared.lock().is_git_unavailable = is_unavailable;
    }

    /// Treats these comments as off the diff.
    pub fn refuse_comment(&self, predicate: impl Fn(&ReviewComment) -> bool + Send + 'static) {
        self.shared.lock().refused_comments.push(Box::new(predicate));
    }

    /// Shows the App, or one installation, without a permission or an event of the manifest's. No call is refused for it.
    pub fn withhold(&self, installation: Option<u64>, name: &str) {
        self.shared.lock().withheld.push((installation, name.into()));
    }

    /// Shows the installation as suspended.
    pub fn suspend(&self, installation: u64) {
        self.shared.lock().suspended.push(installation);
    }

    /// Shows the person's tokens as classic ones, with scopes such as `repo, gist`.
    pub fn set_scopes(&self, login: &str, scopes: &str) {
        self.shared.lock().scopes.insert(login.into(), scopes.into());
    }

    /// As on a protected branch that lists who may dismiss.
    pub fn forbid_dismissal(&self) {
        self.shared.lock().is_dismissal_forbidden = true;
    }
}

/// What has happened.
impl GithubStandin {
    pub fn pull_request(&self, repo: &str, number: u64) -> PullRequest {
        self.shared.lock().named(repo).pulls[&number].clone()
    }

    /// Everyone's, oldest first, the pending ones too, but not the empty ones that carry replies.
    pub fn reviews(&self, repo: &str, number: u64) -> Vec<Review> {
        let mut world = self.shared.lock();
        world.named(repo).reviews.iter().filter(|it| it.number == number).cloned().collect()
    }

    /// The App's own check runs on a commit, oldest first.
    pub fn checks(&self, head: &str) -> Vec<CheckRun> {
        let world = self.shared.lock();
        let all = world.repositories.values().flat_map(|it| &it.checks);
        all.filter(|it| it.head == head && it.app == apps::APP_ID).cloned().collect()
    }

    /// Oldest first. The last of a context is the one that counts.
    pub fn statuses(&self, head: &str) -> Vec<CommitStatus> {
        let world = self.shared.lock();
        let all = world.repositories.values().flat_map(|it| &it.statuses);
        all.filter(|it| it.head == head).cloned().collect()
    }

    /// The API's, in order of arrival, the refused ones too.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.lock().requests.clone()
    }

    /// Copies only those that are wanted, for a long run.
    pub fn requests_where(&self, is_wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.shared.lock().requests.iter().filter(|it| is_wanted(it)).cloned().collect()
    }

    /// The requests that broke GitHub's description of its API, or came during a rate limit.
    pub fn violations(&self) -> Vec<String> {
        self.shared.lock().violations.clone()
    }

    /// Blocks until `condition` holds, asking again after every request, and panics if it never does.
    #[track_caller]
    pub fn wait_for(&self, condition: impl Fn() -> bool) {
        if !self.shared.wait(DEADLINE, condition) {
            let requests = Vec::from_iter(self.requests().iter().map(Request::to_string));
            panic!("gave up waiting, after {requests:#?} and {:#?}", self.violations());
        }
    }

    /// Blocks until a fault's gate is holding a request, and returns it.
    #[track_caller]
    pub fn wait_until_held(&self) -> Request {
        let held = || self.requests().into_iter().find(|it| it.is_held);
        self.wait_for(|| held().is_some());
        held().expect("only the test opens the gate")
    }
}
