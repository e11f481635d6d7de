//! `conclave dismiss`.

use conclave_proto::v1::DismissFindingRequest;

use super::steer;
use crate::cli::{OutputArgs, ShowArgs};
use crate::client::Client;
use crate::operator::Operator;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The review's id, or its pull request
    id: String,
    /// The finding's id, or its fingerprint
    finding: String,
    /// Why it is not to be mended
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Take the dismissal back
    #[arg(long, conflicts_with = "reason")]
    undo: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let Args { id, finding, reason, undo, output } = args;
    let client = Client::new(operator).await?;
    let id = steer::review_id(&client, id).await?;
    let request = DismissFindingRequest { id, finding, reason: reason.unwrap_or_default(), undo };
    client.call(async |api| api.dismiss_finding(request.clone()).await).await?;
    let DismissFindingRequest { id, finding, .. } = request;
    terminal::status(if undo { "Reopened" } else { "Dismissed" }, &finding);
    steer::print(&client, &ShowArgs { id, wait: false, output }).await
}
