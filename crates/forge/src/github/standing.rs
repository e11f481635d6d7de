//! What a GitHub App or a token may do.

use std::collections::HashMap;
use std::convert::identity;

use http::StatusCode;
use serde::Deserialize;

use crate::client::{Client, Credentials};
use crate::payloads::User;
use crate::request::{Permission, Request};
use crate::{Purpose, Result, Standing};

/// The API's name, the name on the App's page, and whether it must be to write.
const PERMISSIONS: [(&str, &str, bool); 6] = [
    ("pull_requests", "Pull requests", true),
    ("checks", "Checks", true),
    ("contents", "Contents", false),
    ("metadata", "Metadata", false),
    ("issues", "Issues", false),
    ("statuses", "Commit statuses", false),
];
const EVENTS: [&str; 3] = ["pull_request", "issue_comment", "pull_request_review_comment"];
/// GitHub sends these to any App that may write checks, listed or not.
const CHECK_EVENTS: [&str; 2] = ["check_run", "check_suite"];
const NAMED_INSTALLATIONS: usize = 10;

/// What an App asks for, or what an installation has accepted.
#[derive(Deserialize)]
struct Grant {
    permissions: HashMap<String, String>,
    events: Vec<String>,
}

#[derive(Deserialize)]
struct Registration {
    slug: String,
    #[serde(flatten)]
    grant: Grant,
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
    account: Option<Account>,
    suspended_at: Option<String>,
    #[serde(flatten)]
    grant: Grant,
}

/// An enterprise has no login.
#[derive(Deserialize)]
struct Account {
    login: Option<String>,
}

pub(super) async fn standing(client: &Client, purpose: Purpose<'_>) -> Result<Standing> {
    match &client.credentials {
        Credentials::App(_) => of_app(client, purpose).await,
        Credentials::Fixed(_) => of_token(client, purpose).await,
    }
}

async fn of_app(client: &Client, Purpose { repo, dispatches }: Purpose<'_>) -> Result<Standing> {
    let Registration { slug, grant } = client.json(&Request::account("/app")).await?;
    let mut standing = Standing { who: format!("the App {slug}"), ..Standing::default() };
    let cure = "add that under Permissions & events in the App's settings";
    let missing = grant.missing(dispatches);
    if !missing.is_empty() {
        standing.lacks.push(format!("the App lacks {}: {cure}", missing.join(", ")));
    }
    if !(grant.allows("merge_queues", false) && grant.sends("merge_group")) {
        standing.doubts.push(format!(
            "a merge queue needs Merge queues: read and the event merge_group: if you use one, {cure}"
        ));
    }

    let installations: Vec<Installation> = match repo {
        Some(repo) => {
            let request = Request::account(format!("/repos/{}/installation", repo.name));
            let answer = client.exchange(&request).await?;
            let is_installed = answer.status != StatusCode::NOT_FOUND;
            Vec::from_iter(is_installed.then(|| answer.json(&request)).transpose()?)
        }
        None => client.list(&Request::account("/app/installations"), identity).await?,
    };
    if installations.is_empty() {
        let place = repo.map_or("any repository", |repo| &repo.name);
        standing
            .lacks
            .push(format!("the App is not installed on {place}: install it from its page"));
    }
    let mut behind = installations.iter().filter_map(|it| it.lack(dispatches, &missing));
    standing.lacks.extend(behind.by_ref().take(NAMED_INSTALLATIONS));
    if let more @ 1.. = behind.count() {
        standing.lacks.push(format!("{more} more installations need the like"));
    }
    Ok(standing)
}

async fn of_token(client: &Client, Purpose { repo, .. }: Purpose<'_>) -> Result<Standing> {
    client.require_credentials()?;
    let request = Request::account("/user");
    let answer = client.exchange(&request).await?;
    // Only a classic token has them.
    let scopes = answer.header("x-oauth-scopes").map(|all| {
        let has = |scope| all.split(',').any(|it| it.trim() == scope);
        (has("repo"), has("public_repo"))
    });
    let is_user = answer.status != StatusCode::FORBIDDEN;
    let who = match is_user {
        true => format!("the user {}", answer.json::<User>(&request)?.login),
        false => "a workflow or an App's installation".into(),
    };
    let mut standing = Standing { who, ..Standing::default() };
    let cure = "give the token the scope repo";
    match scopes {
        Some((true, _)) => {}
        Some((_, true)) => standing.doubts.push(format!("no private repository can be read: {cure}")),
        Some(_) => standing.lacks.push(format!("no review can be posted: {cure}")),
        None => standing.unchecked.push(
            "whether the token has Pull requests: write and Commit statuses: write, which only a write would show".into(),
        ),
    }
    standing.unchecked.push("the webhook's events, which are not the token's".into());
    let Some(repo) = repo else { return Ok(standing) };
    if is_user {
        standing.rights(client, repo).await?;
    } else {
        client.send(&Request::repo(repo, "", Permission::ACCOUNT)).await?;
    }
    for (rest, needs) in [
        ("/pulls?per_page=1", Permission::READ_PULLS),
        ("/git/matching-refs/heads/conclave", Permission::READ_CONTENTS),
        ("/commits/HEAD/status", Permission::READ_STATUSES),
    ] {
        standing.try_reading(client, &Request::repo(repo, rest, needs)).await?;
    }
    Ok(standing)
}

impl Grant {
    fn missing(&self, dispatches: bool) -> Vec<String> {
        let permissions = PERMISSIONS.iter().filter_map(|&(key, name, writes)| {
            let writes = writes || (dispatches && key == "contents");
            let level = if writes { "write" } else { "read" };
            (!self.allows(key, writes)).then(|| format!("{name}: {level}"))
        });
        let of_checks = CHECK_EVENTS.iter().filter(|_| !self.allows("checks", true));
        let events = EVENTS.iter().chain(of_checks).filter(|event| !self.sends(event));
        permissions.chain(events.map(|event| format!("the event {event}"))).collect()
    }

    fn allows(&self, permission: &str, writes: bool) -> bool {
        let level = self.permissions.get(permission).map(String::as_str);
        matches!((level, writes), (Some("write" | "admin"), _) | (Some("read"), false))
    }

    fn sends(&self, event: &str) -> bool {
        self.events.iter().any(|it| it == event)
    }
}

impl Installation {
    /// Beyond what the App itself lacks.
    fn lack(&self, dispatches: bool, of_app: &[String]) -> Option<String> {
        let login = self.account.as_ref().and_then(|account| account.login.as_ref());
        let name = login.map_or_else(|| self.id.to_string(), |login| format!("on {login}"));
        if self.suspended_at.is_some() {
            return Some(format!(
                "the installation {name} is suspended: have its owner unsuspend it"
            ));
        }
        let mut missing = self.grant.missing(dispatches);
        missing.retain(|it| !of_app.contains(it));
        (!missing.is_empty()).then(|| {
            format!(
                "the installation {name} lacks {}: have its owner accept the App's new permissions",
                missing.join(", ")
            )
        })
    }
}
