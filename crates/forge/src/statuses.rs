//! Commit statuses, which stand in for check runs where there is no App.

use conclave_core::posting::{CHECK_NAME, CheckStatus};
use conclave_core::pull_request::{Ci, Repo};
use http::Method;
use serde::Deserialize;
use serde_json::json;

use crate::answer::one_line;
use crate::client::Client;
use crate::pulls::if_readable;
use crate::request::{Permission, Request};
use crate::{CheckUpdate, Result};

const DESCRIPTION_CHARS: usize = 140;
const REPORTED_CHARS: usize = 200;

#[derive(Deserialize)]
struct Combined {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
}

impl Client {
    pub(crate) async fn statuses(&self, repo: &Repo, head: &str) -> Result<Ci> {
        let request =
            Request::repo(repo, &format!("/commits/{head}/status"), Permission::READ_STATUSES);
        let statuses =
            self.list(&request, |page: Combined| page.statuses.unwrap_or_default()).await;
        let mut ci = Ci::default();
        for status in if_readable(statuses)?.into_iter().flatten() {
            record(&mut ci, &status.context, &status.state, status.description.as_deref());
        }
        Ok(ci)
    }

    /// `neutral` is the state that lets a merge through on this forge.
    pub(crate) async fn set_status(&self, update: CheckUpdate<'_>, neutral: &str) -> Result<()> {
        let (state, preface) = match update.check.status {
            CheckStatus::Success => ("success", ""),
            CheckStatus::Neutral => (neutral, "Not a pass: "),
            CheckStatus::Pending => ("pending", ""),
            CheckStatus::Failure => ("failure", ""),
            // A commit has one status for all its reviews, and a newer review may have set it.
            CheckStatus::Superseded => return Ok(()),
        };
        // GitHub refuses a description with a character of four bytes.
        let title = update.check.title.replace(|c: char| c.len_utf8() == 4, "\u{FFFD}");
        let description = one_line(&format!("{preface}{title}"), DESCRIPTION_CHARS);
        let body = json!({ "state": state, "context": CHECK_NAME, "description": description });
        let request = Request::repo(
            update.repo,
            &format!("/statuses/{}", update.head),
            Permission::WRITE_STATUSES,
        );
        self.send(&request.verdict(Method::POST, body)).await.map(drop)
    }
}

/// Files a status or a check run by its outcome. One that was skipped says nothing about the change.
pub(crate) fn record(ci: &mut Ci, name: &str, outcome: &str, reason: Option<&str>) {
    if name == CHECK_NAME {
        return;
    }
    let name = one_line(name, REPORTED_CHARS);
    match outcome {
        "success" => ci.passed.push(name),
        "pending" => ci.pending.push(name),
        "failure" | "error" | "timed_out" | "action_required" | "startup_failure" | "cancelled" => {
            ci.failed.push((name, one_line(reason.unwrap_or_default(), REPORTED_CHARS)));
        }
        _ => {}
    }
}
