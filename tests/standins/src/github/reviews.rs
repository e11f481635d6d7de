//! Reviews, and the many reasons that GitHub refuses one for.

use serde_json::{Value, json};

use super::diff::Diff;
use super::http::{Answer, Call, Outcome, user};
use super::world::{Repository, World};

const MOST_CHARACTERS: usize = 65_536;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Review {
    pub id: u64,
    /// Of its pull request.
    pub number: u64,
    pub login: String,
    /// `PENDING`, `COMMENTED`, `APPROVED`, `CHANGES_REQUESTED` or `DISMISSED`.
    pub state: String,
    pub commit: String,
    pub body: String,
    pub comments: Vec<ReviewComment>,
    /// The message that it was dismissed with.
    pub dismissal: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewComment {
    pub path: String,
    /// `LEFT` or `RIGHT`.
    pub side: String,
    pub start_line: Option<u64>,
    pub line: u64,
    pub body: String,
}

pub(super) fn list(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    repository.addressed_pull(call)?;
    let seen = repository.reviews.iter().filter(|it| it.is_visible(call));
    // Each reply in a thread has a review of its own.
    let replies = repository.threads_of(call.number("pull_number")).flat_map(|thread| {
        thread.comments.iter().filter(|it| it.id != thread.id).map(|it| Review {
            id: it.id,
            number: it.number,
            login: it.login.clone(),
            state: "COMMENTED".into(),
            commit: thread.commit.clone(),
            ..Review::default()
        })
    });
    let mut all = Vec::from_iter(seen.cloned().chain(replies));
    all.sort_by_key(|it| it.id);
    Ok(call.page(all.iter().map(|it| it.json(call))))
}

pub(super) fn get(world: &mut World, call: &Call) -> Outcome {
    Ok(Answer::ok(world.addressed(call)?.addressed_review(call)?.json(call)))
}

pub(super) fn comments(world: &mut World, call: &Call) -> Outcome {
    let review = world.addressed(call)?.addressed_review(call)?;
    Ok(call.page(review.comments.iter().map(|comment| {
        json!({
            "pull_request_review_id": review.id,
            "user": user(&review.login),
            "commit_id": review.commit,
            "path": comment.path,
            "body": comment.body,
        })
    })))
}

pub(super) fn create(world: &mut World, call: &Call) -> Outcome {
    let id = world.next_id();
    let repository = world.addressed(call)?;
    let pull = repository.addressed_pull(call)?;
    let commit = repository.resolve(call.field("commit_id").unwrap_or(&pull.head));
    let commit = commit
        .ok_or_else(|| Answer::unprocessable("The commit is not part of the pull request"))?;
    if repository.reviews.iter().any(|it| it.is_pending() && it.is_visible(call)) {
        return Err(Answer::unprocessable(
            "User can only have one pending review per pull request",
        ));
    }
    let diff = Diff::between(repository, &pull.base_branch, &commit);
    let sent = call.request.body["comments"].as_array().into_iter().flatten();
    let mut review = Review {
        id,
        number: pull.number,
        login: call.caller.login().into(),
        state: "PENDING".into(),
        commit,
        body: sized(call.field("body").unwrap_or_default())?,
        comments: sent.map(|it| anchored(it, &diff)).collect::<Result<_, _>>()?,
        dismissal: None,
    };
    if call.field("event").is_some() {
        review.submit(call, &pull.author)?;
    }
    if world.refused_comments.iter().any(|is_refused| review.comments.iter().any(is_refused)) {
        return Err(off_the_diff());
    }
    let answer = Answer::ok(review.json(call));
    if !review.is_pending() {
        world.publish(&call.repository(), &review);
    }
    world.addressed(call)?.reviews.push(review);
    Ok(answer)
}

pub(super) fn submit(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let author = repository.addressed_pull(call)?.author.clone();
    let review = repository.addressed_review(call)?;
    review.submit(call, &author)?;
    let review = review.clone();
    repository.touch(review.number);
    world.publish(&call.repository(), &review);
    Ok(Answer::ok(review.json(call)))
}

pub(super) fn update(world: &mut World, call: &Call) -> Outcome {
    let review = world.addressed(call)?.addressed_review(call)?;
    if review.login != call.caller.login() {
        return Err(Answer::not_found());
    }
    review.body = sized(call.field("body").unwrap_or_default())?;
    Ok(Answer::ok(review.json(call)))
}

pub(super) fn delete(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let review = repository.addressed_review(call)?.clone();
    if !review.is_pending() {
        return Err(Answer::unprocessable("Can not delete a non-pending pull request review"));
    }
    repository.reviews.retain(|it| it.id != review.id);
    Ok(Answer::ok(review.json(call)))
}

pub(super) fn dismiss(world: &mut World, call: &Call) -> Outcome {
    let is_forbidden = world.is_dismissal_forbidden;
    let review = world.addressed(call)?.addressed_review(call)?;
    if is_forbidden {
        return Err(Answer::error(403, "Not authorized to dismiss reviews on this branch"));
    }
    if !matches!(review.state.as_str(), "APPROVED" | "CHANGES_REQUESTED") {
        let state = review.state.to_lowercase();
        return Err(Answer::unprocessable(&format!(
            "Can not dismiss a {state} pull request review"
        )));
    }
    review.dismissal = Some(sized(call.field("message").unwrap_or_default())?);
    review.state = "DISMISSED".into();
    Ok(Answer::ok(review.json(call)))
}

impl Repository {
    fn addressed_review(&mut self, call: &Call) -> Result<&mut Review, Answer> {
        let id = call.number("review_id");
        let found = self.reviews.iter_mut().find(|it| it.id == id && it.is_visible(call));
        found.ok_or_else(Answer::not_found)
    }
}

impl Review {
    pub fn is_pending(&self) -> bool {
        self.state == "PENDING"
    }

    pub(super) fn is_visible(&self, call: &Call) -> bool {
        self.number == call.number("pull_number")
            && (!self.is_pending() || self.login == call.caller.login())
    }

    fn submit(&mut self, call: &Call, author: &str) -> Result<(), Answer> {
        let (state, verb) = match call.field("event") {
            Some("APPROVE") => ("APPROVED", "approve"),
            Some("REQUEST_CHANGES") => ("CHANGES_REQUESTED", "request changes on"),
            _ => ("COMMENTED", "comment on"),
        };
        let body = sized(call.field("body").unwrap_or(&self.body))?;
        let refusal = if !self.is_pending() {
            format!("Could not {verb} a pull request review that is not pending")
        } else if state != "COMMENTED" && self.login == author {
            format!("Review Can not {verb} your own pull request")
        } else if state != "APPROVED" && body.trim().is_empty() {
            "Body is required".into()
        } else {
            (self.state, self.body) = (state.into(), body);
            return Ok(());
        };
        Err(Answer::unprocessable(&refusal))
    }

    fn json(&self, call: &Call) -> Value {
        let page = format!("{}/{}/pull/{}", call.web_url, call.repository(), self.number);
        json!({
            "id": self.id,
            "user": user(&self.login),
            "state": self.state,
            "commit_id": self.commit,
            "body": self.body,
            "html_url": format!("{page}#pullrequestreview-{}", self.id),
        })
    }
}

/// The comment, if all its lines are in one hunk.
fn anchored(sent: &Value, diff: &Diff) -> Result<ReviewComment, Answer> {
    let text = |name: &str| sent[name].as_str();
    let comment = ReviewComment {
        path: text("path").unwrap_or_default().into(),
        side: text("side").unwrap_or("RIGHT").into(),
        start_line: sent["start_line"].as_u64(),
        line: sent["line"].as_u64().ok_or_else(off_the_diff)?,
        body: sized(text("body").unwrap_or_default())?,
    };
    let file = diff.files.iter().find(|it| it.path == comment.path).ok_or_else(off_the_diff)?;
    let hunk = file.hunk_of(&comment.side, comment.line).ok_or_else(off_the_diff)?;
    if let Some(start) = comment.start_line {
        let start_side = text("start_side").unwrap_or("RIGHT");
        let is_ordered = start < comment.line || start_side != comment.side;
        if !is_ordered || file.hunk_of(start_side, start) != Some(hunk) {
            return Err(off_the_diff());
        }
    }
    Ok(comment)
}

/// It does not say which comment.
fn off_the_diff() -> Answer {
    Answer::unprocessable("Line could not be resolved")
}

pub(super) fn sized(body: &str) -> Result<String, Answer> {
    if body.chars().count() > MOST_CHARACTERS {
        return Err(Answer::unprocessable("Body is too long (maximum is 65536 characters)"));
    }
    Ok(body.into())
}
