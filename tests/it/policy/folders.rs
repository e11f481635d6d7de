//! Settings and guidelines in subfolders.

use super::*;
use crate::service::server::Server;

/// Two services with their own settings, and a third whose settings are broken.
fn monorepo(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> World {
    let world = World::new(script);
    for (path, text) in [
        (".conclave.yml", "custom_rules: [{id: no-print, pattern: 'print', severity: major}]"),
        ("AGENTS.md", "Be kind everywhere."),
        (
            "web/.conclave.yml",
            "passes: {architecture: no}\nsuppressions: [{id: no-print}]\nlanguage: fr",
        ),
        ("web/AGENTS.md", "Prefer hooks."),
        ("web/admin/REVIEW.md", "Prefer classes."),
        ("api/.conclave.yml", "ignore: [/vault]"),
        ("api/AGENTS.md", "Prefer tables."),
        ("api/vault/plan.txt", "the takeover"),
        ("old/.conclave.yml", "ignore: [unclosed"),
        ("old/notes.txt", "the merger"),
    ] {
        world.repo.write(path, text);
    }
    world.repo.commit("Lay the services out");
    world
}

fn commit(world: &World, paths: &[&str]) -> String {
    for path in paths {
        world.repo.write(path, format!("print({path:?})\n"));
    }
    world.repo.commit("Print")
}

#[test]
fn a_folders_files_hold_below_it_in_the_terminal_and_on_a_server() {
    let world =
        monorepo(|call| match call.tool_results.is_empty() && call.body.contains("read_file") {
            true => Reply::tool("search", json!({"pattern": "the (takeover|merger)"}))
                .and_tool("read_file", json!({"path": "api/vault/plan.txt"})),
            false => Reply::clean(),
        });
    let commit = commit(&world, &["web/admin/page.py", "tool.py"]);
    let report = world.review(&[&commit], 0);
    assert_eq!((&report["coverage"], warnings(&report)), (&json!("complete"), "[]".into()));
    assert_eq!(column(&report["findings"], "file"), ["tool.py", "web/admin/page.py"]);
    assert_eq!(column(&report["findings"], "suppressed"), ["false", "true"]);

    let calls = world.model.calls();
    let reads = |pass, path| {
        calls.iter().any(|it| it.pass == pass && it.prompt.contains(&format!("print({path:?})")))
    };
    assert!(reads("architecture", "tool.py") && reads("security", "web/admin/page.py"));
    assert!(!reads("architecture", "web/admin/page.py"));
    let prompt = &calls[0].prompt;
    let places = ["Be kind", "hold only below \"web/\"", "Prefer hooks", "Prefer classes"]
        .map(|it| prompt.find(it).expect(it));
    assert!(places.is_sorted() && !prompt.contains("Prefer tables"), "{prompt}");

    let served = Server::start(&world).json(&["submit", "--wait", &commit], 0);
    assert_eq!(
        (&served["findings"], &served["versions"]),
        (&report["findings"], &report["versions"])
    );
    assert!(world.sent().contains("is kept private"));
    assert!(!world.sent().contains("the takeover") && !world.sent().contains("the merger"));
}

#[test]
fn a_broken_file_costs_only_the_changes_in_its_folder_until_one_mends_it() {
    let world = monorepo(|_| Reply::clean());
    let report = world.review(&[&commit(&world, &["old/job.py", "api/job.py"])], 3);
    assert_eq!(column(&report["unreviewed"], "path"), ["old/job.py"; 4]);
    assert!(
        report["unreviewed"][0]["reason"].to_string().contains("old/.conclave.yml:1"),
        "{report:#}"
    );
    assert!(world.sent().contains("api/job.py") && !world.sent().contains("old/job.py"));

    world.repo.write("old/more.py", "a = 1\n");
    world.run(&["review"]).refused(&["old/.conclave.yml:1"]);
    assert!(world.run(&["config", "check"]).exited(1).stderr.contains("old/.conclave.yml:1"));
    world.repo.commit("Add more");

    let mend = world.repo.write("old/.conclave.yml", "ignore: [notes.txt]\n").commit("Mend it");
    assert_eq!(world.review(&[&mend], 0)["coverage"], "complete");
    let slip = world.repo.write("old/.conclave.yml", "ignroe: [notes.txt]\n").commit("Break it");
    assert_eq!(column(&world.review(&[&slip], 2)["findings"], "rule"), ["invalid-settings"]);
}

#[test]
fn a_folder_with_every_pass_off_is_listed_as_left_out() {
    let world = World::new(|_| Reply::clean());
    let off = "passes: {architecture: no, correctness: no, security: no, conventions: no}";
    world.repo.write("a/.conclave.yml", off).commit("Turn it off");
    let report = world.review(&[&commit(&world, &["a/x.py", "y.py"])], 0);
    assert_eq!(column(&report["excluded"], "path"), ["a/x.py"]);
}

#[test]
fn explain_says_where_each_setting_came_from_also_by_a_servers_policy() {
    let world = monorepo(|_| Reply::clean());
    world.set_policy(
        "[[policy]]\nrepositories = 'acme/*'\nmode = 'enforce'\nlocked = 'language'\ndefaults.max_nits = 1\n\
         [[policy]]\nname = 'shops'\nrepositories = 'acme/shop'\nmandatory.passes = 'security'",
    );
    let args = ["config", "explain", "web/admin/new.py", "--repo=acme/shop", "--format=json"];
    let ran = world.run(&args).exited(0);
    assert!(
        ran.stderr.contains("web/.conclave.yml:3: `language` is locked by policy 1"),
        "{ran:?}"
    );
    let rows = ran.report(0);
    for (key, value, from, locked_by) in [
        ("max_nits", json!(1), "policy 1", None),
        ("language", json!("en"), "the default", Some("policy 1")),
        ("severity_threshold", json!("nitpick"), "the default", None),
        ("passes.architecture", json!(false), "web/.conclave.yml:1", None),
        ("passes.security", json!(true), "shops", Some("shops")),
        ("suppressions", json!({"id": "no-print"}), "web/.conclave.yml:2", None),
        ("mode", json!("enforce"), "policy 1", Some("policy 1")),
    ] {
        let row = json!({"key": key, "value": value, "from": from, "locked_by": locked_by});
        assert!(rows.as_array().unwrap().contains(&row), "{row}: {rows:#}");
    }

    let server = Server::start(&world);
    assert_eq!(server.run(&args).report(0), rows);
    world.run(&["config", "explain", "../x"]).refused(&["outside the repository"]);
}
