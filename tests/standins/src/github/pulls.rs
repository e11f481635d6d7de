//! Pull requests and issues.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::diff::Diff;
use super::http::{Answer, Call, Outcome, time, user};
use super::world::{Repository, World};
use crate::GitRepo;

const MOST_DIFF_FILES: usize = 300;
const MOST_DIFF_LINES: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    /// An empty one is served as null.
    pub body: String,
    /// A bot's ends in `[bot]`.
    pub author: String,
    pub head: String,
    pub head_branch: String,
    pub base_branch: String,
    /// The base branch's commit at the last push. GitHub does not keep it up to date.
    pub base: String,
    pub is_from_fork: bool,
    pub draft: bool,
    pub open: bool,
    pub merged: bool,
    pub labels: Vec<String>,
    pub updated: Timestamp,
}

impl Repository {
    pub(super) fn open(&mut self, is_from_fork: bool, change: impl FnOnce(&GitRepo)) -> u64 {
        self.open_at(is_from_fork, self.commit_on("main", change))
    }

    pub(super) fn open_at(&mut self, is_from_fork: bool, head: String) -> u64 {
        let number = self.next_number();
        let pull = PullRequest {
            number,
            title: format!("Change {number}"),
            body: String::new(),
            author: "author".into(),
            head: head.clone(),
            // A fork's branch often has the name of one of the repository's own.
            head_branch: if is_from_fork { "main".into() } else { format!("change-{number}") },
            base_branch: "main".into(),
            base: String::new(),
            is_from_fork,
            draft: false,
            open: true,
            merged: false,
            labels: Vec::new(),
            updated: Timestamp::now(),
        };
        self.pulls.insert(number, pull);
        self.move_head(number, &head);
        number
    }

    pub(super) fn commit_on(&self, parent: &str, change: impl FnOnce(&GitRepo)) -> String {
        self.detached(parent, |git| {
            change(git);
            git.commit("Change the code")
        })
    }

    pub(super) fn move_head(&mut self, number: u64, head: &str) {
        let pull = &self.pulls[&number];
        self.git.git(&["update-ref", &format!("refs/pull/{number}/head"), head]);
        if !pull.is_from_fork {
            self.git.git(&["update-ref", &format!("refs/heads/{}", pull.head_branch), head]);
        }
        let base = self.resolve(&pull.base_branch).expect("the test created the base branch");
        let pull = self.touch(number);
        (pull.head, pull.base) = (head.into(), base);
    }

    /// The pull request, marked as updated now.
    pub(super) fn touch(&mut self, number: u64) -> &mut PullRequest {
        let pull = self.pulls.get_mut(&number).expect("the test opened this pull request");
        pull.updated = Timestamp::now();
        pull
    }

    pub(super) fn addressed_pull(&self, call: &Call) -> Result<&PullRequest, Answer> {
        self.pulls.get(&call.number("pull_number")).ok_or_else(Answer::not_found)
    }

    pub(super) fn pull_json(&self, pull: &PullRequest, web_url: &str) -> Value {
        let repository = self.json(web_url);
        let updated = time(pull.updated);
        json!({
            "id": self.id + pull.number,
            "number": pull.number,
            "url": format!("{}/pulls/{}", self.api_url(web_url), pull.number),
            "issue_url": format!("{}/issues/{}", self.api_url(web_url), pull.number),
            "html_url": format!("{web_url}/{}/pull/{}", self.name, pull.number),
            "state": if pull.open { "open" } else { "closed" },
            "title": pull.title,
            "body": Some(&pull.body).filter(|it| !it.is_empty()),
            "user": user(&pull.author),
            "draft": pull.draft,
            "labels": Vec::from_iter(pull.labels.iter().map(|name| json!({ "name": name }))),
            "updated_at": updated,
            "closed_at": (!pull.open).then_some(&updated),
            "merged_at": pull.merged.then_some(&updated),
            "head": {
                "ref": pull.head_branch,
                "sha": pull.head,
                "repo": (!pull.is_from_fork).then_some(&repository),
            },
            "base": { "ref": pull.base_branch, "sha": pull.base, "repo": repository },
        })
    }
}

pub(super) fn get(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let pull = repository.addressed_pull(call)?;
    let diff = Diff::between(repository, &pull.base_branch, &pull.head);
    if call.request.header("accept").is_some_and(|it| it.ends_with("diff")) {
        if diff.files.len() <= MOST_DIFF_FILES && diff.text.lines().count() <= MOST_DIFF_LINES {
            return Ok(Answer::ok(diff.text.into()));
        }
        let mut answer = Answer::error(406, "Sorry, the diff exceeded the maximum size");
        answer.body["errors"] =
            json!([{ "resource": "PullRequest", "field": "diff", "code": "too_large" }]);
        return Err(answer);
    }
    let mut body = repository.pull_json(pull, &call.web_url);
    body["merged"] = pull.merged.into();
    body["changed_files"] = diff.files.len().into();
    Ok(Answer::ok(body))
}

pub(super) fn list(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let state = call.query("state").unwrap_or("open");
    let mut pulls = Vec::from_iter(repository.pulls.values());
    pulls.retain(|it| state == "all" || it.open == (state == "open"));
    pulls.retain(|it| call.query("base").is_none_or(|base| base == it.base_branch));
    let is_by_update = call.query("sort") == Some("updated");
    if is_by_update {
        pulls.sort_by_key(|it| it.updated);
    }
    // Only the default order is newest first by default.
    if call.query("direction").map_or(!is_by_update, |it| it == "desc") {
        pulls.reverse();
    }
    Ok(call.page(pulls.into_iter().map(|it| repository.pull_json(it, &call.web_url))))
}

/// Those whose head it is. A merge queue's own commits belong to none.
pub(super) fn of_commit(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let pulls = repository.pulls.values().filter(|it| it.head == call.placeholders["commit_sha"]);
    Ok(call.page(pulls.map(|it| repository.pull_json(it, &call.web_url))))
}

/// A pull request is an issue too, told apart by a field.
pub(super) fn issue(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let number = call.number("issue_number");
    let pull = repository.pulls.get(&number);
    let issue = repository.issues.get(&number).map(|(title, body)| (title, body));
    let (title, body) =
        issue.or(pull.map(|it| (&it.title, &it.body))).ok_or_else(Answer::not_found)?;
    Ok(Answer::ok(json!({
        "number": number,
        "title": title,
        "body": Some(body).filter(|it| !it.is_empty()),
        "pull_request": pull.map(|_| json!({})),
    })))
}
