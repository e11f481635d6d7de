//! Pull requests on the stand-in for GitHub.

use anyhow::ensure;
use conclave_standins::{GitRepo, GithubStandin};

use crate::changes;
use crate::program::Program;

pub(crate) const REPO: &str = "acme/shop";
pub(crate) const SECRET: &str = "a secret of the benchmark's";
const FILES: usize = 12;

pub(crate) struct Forge {
    pub(crate) github: GithubStandin,
    pub(crate) repo: GitRepo,
    edits: usize,
}

impl Forge {
    pub(crate) fn start() -> Self {
        let github = GithubStandin::start();
        let repo = github.repository(REPO, 7);
        changes::write_prices(&repo, FILES, 0);
        repo.commit("Price the items");
        Self { github, repo, edits: 0 }
    }

    /// The pause between writes costs nothing but time, so it is left out.
    pub(crate) fn reached_by(&self, program: Program) -> Program {
        program
            .with("CONCLAVE_GITHUB_URL", self.github.api_url())
            .with("CONCLAVE_GITHUB_WRITE_GAP", "1ms")
    }

    pub(crate) fn served_by(&self, program: Program) -> Program {
        self.reached_by(program)
            .with("CONCLAVE_MODE", "enforce")
            .with("CONCLAVE_GITHUB_APP_ID", self.github.app_id())
            .with("CONCLAVE_GITHUB_APP_KEY", self.github.app_key())
            .with("CONCLAVE_WEBHOOK_SECRET", SECRET)
    }

    /// Each changes 408 lines in 12 files.
    pub(crate) fn open(&mut self, count: usize) -> Vec<u64> {
        let open = |_| {
            self.edits += 1;
            self.github.open_pull_request(REPO, |git| changes::write_prices(git, FILES, self.edits))
        };
        (0..count).map(open).collect()
    }

    pub(crate) fn announce(&self, number: u64, url: &str) -> anyhow::Result<()> {
        let status = self.github.webhook("pull_request", "opened", REPO, number).send(url, SECRET);
        ensure!(status < 300, "the webhook was answered with {status}");
        Ok(())
    }

    /// Has the gateway at `address` review it, and waits for the review and the check.
    pub(crate) fn review(&self, number: u64, address: &str) -> anyhow::Result<()> {
        self.announce(number, &format!("http://{address}/webhooks/github"))?;
        let head = self.github.pull_request(REPO, number).head;
        let conclusion = || self.github.checks(&head).pop().and_then(|run| run.conclusion);
        self.github.wait_for(|| conclusion().is_some() && self.is_reviewed(number));
        ensure!(conclusion().is_some_and(|it| it == "success"), "{:?}", self.github.checks(&head));
        Ok(())
    }

    pub(crate) fn is_reviewed(&self, number: u64) -> bool {
        self.github.reviews(REPO, number).iter().any(|review| review.state != "PENDING")
    }

    /// Reads and writes of the API, so far.
    pub(crate) fn requests(&self) -> [f64; 2] {
        let requests = self.github.requests();
        let reads = requests.iter().filter(|it| it.is_read()).count();
        [reads, requests.iter().filter(|it| it.is_write()).count()].map(|count| count as f64)
    }
}
