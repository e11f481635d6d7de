//! The two GraphQL operations about threads. No schema is at hand, so each is known by the field that it names.

use serde_json::{Value, json};

use super::comments::Thread;
use super::http::{Answer, Call, Outcome};
use super::world::World;

/// Beside the rest of the API, as on Enterprise Server.
pub(super) const PATH: &str = "/api/graphql";

const PAGE: usize = 100;

pub(super) fn answer(world: &mut World, call: &Call) -> Outcome {
    let query = call.field("query").unwrap_or_default().trim_start();
    let variables = &call.request.body["variables"];
    let mut names = variables.as_object().into_iter().flat_map(|all| all.keys());
    // Once where it is declared, and again where it is used.
    let is_sound = names.all(|name| query.matches(&format!("${name}")).count() > 1)
        && query.matches('{').count() == query.matches('}').count();
    let data = if is_sound && query.starts_with("query") && query.contains("reviewThreads(") {
        threads(world, call, query, variables)
    } else if is_sound && query.starts_with("mutation") && query.contains("resolveReviewThread(") {
        resolve(world, call, variables)
    } else {
        world.violations.push(format!("{}: no such operation is served", call.request));
        Err(("UNPROCESSABLE", "Parse error"))
    };
    Ok(Answer::ok(match data {
        Ok(data) => json!({ "data": data }),
        Err((kind, message)) => {
            json!({ "data": null, "errors": [{ "type": kind, "message": message }] })
        }
    }))
}

/// An error is its type and its message.
type Data = Result<Value, (&'static str, &'static str)>;

const NOT_FOUND: (&str, &str) = ("NOT_FOUND", "Could not resolve to a node");

fn threads(world: &World, call: &Call, query: &str, variables: &Value) -> Data {
    let text = |argument: &str| {
        let (_, rest) = query.split_once(&format!("{argument}: $")).unwrap_or_default();
        let variable = rest.split([',', ')']).next().unwrap_or_default();
        variables[variable].as_str().unwrap_or_default()
    };
    let name = format!("{}/{}", text("owner"), text("name")).to_lowercase();
    let repository = world.repositories.get(&name).filter(|it| call.caller.may_see(it));
    let repository = repository.ok_or(NOT_FOUND)?;
    let number = variables["number"].as_u64().filter(|it| repository.pulls.contains_key(it));
    let all = Vec::from_iter(repository.threads_of(number.ok_or(NOT_FOUND)?));
    let skipped = text("after").parse().unwrap_or(0);
    let nodes = Vec::from_iter(all.iter().skip(skipped).take(PAGE).map(|thread| {
        let first = thread.json(&thread.comments[0], &repository.name, &call.web_url);
        let comments = json!({ "nodes": [{ "url": first["html_url"] }] });
        json!({ "id": node_id(thread), "isResolved": thread.is_resolved, "comments": comments })
    }));
    let end = skipped + nodes.len();
    let page = json!({ "hasNextPage": end < all.len(), "endCursor": end.to_string() });
    let threads = json!({ "pageInfo": page, "nodes": nodes });
    Ok(json!({ "repository": { "pullRequest": { "reviewThreads": threads } } }))
}

fn resolve(world: &mut World, call: &Call, variables: &Value) -> Data {
    let seen = world.repositories.values_mut().filter(|it| call.caller.may_see(it));
    let mut threads = seen.flat_map(|it| &mut it.threads);
    let thread = threads.find(|it| variables["thread"] == node_id(it)).ok_or(NOT_FOUND)?;
    if !world.may_write_contents {
        return Err(("FORBIDDEN", "Resource not accessible by integration"));
    }
    thread.is_resolved = true;
    Ok(json!({ "resolveReviewThread": { "thread": { "isResolved": true } } }))
}

fn node_id(thread: &Thread) -> String {
    format!("PRRT_{:x}", thread.id)
}
