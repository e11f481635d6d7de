//! Webhooks, made by filling in GitHub's published examples.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::Sha256;

use super::DEADLINE;
use super::apps::{APP_ID, APP_SLUG};
use super::comments::Comment;
use super::description::fill;
use super::http::user;
use super::world::World;
use crate::servers::installed;

/// One delivery. To send it again is to redeliver it.
#[derive(Clone, Debug)]
pub struct Webhook {
    pub event: String,
    pub delivery: String,
    pub payload: Value,
}

/// Ready for the wire, so that a benchmark times the receiver alone.
pub struct SignedWebhook {
    address: String,
    request: String,
}

#[derive(Deserialize)]
struct Event<'a> {
    name: &'a str,
    #[serde(borrow)]
    examples: Vec<&'a RawValue>,
}

static EVENTS: LazyLock<Vec<Event>> = LazyLock::new(|| {
    serde_json::from_str(installed("github/webhooks.json").leak()).expect("a list of events")
});

impl Webhook {
    /// Posts it, signed with `secret`, and returns the status of the answer.
    #[track_caller]
    pub fn send(&self, url: &str, secret: &str) -> u16 {
        self.signed(url, secret).send()
    }

    pub fn signed(&self, url: &str, secret: &str) -> SignedWebhook {
        let url = reqwest::Url::parse(url).expect("an address");
        let body = self.payload.to_string();
        let signer = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("any key will do");
        let digest = signer.chain_update(&body).finalize().into_bytes();
        let signature: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let head = [
            format!("POST {} HTTP/1.1", url.path()),
            format!("Host: {}", url.authority()),
            "User-Agent: GitHub-Hookshot/0000000".into(),
            "Connection: close".into(),
            "Content-Type: application/json".into(),
            format!("Content-Length: {}", body.len()),
            format!("X-GitHub-Event: {}", self.event),
            format!("X-GitHub-Delivery: {}", self.delivery),
            format!("X-Hub-Signature-256: sha256={signature}"),
        ];
        let request = format!("{}\r\n\r\n{body}", head.join("\r\n"));
        SignedWebhook { address: url.authority().into(), request }
    }
}

impl SignedWebhook {
    /// On a new connection, as GitHub does. Returns the status of the answer.
    #[track_caller]
    pub fn send(&self) -> u16 {
        self.try_send(DEADLINE).expect("the receiver answers")
    }

    /// For a receiver that may be down, or silent for longer than `patience`.
    pub fn try_send(&self, patience: Duration) -> io::Result<u16> {
        let mut socket = TcpStream::connect(&self.address)?;
        socket.set_read_timeout(Some(patience))?;
        socket.set_write_timeout(Some(patience))?;
        socket.write_all(self.request.as_bytes())?;
        let mut line = String::new();
        BufReader::new(socket).read_line(&mut line)?;
        let status = line.split(' ').nth(1).and_then(|it| it.parse().ok());
        status.ok_or_else(|| io::Error::other("no status line"))
    }
}

pub(super) fn about(
    world: &mut World,
    event: &str,
    action: &str,
    repo: &str,
    number: u64,
) -> Webhook {
    let web_url = world.web_url.clone();
    let repository = world.named(repo);
    let pull = &repository.pulls[&number];
    let mut values = match event {
        "pull_request" => {
            let mut shown = repository.pull_json(pull, &web_url);
            shown["merged"] = pull.merged.into();
            json!({ "number": number, "pull_request": shown })
        }
        "check_run" => {
            let run = repository.checks.iter().rfind(|it| it.head == pull.head);
            let mut run = run.expect("the head has a check run").json();
            run["check_suite"] = json!({ "head_sha": pull.head, "pull_requests": [] });
            json!({ "check_run": run })
        }
        "check_suite" => {
            let app = json!({ "id": APP_ID, "slug": APP_SLUG });
            json!({ "check_suite": { "head_sha": pull.head, "app": app, "pull_requests": [] } })
        }
        _ => json!({}),
    };
    match action {
        "synchronize" => values["after"] = json!(pull.head),
        "edited" => values["changes"] = json!({ "base": { "ref": { "from": "main" } } }),
        _ => {}
    }
    values["sender"] = user(&pull.author);
    deliver(world, event, action, repo, values)
}

/// Marks the pull request as updated, too.
pub(super) fn commented(world: &mut World, repo: &str, comment: &Comment) -> Webhook {
    let web_url = world.web_url.clone();
    let repository = world.named(repo);
    let pull = repository.touch(comment.number).clone();
    let pull = repository.pull_json(&pull, &web_url);
    let (event, mut values) = match repository.threads.iter().find(|it| it.holds(comment.id)) {
        Some(thread) => {
            let shown = thread.json(comment, &repository.name, &web_url);
            ("pull_request_review_comment", json!({ "pull_request": pull, "comment": shown }))
        }
        None => {
            let link = json!({ "html_url": pull["html_url"] });
            let issue =
                json!({ "number": comment.number, "state": pull["state"], "pull_request": link });
            let shown = comment.json(&repository.name, &web_url);
            ("issue_comment", json!({ "issue": issue, "comment": shown }))
        }
    };
    values["sender"] = user(&comment.login);
    deliver(world, event, "created", repo, values)
}

pub(super) fn merge_group(world: &mut World, repo: &str, numbers: &[u64]) -> (String, Webhook) {
    let repository = world.named(repo);
    let mut head = repository.resolve("main").expect("there is a main branch");
    let [mut base, mut head_ref, mut message] = <[String; 3]>::default();
    for number in numbers {
        let pull = &repository.pulls[number];
        let branch = format!("{}/{}", repository.owner(), pull.head_branch);
        message = format!("Merge pull request #{number} from {branch}\n\n{}", pull.title);
        base = head;
        head_ref = format!("refs/heads/gh-readonly-queue/main/pr-{number}-{base}");
        repository.detached(&base, |git| {
            git.git(&["merge", "--no-ff", "--message", &message, &pull.head]);
            git.git(&["update-ref", &head_ref, "HEAD"]);
        });
        head = repository.resolve(&head_ref).expect("the branch was just made");
    }
    let values = json!({ "merge_group": {
        "head_sha": head,
        "head_ref": head_ref,
        "base_sha": base,
        "base_ref": "refs/heads/main",
        "head_commit": { "id": head, "message": message },
    }});
    (head, deliver(world, "merge_group", "checks_requested", repo, values))
}

fn deliver(world: &mut World, event: &str, action: &str, repo: &str, mut values: Value) -> Webhook {
    let (id, web_url) = (world.next_id(), world.web_url.clone());
    let repository = world.named(repo);
    if !action.is_empty() {
        values["action"] = action.into();
    }
    values["repository"] = repository.json(&web_url);
    values["installation"] = json!({ "id": repository.installation });
    Webhook {
        event: event.into(),
        delivery: format!("72d3162e-cc78-11e3-81ab-{id:012x}"),
        payload: fill(&example(event, action), values),
    }
}

/// An action that has no example of its own takes its event's first.
fn example(event: &str, action: &str) -> Value {
    let examples = &EVENTS.iter().find(|it| it.name == event).expect("a published event").examples;
    let field = format!("\"action\": \"{action}\"");
    let example = examples.iter().find(|it| it.get().contains(&field)).unwrap_or(&examples[0]);
    serde_json::from_str(example.get()).expect("it was read as JSON")
}
