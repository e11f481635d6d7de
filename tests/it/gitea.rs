//! A pull request on a real Gitea, with nothing stood in for but the model.

use conclave_standins::{Call, GiteaServer, Reply};
use serde_json::{Value, json};

use crate::support::gitea::enforcing;
use crate::support::process::eventually;
use crate::support::*;

const BEFORE: &str = "\
def total(items):
    amount = 0
    for item in items:
        amount += item.price
    return amount


def checkout(user, cart):
    require_owner(user, cart)
    charge(user, total(cart.items))
";

const UNGUARDED: &str = "\n\ndef checkout(user, cart):\n    charge(user, total(cart.items))\n";

fn script(call: &Call) -> Reply {
    let mut skipping = off_by_one("blocker");
    skipping["line_end"] = 4.into();
    skipping["quote"] = CART.lines().skip(2).take(2).collect::<Vec<_>>().join("\n").into();
    skipping["suggestion"] = "    for item in items:\n        amount += item.price".into();
    let unguarded = json!({
        "label": "critical", "category": "access-control", "file": "src/cart.py", "side": "old",
        "line_start": 9, "quote": "require_owner(user, cart)", "title": "Keep the ownership check",
        "body": "Any user can now check out another's cart.", "confidence": 0.9,
    });
    let overall = json!({
        "label": "minor", "title": "Say why the loop changed", "confidence": 0.8,
        "body": "Ask @dev about #1, !1 and [[logo.png]] or ![it](logo.png).",
    });
    match call.pass.as_str() {
        _ if !call.prompt.contains("range(1,") => Reply::clean(),
        "correctness" => Reply::findings(vec![skipping]),
        "security" => Reply::findings(vec![unguarded]),
        "architecture" => Reply::findings(vec![overall]),
        _ => Reply::clean(),
    }
}

#[test]
fn a_pull_request_is_reviewed_blocked_and_freed_by_its_fix() {
    let (gitea, world) = (GiteaServer::start(), World::new(script));
    let (_server, repo) = enforcing(&gitea, &world, &[]);
    let push = |branch: &str, cart: &str| {
        let head = world.repo.write("src/cart.py", cart).commit("Work on the cart");
        world.repo.git(&["push", &gitea.push_url(&repo), &format!("HEAD:refs/heads/{branch}")]);
        head
    };
    let get = |path: &str| gitea.api("GET", &format!("repos/{repo}/{path}"), Value::Null);
    let status_becomes = |head: &str, state: &str| {
        eventually(&format!("the status is {state}"), || {
            let status = &get(&format!("commits/{head}/status"))["statuses"][0];
            status["context"] == "conclave" && status["status"] == state
        });
    };
    let reviews = |count: usize| {
        let reviews = || get("pulls/1/reviews");
        eventually("the review is posted", || column(&reviews(), "id").len() >= count);
        reviews()
    };

    world.repo.write(".conclave.yml", "verify: false\n");
    push("main", BEFORE);
    let head = push("loop", &format!("{CART}{UNGUARDED}"));
    gitea.open_pull_request(&repo, "loop", "main", "Index the cart's items");
    status_becomes(&head, "failure");
    let posted = reviews(1);
    assert_eq!(column(&posted, "state"), ["REQUEST_CHANGES"]);
    assert_eq!(column(&posted, "commit_id"), [head]);
    let comments = get(&format!("pulls/1/reviews/{}/comments", posted[0]["id"]));
    let anchor = |title: &str| {
        let is_it = |comment: &&Value| comment["body"].as_str().unwrap().contains(title);
        let comment = comments.as_array().unwrap().iter().find(is_it).unwrap();
        let row = comment["diff_hunk"].as_str().unwrap().lines().last().unwrap();
        json!([comment["path"], comment["original_position"], comment["position"], row])
    };
    assert_eq!(column(&comments, "id").len(), 2);
    let added = "+        amount += items[index].price";
    assert_eq!(anchor("Start the loop"), json!(["src/cart.py", 0, 4, added]));
    let deleted = "-    require_owner(user, cart)";
    assert_eq!(anchor("ownership"), json!(["src/cart.py", 9, 0, deleted]));

    let markup = json!({"Text": posted[0]["body"], "Mode": "comment", "Context": repo});
    let html = gitea.api("POST", "markup", markup).to_string();
    assert!(html.contains("Say why the loop changed"), "{html}");
    assert!(!html.contains("<img") && !html.contains("<a href"), "{html}");

    let head = push("loop", &BEFORE.replace("amount", "sum"));
    status_becomes(&head, "success");
    let posted = reviews(2);
    assert_eq!(column(&posted, "state"), ["REQUEST_CHANGES", "COMMENT"]);
    assert_eq!(column(&posted, "dismissed"), ["true", "false"]);
}
