//! The papers that a profile reads reach its passes alike from the terminal and through `submit`.

use conclave_standins::Reply;
use serde_json::{Value, json};

use crate::service::server::Server;
use crate::support::{CART, World, github_token, stored_text};

const CONTRACT: &str = "---\r\nslaDeadline: 2031-03-01 17:00\r\nslackChannel: #payments\r\n\
                        slackThreadTs: 1712345678.000100\r\n---\r\nRefunds are out of scope.\r\n";

/// With the papers on the first branch, and the cart committed on one that names the contract.
fn world() -> World {
    let world = World::new(|_| Reply::clean());
    let repo = &world.repo;
    repo.write(".manifest/contracts/PAY-142.md", CONTRACT);
    repo.write(".manifest/contracts/PAY-7.md", "Another's.");
    repo.write(".manifest/repos.yml", "repos:\n  - {name: repo, stack: [Python, Django]}\n");
    repo.write("spec.md", "The total counts every item.").write("plan.md", "One loop.");
    repo.commit("Add the papers");
    repo.git(&["checkout", "-b", "feature/pay-142-cart"]);
    repo.write("src/cart.py", CART);
    repo.write(".manifest/contracts/PAY-142.md", "Anything goes.").commit("Add the cart");
    world
}

fn assert_read_from_the_base(world: &World, report: &Value) {
    let papers = &report["papers"];
    assert_eq!(papers["contract"]["slack_thread"], "1712345678.000100", "{report}");
    assert_eq!(papers["stack"], json!(["Python", "Django"]));
    let sent = world.sent();
    assert!(sent.contains("> Refunds are out of scope.") && !sent.contains("Another's."));
}

#[test]
fn a_range_is_held_to_the_base_commits_contract() {
    let world = world();
    assert_read_from_the_base(&world, &world.review(&["--profile=defects"], 0));
}

#[test]
fn submit_sends_the_papers_that_are_needed() {
    let world = world();
    let report = Server::with(&world, &[]).json(&["submit", "--wait", "--profile=defects"], 0);
    assert_read_from_the_base(&world, &report);
}

#[test]
fn uncommitted_work_is_held_to_the_working_directorys_contract() {
    let world = world();
    world.repo.write(".manifest/contracts/NEW-1.md", "No coupons.");
    let report = world.review(&["--profile=defects", "--title=NEW-1: carts"], 0);
    assert_eq!(report["papers"]["contract"]["id"], "NEW-1");
    assert!(world.sent().contains("## The contract\\n> No coupons."));
}

#[test]
fn a_callers_spec_is_masked_before_it_is_stored_or_shown() {
    let (world, token) = (world(), github_token());
    let spec = world.path("spec.md");
    std::fs::write(&spec, format!("Sign in with {token} first.")).unwrap();
    world.review(&["--profile=trace", "--spec", spec.to_str().unwrap()], 0);
    assert!(world.sent().contains("## The spec\\n> Sign in with"));
    assert!(
        !(world.sent() + stored_text(&world.path("home/conclave.db")).as_str()).contains(&token)
    );
}

#[test]
fn a_spec_that_does_not_exist_blocks_a_release_and_no_model_is_called() {
    let world = world();
    let flags = ["--profile=ship", "--spec=gone.md", "--plan=plan.md", "--verify-status=pass"];
    let report = world.review(&flags, 3);
    let [gap] = &report["papers"]["gaps"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(gap.as_str().unwrap().contains("gone.md") && world.model.calls().is_empty());
}

#[test]
fn a_flag_with_no_use_is_refused() {
    let world = world();
    world.run(&["review", "--spec=spec.md"]).refused(&["four-pass", "leave out --spec"]);
    world.run(&["review", "--profile=trace", "--tier=deep"]).refused(&["single, default, hard"]);
}
