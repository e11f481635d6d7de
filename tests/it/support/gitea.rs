//! A `conclave serve` for a real Gitea.

use conclave_standins::GiteaServer;

use super::World;
use crate::service::server::Server;

const SECRET: &str = "the webhook's secret";

/// In `enforce` mode, with a new repository that sends it webhooks. Also returns that repository's name.
pub(crate) fn enforcing<'a>(
    gitea: &GiteaServer,
    world: &'a World,
    more: &[(&str, &str)],
) -> (Server<'a>, String) {
    let url = gitea.url();
    let settings = [
        ("CONCLAVE_MODE", "enforce"),
        ("CONCLAVE_GITEA_URL", &url),
        ("CONCLAVE_GITEA_TOKEN", gitea.bot_token()),
        ("CONCLAVE_WEBHOOK_SECRET", SECRET),
    ];
    let (server, repo) =
        (Server::with(world, &[&settings, more].concat()), gitea.create_repository("shop"));
    gitea.add_webhook(&repo, &server.process.url("/webhooks/gitea"), SECRET);
    (server, repo)
}
