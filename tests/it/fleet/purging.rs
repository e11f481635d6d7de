//! A purge in a fleet with two gateways, one of which is down.

use std::path::Path;

use conclave_standins::{Gate, GitRepo, GitServer, Reply};
use serde_json::json;
use sqlx::Row;

use crate::support::fleet::Fleet;
use crate::support::process::eventually;
use crate::support::{CART, Run, World, column};

const PLANTED: &str = "zanzibar";

/// The mirrors and the logs of outlines in a gateway's home.
fn kept(home: &Path) -> [usize; 2] {
    let entries = |name| std::fs::read_dir(home.join(name)).unwrap().flatten();
    [entries("mirrors").filter(|it| it.path().is_dir()).count(), entries("outlines").count()]
}

/// Every row of every table, with the compressed values opened.
fn stored(fleet: &Fleet) -> String {
    let (mut sql, mut text) = (fleet.sql(), String::new());
    for table in sql.run("SELECT tablename::text FROM pg_tables WHERE schemaname = 'public'") {
        for row in sql.run(&format!("SELECT * FROM {}", table.get::<&str, _>(0))) {
            for bytes in
                (0..row.len()).filter_map(|it| row.try_get_unchecked::<Vec<u8>, _>(it).ok())
            {
                text += &*String::from_utf8_lossy(&zstd::decode_all(&*bytes).unwrap_or(bytes));
            }
        }
    }
    text
}

#[test]
fn a_purge_reaches_every_table_and_both_gateways_and_spares_the_neighbour() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = World::new(move |call| match call.tool_results.is_empty() {
        true if call.may_call_tools => Reply::tool("find_definition", json!({"name": "total"})),
        _ if call.prompt.contains("In flight") => Reply::clean().held_by(&held),
        _ => Reply::clean(),
    });
    for (name, word) in [("acme/shop", PLANTED), ("acme/shop-two", "mombasa")] {
        let repo = GitRepo::create(&world.path("forge").join(name));
        repo.write(".gitea/CODEOWNERS", "src/.* @cart").write("till.py", "total([])\n");
        repo.commit("Start");
        repo.git(&["switch", "--create", "cart"]);
        repo.write("src/cart.py", format!("{CART}{word} = 1\n")).commit(word);
    }
    let forge = GitServer::start(&world.path("forge"));
    let fleet =
        Fleet::new(world, &[("CONCLAVE_PRICE", "1,2"), ("CONCLAVE_BUDGET_REPOSITORY_MONTH", "50")]);
    let _others = ["worker", "aggregator"].map(|name| fleet.start(name, &[]));
    let homes = ["first", "second"].map(|name| fleet.world.path(name));
    let submit = |name: &str, title: &str| {
        let url = format!("{}/{name}", forge.url());
        let mut submit = fleet.client(&["submit", "--repo", &url, "main..cart", "--title", title]);
        submit.run().exited(0).stdout.trim().to_owned()
    };
    let start = |home: &Path| {
        let (hosts, home) = (forge.url(), home.to_str().unwrap());
        let gateway =
            fleet.start("gateway", &[("CONCLAVE_GIT_HOSTS", &hosts), ("CONCLAVE_HOME", home)]);
        for name in ["acme/shop", "acme/shop-two"] {
            fleet.completes(&submit(name, "Done"));
        }
        gateway
    };
    let mut first = start(&homes[0]);
    first.kill();
    let mut second = start(&homes[1]);
    submit("acme/shop", "In flight");
    let is_held = |it: &&conclave_standins::Call| {
        it.prompt.contains("In flight") && !it.tool_results.is_empty()
    };
    fleet.world.model.wait_for(|calls| calls.iter().filter(is_held).count() > 0);
    assert_eq!(homes.each_ref().map(|home| kept(home)), [[2, 2]; 2]);
    assert!(stored(&fleet).contains(PLANTED));

    let told = fleet.role("purge").args(["acme/shop", "--yes"]).run().exited(0).stdout;
    assert!(told.contains("reviews: 3") && told.contains("Stopped 1 review"), "{told}");
    gate.open();
    eventually("the gateway that is up has cleared its disk", || kept(&homes[1]) == [1, 1]);
    second.kill();
    assert_eq!(kept(&homes[0]), [2, 2]);
    first.restart().ready();
    eventually("the other has too", || kept(&homes[0]) == [1, 1]);
    for home in &homes {
        let mirrors = std::fs::read_dir(home.join("mirrors")).unwrap().flatten();
        let configs =
            mirrors.filter_map(|it| std::fs::read_to_string(it.path().join("git/config")).ok());
        assert!(configs.collect::<String>().contains("acme/shop-two"));
    }

    fleet.completes(&submit("acme/shop-two", "Later"));
    let rows = stored(&fleet);
    assert!(!rows.contains(PLANTED) && rows.contains("mombasa"));
    let usage = fleet.role("usage").args(["--by=team", "--format=json"]).run().report(0);
    assert_eq!(column(&usage["spend"], "team"), ["@cart"]);
    assert!(usage["total"]["lost_attempts"].as_u64() > Some(0), "{usage:#}");
    let entries = fleet.sql().run("SELECT repository FROM audit WHERE kind = 'purge'");
    assert_eq!(Vec::from_iter(entries.iter().map(|it| it.get::<&str, _>(0))), ["acme/shop"]);
}

#[test]
fn a_terminal_and_a_submitted_patch_go_to_the_same_owners() {
    let world = World::new(|_| Reply::clean());
    world.repo.write("CODEOWNERS", "/src/ @acme/cart\nsrc/ nobody\n").commit("Own it");
    world.repo.write("src/cart.py", CART);
    let teams = || {
        let usage = world.run(&["usage", "--by=team", "--format=json"]).report(0);
        (column(&usage["spend"], "team"), column(&usage["spend"], "calls"))
    };
    assert!(world.review(&[], 0)["warnings"].to_string().contains("CODEOWNERS: skipped line 2"));
    assert_eq!(teams(), (vec!["@acme/cart".into()], vec!["4".into()]));
    let (_serve, client) = super::serve(&world, &[]);
    client().args(["submit", "--wait"]).run().exited(0);
    assert_eq!(teams(), (vec!["@acme/cart".into()], vec!["8".into()]));
}
