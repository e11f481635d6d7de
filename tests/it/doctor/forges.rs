//! Who the credentials are, and what they lack.

use conclave_standins::{Fault, GiteaServer, GithubStandin, Reply};
use serde_json::{Value, json};

use super::{SECRET, examine};
use crate::support::World;

const SHOP: &[&str] = &["--repo", "acme/shop"];

#[test]
fn an_app_is_held_to_the_manifest() {
    let (world, github) = (World::new(|_| Reply::clean()), GithubStandin::start());
    let (url, id) = (github.api_url(), github.app_id().to_string());
    let app = [
        ("CONCLAVE_GITHUB_URL", url.as_str()),
        ("CONCLAVE_GITHUB_APP_ID", &id),
        ("CONCLAVE_GITHUB_APP_KEY", github.app_key()),
        ("CONCLAVE_WEBHOOK_SECRET", SECRET),
    ];
    let with = |more| [&app[..], &[more]].concat();
    examine(&world, &[], &app, 1).has("broken forge", &["not installed on any"]);
    github.repository("acme/shop", 1);
    github.repository("other/site", 2);
    examine(&world, &[], &app, 0).has("ok forge", &["the App acme-reviewer"]).lacks("warning");
    examine(&world, &[], &app[..3], 0).has("warning forge", &["CONCLAVE_WEBHOOK_SECRET"]);
    examine(&world, &["--repo", "acme/gone"], &app, 1).has("broken forge", &["on acme/gone"]);
    examine(&world, &["--repo", "shop"], &app, 1).has("broken forge", &["OWNER/NAME"]);
    examine(&world, &[], &with(("CONCLAVE_GITHUB_APP_ID", "7")), 1)
        .has("broken forge", &["belongs to CONCLAVE_GITHUB_APP_ID"]);
    examine(&world, &[], &with(("CONCLAVE_FIX_LOOP_DISPATCH", "fix")), 1)
        .has("broken forge", &["lacks Contents: write:"]);

    github.withhold(Some(2), "issues");
    examine(&world, &[], &app, 1).has("broken forge", &["on other lacks Issues: read", "accept"]);
    github.suspend(2);
    examine(&world, &[], &app, 1).has("broken forge", &["on other is suspended"]);
    github.withhold(None, "merge_group");
    examine(&world, SHOP, &app, 0).has("ok forge", &["acme/shop"]).has("warning forge", &["queue"]);

    let manifest: Value =
        serde_json::from_str(include_str!("../../../deploy/github-app.json")).unwrap();
    let permissions = manifest["default_permissions"].as_object().unwrap();
    let events = manifest["default_events"].as_array().unwrap().iter().filter_map(Value::as_str);
    permissions.keys().map(String::as_str).chain(events).for_each(|it| github.withhold(None, it));
    let all = "the App lacks Pull requests: write, Checks: write, Contents: read, Metadata: read, Issues: read, \
        Commit statuses: read, the event pull_request, the event issue_comment, \
        the event pull_request_review_comment, the event check_run, the event check_suite:";
    examine(&world, SHOP, &app, 1).has("broken forge", &[]).has("broken forge", &[all]);

    assert!(github.requests().iter().all(|request| request.method == "GET"));
    assert_eq!(github.violations(), [""; 0]);
}

#[test]
fn a_github_token_is_tried_by_reading() {
    let (world, github) = (World::new(|_| Reply::clean()), GithubStandin::start());
    github.repository("acme/shop", 1);
    let (url, token) = (github.api_url(), github.user_token("robot"));
    let with = |token: &str, args, code| {
        examine(
            &world,
            args,
            &[("CONCLAVE_GITHUB_URL", &url), ("CONCLAVE_GITHUB_TOKEN", token)],
            code,
        )
    };
    with(SECRET, &[], 1).has("broken forge", &["401", "CONCLAVE_GITHUB_TOKEN"]);
    with(&github.installation_token(1), SHOP, 0).has("ok forge", &["a workflow"]);
    with(&token, SHOP, 1).has("broken forge", &["robot may not write to acme/shop"]);
    github.grant_write("acme/shop", "robot");
    with(&token, SHOP, 0).has("ok forge", &["robot"]).has("skipped forge", &["only a write"]);
    with(&token, &["--repo", "acme/gone"], 1).has("broken forge", &["does not exist"]);
    github.inject(Fault::on("GET", "/pulls").answer(403));
    with(&token, SHOP, 1).has("broken forge", &["Pull requests: read"]);
    github.set_scopes("robot", "gist, repo:status");
    with(&token, &[], 1).has("broken forge", &["the scope repo"]);
    github.set_scopes("robot", "gist, repo");
    with(&token, &[], 0).has("skipped forge", &[]);

    assert!(github.requests().iter().all(|request| request.method == "GET"));
    assert_eq!(github.violations(), [""; 0]);
    drop(github);
    with(&token, &[], 1).has("broken forge", &["did not answer", "CONCLAVE_GITHUB_URL"]);
}

#[test]
fn gitea_tells_the_scopes_the_role_and_the_webhook() {
    let (world, gitea) = (World::new(|_| Reply::clean()), GiteaServer::start());
    let (url, shop) = (gitea.url(), gitea.create_repository("shop"));
    let with = |token: &str, code| {
        let variables = [
            ("CONCLAVE_GITEA_URL", url.as_str()),
            ("CONCLAVE_GITEA_TOKEN", token),
            ("CONCLAVE_WEBHOOK_SECRET", SECRET),
        ];
        examine(&world, &["--repo", &format!("{url}/{shop}")], &variables, code)
    };
    let bot = gitea.bot_token();
    with(bot, 0).has("ok forge", &["the user bot"]).has("warning forge", &["no active webhook"]);
    let hook = format!("{url}/webhooks/gitea");
    let config = json!({ "url": hook, "content_type": "json" });
    let pushes = json!({ "type": "gitea", "active": true, "events": ["push"], "config": config });
    gitea.api("POST", &format!("repos/{shop}/hooks"), pushes);
    with(bot, 1).has("broken forge", &["does not send pull_request, pull_request_sync"]);
    gitea.add_webhook(&shop, &hook, SECRET);
    with(bot, 0).lacks("warning");

    gitea.set_bot_permission(&shop, "write");
    with(bot, 0).has("warning forge", &["an administrator"]);
    gitea.set_bot_permission(&shop, "read");
    with(bot, 1).has("broken forge", &["may not write to dev/shop"]);
    with(&gitea.token_with_scopes("narrow", "read:user"), 1)
        .has("broken forge", &["permission write:issue"])
        .has("broken forge", &["permission write:repository"]);
    with(SECRET, 1).has("broken forge", &["401", "CONCLAVE_GITEA_TOKEN"]);
    with("", 1).has("broken forge", &["set CONCLAVE_GITEA_TOKEN"]);
}
