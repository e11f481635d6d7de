//! `conclave pause` and `resume`.

use anyhow::bail;
use conclave_proto::v1::{ListPausesRequest, PauseReviewsRequest, ResumeReviewsRequest};
use serde_json::json;

use super::table;
use crate::cli::ListFormat;
use crate::client::Client;
use crate::operator::Operator;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The repositories, such as 'acme/*' or '*'
    #[arg(required_unless_present = "list")]
    glob: Option<String>,
    /// Why; the check on each pull request shows it
    #[arg(long)]
    reason: Option<String>,
    /// List what is paused
    #[arg(long, conflicts_with_all = ["glob", "reason"])]
    list: bool,
    /// The form of the list
    #[arg(long, value_enum, default_value_t, ignore_case = true, conflicts_with = "glob")]
    format: ListFormat,
}

pub(super) async fn pause(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let client = Client::new(operator).await?;
    let Some(glob) = args.glob else { return list(&client, args.format).await };
    let request =
        PauseReviewsRequest { repositories: glob.clone(), reason: args.reason.unwrap_or_default() };
    client.call(async |api| api.pause_reviews(request.clone()).await).await?;
    terminal::status(
        "Paused",
        &format!("{glob} in {}, until `conclave resume '{glob}'`", client.place),
    );
    Ok(0)
}

pub(super) async fn resume(glob: String, operator: &Operator) -> anyhow::Result<u8> {
    let (client, request) =
        (Client::new(operator).await?, ResumeReviewsRequest { repositories: glob.clone() });
    let answer = client.call(async |api| api.resume_reviews(request.clone()).await).await?;
    answer.ended.iter().for_each(|pause| terminal::status("Resumed", &pause.repositories));
    if let Some(wider) = answer.remaining.first().map(|pause| &pause.repositories) {
        bail!("the pause of {wider} still holds for {glob}: `conclave resume '{wider}'` ends it");
    }
    if answer.ended.is_empty() {
        terminal::status("There is", &format!("no pause within {glob} in {}", client.place));
    }
    Ok(0)
}

async fn list(client: &Client, format: ListFormat) -> anyhow::Result<u8> {
    let pauses = client.call(async |api| api.list_pauses(ListPausesRequest {}).await).await?.pauses;
    let rows = pauses.into_iter().map(|pause| {
        let since = pause.create_time.map(|time| table::second(time.seconds));
        json!({"repositories": pause.repositories, "since": since, "who": pause.who, "reason": pause.reason})
    });
    table::print(&rows.collect::<Vec<_>>(), format, "pauses")
}
