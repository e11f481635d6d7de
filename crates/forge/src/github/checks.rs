//! Check runs.

use conclave_core::posting::{CHECK_NAME, CheckStatus};
use conclave_core::pull_request::{Ci, Repo};
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::answer::one_line;
use crate::client::Client;
use crate::pulls::if_readable;
use crate::request::{Permission, Request};
use crate::{CheckRun, CheckUpdate, ForgeError, Result, statuses};

const TITLE_CHARS: usize = 255;
const SUMMARY_BYTES: usize = 65_535;

#[derive(Deserialize)]
struct Page {
    check_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    name: String,
    external_id: Option<String>,
    conclusion: Option<String>,
    output: Option<Output>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
}

pub(super) async fn set(client: &Client, app: u64, update: CheckUpdate<'_>) -> Result<Option<u64>> {
    let existing = match update.run {
        CheckRun::None => None,
        CheckRun::Known(id) => Some(id),
        CheckRun::Unknown => {
            let query = format!("?check_name={CHECK_NAME}&app_id={app}&filter=all");
            // Where the runs cannot be listed, a second one is better than none.
            let runs = if_readable(runs(client, update.repo, update.head, &query).await)?
                .unwrap_or_default();
            let own = runs.iter().filter(|run| run.external_id.as_deref() == Some(update.key));
            let (own, newest) = (own.map(|run| run.id).max(), runs.iter().map(|run| run.id).max());
            // A run that a newer one hides is worth no more than ending.
            own.filter(|_| own == newest || update.check.status == CheckStatus::Superseded)
        }
    };
    let write = |method, rest: &str, body| {
        Request::repo(update.repo, &format!("/check-runs{rest}"), Permission::WRITE_CHECKS)
            .verdict(method, body)
    };
    let mut body = body(update);
    if let Some(id) = existing {
        match client.json::<Run>(&write(Method::PATCH, &format!("/{id}"), body.clone())).await {
            // A run that keeps its conclusion would show the old verdict, so a new one takes its place.
            Ok(run) if update.check.status == CheckStatus::Pending && run.conclusion.is_some() => {}
            Err(ForgeError::NotFound(_)) => {}
            outcome => return outcome.map(|run| Some(run.id)),
        }
    }
    // The newest run of a name is the one that counts, and this must not hide a later review's.
    if update.check.status == CheckStatus::Superseded {
        return Ok(None);
    }
    body["head_sha"] = update.head.into();
    Ok(Some(client.json::<Run>(&write(Method::POST, "", body)).await?.id))
}

pub(super) async fn ci(client: &Client, repo: &Repo, head: &str) -> Result<Ci> {
    let (ci, runs) = tokio::join!(client.statuses(repo, head), runs(client, repo, head, ""));
    let mut ci = ci?;
    for run in if_readable(runs)?.into_iter().flatten() {
        let (outcome, reason) =
            (run.conclusion.as_deref(), run.output.and_then(|output| output.title));
        statuses::record(&mut ci, &run.name, outcome.unwrap_or("pending"), reason.as_deref());
    }
    Ok(ci)
}

async fn runs(client: &Client, repo: &Repo, head: &str, query: &str) -> Result<Vec<Run>> {
    let request =
        Request::repo(repo, &format!("/commits/{head}/check-runs{query}"), Permission::READ_CHECKS);
    client.list(&request, |page: Page| page.check_runs).await
}

fn body(update: CheckUpdate<'_>) -> Value {
    let conclusion = match update.check.status {
        CheckStatus::Success => Some("success"),
        CheckStatus::Neutral => Some("neutral"),
        CheckStatus::Pending => None,
        CheckStatus::Superseded => Some("cancelled"),
        CheckStatus::Failure => Some("failure"),
    };
    let title = one_line(&update.check.title, TITLE_CHARS);
    let summary = if update.summary.is_empty() { &title } else { whole_lines(update.summary) };
    let mut body = json!({
        "name": CHECK_NAME,
        "external_id": update.key,
        "status": if conclusion.is_some() { "completed" } else { "in_progress" },
        "output": { "title": title, "summary": summary },
    });
    if let Some(conclusion) = conclusion {
        body["conclusion"] = conclusion.into();
    }
    body
}

/// As many as fit, since a line that is cut could leave its code span open.
fn whole_lines(summary: &str) -> &str {
    if summary.len() <= SUMMARY_BYTES {
        return summary;
    }
    let start = &summary[..summary.floor_char_boundary(SUMMARY_BYTES)];
    start.rsplit_once('\n').map_or(start, |(lines, _)| lines)
}
