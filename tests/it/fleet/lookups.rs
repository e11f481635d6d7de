//! Tools in a fleet, where a gateway answers them over NATS.

use conclave_standins::{Gate, GitRepo, GitServer, Reply};
use serde_json::json;

use crate::review::context::{PYTHON, change_signature};
use crate::review::tools::{assert_answered, inquirer, one_of_each, stock};
use crate::support::fleet::{self, Fleet, SHORT_LEASE};
use crate::support::process::eventually;
use crate::support::{CART, World};

/// Serves `acme/shop`, with the change on the branch `cart`.
fn forge(world: &World) -> GitServer {
    let shop = GitRepo::create(&world.path("forge/acme/shop"));
    stock(&shop);
    shop.git(&["switch", "--create", "cart"]);
    shop.write("src/cart.py", CART).commit("Add the cart");
    GitServer::start(&world.path("forge"))
}

#[test]
fn a_gateway_that_never_saw_the_review_fetches_its_commits_and_answers_for_those_alone() {
    let (gate, script) = (Gate::new(), inquirer(one_of_each()));
    let held = gate.clone();
    let world = World::new(move |call| script(call).held_by(&held));
    let forge = forge(&world);
    let (hosts, url) = (forge.url(), format!("{}/acme/shop", forge.url()));
    let fleet = Fleet::new(world, &[]);
    let _others = ["worker", "aggregator"].map(|name| fleet.start(name, &[]));
    let first = fleet.start("gateway", &[("CONCLAVE_GIT_HOSTS", &hosts)]);
    let mut submit = fleet.client(&["submit", "--repo", &url, "main..cart"]);
    let id = String::from_utf8(submit.output().unwrap().stdout).unwrap();
    fleet.world.model.wait_for(|calls| calls.len() == 3);

    drop(first);
    let shop = fleet.world.path("forge/acme/shop");
    std::fs::write(shop.join("tax/rates.py"), "# pushed later\n").unwrap();
    fleet.world.repo.git(&["-C", shop.to_str().unwrap(), "commit", "--all", "--message=Later"]);
    let home = fleet.world.path("another-home");
    let settings = [("CONCLAVE_GIT_HOSTS", &*hosts), ("CONCLAVE_HOME", home.to_str().unwrap())];
    let _second = fleet.start("gateway", &settings);
    gate.open();
    assert_answered(&fleet.world, &fleet.report(id.trim(), 0));
}

#[test]
fn a_submitted_change_brings_its_callers_and_its_tools_see_no_other_review() {
    let world = World::new(inquirer(vec![("search", json!({"pattern": "apply_discount\\(47"}))]));
    change_signature(&world, PYTHON);
    let fleet = Fleet::new(world, &[]);
    let _roles = fleet.start_roles();
    let told = |id: &str| {
        fleet.completes(id);
        let calls = fleet.world.model.calls();
        calls.into_iter().rfind(|call| call.review == id && call.pass == "correctness").unwrap()
    };
    let call = told(&fleet.submit(&[]));
    assert!(call.prompt.contains("=== \"shop/till.py\" (mentions"), "{}", call.prompt);
    let found = &call.tool_results[0].text;
    assert!(found.contains("(4711)") && found.contains("Only the files sent"), "{found}");

    let other = GitRepo::create(&fleet.world.path("blog"));
    other.write("post.py", "a = 1\n").commit("Start");
    other.write("post.py", "a = 2\n");
    let mut client = fleet.client(&[]);
    client.current_dir(other.path());
    let found = &told(&fleet::submit(client, &[])).tool_results[0].text;
    assert!(!found.contains("4711"), "{found}");
}

#[test]
fn with_no_gateway_the_passes_answer_without_their_tools_and_say_so() {
    let gate = Gate::new();
    let held = gate.clone();
    let world = World::new(move |call| match call.may_call_tools {
        true => Reply::tool("read_file", json!({"path": "shop/till.py"})).held_by(&held),
        false => Reply::clean(),
    });
    change_signature(&world, PYTHON);
    let fleet = Fleet::new(world, &[SHORT_LEASE]);
    let roles = fleet.start_roles();
    let id = fleet.submit(&[]);
    fleet.world.model.wait_for(|calls| calls.len() >= 3);
    drop(roles.gateway);
    gate.open();
    eventually("every pass has ended", || fleet.count_jobs("state = 'done'") == 4);
    let _gateway = fleet.start("gateway", &[]);
    let report = fleet.report(&id, 0);
    assert!(report["warnings"].to_string().contains("No gateway answered"), "{report:#}");
}
