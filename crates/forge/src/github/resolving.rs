//! Resolves threads, which only GraphQL can.

use std::collections::HashMap;
use std::time::Duration;

use conclave_core::pull_request::{PullRequestId, Repo};
use conclave_core::time::Time;
use http::Method;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::client::{Client, MAX_PAGES};
use crate::comments::unless_gone;
use crate::request::{GRAPHQL, Permission, Request, Scope};
use crate::{Call, ForgeError, Result, answer, limits};

/// How long a missing permission is believed to stay missing.
const DENIAL_LASTS: Duration = Duration::from_secs(3600);

/// A comment is known by its address, since `databaseId` has 32 bits and old servers have nothing longer.
const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) { \
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { \
    reviewThreads(first: 100, after: $after) { pageInfo { hasNextPage endCursor } \
    nodes { id isResolved comments(first: 1) { nodes { url } } } } } } }";
const RESOLVE: &str = "mutation($thread: ID!) { \
    resolveReviewThread(input: {threadId: $thread}) { thread { isResolved } } }";

#[derive(Default)]
pub(super) struct Resolver {
    /// By the repository's name.
    denied_until: Mutex<HashMap<String, Time>>,
}

impl Resolver {
    /// `opener` is the thread's first comment.
    pub(super) async fn resolve(
        &self,
        client: &Client,
        id: &PullRequestId,
        opener: u64,
    ) -> Result<bool> {
        let now = Time::now();
        if self.denied_until.lock().await.get(&id.repo.name).is_some_and(|until| now < *until) {
            return Ok(false);
        }
        match unless_gone(resolve(client, id, opener).await) {
            Err(ForgeError::Denied(error)) => {
                tracing::info!(%error, pull_request = %id, "threads cannot be resolved");
                let mut denied_until = self.denied_until.lock().await;
                denied_until.retain(|_, until| now < *until);
                denied_until.insert(id.repo.name.clone(), now + DENIAL_LASTS);
                Ok(false)
            }
            outcome => Ok(outcome? == Some(true)),
        }
    }
}

async fn resolve(client: &Client, id: &PullRequestId, opener: u64) -> Result<bool> {
    let Some(thread) = find(client, id, opener).await? else { return Ok(false) };
    if thread["isResolved"] == true {
        return Ok(true);
    }
    let variables = json!({ "thread": thread["id"] });
    let data = ask(client, &id.repo, Call::Review, RESOLVE, variables).await?;
    Ok(data["resolveReviewThread"]["thread"]["isResolved"] == true)
}

async fn find(client: &Client, id: &PullRequestId, opener: u64) -> Result<Option<Value>> {
    let (owner, name) = id.repo.name.split_once('/').unwrap_or_default();
    let anchor = format!("#discussion_r{opener}");
    let is_wanted = |thread: &&Value| {
        thread["comments"]["nodes"][0]["url"].as_str().is_some_and(|url| url.ends_with(&anchor))
    };
    let mut after = Value::Null;
    for _ in 0..MAX_PAGES {
        let variables =
            json!({ "owner": owner, "name": name, "number": id.number, "after": after });
        let data = ask(client, &id.repo, Call::Read, THREADS, variables).await?;
        let page = &data["repository"]["pullRequest"]["reviewThreads"];
        let found = page["nodes"].as_array().into_iter().flatten().find(is_wanted);
        if found.is_some() || page["pageInfo"]["hasNextPage"] != true {
            return Ok(found.cloned());
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
    Ok(None)
}

/// GraphQL tells of most errors in an answer of 200.
async fn ask(
    client: &Client,
    repo: &Repo,
    call: Call,
    query: &str,
    variables: Value,
) -> Result<Value> {
    let body = Some(json!({ "query": query, "variables": variables }));
    let read = Request::new(Scope::Repo(repo), GRAPHQL, Permission::WRITE_CONTENTS);
    let request = Request { method: Method::POST, body, call, follows: false, ..read };
    let answer = client.send(&request).await?;
    let reply: Value = answer.parse(&request)?;
    let error = &reply["errors"][0];
    if error.is_null() {
        return Ok(reply["data"].clone());
    }
    let said = format!("GitHub answered {request} with {}", answer::complaint(&answer.body, None));
    Err(match error["type"].as_str().unwrap_or_default() {
        "RATE_LIMITED" | "RATE_LIMIT" => {
            ForgeError::Limited { until: limits::stated_or_usual(&answer, Time::now()) }
        }
        "FORBIDDEN" | "INSUFFICIENT_SCOPES" => ForgeError::Denied(format!(
            "{said}: this needs the permission {}",
            request.needs.github
        )),
        "NOT_FOUND" => ForgeError::NotFound(said),
        "UNPROCESSABLE" => ForgeError::Refused(said),
        _ => ForgeError::Unclear(said),
    })
}
