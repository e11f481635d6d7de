//! What a Gitea token may do.

use std::convert::identity;

use conclave_core::pull_request::Repo;
use serde::Deserialize;
use serde_json::Value;

use crate::client::Client;
use crate::payloads::User;
use crate::request::{Permission, Request, Scope};
use crate::{Result, Standing};

const EVENTS: [&str; 4] = ["pull_request", "pull_request_sync", "pull_request_comment", REVIEWS];
/// Some versions list its kinds in its place, such as `pull_request_review_comment`.
const REVIEWS: &str = "pull_request_review";

#[derive(Deserialize)]
struct Hook {
    active: bool,
    config: Value,
    events: Option<Vec<String>>,
}

pub(super) async fn standing(client: &Client, repo: Option<&Repo>) -> Result<Standing> {
    client.require_credentials()?;
    let User { login, .. } = client.json(&Request::account("/user")).await?;
    let mut standing = Standing { who: format!("the user {login}"), ..Standing::default() };
    for (path, needs) in [
        ("/repos/search?limit=1", Permission::REVIEW),
        ("/repos/issues/search?limit=1&created=true", Permission::WRITE_ISSUES),
    ] {
        standing.try_reading(client, &Request::new(Scope::Account, path, needs)).await?;
    }
    standing.unchecked.push(
        "whether the token's scopes for repositories and issues are write, which only a write would show".into(),
    );
    // Without the scopes, the reads below would only be denied again.
    let Some(repo) = repo.filter(|_| standing.lacks.is_empty()) else { return Ok(standing) };
    if standing.rights(client, repo).await?.is_some_and(|rights| rights.admin) {
        let request = Request::repo(repo, "/hooks", Permission::READ_ROLES);
        judge_hooks(&mut standing, repo, client.list(&request, identity).await?);
    } else {
        standing.doubts.push(format!(
            "a block on {} cannot be withdrawn: make {login} an administrator of it",
            repo.name
        ));
        standing.unchecked.push("the webhook, which only an administrator sees".into());
    }
    Ok(standing)
}

/// No message quotes a hook's address, which may hold a password.
fn judge_hooks(standing: &mut Standing, Repo { name, .. }: &Repo, mut hooks: Vec<Hook>) {
    let is_ours = |url: &str| url.contains("/webhooks/gitea");
    hooks.retain(|hook| hook.active && hook.config["url"].as_str().is_some_and(is_ours));
    let events = hooks.iter().flat_map(|hook| hook.events.iter().flatten());
    let events: Vec<_> =
        events.map(|it| if it == "pull_request_review_comment" { REVIEWS } else { it }).collect();
    let missing: Vec<_> = EVENTS.into_iter().filter(|event| !events.contains(event)).collect();
    if hooks.is_empty() {
        standing.doubts.push(format!(
            "{name} has no active webhook to /webhooks/gitea: add one, unless its organisation has it"
        ));
    } else if !missing.is_empty() {
        standing.lacks.push(format!(
            "the webhook of {name} does not send {}: tick all of its pull request events",
            missing.join(", ")
        ));
    }
}
