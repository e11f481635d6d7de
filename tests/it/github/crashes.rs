//! A fleet posts once, whichever of its processes dies, stalls or hears the same event.

use nix::sys::signal::Signal;
use sqlx::Row;

use super::site::*;
use super::threads::EDIT;
use crate::support::fleet::Fleet;
use crate::support::rewording::is_outdated;

const PULL: &str = "/pulls/{pull_number}";
const ONE_PASS: &str = "passes: {architecture: false, security: false, conventions: false}";
const LEASE: [(&str, &str); 1] = [("CONCLAVE_JOB_LEASE", "2s")];
const CHECK_RUN: &str = "/check-runs/{check_run_id}";

/// Every request that an aggregator makes for a review, and how many of its kind come before it.
const STEPS: [(&str, &str, usize); 11] = [
    ("POST", "/check-runs", 0),
    ("GET", "/reviews", 0),
    ("GET", "/pulls/{pull_number}/comments", 0),
    ("GET", PULL, 1),
    ("PUT", "/dismissals", 0),
    ("POST", "/reviews", 0),
    ("GET", "/reviews/{review_id}/comments", 0),
    ("POST", "/events", 0),
    ("GET", PULL, 2),
    (EDIT.0, EDIT.1, 0),
    ("PATCH", CHECK_RUN, 0),
];

struct Service {
    fleet: Fleet,
    github: Organisation,
}

impl Service {
    fn new(model: &Gate) -> Self {
        let model = model.clone();
        let world = World::new(move |call| finds_the_bug(call).held_by(&model));
        let settings =
            [ENFORCE, ("CONCLAVE_MAX_ATTEMPTS", "10"), ("CONCLAVE_DRAIN_TIMEOUT", "10m")];
        Self { fleet: Fleet::new(world, &settings), github: Organisation::start() }
    }

    fn start(&self, role: &str, more: &[(&str, &str)]) -> Process {
        let settings = self.github.settings();
        let settings = settings.iter().map(|(name, value)| (*name, value.as_str()));
        let settings = settings.filter(|_| role != "worker").chain(more.iter().copied());
        self.fleet.start(role, &Vec::from_iter(settings))
    }

    /// Outside any transaction, which the database would take half a minute to end.
    fn pause(&self, process: &Process) {
        let open = "SELECT 1 FROM pg_stat_activity
                    WHERE xact_start IS NOT NULL AND backend_type = 'client backend' AND pid <> pg_backend_pid()";
        eventually("it is paused", || {
            process.signal(Signal::SIGSTOP);
            let holds_nothing = self.fleet.sql().run(open).is_empty();
            if !holds_nothing {
                process.signal(Signal::SIGCONT);
            }
            holds_nothing
        });
    }

    #[track_caller]
    fn settle(&self) {
        let mut store = self.fleet.sql();
        eventually("the fleet is idle", || store.run(WORK_LEFT)[0].get::<i64, _>(0) == 0);
        assert_eq!(self.github.violations(), [""; 0]);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mishap {
    Killed,
    /// Until another aggregator has done its work.
    Paused,
}

/// One aggregator is brought to every step at once, each in a repository of its own: before and after
/// each write takes effect, and after each read. There it meets its mishap.
fn posts_once(mishap: Mishap, is_pushed_to: bool) {
    let (model, steps) = (Gate::new(), Gate::new());
    let service = Service::new(&model);
    let github = &service.github;
    let (gateway, _worker) = (service.start("gateway", &[]), service.start("worker", &[]));
    let mut first = service.start("aggregator", &LEASE);

    let mut repos = Vec::new();
    for (step, (method, route, earlier)) in STEPS.into_iter().enumerate() {
        let fault = Fault::on(method, route).skip(earlier).held_by(&steps);
        let before = (method != "GET").then(|| ("before", fault.clone()));
        // A pause may outlast the request's time limit.
        let is_creation = (method, route) == ("POST", "/reviews");
        let unanswered = is_creation.then(|| ("unanswered", fault.clone().unanswered()));
        let after = [("after", fault.after_effect())];
        for (when, fault) in before.into_iter().chain(unanswered).chain(after) {
            let repo = format!("acme/{when}-step-{step}");
            github.repository(&repo, 7).write(".conclave.yml", ONE_PASS).commit("Add settings");
            github.open_pull_request(&repo, buggy);
            github.add_review(
                &repo,
                1,
                github.app_login(),
                "APPROVED",
                "<!-- conclave:review 0/0 -->",
            );
            github.inject(fault.within(&repo));
            github.tell(&gateway, "opened", &repo, 1);
            repos.push(repo);
        }
    }
    github.wait_for(|| github.count("POST", "/check-runs") >= repos.len());
    model.open();
    github.wait_for(|| github.requests().iter().filter(|it| it.is_held).count() == repos.len());

    match mishap {
        Mishap::Killed => first.kill(),
        Mishap::Paused => service.pause(&first),
    }
    for repo in repos.iter().filter(|_| is_pushed_to) {
        github.push(repo, 1, fixed);
        github.tell(&gateway, "synchronize", repo, 1);
    }
    let _second = service.start("aggregator", &LEASE);
    service.settle();
    if mishap == Mishap::Paused {
        steps.open();
        first.signal(Signal::SIGCONT);
        // It ends only when it has finished what it had in hand.
        first.signal(Signal::SIGTERM);
        assert_eq!(first.wait(), Some(0));
        service.settle();
    }

    let (state, comments, check) = if is_pushed_to {
        ("COMMENTED", 0, "success")
    } else {
        ("CHANGES_REQUESTED", 1, "failure")
    };
    for repo in &repos {
        let (head, mut reviews) = (github.pull_request(repo, 1).head, github.posted(repo, 1));
        let last = reviews.pop().unwrap();
        assert_eq!(
            (&last.commit, &*last.state, last.comments.len()),
            (&head, state, comments),
            "{repo}"
        );
        // The approval from before is no stale verdict once the head is clean.
        let mut overruled = reviews.iter().skip(usize::from(is_pushed_to));
        assert!(overruled.all(|it| it.state == "DISMISSED"), "{repo}: {reviews:#?}");
        assert!(reviews.len() <= 1 + usize::from(is_pushed_to), "{repo}: {reviews:#?}");
        assert!(reviews.iter().all(|it| is_outdated(&it.body)), "{repo}: {reviews:#?}");
        assert!(!is_outdated(&last.body), "{repo}: {last:#?}");
        assert_eq!(github.check(&head), check, "{repo}");
        let runs = [github.checks(&reviews[0].commit), github.checks(&head)].concat();
        assert!(runs.iter().all(|run| run.conclusion.is_some()), "{repo}: {runs:#?}");
    }
}

#[test]
fn an_aggregator_killed_at_any_step_leaves_one_review() {
    posts_once(Mishap::Killed, false);
}

#[test]
fn an_aggregator_killed_at_any_step_before_a_push_leaves_no_stale_verdict() {
    posts_once(Mishap::Killed, true);
}

#[test]
fn an_aggregator_paused_at_any_step_leaves_one_review() {
    posts_once(Mishap::Paused, false);
}

#[test]
fn an_aggregator_paused_at_any_step_across_a_push_leaves_no_stale_verdict() {
    posts_once(Mishap::Paused, true);
}

/// A fleet whose one aggregator waits for the forge to take this request.
struct Stalled {
    aggregator: Process,
    release: Gate,
    _others: [Process; 2],
    service: Service,
}

impl Stalled {
    fn at(method: &str, route: &str) -> Self {
        let (model, release) = (Gate::new(), Gate::new());
        let service = Service::new(&model);
        let _others = ["gateway", "worker"].map(|role| service.start(role, &[]));
        let aggregator = service.start("aggregator", &LEASE);
        let github = &service.github;
        github.repository(REPO, 7).write(".conclave.yml", ONE_PASS).commit("Add settings");
        github.open_pull_request(REPO, buggy);
        github.inject(Fault::on(method, route).held_by(&release));
        github.tell(&_others[0], "opened", REPO, 1);
        // Only a check that is written before the model has answered is sure to be a pending one.
        if route == "/check-runs" {
            github.wait_until_held();
        }
        model.open();
        github.wait_until_held();
        Self { aggregator, release, _others, service }
    }

    /// Another does its work, and then it wakes to find the store gone. Returns the other.
    fn overtake(&mut self, warning: &str) -> Process {
        self.service.pause(&self.aggregator);
        let other = self.service.start("aggregator", &LEASE);
        self.service.settle();
        self.service.fleet.postgres.kill();
        self.release.open();
        self.aggregator.signal(Signal::SIGCONT);
        eventually("it has met the outage", || self.aggregator.log().contains(warning));
        other
    }
}

#[test]
fn an_overtaken_aggregator_deletes_its_pending_review_though_the_store_and_the_forge_fail() {
    let mut stalled = Stalled::at("POST", "/reviews");
    stalled.service.github.inject(Fault::on("DELETE", "/reviews/{review_id}").answer(503));
    let _other = stalled.overtake("may be left over");
    let Service { fleet, github } = &mut stalled.service;
    let states = || Vec::from_iter(github.reviews(REPO, 1).into_iter().map(|it| it.state));
    assert_eq!(states(), ["CHANGES_REQUESTED", "PENDING"]);
    fleet.postgres.restart();
    github.wait_for(|| states() == ["CHANGES_REQUESTED"]);
}

#[test]
fn a_late_check_that_hides_the_verdict_is_mended_though_the_store_fails() {
    let mut stalled = Stalled::at("POST", "/check-runs");
    let _other = stalled.overtake("a newer check may be covered");
    let Service { fleet, github } = &mut stalled.service;
    let head = github.pull_request(REPO, 1).head;
    assert_eq!(github.check(&head), "pending");
    fleet.postgres.restart();
    github.wait_for(|| github.check(&head) == "failure");
}

#[test]
fn a_stopped_aggregator_has_the_whole_drain_for_the_post_in_hand() {
    let Stalled { mut aggregator, release, _others, service } = Stalled::at("POST", "/events");
    let mut store = service.fleet.sql();
    let lease = "SELECT lease_until FROM errands WHERE kind = 'post'";
    let mut lease_until = || store.run(lease)[0].get::<i64, _>(0);
    aggregator.signal(Signal::SIGTERM);
    let at_the_signal = lease_until();
    eventually("it has outlasted the grace for a stop", || lease_until() > at_the_signal + 6_000);
    let statuses = ["/healthz", "/readyz"].map(|path| aggregator.get(path).map(|(it, _)| it));
    assert_eq!(statuses, [Some(200), Some(503)]);
    release.open();
    assert_eq!(aggregator.wait(), Some(0));
    assert_eq!(service.github.posted(REPO, 1).len(), 1);
}

#[test]
fn an_edit_or_a_reply_by_a_paused_aggregator_leaves_the_newest_summary_and_one_answer() {
    let (model, late) = (Gate::new(), Gate::new());
    model.open();
    let service = Service::new(&model);
    let github = &service.github;
    let advisory = [ADVISORY, LEASE[0]];
    let (gateway, _worker) = (service.start("gateway", &[ADVISORY]), service.start("worker", &[]));
    let mut first = service.start("aggregator", &advisory);
    let steps = [("acme/edit", EDIT), ("acme/reply", ("POST", "/replies"))];
    let push = |change: fn(&GitRepo)| {
        for (repo, _) in steps {
            github.push(repo, 1, change);
            github.tell(&gateway, "synchronize", repo, 1);
        }
    };
    for (repo, (method, route)) in steps {
        github.repository(repo, 7).write(".conclave.yml", ONE_PASS).commit("Add settings");
        github.open_pull_request(repo, buggy);
        github.inject(Fault::on(method, route).held_by(&late).within(repo));
        github.tell(&gateway, "opened", repo, 1);
    }
    service.settle();
    push(fixed);
    github.wait_for(|| github.requests().iter().filter(|it| it.is_held).count() == steps.len());
    service.pause(&first);
    let _second = service.start("aggregator", &advisory);
    push(|git| _ = git.write("rate.py", "RATE = 1\n"));
    service.settle();
    late.open();
    first.signal(Signal::SIGCONT);
    first.signal(Signal::SIGTERM);
    assert_eq!(first.wait(), Some(0));
    service.settle();

    for (repo, _) in steps {
        let [review] = github.posted(repo, 1).try_into().unwrap();
        assert!(review.body.contains(&github.pull_request(repo, 1).head[..12]), "{review:#?}");
        assert_eq!(github.threads(repo, 1)[0].comments.len(), 2, "{repo}");
    }
}

#[test]
fn the_same_delivery_five_times_at_two_gateways_gives_one_review() {
    let model = Gate::new();
    model.open();
    let service = Service::new(&model);
    let github = &service.github;
    let address = format!("127.0.0.1:{}", conclave_standins::free_port());
    let gateways =
        [&[][..], &[("CONCLAVE_GRPC", &*address)]].map(|it| service.start("gateway", it));
    let _others = ["worker", "aggregator", "aggregator"].map(|role| service.start(role, &[]));
    github.repository(REPO, 7);
    let number = github.open_pull_request(REPO, buggy);
    let webhook = &github.webhook("pull_request", "opened", REPO, number);

    let mut statuses = std::thread::scope(|scope| {
        let sent =
            [0, 1, 0, 1, 0].map(|at| &gateways[at]).map(|it| scope.spawn(|| send(webhook, it)));
        sent.map(|thread| thread.join().unwrap())
    });
    statuses.sort();
    assert_eq!(statuses, [200, 200, 200, 200, 202]);
    service.settle();
    let [review] = github.posted(REPO, number).try_into().unwrap();
    assert_eq!(github.checks(&review.commit).len(), 1);
    assert_eq!(service.fleet.world.model.calls().len(), PASSES.len() + 1);
}
