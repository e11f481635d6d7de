//! `conclave backfill`, on the store of a running `serve`.

use std::process::Command;

use conclave_standins::Inbox;
use serde_json::{Value, json};

use super::site::*;
use crate::gate::pty::Terminal;

const PRICE: (&str, &str) = ("CONCLAVE_PRICE", "3,15");

fn backfill(site: &Site, settings: &[(&str, &str)], args: &[&str]) -> Ran {
    command(site, settings, args).run()
}

fn command(site: &Site, settings: &[(&str, &str)], args: &[&str]) -> Command {
    let mut command = site.world.command(&["backfill", REPO, "--merged-since", "30d"]);
    command.args(args).envs(site.github.settings()).envs(settings.iter().copied());
    command
}

fn merge(site: &Site, number: u64, style: &str) {
    let head = site.head(number);
    site.git.write(&format!("before-{number}.py"), "other = 1\n").commit("Other work");
    match style {
        "merge" => site.git.git(&["merge", "--no-ff", "-m", "Merge", &head]),
        "squash" => site.git.git(&["merge", "--squash", &head]),
        _ => site.git.git(&["cherry-pick", &head]),
    };
    site.git.commit("Go on");
    site.git.git(&["branch", "-D", &format!("change-{number}")]);
    site.github.edit(REPO, number, |it| (it.open, it.merged) = (false, true));
}

fn merged(site: &Site, style: &str) -> u64 {
    let number =
        site.github.open_pull_request(REPO, |git| _ = git.write(&format!("{style}.py"), CART));
    merge(site, number, style);
    number
}

#[test]
fn merged_pull_requests_are_estimated_and_reviewed_once_and_nobody_is_told() {
    let (slack, fixer) = (Inbox::slack("xoxb-test"), Inbox::fix_loop("secret"));
    let (slack_url, fixer_url) = (slack.url(), fixer.url());
    let site = Site::start(&[
        ENFORCE,
        PRICE,
        ("CONCLAVE_SLACK_URL", &slack_url),
        ("CONCLAVE_SLACK_TOKEN", "xoxb-test"),
        ("CONCLAVE_SLACK_CHANNEL", "C0DEFAULT"),
        ("CONCLAVE_FIX_LOOP_URL", &fixer_url),
        ("CONCLAVE_FIX_LOOP_SECRET", "secret"),
    ]);
    // One was reviewed as it was merged, and one only before its last push.
    let seen = site.open(|git| _ = git.write("seen.py", "seen = 1\n"));
    let outrun = site.open(buggy);
    site.settle();
    site.github.push(REPO, outrun, |git| _ = git.write("more.py", "more = 1\n"));
    merge(&site, seen, "merge");
    merge(&site, outrun, "merge");
    let profile = "extends: four-pass\nmessages: [fix_loop, slack]\n";
    site.git.write(".conclave/profiles/loud/profile.yml", profile);
    site.git.write(".conclave.yml", "profile: loud\n").commit("Tell everybody");
    let styles = ["merge", "squash", "rebase"].map(|style| (merged(&site, style), style));
    let old = merged(&site, "old");
    site.github.edit(REPO, old, |it| it.updated -= jiff::SignedDuration::from_hours(31 * 24));
    // They fill the first page.
    for _ in 0..100 {
        site.github.copy_as_closed(REPO, old);
    }
    let own = || site.world.run(&["show", &format!("{REPO}#{outrun}"), "--format=json"]).report(2);
    let (own_before, requests, calls) =
        (own(), site.github.requests().len(), site.world.model.calls().len());

    let asked = backfill(&site, &[], &[]).exited(0);
    assert!(asked.stdout.contains("4 pull requests to review: 16 calls"), "{}", asked.stdout);
    assert!(asked.stdout.contains("cost: unknown") && asked.stderr.contains("--yes"));
    let list = || backfill(&site, &[PRICE], &["--dry-run", "--format=json"]).report(0);
    let estimate = list()["estimate"].clone();
    let tokens = |side: &str| estimate[side].as_f64().unwrap();
    let cost = (3.0 * tokens("input_tokens") + 15.0 * tokens("output_tokens")) / 1e6;
    assert!(cost > 0.0 && (cost - tokens("cost_usd")).abs() < 1e-6, "{estimate}");
    site.settle();
    assert_eq!(site.world.model.calls().len(), calls);

    assert!(backfill(&site, &[], &["--yes"]).exited(0).stderr.contains("4 reviews"));
    site.settle();
    let calls = site.world.model.calls().len();
    assert!(backfill(&site, &[], &["--yes"]).exited(0).stdout.contains("None is left"));
    site.settle();
    assert_eq!(site.world.model.calls().len(), calls);

    let results = list()["pull_requests"].clone();
    assert_eq!(column(&results, "state"), ["done"; 5]);
    let report = |number: u64| -> Value {
        let row = results.as_array().unwrap().iter().find(|it| it["number"] == number).unwrap();
        let shown = site.world.run(&["show", row["review"].as_str().unwrap(), "--format=json"]);
        serde_json::from_str(&shown.stdout).unwrap()
    };
    for (number, style) in styles {
        let report = report(number);
        assert_eq!(column(&report["change"]["files"], "path"), [format!("{style}.py")]);
        assert_eq!(report["profile"], "loud", "{}", report["warnings"]);
    }
    assert_eq!(column(&report(outrun)["findings"], "status"), ["new"]);
    assert_eq!(own(), own_before);
    let mut writes = site.github.requests().split_off(requests);
    writes.retain(|it| it.method != "GET" && !it.path.ends_with("/access_tokens"));
    assert!(writes.is_empty(), "{writes:#?}");
    assert_eq!(json!([slack.attempts(), fixer.attempts()]), json!([[], []]));

    let entry = site.world.audit(&["--kind=backfill", "--repo", REPO]).remove(0);
    assert_eq!([&entry["subject"], &entry["details"]["pull_requests"]], [REPO, "4"]);
    site.world.run(&["purge", REPO, "--yes"]).exited(0);
    let listed = backfill(&site, &[], &["--dry-run"]).exited(0).stdout;
    assert_eq!(listed.matches("or was purged").count(), 4, "{listed}");
}

#[test]
fn a_backfill_keeps_to_the_policys_budget_and_to_a_pause() {
    let (github, world) = (Organisation::start(), World::new(finds_the_bug));
    world.set_operator_settings("[[policy]]\nrepositories = '*'\nbudget = { month = 0.0001 }");
    let settings = [github.settings(), vec![(PRICE.0, PRICE.1.into())]].concat();
    let site = Site::on(github, world, settings);
    merged(&site, "squash");
    site.world.run(&["pause", REPO]).exited(0);
    assert!(backfill(&site, &[PRICE], &["--yes"]).exited(1).stderr.contains("paused"));
    site.world.run(&["resume", REPO]).exited(0);
    for (answer, words) in [("", "Nothing was started"), ("y", "Queued 1 review")] {
        let mut terminal = Terminal::start(&mut command(&site, &[PRICE], &[]));
        terminal.answer("Review 1 pull request? [y/N]", answer);
        let ran = terminal.end().exited(0);
        assert!(ran.stdout.contains("Estimated cost: $") && ran.stderr.contains(words), "{ran:?}");
    }
    site.settle();
    assert_eq!(site.world.model.calls().len(), 0);
    let listed = backfill(&site, &[PRICE], &["--format=json"]).report(0);
    assert_eq!(column(&listed["pull_requests"], "coverage"), ["partial"]);
}
