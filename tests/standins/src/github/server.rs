//! The way of a request: the description, credentials, limits, faults, and then its handler.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{self, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use serde_json::Value;

use super::description::{Operation, fill};
use super::fault::Fault;
use super::http::{Answer, Call, Outcome, Request};
use super::world::{Shared, World};
use super::{apps, browsing, checks, comments, diff, dispatches, graphql, pulls, reviews};
use crate::git_server;

pub(super) const API_PREFIX: &str = "/api/v3";

type Handler = fn(&mut World, &Call) -> Outcome;

fn handler(operation: &str) -> Option<Handler> {
    Some(match operation {
        "apps/create-installation-access-token" => apps::create_token,
        "apps/get-authenticated" => apps::app,
        "apps/get-repo-installation" => apps::installation,
        "apps/list-installations" => apps::installations,
        "apps/list-repos-accessible-to-installation" => apps::repositories,
        "checks/create" => checks::create,
        "checks/list-for-ref" => checks::list,
        "checks/update" => checks::update,
        "git/list-matching-refs" => diff::matching_refs,
        "graphql" => graphql::answer,
        "issues/create-comment" => comments::create,
        "issues/delete-comment" => comments::delete,
        "issues/get" => pulls::issue,
        "issues/get-comment" => comments::get,
        "issues/list-comments" => comments::list,
        "pulls/create-reply-for-review-comment" => comments::reply,
        "pulls/create-review" => reviews::create,
        "pulls/delete-pending-review" => reviews::delete,
        "pulls/dismiss-review" => reviews::dismiss,
        "pulls/get" => pulls::get,
        "pulls/get-review" => reviews::get,
        "pulls/get-review-comment" => comments::get,
        "pulls/list" => pulls::list,
        "pulls/list-comments-for-review" => reviews::comments,
        "pulls/list-commits" => browsing::commits,
        "pulls/list-files" => diff::files,
        "pulls/list-review-comments" => comments::list_inline,
        "pulls/list-reviews" => reviews::list,
        "pulls/submit-review" => reviews::submit,
        "pulls/update-review" => reviews::update,
        "reactions/create-for-issue-comment" => comments::react,
        "reactions/create-for-pull-request-review-comment" => comments::react,
        "reactions/list-for-pull-request-review-comment" => comments::reactions,
        "repos/compare-commits-with-basehead" => diff::compare,
        "repos/create-commit-status" => checks::create_status,
        "repos/create-dispatch-event" => dispatches::create,
        "repos/get" => apps::repository,
        "repos/get-branch" => browsing::branch,
        "repos/get-collaborator-permission-level" => comments::permission,
        "repos/get-combined-status-for-ref" => checks::combined_status,
        "repos/get-commit" => browsing::commit,
        "repos/get-content" => browsing::content,
        "repos/list-languages" => browsing::languages,
        "repos/list-pull-requests-associated-with-commit" => pulls::of_commit,
        "teams/get-membership-for-user-in-org" => comments::membership,
        "users/get-authenticated" => apps::user,
        _ => return None,
    })
}

pub(super) fn router(root: &Path, shared: &Arc<Shared>) -> Router {
    let (for_git, for_api) = (Arc::clone(shared), Arc::clone(shared));
    let authorise = move |headers: &HeaderMap, repository: &str| {
        git_server::password(headers).is_some_and(|it| for_git.lock().may_fetch(&it, repository))
    };
    let api = move |request: extract::Request| async move {
        let Some(request) = read(request).await else {
            return Answer::error(400, "Problems parsing JSON");
        };
        // What has arrived takes effect, even if its sender has gone.
        tokio::spawn(serve(for_api, request)).await.expect("the handler does not panic")
    };
    git_server::router(root, authorise)
        .route_layer(middleware::from_fn_with_state(Arc::clone(shared), admit_fetch))
        .route(graphql::PATH, any(api.clone()))
        .route(&format!("{API_PREFIX}/{{*path}}"), any(api))
}

async fn admit_fetch(
    State(shared): State<Arc<Shared>>,
    request: extract::Request,
    next: Next,
) -> Response {
    if shared.lock().is_git_unavailable {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    next.run(request).await
}

async fn read(request: extract::Request) -> Option<Request> {
    let (head, body) = request.into_parts();
    let body = to_bytes(body, usize::MAX).await.ok()?;
    // Anything else fails every schema.
    let not_json = |_| String::from_utf8_lossy(&body).into();
    let json = || serde_json::from_slice(&body).unwrap_or_else(not_json);
    let path = head.uri.path();
    Some(Request {
        method: head.method.to_string(),
        route: "",
        path: path.strip_prefix(API_PREFIX).unwrap_or(path).into(),
        query: Query::<HashMap<_, _>>::try_from_uri(&head.uri).ok()?.0,
        headers: head.headers,
        body: if body.is_empty() { Value::Null } else { json() },
        at: Instant::now(),
        status: None,
        is_held: false,
    })
}

async fn serve(shared: Arc<Shared>, mut request: Request) -> Answer {
    let operation = Operation::find(&request.method, &request.path);
    request.route = operation.as_ref().map_or("", |it| it.route);
    let index = shared.change(|world| {
        world.requests.push(request.clone());
        world.requests.len() - 1
    });
    let (Ok(answer) | Err(answer)) = answer(&shared, index, request, operation).await;
    shared.change(|world| world.requests[index].status = Some(answer.status));
    answer
}

async fn answer(
    shared: &Shared,
    index: usize,
    request: Request,
    operation: Option<Arc<Operation>>,
) -> Outcome {
    let Some((handler, operation)) = operation.and_then(|it| Some((handler(&it.id)?, it))) else {
        shared.lock().violations.push(format!("{request}: no such route is served"));
        return Err(Answer::not_found());
    };
    let call = admit(&mut shared.lock(), request, &operation)?;
    let fault = Fault::take(&mut shared.lock().faults, &call.request);
    let handle = || shared.change(|world| handler(world, &call));
    let early = fault.is_after_effect.then(handle);
    if let Some(gate) = &fault.gate {
        shared.change(|world| world.requests[index].is_held = true);
        gate.opened().await;
        shared.change(|world| world.requests[index].is_held = false);
    }
    let early = early.or_else(|| fault.is_unanswered.then(handle));
    fault.strike(&mut shared.lock(), &call)?;
    let outcome = early.unwrap_or_else(handle).map(|it| complete(it, &operation, &call.request));
    let (Ok(answer) | Err(answer)) = outcome;
    Ok(shared.lock().with_quota(answer))
}

fn admit(world: &mut World, request: Request, operation: &Operation) -> Result<Call, Answer> {
    let placeholders = operation.placeholders(&request.path);
    let checked = (request.header("user-agent").ok_or("there is no User-Agent".to_owned()))
        .and(operation.check_parameters("path", &placeholders))
        .and(operation.check_parameters("query", &request.query))
        .and(operation.check_body(&request.body));
    if let Err(breach) = checked {
        world.violations.push(format!("{request}: {breach}"));
        return Err(Answer::error(422, &format!("Invalid request: {breach}")));
    }
    let caller = world.authenticate(&request)?;
    let call = Call { request, caller, placeholders, web_url: world.web_url.clone() };
    world.enforce_limit(&call)?;
    Ok(call)
}

/// Gives an answer all the fields of the description's example, and a read its ETag.
fn complete(mut answer: Answer, operation: &Operation, request: &Request) -> Answer {
    let mut hasher = DefaultHasher::new();
    answer.body.to_string().hash(&mut hasher);
    let etag = format!("W/\"{:x}\"", hasher.finish());
    answer.body = fill(&operation.example, answer.body);
    if !request.is_read() {
        return answer;
    }
    if request.header("if-none-match") == Some(&etag) {
        answer.status = 304;
    }
    answer.with("etag", etag)
}
