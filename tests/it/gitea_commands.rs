//! Commands and a question on a real Gitea, with nothing stood in for but the model.

use conclave_standins::{Call, GiteaServer, Reply};
use serde_json::{Value, json};

use crate::support::gitea::enforcing;
use crate::support::process::eventually;
use crate::support::*;

#[test]
fn a_command_beside_the_diff_and_replies_in_a_thread_are_answered() {
    let passes = only("correctness", Reply::findings(vec![off_by_one("blocker")]));
    let world = World::new(move |call: &Call| match call.pass.as_str() {
        "thread.question" => Reply::json(json!({"answer": "A cart of one item."})),
        _ => passes(call),
    });
    let gitea = GiteaServer::start();
    let (_server, repo) = enforcing(&gitea, &world, &[]);
    let [_, head] = [("main", "README.md"), ("loop", "src/cart.py")].map(|(branch, path)| {
        let head = world.repo.write(path, CART).commit("Work on the cart");
        world.repo.git(&["push", &gitea.push_url(&repo), &format!("HEAD:refs/heads/{branch}")]);
        head
    });
    gitea.open_pull_request(&repo, "loop", "main", "Total the cart");
    let replies = |comments: Vec<Value>| {
        let mut bodies = column(&comments.into(), "body");
        bodies.retain(|body| body.contains("conclave:reply"));
        bodies
    };
    let (beside, in_thread) =
        (|| replies(gitea.comments(&repo, 1)), || replies(gitea.thread_comments(&repo, 1)));
    eventually("the finding is posted", || !gitea.thread_comments(&repo, 1).is_empty());
    let finding = gitea.thread_comments(&repo, 1)[0]["id"].as_u64().unwrap();

    gitea.comment(&repo, 1, "guest", "/conclave pause");
    gitea.comment(&repo, 1, "dev", "/conclave help");
    gitea.reply(&repo, 1, finding, "dev", "Which input breaks it?");
    eventually("the question is answered", || in_thread().len() == 1);
    gitea.reply_in_review(&repo, 1, finding, "dev", "/conclave dismiss The first row is a header.");
    eventually("the status is green", || {
        let status = gitea.api("GET", &format!("repos/{repo}/commits/{head}/status"), Value::Null);
        status["statuses"][0]["status"] == "success"
    });
    eventually("each has its reply", || beside().len() + in_thread().len() >= 4);

    let all = [beside(), in_thread()].concat();
    let openings =
        ["Only people with write access", "With write access", "A cart of one item.", "Dismissed"];
    assert!(
        all.len() == 4 && all.iter().zip(openings).all(|(body, start)| body.starts_with(start)),
        "{all:#?}"
    );
}
