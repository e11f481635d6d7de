//! The profile `defects` from end to end: in a terminal, in a fleet and on a pull request.

use conclave_standins::{Call, GitRepo, GithubStandin, Inbox, Reply, default_script, free_port};
use serde_json::{Value, json};

use crate::support::fleet::Fleet;
use crate::support::process::{Process, eventually};
use crate::support::*;

const CONTRACT: &str = "---\nslaDeadline: 2020-03-01 17:00\nslackChannel: C0PAYMENTS\n\
                        slackThreadTs: 1712345678.000100\n---\nRefunds are out of scope.\n";
const SAVE: &str = "\
def save(cart):
    try:
        store(cart)
    except OSError:
        pass
    print(cart)
";
const CHANGE: [&str; 2] = ["HEAD~..HEAD", "--profile=defects"];

fn finding(label: &str, category: &str, place: (&str, usize, &str), title: &str) -> Value {
    let (file, line, quote) = place;
    json!({
        "label": label, "category": category, "file": file, "side": "new", "line_start": line,
        "quote": quote, "title": title, "body": format!("{title}, or line {line} misleads."),
        "confidence": 0.9, "plainTitle": "The cart is wrong", "whatHappens": "An item is lost.",
        "whyItMatters": "The shop loses money.", "theFix": title,
    })
}

fn reviewer(call: &Call) -> Reply {
    if call.pass != "defects" {
        return default_script(call);
    }
    let (sum, save) = ("src/cart.py", "src/save.py");
    let loop_line = "for index in range(1, len(items)):";
    let mut skipped =
        finding("blocker", "correctness", (sum, 3, loop_line), "Start at the first item");
    skipped["suggestion"] = "    for index in range(len(items)):".into();
    let mut swallowed =
        finding("warning", "correctness", (save, 4, "except OSError:"), "Report a failed save");
    swallowed["bug_pattern"] = "BP-003".into();
    let print = finding("info", "maintainability", (save, 6, "print(cart)"), "Remove the print");
    Reply::findings(vec![print, swallowed, skipped])
}

fn papers(git: &GitRepo) {
    git.write(".manifest/contracts/PAY-142.md", CONTRACT);
    git.write(".manifest/repos.yml", "repos:\n  - {name: shop, stack: [Python, Django]}\n");
    git.write(".conclave.yml", "profile: defects\n").commit("Add the papers");
}

fn change(git: &GitRepo) {
    git.write("src/cart.py", CART).write("src/save.py", SAVE);
}

fn world() -> World {
    let world = World::new(reviewer);
    world.repo.git(&["remote", "add", "origin", "https://forge.invalid/acme/shop.git"]);
    papers(&world.repo);
    change(&world.repo);
    world.repo.commit("PAY-142: sum and save the cart");
    world
}

/// Without the time since the deadline, and the counts of tokens.
fn steady(text: &str) -> String {
    let line = |line: &str| match (line.split_once(" overdue: "), line.split_once("openai/test,")) {
        (Some((_, rest)), _) => format!("… overdue: {rest}\n"),
        (_, Some((cost, _))) => format!("{cost}…\n"),
        _ => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

#[test]
fn the_terminal_prints_a_table_and_an_array_that_validates() {
    let world = world();
    let [text, markdown, native] = ["text", "markdown", "native"].map(|format| {
        world
            .run(&[&["review", "--no-cache", "--format", format][..], &CHANGE].concat())
            .exited(2)
            .stdout
    });
    insta::assert_snapshot!([steady(&text), steady(&markdown), native.clone()].join("\n=====\n\n"));
    let ran = world.command(&["validate", "-"]).run_with_input(native.as_bytes()).exited(2);
    assert!(ran.stdout.contains("3 findings, 1 open blocker: CR-001"), "{ran:?}");
    assert_eq!(world.model.violations(), [""; 0]);
}

#[test]
fn a_fleet_gives_the_terminals_report() {
    let fleet = Fleet::new(world(), &[]);
    let _roles = fleet.start_roles();
    let mut reports = [fleet.world.review(&CHANGE, 2), fleet.report(&fleet.submit(&CHANGE), 2)];
    for report in &mut reports {
        report["id"].take();
    }
    assert_eq!(column(&reports[0]["findings"], "label"), ["blocker", "warning", "info"]);
    assert_eq!(reports[0], reports[1]);
}

#[test]
fn a_pull_request_gets_the_table_and_its_contracts_thread_gets_the_reply() {
    const REPO: &str = "acme/shop";
    let (github, world, slack) = (GithubStandin::start(), World::new(reviewer), Inbox::slack("t"));
    papers(&github.repository(REPO, 7));
    let mut command = world.command(&["serve"]);
    command.env("CONCLAVE_GRPC", format!("127.0.0.1:{}", free_port()));
    command.env("CONCLAVE_GITHUB_URL", github.api_url()).env("CONCLAVE_WEBHOOK_SECRET", "s");
    command.env("CONCLAVE_GITHUB_APP_ID", github.app_id().to_string());
    command.env("CONCLAVE_GITHUB_APP_KEY", github.app_key()).env("CONCLAVE_MODE", "enforce");
    command.env("CONCLAVE_GITHUB_WRITE_GAP", "1ms").env("CONCLAVE_PUSH_SETTLE", "1ms");
    command.env("CONCLAVE_SLACK_URL", slack.url()).env("CONCLAVE_SLACK_TOKEN", "t");
    let mut serve = Process::start(command);
    serve.ready();

    let number = github.open_pull_request(REPO, change);
    github.edit(REPO, number, |pull| pull.body = "Contract: PAY-142".into());
    let webhook = github.webhook("pull_request", "opened", REPO, number);
    assert_eq!(webhook.send(&serve.url("/webhooks/github"), "s"), 202);
    eventually("Slack has the reply and the alert", || slack.taken().len() == 2);

    let [review] = github.reviews(REPO, number).try_into().unwrap();
    assert_eq!(review.state, "CHANGES_REQUESTED");
    let parts = [
        "overdue: PAY-142 was due 2020-03-01 17:00 UTC",
        "## Review of acme/shop (Python, Django): 1 blocker",
        "| CR-001 | blocker | correctness | `src/cart.py:3` | Start at the first item |",
        "**1 blocker stands: CR-001.**",
    ];
    let places = parts.map(|part| review.body.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{}", review.body);
    assert!(review.comments.iter().any(|it| it.line == 3 && it.body.contains("```suggestion")));
    let messages = Value::from(slack.taken());
    let mut threads = column(&messages, "thread_ts");
    threads.sort();
    assert_eq!(threads, ["1712345678.000100", "null"]);
    assert_eq!(column(&messages, "channel"), ["C0PAYMENTS"; 2]);
    assert_eq!(github.violations(), [""; 0]);
}

#[test]
fn fifteen_findings_are_kept_and_the_weakest_dropped() {
    let code = |line: usize| format!("rate_{line} = {line}");
    let world = World::new(only(
        "defects",
        Reply::findings(Vec::from_iter((1..=17).map(|line| {
            let (label, file) = (if line > 15 { "warning" } else { "info" }, format!("r{line}.py"));
            finding(label, "style", (&file, 1, &code(line)), &format!("Rename rate_{line}"))
        }))),
    ));
    for line in 1..=17 {
        world.repo.write(&format!("r{line}.py"), code(line) + "\n");
    }
    let report = world.review(&["--profile=defects"], 0);
    let labels = column(&report["findings"], "label");
    assert_eq!(labels, [&["warning"; 2][..], &["info"; 13]].concat());
    assert!(column(&report["dropped"], "label").iter().all(|label| label == "info"));
}

#[test]
fn a_checks_finding_says_its_body_once_after_a_merge() {
    let place = ("requirements.txt", 1, "requests");
    let same = finding("warning", "maintainability", place, "Bound the version of requests");
    let world = World::new(only("defects", Reply::findings(vec![same])));
    world.repo.write("requirements.txt", "requests\n");
    let text = world.run(&["review", "--profile=defects"]).exited(0).stdout;
    assert!(text.contains("Also from defects"), "{text}");
    assert_eq!(text.matches("Nothing bounds").count(), 1, "{text}");
}

#[test]
fn a_model_is_told_the_five_categories_and_held_to_them() {
    let world = World::with_cart(only("defects", {
        let at = |line: usize| ("src/cart.py", line, CART.lines().nth(line - 1).unwrap());
        let given =
            [("injection", 1, "Escape it"), ("vibes", 3, "Start at zero"), ("Style", 5, "Rename")];
        Reply::findings(
            given.map(|(name, line, title)| finding("warning", name, at(line), title)).into(),
        )
    }));
    let report = world.review(&["--profile=defects"], 0);
    assert_eq!(column(&report["findings"], "category")[..3], ["security", "correctness", "style"]);
    assert!(
        world.sent().contains("one of correctness, security, performance, maintainability, style.")
    );
}

#[test]
fn a_bounce_lowers_no_rating() {
    let world = World::with_cart(|call| match (call.pass.as_str(), call.nth) {
        ("defects", 0) => Reply::findings(vec![off_by_one("blocker")]),
        ("defects", _) => {
            let place = ("src/cart.py", 3, "for index in range(1, len(items)):");
            Reply::findings(vec![finding(
                "info",
                "correctness",
                place,
                "Start the loop at the first item",
            )])
        }
        _ => default_script(call),
    });
    assert_eq!(world.review(&["--profile=defects"], 2)["findings"][0]["label"], "blocker");
}
