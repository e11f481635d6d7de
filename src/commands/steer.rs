//! `conclave show`, `cancel` and `retry`.

use anyhow::{Context, bail};
use conclave_core::job::ReviewId;
use conclave_core::pull_request::Mention;
use conclave_core::time::Time;
use conclave_proto::v1::find_review_request::Subject;
use conclave_proto::v1::{
    CancelReviewRequest, FindReviewRequest, GetReviewRequest, PullRequest, RetryReviewRequest,
};
use conclave_store::Retried;

use crate::cli::{OutputArgs, ShowArgs};
use crate::client::{self, Client};
use crate::local::{self, LocalRun};
use crate::operator::Operator;
use crate::{progress, terminal};

pub(super) async fn show(args: ShowArgs, operator: &Operator) -> anyhow::Result<u8> {
    let client = Client::new(operator).await?;
    print(&client, &ShowArgs { id: review_id(&client, args.id).await?, ..args }).await
}

/// The id of the review that a person names, by that or by its pull request.
pub(super) async fn review_id(client: &Client, name: String) -> anyhow::Result<String> {
    let Some(Mention { url, repository, number }) = Mention::parse(&name) else { return Ok(name) };
    let (url, repository) = match (url, repository) {
        (Some(_), _) => (name, String::new()),
        (None, Some(repository)) => (String::new(), repository),
        (None, None) => (String::new(), super::change::repository().await.unwrap_or_default()),
    };
    let subject = Some(Subject::PullRequest(PullRequest { url, number }));
    let request = FindReviewRequest { subject, repository };
    let found = client.call(async |api| api.find_review(request.clone()).await).await?;
    Ok(found.review.context("the server's answer has no review")?.id)
}

pub(super) async fn cancel(id: String, operator: &Operator) -> anyhow::Result<u8> {
    let client = Client::new(operator).await?;
    client
        .call(async |api| api.cancel_review(CancelReviewRequest { id: id.clone() }).await)
        .await?;
    terminal::status("Cancelled", &format!("review {id}"));
    Ok(0)
}

pub(super) async fn retry(args: ShowArgs, operator: &Operator) -> anyhow::Result<u8> {
    let client = Client::new(operator).await?;
    let args = ShowArgs { id: review_id(&client, args.id).await?, ..args };
    let id = ReviewId(args.id.clone());
    if let Some(run) = LocalRun::resume(&id, &client, operator).await? {
        return retry_here(&id, run, &args.output, operator).await;
    }
    client
        .call(async |api| api.retry_review(RetryReviewRequest { id: id.0.clone() }).await)
        .await?;
    terminal::status("Retrying", &format!("review {id}"));
    if args.wait { print(&client, &args).await } else { Ok(0) }
}

/// No service will run a review that a terminal began.
async fn retry_here(
    id: &ReviewId,
    run: LocalRun,
    output: &OutputArgs,
    operator: &Operator,
) -> anyhow::Result<u8> {
    // Messages that could not be sent need no model, and may be all that there is to retry.
    if let Some(all_sent) = run.send_messages().await {
        if all_sent {
            terminal::status("Sent", &format!("the messages of review {id}"));
        }
        let is_whole = run.store.report(id).await?.is_some_and(|it| it.unreviewed.is_empty());
        if is_whole || operator.audience()?.is_none() {
            run.finish().await;
            return Ok(u8::from(!all_sent));
        }
    }
    operator
        .audience()?
        .context("set CONCLAVE_MODEL to the model that is to run the failed passes")?;
    let interrupted = terminal::interruption()?;
    match run.store.retry(id, Time::now() + local::PATIENCE).await? {
        Retried::Reopened(_) => terminal::status("Retrying", &format!("review {id}")),
        Retried::NothingToRetry(state) if !state.is_final() => {
            bail!(
                "the review is still {}: wait for it, or `conclave cancel` it first",
                state.as_str()
            )
        }
        _ => bail!("no job of this review failed: review the change again"),
    }
    run.wake().await;
    run.print(output, interrupted).await
}

pub(super) async fn print(
    client: &Client,
    ShowArgs { id, wait, output }: &ShowArgs,
) -> anyhow::Result<u8> {
    let got =
        client.call(async |api| api.get_review(GetReviewRequest { id: id.clone() }).await).await?;
    let mut review = got.review.context("the server's answer has no review")?;
    if *wait && !client::is_at_rest(&review) {
        review = client.wait(id).await?;
    }
    if review.report.is_some() {
        return terminal::print_report(&client::report(review)?, output);
    }
    for pass in client::passes(&review) {
        terminal::status(&format!("  {}", pass.pass), &progress::describe(&pass));
    }
    terminal::status("Unfinished:", &format!("`conclave show {id} --wait` waits for the report"));
    // A script must not take a review that has no verdict yet for one that passed.
    terminal::print_report(&client::report(review)?, output).map(|_| 3)
}
