//! A model for each pass, the model for trivial changes, fallbacks, and where keys go.

use std::collections::BTreeSet;
use std::process::Command;

use conclave_standins::{ModelStandin, Reply, default_script};
use serde_json::{Value, json};

use crate::support::*;

fn review(world: &World, variables: &[(&str, &str)], args: &[&str]) -> Command {
    let mut command = world.command(&[&["review", "--format", "json"], args].concat());
    command.envs(variables.iter().map(|(name, value)| (format!("CONCLAVE_{name}"), value)));
    command
}

/// Each pass's model, as `pass model`.
fn answerers(report: &Value) -> Vec<String> {
    let line = |it: &Value| match it["fallback_for"].as_str() {
        Some(first) => format!("{} {} for {first}", it["pass"], it["model"]),
        None => format!("{} {}", it["pass"], it["model"]),
    };
    report["models"].as_array().into_iter().flatten().map(|it| line(it).replace('"', "")).collect()
}

fn asked(standin: &ModelStandin, report: &Value) -> BTreeSet<String> {
    let calls = standin.calls().into_iter().filter(|call| report["id"] == call.review);
    calls.map(|call| call.json()["model"].as_str().unwrap().into()).collect()
}

#[test]
fn each_pass_goes_to_its_model_unless_the_flag_names_one() {
    let world = World::with_cart(only("correctness", Reply::findings(vec![off_by_one("blocker")])));
    let routed = [("PASS_MODELS", "security=openai/sharp, verify=openai/judge")];
    let report = review(&world, &routed, &[]).run().report(2);
    let expected = [
        "architecture openai/test",
        "conventions openai/test",
        "correctness openai/test",
        "security openai/sharp",
        "verify openai/judge",
    ];
    assert_eq!(answerers(&report), expected);
    for call in world.model.calls() {
        let line = format!("{} openai/{}", call.pass, call.json()["model"].as_str().unwrap());
        assert!(expected.contains(&line.as_str()), "{line}");
    }

    // Work is reused while the models stay the same, and no longer.
    assert!(asked(&world.model, &review(&world, &routed, &[]).run().report(2)).is_empty());
    let other = review(&world, &[("PASS_MODELS", "security=openai/keen")], &[]).run().report(2);
    assert!(asked(&world.model, &other).contains("keen"));

    let one = review(&world, &routed, &["--model", "openai/one"]).run().report(2);
    assert_eq!(asked(&world.model, &one), ["one".to_owned()].into());
}

#[test]
fn a_dry_run_prices_each_pass_by_its_model() {
    let world = World::with_cart(|_| Reply::clean());
    let variables = [
        ("PASS_MODELS", "security=openai/sharp"),
        ("PRICE", "0,1000"),
        ("MODELS", r#"{"openai/sharp": {"price": "0,5000"}}"#),
    ];
    let run = review(&world, &variables, &["--dry-run"]).run().report(0);
    let security = run["calls"].as_array().unwrap().iter().find(|it| it["pass"] == "security");
    assert_eq!(security.map(|it| &it["model"]), Some(&json!("openai/sharp")));
    assert_eq!(run["estimate"]["cost_usd"], 8.0);
    let mut text = world.command(&["review", "--dry-run"]);
    text.envs(variables.map(|(name, value)| (format!("CONCLAVE_{name}"), value)));
    assert!(text.run().exited(0).stdout.contains("security: openai/sharp, $5.0000"));
}

#[test]
fn only_a_small_change_off_the_elevated_paths_is_trivial() {
    let world = World::new(|_| Reply::clean());
    let rules = "path_rules:\n  - {pattern: \"auth/**\", elevate_security: true}\n";
    world.repo.write(".conclave.yml", rules).write("auth/keep.py", "a = 1\n").commit("Add rules");
    let models = || {
        let report = review(&world, &[("TRIVIAL_MODEL", "openai/cheap")], &[]).run().report(0);
        Vec::from_iter(asked(&world.model, &report))
    };
    world.repo.write("src/a.py", "a = 1\n".repeat(10));
    assert_eq!(models(), ["cheap"]);
    // The cheap model's work on the first file does not stand once the change has grown.
    world.repo.write("src/b.py", "b = 1\n");
    assert_eq!(models(), ["test"]);
    let last = world.model.calls().pop().unwrap();
    assert!(last.prompt.contains("|a = 1"), "{}", last.prompt);

    world.repo.commit("Go on");
    world.repo.write("auth/keep.py", "a = 2\n");
    assert_eq!(models(), ["test"]);
    world.repo.commit("Go on");
    world.repo.git(&["mv", "auth/keep.py", "src/keep.py"]);
    world.repo.write("src/b.py", "b = 2\n");
    assert_eq!(models(), ["test"]);
}

#[test]
fn a_fallback_answers_under_its_own_name_and_gets_only_its_own_credentials() {
    let world = World::with_cart(|call| match call.pass.as_str() {
        "security" => Reply::text("No.").declined().usage(1_000, 7),
        _ => Reply::clean().usage(1_000, 10),
    });
    let spare = ModelStandin::start(|_| Reply::clean().usage(1_000, 100));
    let file = world.path("conclave.toml");
    for (table, key) in [("", None), ("credential_command = ['echo', 'own']", Some("own"))] {
        let settings = format!(
            "fallback_models = ['anthropic/spare']\n[models.'anthropic/spare']\nbase_url = '{}'\n{table}",
            spare.url()
        );
        std::fs::write(&file, settings).unwrap();
        let variables = [
            ("SETTINGS", file.to_str().unwrap()),
            ("API_KEY", "main-secret"),
            ("HEADERS", "X-Team: team-secret"),
        ];
        let report = review(&world, &variables, &[]).run().report(0);
        let fell_back = "security anthropic/spare for openai/test".to_owned();
        assert!(answerers(&report).contains(&fell_back), "{report}");
        assert_eq!(report["coverage"], "complete");
        // The second review reuses all but the fallback's work.
        assert_eq!(report["usage"]["output_tokens"], if key.is_none() { 137 } else { 107 });
        let call = spare.calls().pop().unwrap();
        assert_eq!(call.header("x-api-key"), key);
        assert!(!format!("{:?}", call.headers).contains("secret"));
    }
    for call in world.model.calls() {
        assert_eq!(call.header("authorization"), Some("Bearer main-secret"));
        assert_eq!(call.header("x-team"), Some("team-secret"));
    }

    // Nor do they follow the flag to a model that has its own place.
    let variables = [("SETTINGS", file.to_str().unwrap()), ("HEADERS", "X-Team: team-secret")];
    review(&world, &variables, &["--model", "anthropic/spare"]).run().report(0);
    assert!(spare.calls().iter().all(|call| call.header("x-team").is_none()));
}

#[test]
fn the_main_key_goes_to_its_own_endpoint_alone_whatever_the_provider() {
    let world = World::with_cart(|_| Reply::clean());
    let elsewhere = ModelStandin::start(|_| Reply::clean());
    let models = json!({"openai/far": {"base_url": elsewhere.openai_url()}}).to_string();
    let variables = [
        ("PASS_MODELS", "security=openai/far,correctness=openai/near"),
        ("MODELS", &models),
        ("CREDENTIAL_COMMAND", "echo main-secret"),
    ];
    let report = review(&world, &variables, &[]).run().report(0);
    assert_eq!(Vec::from_iter(asked(&world.model, &report)), ["near", "test"]);
    let calls = world.model.calls();
    assert!(calls.iter().all(|call| call.header("authorization") == Some("Bearer main-secret")));
    let [call] = elsewhere.calls().try_into().unwrap();
    assert_eq!((call.pass.as_str(), call.header("authorization")), ("security", None));
}

#[test]
fn a_dead_model_costs_only_the_first_job_its_tries() {
    let world = World::with_cart(|call| match call.json()["model"].as_str() {
        Some("test") => Reply::status(503, "down"),
        _ => default_script(call),
    });
    let variables =
        [("FALLBACK_MODELS", "openai/spare"), ("BREAKER_FAILURES", "1"), ("CONCURRENCY", "1")];
    let mut command = world.command(&["review"]);
    command.envs(variables.map(|(name, value)| (format!("CONCLAVE_{name}"), value)));
    let text = command.env("CONCLAVE_BREAKER_PAUSE", "1h").run().exited(0).stdout;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        text.contains("openai/spare (") && text.contains("a fallback for openai/test"),
        "{text}"
    );
    assert_eq!(world.model.calls().iter().filter(|call| call.json()["model"] == "test").count(), 3);
}

#[test]
fn with_every_model_down_the_review_fails_and_names_them_all() {
    let world = World::with_cart(|_| Reply::status(503, "down"));
    let variables = [("FALLBACK_MODELS", "openai/spare"), ("BREAKER_FAILURES", "1")];
    let report = review(&world, &variables, &[]).run().report(1);
    assert_eq!((report["coverage"].as_str(), answerers(&report)), (Some("failed"), vec![]));
    let reasons = column(&report["unreviewed"], "reason").join("\n");
    assert!(reasons.contains("openai/test at") && reasons.contains("openai/spare at"), "{reasons}");
}

#[test]
fn a_wrong_setting_is_named_with_its_reason() {
    let world = World::with_cart(|_| Reply::clean());
    let file = world.path("conclave.toml");
    let spare = "fallback_models = 'openai/b'\n[models.'openai/b']";
    for (settings, words) in [
        (format!("{spare}\nbase_ulr = 'x'"), &["\"openai/b\"", "did you mean base_url?"][..]),
        (format!("{spare}\nrpm = 0"), &["\"openai/b\"] rpm", "above 0"]),
        (format!("{spare}\nbase_url = 'ftp://x'"), &["\"openai/b\"", "base_url is not an http"]),
        (format!("{spare}\napi_key = 'hush'"), &["api_key", "add a base_url"]),
        ("[models.'openai/idle']\nprice = 'dear'".into(), &["\"openai/idle\"] price"]),
        ("[models.gpt]\nrpm = 1".into(), &["\"gpt\" is not anthropic/NAME"]),
        ("pass_models = 'security'".into(), &["pass_models", "PASS=MODEL"]),
        ("[pass_models]\ntrivial_model = 'openai/b'".into(), &["above the first table"]),
        ("credential_command = 'get hush | jq'".into(), &["credential_command", "no shell"]),
        ("api_key = 'hush'\ncredential_command = 'true'".into(), &["keep one"]),
        ("headers = 'hush'".into(), &["headers", "Name: value"]),
    ] {
        std::fs::write(&file, settings).unwrap();
        let ran = review(&world, &[("SETTINGS", file.to_str().unwrap())], &[]).run();
        assert!(!ran.stderr.contains("hush"), "{}", ran.stderr);
        ran.refused(words);
    }
    assert!(world.model.calls().is_empty());

    let ran = review(&world, &[("PASS_MODELS", "secuirty=openai/b")], &[]).run().exited(0);
    assert!(ran.stderr.contains("did you mean security?"), "{}", ran.stderr);
}
