//! `conclave backfill`.

use std::io::IsTerminal;
use std::time::Duration;

use conclave_core::report::Coverage;
use conclave_core::state::State;
use conclave_core::text::counted;
use conclave_core::time::Time;
use conclave_proto::timestamp;
use conclave_proto::v1::plan_backfill_response::{Estimate, MergedPullRequest};
use conclave_proto::v1::{Merged, PlanBackfillRequest, StartBackfillRequest};
use serde_json::{Value, json};

use super::table;
use crate::cli::ListFormat;
use crate::client::Client;
use crate::operator::{Operator, units};
use crate::terminal;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Such as acme/shop, or its web address
    repo: String,
    /// The pull requests that were merged in the last 7d, 30d and so on
    #[arg(long, value_name = "TIME", value_parser = units::span)]
    merged_since: Duration,
    /// Start without asking
    #[arg(long, conflicts_with = "dry_run")]
    yes: bool,
    /// Only list them, with their results so far, and estimate the cost of the rest
    #[arg(long)]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: ListFormat,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let client = Client::new(operator).await?;
    let since_time = Some(timestamp(Time::now() - args.merged_since));
    let request =
        PlanBackfillRequest { merged: Some(Merged { repository: args.repo.clone(), since_time }) };
    let plan = client.call(async |api| api.plan_backfill(request.clone()).await).await?;
    let estimate = plan.estimate.unwrap_or_default();
    let due = plan.pull_requests.iter().filter(|it| it.review.is_none() && it.left_out.is_empty());
    let numbers: Vec<u64> = due.map(|it| it.number).collect();
    print(&plan.pull_requests, numbers.len(), &estimate, args.format)?;
    if numbers.is_empty() || args.dry_run {
        return Ok(0);
    }
    if !args.yes && !is_confirmed(numbers.len())? {
        terminal::status("Nothing", "was started. `--yes` starts the reviews.");
        return Ok(0);
    }

    let request = StartBackfillRequest { merged: request.merged, numbers };
    let answer = client.call(async |api| api.start_backfill(request.clone()).await).await?;
    let runner = if client.store.is_some() { ", for `conclave serve` to run" } else { "" };
    terminal::status(
        "Queued",
        &format!(
            "{} in {}{runner}. Nothing is written to the forge.\n\
             The same command with --dry-run lists the results, and `conclave show ID` prints one.",
            counted(answer.started as usize, "review"),
            client.place
        ),
    );
    anyhow::ensure!(
        answer.left == 0,
        "the backlog (CONCLAVE_MAX_BACKLOG) had no room for {} more: run this again later",
        answer.left
    );
    Ok(0)
}

fn print(
    all: &[MergedPullRequest],
    due: usize,
    estimate: &Estimate,
    format: ListFormat,
) -> anyhow::Result<()> {
    let rows: Vec<Value> = all.iter().map(row).collect();
    let Estimate { sampled, calls, input_tokens, output_tokens, cost_usd, warnings } = estimate;
    warnings.iter().for_each(|warning| terminal::warn(warning));
    if let ListFormat::Json = format {
        let estimate = json!({
            "pull_requests": due, "sampled": sampled, "calls": calls,
            "input_tokens": input_tokens, "output_tokens": output_tokens, "cost_usd": cost_usd,
        });
        return terminal::print(&serde_json::to_string_pretty(
            &json!({"pull_requests": rows, "estimate": estimate}),
        )?);
    }
    table::print(&rows, format, "pull requests that were merged in that time")?;
    let cost = match cost_usd {
        _ if all.is_empty() => return Ok(()),
        _ if due == 0 => return terminal::print("\nNone is left to review."),
        _ if *sampled == 0 => {
            return terminal::print("\nEstimated cost: unknown, since none could be planned.");
        }
        Some(usd) => format!("${usd:.4}"),
        None => {
            "unknown, since the price is; give the gateway CONCLAVE_MODEL and CONCLAVE_PRICE".into()
        }
    };
    let basis = match *sampled as usize == due {
        true => "the prompts of each".into(),
        false => format!("the prompts of {sampled} of them, scaled up"),
    };
    terminal::print(&format!(
        "\n{} to review: {}, about {input_tokens} tokens in and {output_tokens} out.\n\
         Estimated cost: {cost}.\n\
         That is from {basis}, with a short reply to each call. Verifying and tools cost more, and caching less.",
        counted(due, "pull request"),
        counted(*calls as usize, "call"),
    ))
}

fn row(merged: &MergedPullRequest) -> Value {
    let review = merged.review.as_ref();
    let state = match review {
        Some(review) => review.state().known().map(|state| State::as_str(state).to_owned()),
        None if merged.left_out.is_empty() => Some("due".into()),
        None => Some(format!("left out: {}", merged.left_out)),
    };
    json!({
        "number": merged.number,
        "merged": merged.merge_time.map(|time| table::second(time.seconds)),
        "state": state,
        "coverage": review.and_then(|it| it.coverage().known()).map(Coverage::as_str),
        "findings": merged.findings,
        "blocking": merged.blocking,
        "cost_usd": merged.cost_usd,
        "review": review.map(|it| &it.id),
        "title": merged.title,
    })
}

fn is_confirmed(count: usize) -> anyhow::Result<bool> {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return Ok(false);
    }
    console::Term::stderr()
        .write_str(&format!("Review {}? [y/N] ", counted(count, "pull request")))?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
