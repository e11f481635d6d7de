//! Check runs and commit statuses.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::apps::{APP_ID, APP_SLUG, Caller};
use super::http::{Answer, Call, Outcome};
use super::world::{Repository, World};

const OTHER_APP_ID: u64 = 15_368;
const MOST_DESCRIPTION_CHARACTERS: usize = 140;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckRun {
    pub id: u64,
    pub app: u64,
    pub head: String,
    pub name: String,
    pub external_id: String,
    /// `queued`, `in_progress` or `completed`.
    pub status: String,
    pub conclusion: Option<String>,
    pub title: String,
    pub summary: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommitStatus {
    pub head: String,
    pub context: String,
    /// `pending`, `success`, `failure` or `error`.
    pub state: String,
    pub description: String,
}

pub(super) fn create(world: &mut World, call: &Call) -> Outcome {
    let id = world.next_id();
    let repository = world.addressed(call)?;
    let head = commit(repository, call.field("head_sha").unwrap_or_default())?;
    let mut run =
        CheckRun { id, app: APP_ID, head, status: "queued".into(), ..CheckRun::default() };
    run.update(call)?;
    let answer = Answer::created(run.json());
    repository.checks.push(run);
    Ok(answer)
}

pub(super) fn update(world: &mut World, call: &Call) -> Outcome {
    let id = call.number("check_run_id");
    let run = world.addressed(call)?.checks.iter_mut().find(|it| it.id == id);
    let run = run.ok_or_else(Answer::not_found)?;
    run.update(call)?;
    Ok(Answer::ok(run.json()))
}

/// Newest first, and unless all are asked for, only the newest of each name.
pub(super) fn list(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let head = commit(repository, &call.placeholders["ref"])?;
    let is_wanted = |name, value: &str| call.query(name).is_none_or(|it| it == value);
    let mut names = HashSet::new();
    let runs = (repository.checks.iter().rev())
        .filter(|it| it.head == head)
        .filter(|it| call.query("filter") == Some("all") || names.insert((it.app, &it.name)))
        .filter(|it| is_wanted("check_name", &it.name) && is_wanted("status", &it.status))
        .filter(|it| is_wanted("app_id", &it.app.to_string()));
    Ok(call.page_in(
        runs.map(CheckRun::json),
        |page, total| json!({ "total_count": total, "check_runs": page }),
    ))
}

pub(super) fn create_status(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let status = CommitStatus {
        head: commit(repository, &call.placeholders["sha"])?,
        context: call.field("context").unwrap_or("default").into(),
        state: call.field("state").unwrap_or_default().into(),
        description: call.field("description").unwrap_or_default().into(),
    };
    if status.description.chars().count() > MOST_DESCRIPTION_CHARACTERS {
        return Err(Answer::unprocessable("description is too long (maximum is 140 characters)"));
    }
    let answer = Answer::created(status.json());
    repository.statuses.push(status);
    Ok(answer)
}

pub(super) fn combined_status(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let head = commit(repository, &call.placeholders["ref"])?;
    let mut contexts = HashSet::new();
    let all = repository.statuses.iter().rev();
    let latest = Vec::from_iter(all.filter(|it| it.head == head && contexts.insert(&it.context)));
    let has = |state| latest.iter().any(|it| it.state == state);
    let state = if has("failure") || has("error") {
        "failure"
    } else if has("pending") || latest.is_empty() {
        "pending"
    } else {
        "success"
    };
    Ok(call.page_in(
        latest.iter().map(|it| it.json()),
        |page, total| json!({ "state": state, "sha": head, "total_count": total, "statuses": page }),
    ))
}

fn commit(repository: &Repository, revision: &str) -> Result<String, Answer> {
    let missing = || Answer::error(422, &format!("No commit found for SHA: {revision}"));
    repository.resolve(revision).ok_or_else(missing)
}

impl CheckRun {
    pub(super) fn foreign(
        id: u64,
        head: &str,
        name: &str,
        conclusion: Option<&str>,
        title: &str,
    ) -> Self {
        Self {
            id,
            app: OTHER_APP_ID,
            head: head.into(),
            name: name.into(),
            status: conclusion.map_or("in_progress", |_| "completed").into(),
            conclusion: conclusion.map(Into::into),
            title: title.into(),
            ..Self::default()
        }
    }

    fn update(&mut self, call: &Call) -> Result<(), Answer> {
        if !matches!(call.caller, Caller::Installation { .. }) || self.app != APP_ID {
            return Err(Answer::error(403, "You must authenticate via a GitHub App."));
        }
        match (call.field("status"), call.field("conclusion")) {
            (Some("completed"), None) | (_, Some("stale")) => {
                return Err(Answer::unprocessable("conclusion is missing, or is GitHub's own"));
            }
            (_, Some(conclusion)) => {
                (self.status, self.conclusion) = ("completed".into(), Some(conclusion.into()));
            }
            // A run that has a conclusion keeps it: to be pending again takes a new run.
            (Some(status), None) if self.conclusion.is_none() => self.status = status.into(),
            _ => {}
        }
        for (field, pointer) in [
            (&mut self.name, "/name"),
            (&mut self.external_id, "/external_id"),
            (&mut self.title, "/output/title"),
            (&mut self.summary, "/output/summary"),
        ] {
            if let Some(text) = call.request.body.pointer(pointer).and_then(Value::as_str) {
                *field = text.into();
            }
        }
        Ok(())
    }

    pub(super) fn json(&self) -> Value {
        let slug = if self.app == APP_ID { APP_SLUG } else { "github-actions" };
        let [title, summary] =
            [&self.title, &self.summary].map(|it| Some(it).filter(|it| !it.is_empty()));
        json!({
            "id": self.id,
            "app": { "id": self.app, "slug": slug },
            "head_sha": self.head,
            "name": self.name,
            "external_id": self.external_id,
            "status": self.status,
            "conclusion": self.conclusion,
            "output": { "title": title, "summary": summary, "text": null },
            // As for a fork.
            "pull_requests": [],
        })
    }
}

impl CommitStatus {
    fn json(&self) -> Value {
        let description = Some(&self.description).filter(|it| !it.is_empty());
        json!({ "context": self.context, "state": self.state, "description": description })
    }
}
