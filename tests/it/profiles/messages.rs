//! The hand-off to a fix loop and the Slack messages: from a terminal, `serve` and a fleet.

use std::process::Command;

use conclave_standins::{
    Call, Fault, Gate, GithubStandin, Inbox, Reception, Reply, default_script, free_port,
};
use serde_json::{Value, json};
use sqlx::{Connection, Row, SqliteConnection};

use crate::support::fleet::Fleet;
use crate::support::process::{Process, eventually};
use crate::support::{CART, Ran, Run, World, column, off_by_one, stored_text};

const TOKEN: &str = "a-slack-token";
const SECRET: &str = "a secret of the fix loop's";
const REPO: &str = "acme/shop";
const OWED: &str = "SELECT COUNT(*) FROM errands WHERE kind IN ('fix-loop', 'slack')";

struct Listeners {
    slack: Inbox,
    fixer: Inbox,
}

/// A `conclave serve` for a repository whose profile is `defects`.
struct Service {
    serve: Process,
    github: GithubStandin,
    world: World,
}

impl Listeners {
    fn start() -> Self {
        Self { slack: Inbox::slack(TOKEN), fixer: Inbox::fix_loop(SECRET) }
    }

    fn told_by(&self, mut command: Command) -> Command {
        command.env("CONCLAVE_SLACK_URL", self.slack.url()).env("CONCLAVE_SLACK_TOKEN", TOKEN);
        command.env("CONCLAVE_SLACK_CHANNEL", "C0DEFAULT");
        command.env("CONCLAVE_FIX_LOOP_URL", self.fixer.url());
        command.env("CONCLAVE_FIX_LOOP_SECRET", SECRET);
        command
    }

    fn review(&self, world: &World, settings: &[(&str, &str)]) -> Ran {
        let command = world.command(&["review", "--profile=defects", "--format=json"]);
        self.told_by(command).envs(settings.iter().copied()).run()
    }

    /// The kind of each message that Slack has taken, sorted.
    fn kinds(&self) -> Vec<String> {
        let kind = |message: &Value| id(message).rsplit('-').nth(1).unwrap().to_owned();
        let mut kinds = Vec::from_iter(self.slack.taken().iter().map(kind));
        kinds.sort();
        kinds
    }

    fn message(&self, kind: &str) -> Value {
        self.slack.taken().into_iter().find(|message| id(message).contains(kind)).unwrap()
    }

    fn rounds(&self) -> Vec<String> {
        column(&self.fixer.taken().into(), "round")
    }

    #[track_caller]
    fn heard_nothing(&self) {
        assert_eq!([self.slack.attempts(), self.fixer.attempts()], [[Value::Null; 0], []]);
    }
}

impl Service {
    fn start(listeners: &Listeners, rules: &str, settings: &[(&str, &str)]) -> Self {
        let (github, world) = (GithubStandin::start(), World::new(finds("blocker")));
        let git = github.repository(REPO, 7);
        git.write(".conclave.yml", format!("profile: defects\n{rules}"));
        git.git(&["add", "."]);
        git.git(&["commit", "-m", "Choose a profile"]);
        let mut command = listeners.told_by(world.command(&["serve"]));
        command.env("CONCLAVE_GRPC", format!("127.0.0.1:{}", free_port()));
        command.env("CONCLAVE_GITHUB_URL", github.api_url()).env("CONCLAVE_WEBHOOK_SECRET", "s");
        command.env("CONCLAVE_GITHUB_APP_ID", github.app_id().to_string());
        command.env("CONCLAVE_GITHUB_APP_KEY", github.app_key());
        command.env("CONCLAVE_GITHUB_WRITE_GAP", "1ms").env("CONCLAVE_PUSH_SETTLE", "1ms");
        command.envs(settings.iter().copied());
        let mut serve = Process::start(command);
        serve.ready();
        Self { serve, github, world }
    }

    fn open(&self) -> u64 {
        let number = self.github.open_pull_request(REPO, |git| {
            git.write("src/cart.py", CART);
        });
        let webhook = self.github.webhook("pull_request", "opened", REPO, number);
        assert_eq!(webhook.send(&self.serve.url("/webhooks/github"), "s"), 202);
        number
    }

    fn settle(&self) {
        let left =
            "SELECT (SELECT COUNT(*) FROM reviews WHERE ended_at IS NULL AND state <> 'held')
                  + (SELECT COUNT(*) FROM errands WHERE kind <> 'catch-up')";
        eventually("the service is idle", || ask::<i64>(&self.world, left) == 0);
        assert_eq!(self.github.violations(), [""; 0]);
    }
}

fn ask<T>(world: &World, sql: &'static str) -> T
where
    T: for<'r> sqlx::Decode<'r, sqlx::Sqlite> + sqlx::Type<sqlx::Sqlite>,
{
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let path = world.path("home/conclave.db");
        let mut store = SqliteConnection::connect(path.to_str().unwrap()).await.unwrap();
        sqlx::query(sql).fetch_one(&mut store).await.unwrap().get(0)
    })
}

fn id(message: &Value) -> &str {
    message["metadata"]["event_payload"]["id"].as_str().unwrap()
}

fn finds(label: &'static str) -> impl Fn(&Call) -> Reply + Send + Sync + 'static {
    move |call| match call.pass.as_str() {
        "verify" => default_script(call),
        "defects" | "correctness" if call.prompt.contains("range(1, len(items))") => {
            let mut finding = off_by_one(label);
            finding["title"] = "Tell <!channel> & start at the first item".into();
            for field in ["plainTitle", "whatHappens", "whyItMatters", "theFix"] {
                finding[field] = "The total is short.".into();
            }
            Reply::findings(vec![finding])
        }
        _ => Reply::clean(),
    }
}

#[test]
fn a_terminal_hands_off_until_the_cap_and_a_clean_review_starts_the_count_again() {
    let (world, to) = (World::with_cart(finds("blocker")), Listeners::start());
    let review = |code| to.review(&world, &[("CONCLAVE_FIX_LOOP_ROUNDS", "2")]).report(code);
    let report = review(2);
    let [hand_off] = to.fixer.taken().try_into().unwrap();
    assert_eq!(
        [&hand_off["review"], &hand_off["base"]],
        [&report["id"], &report["change"]["base"]]
    );
    assert_eq!(column(&hand_off["findings"], "severity"), ["blocker"]);
    assert_eq!(to.kinds(), ["alert", "reply"]);
    let reply = to.message("reply");
    let text = reply["text"].as_str().unwrap();
    assert!(text.contains("Tell &lt;!channel&gt; &amp; start") && text.ends_with(id(&reply)));
    assert_eq!(reply["channel"], "C0DEFAULT");

    review(2);
    assert!(review(2)["warnings"].to_string().contains("a person must take them over"));
    assert_eq!(to.rounds(), ["1", "2"]);
    assert!(to.message("capped")["text"].as_str().unwrap().contains("all its rounds"));

    world.repo.write("src/cart.py", CART.replace("range(1, ", "range("));
    review(0);
    world.repo.write("src/cart.py", CART);
    review(2);
    assert_eq!(to.rounds(), ["1", "2", "1"]);
    let stored = stored_text(&world.path("home/conclave.db"));
    assert!(![TOKEN, SECRET, &to.fixer.url()].iter().any(|secret| stored.contains(secret)));
}

#[test]
fn the_reply_goes_to_the_contracts_thread_and_the_alert_to_its_channel_if_that_is_allowed() {
    let world = World::new(finds("blocker"));
    let contract = "---\nslackChannel: #payments\nslackThreadTs: 1712345678.000100\n---\nCarts.\n";
    world.repo.write(".manifest/contracts/PAY-142.md", contract).commit("Agree on the cart");
    world.repo.git(&["checkout", "-b", "pay-142-cart"]);
    world.repo.write("src/cart.py", CART);
    for (allowed, channel, thread) in
        [("payments", "#payments", json!("1712345678.000100")), ("#ops", "C0DEFAULT", Value::Null)]
    {
        let to = Listeners::start();
        to.review(&world, &[("CONCLAVE_SLACK_CHANNELS", allowed)]).exited(2);
        let places = ["reply", "alert"].map(|kind| to.message(kind));
        let places = places.map(|message| json!([message["channel"], message["thread_ts"]]));
        assert_eq!(places, [json!([channel, thread]), json!([channel, null])]);
        assert_eq!(to.fixer.taken()[0]["contract"], "PAY-142");
    }
}

#[test]
fn warnings_go_only_if_chosen_and_a_profile_without_messages_sends_none() {
    let (world, to) = (World::with_cart(finds("warning")), Listeners::start());
    to.told_by(world.command(&["review"])).run().exited(0);
    to.heard_nothing();
    to.review(&world, &[]).exited(0);
    assert_eq!((to.kinds(), to.rounds().len()), (vec!["reply".to_owned()], 0));
    to.review(&world, &[("CONCLAVE_FIX_LOOP_WARNINGS", "true")]).exited(0);
    assert_eq!(column(&to.fixer.taken()[0]["findings"], "severity"), ["warning"]);
}

#[test]
fn a_terminal_warns_of_what_it_could_not_send_and_retry_sends_only_that() {
    let (world, to) = (World::with_cart(finds("blocker")), Listeners::start());
    to.fixer.receive(|_| Reception::Status(307));
    to.slack.receive(|message| match id(message).contains("alert") {
        true => Reception::RetryAfter(600),
        false => Reception::Taken,
    });
    let ran = to.review(&world, &[]);
    let stderr = ran.stderr.clone();
    let review = ran.report(2)["id"].as_str().unwrap().to_owned();
    assert_eq!(stderr.matches(&format!("`conclave retry {review}`")).count(), 2, "{stderr}");
    assert_eq!([to.fixer.attempts().len(), to.slack.attempts().len()], [1, 2]);

    let retry = || to.told_by(world.command_without_model(&["retry", &review])).run();
    to.slack.receive(|_| Reception::Taken);
    retry().exited(1);
    to.fixer.receive(|_| Reception::Taken);
    retry().exited(0);
    assert_eq!(to.kinds(), ["alert", "reply"]);
    assert_eq!(to.fixer.taken(), to.fixer.attempts()[..1]);
    assert_eq!(ask::<i64>(&world, OWED), 0);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let (world, to) = (World::with_cart(finds("blocker")), Listeners::start());
    for (name, value) in [
        ("CONCLAVE_FIX_LOOP_SECRET", ""),
        ("CONCLAVE_FIX_LOOP_URL", "no address"),
        ("CONCLAVE_FIX_LOOP_DISPATCH", "fix"),
        ("CONCLAVE_FIX_LOOP_ROUNDS", "0"),
        ("CONCLAVE_SLACK_TOKEN", "two words"),
    ] {
        to.review(&world, &[(name, value)]).refused(&[name]);
    }
    to.heard_nothing();
}

#[test]
fn a_held_review_sends_once_it_is_posted_and_can_dispatch() {
    let to = Listeners::start();
    let settings = [("CONCLAVE_FIX_LOOP_URL", ""), ("CONCLAVE_FIX_LOOP_DISPATCH", "fix")];
    let service = Service::start(&to, "autonomous: false\n", &settings);
    let number = service.open();
    service.settle();
    to.heard_nothing();

    service.github.inject(Fault::on("POST", "/dispatches").answer(502));
    let review: String = ask(&service.world, "SELECT id FROM reviews WHERE state = 'held'");
    service.world.run(&["gate", &review, "--post"]).exited(2);
    service.settle();
    assert_eq!(to.kinds(), ["alert", "reply"]);
    let mut requests = service.github.requests();
    requests.retain(|request| request.is("POST", "/dispatches"));
    let [failed, sent] = requests.try_into().unwrap();
    assert_eq!((&failed.body, sent.status), (&sent.body, Some(204)));
    let (payload, head) =
        (&sent.body["client_payload"], service.github.pull_request(REPO, number).head);
    assert_eq!(
        json!([payload["repository"], payload["pull_request"]["number"], payload["head"]]),
        json!([REPO, number, head])
    );
}

#[test]
fn nothing_is_sent_in_shadow_mode_or_for_a_head_that_moves_while_it_is_posted() {
    let to = Listeners::start();
    let shadow = Service::start(&to, "", &[("CONCLAVE_MODE", "shadow")]);
    shadow.open();
    shadow.settle();
    assert_eq!(ask::<String>(&shadow.world, "SELECT state FROM reviews"), "done");
    to.heard_nothing();

    let (service, gate) = (Service::start(&to, "", &[]), Gate::new());
    service.github.inject(Fault::on("GET", "/reviews").held_by(&gate));
    let number = service.open();
    service.github.wait_until_held();
    service.github.push(REPO, number, |git| {
        git.write("src/cart.py", CART.replace("range(1, ", "range("));
    });
    gate.open();
    service.settle();
    assert_eq!((to.kinds(), to.fixer.attempts()), (vec!["reply".to_owned()], vec![]));
}

#[test]
fn the_service_drops_what_is_refused_or_too_late_and_posts_all_the_same() {
    let to = Listeners::start();
    to.slack.receive(|_| Reception::Error("channel_not_found"));
    to.fixer.receive(|_| Reception::Status(503));
    let service = Service::start(&to, "", &[("CONCLAVE_MESSAGE_DEADLINE", "1s")]);
    let number = service.open();
    service.settle();
    assert_eq!([to.slack.attempts().len(), service.github.reviews(REPO, number).len()], [2, 1]);
    let log = service.serve.log();
    assert!(log.contains("channel_not_found") && log.matches("is dropped").count() == 3, "{log}");
    assert!(![TOKEN, SECRET, &to.fixer.url()].iter().any(|secret| log.contains(secret)));
}

#[test]
fn a_fleet_delivers_through_an_outage_and_the_death_of_its_aggregator() {
    let fleet = Fleet::new(World::with_cart(finds("blocker")), &[("CONCLAVE_JOB_LEASE", "2s")]);
    let to = Listeners::start();
    to.fixer.receive(|_| Reception::Unanswered);
    to.slack.receive(|message| match id(message).contains("alert") {
        true => Reception::Error("internal_error"),
        false => Reception::Taken,
    });
    let _others = ["gateway", "worker"].map(|role| fleet.start(role, &[]));
    let mut aggregator = Process::start(to.told_by(fleet.role("aggregator")));
    let review = fleet.submit(&["--profile=defects"]);
    fleet.report(&review, 2);
    let count = |sql| fleet.sql().run(sql)[0].get::<i64, _>(0);
    eventually("only the reply has arrived", || !to.rounds().is_empty() && count(OWED) == 2);
    assert_eq!(to.kinds(), ["reply"]);

    aggregator.kill();
    to.fixer.receive(|_| Reception::Taken);
    let mut first = true;
    to.slack.receive(move |_| match std::mem::take(&mut first) {
        true => Reception::RetryAfter(1),
        false => Reception::Taken,
    });
    aggregator.restart();
    eventually("nothing is owed", || count(OWED) == 0);
    assert_eq!(to.kinds(), ["alert", "reply"]);
    let hand_offs = to.fixer.taken();
    assert!(hand_offs.len() > 1 && hand_offs.iter().all(|it| *it == hand_offs[0]));
    assert_eq!(json!([hand_offs[0]["round"], hand_offs[0]["repository"]]), json!([1, REPO]));

    fleet.world.repo.write("src/cart.py", CART.replace("range(1, ", "range("));
    fleet.report(&fleet.submit(&["--profile=defects"]), 0);
    eventually("the loop has ended", || count("SELECT COUNT(*) FROM fix_loops") == 0);
}
