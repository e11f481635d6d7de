//! `conclave token`. It writes to the store itself, so whoever can reach the store can make the first one.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use conclave_core::access::{Access, Scope};
use conclave_core::time::Time;
use conclave_store::Token;
use serde_json::json;

use super::table;
use crate::cli::ListFormat;
use crate::operator::{Operator, units};
use crate::{client, local, terminal};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Print a new token. Only its hash is stored
    Create {
        /// What it is listed and revoked by
        name: String,
        /// read, submit, gate or admin; each includes those before it
        #[arg(long)]
        scope: Scope,
        /// The repositories that it covers, such as 'acme/*'; may be repeated
        #[arg(long, value_name = "GLOB", default_value = "*")]
        repos: Vec<String>,
        /// How long it works, such as 12h or 30d [default: until it is revoked]
        #[arg(long, value_name = "TIME", value_parser = units::span)]
        expires: Option<Duration>,
    },
    /// List the tokens, the revoked ones too
    List {
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: ListFormat,
    },
    /// End a token's use at once
    Revoke {
        /// As `token list` prints it
        name: String,
    },
}

pub(super) async fn run(command: Command, operator: &Operator) -> anyhow::Result<u8> {
    let store = local::open_store_directly(operator).await?;
    match command {
        Command::Create { name, scope, repos, expires } => {
            let is_plain = (1..=100).contains(&name.len()) && !name.contains(char::is_control);
            ensure!(is_plain, "a token's name is one line of at most 100 bytes");
            let repositories = repos.join(",").parse().map_err(|why| anyhow!("--repos: {why}"))?;
            let access = Access { name, scope, repositories };
            let expires = expires.map(|span| Time::now() + span);
            let token =
                conclave_gateway::issue_token_by(&store, &client::user(), &access, expires).await?;
            terminal::print(&token.with_context(|| {
                format!(
                    "a token named {:?} is in use: revoke it, or choose another name",
                    access.name
                )
            })?)?;
        }
        Command::List { format } => {
            let row = |Token { access, created, revoked, expires }| {
                json!({
                    "name": access.name, "scope": access.scope.as_str(), "repositories": access.repositories.to_string(),
                    "created": table::time(created), "revoked": revoked.map(table::time),
                    "expires": expires.map(table::time),
                })
            };
            table::print(
                &store.tokens().await?.into_iter().map(row).collect::<Vec<_>>(),
                format,
                "tokens",
            )?;
        }
        Command::Revoke { name } => {
            ensure!(
                store.revoke_token_by(&client::user(), &name, Time::now()).await?,
                "no token in use is named {name:?}: see `conclave token list`"
            );
            terminal::status("Revoked", &name);
        }
    }
    Ok(0)
}
