//! The review of one pull request, and who decides what is posted.

mod again;
mod decisions;
pub(crate) mod held;
pub(crate) mod pty;
mod unattended;

use std::process::Command;

use conclave_standins::{Call, GithubStandin, Reply, Review};
use serde_json::{Value, json};

use crate::support::*;
use pty::{QUESTION, Terminal};

pub(crate) const REPO: &str = "acme/shop";

/// A pull request that adds [`CART`], and a person with a token who did not write it.
pub(crate) struct Scene {
    pub(crate) world: World,
    pub(crate) github: GithubStandin,
    token: String,
    number: u64,
}

impl Scene {
    /// The model finds a blocker on line 3 and a minor fault on line 4.
    fn new() -> Self {
        Self::with("", two_findings)
    }

    /// `settings` is the base commit's `.conclave.yml`.
    pub(crate) fn with(
        settings: &str,
        script: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let github = GithubStandin::start();
        let repo = github.repository(REPO, 1);
        repo.write(".conclave.yml", format!("verify: false\n{settings}\n")).commit("Set up");
        let number = github.open_pull_request(REPO, |repo| {
            repo.write("src/cart.py", CART);
        });
        Self { world: World::new(script), token: github.user_token("reviewer"), github, number }
    }

    fn url(&self) -> String {
        format!("{}/{REPO}/pull/{}", self.github.web_url(), self.number)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(args);
        command.env("CONCLAVE_GITHUB_URL", self.github.api_url());
        command.env("CONCLAVE_GITHUB_TOKEN", &self.token);
        command
    }

    fn review(&self, args: &[&str]) -> Command {
        self.command(&[&["review", &self.url(), "--format=json"], args].concat())
    }

    fn at_the_gate(&self) -> Terminal {
        Terminal::start(&mut self.review(&[]))
    }

    pub(crate) fn push(&self) {
        self.github.push(REPO, self.number, |repo| {
            repo.write("README.md", "A shop.\n");
        });
    }

    #[track_caller]
    pub(crate) fn the_one_review(&self) -> Review {
        let mut reviews = self.github.reviews(REPO, self.number);
        assert_eq!((reviews.len(), self.github.violations()), (1, Vec::new()), "{reviews:#?}");
        reviews.remove(0)
    }

    #[track_caller]
    pub(crate) fn assert_nothing_posted(&self) {
        let reviews = self.github.reviews(REPO, self.number);
        assert!(reviews.is_empty(), "{reviews:#?}");
    }
}

pub(crate) fn two_findings(call: &Call) -> Reply {
    match call.pass.as_str() {
        "correctness" => Reply::findings(vec![off_by_one("blocker")]),
        "security" => Reply::findings(vec![on_the_price("Refuse a negative price")]),
        _ => Reply::clean(),
    }
}

fn on_the_price(title: &str) -> Value {
    json!({
        "label": "minor", "file": "src/cart.py", "line_start": 4, "confidence": 0.9,
        "quote": "amount += items[index].price", "title": title, "body": "A buyer sets it.",
    })
}

fn decisions(report: &Value) -> Vec<String> {
    column(&report["decisions"], "decision")
}
