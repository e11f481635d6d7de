//! Budgets in a terminal, and `conclave usage`.

use std::collections::BTreeSet;
use std::process::Command;

use conclave_standins::{Call, Inbox, Reply};
use serde_json::{Value, json};

use crate::support::{Run, World, column, slack_settings};

/// Only output costs anything: a dollar for 16,000 tokens, which is the longest reply.
fn review(world: &World, settings: &[(&str, &str)]) -> Command {
    let mut command = world.command(&["review", "--format=json"]);
    command.env("CONCLAVE_PRICE", "0,62.5").envs(settings.iter().copied());
    command
}

fn usage(world: &World) -> Value {
    world.run(&["usage", "--format=json"]).report(0)
}

fn longest_reply(call: &Call) -> usize {
    let body = call.json();
    body["max_completion_tokens"].as_u64().or(body["max_tokens"].as_u64()).unwrap() as usize
}

#[test]
fn a_review_that_runs_out_says_what_it_left() {
    let world = World::new(|_| Reply::clean().usage(100, 2_000));
    for file in 0..12 {
        let line = |n| format!("value_{file}_{n} = compute({n})\n");
        world.repo.write(&format!("part{file:02}/code.py"), (0..250).map(line).collect::<String>());
    }
    // Each file is a bundle, and each call costs an eighth of a dollar.
    let small = [
        ("CONCLAVE_CONTEXT_TOKENS", "10000"),
        ("CONCLAVE_CONCURRENCY", "1"),
        ("CONCLAVE_BUDGET_REVIEW", "1"),
    ];
    let report = review(&world, &small).arg("--pass=security").run().report(3);

    assert_eq!(world.model.calls().len(), 8);
    assert_eq!([&report["coverage"], &report["action"]], ["partial", "COMMENT_ONLY"]);
    assert_eq!(BTreeSet::from_iter(column(&report["unreviewed"], "path")).len(), 4, "{report:#}");
    for reason in column(&report["unreviewed"], "reason") {
        assert!(
            reason.contains("budget of $1.00") && reason.contains("CONCLAVE_BUDGET_REVIEW"),
            "{reason}"
        );
    }
    let id = report["id"].as_str().unwrap();
    let shown = world.run(&["show", id]).exited(3).stdout;
    assert!(shown.contains("8 of 12"), "{shown}");

    let raised = [small[0], ("CONCLAVE_BUDGET_REVIEW", "1.5"), ("CONCLAVE_PRICE", "0,62.5")];
    world.command(&["retry", id]).envs(raised).run().exited(0);
    assert_eq!(world.model.calls().len(), 12);
}

#[test]
fn a_budget_that_fits_only_one_worst_case_at_a_time_fails_no_review() {
    let world = World::with_cart(|call| match call.tool_results.len() {
        0..3 => Reply::tool("read_file", json!({ "path": "src/cart.py" })).usage(100, 160),
        _ => Reply::clean().usage(100, 160),
    });
    let report = review(&world, &[("CONCLAVE_BUDGET_REVIEW", "1.05")]).run().report(0);
    assert_eq!(report["coverage"], "complete");
    assert_eq!(world.model.calls().len(), 16);
    assert_eq!(usage(&world)["total"]["cost_usd"], 0.16);
}

#[test]
fn a_month_is_counted_over_reviews_and_its_last_call_is_shortened() {
    let world = World::with_cart(|call| Reply::clean().usage(100, longest_reply(call)));
    world.set_operator_settings(
        "budget_repository_month = 100\n[budgets.repositories.\"re*\"]\nmonth = 4.5\n",
    );
    let warning = "of the monthly budget of $4.50 for the repository repo is spent";
    let slack = Inbox::slack("token");
    let url = slack.url();
    let told = slack_settings(&url);
    let first = review(&world, &told).run().exited(0);
    assert_eq!(first.stderr.matches(warning).count(), 1, "{}", first.stderr);

    for change in ["a = 1\n", "a = 2\n"] {
        world.repo.write("src/cart.py", change);
        let ran = review(&world, &told).run();
        assert!(!ran.stderr.contains(warning), "{}", ran.stderr);
        let reason = ran.report(3)["reason"].as_str().unwrap().to_owned();
        assert!(
            reason.contains("-01 at 00:00 UTC")
                && reason.contains("budgets.repositories.\"re*\".month"),
            "{reason}"
        );
    }
    let [message] = slack.taken().try_into().unwrap();
    assert!(message["text"].as_str().unwrap().contains(warning), "{message}");
    let replies = Vec::from_iter(world.model.calls().iter().map(longest_reply));
    assert_eq!(replies, [16_000, 16_000, 16_000, 16_000, 8_000]);
    assert_eq!(usage(&world)["budgets"][0]["percent"], 100.0);
}

#[test]
fn a_call_that_gives_no_usage_is_charged_its_worst_case_and_a_refused_one_nothing() {
    for (first, presumed) in [
        (Reply::clean().without_usage(), true),
        (Reply::clean().broken(), true),
        (Reply::status(504, "gateway timeout"), true),
        (Reply::status(500, "down"), false),
    ] {
        let world = World::with_cart(move |call| match call.nth {
            0 => first.clone(),
            _ => Reply::clean().usage(100, 16),
        });
        review(&world, &[("CONCLAVE_BUDGET_REVIEW", "9")]).arg("--pass=security").run().exited(0);
        let again = 0.001 * (world.model.calls().len() - 1) as f64;
        let cost = usage(&world)["total"]["cost_usd"].as_f64().unwrap();
        assert!((cost - again - f64::from(u8::from(presumed))).abs() < 1e-9, "{cost}");
    }
}

#[test]
fn a_budget_that_cannot_hold_is_refused_before_any_call() {
    let world = World::with_cart(|_| Reply::clean());
    let day = "CONCLAVE_BUDGET_ORGANISATION_DAY";
    world.command(&["review"]).env(day, "5").run().refused(&[day, "openai/test", "CONCLAVE_PRICE"]);
    review(&world, &[(day, "5 EUR")]).run().refused(&[day, "US dollars"]);
    for (text, words) in [
        ("[budgets.repositories.\"acme/*\"]\nweek = 1", ["\"acme/*\".week", "not a setting"]),
        ("[budgets.repositories.\"acme/*\"]\nday = -1", ["\"acme/*\".day", "above 0"]),
        ("[budgets.organisations.\"acme/*\"]\nday = 1", ["\"acme/*\"", "no slash"]),
        ("[budgets.\"acme/*\"]\nday = 1", ["acme/*", "budgets.repositories"]),
    ] {
        world.set_operator_settings(text);
        review(&world, &[]).run().refused(&words);
    }
    assert_eq!(world.model.calls().len(), 0);
}

#[test]
fn usage_is_safe_in_a_spreadsheet_and_an_unknown_price_is_not_nothing() {
    let world = World::with_cart(|_| Reply::clean().usage(100, 16));
    let header =
        "calls,input_tokens,cached_tokens,output_tokens,cost_usd,presumed_usd,lost_attempts\r\n";
    let csv =
        |by: &str| world.run(&["usage", "--format=csv", "--since=2d", "--by", by]).exited(0).stdout;
    assert_eq!(csv("day"), format!("day,{header}"));

    // A checkout with no remote is known by its folder.
    let folder = world.path("=sum(1,\"2\")");
    std::fs::rename(world.repo.path(), &folder).unwrap();
    review(&world, &[]).current_dir(&folder).run().exited(0);
    std::fs::rename(&folder, world.repo.path()).unwrap();
    world.repo.write("src/cart.py", "a = 1\n");
    world.review(&[], 0);

    let rows = "\"'=sum(1,\"\"2\"\")\",4,400,0,64,0.004000000,0.000000000,0\r\nrepo,4,400,0,64,unknown,0.000000000,0\r\n";
    assert_eq!(csv("repository"), format!("repository,{header}{rows}"));
    assert_eq!(usage(&world)["total"]["cost_usd"], Value::Null);
    let text = world.run(&["usage", "--by=model"]).exited(0).stdout;
    assert!(text.contains("openai/test") && text.contains("unknown"), "{text}");
}

#[test]
fn a_dry_run_refuses_a_budget_with_no_price_as_a_review_does() {
    let world = World::with_cart(|_| Reply::clean());
    let budget = [("CONCLAVE_BUDGET_REVIEW", "1")];
    let unpriced = world.command(&["review", "--dry-run"]).envs(budget).run();
    unpriced.refused(&["CONCLAVE_BUDGET_REVIEW", "CONCLAVE_PRICE"]);
    review(&world, &budget).arg("--dry-run").run().exited(0);
}
