//! Comments beside the diff and in threads, their reactions, and who may write.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::http::{Answer, Call, Outcome, time, user};
use super::reviews::{Review, ReviewComment, sized};
use super::world::{Repository, World};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    /// Of its pull request.
    pub number: u64,
    pub login: String,
    pub body: String,
    pub created: Timestamp,
    /// Each a login and a content, such as `+1`.
    pub reactions: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    /// That of the comment that opened it.
    pub id: u64,
    pub commit: String,
    pub path: String,
    /// `LEFT` or `RIGHT`.
    pub side: String,
    pub line: u64,
    /// Oldest first, and never empty.
    pub comments: Vec<Comment>,
    pub is_resolved: bool,
}

impl Comment {
    pub(super) fn new(id: u64, number: u64, login: &str, body: &str) -> Self {
        Self {
            id,
            number,
            login: login.into(),
            body: body.into(),
            created: Timestamp::now(),
            reactions: Vec::new(),
        }
    }

    /// Whether it is new.
    pub(super) fn react(&mut self, login: &str, content: &str) -> bool {
        let reaction = (login.to_owned(), content.to_owned());
        let is_new = !self.reactions.contains(&reaction);
        self.reactions.extend(is_new.then_some(reaction));
        is_new
    }

    pub(super) fn json(&self, repository: &str, web_url: &str) -> Value {
        let Self { id, number, .. } = self;
        json!({
            "id": id,
            "user": user(&self.login),
            "body": self.body,
            "created_at": time(self.created),
            "url": format!("{web_url}/api/v3/repos/{repository}/issues/comments/{id}"),
            "html_url": format!("{web_url}/{repository}/pull/{number}#issuecomment-{id}"),
            "issue_url": format!("{web_url}/api/v3/repos/{repository}/issues/{number}"),
        })
    }
}

impl Thread {
    pub(super) fn new(first: Comment, commit: &str, at: &ReviewComment) -> Self {
        let (commit, path, side) = (commit.into(), at.path.clone(), at.side.clone());
        let (id, comments) = (first.id, vec![first]);
        Self { id, commit, path, side, line: at.line, comments, is_resolved: false }
    }

    pub(super) fn number(&self) -> u64 {
        self.comments[0].number
    }

    pub(super) fn holds(&self, id: u64) -> bool {
        self.comments.iter().any(|it| it.id == id)
    }

    pub(super) fn json(&self, comment: &Comment, repository: &str, web_url: &str) -> Value {
        let Comment { id, number, .. } = comment;
        json!({
            "id": id,
            "user": user(&comment.login),
            "body": comment.body,
            "created_at": time(comment.created),
            "in_reply_to_id": Some(self.comments[0].id).filter(|first| first != id),
            "path": self.path,
            "side": self.side,
            "line": self.line,
            "original_line": self.line,
            "commit_id": self.commit,
            "original_commit_id": self.commit,
            "html_url": format!("{web_url}/{repository}/pull/{number}#discussion_r{id}"),
            "pull_request_url": format!("{web_url}/api/v3/repos/{repository}/pulls/{number}"),
        })
    }
}

impl World {
    /// Shows a submitted review's comments to everyone.
    pub(super) fn publish(&mut self, repo: &str, review: &Review) {
        for at in &review.comments {
            let first = Comment::new(self.next_id(), review.number, &review.login, &at.body);
            self.named(repo).threads.push(Thread::new(first, &review.commit, at));
        }
        self.named(repo).notify(review.number, &review.body);
    }
}

impl Repository {
    pub(super) fn notify(&mut self, number: u64, body: &str) {
        self.notifications.push((number, body.into()));
    }

    pub(super) fn threads_of(&self, number: u64) -> impl Iterator<Item = &Thread> {
        self.threads.iter().filter(move |it| it.number() == number)
    }

    pub(super) fn any_comment(&mut self, id: u64) -> Option<&mut Comment> {
        let in_threads = self.threads.iter_mut().flat_map(|it| &mut it.comments);
        self.comments.iter_mut().chain(in_threads).find(|it| it.id == id)
    }

    /// Each kind has routes of its own.
    fn addressed_comment(&mut self, call: &Call) -> Result<&mut Comment, Answer> {
        let id = call.number("comment_id");
        let is_in_thread = self.threads.iter().any(|it| it.holds(id));
        let is_right_route = is_in_thread == call.request.route.contains("/pulls/");
        self.any_comment(id).filter(|_| is_right_route).ok_or_else(Answer::not_found)
    }

    fn addressed_issue(&self, call: &Call) -> Result<u64, Answer> {
        let number = Some(call.number("issue_number"));
        number.filter(|it| self.pulls.contains_key(it)).ok_or_else(Answer::not_found)
    }
}

pub(super) fn list(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let number = repository.addressed_issue(call)?;
    let all = repository.comments.iter().filter(|it| it.number == number);
    Ok(call.page(all.map(|it| it.json(&repository.name, &call.web_url))))
}

pub(super) fn list_inline(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let threads = repository.threads_of(repository.addressed_pull(call)?.number);
    let mut all = Vec::from_iter(
        threads.flat_map(|thread| thread.comments.iter().map(move |it| (thread, it))),
    );
    all.sort_by_key(|(_, it)| it.id);
    Ok(call.page(all.iter().map(|(thread, it)| thread.json(it, &repository.name, &call.web_url))))
}

pub(super) fn get(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let comment = repository.addressed_comment(call)?.clone();
    Ok(Answer::ok(match repository.threads.iter().find(|it| it.holds(comment.id)) {
        Some(thread) => thread.json(&comment, &repository.name, &call.web_url),
        None => comment.json(&repository.name, &call.web_url),
    }))
}

pub(super) fn create(world: &mut World, call: &Call) -> Outcome {
    let id = world.next_id();
    let repository = world.addressed(call)?;
    let comment = written(id, repository.addressed_issue(call)?, call)?;
    let answer = Answer::created(comment.json(&repository.name, &call.web_url));
    repository.notify(comment.number, &comment.body);
    repository.touch(comment.number);
    repository.comments.push(comment);
    Ok(answer)
}

pub(super) fn delete(world: &mut World, call: &Call) -> Outcome {
    let repository = world.addressed(call)?;
    let id = repository.addressed_comment(call)?.id;
    repository.comments.retain(|it| it.id != id);
    Ok(Answer { status: 204, ..Answer::ok(Value::Null) })
}

pub(super) fn reply(world: &mut World, call: &Call) -> Outcome {
    let id = world.next_id();
    let repository = world.addressed(call)?;
    let number = repository.addressed_pull(call)?.number;
    // Replies to replies are not supported.
    let is_named =
        |it: &Thread| it.number() == number && it.comments[0].id == call.number("comment_id");
    let at = repository.threads.iter().position(is_named).ok_or_else(Answer::not_found)?;
    if repository.reviews.iter().any(|it| it.is_pending() && it.is_visible(call)) {
        return Err(Answer::unprocessable(
            "user_id can only have one pending review per pull request",
        ));
    }
    let comment = written(id, number, call)?;
    let answer = repository.threads[at].json(&comment, &repository.name, &call.web_url);
    repository.notify(number, &comment.body);
    repository.touch(number);
    repository.threads[at].comments.push(comment);
    Ok(Answer::created(answer))
}

pub(super) fn reactions(world: &mut World, call: &Call) -> Outcome {
    let all = world.addressed(call)?.addressed_comment(call)?.reactions.iter();
    let all = all.filter(|(_, content)| call.query("content").is_none_or(|it| it == content));
    Ok(call.page(all.map(|(login, content)| json!({ "user": user(login), "content": content }))))
}

pub(super) fn react(world: &mut World, call: &Call) -> Outcome {
    let (login, content) = (call.caller.login(), call.field("content").unwrap_or_default());
    let is_new = world.addressed(call)?.addressed_comment(call)?.react(login, content);
    let body = json!({ "user": user(login), "content": content });
    Ok(if is_new { Answer::created(body) } else { Answer::ok(body) })
}

pub(super) fn permission(world: &mut World, call: &Call) -> Outcome {
    let login = &call.placeholders["username"];
    let repository = world.addressed(call)?;
    let roles = [("admin", &repository.admins), ("write", &repository.writers)];
    let held = roles.into_iter().find(|(_, logins)| logins.contains(&login.to_lowercase()));
    let role = held.map_or("read", |(role, _)| role);
    Ok(Answer::ok(json!({ "permission": role, "role_name": role, "user": user(login) })))
}

pub(super) fn membership(world: &mut World, call: &Call) -> Outcome {
    let [org, team, login] = ["org", "team_slug", "username"].map(|it| &call.placeholders[it]);
    match world.memberships.contains(&(format!("{org}/{team}"), login.clone())) {
        true => Ok(Answer::ok(json!({ "role": "member", "state": "active" }))),
        false => Err(Answer::not_found()),
    }
}

fn written(id: u64, number: u64, call: &Call) -> Result<Comment, Answer> {
    let body = sized(call.field("body").unwrap_or_default())?;
    if body.trim().is_empty() {
        return Err(Answer::unprocessable("Body cannot be blank"));
    }
    Ok(Comment::new(id, number, call.caller.login(), &body))
}
