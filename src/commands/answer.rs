//! `conclave dispute` and `conclave mark`: a person's answer to one finding.

use anyhow::{Context, bail};
use clap::builder::NonEmptyStringValueParser;
use conclave_core::job::ReviewId;
use conclave_core::state::State;
use conclave_proto::v1::decide_review_request::{Decision, Dispute, Mark};

use crate::cli::OutputArgs;
use crate::client::Client;
use crate::gate;
use crate::local::LocalRun;
use crate::operator::Operator;

#[derive(Debug, clap::Args)]
pub(crate) struct DisputeArgs {
    /// The review's id
    id: String,
    /// The finding's id
    finding: String,
    /// Why the finding is wrong
    objection: String,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Debug, clap::Args)]
pub(crate) struct MarkArgs {
    /// The review's id
    id: String,
    /// The id
    finding: String,
    /// It has been fixed. It reopens if a later run finds it again
    #[arg(long, required_unless_present = "deferred", conflicts_with = "deferred")]
    addressed: bool,
    /// It is left to this ticket. A must-fix cannot be
    #[arg(long, value_name = "TICKET", value_parser = NonEmptyStringValueParser::new())]
    deferred: Option<String>,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) async fn dispute(args: DisputeArgs, operator: &Operator) -> anyhow::Result<u8> {
    let DisputeArgs { id, finding, objection, output } = args;
    answer(&id, Decision::Dispute(Dispute { finding, objection }), &output, operator).await
}

pub(super) async fn mark(args: MarkArgs, operator: &Operator) -> anyhow::Result<u8> {
    let MarkArgs { id, finding, deferred, output, .. } = args;
    let ticket = deferred.unwrap_or_default();
    answer(&id, Decision::Mark(Mark { finding, ticket }), &output, operator).await
}

async fn answer(
    id: &str,
    decision: Decision,
    output: &OutputArgs,
    operator: &Operator,
) -> anyhow::Result<u8> {
    let (client, review) = (Client::new(operator).await?, ReviewId(id.into()));
    // Roles started here would take the jobs of the terminal that is running it, and then cancel it.
    if let Some(store) = &client.store
        && let Some(listed) = store.review(&review).await?.filter(|it| !store.runs(it))
    {
        if !listed.state.is_final() && listed.state != State::Held {
            bail!("the review is still {}: wait for it to end", listed.state.as_str());
        }
        if let Decision::Dispute(_) = decision {
            operator.audience()?.context("set CONCLAVE_MODEL to the model that is to judge it")?;
        }
    }
    let Some(run) = LocalRun::resume(&review, &client, operator).await? else {
        return gate::answer(&client, id, decision, output).await;
    };
    let code = gate::answer(&run.client(), id, decision, output).await;
    run.finish().await;
    code
}
