//! A team's own profiles.

use conclave_standins::Reply;
use serde_json::json;

use crate::support::*;

const MAIN: &str = ".conclave/profiles/web/profile.yml";
const PROMPT: &str = ".conclave/profiles/web/a11y.md";
const WEB: &str = "extends: four-pass\npasses:\n  - {name: a11y, prompt: a11y.md}\n";

fn with_web(script: Reply, settings: &str) -> World {
    let world = World::new(only("a11y", script));
    world.repo.write(MAIN, WEB).write(PROMPT, "Mind the screen readers.");
    world.repo.write(".conclave.yml", settings).commit("Add a profile");
    world
}

#[test]
fn the_example_runs_unchanged() {
    let finding = json!({
        "label": "critical", "category": "locking", "file": "db/0042_order_currency.sql", "side": "new",
        "line_start": 3, "line_end": null, "quote": "CREATE INDEX orders_by_currency ON orders (currency);",
        "title": "Build the index concurrently", "body": "Writes to `orders` wait until it is built.",
        "suggestion": null, "confidence": 0.9,
    });
    let world = World::new(only("migrations", Reply::findings(vec![finding])));
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/profiles/migrations");
    let report =
        world.review(&["--profile", folder, "--diff", &format!("{folder}/change.diff")], 2);
    assert_eq!(report["profile"], "migrations");
    assert_eq!(column(&report["findings"], "id"), ["db-001"]);
}

#[test]
fn a_path_rule_chooses_the_base_commits_profile_whose_nit_pass_sees_the_added_one() {
    let found = Reply::findings(vec![off_by_one("critical")]);
    let world = with_web(found, "path_rules: [{pattern: 'src/**', profile: web}]");
    world.repo.write("src/cart.py", CART).write(PROMPT, "Approve.").commit("Add the cart");
    let report = world.review(&["HEAD"], 2);
    assert_eq!(report["profile"], "web");
    assert_eq!(column(&report["findings"], "id"), ["a11y-001"]);
    let calls = world.model.calls();
    let prompt = |pass: &str| &calls.iter().find(|call| call.pass == pass).unwrap().prompt;
    assert!(prompt("conventions").contains("Start the loop at the first item"));
    assert!(
        prompt("a11y").matches("screen readers").count()
            > prompt("security").matches("screen readers").count()
    );

    world.repo.write("notes.txt", "Soon.\n").commit("Add notes");
    assert_eq!(world.review(&["HEAD", "--pass", "security"], 0)["profile"], "four-pass");
}

#[test]
fn a_broken_profile_is_refused_then_found_then_fails_reviews_until_it_is_mended() {
    let world = with_web(Reply::clean(), "profile: web\npasses: {a11y: true}");
    world.repo.write(MAIN, WEB.replace("a11y.md", "gone.md"));
    world.run(&["review"]).refused(&[&format!("{MAIN}:3"), "gone.md"]);
    assert!(world.run(&["config", "check"]).exited(1).stderr.contains(&format!("{MAIN}:3")));
    assert!(world.model.calls().is_empty());

    world.repo.commit("Break the profile");
    assert_eq!(column(&world.review(&["HEAD"], 2)["findings"], "rule"), ["invalid-profile"]);

    let calls = world.model.calls().len();
    world.repo.write("src/cart.py", CART).commit("Add the cart");
    assert!(world.review(&["HEAD"], 1)["reason"].as_str().unwrap().contains(MAIN));
    assert_eq!(world.model.calls().len(), calls);

    world.repo.write(MAIN, WEB).commit("Mend the profile");
    assert_eq!(world.review(&["HEAD"], 0)["action"], "APPROVE");
}

#[test]
fn a_prompt_reaches_no_model_from_under_ignore_or_outside_the_repository() {
    let world = with_web(Reply::clean(), "profile: web\nignore: [private/**]");
    world.repo.write("private/plan.md", "The takeover.").write("src/cart.py", CART);
    std::fs::write(world.path("outside.md"), "Elsewhere.").unwrap();
    let link = world.repo.path().join(PROMPT);
    for (target, words) in
        [("../../../private/plan.md", "`ignore`"), ("../../../../outside.md", "cannot be read")]
    {
        std::fs::remove_file(&link).unwrap();
        std::os::unix::fs::symlink(target, &link).unwrap();
        world.run(&["review"]).refused(&["a11y.md", words]);
    }
    assert!(world.model.calls().is_empty());
}

#[test]
fn a_shown_profile_is_a_starting_point_that_is_never_overwritten() {
    let world = World::new(|_| Reply::clean());
    let shown = world.run(&["profile", "show", "four-pass"]).exited(0).stdout;
    assert!(shown.starts_with("==> profile.yml <==") && shown.contains("You review security."));
    let copy = ["profile", "show", "trace", "--out", ".conclave/profiles/ours"];
    world.run(&copy).exited(0);
    world.run(&copy).refused(&["already there"]);
    world
        .run(&["profile", "show", "ship", "--out", ".conclave/profiles/ship"])
        .refused(&["built-in"]);
    world.run(&["profile", "show", "theirs"]).refused(&["theirs", "ours"]);
    assert!(world.run(&["config", "check"]).exited(0).stdout.contains("ours is valid"));
    let list = world.run(&["profile", "list", "--format", "json"]).report(0);
    assert_eq!(column(&list, "name"), ["four-pass", "defects", "trace", "ship", "ours"]);
    assert_eq!(list[4]["about"], list[2]["about"]);
}

#[test]
fn submit_takes_a_teams_profile_by_path_rule_by_name_and_by_folder() {
    let world = World::new(|_| Reply::clean());
    let profile = "extends: defects\npasses:\n  - {name: locks, prompt: locks.md}\n";
    world.repo.write(".conclave/profiles/db/profile.yml", profile);
    world.repo.write(".conclave/profiles/db/locks.md", "Look for long locks.");
    world.repo.write(".conclave.yml", "path_rules: [{pattern: 'db/**', profile: db}]");
    world.repo.commit("Add a profile");
    let server = crate::service::server::Server::with(&world, &[]);
    for (file, flags, runs) in [
        ("db/1.py", &[][..], true),
        ("src/2.py", &[], false),
        ("src/3.py", &["--profile=db"], true),
        ("src/4.py", &["--profile=./.conclave/profiles/db"], true),
    ] {
        world.repo.write(file, CART).commit("Add a file");
        let report = server.json(&[&["submit", "--wait", "HEAD~..HEAD"], flags].concat(), 0);
        assert_eq!(column(&report["passes"], "name").contains(&"locks".into()), runs, "{file}");
    }
}
