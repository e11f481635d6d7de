//! The GitHub stand-in refuses what GitHub refuses.

use std::time::Duration;

use conclave_standins::{Fault, GithubStandin};
use octocrab::jsonwebtoken::{self, Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

const REPO: &str = "acme/shop";
const REVIEWS: &str = "/repos/acme/shop/pulls/1/reviews";

struct Client {
    github: GithubStandin,
    http: reqwest::Client,
    token: String,
}

impl Client {
    /// With a pull request whose two hunks show lines 2 to 8 and 27 to 33.
    fn start() -> Self {
        let text = |changed: &[u32]| -> String {
            (1..=40).map(|line| format!("{line} {}\n", changed.contains(&line))).collect()
        };
        let github = GithubStandin::start();
        github.repository(REPO, 7).write("a.txt", text(&[])).commit("Add a");
        github.open_pull_request(REPO, |git| _ = git.write("a.txt", text(&[5, 30])));
        let http = reqwest::Client::builder().user_agent("test").no_proxy().build();
        Self { token: github.installation_token(7), github, http: http.expect("a client") }
    }

    async fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let url = format!("{}{path}", self.github.api_url());
        let request = self.http.request(method.parse().expect("a method"), url);
        let request = if body.is_null() { request } else { request.json(&body) };
        let answer = request.bearer_auth(&self.token).send().await.expect("an answer");
        (answer.status().as_u16(), answer.json().await.unwrap_or_default())
    }

    async fn status(&self, method: &str, path: &str, body: Value) -> u16 {
        self.call(method, path, body).await.0
    }
}

#[tokio::test]
async fn what_the_description_lacks_is_a_violation() {
    let client = Client::start();
    let cases = [
        ("GET", "/repos/acme/shop/pull/1", Value::Null),
        ("GET", "/repos/acme/shop/pulls?order=updated", Value::Null),
        ("GET", "/repos/acme/shop/pulls?sort=newest", Value::Null),
        ("POST", REVIEWS, json!({ "commit": "abc" })),
        ("POST", REVIEWS, json!({ "event": "APPROVED" })),
        ("POST", REVIEWS, json!({ "comments": [{ "path": "a.txt", "body": "b", "lines": 5 }] })),
        ("POST", "/repos/acme/shop/check-runs", json!({ "name": "conclave" })),
    ];
    for (index, (method, path, body)) in cases.into_iter().enumerate() {
        assert!(client.status(method, path, body).await >= 400, "{path}");
        assert_eq!(client.github.violations().len(), index + 1, "{path}");
    }
}

#[tokio::test]
async fn a_comment_must_lie_within_one_hunk() {
    let client = Client::start();
    for (start, line, status) in
        [(2, 8, 200), (27, 33, 200), (2, 9, 422), (5, 30, 422), (5, 5, 422)]
    {
        let comment = json!({ "path": "a.txt", "body": "b", "start_line": start, "line": line });
        let review = json!({ "event": "COMMENT", "body": "b", "comments": [comment] });
        assert_eq!(client.status("POST", REVIEWS, review).await, status, "{start} to {line}");
    }
    assert_eq!(client.github.reviews(REPO, 1).len(), 2);
}

#[tokio::test]
async fn a_review_is_pending_alone_and_submitted_once() {
    let client = Client::start();
    let (_, pending) = client.call("POST", REVIEWS, json!({})).await;
    assert_eq!(client.status("POST", REVIEWS, json!({})).await, 422);
    let review = format!("{REVIEWS}/{}", pending["id"]);
    for (body, status) in [("", 422), (&"x".repeat(65_537), 422), ("b", 200), ("b", 422)] {
        let event = json!({ "event": "REQUEST_CHANGES", "body": body });
        assert_eq!(client.status("POST", &format!("{review}/events"), event).await, status);
    }
    assert_eq!(client.status("DELETE", &review, Value::Null).await, 422);
    assert_eq!(client.github.violations(), [""; 0]);
}

#[tokio::test]
async fn an_apps_jwt_must_be_its_own_and_short_lived() {
    let mut client = Client::start();
    let key = EncodingKey::from_rsa_pem(client.github.app_key().as_bytes()).unwrap();
    let (app, now) = (client.github.app_id(), jiff::Timestamp::now().as_second());
    for (issuer, issued, expires, status) in [
        (app, -60, 540, 201),
        (app + 1, -60, 540, 401),
        (app, 300, 540, 401),
        (app, -60, 900, 401),
        (app, -60, -1, 401),
    ] {
        let claims = json!({ "iss": issuer, "iat": now + issued, "exp": now + expires });
        client.token = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key).unwrap();
        let answer = client.status("POST", "/app/installations/7/access_tokens", json!({})).await;
        assert_eq!(answer, status, "{claims}");
    }
}

#[tokio::test]
async fn a_fault_after_the_effect_hides_a_stored_review() {
    let client = Client::start();
    client.github.inject(Fault::on("POST", "/reviews").answer(502).after_effect());
    assert_eq!(client.status("POST", REVIEWS, json!({})).await, 502);
    assert_eq!(client.github.reviews(REPO, 1).len(), 1);
}

#[tokio::test]
async fn a_call_during_a_limit_is_a_violation() {
    let client = Client::start();
    client.github.inject(Fault::on("GET", "/reviews").secondary_limit(Duration::from_secs(600)));
    for violations in [0, 1] {
        assert_eq!(client.status("GET", REVIEWS, Value::Null).await, 403);
        assert_eq!(client.github.violations().len(), violations);
    }
}

#[tokio::test]
async fn answers_and_webhooks_are_published_examples_filled_in() {
    let client = Client::start();
    let head = client.github.push(REPO, 1, |git| _ = git.write("b.bin", [0, 1]));
    let (_, pull) = client.call("GET", "/repos/acme/shop/pulls/1", Value::Null).await;
    let webhook = client.github.webhook("pull_request", "synchronize", REPO, 1);
    for pull in [&pull, &webhook.payload["pull_request"]] {
        assert_eq!(pull["head"]["sha"], head);
        assert!(pull["node_id"].is_string());
    }
    assert!(webhook.payload["before"].is_string());
    let (_, files) = client.call("GET", "/repos/acme/shop/pulls/1/files", Value::Null).await;
    assert!(files[0]["patch"].as_str().unwrap().starts_with("@@ -2,7 +2,7 @@"));
    assert_eq!(files[1].get("patch"), None);

    let (merged, _) = client.github.merge_group(REPO, &[1]);
    let compare = format!("/repos/acme/shop/compare/main...{merged}");
    assert_eq!(client.call("GET", &compare, Value::Null).await.1["total_commits"], 3);
    let queue = "/repos/acme/shop/git/matching-refs/heads/gh-readonly-queue/main/pr-";
    assert_eq!(client.call("GET", queue, Value::Null).await.1[0]["object"]["sha"], merged);
}
