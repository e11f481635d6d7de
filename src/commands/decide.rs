//! `conclave gate`.

use conclave_core::job::ReviewId;

use crate::cli::GateArgs;
use crate::client::Client;
use crate::gate;
use crate::local::LocalRun;
use crate::operator::Operator;

pub(super) async fn run(args: GateArgs, operator: &Operator) -> anyhow::Result<u8> {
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
    GateArgs { id, post, local_only, output }: &GateArgs,
) -> anyhow::Result<u8> {
    match (post, local_only) {
        (true, _) => gate::decide(client, id, gate::Ending::Post, output).await,
        (_, true) => gate::decide(client, id, gate::Ending::LocalOnly, output).await,
        _ => gate::run(client, id, output).await,
    }
}
