//! `conclave gate`.

use conclave_core::job::ReviewId;

use crate::cli::OutputArgs;
use crate::client::Client;
use crate::gate;
use crate::local::LocalRun;
use crate::operator::Operator;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// As `submit` or `list` prints it
    id: String,
    /// Post it as it is, without asking
    #[arg(long, conflicts_with = "local_only")]
    post: bool,
    /// End it unposted, without asking
    #[arg(long)]
    local_only: bool,
    #[command(flatten)]
    output: OutputArgs,
}

pub(super) async fn run(args: Args, operator: &Operator) -> anyhow::Result<u8> {
    let client = Client::new(operator).await?;
    let Some(run) = LocalRun::resume(&ReviewId(args.id.clone()), &client, operator).await? else {
        return decide(&client, &args).await;
    };
    let code = decide(&run.client(), &args).await;
    run.send_messages().await;
    run.finish().await;
    code
}

async fn decide(
    client: &Client,
    Args { id, post, local_only, output }: &Args,
) -> anyhow::Result<u8> {
    match (post, local_only) {
        (true, _) => gate::decide(client, id, gate::Ending::Post, output).await,
        (_, true) => gate::decide(client, id, gate::Ending::LocalOnly, output).await,
        _ => gate::run(client, id, output).await,
    }
}
