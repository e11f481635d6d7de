//! A review that goes well.

use conclave_standins::{Gate, ModelStandin, Reply};
use serde_json::json;

use crate::support::*;

#[test]
fn a_clean_change_is_approved_through_every_provider() {
    let world = World::with_cart(|_| Reply::clean().usage(1_000, 100));
    for provider in ["anthropic", "openai", "azure", "ollama"] {
        let url = if provider == "openai" { world.model.openai_url() } else { world.model.url() };
        let args =
            ["review", "--format=json", "--model", &format!("{provider}/test"), "--base-url", &url];
        let report = world
            .command(&args)
            .env("CONCLAVE_API_KEY", "key")
            .env("CONCLAVE_PRICE", "3,15,3,3")
            .run()
            .report(0);
        assert_eq!(
            (&report["action"], &report["coverage"]),
            (&json!("APPROVE"), &json!("complete")),
            "{provider}"
        );
        assert_eq!(column(&report["passes"], "status"), ["completed"; 5]);
        let usage = &report["usage"];
        assert_eq!(
            [&usage["calls"], &usage["output_tokens"], &usage["cost_usd"]],
            [&json!(4), &json!(400), &json!(0.018)]
        );
        assert!(world.model.calls().iter().rev().take(4).all(|call| call.review == report["id"]));
    }
    assert_eq!(world.model.violations(), [""; 0]);
}

#[test]
fn three_passes_overlap_and_conventions_starts_after_them_and_sees_their_findings() {
    let gate = Gate::new();
    let (script, held) =
        (only("correctness", Reply::findings(vec![off_by_one("major")])), gate.clone());
    let world = World::with_cart(move |call| script(call).held_by(&held));
    let review = world.command(&["review"]).spawn().unwrap();
    let first = world.model.wait_for(|calls| calls.len() == 3);
    assert!(first.iter().all(|call| call.pass != "conventions" && call.ended.is_none()));
    gate.open();
    Ran::from(review.wait_with_output().unwrap()).exited(0);

    let calls = world.model.calls();
    let [three @ .., conventions, _verify] = calls.as_slice() else { panic!("no calls") };
    assert_eq!((three.len(), conventions.pass.as_str()), (3, "conventions"));
    assert!(three.iter().all(|call| call.ended.unwrap() < conventions.started));
    let title = "Start the loop at the first item";
    assert!(
        conventions.prompt.contains(title) && !three.iter().any(|call| call.prompt.contains(title))
    );
}

#[test]
fn the_passes_share_the_start_of_their_prompts() {
    let world = World::new(|_| Reply::clean());
    world.repo.write("AGENTS.md", "Prices are in cents.").commit("Add guidelines");
    world.repo.write("src/cart.py", CART);
    world.review(&["--title", "Sum the cart", "--description", "Adds up the prices."], 0);
    let calls = world.model.calls();
    let (shared, _) = calls[0].prompt.split_once("return amount").unwrap();
    assert!(
        ["Sum the cart", "Adds up the prices.", "Prices are in cents."]
            .iter()
            .all(|text| shared.contains(text))
    );
    assert!(calls.iter().all(|call| call.prompt.starts_with(shared)));
}

#[test]
fn a_blocker_is_reported_in_every_format_with_exit_code_2() {
    let mut finding = off_by_one("blocker");
    finding["line_start"] = 40.into();
    let world = World::with_cart(only("correctness", Reply::findings(vec![finding])));
    let mut report = world.review(&["--title", "Sum the cart"], 2);
    for varying in
        ["/id", "/versions", "/change/base", "/usage/input_tokens", "/usage/cached_tokens"]
    {
        *report.pointer_mut(varying).unwrap() = "…".into();
    }
    insta::assert_snapshot!(serde_json::to_string_pretty(&report).unwrap());

    for format in ["text", "markdown", "sarif", "rdjson", "native"] {
        let ran = world.run(&["review", "--format", format]).exited(2);
        assert!(
            ran.stdout.contains("Start the loop at the first item") && !ran.stdout.contains('\x1b'),
            "{format}"
        );
    }
    assert!(world.command(&["review"]).env("CLICOLOR_FORCE", "1").run().stdout.contains('\x1b'));
}

#[test]
fn with_no_model_the_checks_run_and_the_report_says_how_to_add_one() {
    let world = World::with_cart(|_| Reply::clean());
    let report = world.command_without_model(&["review", "--format=json"]).run().report(0);
    assert_eq!(
        (&report["action"], &report["coverage"]),
        (&json!("COMMENT_ONLY"), &json!("partial"))
    );

    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/checkout/change.diff");
    let text = world.command_without_model(&["review", "--diff", example]).run().exited(2).stdout;
    assert!(text.contains("blocker[chk-001]") && text.contains("CONCLAVE_MODEL"), "{text}");
    assert!(world.model.calls().is_empty());
}

#[test]
fn chosen_passes_alone_are_run_and_never_approve() {
    let world = World::with_cart(|_| Reply::clean());
    let report = world.review(&["--pass", "Security", "--pass", "conventions"], 0);
    assert_eq!(
        world.model.calls().iter().map(|call| &call.pass).collect::<Vec<_>>(),
        ["security", "conventions"]
    );
    assert_eq!(
        (&report["action"], &report["coverage"]),
        (&json!("COMMENT_ONLY"), &json!("partial"))
    );
    world.run(&["review", "--pass", "speed"]).refused(&["speed", "architecture"]);
    world.run(&["review", "--profile", "strict"]).refused(&["strict", "four-pass"]);
}

#[test]
fn every_line_of_a_change_larger_than_the_context_reaches_every_pass() {
    // Once as declared, and once with a server that is smaller than Conclave assumes.
    for declared in [&["--context-tokens", "6000"][..], &[]] {
        let world = World::with_model(
            ModelStandin::builder().context_tokens(6_000).start(|_| Reply::clean()),
        );
        let line = |file: usize, line: usize| format!("value_{file}_{line} = compute({line})\n");
        let sizes = [1_200, 5, 90, 90, 90];
        for (file, size) in sizes.iter().enumerate() {
            world.repo.write(
                &format!("m{file}.py"),
                (0..*size).map(|n| line(file, n)).collect::<String>(),
            );
        }
        assert_eq!(world.review(declared, 0)["coverage"], "complete");
        for pass in PASSES {
            let fitting = world
                .model
                .calls()
                .into_iter()
                .filter(|call| call.pass == pass && call.prompt.len() < 24_000);
            let read: String = fitting.map(|call| call.prompt).collect();
            let lines = sizes
                .iter()
                .enumerate()
                .flat_map(|(file, size)| (0..*size).map(move |n| line(file, n)));
            assert_eq!(lines.filter(|line| !read.contains(line)).count(), 0, "{pass}");
        }
    }
}

#[test]
fn a_dry_run_shows_the_real_prompts_and_calls_nothing() {
    let world = World::with_cart(|_| Reply::clean());
    let text = world
        .command(&["review", "--dry-run"])
        .env("CONCLAVE_PRICE", "3,15")
        .run()
        .exited(0)
        .stdout;
    assert!(
        text.contains("amount += items[index].price") && text.contains("Estimated cost: $0."),
        "{text}"
    );
    let planned = world.review(&["--dry-run"], 0);
    assert!(world.model.calls().is_empty() && !world.path("home/conclave.db").exists());

    world.review(&[], 0);
    for planned in planned["calls"].as_array().unwrap() {
        let call =
            world.model.calls().into_iter().find(|call| call.pass == planned["pass"]).unwrap();
        assert!(
            ["system", "shared", "own"]
                .iter()
                .all(|part| call.prompt.contains(planned[part].as_str().unwrap()))
        );
    }
}

#[test]
fn reviews_that_share_a_home_run_at_once_and_each_asks_only_its_own_model() {
    let world = World::with_cart(|_| Reply::clean());
    let start = |n| {
        world
            .command(&["review", "--format=json", "--model", &format!("openai/m{n}")])
            .spawn()
            .unwrap()
    };
    for (n, review) in (0..6).map(start).collect::<Vec<_>>().into_iter().enumerate() {
        let ran = Ran::from(review.wait_with_output().unwrap());
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
        let report = ran.report(0);
        let own = world.model.calls().into_iter().filter(|call| call.review == report["id"]);
        assert_eq!(
            own.map(|call| call.json()["model"].clone()).collect::<Vec<_>>(),
            vec![json!(format!("m{n}")); 4]
        );
    }
}
