//! Files and commits by the API, for a reviewer that does not fetch with git.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::http::{Answer, Call, Outcome};
use super::world::{Repository, World};

pub(super) fn content(world: &mut World, call: &Call) -> Outcome {
    let (path, revision) = (&call.placeholders["path"], call.query("ref").unwrap_or("main"));
    let name = format!("{revision}:{path}");
    let found =
        world.addressed(call)?.git.try_git(&["cat-file", "--end-of-options", "blob", &name]);
    let text = found.map_err(|_| Answer::not_found())?;
    Ok(Answer::ok(json!({
        "type": "file",
        "path": path,
        "size": text.len(),
        "encoding": "base64",
        "content": BASE64_STANDARD.encode(text),
    })))
}

pub(super) fn commit(world: &mut World, call: &Call) -> Outcome {
    let found = log(world.addressed(call)?, call, "--no-walk", &call.placeholders["ref"])?.pop();
    found.map(Answer::ok).ok_or_else(Answer::not_found)
}

pub(super) fn branch(world: &mut World, call: &Call) -> Outcome {
    let name = &call.placeholders["branch"];
    let tip = log(world.addressed(call)?, call, "--no-walk", name)?.pop();
    Ok(Answer::ok(json!({ "name": name, "commit": tip.ok_or_else(Answer::not_found)? })))
}

pub(super) fn commits(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let pull = repository.addressed_pull(call)?;
    Ok(call.page(log(repository, call, "--reverse", &format!("{}..{}", pull.base, pull.head))?))
}

/// It tells no language from another.
pub(super) fn languages(world: &mut World, call: &Call) -> Outcome {
    world.addressed(call).map(|_| Answer::ok(json!({})))
}

fn log(repository: &Repository, call: &Call, walk: &str, of: &str) -> Result<Vec<Value>, Answer> {
    let log =
        repository.git.try_git(&["log", walk, "--format=%H %s", "--end-of-options", of, "--"]);
    let commit = |(sha, message)| {
        json!({
            "sha": sha,
            "url": format!("{}/commits/{sha}", repository.api_url(&call.web_url)),
            "html_url": format!("{}/{}/commit/{sha}", call.web_url, repository.name),
            "commit": { "message": message },
        })
    };
    let log = log.map_err(|_| Answer::not_found())?;
    Ok(log.lines().filter_map(|line| line.split_once(' ')).map(commit).collect())
}
