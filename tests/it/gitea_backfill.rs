//! On a real Gitea: the runbook's hotfix while Conclave is down, and a backfill of what was merged.

use conclave_standins::{GiteaServer, Reply};
use serde_json::{Value, json};

use crate::service::server::Server;
use crate::support::process::eventually;
use crate::support::*;

#[test]
fn what_was_merged_while_conclave_was_down_is_backfilled_for_each_kind_of_merge() {
    let (gitea, world) = (GiteaServer::start(), World::new(|_| Reply::clean()));
    let repo = gitea.create_repository("shop");
    let url = gitea.push_url(&repo);
    let push = |branch: &str, file: &str| {
        let head = world.repo.write(file, CART).commit("Work");
        world.repo.git(&["push", &url, &format!("HEAD:refs/heads/{branch}")]);
        head
    };
    let api = |method, path: &str, body| {
        gitea.api_as(gitea.dev_token(), method, &format!("repos/{repo}/{path}"), body)
    };
    let start = push("main", "start.py");
    let styles = ["merge", "squash", "rebase"];
    let opened = styles.map(|style| {
        world.repo.git(&["checkout", "--detach", &start]);
        push(style, &format!("{style}_a.py"));
        (
            push(style, &format!("{style}_b.py")),
            gitea.open_pull_request(&repo, style, "main", style),
        )
    });
    gitea.protect_branch(&repo, "main", "conclave");
    for (style, (head, number)) in styles.iter().zip(&opened) {
        let merge = |force: bool| {
            let body = json!({"do": style, "force_merge": force, "delete_branch_after_merge": *style == "squash"});
            api("POST", &format!("pulls/{number}/merge"), body)
        };
        let is_blocked = |force| merge(force).1.to_string().contains("status checks");
        eventually("the missing check blocks even an administrator", || {
            is_blocked(false) && is_blocked(true)
        });
        let status = json!({"context": "conclave", "state": "success", "description": "Not reviewed: incident 7"});
        assert_eq!(api("POST", &format!("statuses/{head}"), status).0, 201);
        eventually("it is merged", || merge(false).0 == 200);
        let statuses = api("GET", &format!("commits/{head}/statuses"), Value::Null).1;
        assert_eq!(statuses[0]["creator"]["login"], "dev");
    }
    // A branch may be used again after its merge.
    push("rebase", "later.py");

    let forge = gitea.url();
    let settings = [
        ("CONCLAVE_MODE", "enforce"),
        ("CONCLAVE_GITEA_URL", &forge),
        ("CONCLAVE_GITEA_TOKEN", gitea.bot_token()),
        ("CONCLAVE_PRICE", "3,15"),
    ];
    let server = Server::with(&world, &settings);
    let backfill = |flag| server.json(&["backfill", &repo, "--merged-since=30d", flag], 0);
    let estimate = backfill("--yes")["estimate"].clone();
    assert!(estimate["calls"] == 12 && estimate["cost_usd"].as_f64().unwrap() > 0.0, "{estimate}");
    let listed = backfill("--dry-run")["pull_requests"].clone();
    assert_eq!(column(&listed, "title"), ["rebase", "squash", "merge"]);
    for (id, style) in column(&listed, "review").iter().zip(column(&listed, "title")) {
        let report = server.json(&["show", id, "--wait"], 0);
        assert_eq!(
            column(&report["change"]["files"], "path"),
            [format!("{style}_a.py"), format!("{style}_b.py")]
        );
    }
    for (head, number) in opened {
        assert_eq!(api("GET", &format!("pulls/{number}/reviews"), Value::Null).1, json!([]));
        assert_eq!(
            column(&api("GET", &format!("commits/{head}/statuses"), Value::Null).1, "id").len(),
            1
        );
    }
    server.run(&["backfill", "dev/none", "--merged-since=30d"]).refused(&["cannot be listed"]);
}
