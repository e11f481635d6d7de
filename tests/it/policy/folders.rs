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
    world.set_operator_settings(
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

#[test]
fn a_folders_file_that_is_not_committed_yet_holds_for_staged_work_and_a_patch() {
    let world = World::new(|call| match call.tool_results.is_empty() {
        true => Reply::tool("read_file", json!({"path": "vault/plan.txt"})),
        false => Reply::clean(),
    });
    world.repo.write("vault/plan.txt", "the takeover").write("a.py", "a = 1\n").commit("Plan");
    world.repo.write("a.py", "a = 2\n").git(&["add", "a.py"]);
    world.repo.write("vault/.conclave.yml", "ignore: [plan.txt]");
    let patch = world.path("a.diff");
    std::fs::write(&patch, "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n").unwrap();
    world.review(&["--staged"], 0);
    world.review(&["--full", "--diff", patch.to_str().unwrap()], 0);
    assert!(world.sent().contains("is kept private") && !world.sent().contains("the takeover"));
}

#[test]
fn the_guidelines_of_a_folder_that_a_file_leaves_stay_that_folders() {
    let world = monorepo(|_| Reply::clean());
    world.repo.write("api/job.py", LOGIN).commit("Add it");
    world.repo.git(&["mv", "api/job.py", "job.py"]);
    world.review(&[&world.repo.commit("Move it")], 0);
    assert!(world.model.calls()[0].prompt.contains("hold only below \"api/\""));
}

#[test]
fn explain_shows_a_path_rules_profile_and_the_nearest_rule_in_plain_words() {
    let world = monorepo(|_| Reply::clean());
    world.repo.write(
        "web/admin/.conclave.yml",
        "path_rules: [{pattern: '*.py', profile: defects}]\ncustom_rules: [{id: no-print, pattern: '\\bprint'}]",
    );
    let ran = world.run(&["config", "explain", "web/admin/a.py", "--repo=acme/shop"]).exited(0);
    assert!(ran.stderr.contains("acme/shop, under no block of the policy"), "{ran:?}");
    let rows = |key: &str| -> Vec<String> {
        let words = ran.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        words.filter(|words| words[0] == key).map(|words| words[1..].join(" ")).collect()
    };
    assert_eq!(rows("profile"), ["web/admin/.conclave.yml:1 - defects"]);
    let rule =
        r"id: no-print; pattern: \bprint; severity: minor; message: Follow the rule no-print";
    assert_eq!(rows("custom_rules"), [format!("web/admin/.conclave.yml:2 - {rule}")]);
}

#[test]
fn a_second_settings_file_in_a_folder_is_named_as_unread() {
    let world = World::new(|_| Reply::clean());
    for folder in ["", "web/", "api/"] {
        world.repo.write(&format!("{folder}.conclave.yml"), "max_nits: 1");
        world.repo.write(&format!("{folder}.conclave.yaml"), "max_nits: 2");
    }
    world.repo.write("lone/.conclave.yaml", "max_nits: 2").commit("Set things twice");
    let unread = |text: &str| {
        let named = text.split(" is not read").map(|it| it.rsplit([' ', '"']).next().unwrap());
        named.filter(|it| it.ends_with(".yaml")).collect::<Vec<_>>().join(" ")
    };
    let both = ".conclave.yaml web/.conclave.yaml";
    let commit = commit(&world, &["web/page.py", "lone/tool.py"]);
    assert_eq!(unread(&warnings(&world.review(&[&commit], 0))), both);
    world.repo.write("web/page.py", "page = 2\n");
    assert_eq!(unread(&warnings(&world.review(&[], 0))), both);
    let chosen = world.review(&["--config", "lone/.conclave.yaml"], 0);
    assert_eq!(unread(&warnings(&chosen)), "web/.conclave.yaml");
    let checked = world.run(&["config", "check"]).exited(0).stderr;
    assert_eq!(unread(&checked), ".conclave.yaml api/.conclave.yaml web/.conclave.yaml");
}
