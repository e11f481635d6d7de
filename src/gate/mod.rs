//! The gate in a terminal: a person reads a review and decides what is posted.

mod console;
mod edit;
mod form;
mod rerun;

use std::io::IsTerminal;

use anyhow::{Context, bail};
use conclave_aggregator::render::preview;
use conclave_core::report::Report;
use conclave_core::state::State;
use conclave_proto::v1::decide_review_request::{Decision, LocalOnly, Post};
use conclave_proto::v1::{DecideReviewRequest, GetReviewRequest, Review};
use tonic::Code;

use crate::cli::OutputArgs;
use crate::client::{self, Client};
use crate::terminal;
use console::{Console, Left, chosen};

/// A decision that closes the gate.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Post,
    LocalOnly,
}

/// Asks until the review is posted or saved, and prints its report. With no terminal it only prints.
pub(crate) async fn run(client: &Client, id: &str, output: &OutputArgs) -> anyhow::Result<u8> {
    let mut gate = Gate::new(client, id)?;
    let outcome = gate.converse().await;
    gate.close(outcome, output)
}

/// As `run`, with the answer given beforehand.
pub(crate) async fn decide(
    client: &Client,
    id: &str,
    ending: Ending,
    output: &OutputArgs,
) -> anyhow::Result<u8> {
    let mut gate = Gate::new(client, id)?;
    let outcome = async {
        gate.look().await?;
        let is_done = matches!(ending, Ending::Post) && posted(&gate.report).is_some();
        if !is_done && !gate.end(ending).await? {
            bail!("the decision was not taken: look at the review with `conclave gate {id}`");
        }
        Ok(())
    };
    let outcome = outcome.await;
    gate.close(outcome, output)
}

/// Sends a mark or a dispute, waits for what follows, and prints the report.
pub(crate) async fn answer(
    client: &Client,
    id: &str,
    decision: Decision,
    output: &OutputArgs,
) -> anyhow::Result<u8> {
    let mut gate = Gate::new(client, id)?;
    let request =
        DecideReviewRequest { id: id.into(), seen_decisions: None, decision: Some(decision) };
    let outcome = async {
        match gate.console.during(client.decide(request)).await? {
            Ok(review) => gate.settle(review).await,
            Err(refusal) => bail!("{}", refusal.message()),
        }
    };
    if let Err(error) = outcome.await {
        let Left::Signalled(code) = error.downcast()? else { return Ok(1) };
        terminal::status("Left", &format!("the review. `conclave show {id}` tells how it stands"));
        return Ok(code);
    }
    print_outcome(&gate.report, output)
}

struct Gate<'a> {
    client: &'a Client,
    id: &'a str,
    console: Console,
    /// The review as the person last saw it.
    report: Report,
}

impl<'a> Gate<'a> {
    fn new(client: &'a Client, id: &'a str) -> anyhow::Result<Self> {
        Ok(Self { client, id, console: Console::new()?, report: Report::default() })
    }

    async fn converse(&mut self) -> anyhow::Result<()> {
        self.look().await?;
        if self.report.state == State::Done && self.report.pull_request.is_none() {
            bail!("this review is not of a pull request, so there is nowhere to post it");
        }
        while is_open(&self.report) && std::io::stdin().is_terminal() {
            console::show(&format!("\n{}\n", preview(&self.report, console::width())));
            match self.question().await? {
                "post" if self.end(Ending::Post).await? => break,
                "local_only" if self.end(Ending::LocalOnly).await? => break,
                "edit" => edit::run(self).await?,
                "rerun" => rerun::run(self).await?,
                _ => {}
            }
        }
        Ok(())
    }

    /// There is no default, so that a stray Enter posts nothing.
    async fn question(&mut self) -> anyhow::Result<&'static str> {
        loop {
            let answer = self.console.ask("Decision: [p]ost, [e]dit, [l]ocal_only or [r]erun?");
            if let Some(word) = chosen(&answer.await?, ["post", "edit", "local_only", "rerun"]) {
                return Ok(word);
            }
            console::show("Type one of the four, or its first letter. Ctrl-C posts nothing.\n");
        }
    }

    /// Whether the decision was taken.
    async fn end(&mut self, ending: Ending) -> anyhow::Result<bool> {
        let Ending::Post = ending else {
            return self.send(Decision::LocalOnly(LocalOnly {})).await;
        };
        let is_taken = self.send(Decision::Post(Post {})).await?;
        if is_taken && posted(&self.report).is_none() {
            let why = match self.report.state {
                State::Superseded => "The pull request has changed, so review it again",
                State::Failed => self.report.warnings.first().unwrap_or(&self.report.reason),
                _ => &self.report.reason,
            };
            bail!("not posted. {why}");
        }
        Ok(is_taken)
    }

    /// Waits for what follows from a decision. `false` if it was refused, and another may be tried.
    async fn send(&mut self, decision: Decision) -> anyhow::Result<bool> {
        let request = DecideReviewRequest {
            id: self.id.into(),
            seen_decisions: self.report.decisions.len().try_into().ok(),
            decision: Some(decision),
        };
        let refusal = match self.console.during(self.client.decide(request)).await? {
            Ok(review) => return self.settle(review).await.map(|()| true),
            Err(refusal) => refusal,
        };
        match refusal.code() {
            Code::InvalidArgument => terminal::warn(refusal.message()),
            Code::Aborted => {
                terminal::warn(&format!("your decision was not taken: {}", refusal.message()));
                self.look().await?;
            }
            _ => bail!("the decision is refused: {}", refusal.message()),
        }
        Ok(false)
    }

    async fn look(&mut self) -> anyhow::Result<()> {
        let id = self.id;
        let got =
            self.client.call(async |api| api.get_review(GetReviewRequest { id: id.into() }).await);
        let review = self.console.during(got).await?.review;
        self.settle(review.context("the server's answer has no review")?).await
    }

    /// Takes the review once it is held or has ended.
    async fn settle(&mut self, mut review: Review) -> anyhow::Result<()> {
        if !review.state().known().is_some_and(|state| state == State::Held || state.is_final()) {
            review = self.console.during(self.client.wait(self.id)).await?;
        }
        self.report = client::report(review)?;
        Ok(())
    }

    fn close(&self, outcome: anyhow::Result<()>, output: &OutputArgs) -> anyhow::Result<u8> {
        let id = self.id;
        if let Err(error) = outcome
            && let Left::Signalled(code) = error.downcast()?
        {
            console::show("\n");
            terminal::status("Left", &format!("the gate. `conclave gate {id}` returns to it"));
            return Ok(code);
        }
        print_outcome(&self.report, output)
    }
}

/// Prints the report, and says whether it was posted. Returns the exit code.
pub(crate) fn print_outcome(report: &Report, output: &OutputArgs) -> anyhow::Result<u8> {
    let (code, id) = (terminal::print_report(report, output)?, &report.id);
    if let Some(url) = posted(report) {
        terminal::status("Posted", url);
    } else if is_open(report) {
        let how = format!("`conclave gate {id}` returns to it, and with --post posts it as it is");
        terminal::status("Not posted.", &how);
    } else if report.state == State::Cancelled && report.pull_request.is_some() {
        terminal::status("Not posted.", &format!("`conclave retry {id}` takes it up again"));
    }
    Ok(code)
}

fn posted(report: &Report) -> Option<&str> {
    report.pull_request.as_ref()?.posted.as_deref()
}

/// A review that could not be planned has no passes, and nothing to decide on.
fn is_open(report: &Report) -> bool {
    matches!(report.state, State::Held | State::Done | State::Failed)
        && !report.passes.is_empty()
        && report.pull_request.as_ref().is_some_and(|pull| pull.posted.is_none())
}
