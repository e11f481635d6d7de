//! What people say on a pull request. A login that is new becomes a user, who can read a public repository.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{GiteaServer, PASSWORD, create_user, wait_until};

impl GiteaServer {
    /// It has every scope, unless it is the bot's.
    pub fn token(&self, login: &str) -> String {
        let mut tokens = self.tokens.lock().expect("no user failed to be created");
        tokens.entry(login.into()).or_insert_with(|| create_user(&self.home, login, "all")).clone()
    }

    /// `read`, `write` or `admin`.
    pub fn set_permission(&self, repository: &str, login: &str, permission: &str) {
        self.token(login);
        let path = format!("repos/{repository}/collaborators/{login}");
        self.api("PUT", &path, json!({ "permission": permission }));
    }

    /// Beside the diff. Returns its id.
    pub fn comment(&self, repository: &str, number: u64, login: &str, body: &str) -> u64 {
        let path = format!("repos/{repository}/issues/{number}/comments");
        id(&self.api_by(login, "POST", &path, json!({ "body": body })))
    }

    /// Answers the comment `to` with the page's Reply button, which the API has nothing like. Returns the reply's id.
    pub fn reply(&self, repository: &str, number: u64, to: u64, login: &str, body: &str) -> u64 {
        let to = self.thread_comment(repository, number, to);
        let (side, line) = match to["position"].as_u64() {
            Some(0) => ("previous", &to["original_position"]),
            _ => ("proposed", &to["position"]),
        };
        let form = [
            ("origin", "timeline"),
            ("single_review", "true"),
            ("reply", &to["pull_request_review_id"].to_string()),
            ("path", to["path"].as_str().expect("a path")),
            ("side", side),
            ("line", &line.to_string()),
            ("content", body),
        ];
        self.submit(login, &format!("/{repository}/pulls/{number}/files/reviews/comments"), &form);
        self.newest(repository, number, login, body)
    }

    /// Answers the comment `to` as a program does, in a review of the head. Returns the reply's id.
    pub fn reply_in_review(
        &self,
        repository: &str,
        number: u64,
        to: u64,
        login: &str,
        body: &str,
    ) -> u64 {
        let to = self.thread_comment(repository, number, to);
        let comment = json!({
            "path": to["path"],
            "new_position": to["position"],
            "old_position": to["original_position"],
            "body": body,
        });
        let path = format!("repos/{repository}/pulls/{number}/reviews");
        self.api_by(login, "POST", &path, json!({ "event": "COMMENT", "comments": [comment] }));
        self.newest(repository, number, login, body)
    }

    /// `dev` presses "Resolve conversation" on the thread that `comment` opened.
    pub fn resolve(&self, repository: &str, comment: u64) {
        let form =
            [("origin", "timeline"), ("action", "Resolve"), ("comment_id", &comment.to_string())];
        self.submit("dev", &format!("/{repository}/issues/resolve_conversation"), &form);
    }

    /// `content` is such as `+1` or `-1`.
    pub fn react(&self, repository: &str, comment: u64, login: &str, content: &str) {
        let path = format!("repos/{repository}/issues/comments/{comment}/reactions");
        self.api_by(login, "POST", &path, json!({ "content": content }));
    }

    /// Of any kind, a review's summary too.
    pub fn delete_comment(&self, repository: &str, comment: u64) {
        self.api("DELETE", &format!("repos/{repository}/issues/comments/{comment}"), Value::Null);
    }

    pub fn merge(&self, repository: &str, number: u64) {
        let path = format!("repos/{repository}/pulls/{number}/merge");
        // It refuses while it looks for conflicts in the background.
        wait_until("Gitea to merge", || {
            self.api_as(&self.dev_token, "POST", &path, json!({ "do": "merge" })).0 == 200
        });
    }

    /// Those beside the diff, oldest first, as the API shows them.
    pub fn comments(&self, repository: &str, number: u64) -> Vec<Value> {
        self.list(&format!("repos/{repository}/issues/{number}/comments"))
    }

    /// Those on the diff, of every submitted review, oldest first, as the API shows them.
    pub fn thread_comments(&self, repository: &str, number: u64) -> Vec<Value> {
        let reviews = format!("repos/{repository}/pulls/{number}/reviews");
        let pages = (1..).map(|page| self.list(&format!("{reviews}?limit=50&page={page}")));
        let submitted = pages
            .take_while(|page| !page.is_empty())
            .flatten()
            .filter(|it| it["state"] != "PENDING");
        let all = submitted.flat_map(|it| self.list(&format!("{reviews}/{}/comments", id(&it))));
        let mut all = Vec::from_iter(all);
        all.sort_by_key(id);
        all
    }

    /// The body of each review as the page shows it, oldest first. The API's reviews show no edits.
    pub fn summaries(&self, repository: &str, number: u64) -> Vec<String> {
        let timeline = self.list(&format!("repos/{repository}/issues/{number}/timeline"));
        let bodies = timeline.iter().filter(|it| it["type"] == "review").map(|it| &it["body"]);
        bodies.filter_map(Value::as_str).filter(|it| !it.is_empty()).map(Into::into).collect()
    }

    fn thread_comment(&self, repository: &str, number: u64, comment: u64) -> Value {
        let all = self.thread_comments(repository, number);
        all.into_iter().find(|it| id(it) == comment).expect("a thread holds that comment")
    }

    fn newest(&self, repository: &str, number: u64, login: &str, body: &str) -> u64 {
        let all = self.thread_comments(repository, number);
        let found = all.iter().rfind(|it| it["user"]["login"] == login && it["body"] == body);
        id(found.expect("Gitea took the reply"))
    }

    fn list(&self, path: &str) -> Vec<Value> {
        self.api("GET", path, Value::Null).as_array().cloned().unwrap_or_default()
    }

    #[track_caller]
    fn api_by(&self, login: &str, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.api_as(&self.token(login), method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {answer}");
        answer
    }

    /// Signs in and sends a form, as a browser does.
    fn submit(&self, login: &str, path: &str, form: &[(&str, &str)]) {
        self.token(login);
        let mut cookies = BTreeMap::<String, String>::new();
        let sign_in = [("user_name", login), ("password", PASSWORD)];
        // The page in between hands out the session's token against cross-site requests.
        for (method, path, form) in
            [("POST", "/user/login", &sign_in[..]), ("GET", "/", &[]), ("POST", path, form)]
        {
            let token = cookies.get("_csrf").map(|token| ("_csrf", token.as_str()));
            let fields = form.iter().copied().chain(token).map(|(name, value)| {
                format!("{name}={}&", utf8_percent_encode(value, NON_ALPHANUMERIC))
            });
            let jar = cookies.iter().map(|(name, value)| format!("{name}={value}"));
            let headers = format!(
                "Cookie: {}\r\nContent-Type: application/x-www-form-urlencoded",
                Vec::from_iter(jar).join("; ")
            );
            let (status, head, _) = self.http(method, path, &headers, &String::from_iter(fields));
            assert!(status < 400, "{method} {path}: {status}");
            let set = head.lines().filter_map(|line| line.strip_prefix("Set-Cookie: "));
            let set = set.filter_map(|cookie| cookie.split(';').next()?.split_once('='));
            cookies.extend(set.map(|(name, value)| (name.into(), value.into())));
        }
    }
}

fn id(item: &Value) -> u64 {
    item["id"].as_u64().expect("an id")
}
