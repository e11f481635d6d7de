//! The read-only tools.

use conclave_standins::{Call, ModelStandin, Reply, ToolResult};
use serde_json::{Value, json};

use crate::support::*;

const RATES: &str = "def rate_for(country):\n    return RATES[country]\n";

/// Correctness makes these calls in one turn, and then reports a fault in [`RATES`].
pub(crate) fn inquirer(calls: Vec<(&'static str, Value)>) -> impl Fn(&Call) -> Reply + Send + Sync {
    let finding = json!({"label": "minor", "file": "tax/rates.py", "quote": "return RATES[country]",
        "title": "Handle an unknown country", "confidence": 0.9});
    move |call| match (call.pass.as_str(), calls.split_first()) {
        ("correctness", Some(((name, arguments), rest)))
            if call.may_call_tools && call.tool_results.is_empty() =>
        {
            let first = Reply::tool(name, arguments.clone());
            rest.iter()
                .fold(first, |reply, (name, arguments)| reply.and_tool(name, arguments.clone()))
        }
        ("correctness", _) => Reply::findings(vec![finding.clone()]),
        _ => Reply::clean(),
    }
}

pub(crate) fn one_of_each() -> Vec<(&'static str, Value)> {
    vec![
        ("read_file", json!({"path": "tax/rates.py", "line_start": 2})),
        ("search", json!({"pattern": "TOKEN\\s*=", "glob": "*.py"})),
        ("find_definition", json!({"name": "rate_for"})),
        ("find_references", json!({"name": "rate_for"})),
    ]
}

/// Files that nothing in the change leads to.
pub(crate) fn stock(repo: &conclave_standins::GitRepo) {
    repo.write("tax/rates.py", RATES)
        .write("tax/bill.py", "# rate_for\n\n\n\n\nvat = rate_for('fr')\n");
    repo.write("ops/deploy.py", format!("TOKEN = \"{}\"\n", github_token()));
    repo.write(".conclave.yml", "ignore: [private/**]")
        .write("private/plan.py", "TOKEN = merger\n");
    repo.commit("Add taxes");
}

/// What the model was last told, in answer to [`one_of_each`].
#[track_caller]
pub(crate) fn assert_answered(world: &World, report: &Value) {
    let results = results(world);
    let wanted = [
        " 2|    return RATES",
        "TOKEN = \"[masked secret]\"",
        " 1|def rate_for",
        " 6|vat = rate_for",
    ];
    assert_eq!(results.len(), wanted.len());
    for (result, wanted) in results.iter().zip(wanted) {
        assert!(result.text.contains(wanted), "{wanted} is not in {result:?}");
    }
    assert!(!world.sent().contains(&github_token()) && !world.sent().contains("merger"));
    let finding = &report["findings"][0];
    assert_eq!((&finding["file"], &finding["line_start"]), (&json!("tax/rates.py"), &json!(2)));
    assert_eq!((&report["usage"]["calls"], world.model.violations()), (&json!(5), vec![]));
}

fn results(world: &World) -> Vec<ToolResult> {
    let last = world.model.calls().into_iter().rfind(|call| call.pass == "correctness").unwrap();
    last.tool_results
}

fn stocked(model: ModelStandin) -> World {
    let world = World::with_model(model);
    stock(&world.repo);
    world.repo.write("src/cart.py", CART);
    world
}

#[test]
fn each_tool_answers_on_each_provider_and_a_finding_can_stand_on_what_it_showed() {
    for provider in ["openai", "anthropic", "ollama"] {
        let world = stocked(ModelStandin::start(inquirer(one_of_each())));
        let url = if provider == "openai" { world.model.openai_url() } else { world.model.url() };
        let mut review = world.command(&["review", "--format=json", "--context-tokens=64000"]);
        review.env("CONCLAVE_MODEL", format!("{provider}/test")).env("CONCLAVE_BASE_URL", url);
        assert_answered(&world, &review.env("CONCLAVE_API_KEY", "test").run().report(0));
    }
}

#[test]
fn a_call_that_leaves_the_repository_or_runs_away_gets_an_error_that_the_model_can_read() {
    let read = |path: &str| ("read_file", json!({"path": path}));
    let calls = vec![
        read("../outside/key.txt"),
        read("/outside/key.txt"),
        read("tax/../../outside/key.txt"),
        read("link/key.txt"),
        read("shortcut.txt"),
        read(".git/config"),
        read("private/plan.py"),
        read("ignored.txt"),
        ("read_file", json!({"path": "private/plan.py", "side": "old"})),
        ("search", json!({"pattern": "((a{1000}){1000}){1000}"})),
        ("search", json!({"pattern": "(unclosed"})),
        ("search", json!("not JSON")),
        ("run", json!({"command": "true"})),
    ];
    let world = World::new(inquirer(calls.clone()));
    std::fs::create_dir(world.path("outside")).unwrap();
    std::fs::write(world.path("outside/key.txt"), "skeleton").unwrap();
    std::os::unix::fs::symlink("../outside", world.repo.path().join("link")).unwrap();
    world.repo.write(".gitignore", "ignored.txt").write("ignored.txt", "skeleton");
    stock(&world.repo);
    std::os::unix::fs::symlink("../outside/key.txt", world.repo.path().join("shortcut.txt"))
        .unwrap();

    assert_eq!(world.review(&[], 0)["coverage"], "complete");
    let results = results(&world);
    assert_eq!(results.len(), calls.len());
    for (result, call) in results.iter().zip(calls) {
        assert!(result.is_error && result.text.len() > 20, "{call:?}: {result:?}");
    }
    assert!(!world.sent().contains("skeleton") && !world.sent().contains("merger"));
}

#[test]
fn a_model_that_never_stops_calling_tools_is_made_to_answer() {
    // Whether it heeds a ban, whether it calls tools that it was never given, and what follows.
    for (heeds, dreams, calls, code) in
        [(true, false, 13, 0), (false, false, 14, 0), (false, true, 18, 3)]
    {
        let world = stocked(ModelStandin::start(move |call| {
            let goes_on = call.may_call_tools || dreams || (!heeds && !call.tools.is_empty());
            match call.pass == "security" && goes_on {
                true => Reply::tool("search", json!({"pattern": format!("rate_{}", call.nth)})),
                false => Reply::clean(),
            }
        }));
        world.review(&[], code);
        let made = world.model.calls().iter().filter(|call| call.pass == "security").count();
        assert_eq!(made, calls);
    }
}

#[test]
fn answers_never_outgrow_the_models_context() {
    let world = stocked(ModelStandin::start(|call| match call.may_call_tools {
        true => Reply::tool("read_file", json!({"path": "big.txt"})),
        false => Reply::clean(),
    }));
    world.repo.write("big.txt", "some words on a line\n".repeat(20_000));
    world.repo.git(&["add", "big.txt"]);
    world.repo.git(&["commit", "--message=Grow"]);
    world.review(&["--context-tokens=32000"], 0);
    let longest = world.model.calls().iter().map(|call| call.prompt.len()).max().unwrap();
    assert!((40_000..60_000).contains(&longest), "{longest}");
}

#[test]
fn a_model_without_tools_still_reviews() {
    let world = stocked(ModelStandin::builder().without_tools().start(inquirer(one_of_each())));
    let report = world.review(&[], 0);
    assert_eq!((&report["coverage"], &report["usage"]["calls"]), (&json!("complete"), &json!(4)));
    assert_eq!(column(&report["dropped"], "reason"), ["its file is not among those under review"]);
}

#[test]
fn the_judge_has_the_tools_too() {
    let passes = only("correctness", Reply::findings(vec![off_by_one("blocker")]));
    let world = stocked(ModelStandin::start(move |call| {
        match (call.pass.as_str(), call.tool_results.first()) {
            ("verify", None) => Reply::tool("find_definition", json!({"name": "rate_for"})),
            ("verify", Some(found)) => {
                let verdict =
                    json!({"id": "logic-001", "verdict": "refuted", "reason": found.text});
                Reply::text(json!({"verdicts": [verdict]}).to_string())
            }
            _ => passes(call),
        }
    }));
    let reasons = column(&world.review(&[], 0)["dropped"], "reason");
    assert!(
        reasons[0].starts_with("refuted") && reasons[0].contains("RATES[country]"),
        "{reasons:?}"
    );
}
