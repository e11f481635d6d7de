//! Commands and questions in comments.

mod findings;
mod once;
mod overriding;
mod questions;
mod steering;

use conclave_standins::Webhook;
use serde_json::{Value, json};

use super::site::*;

/// Has write access.
const DANA: &str = "dana";
const QUESTION: &str = "thread.question";

/// A site whose pull request 1 has been reviewed, with a blocker if the model finds the bug.
fn reviewed(
    script: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    settings: &[(&str, &str)],
) -> Site {
    let site = Site::with_model(script, &[&[ENFORCE], settings].concat());
    site.github.grant_write(REPO, DANA);
    site.open(buggy);
    site.settle();
    site
}

fn answer(text: &str) -> Reply {
    Reply::json(json!({ "answer": text }))
}

fn unrelated(git: &GitRepo) {
    git.write("src/tax.py", "RATE = 20\n");
}

/// All of these are about pull request 1.
impl Site {
    #[track_caller]
    fn deliver(&self, (comment, webhook): (u64, Webhook)) -> u64 {
        assert_eq!(send(&webhook, &self.serve), 202);
        comment
    }

    /// Beside the diff.
    #[track_caller]
    fn say(&self, login: &str, body: &str) -> u64 {
        self.deliver(self.github.comment(REPO, 1, login, body))
    }

    /// In the first thread.
    #[track_caller]
    fn reply(&self, login: &str, body: &str) -> u64 {
        self.deliver(self.github.reply(REPO, self.github.threads(REPO, 1)[0].id, login, body))
    }

    /// The App's replies to a comment, once the service has settled.
    #[track_caller]
    fn replies_to(&self, comment: u64) -> Vec<String> {
        self.settle();
        let mut all = self.github.notifications(REPO, 1);
        all.retain(|body| {
            body.contains("conclave:reply ") && body.ends_with(&format!("/{comment} -->"))
        });
        all
    }

    #[track_caller]
    fn replied(&self, comment: u64, words: &str) -> String {
        let [reply] = self
            .replies_to(comment)
            .try_into()
            .unwrap_or_else(|all| panic!("{all:?}\n{}", self.serve.log()));
        assert!(reply.contains(words), "{reply}");
        reply
    }

    #[track_caller]
    fn check(&self) -> String {
        self.settle();
        self.github.check(&self.head(1))
    }

    fn calls_of(&self, pass: &str) -> Vec<Call> {
        self.world.model.calls().into_iter().filter(|call| call.pass == pass).collect()
    }

    /// Newest first.
    fn review_ids(&self) -> Vec<String> {
        self.settle();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let database = self.world.path("home/conclave.db");
        runtime.block_on(async {
            let mut store =
                <sqlx::SqliteConnection as sqlx::Connection>::connect(database.to_str().unwrap())
                    .await
                    .unwrap();
            sqlx::query_scalar("SELECT id FROM reviews ORDER BY id DESC")
                .fetch_all(&mut store)
                .await
                .unwrap()
        })
    }

    /// The newest review's.
    fn report(&self) -> Value {
        let shown = self.world.run(&["show", &self.review_ids()[0], "--format=json"]);
        serde_json::from_str(&shown.stdout).unwrap_or_else(|_| panic!("{}", shown.stderr))
    }
}
