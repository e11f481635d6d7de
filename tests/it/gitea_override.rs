//! A bad day on a real Gitea with branch protection.

use conclave_standins::{Call, GiteaServer, Reply};
use serde_json::{Value, json};

use crate::support::gitea::enforcing;
use crate::support::process::eventually;
use crate::support::*;

#[test]
fn an_override_lets_one_head_merge_while_the_model_is_down_and_is_audited() {
    let passes = only("correctness", Reply::findings(vec![off_by_one("blocker")]));
    let world = World::new(move |call: &Call| match call.prompt.contains("range(1,") {
        true => passes(call),
        false => Reply::status(503, r#"{"error": {"message": "The model is down."}}"#),
    });
    let gitea = GiteaServer::start();
    let (_server, repo) = enforcing(&gitea, &world, &[("CONCLAVE_MAX_ATTEMPTS", "1")]);
    gitea.set_permission(&repo, "writer", "write");
    gitea.set_permission(&repo, "lead", "admin");
    let push = |branch: &str, path: &str, text: &str| {
        let head = world.repo.write(path, text).commit("Work on the shop");
        world.repo.git(&["push", &gitea.push_url(&repo), &format!("HEAD:refs/heads/{branch}")]);
        head
    };
    let get = |path: &str| gitea.api("GET", &format!("repos/{repo}/{path}"), Value::Null);
    let status_becomes = |head: &str, state: &str, words: &str| {
        eventually(&format!("the status is {state}: {words}"), || {
            let status = &get(&format!("commits/{head}/status"))["statuses"][0];
            status["status"] == state && status["description"].to_string().contains(words)
        });
    };
    let cannot_merge = |number: u64| {
        // It also refuses, in other words, while it looks for conflicts.
        eventually("the merge is refused for its check", || {
            let (path, body) =
                (format!("repos/{repo}/pulls/{number}/merge"), json!({"do": "merge"}));
            let (status, answer) = gitea.api_as(gitea.dev_token(), "POST", &path, body);
            assert_eq!(status, 405, "{answer}");
            answer.to_string().contains("status checks")
        });
    };
    let says = |number: u64, login: &str, command: &str, words: &str| {
        let comment = gitea.comment(&repo, number, login, &format!("/conclave override {command}"));
        let replies = || {
            let mut bodies = column(&gitea.comments(&repo, number).into(), "body");
            bodies.retain(|body| body.ends_with(&format!("comment/{comment} -->")));
            bodies
        };
        eventually("it has a reply", || !replies().is_empty());
        assert!(matches!(&replies()[..], [reply] if reply.contains(words)), "{:?}", replies());
    };

    push("main", "README.md", "A shop.\n");
    let first = push("hotfix", "src/tax.py", "RATE = 19\n");
    gitea.open_pull_request(&repo, "hotfix", "main", "Mend the rate");
    gitea.protect_branch(&repo, "main", "conclave");
    status_becomes(&first, "failure", "Incomplete");
    cannot_merge(1);
    says(1, "writer", "It is urgent.", "only the repository's admins may override");
    says(1, "lead", "", "needs a reason");
    cannot_merge(1);
    says(1, "lead", "The till is down.", "Overridden");
    status_becomes(&first, "success", "Overridden by lead: The till is down.");

    let second = push("hotfix", "src/tax.py", "RATE = 20\n");
    status_becomes(&second, "failure", "Incomplete");
    cannot_merge(1);
    says(1, "lead", "It is still down.", "Overridden");
    gitea.merge(&repo, 1);

    // A request for changes would block the merge by itself.
    let blocked = push("loop", "src/cart.py", CART);
    gitea.open_pull_request(&repo, "loop", "main", "Total the cart");
    status_becomes(&blocked, "failure", "1 blocking finding");
    eventually("changes are requested", || get("pulls/2/reviews")[0]["state"] == "REQUEST_CHANGES");
    cannot_merge(2);
    says(2, "dev", "The first row is a header.", "Overridden");
    gitea.merge(&repo, 2);

    let log = world.audit(&["--repo", &repo]);
    let step = |it: &Value| json!([it["kind"], it["who"], it["subject"], it["details"]["head"]]);
    let steps = json!([
        ["refusal", "writer", "dev/shop#1", null],
        ["refusal", "lead", "dev/shop#1", null],
        ["override", "lead", "dev/shop#1", first],
        ["override", "lead", "dev/shop#1", second],
        ["override", "dev", "dev/shop#2", blocked],
    ]);
    assert_eq!(log.iter().map(step).collect::<Value>(), steps);
    assert_eq!(log[2]["details"]["reason"], "The till is down.");
}
