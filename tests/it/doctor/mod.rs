//! `conclave doctor`, against what is healthy and what is broken in each way.

mod forges;
mod servers;
mod settings;

use std::os::unix::fs::PermissionsExt;

use conclave_standins::{ModelStandin, Reply, free_port};
use serde_json::Value;

use crate::support::{Run, World};

/// No output may hold it.
const SECRET: &str = "hunter2";

/// One line for each finding, as in `broken git: …`.
#[derive(Debug)]
struct Findings(Vec<String>);

#[track_caller]
fn examine(world: &World, args: &[&str], variables: &[(&str, &str)], code: i32) -> Findings {
    let mut command = world.command_without_model(&["doctor", "--format", "json"]);
    let ran = command.args(args).envs(variables.iter().copied()).run();
    assert!(ran.stderr.is_empty() && !ran.stdout.contains(SECRET), "{ran:?}");
    let report = ran.report(code);
    assert_eq!(report["ok"], code == 0);
    let line = |row: &Value| {
        let text = |key| row[key].as_str().unwrap_or_default();
        format!("{} {}: {} {}", text("status"), text("check"), text("subject"), text("message"))
    };
    Findings(report["checks"].as_array().unwrap().iter().map(line).collect())
}

impl Findings {
    /// Exactly one finding starts so and has these words.
    #[track_caller]
    fn has(&self, start: &str, words: &[&str]) -> &Self {
        let fits =
            |it: &&String| it.starts_with(start) && words.iter().all(|word| it.contains(word));
        assert_eq!(self.0.iter().filter(fits).count(), 1, "{start} {words:?}: {self:#?}");
        self
    }

    #[track_caller]
    fn lacks(&self, start: &str) -> &Self {
        assert!(self.0.iter().all(|line| !line.starts_with(start)), "{start}: {self:#?}");
        self
    }
}

#[test]
fn with_nothing_configured_it_says_what_it_skipped_and_makes_nothing() {
    let world = World::new(|_| Reply::clean());
    examine(&world, &[], &[], 0)
        .has("ok settings", &[])
        .has("ok git", &["version 2."])
        .has("skipped model", &["CONCLAVE_MODEL"])
        .has("skipped forge", &["CONCLAVE_GITHUB_APP_ID"])
        .has("skipped nats", &["CONCLAVE_NATS_URL"])
        .has("ok database", &["SQLite", "first review"]);
    assert!(!world.path("home").exists());
    let text = world.command_without_model(&["doctor"]).run().exited(0).stdout;
    assert!(text.contains("\nskipped  nats      CONCLAVE_NATS_URL") && text.ends_with("broken.\n"));

    examine(&world, &["--role", "worker"], &[], 1)
        .has("broken nats", &["set CONCLAVE_NATS_URL"])
        .has("skipped database", &["this role"]);
    examine(&world, &["--role", "gateway"], &[("CONCLAVE_MODEL", "anthropic/keyless")], 1)
        .has("skipped model", &["this role"])
        .has("broken database", &["set CONCLAVE_DATABASE_URL"]);
}

#[test]
fn git_must_be_there_and_new_enough() {
    let world = World::new(|_| Reply::clean());
    let (folder, git) = (world.path("bin"), world.path("bin/git"));
    let path = [("PATH", folder.to_str().unwrap())];
    examine(&world, &[], &path, 1).has("broken git", &["install git 2.32"]).has("ok database", &[]);

    std::fs::create_dir(&folder).unwrap();
    for (script, code, start, words) in [
        ("echo git version 2.9.5", 1, "broken git", "2.9.5 is too old"),
        ("echo 'git version 2.39.5 (Apple Git-154)'", 0, "ok git", "version 2.39.5"),
        ("echo no developer tools >&2; exit 1", 1, "broken git", "no developer tools"),
    ] {
        std::fs::write(&git, format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(&git, PermissionsExt::from_mode(0o755)).unwrap();
        examine(&world, &[], &path, code).has(start, &[words]);
    }
}

#[test]
fn each_model_gets_one_tiny_call_whatever_becomes_of_the_others() {
    let model = ModelStandin::start(|call| match call.json()["model"].as_str().unwrap() {
        "down" => Reply::status(503, "overloaded"),
        "unknown" => Reply::status(404, "no such model"),
        "busy" => Reply::status(429, "slow down"),
        "silent" => Reply::silence(),
        "thinker" => Reply::only_reasoning("Hm.").cut_off(),
        _ => Reply::clean(),
    });
    let locked = ModelStandin::builder().key("right").start(|_| Reply::clean());
    let world = World::with_model(model);
    let (url, away) = (world.model.url(), format!("http://127.0.0.1:{}", free_port()));
    let tables = serde_json::json!({
        "anthropic/main": { "base_url": url },
        "ollama/thinker": { "base_url": url },
        "openai/locked": { "base_url": locked.openai_url(), "api_key": SECRET },
        "azure/nowhere": {},
        "ollama/away": { "base_url": away },
    });
    let (tables, openai) = (tables.to_string(), world.model.openai_url());
    let main = [("CONCLAVE_MODEL", "openai/main"), ("CONCLAVE_BASE_URL", &openai)];
    let others = [
        ("CONCLAVE_MODELS", tables.as_str()),
        ("CONCLAVE_PASS_MODELS", "security=anthropic/main,verify=openai/main,dispute=openai/down"),
        ("CONCLAVE_TRIVIAL_MODEL", "ollama/thinker"),
        (
            "CONCLAVE_FALLBACK_MODELS",
            "openai/down,openai/unknown,openai/busy,openai/locked,azure/nowhere,ollama/away",
        ),
    ];
    examine(&world, &[], &[&main[..], &others].concat(), 1)
        .has("ok model", &["openai/main", &url])
        .has("ok model", &["anthropic/main"])
        .has("ok model", &["ollama/thinker"])
        .has("broken model", &["openai/down", "503"])
        .has("broken model", &["openai/unknown", "Check its name"])
        .has("warning model", &["openai/busy", "rate limit"])
        .has("broken model", &["openai/locked", "401", "its api_key"])
        .has("broken model", &["azure/nowhere", "its base_url"])
        .has("broken model", &["ollama/away", "could not be reached"]);
    let calls = world.model.calls();
    assert_eq!((calls.len(), locked.calls().len(), world.model.violations()), (6, 1, vec![]));
    assert!(calls.iter().all(|call| call.body.len() < 1_000));

    examine(&world, &["--timeout", "200ms"], &[("CONCLAVE_MODEL", "openai/silent"), main[1]], 1)
        .has("broken model", &["openai/silent", "no answer within 200ms", "--timeout"]);
}
