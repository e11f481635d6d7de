//! `conclave retry`, of one review or of all that failed.

use std::collections::BTreeMap;

use conclave_core::text::counted;
use conclave_core::time::Time;
use conclave_proto::timestamp;
use conclave_proto::v1::RetryFailedReviewsRequest;
use serde_json::json;

use super::since::Since;
use crate::cli::{Format, OutputArgs, ShowArgs};
use crate::client::Client;
use crate::operator::Operator;
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// As `submit` or `list` prints it, or a pull request: its address, OWNER/REPO#12, or 12
    #[arg(required_unless_present = "failed", conflicts_with_all = ["since", "repo"])]
    id: Option<String>,
    /// Wait until the review has ended, and print its report
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    output: OutputArgs,
    /// Retry every failed or partial review that is still current
    #[arg(long, requires = "since", conflicts_with_all = ["id", "wait", "out"])]
    failed: bool,
    /// With --failed: those that ended in the last 30m, 2h, 1d and so on, or since a day or a time (UTC)
    #[arg(long, value_name = "TIME", value_parser = Since::read_span_first)]
    since: Option<Since>,
    /// With --failed: only these repositories, such as 'acme/*'
    #[arg(long, value_name = "GLOB", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    repo: Option<String>,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let Args { id, wait, output, since, repo, .. } = args;
    if let Some(id) = id {
        return super::steer::retry(ShowArgs { id, wait, output }, operator).await;
    }
    let request = RetryFailedReviewsRequest {
        since_time: since.map(|since| timestamp(since.time(Time::now()))),
        repositories: repo.unwrap_or_default(),
    };
    let client = Client::new(operator).await?;
    let answer = client.call(async |api| api.retry_failed_reviews(request.clone()).await).await?;
    if output.format == Format::Json {
        let passed_over =
            answer.passed_over.iter().map(|it| json!({"id": it.id, "reason": it.reason}));
        let all =
            json!({"retried": answer.retried_ids, "passed_over": Vec::from_iter(passed_over)});
        return terminal::print(&serde_json::to_string_pretty(&all)?).map(|()| 0);
    }
    let mut reasons = BTreeMap::<_, usize>::new();
    answer.passed_over.iter().for_each(|it| *reasons.entry(&it.reason).or_default() += 1);
    let mut lines = vec![format!("Retrying {}.", counted(answer.retried_ids.len(), "review"))];
    lines.extend(reasons.iter().map(|(reason, count)| format!("Passed over {count}: {reason}.")));
    terminal::print(&lines.join("\n")).map(|()| 0)
}
